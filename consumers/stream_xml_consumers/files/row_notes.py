"""What a file says of its rows that their events cannot carry."""

from stream_xml.errors import UsageError
from stream_xml.events.types import Event
from stream_xml.readers.cells import cell_text
from stream_xml.readers.file import EventFile
from stream_xml.readers.rows import Row
from stream_xml.readers.sample import Sample


class RowNotes:
    """They are kept by the row's id as text, or else by its `stand_in`."""

    def __init__(self, group_column: str | None = None) -> None:
        self.group_column = group_column
        self.numbers: dict[str, int] = {}  # of the rows without an id, from 1
        self.groups: dict[str, str] = {}
        self._count = 0

    def add(self, file: EventFile, index: int, rows: list[Row]) -> None:
        column = self._column_in(file)
        for number, row in enumerate(rows, self._count + 1):
            if not isinstance(event := row.event, Event):
                continue
            key = stand_in(index, row.line) if event.id is None else str(event.id)
            if event.id is None:
                self.numbers[key] = number
            if column is not None and row.cells and (group := cell_text(row.cells[column]).strip()):
                self.groups[key] = group.casefold()
        self._count += len(rows)

    def _column_in(self, file: EventFile) -> int | None:
        if not self.group_column:
            return None
        if file.table is None:
            raise UsageError(f"{file.name} has no columns, so --group-column cannot be used with it.")
        return Sample(file.name, file.table.header, []).find_one(self.group_column)


def stand_in(index: int, line: int) -> str:
    """An id for a row that has none. It starts with a code point that Unicode keeps out of all text."""
    return f"\uffff{index}:{line}"
