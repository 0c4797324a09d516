"""A model's predictions for the rows of a file."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from stream_xml.errors import EventError
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event, as_list
from stream_xml.labels.reliability import Reliability
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.model import Model
from stream_xml.readers.file import EventFile
from stream_xml.readers.rows import Row
from stream_xml_consumers.files.bad_rows import BadRows

log = logging.getLogger(__name__)

_MOST_SHOWN = 5


class PredictedRow(NamedTuple):
    row: Row
    event: Event
    prediction: Prediction


def predicted_rows(
    file: EventFile, model: Model, request: Request, bad_rows: BadRows, part: str | None = None
) -> Iterator[list[PredictedRow]]:
    """Yields batches in input order. A row without an id is shown by its number, from 1, after any `part`."""
    number = feedback = 0
    conditions, reliability = _Conditions(file, model.taxonomy), Reliability()
    for rows in file.batches:
        documents = [row.event for row in rows if isinstance(row.event, Event) and row.event.has_content]
        results = iter(model.predict(documents, request, reliability) if documents else ())
        batch = []
        for row in rows:
            number += 1
            event = row.event
            if isinstance(event, EventError):
                bad_rows.add(file.place(row.line), event)
            elif not event.has_content:
                feedback += 1
            elif isinstance(result := next(results), EventError):
                bad_rows.add(file.place(row.line), result)
            else:
                if result.id is None:
                    result.id = f"{part}:{number}" if part else number
                batch.append(PredictedRow(row, event, result))
        if request.conditioned:
            conditions.count(batch)
        yield batch
    if request.conditioned:
        conditions.report()
    if feedback:
        log.warning("%s rows have evidence but no content, and get no prediction.", f"{feedback:,}")
    bad_rows.report()


class _Conditions:
    """Tells the user where `--conditioned` had nothing to go by, or something that seems wrong."""

    def __init__(self, file: EventFile, taxonomy: Taxonomy) -> None:
        self._file, self._taxonomy = file, taxonomy
        self._has_evidence = False
        self._unknown = self._disputed = 0  # rows

    def count(self, batch: list[PredictedRow]) -> None:
        for row, event, prediction in batch:
            self._disputed += prediction.disputed
            self._has_evidence |= event.has_evidence
            given = chain(as_list(event.labels), as_list(event.not_labels), event.candidates or ())
            unknown = [label for label in given if self._taxonomy.find(label) is None]
            self._unknown += bool(unknown)
            if unknown and self._unknown <= _MOST_SHOWN:
                above = (
                    self._taxonomy.find_above(unknown[0])
                    if unknown[0] not in as_list(event.not_labels)
                    else None
                )
                used = f'goes by "{self._taxonomy.label(above)}"' if above else "passes over it"
                place = self._file.place(row.line)
                log.warning('%s: the model has no label "%s", so --conditioned %s.', place, unknown[0], used)

    def report(self) -> None:
        if self._disputed:
            log.warning(
                'In %s of the rows the text clearly disagrees with the label. They are marked "disputed".',
                f"{self._disputed:,}",
            )
        if self._unknown > _MOST_SHOWN:
            log.warning(
                "In all, %s rows have a label that `stream-xml taxonomy show` lacks.", f"{self._unknown:,}"
            )
        if not self._has_evidence:
            log.warning(
                "--conditioned changed nothing, because no label was read from %s. "
                "If a column or a field holds labels, name it with --label-column.",
                self._file.name,
            )
