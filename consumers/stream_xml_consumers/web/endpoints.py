"""Routes that are plain functions. Their annotations check each request, and describe them in OpenAPI."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple, get_type_hints
from urllib.parse import quote

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from stream_xml.errors import DECODING_ERRORS, EventError, StreamXmlError, UsageError
from stream_xml_consumers.web.responses import HEADERS, Refusal, json_response

_THREADS = 16  # of their own, so that slow ones cannot hold up the writing of events


class Download(NamedTuple):
    name: str
    data: bytes


class Endpoint(NamedTuple):
    """`handle` may block. It takes nothing, or a struct: the query of a GET, or the body of a POST."""

    method: Literal["GET", "POST"]
    path: str
    handle: Callable[..., Any]

    @property
    def takes(self) -> Any:
        return get_type_hints(self.handle).get("asked")

    @property
    def gives(self) -> Any:
        """None for a file."""
        return None if (kind := get_type_hints(self.handle)["return"]) is Download else kind

    @property
    def summary(self) -> str:
        return (self.handle.__doc__ or "").partition("\n")[0]


def endpoint_routes(endpoints: Sequence[Endpoint]) -> list[Route]:
    threads, by_path = ThreadPoolExecutor(_THREADS, "request"), dict[str, dict[str, Endpoint]]()
    for endpoint in endpoints:
        by_path.setdefault(endpoint.path, {})[endpoint.method] = endpoint
    return [Route(path, _answering(own, threads), methods=[*own]) for path, own in by_path.items()]


def _answering(
    by_method: dict[str, Endpoint], threads: ThreadPoolExecutor
) -> Callable[[Request], Awaitable[Response]]:
    kinds = {method: endpoint.takes for method, endpoint in by_method.items()}

    async def answer(http: Request) -> Response:
        method = "GET" if http.method == "HEAD" else http.method
        asked = [await _read(http, kinds[method])] if kinds[method] else []
        try:
            result = await asyncio.get_running_loop().run_in_executor(
                threads, by_method[method].handle, *asked
            )
        except (UsageError, EventError) as error:
            raise Refusal(400, str(error)) from None
        except StreamXmlError as error:
            raise Refusal(503, str(error)) from None
        if not isinstance(result, Download):
            return json_response(result)
        naming = {
            "content-disposition": f"attachment; filename*=UTF-8''{quote(result.name, errors='replace')}"
        }
        return Response(result.data, headers=HEADERS | naming, media_type="application/octet-stream")

    return answer


async def _read(http: Request, kind: Any) -> Any:
    try:
        if http.method == "POST":
            return msgspec.json.decode(await http.body(), type=kind)
        return msgspec.convert(dict(http.query_params), kind, strict=False)
    except DECODING_ERRORS as error:
        raise Refusal(400, f"The request cannot be read: {str(error)[:300]}.") from None
