"""Puts what people have answered into a table's rows, before the model fills in the rest."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from stream_xml.errors import EventError
from stream_xml.evaluation.documents import known_document
from stream_xml.events.predictions import Prediction
from stream_xml.events.types import Event
from stream_xml.labelling.retained import by_id
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.tree import ROOT
from stream_xml.learner.learner import Learner
from stream_xml.readers.cells import cell_text, labels_in
from stream_xml.readers.tables import TableReader
from stream_xml.settings import Levels
from stream_xml.sheets.label_cells import LabelCells
from stream_xml.tasks.classification.reading import Reader


class AnsweredSheet:
    def __init__(self, learner: Learner, table: TableReader | None) -> None:
        self._learner, self._taxonomy = learner, learner.model.taxonomy
        self._is_multi = learner.model.predictor.is_multi
        self._reader = Reader(self._taxonomy, self._is_multi)
        self._cells = LabelCells(table.levels if table else Levels(), self._taxonomy)
        self._columns = table.level_columns if table and table.knows_levels else []  # never a mere guess
        self._separator = (table and table.separator) or "; "

    def event(self, row: Event) -> Event:
        """The row's content, with what is known of its document. A language model's word is not enough."""
        document = by_id(self._learner, str(row.id))
        if document is None or document.event.text != row.text:
            return row
        known = known_document(self._learner, document, only_verified=True)
        return replace(known, id=row.id, features=row.features)

    def prediction(self, event: Event, prediction: Prediction) -> Prediction:
        """A label that is known is assigned, whatever the precision target."""
        sure = self._sure(event)
        known, is_settled = [*map(self._taxonomy.label, sure)], any(map(self._taxonomy.is_leaf, sure))
        if self._is_multi:
            return replace(prediction, assigned=[*dict.fromkeys([*known, *prediction.assigned])])
        return replace(prediction, assigned=known) if is_settled or not prediction.assigned else prediction

    def cells(self, event: Event, cells: Sequence[Any]) -> Sequence[Any]:
        """As if the answers had been typed into the table. It keeps whatever they do not overrule."""
        texts = tuple("" if i is None else cell_text(cells[i]).strip() for i in self._columns)
        if not (texts and event.has_evidence):
            return cells
        written = self._listed(event, texts) if self._is_multi else self._by_level(event, texts)
        if written is None:
            return cells
        new = list(cells)
        for level, i in enumerate(self._columns):
            if i is not None:
                new[i] = written.get(level, "")
        return new

    def _by_level(self, event: Event, texts: tuple[str, ...]) -> dict[int, str] | None:
        given, node = self._cells.node(texts), next(iter(self._sure(event)), ROOT)
        says_as_much = node == ROOT or (given and self._taxonomy.is_within(given, node))
        if says_as_much and self._may_hold(given, event):
            return None
        return self._cells.additions(("",) * len(texts), ROOT, node)

    def _listed(self, event: Event, texts: tuple[str, ...]) -> dict[int, str] | None:
        """Only where one cell lists the labels."""
        if len(texts) > 1:
            return None
        separator = self._separator
        given = {name: self._cells.node((name,)) for name in labels_in(texts[0], separator.strip() or " ")}
        names = [name for name, node in given.items() if self._may_hold(node, event)]
        names += [self._taxonomy.label(node) for node in self._sure(event) if node not in given.values()]
        escaped = (name.replace(separator, f"\\{separator}") for name in names)
        return None if names == [*given] else {0: separator.join(escaped)}

    def _may_hold(self, node: int | None, event: Event) -> bool:
        return not node or self._reader.logic.is_possible(node, self._known(event))

    def _sure(self, event: Event) -> list[int]:
        return [*filter(None, self._reader.logic.sure_nodes(self._known(event)))]

    def _known(self, event: Event) -> Evidence:
        try:
            return Evidence.decoded(self._reader.read(event))
        except EventError:  # a row that contradicts itself, and so was never learned
            return Evidence()
