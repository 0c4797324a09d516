"""Runs the routes in a thread of their own, beside a loop."""

import logging
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn

from stream_xml.errors import StreamXmlError
from stream_xml_consumers.config.schema import Api, Config
from stream_xml_consumers.core.ports import Observer, Posts
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.web.connection import Connection
from stream_xml_consumers.web.endpoints import Endpoint
from stream_xml_consumers.web.guard import Guard
from stream_xml_consumers.web.limits import IDLE_SECONDS
from stream_xml_consumers.web.routes import routes

log = logging.getLogger(__name__)

STOP_SECONDS = 3  # for the requests that are in hand


def listen(config: Api) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port or 0), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise StreamXmlError(
            f"Cannot listen on {config.host}:{config.port}: {cause}. Choose another port or host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # each connection inherits it
    return listener


@contextmanager
def serve_api(
    listener: socket.socket,
    config: Config,
    shared: SharedModel,
    posts: Posts,
    observer: Observer,
    endpoints: Sequence[Endpoint] = (),
) -> Iterator[str]:
    """Gives its URL."""
    options = uvicorn.Config(
        Guard(routes(shared, posts, config.predictions.request, endpoints), config.api, observer),
        http=Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    server, host, port = uvicorn.Server(options), config.api.host, listener.getsockname()[1]
    thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
    thread.start()
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Answering requests on %s", url, extra={"url": url})
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(STOP_SECONDS + 1)
