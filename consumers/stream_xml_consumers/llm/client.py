"""Requests to an OpenAI-compatible endpoint. One is sent again only if it cannot have been charged."""

import ipaddress
import logging
import os
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

import msgspec

from stream_xml.errors import DECODING_ERRORS, StreamXmlError, UsageError

log = logging.getLogger(__name__)

KEY = "STREAM_XML_LLM_KEY"
FIRST_WAIT, LONGEST_WAIT = 1.0, 600.0  # seconds
_TRIES = 8
_MOST_TOKENS = 4096  # a reasoning model's thoughts count too
_MOST_BYTES = 4 << 20
_BUSY = (408, 429, 503, 529)
_INVALID = (400, 413, 422)
# What may be left out of a request, with the words by which a server's complaint is known to be about it
_OPTIONAL = {
    "max_completion_tokens": "max_completion_tokens|max_tokens",
    "max_tokens": "max_tokens",
    "temperature": "temperature",
    "response_format": "response.?format|schema|grammar|structured",
}

Body = dict[str, Any]


class Unusable(Exception):
    """The request may have been charged, and has brought no answer."""


class Declined(Exception):
    """The server has not taken this request, and may take others."""


class Unavailable(StreamXmlError):
    """The server has not taken this request, and will take no other."""


class _Message(msgspec.Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class Client:
    """Several threads may share it."""

    def __init__(self, url: str, model: str, timeout: float) -> None:
        self._model, self._timeout, self._key = model, timeout, os.environ.get(KEY, "").strip()
        self.url = _checked(url, self._key)
        self._left_out = {"max_tokens"}
        # With no handler for redirects, and a proxy only as a tunnel for TLS, the key goes to this URL alone.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        if (proxy := urllib.request.getproxies().get("https")) and not _is_local(self.url):
            self._opener.add_handler(urllib.request.ProxyHandler({"https": proxy}))

    def body(self, prompt: Body) -> Body:
        limits = {"temperature": 0, "max_completion_tokens": _MOST_TOKENS, "max_tokens": _MOST_TOKENS}
        whole = {"model": self._model, **prompt, **limits}
        return {name: value for name, value in whole.items() if name not in self._left_out}

    def complete(self, prompt: Body, is_stopping: Callable[[], bool]) -> str:
        """Returns the reply's text."""
        tries, is_plain = 0, False
        while True:
            body = self.body(prompt)
            if is_plain:
                body.pop("response_format", None)
            status, headers, data = self._post(body)
            if status == 200:
                self._left_out |= {"response_format"} if is_plain else set()
                return _text_of(data)
            problem = self._problem(status, data)
            if status in (*_INVALID, 500) and self._leave_out(body, problem, must_name=status == 500):
                continue
            if status in _INVALID and "response_format" in body:  # not every server says what it dislikes
                is_plain = True
            elif status in _INVALID:
                raise Declined(problem)
            elif (
                status in (0, *_BUSY) and b"insufficient_quota" not in data and (tries := tries + 1) < _TRIES
            ):
                _wait(_retry_after(headers) or FIRST_WAIT * 2 ** (tries - 1), problem, is_stopping)
            elif status < 500 or status in _BUSY:
                raise Unavailable(f"{problem} {_advice(status)}".strip())
            else:
                raise Unusable(problem)

    def _post(self, body: Body) -> tuple[int, Message, bytes]:
        """The status is 0 if the request could not be sent."""
        headers = {"Content-Type": "application/json", "User-Agent": "stream-xml"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request, data = urllib.request.Request(self.url, msgspec.json.encode(body), headers), b""
        deadline = time.monotonic() + self._timeout
        try:
            with self._opener.open(request, timeout=self._timeout) as response:
                while piece := response.read1(1 << 16):  # some servers send blanks for as long as they work
                    if len(data := data + piece) > _MOST_BYTES:
                        raise Unusable("The reply is too large.")
                    if time.monotonic() > deadline:
                        raise TimeoutError
                return response.status, response.headers, data
        except urllib.error.URLError as error:
            if isinstance(error.reason, ssl.SSLError):
                raise Unavailable(f"Cannot reach {self.url}: {error.reason}.") from None
            return 0, Message(), str(error.reason).encode()
        except TimeoutError:
            raise Unusable(f"No reply came within {self._timeout:g} seconds.") from None
        except (OSError, HTTPException):
            raise Unusable("The connection broke before the reply was whole.") from None

    def _problem(self, status: int, data: bytes) -> str:
        said = data.decode(errors="replace")
        with suppress(*DECODING_ERRORS, TypeError, KeyError):
            said = str(error := msgspec.json.decode(data))  # JSON may escape some of the key's characters
            said = str(error["error"]["message"])
        said = " ".join((said.replace(self._key, "[key]") if self._key else said).split())[:300].rstrip(".")
        return f"{self.url} answered {status}: {said}." if status else f"Cannot reach {self.url}: {said}."

    def _leave_out(self, body: Body, problem: str, must_name: bool) -> bool:
        """From now on, if the server complains of a parameter. A server error must give its very name."""
        for name, words in _OPTIONAL.items():
            if name in body and re.search(name if must_name else words, problem.removeprefix(self.url), re.I):
                self._left_out.add(name)
                if name == "max_completion_tokens":
                    self._left_out.discard("max_tokens")
                return True
        return False


def _checked(url: str, key: str) -> str:
    """An error does not repeat the URL, which may hold a secret."""
    try:
        parts = urlsplit(url)
        is_fit = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        is_fit = False
    if not (is_fit and re.fullmatch("[!-~]+", url)):
        raise UsageError("--url needs an address such as http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(f"--url cannot have a user, a password or a query. Put the key in {KEY}.")
    if not re.fullmatch("[!-~]*", key):
        raise UsageError(f"{KEY} has a space, or another character that no key has.")
    if key and parts.scheme == "http" and not _is_local(url):
        raise UsageError(f"The key would cross the network unencrypted. Use https, or unset {KEY}.")
    return f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _advice(status: int) -> str:
    if 300 <= status < 400:
        return "A redirect is not followed. Give the final address as --url."
    if status in (401, 403):
        return f"The key is read from {KEY}."
    return "Check --llm, and that --url ends in /v1." * (status == 404)


def _retry_after(headers: Message) -> float | None:
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        with suppress(ValueError):
            return max(0.001, float(headers.get(name, "")) * unit)
    with suppress(ValueError, OverflowError):
        return max(0.001, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return None


def _wait(seconds: float, problem: str, is_stopping: Callable[[], bool]) -> None:
    if seconds > LONGEST_WAIT:
        raise Unavailable(f"{problem} It asks for a wait of {seconds:,.0f} seconds.")
    log.warning("%s Trying again in %.0f s.", problem, seconds)
    end = time.monotonic() + seconds
    while not is_stopping() and (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 0.1))
    if is_stopping():
        raise Declined(problem)


def _text_of(data: bytes) -> str:
    try:
        choice = msgspec.json.decode(data, type=_Completion).choices[0]
    except (*DECODING_ERRORS, IndexError):
        raise Unusable("The reply is not a chat completion.") from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise Unusable("The language model refused.")
    if choice.finish_reason == "length":
        raise Unusable("The reply was cut off at the limit on tokens.")
    content = choice.message.content or ""
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if part.get("type") == "text")
    return content
