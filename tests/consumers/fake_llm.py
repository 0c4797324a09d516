"""A chat-completions endpoint on loopback, which follows OpenAI's reference."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content, "refusal": None, **more}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}
    return 200, {}, {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage}


def error(status, message="No.", code=None, **headers):
    body = {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}
    return status, {name.replace("_", "-"): value for name, value in headers.items()}, body


def question_in(body):
    return json.loads(body["messages"][-1]["content"])


class FakeLlm(ThreadingHTTPServer):
    """`script` has the next responses. After those, `respond(body)` gives them. None drops the connection."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.script, self.bodies, self.keys = respond, [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def documents(self):
        return [question_in(body)["document"] for body in self.bodies]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.bodies.append(body)
        server.keys.append(self.headers["Authorization"])
        response = server.script.pop(0) if server.script else server.respond
        if self.path != "/v1/chat/completions":
            response = error(404)
        if response := response(body) if callable(response) else response:
            status, headers, reply = response
            data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(OSError):
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

    def log_message(self, *_):
        pass
