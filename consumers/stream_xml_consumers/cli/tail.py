"""Print predictions as JSON lines: the last few, then each new one until Ctrl-C."""

import argparse
from contextlib import closing, suppress
from typing import Any

from stream_xml_consumers.cli.connection import add_config_argument, read_config
from stream_xml_consumers.cli.flags import positive
from stream_xml_consumers.terminal import printable, say, write_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--last",
        type=positive,
        default=10,
        metavar="N",
        help="start with each partition's last N (default: 10)",
    )
    start.add_argument("--all", action="store_true", help="start at the beginning of the topic")
    parser.add_argument("--no-follow", action="store_true", help="stop at the end of the topic")


def run(arguments: argparse.Namespace) -> None:
    import msgspec

    from stream_xml.errors import EventError
    from stream_xml.events.codec import parse_object
    from stream_xml_consumers.kafka.browsing import browse
    from stream_xml_consumers.kafka.client import open_client
    from stream_xml_consumers.kafka.registry import open_schemas

    config = read_config(arguments)
    schemas = open_schemas(config.registry)
    last = None if arguments.all else arguments.last
    is_empty = True
    with closing(open_client(config.kafka)) as client, suppress(KeyboardInterrupt):
        for messages in browse(client, config.topics.predictions, last=last, follow=not arguments.no_follow):
            if schemas:
                schemas.fetch(messages)
            for message in messages:
                is_empty = False
                try:
                    fields = schemas.value(message) if schemas else None
                    shown = parse_object(message.value or b"") if fields is None else _without_nulls(fields)
                    write_data(msgspec.json.encode(shown) + b"\n")
                except EventError as error:
                    say(printable(f"warning: {message.place} is not a prediction. {error}"))
    if is_empty and arguments.no_follow:
        say(f"There are no predictions in {config.topics.predictions}. Without --no-follow, it would wait.")


def _without_nulls(value: Any) -> Any:
    """Avro writes every field, where JSON leaves out those that do not apply."""
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
