"""The bounded store of recent documents: for joining feedback, for replay and for rebuilds."""

import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress

import msgspec
import numpy as np

from stream_xml._arrays.parts import Parts
from stream_xml._arrays.storage import Count, require, stored
from stream_xml._arrays.types import Longs
from stream_xml.documents.answers import AnswerLog, Answers
from stream_xml.documents.contents import Contents, packed, text_in, unpacked
from stream_xml.documents.eviction import rows_to_keep
from stream_xml.documents.ids import IdIndex
from stream_xml.documents.segments import SERIALS, Segments
from stream_xml.events.types import DocumentId, Event

# Roughly the bytes that each takes, with its features and its copies in a snapshot and a rebuild.
_DOCUMENT, _BYTE, _ANSWER, _ENTRY, _REVISION = 1100, 4, 200, 100, 250


class DocumentStore:
    """Rows are in order of arrival, as the trainer's are, and an eviction numbers them anew.

    A document's serial number never changes. The row of one that was dropped stays, empty, until an eviction.
    """

    def __init__(self) -> None:
        self.log = AnswerLog()
        self.serials = array("q")  # by row, and never falling
        self.last_serial = 0
        self.evicted = 0  # documents
        self.hands_over = 0  # the last serial number of the documents that an eviction puts in `handed_over`
        self.handed_over: list[Event] = []
        self._contents, self._ids = Contents({}), IdIndex()
        self._sizes = array("q")  # by row, in bytes; 0 for an empty one
        self._bytes = 0  # what was dropped or revised takes room in the trainer until an eviction
        self._count = 0
        self._log_segments = Segments("answers/", {})
        self.bound(sys.maxsize, sys.maxsize)

    def __len__(self) -> int:
        return self._count

    def rows(self) -> Longs:
        """Those that hold a document."""
        return np.flatnonzero(np.frombuffer(self._sizes, np.int64) > 0)

    def find(self, identity: DocumentId) -> int | None:
        for row in self._ids.rows(key := str(identity)):
            if str(self.event(row).id) == key:
                return row
        return None

    def ids(self) -> Iterable[str]:
        return [str(event.id) for event in self.events(self.rows().tolist()) if event.id is not None]

    def row_of(self, serial: int) -> int | None:
        row = bisect_left(self.serials, serial)
        return row if row < len(self.serials) and self.serials[row] == serial and self._sizes[row] else None

    def rows_shared_with(self, later: "DocumentStore") -> Longs:
        """Its rows up to where the later store stops being a sequel to it, as it may after a lost version."""
        rows = self.rows()
        for serial in later.serials_of(later.rows()).tolist():
            if self.row_of(serial) is None or self._contents[serial] != later._contents[serial]:
                return rows[: int(np.searchsorted(self.serials_of(rows), serial))]
        return rows

    def serials_of(self, rows: Longs) -> Longs:
        return np.frombuffer(self.serials, np.int64)[rows]

    def event(self, row: int) -> Event:
        """Without its evidence, which is in the log. An empty row's has no content."""
        return unpacked(self._contents[self.serials[row]]) if self._sizes[row] else Event()

    def events(self, rows: Iterable[int]) -> list[Event]:
        return list(map(self.event, rows))

    def texts(self, serials: Iterable[int]) -> list[str | None]:
        """None for a document that is no longer retained."""
        return [None if self.row_of(each) is None else text_in(self._contents[each]) for each in serials]

    def vector_for(self, event: Event) -> list[float] | None:
        """That of the retained document with the same id and text, if there is one."""
        row = None if event.id is None else self.find(event.id)
        return own.vector if row is not None and (own := self.event(row)).text == event.text else None

    def answers(self, row: int) -> Answers:
        """An empty row has none, though it may share the serial number of the row before it."""
        return self.log.get(self.serials[row], ()) if self._sizes[row] else ()

    def extend(self, events: Sequence[Event], answers: Sequence[Answers]) -> int:
        """Stops after the document that makes the store too large, and returns how many it has added."""
        records = packed(events)
        sizes = list(map(_size_of, records, answers))
        fitting = bisect_right(list(accumulate(sizes)), self._most_bytes - self._bytes)
        if (count := max(min(fitting, self._most_rows - len(self._sizes)), 0) + 1) < len(events):
            return self.extend(events[:count], answers[:count])
        serial, row, count = self.last_serial + 1, len(self._sizes), len(events)
        self._contents.extend(serial, records)
        self._ids.extend([event.id for event in events], range(row, row + count))
        self.serials.extend(range(serial, serial + count))
        self._sizes.fromlist(sizes)
        self.log.update(compress(enumerate(answers, serial), answers))
        self.last_serial += count
        self._bytes += sum(sizes)
        self._count += count
        return count

    def add_empty(self, event: Event) -> int:
        """A row for an event that is predicted but not retained."""
        self.serials.append(self.last_serial)
        self._sizes.append(0)
        self._bytes += _size_of(packed([event])[0], ())
        return len(self.serials) - 1

    def restate(self, row: int, answers: Answers) -> None:
        """Changes only the statuses of a row's answers, unless it has been dropped."""
        if self._sizes[row]:
            self._log(row, answers)

    def revise(self, row: int, answers: Answers) -> None:
        self._log(row, answers)
        size = _size_of(self._contents[self.serials[row]], answers)
        self._bytes += max(size - self._sizes[row], _REVISION)
        self._sizes[row] = size

    def drop(self, row: int) -> None:
        if (identity := self.event(row).id) is not None:
            self._ids.remove(str(identity), row)
        self._sizes[row] = 0
        self._count -= 1
        self._contents.drop([self.serials[row]])
        self._log(row, ())

    def bound(self, documents: int, megabytes: int) -> None:
        self._most_rows, self._most_bytes = documents, megabytes << 20

    def is_over(self, share: float = 1) -> bool:
        return len(self._sizes) > share * self._most_rows or self._bytes > share * self._most_bytes

    def evict(self, groups: Longs) -> Longs:
        """Makes room, and returns the rows that are kept. `groups` is as `rows_to_keep` takes it."""
        answered = self._answered_rows()
        groups[answered] = groups[answered].clip(min=0)  # also a held or an undone answer is to be kept
        kept = rows_to_keep(np.frombuffer(self._sizes, np.int64), groups, self._most_rows, self._most_bytes)
        self.evicted += len(self) - len(kept)
        self._keep(kept, answered, self.hands_over)
        return kept

    def keep(self, rows: Longs) -> None:
        """Drops the other rows, and numbers these from 0."""
        self._keep(rows, self._answered_rows(), hands_over=0)

    def _keep(self, rows: Longs, answered: Longs, hands_over: int) -> None:
        serials, sizes = np.frombuffer(self.serials, np.int64), np.frombuffer(self._sizes, np.int64)
        new_rows = np.full(len(sizes), -1)
        new_rows[rows] = np.arange(len(rows))
        gone = np.flatnonzero((new_rows < 0) & (sizes > 0))
        self.handed_over += self.events(gone[serials[gone] <= hands_over].tolist())
        for row in answered[new_rows[answered] < 0].tolist():
            self._log(row, ())
        self._contents.drop((np.unique(serials[gone] // SERIALS) * SERIALS).tolist())
        self._ids.renumber(new_rows)
        self.serials, self._sizes = array("q", serials[rows].tobytes()), array("q", sizes[rows].tobytes())
        self._bytes, self._count = int(np.frombuffer(self._sizes, np.int64).sum()), self._count - len(gone)
        self._contents.purge(self.serials_of(self.rows()))

    def segments(self) -> Parts:
        """The documents without their answers, oldest first. `contents.records_in` reads a segment."""
        self._contents.purge(self.serials_of(self.rows()))
        return self._contents.to_parts()

    def to_parts(self) -> Parts:
        index = {
            "serial": self.last_serial,
            "evicted": self.evicted,
            "arrivals": self.log.arrivals,
            "bytes": self._bytes,
            "is_live": (np.frombuffer(self._sizes, np.int64) > 0).astype(np.uint8),
        }
        answers = self._log_segments.to_parts(self.last_serial, self.log.segment)
        return {"documents": index, **self.segments(), **answers}

    @classmethod
    def from_parts(cls, parts: Parts) -> "DocumentStore":
        store, index = cls(), parts["documents"]
        counts = msgspec.convert([index["serial"], index["arrivals"], index["bytes"]], list[Count])
        store.last_serial, store.log.arrivals, store._bytes = counts
        serial = store.last_serial
        store._contents, store._log_segments = Contents(parts), Segments("answers/", parts, serial)
        for segment in store._log_segments.stored():
            store.log.load(segment)
        serials = store._contents.serials()
        is_live = stored(index, "is_live", np.zeros(0, np.uint8)) > 0
        require(len(serials) == is_live.sum(), "learner is missing documents")
        require((np.diff(serials, prepend=0, append=serial + 1) > 0).all(), "documents are out of order")
        require(store.log.keys() <= {*serials.tolist()}, "answers are about no document")
        store.evicted = msgspec.convert(index["evicted"], Count)
        store._fill(serials, np.flatnonzero(is_live), len(is_live))
        return store

    def _answered_rows(self) -> Longs:
        serials = np.sort(np.fromiter(self.log, np.int64, len(self.log)))
        return np.searchsorted(np.frombuffer(self.serials, np.int64), serials)

    def _log(self, row: int, answers: Answers) -> None:
        if self.log.pop(serial := self.serials[row], None) or answers:
            self._log_segments.invalidate(serial)
        if answers:
            self.log[serial] = answers

    def _fill(self, serials: Longs, rows: Longs, size: int) -> None:
        """The documents with these serial numbers take these rows, out of so many."""
        by_row, ids, sizes = np.zeros((2, size), np.int64), [], []
        for serial, record in zip(serials.tolist(), self._contents, strict=True):
            ids.append(unpacked(record).id)  # so damage shows now, and not in mid-stream
            sizes.append(_size_of(record, self.log.get(serial, ())))
        named = [str(identity) for identity in ids if identity is not None]
        require(len({*named}) == len(named), "documents repeat an id")
        by_row[:, rows], self._count = (serials, sizes), len(serials)
        self.serials = array("q", np.maximum.accumulate(by_row[0]).tobytes())
        self._sizes = array("q", by_row[1].tobytes())
        self._ids.extend(ids, rows.tolist())


def _size_of(record: bytes, answers: Answers) -> int:
    size = _DOCUMENT + _BYTE * len(record)
    for answer in answers:
        size += _ANSWER + _ENTRY * len(answer.entries)
    return size
