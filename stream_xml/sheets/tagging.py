"""A table's own rows, with their blank labels filled in and with columns for the predictions."""

from collections.abc import Container, Sequence
from typing import Any

from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.learner.model import Model
from stream_xml.readers.tables import TableReader
from stream_xml.readers.tagged_sheet import (
    DISPUTED,
    FILLED,
    FILLED_SCORE,
    NOVELTY,
    PATH,
    PREDICTED,
    WORDS,
    unused_name,
)
from stream_xml.sheets.cross_fitting import CrossFitting, Predict
from stream_xml.sheets.filling import Filling, Predicted
from stream_xml.tasks.sequence.tokens import offsets_of


class TaggedSheet:
    """Without a table, a row's own cells are its id and its text. `point` is the decimal mark in text."""

    def __init__(
        self,
        table: TableReader | None,
        model: Model,
        predict: Predict,
        request: Request,
        cross_fitting: CrossFitting,
        *,
        fills: bool = True,
        point: str = ".",
        without: Container[str] = (),
    ) -> None:
        self._table, self._request, self._point = table, request, point
        self._is_multi, ranks = model.predictor.is_multi, model.predictor.ranks_labels
        self._filling = (
            Filling(table, model.taxonomy, predict, request, self._is_multi, cross_fitting)
            if fills and ranks
            else None
        )

        headings, earlier = (table.headings, table.added.values()) if table else (["id", "text"], ())
        # The columns that come back
        self.own = [i for i, name in enumerate(headings) if i not in earlier and name not in without]
        self.header = [headings[i] for i in self.own]
        self.types: dict[int, Any] = {}
        for name, kind in zip(PREDICTED, (str, str if self._is_multi else float, str), strict=True):
            self._add(name, kind)
        if request.explain:
            self._add(WORDS, str)
        self.levels: list[int] = []  # their places in the header
        if filling := self._filling:
            for heading, i in zip(filling.headings, filling.columns, strict=True):
                self.levels.append(self.own.index(i) if i in self.own else self._add(heading, None))
            for name, kind in (PATH, str), (FILLED, str), (FILLED_SCORE, float):
                self._add(name, kind)
        self._add(NOVELTY, float)
        self._shows_disputes = model.takes_hints and (request.conditioned or bool(self.levels))
        if self._shows_disputes:
            self._add(DISPUTED, bool)

    def rows(self, batch: Sequence[Predicted]) -> list[list[Any]]:
        rows = [
            [*self._own_cells(each), *self._predicted_cells(each.event, each.prediction)] for each in batch
        ]
        disputed = [each.prediction.disputed for each in batch]
        if self._filling:
            lacking = [None] * sum(place >= len(self.own) for place in self.levels)
            for place, (row, filled) in enumerate(zip(rows, self._filling.fill(batch), strict=True)):
                disputed[place] |= filled.is_disputed
                row += [*lacking, filled.path or None, filled.note or None, filled.score]
                for level, cell in filled.cells.items():
                    row[self.levels[level]] = cell
        return [
            [*row, each.prediction.novelty, *[is_disputed] * self._shows_disputes]
            for row, each, is_disputed in zip(rows, batch, disputed, strict=True)
        ]

    def summary(self) -> str:
        """What became of the blank labels. It is empty if the table has no columns for them."""
        if not (self._filling and self.levels):
            return ""
        counts = self._filling.counts
        told = {
            "whole": "Rows filled in down to the last level",
            "unsure": "Rows with a level left blank, because the model is not sure enough",
            "unknown": "Rows left as they were, because the model does not have their label",
            "disputed": f'Rows whose text disagrees with their label, marked under "{DISPUTED}"',
        }
        return " ".join(f"{text}: {counts[key]:,}." for key, text in told.items() if counts[key])

    def _add(self, name: str, kind: type | None) -> int:
        self.header.append(unused_name(name, self.header))
        if kind:
            self.types[len(self.header) - 1] = kind
        return len(self.header) - 1

    def _own_cells(self, row: Predicted) -> list[Any]:
        if self._table is None:
            return [row.prediction.id, row.event.text or " ".join(row.event.tokens or ())]
        return [row.cells[i] for i in self.own]

    def _predicted_cells(self, event: Event, prediction: Prediction) -> list[Any]:
        if prediction.tags is not None:
            return [_tagged(event, prediction), round(min(prediction.scores or [0.0]), 3), None]
        scores = {entry.label: entry.score for entry in prediction.labels}
        own = [scores.get(label) for label in prediction.assigned]
        score = "; ".join(map(self._written, own)) if self._is_multi else own[0] if own else None
        cells = [
            "; ".join(prediction.assigned) or None,
            round(score, 3) if isinstance(score, float) else score or None,
            "; ".join([f"{label} ({self._written(score)})" for label, score in scores.items()]),
        ]
        if self._request.explain:
            cells.append(", ".join(word for entry in prediction.labels[:1] for word in entry.words or ()))
        return cells

    def _written(self, score: float | None) -> str:
        return "" if score is None else f"{score:.3f}".replace(".", self._point)


def _tagged(event: Event, prediction: Prediction) -> str:
    """`person: Mia; city: Cape Town` where tags make spans, else `Mia/NOUN sleeps/VERB`."""
    tokens = prediction.tokens or event.tokens or []
    if prediction.spans is None:
        return " ".join(
            f"{token}/{tag or '_'}" for token, tag in zip(tokens, prediction.tags or (), strict=True)
        )

    text = event.text if offsets_of(event) else None

    def quoted(part: slice) -> str:
        return " ".join(tokens[part]) if text is None else text[part]

    return "; ".join(f"{span.label}: {quoted(slice(span.start, span.end))}" for span in prediction.spans)
