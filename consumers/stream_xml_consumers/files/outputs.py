"""Predictions as JSON Lines, or as the user's own rows with columns added."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from stream_xml.events.predictions import Request
from stream_xml.learner.model import Model
from stream_xml.readers.file import EventFile
from stream_xml.sheets.cross_fitting import CrossFitting, OpenLearner
from stream_xml.sheets.filling import Predicted
from stream_xml.sheets.tagging import TaggedSheet
from stream_xml_consumers.files.predictions import PredictedRow
from stream_xml_consumers.files.sheets import Write, open_sheet
from stream_xml_consumers.terminal import say

Output = Callable[[Sequence[PredictedRow]], object]


@contextmanager
def open_output(
    write: Write,
    format: str,
    file: EventFile,
    model: Model,
    request: Request,
    open_learner: OpenLearner | None,
    without: Container[str] = (),
) -> Iterator[Output]:
    """Blank labels are filled in only with a way to open the learner. `without` names columns to drop."""
    if format == "json":
        encode = msgspec.json.Encoder().encode_lines
        yield lambda batch: write(encode([result.prediction for result in batch]))
        return
    has_semicolons = format == "csv" and file.delimiter == ";"  # where Excel saves them, it also expects them
    delimiter, point = (";", ",") if has_semicolons else (",", ".")
    cross_fitting, fills = CrossFitting(open_learner or (lambda: None), say), open_learner is not None
    sheet = TaggedSheet(
        file.table, model, model.predict, request, cross_fitting, fills=fills, point=point, without=without
    )
    given = file.table.types if file.table else {}
    types = {place: given[i] for place, i in enumerate(sheet.own) if i in given} | sheet.types
    with open_sheet(
        write, format, sheet.header, delimiter=delimiter, bom=file.source.has_bom, types=types
    ) as write_rows:
        yield lambda batch: write_rows(
            sheet.rows([Predicted(row.cells or (), event, prediction) for row, event, prediction in batch])
        )
    if summary := sheet.summary():
        say(summary)
