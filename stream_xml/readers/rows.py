"""What every reader is asked, and what it gives."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from sys import getsizeof
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from stream_xml.errors import Cause, EventError
from stream_xml.events.codec import EventDecoder
from stream_xml.events.types import Event
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.settings import Layout

BATCH = 512
MAX_COLUMNS = 16_384  # as in a spreadsheet
LOOK_AHEAD = 64 << 20  # bytes of memory


# Whether a table must have a label column. An "optional" one is taken only if its name or cells show it.
LabelUse = Literal["needed", "optional", "wanted", "ignored"]


class Options(NamedTuple):
    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()  # coarse to fine
    id_column: str | None = None
    label_separator: str | None = None  # "" for none; None to guess
    labels: LabelUse = "needed"
    taxonomy: Taxonomy | None = None  # one that the labels should fit
    encoding: str | None = None  # None to detect it
    answer_column: str | None = None  # a yes or a no to the row's labels; "" for none; None to guess
    layouts: Sequence[Layout] = ()  # those that the model was trained with
    every_row: bool = False  # a row that only repeats an id gets that document's text, and is not passed over
    feature_columns: Sequence[str] = ()  # beside those that the model was trained with; "" reads none
    group_column: str | None = None  # one that the caller reads from each row's cells
    store: str | None = None  # the model's folder, which is no part of a folder of events that holds it

    @property
    def needs_labels(self) -> bool:
        """A taxonomy's names can stand in for them."""
        return self.labels == "needed" and self.taxonomy is None


class Row(Struct, gc=False):
    line: int
    event: Event | EventError
    cells: Sequence[Any] | None = None  # in a table


Records = Iterator[tuple[int, Sequence[Any] | EventError]]  # by line


class Table(NamedTuple):
    """Columns whose meaning is still to be found."""

    header: list[str]
    records: Records
    is_typed: bool = False  # cells may be numbers, lists and objects
    header_line: int = 0  # where the header may turn out to be a first row of data
    delimiter: str = ","
    headings: Sequence[str] = ()  # the header as it was written, where its spaces have been tidied
    types: Sequence[Any] = ()  # Arrow's, where the file has them


def row_of(decoder: EventDecoder, line: int, fields: Any) -> Row:
    try:
        return Row(line, decoder.convert(fields))
    except EventError as error:
        return Row(line, undecoded() if isinstance(error.__context__, UnicodeError) else error)


def undecoded() -> EventError:
    return EventError(Cause.INVALID, "The row is not in the encoding assumed. Name it with --encoding.")


def look_ahead(records: Iterator[tuple[int, Any]]) -> list[tuple[int, Any]]:
    """As many as memory allows, since the top of a sorted file does not show what its columns hold."""
    top, size = [], 0
    for line, cells in records:
        if isinstance(cells, EventError):
            cells = EventError(cells.cause, cells.message)  # its traceback would hold on to the row
            size += 512
        else:
            values = [*cells, *cells.values()] if isinstance(cells, dict) else cells
            size += 192 + sum([64 + len(cell) if type(cell) is str else _size(cell) for cell in values])
        top.append((line, cells))
        if size > LOOK_AHEAD:
            break
    return top


def _size(cell: Any) -> int:
    return 48 * len(cell) if isinstance(cell, list | dict) else getsizeof(cell)


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    while batch := list(islice(rows, BATCH)):
        yield batch
