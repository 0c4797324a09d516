"""Flags and steps shared by the commands that read files of events."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from stream_xml.errors import StreamXmlError, UsageError
from stream_xml_consumers.cli.flags import encoding_name
from stream_xml_consumers.terminal import progress, say

if TYPE_CHECKING:
    from stream_xml.events.types import Event
    from stream_xml.labels.taxonomy import Taxonomy
    from stream_xml.learner.model import Model
    from stream_xml.readers.file import EventFile
    from stream_xml.readers.rows import LabelUse, Options
    from stream_xml.settings import Layout
    from stream_xml_consumers.files.intake import Intake
    from stream_xml_consumers.files.row_notes import RowNotes

EVENTS_HELP = "JSON Lines, CSV or another format; plain or gzipped; a folder of files; - for standard input"


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=encoding_name,
        metavar="NAME",
        help="the file's encoding, such as shift_jis. UTF-8, UTF-16 and Windows-1252 need no flag",
    )


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip-bad", action="store_true", help="count and skip bad rows, instead of stopping"
    )
    add_encoding_argument(parser)
    table = parser.add_argument_group(
        "tables", "Columns are guessed where that is plain. A model remembers those that it was trained with."
    )
    table.add_argument(
        "--text-column",
        action="append",
        default=[],
        metavar="NAME",
        help="a column of text; repeat the flag for several",
    )
    table.add_argument(
        "--label-column",
        action="append",
        default=[],
        metavar="NAME",
        help="a column of labels; repeat it for each level from coarse to fine, or for each label",
    )
    table.add_argument(
        "--feature-column",
        action="append",
        default=[],
        metavar="NAME",
        help="a column of categories or numbers, such as brands or prices; repeat the flag for several",
    )
    table.add_argument("--id-column", metavar="NAME", help="the column of ids; '' reads no ids")
    table.add_argument(
        "--label-separator",
        metavar="TEXT",
        help="what separates the labels in a cell; '' never splits a cell",
    )
    table.add_argument(
        "--answer-column",
        metavar="NAME",
        help="a column that says yes or no to the row's label; '' reads none",
    )


def refuse_new_features(arguments: argparse.Namespace, model: Model) -> None:
    """A model that learned from events, and not from a table, may know a feature of any name."""
    from stream_xml.readers.feature_columns import same_named
    from stream_xml.settings import feature_columns

    layouts = model.settings.layouts
    for name in arguments.feature_column if layouts else ():
        if name and not name.isdecimal() and not same_named(name, feature_columns(layouts)):
            raise UsageError(f'The model has not learned from "{name}". Give `train` that --feature-column.')


def reading_options(arguments: argparse.Namespace, labels: LabelUse) -> Options:
    from stream_xml.readers.rows import Options

    return Options(
        text_columns=arguments.text_column,
        label_columns=arguments.label_column,
        feature_columns=arguments.feature_column,
        id_column=arguments.id_column,
        label_separator=arguments.label_separator,
        answer_column=arguments.answer_column,
        encoding=arguments.encoding,
        labels=labels,
        group_column=getattr(arguments, "group_column", None),
        store=getattr(arguments, "model", None),
    )


def open_events(
    path: str,
    arguments: argparse.Namespace,
    labels: LabelUse,
    taxonomy: Taxonomy | None,
    layouts: Sequence[Layout] = (),
    *,
    every_row: bool = False,
) -> EventFile:
    from stream_xml.readers.file import EventFile

    options = reading_options(arguments, labels)
    file = EventFile(path, options._replace(taxonomy=taxonomy, layouts=layouts, every_row=every_row))
    if file.guess:
        say(file.guess)
    if file.table and file.table.left_out:
        say(f"Columns left out: {file.table.left_out}.")
    return file


@contextmanager
def taken_in(
    paths: Sequence[str],
    arguments: argparse.Namespace,
    taxonomy: Taxonomy | None,
    seed: int | None,
    labels: LabelUse = "needed",
    earlier: Iterable[Event] = (),
    layouts: Sequence[Layout] = (),
    notes: RowNotes | None = None,
    gives_ids: bool = False,
) -> Iterator[Intake]:
    """All of the files' events, shuffled unless `seed` is None. They may replace `earlier` documents."""
    from stream_xml.readers.formats import Format
    from stream_xml_consumers.files.bad_rows import BadRows
    from stream_xml_consumers.files.intake import Intake
    from stream_xml_consumers.files.spool import Spool

    with Spool(seed) as spool:
        intake = Intake(spool, BadRows(skip=arguments.skip_bad), layouts, notes, gives_ids)
        intake.scan.note_ids(earlier)
        for path in paths:
            with (
                open_events(path, arguments, labels, taxonomy, intake.layouts) as file,
                progress("Reading") as update,
            ):
                intake.read(file, complete=arguments.complete, on_progress=update)
            labels = "wanted" if intake.scan.labelled else labels  # a later file may be all unlabelled
        if not len(spool):
            intake.bad_rows.report()
            hint = ' Fill in its "answer" column.' * (file.format is Format.ANSWERS)
            raise StreamXmlError(f"There are no events in {', '.join(paths)}.{hint}")
        intake.point_out_oddities()
        yield intake
