"""Run the service: read events from Kafka, predict, learn, and publish.

Settings come from a TOML file and from the environment, which wins: the key kafka.bootstrap_servers is
STREAM_XML_KAFKA__BOOTSTRAP_SERVERS. docs/configuration.md lists them all. SIGTERM or Ctrl-C stops the
service after a last checkpoint.
"""

from __future__ import annotations

import argparse
import logging
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from stream_xml.errors import StreamXmlError, UsageError
from stream_xml_consumers.cli.connection import add_config_argument, add_role_argument, read_config

if TYPE_CHECKING:
    from stream_xml_consumers.config.schema import Config
    from stream_xml_consumers.service.running import Service
    from stream_xml_consumers.service.standalone import Standalone

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    add_role_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    exit_on_signals()
    config = read_config(arguments)

    from stream_xml_consumers.service.running import Service

    return run_service(config, Service)


def exit_on_signals() -> None:
    """Until it is running, there is nothing to save."""
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: sys.exit(0))


def run_service(config: Config, make: Callable[[Config], Service | Standalone]) -> int:
    from stream_xml_consumers.service.interpreter import shorten_pauses
    from stream_xml_consumers.service.logs import start_logging

    start_logging(config.log)
    shorten_pauses()
    service = make(config)

    def stop(number: int, _: object) -> None:
        service.stop()
        if number == signal.SIGINT:  # a second Ctrl-C does not wait
            signal.signal(number, signal.SIG_DFL)

    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, stop)
    try:
        service.run()
    except StreamXmlError as error:
        log.error("%s", error)
        return 2 if isinstance(error, UsageError) else 1
    return 0
