"""Flags and values that several commands have."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stream_xml.errors import EventError
from stream_xml.executors import CLUSTER_ADDRESS

if TYPE_CHECKING:
    Actions = argparse._SubParsersAction[argparse.ArgumentParser]


def add_action(actions: Actions, name: str, summary: str | None) -> argparse.ArgumentParser:
    return actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)


def add_complete_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--complete",
        action="store_true",
        help="a labelled row lists all of its labels, so any other label does not hold",
    )


def add_cluster_argument(parser: argparse._ActionsContainer, work: str) -> None:
    parser.add_argument(
        "--cluster",
        type=_cluster_address,
        metavar="ADDRESS",
        help=f"the scheduler of a Dask cluster, such as tls://dask:8786, whose workers {work}",
    )


def _cluster_address(text: str) -> str:
    if not re.fullmatch(CLUSTER_ADDRESS, text):
        raise argparse.ArgumentTypeError(f'"{text}" is not tcp://HOST:PORT or tls://HOST:PORT')
    return text


def add_format_argument(
    parser: argparse.ArgumentParser, sheet: str, formats: Sequence[str], *, is_printed: bool = True
) -> None:
    parser.add_argument(
        "--format",
        type=showable if is_printed else str,
        choices=("json", *formats),
        default="json",
        help=f"json gives JSON lines, and is the default. The others give {sheet}",
    )


def add_precision_arguments(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--precision", type=_probability, metavar="P", help=meaning)
    parser.add_argument(
        "--label-precision",
        type=_label_target,
        action="append",
        default=[],
        metavar="LABEL=P",
        help="another precision for one label or branch, such as fraud=0.99. It may be repeated",
    )


def _probability(text: str) -> float:
    try:
        if 0 < float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f'"{text}" is not a number above 0 and up to 1, such as 0.95')


def _label_target(text: str) -> tuple[str, float]:
    label, _, target = text.rpartition("=")
    if not label:
        raise argparse.ArgumentTypeError(f'"{text}" is not a label with its precision, such as fraud=0.99')
    return label, _probability(target)


def showable(format: str) -> str:
    if format in ("xlsx", "parquet") and sys.stdout.isatty():
        raise argparse.ArgumentTypeError(f"a terminal cannot show {format}. Add > FILE.{format}")
    return format


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def moment(text: str) -> float:
    from stream_xml.events.codec import epoch_seconds

    try:
        return epoch_seconds(text)
    except EventError:
        raise argparse.ArgumentTypeError(f'it needs a time such as 2026-03-01T09:30, not "{text}"') from None


def encoding_name(text: str) -> str:
    try:
        "a".encode(text, "surrogateescape")
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(
            f'"{text}" is not an encoding, such as cp1251 or shift_jis'
        ) from None
    return text
