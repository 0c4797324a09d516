"""What every request passes first: who may ask, from where, and how many at once. It also times them."""

import hmac
import logging
import re
import time
import traceback

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from stream_xml.errors import UsageError
from stream_xml_consumers.config.schema import Api, is_loopback
from stream_xml_consumers.core.ports import Observer
from stream_xml_consumers.web.assets import ASSETS
from stream_xml_consumers.web.limits import MAX_BODY_BYTES, MOST_BODY_BYTES, MOST_REQUESTS
from stream_xml_consumers.web.responses import Refusal

log = logging.getLogger(__name__)

PUBLIC = {"/", "/openapi.json", *ASSETS}  # the same for every model
PREDICTING = {"/v1/predict", "/v1/huggingface", "/v1/labels", "/v1/model"}  # any other needs the full token
_HOST = re.compile(r"\[([0-9a-f:.]+)\](?::\d+)?|([^:\[\]]+)(?::\d+)?")


class Guard:
    def __init__(self, router: Router, config: Api, observer: Observer) -> None:
        self._router, self._config, self._observer = router, config, observer
        self._paths = [*dict.fromkeys(getattr(route, "path", "") for route in router.routes)]
        self._hosts = {name.lower() for name in config.allowed_hosts}
        self._requests = self._bytes = 0  # in hand

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, size = time.perf_counter(), 0, 0

        async def counted_receive() -> Message:
            nonlocal size
            message = await receive()
            size += (more := len(message.get("body", b"")))
            self._bytes += more
            _check_size(size)
            if self._bytes > MOST_BODY_BYTES:
                raise Refusal.of_overload()
            return message

        async def noted_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self._requests += 1
        try:
            self._admit(scope["path"], Headers(scope=scope))
            scope["app"] = self  # so that the router raises for an unknown route, and does not answer
            await self._router(scope, counted_receive, noted_send)
        except ClientDisconnect:
            return
        except Exception as error:
            await self._refusal(error).response()(scope, receive, noted_send)
        finally:
            self._requests -= 1
            self._bytes -= size
        route = "/" if (path := scope["path"]) in ASSETS else path if path in self._paths else "other"
        self._observer.answered(route, status, time.perf_counter() - started)

    def _admit(self, path: str, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            raise Refusal(
                403, "The Host header does not name this server. Add the name to api.allowed_hosts."
            )
        if origin is not None and origin.lower().partition("://")[2] != host:
            raise Refusal(403, "The Origin header names another site, whose pages may not use this server.")
        if path not in PUBLIC and (self._config.token or self._config.predict_token):
            self._authorize(path, headers.get("authorization", ""))
        if self._requests > MOST_REQUESTS:
            raise Refusal.of_overload()
        _check_size(int(headers.get("content-length", 0)))

    def _is_ours(self, host: str) -> bool:
        """A site can point its own name at this machine. Off loopback, it is the token that stops it."""
        if not (self._hosts or is_loopback(self._config.host)):
            return True
        name = (match[1] or match[2]) if (match := _HOST.fullmatch(host)) else ""
        return name in self._hosts or is_loopback(name)

    def _authorize(self, path: str, header: str) -> None:
        scheme, _, given = header.partition(" ")
        may_teach, may_predict = (
            token and hmac.compare_digest(given.strip().encode("latin-1"), token.strip().encode())
            for token in (self._config.token, self._config.predict_token)
        )
        if scheme.lower() != "bearer" or not (may_teach or may_predict):
            raise Refusal(401, 'The Authorization header must be "Bearer", a space, and the right token.')
        if not may_teach and path in self._paths and path not in PREDICTING:
            raise Refusal(403, "This token may predict, and may not teach or read documents.")

    def _refusal(self, error: Exception) -> Refusal:
        match error:
            case Refusal():
                return error
            case UsageError():
                return Refusal(400, str(error))
            case HTTPException(status_code=405, headers={"Allow": allowed}):
                return Refusal(405, f"This route takes only {allowed}.")
            case HTTPException():
                routes = ", ".join(path for path in self._paths if path not in ASSETS)
                return Refusal(404, f"There is no such route. The routes: {routes}.")
        # Not its message, which may quote the request.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s, which is a bug.\n%s", type(error).__name__, where)
        return Refusal(500, "The server has failed. Its log says where.")


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"The body is larger than the limit of {MAX_BODY_BYTES >> 20} MiB.")
