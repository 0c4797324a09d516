"""What the routes answer with: JSON, and for a request that is refused, `{"error": ...}`."""

from typing import Any

import msgspec
from starlette.responses import Response

from stream_xml.errors import Cause, EventError

HEADERS = {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}
_BY_STATUS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}, 503: {"retry-after": "1"}}
_encode = msgspec.json.Encoder().encode


class Error(msgspec.Struct, omit_defaults=True):
    error: str
    index: int | None = None  # of the bad event in a list, from 0


class Refusal(Exception):
    def __init__(self, status: int, message: str, index: int | None = None) -> None:
        self.status, self.body = status, Error(message, index)

    @classmethod
    def of_event(cls, error: EventError, index: int | None) -> "Refusal":
        place = "" if index is None else f"Event {index + 1} of the list: "
        return cls(413 if error.cause == Cause.TOO_LARGE else 400, place + error.message, index)

    @classmethod
    def of_overload(cls) -> "Refusal":
        return cls(429, "The server has too many requests in hand. Try again shortly.")

    def response(self) -> Response:
        return json_response(self.body, self.status)


def json_response(value: Any, status: int = 200) -> Response:
    return Response(_encode(value), status, HEADERS | _BY_STATUS.get(status, {}), "application/json")
