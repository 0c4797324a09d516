"""A table's rows as events."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from random import Random
from typing import Any

from stream_xml.errors import EventError
from stream_xml.events.codec import FIELDS, EventDecoder
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.readers.cells import cell_text, id_in
from stream_xml.readers.columns import choose_columns, closest_layout, layout_of, missing_columns
from stream_xml.readers.feature_columns import RowFeatures
from stream_xml.readers.header import is_data
from stream_xml.readers.levels import levels_of
from stream_xml.readers.row_labels import RowLabels
from stream_xml.readers.rows import Options, Row, Table, look_ahead
from stream_xml.readers.tagged_sheet import Guesses, added_columns
from stream_xml.settings import feature_columns

_SAMPLE = 2000  # columns are guessed by so many rows from the top, and as many from further down
_WHOLE = re.compile(r"\s*(-?\d+)\.0\s*")
_CONTENT = ("features", "vector", "tokens")
_NOT_FROM_LABELS = ("not_labels", "candidates", "tags", "spans")
_EVIDENCE = ("labels", "retract", "complete", *_NOT_FROM_LABELS)


class TableReader:
    """Chooses a table's columns, and makes events of its rows. `file` is only a name for messages."""

    def __init__(self, file: str, table: Table, options: Options) -> None:
        top = look_ahead(table.records)
        rows = [cells for _, cells in top if not isinstance(cells, EventError)]
        sample = rows[:_SAMPLE] + Random(0).sample(rows[_SAMPLE:], min(_SAMPLE, len(rows[_SAMPLE:])))
        self.header, self.sample, self.types = table.header, sample, dict(enumerate(table.types))
        self.headings = [*table.headings, *table.header[len(table.headings) :]]
        if is_data(table, sample, options):
            sample.append(table.header)
            top.insert(0, (table.header_line, table.header))
            self.header = self.headings = [str(number) for number in range(1, len(table.header) + 1)]
        self._records, self._is_typed = chain(top, table.records), table.is_typed

        # In a file with types, a column with the name of an event's field is that field.
        own = {name: i for i, name in enumerate(self.header) if name in FIELDS and table.is_typed}
        if "tokens" not in own:
            own.pop("tags", None)
        if options.labels in ("needed", "optional") and own.keys() & _NOT_FROM_LABELS:
            options = options._replace(labels="wanted")
        names = ["" if name == "tags" and name in own else name for name in self.header]
        needs_text = "text" in own or not own.keys() & _CONTENT
        columns = choose_columns(file, names, sample, options, needs_text=needs_text)
        known = feature_columns(options.layouts)
        self.features = RowFeatures(self.header, columns.features, sample, known, table.delimiter)
        old = closest_layout(self.header, options)
        self.levels, self.level_columns = levels_of(self.header, columns.levels, sample, old.levels, options)
        self.knows_levels = bool(options.label_columns) or self.levels.names == old.levels.names
        self.separator = columns.separator or options.label_separator or old.separator
        self.added = added_columns(self.header)
        self._guesses = self.added and Guesses(
            file, self.header, columns.evidence or columns.levels, sample, options
        )
        self.layout = layout_of(
            columns, self.levels, self.features.columns.values(), self.header, sample, options
        )
        empty = (
            self.header[i] for i in columns.features if not any(cell_text(row[i]).strip() for row in rows)
        )
        self.missing = [*missing_columns(self.header, columns, options), *(empty if rows else ())]
        if len(columns.labels) == 1 and (field := _marks_field(sample, columns.labels[0], own)):
            own = {name: i for name, i in own.items() if i != columns.labels[0]} | {field: columns.labels[0]}
            columns = columns._replace(labels=[])
        self.columns = columns
        self._is_own_text = columns.text == [own.get("text")]
        skipped = ("text", "labels", "id" if options.id_column == "" else "")
        self._own = {name: i for name, i in own.items() if i not in columns.used and name not in skipped}

        self._labels = RowLabels(self.header, columns, sample, options.taxonomy)
        self.paths = self._labels.paths
        numbered = (i for i in (*columns.labels, columns.id) if i is not None)
        self._whole = [i for i in numbered if _is_whole(rows, i, options.taxonomy)]
        self._repeats_text = options.every_row or options.labels == "ignored"
        self._texts = self._texts_of_variants(rows)
        self._latest: tuple[str | None, str] = (None, "")  # the id and the text of the last row with one

    def __str__(self) -> str:
        columns = self.columns
        labels = f"labels from {self._named(columns.labels, ' > ')}"
        labels += f" and {len(columns.more_labels)} more like it" * bool(columns.more_labels)
        labels += f" split at {columns.separator!r}" * bool(columns.separator)
        roles = [f"text from {self._named(columns.text, ' and ')}"] * bool(columns.text)
        roles += [labels] * bool(columns.labels)
        roles += [f"a yes or a no for each of {self._named(columns.indicators)}"] * bool(columns.indicators)
        for kind, is_number in ("categories", False), ("numbers", True):
            own = [i for i, each in self.features.columns.items() if (each.cuts is not None) == is_number]
            roles += [f"{kind} from {self._named(own, ' and ')}"] * bool(own)
        single = {"a yes or a no to them": columns.answer, "ids": columns.id, **self._own}
        roles += [f"{role} from {self._named([i])}" for role, i in single.items() if i is not None]
        return ", ".join(roles)

    @property
    def left_out(self) -> str:
        """The names of the columns that are not read."""
        used = self.columns.used.union(self._own.values(), self.added.values(), self.columns.levels)
        return self._named(i for i, name in enumerate(self.header) if name and i not in used)

    def rows(self, decoder: EventDecoder) -> Iterator[Row]:
        for line, cells in self._records:
            try:
                if isinstance(cells, EventError):
                    raise cells
                cells = self._guesses.without(cells) if self._guesses else cells
                fields = self._fields(cells)
                # A row that only repeats an id says nothing.
                if "text" in fields or fields.keys() & _CONTENT or any(map(fields.get, _EVIDENCE)):
                    yield Row(line, decoder.convert(fields), cells)
            except EventError as error:
                yield Row(line, error)
        if self._guesses:
            self._guesses.report()

    def _named(self, columns: Iterable[int], joint: str = ", ") -> str:
        names = [f'"{self.header[i][:60]}"' for i in columns]
        return joint.join(names[:12]) + f" and {len(names) - 12:,} more" * (len(names) > 12)

    def _texts_of_variants(self, rows: list[Sequence[Any]]) -> dict[str | None, str]:
        """By id, the texts of documents that also have a row with no text, such as one size of a product."""
        id_, text = self.columns.id, self.columns.text
        if id_ is None or not text:
            return {}
        blank = {id_in(row[id_]) for row in rows if not cell_text(row[text[0]]).strip()} - {None}
        found = ((key, self._text(row)) for row in rows if blank and (key := id_in(row[id_])) in blank)
        return {key: text for key, text in found if text}

    def _fields(self, cells: Sequence[Any]) -> dict[str, Any]:
        if self._whole:
            cells = list(cells)
            for i in self._whole:
                cells[i] = found[1] if (found := _WHOLE.fullmatch(cell_text(cells[i]))) else cells[i]
        fields, key = {}, None
        for name, i in self._own.items():
            fields[name] = cells[i] if cells[i] == cells[i] else None  # NaN is a gap
        fields |= self._labels.fields(cells)
        if (id_ := self.columns.id) is not None:
            key = id_in(cells[id_])
            fields["id"] = cells[id_] if self._is_typed and type(cells[id_]) is int else key
        if not self.columns.text:
            return self._with_features(fields, cells)
        if "spans" in fields:  # their offsets count every character
            text = "\n".join(cell_text(cells[i]) for i in self.columns.text)
        else:
            text = self._text(cells)
        if text:
            self._latest = key, text
        elif self._is_feedback(fields, cells):
            return fields
        elif key is not None and (key in self._texts or key == self._latest[0]):
            if not self._repeats_text:
                return fields  # an empty text would wipe out the document's
            text = self._texts.get(key, self._latest[1])
        fields["text"] = text
        return self._with_features(fields, cells)

    def _with_features(self, fields: dict[str, Any], cells: Sequence[Any]) -> dict[str, Any]:
        if self.columns.features and isinstance(own := fields.get("features") or {}, dict):
            fields["features"] = own | self.features.fields(cells)
        return fields

    def _is_feedback(self, fields: dict[str, Any], cells: Sequence[Any]) -> bool:
        """As in an event, a `text` of null is absent."""
        is_absent = self._is_own_text and cells[self.columns.text[0]] is None
        return is_absent and fields.get("id") is not None and any(map(fields.get, _EVIDENCE))

    def _text(self, cells: Sequence[Any]) -> str:
        return "\n".join([text for i in self.columns.text if (text := cell_text(cells[i]).strip())])


def _is_whole(rows: list[Sequence[Any]], column: int, taxonomy: Taxonomy | None) -> bool:
    """pandas writes 3 as 3.0 throughout a column that has a gap. A model that has the label 3.0 keeps it."""
    cells = set()
    for row in rows:
        if (cell := row[column]) not in ("", None):
            if not (isinstance(cell, str) and _WHOLE.fullmatch(cell)):
                return False
            cells.add(cell.strip())
    with suppress(EventError):
        return bool(cells) and (taxonomy is None or all(taxonomy.find(cell) is None for cell in cells))
    return False


def _marks_field(sample: list[Sequence[Any]], column: int, own: dict[str, int]) -> str | None:
    """Tools for tagging sequences have their own names for `tags` and `spans`."""
    row = next((row for row in sample if isinstance(row[column], list) and row[column]), None)
    if row is None:
        return None
    marks, tokens = row[column], row[own["tokens"]] if "tokens" in own else None
    if isinstance(tokens, list) and len(tokens) == len(marks):
        return "tags"
    is_span = isinstance(marks[0], list) or (isinstance(marks[0], dict) and "start" in marks[0])
    return "spans" if is_span else None
