"""The page's files. They are the same for every model, and hold nothing of one."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from stream_xml_consumers.web.responses import HEADERS

_FOLDER = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Trusted Types make the browser refuse any text that a script would hand to it as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)

ASSETS = {
    "/" if file.name == "index.html" else f"/static/{file.relative_to(_FOLDER).as_posix()}": file
    for file in sorted(_FOLDER.rglob("*"))
    if file.suffix in _TYPES
}


def asset_routes() -> list[Route]:
    headers = HEADERS | {"content-security-policy": _POLICY, "referrer-policy": "same-origin"}

    async def serve(http: Request) -> Response:
        file = ASSETS[http.scope["path"]]
        return Response(file.read_bytes(), headers=headers, media_type=_TYPES[file.suffix])

    return [Route(path, serve) for path in ASSETS]
