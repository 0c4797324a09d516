"""What `stream-xml taxonomy` does to a store, for an estimator."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any

from stream_xml.errors import UsageError
from stream_xml.estimators.estimator import Estimator, File
from stream_xml.estimators.inputs import as_labels, shaped_like
from stream_xml.evaluation.preview import preview
from stream_xml.labels.changes import Change
from stream_xml.learner.restructuring import plan_change
from stream_xml.readers.cells import cell_text
from stream_xml.readers.changes import NO_NUMBER, Sheet, aliases_in, changes_in, read_sheet

Rows = File | Iterable[Any]


class ReorganisingEstimator(Estimator):
    def change_taxonomy(self, changes: Rows) -> None:
        """Makes all the changes or none. They are a file, a data frame, or rows of action, label and to."""
        self._change(changes_in(_sheet(changes, ["action", "label", "to"])))

    def add_aliases(self, aliases: Rows) -> None:
        """Understands other names for labels. They are a file, a data frame, or a dict of alias to label."""
        is_mapping = isinstance(aliases, Mapping) or getattr(aliases, "ndim", 0) == 1
        given: Any = aliases
        sheet = _sheet(given.items() if is_mapping else given, ["alias", "label"])
        self._change(aliases_in(sheet, self._driver.model.taxonomy))

    def undo_taxonomy_change(self) -> None:
        """Takes back the last `change_taxonomy` or `add_aliases`, and keeps what was learned since."""
        self._driver.undo_change()
        self._columns = self._earlier_columns.pop() if self._earlier_columns else self._columns

    def preview_taxonomy_change(self, changes: Rows) -> list[dict[str, Any]]:
        """How often the best label is right `before` and `after`, on held-out documents. Nothing changes."""
        learner = self._driver.copy_of_learner()
        plan = plan_change(learner, *changes_in(_sheet(changes, ["action", "label", "to"])))
        return [effect._asdict() for effect in preview(learner, plan, lambda *_: None)]

    def relabel(self, labels: Iterable[Any]) -> Any:
        """Each label, old name or alias as the model writes it today. One that it does not know is None."""
        taxonomy = self._driver.model.taxonomy

        def today(given: Any) -> Any:
            nodes = (taxonomy.find(name) or taxonomy.find_above(name) for name in map(str, as_labels(given)))
            names = [self._value(taxonomy.label(node)) for node in dict.fromkeys(nodes) if node]
            return names if isinstance(given, list | tuple | set) else next(iter(names), None)

        return shaped_like(labels, list(map(today, labels)), as_frame=False)

    def _change(self, changes: list[Change]) -> None:
        self._driver.change_taxonomy(changes)
        taxonomy = self._driver.model.taxonomy
        leaves = set(map(taxonomy.label, taxonomy.leaves()))
        self._earlier_columns.append(self._columns)
        self._columns = [column for column in self._columns if str(column) in leaves]


def _sheet(given: Any, header: list[str]) -> Sheet:
    """`header` is for rows that have none."""
    if isinstance(given, str | PathLike):
        return read_sheet(fspath(given))
    if hasattr(given, "columns"):
        header, given = list(map(str, given.columns)), given.itertuples(index=False)
    rows = [(NO_NUMBER, header)]
    for number, row in enumerate(given):
        is_row = isinstance(row, list | tuple) and len(row) <= len(header)
        if not is_row or any(len(as_labels(cell)) > 1 for cell in row):
            raise UsageError(f"Row {number}: it must be a tuple with one value each for {', '.join(header)}.")
        cells = [cell_text(next(iter(as_labels(cell)), None)) for cell in row]  # a gap may be NaN
        rows.append((number, cells + [""] * (len(header) - len(cells))))
    return Sheet.of("Row", rows)
