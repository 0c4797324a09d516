"""Open a page on which people label documents, and answer requests over HTTP. It needs no broker.

It first learns any EVENTS that the model does not have yet. They need no labels, and a folder with no model
gets a new one. Any host but loopback needs a token, in STREAM_XML_API__TOKEN. docs/page.md describes the
page, and docs/http.md the routes. SIGTERM or Ctrl-C stops it after a last checkpoint.

examples:
  stream-xml web tickets.csv --model model
  stream-xml web articles.csv --model new --task multi --taxonomy labels.txt
  curl localhost:8464/v1/predict -d '{"text": "I was charged twice"}'
"""

import argparse
import os
import sys
import threading
from functools import partial

from stream_xml_consumers.cli.connection import add_config_argument, read_config
from stream_xml_consumers.cli.inputs import EVENTS_HELP, add_file_arguments, reading_options
from stream_xml_consumers.cli.learning import (
    add_learning_arguments,
    chosen_settings,
    given_settings,
    use_one_blas_thread,
)
from stream_xml_consumers.cli.serve import exit_on_signals, run_service
from stream_xml_consumers.cli.stored import add_model_argument, changing
from stream_xml_consumers.cli.train import learn_files
from stream_xml_consumers.terminal import say

PORT = 8464
_FILES = "taxonomy", "prior", "encoding"  # both flags and keys under [model]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", metavar="EVENTS", help=EVENTS_HELP)
    add_model_argument(parser)
    parser.add_argument(
        "--port", type=_port, metavar="N", help=f"the port to listen on (default: {PORT}). 0 takes a free one"
    )
    parser.add_argument("--host", metavar="H", help="the address to listen on (default: 127.0.0.1)")
    add_config_argument(parser)
    add_learning_arguments(parser)
    add_file_arguments(parser)
    parser.set_defaults(in_order=False, withdraw_blank=False, closed_labels=None)


def run(arguments: argparse.Namespace) -> int:
    exit_on_signals()
    use_one_blas_thread()

    from msgspec.structs import replace

    config = read_config(arguments)
    port = next(port for port in (arguments.port, config.api.port, PORT) if port is not None)
    api = replace(config.api, port=port, host=arguments.host or config.api.host)
    settings = config.model.settings | given_settings(arguments)
    given = {name: getattr(arguments, name) or getattr(config.model, name) for name in _FILES}
    model = replace(config.model, store=arguments.model, settings=settings, **given)
    config = replace(config, role="all", api=api, model=model)
    vars(arguments).update(settings, **given)
    chosen = chosen_settings(arguments)  # refuses wrong use before the slow imports

    from stream_xml.snapshots import Store
    from stream_xml_consumers.page.jobs import Files
    from stream_xml_consumers.service.standalone import Standalone

    if arguments.events:
        with changing(Store(arguments.model)) as transaction:
            learn_files(arguments, chosen, transaction, for_labelling=True)
    files = Files(
        [path for path in arguments.events if path != "-"],
        reading_options(arguments, "wanted"),
        arguments.skip_bad,
    )
    return run_service(config, partial(Standalone, files=files, on_ready=_open_page))


def _open_page(url: str) -> None:
    """Only for a person at a terminal. With no screen, a text browser would take that over."""
    if not sys.stderr.isatty():
        return
    import webbrowser

    say(f"The page is at {url}. Ctrl-C stops it, and loses nothing.")
    if sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f'"{text}" is not a port, from 0 to 65535')
    return int(text)
