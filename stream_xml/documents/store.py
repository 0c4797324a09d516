"""The bounded store of recent documents: for joining feedback, for replay and for rebuilds."""

import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, compress
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from stream_xml._arrays.parts import Part, Parts
from stream_xml._arrays.storage import COUNTS, Count, require, stored
from stream_xml._arrays.types import Bools, Longs
from stream_xml.documents.answers import AnswerLog, Answers
from stream_xml.documents.eviction import rows_to_keep
from stream_xml.documents.segments import Segments
from stream_xml.events.types import DocumentId, Event

# Roughly the bytes that each takes, with its features and its copies in a snapshot and a rebuild.
_DOCUMENT, _CHARACTER, _ANSWER, _ENTRY, _REVISION = 1200, 4, 200, 100, 250
_Others = tuple[dict[str, float | str | bool | None] | None, list[float] | None, list[str] | None]
_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Others).decode


class Columns(NamedTuple):
    """Each has an entry for each document. A segment holds slices of them, and so copies no text."""

    ids: list[DocumentId | None]
    texts: list[str | None]
    others: list[bytes | None]  # its features, vector and tokens, as MessagePack
    weights: list[Annotated[float, msgspec.Meta(ge=0)] | None]
    times: list[float | None]

    @classmethod
    def of(cls, segment: Part) -> "Columns":
        columns = msgspec.convert([segment[name] for name in cls._fields], cls)
        require(
            len({len(segment[name]) for name in ("serials", *cls._fields)}) == 1,
            "documents' columns differ in length",
        )
        return columns

    def event(self, row: int) -> Event:
        """Without its evidence, which is in the log."""
        ids, texts, others, weights, times = self
        features, vector, tokens = _unpack(packed) if (packed := others[row]) else (None, None, None)
        return Event(ids[row], texts[row], features, vector, tokens, weight=weights[row], ts=times[row])

    def extend(self, other: "Columns", are_taken: Sequence[bool]) -> None:
        for name in self._fields:
            getattr(self, name).extend(compress(getattr(other, name), are_taken))

    def put(self, row: int, event: Event) -> None:
        self.ids[row], self.texts[row], self.others[row] = event.id, event.text, _packed(event)
        self.weights[row], self.times[row] = event.weight, event.ts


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
        self._columns = Columns([], [], [], [], [])
        self._sizes = array("q")  # by row, in bytes; 0 for an empty one
        self._bytes = 0  # what was dropped or revised takes room in the trainer until an eviction
        self._count = 0
        self._by_id: dict[str, int] = {}  # serial numbers
        self._segments, self._log_segments = Segments("documents/", {}), Segments("answers/", {})
        self.bound(sys.maxsize, sys.maxsize)

    def __len__(self) -> int:
        return self._count

    def rows(self) -> Longs:
        """Those that hold a document."""
        return np.flatnonzero(np.array(self._sizes))

    def find(self, identity: DocumentId) -> int | None:
        serial = self._by_id.get(str(identity))
        return None if serial is None else bisect_left(self.serials, serial)

    def ids(self) -> Iterable[str]:
        return self._by_id.keys()

    def row_of(self, serial: int) -> int | None:
        row = bisect_left(self.serials, serial)
        return row if row < len(self.serials) and self.serials[row] == serial and self._sizes[row] else None

    def rows_shared_with(self, later: "DocumentStore") -> Longs:
        """Its rows up to where the later store stops being a sequel to it, as it may after a lost version."""
        rows, ours, theirs = self.rows(), self._columns, later._columns
        for row in later.rows().tolist():
            own = self.row_of(serial := later.serials[row])
            if own is None or ours.texts[own] != theirs.texts[row] or ours.others[own] != theirs.others[row]:
                return rows[: int(np.searchsorted(self.serials_of(rows), serial))]
        return rows

    def serials_of(self, rows: Longs) -> Longs:
        return np.frombuffer(self.serials, np.int64)[rows]

    def event(self, row: int) -> Event:
        return self._columns.event(row)

    def events(self, rows: Iterable[int]) -> list[Event]:
        return list(map(self._columns.event, rows))

    def vector_for(self, event: Event) -> list[float] | None:
        """That of the retained document with the same id and text, if there is one."""
        row = None if event.id is None else self.find(event.id)
        return self.event(row).vector if row is not None and self._columns.texts[row] == event.text else None

    def answers(self, row: int) -> Answers:
        return self.log.get(self.serials[row], ())

    def extend(self, events: Sequence[Event], answers: Sequence[Answers]) -> int:
        """Stops after the document that makes the store too large, and returns how many it has added."""
        texts = [event.text for event in events]
        others = [
            None if each.features is None and each.vector is None and each.tokens is None else _packed(each)
            for each in events
        ]
        sizes = list(map(_size_of, texts, others, answers))
        fitting = bisect_right(list(accumulate(sizes)), self._most_bytes - self._bytes)
        if (count := max(min(fitting, self._most_rows - len(self._sizes)), 0) + 1) < len(events):
            return self.extend(events[:count], answers[:count])
        serials, ids = (
            range(self.last_serial + 1, self.last_serial + 1 + len(events)),
            [each.id for each in events],
        )
        added = ids, texts, others, [each.weight for each in events], [each.ts for each in events]
        for column, values in zip(self._columns, added, strict=True):
            column += values  # type: ignore[operator]
        self.serials.extend(serials)
        self._sizes.fromlist(sizes)
        self._by_id |= {str(own): serial for own, serial in zip(ids, serials, strict=True) if own is not None}
        self.log.update(compress(zip(serials, answers, strict=True), answers))
        self.last_serial, self._bytes, self._count = (
            serials[-1],
            self._bytes + sum(sizes),
            self._count + len(ids),
        )
        return len(ids)

    def add_empty(self, event: Event) -> int:
        """A row for an event that is predicted but not retained."""
        for column in self._columns:
            column.append(None)
        self.serials.append(self.last_serial)
        self._sizes.append(0)
        self._bytes += _size_of(event.text, _packed(event), ())
        return len(self.serials) - 1

    def restate(self, row: int, answers: Answers) -> None:
        """Changes only the statuses of a row's answers, unless it has been dropped."""
        if self._sizes[row]:
            self._log(row, answers)

    def revise(self, row: int, answers: Answers) -> None:
        self._log(row, answers)
        size = _size_of(self._columns.texts[row], self._columns.others[row], answers)
        self._bytes += max(size - self._sizes[row], _REVISION)
        self._sizes[row] = size

    def drop(self, row: int) -> None:
        if (identity := self._columns.ids[row]) is not None:
            del self._by_id[str(identity)]
        for column in self._columns:
            column[row] = None
        self._sizes[row] = 0
        self._count -= 1
        self._segments.invalidate(self.serials[row])
        self._log(row, ())

    def bound(self, documents: int, megabytes: int) -> None:
        self._most_rows, self._most_bytes = documents, megabytes << 20

    def is_over(self, share: float = 1) -> bool:
        return len(self._sizes) > share * self._most_rows or self._bytes > share * self._most_bytes

    def evict(self, groups: Longs) -> Longs:
        """Makes room, and returns the rows that are kept. `groups` is as `rows_to_keep` takes it."""
        groups[self._has_only_idle_answers(groups)] = (
            0  # a held answer is to be kept, and so is one that was undone
        )
        kept = rows_to_keep(np.array(self._sizes), groups, self._most_rows, self._most_bytes)
        self.evicted += len(self) - len(kept)
        gone = np.setdiff1d(self.rows(), kept, assume_unique=True)
        self.handed_over += self.events(gone[self.serials_of(gone) <= self.hands_over].tolist())
        self.keep(kept)
        return kept

    def keep(self, rows: Longs) -> None:
        """Drops the other rows, and numbers these from 0."""
        sizes, is_kept = np.array(self._sizes), np.zeros(len(self._sizes), np.bool_)
        is_kept[rows] = True
        for row in np.flatnonzero(~is_kept & (sizes > 0)).tolist():
            self.drop(row)
        self._columns = Columns._make(_selected(self._columns, is_kept.tolist()))
        self.serials = array("q", self.serials_of(rows).tobytes())
        self._sizes, self._bytes = array("q", sizes[rows].tobytes()), int(sizes[rows].sum())

    def segments(self) -> Parts:
        """The documents without their answers, oldest first. `Columns.of` reads a segment."""
        return self._segments.to_parts(self.last_serial, self._segment)

    def to_parts(self) -> Parts:
        index = {
            "serial": self.last_serial,
            "evicted": self.evicted,
            "arrivals": self.log.arrivals,
            "bytes": self._bytes,
            "is_live": (np.array(self._sizes) > 0).astype(np.uint8),
        }
        answers = self._log_segments.to_parts(self.last_serial, self.log.segment)
        return {"documents": index, **self.segments(), **answers}

    @classmethod
    def from_parts(cls, parts: Parts) -> "DocumentStore":
        store, index = cls(), parts["documents"]
        counts = msgspec.convert([index["serial"], index["arrivals"], index["bytes"]], list[Count])
        store.last_serial, store.log.arrivals, store._bytes = counts
        serial = store.last_serial
        store._segments, store._log_segments = (
            Segments(name, parts, serial) for name in ("documents/", "answers/")
        )
        for segment in store._log_segments.stored():
            store.log.load(segment)
        segments, no_serials = store._segments.stored(), np.zeros(0, np.int64)
        serials = np.concatenate(
            [no_serials, *(stored(own, "serials", no_serials, 1, COUNTS) for own in segments)]
        )
        is_live = stored(index, "is_live", np.zeros(0, np.uint8)) > 0
        require(len(serials) == is_live.sum(), "learner is missing documents")
        require((np.diff(serials, prepend=0, append=serial + 1) > 0).all(), "documents are out of order")
        require(store.log.keys() <= {*serials.tolist()}, "answers are about no document")
        store.evicted = msgspec.convert(index["evicted"], Count)
        store._fill(list(map(Columns.of, segments)), serials, is_live)
        return store

    def _has_only_idle_answers(self, groups: Longs) -> Bools:
        """By row: whether it has answers, of which none counts."""
        return (groups < 0) & np.isin(self.serials, np.fromiter(self.log, np.int64, len(self.log)))

    def _log(self, row: int, answers: Answers) -> None:
        if self.log.pop(serial := self.serials[row], None) or answers:
            self._log_segments.invalidate(serial)
        if answers:
            self.log[serial] = answers

    def _fill(self, segments: list[Columns], serials: Longs, is_live: Bools) -> None:
        counts = is_live.cumsum()  # by row: the documents up to it
        places = (counts * is_live).tolist()  # 0 stands for an empty row
        padded = (
            [None, *chain.from_iterable(pieces)] for pieces in zip(self._columns, *segments, strict=True)
        )
        self._columns = Columns._make(list(map(column.__getitem__, places)) for column in padded)
        ids, texts, others, *_ = self._columns
        for packed in filter(None, others):
            _unpack(packed)  # so that damage shows now, and not in mid-stream
        self.serials, self._count = array("q", np.append(0, serials)[counts].tobytes()), len(serials)
        sizes = np.fromiter(map(_size_of, texts, others, map(self.answers, range(len(ids)))), np.int64)
        self._sizes = array("q", (sizes * is_live).tobytes())
        self._by_id = {
            str(own): serial for own, serial in zip(ids, self.serials, strict=True) if own is not None
        }
        require(len(self._by_id) == len(ids) - ids.count(None), "documents repeat an id")

    def _segment(self, serials: range) -> Part | None:
        rows = slice(bisect_left(self.serials, serials.start), bisect_left(self.serials, serials.stop))
        if not any(is_live := self._sizes[rows]):
            return None
        own, *columns = _selected([column[rows] for column in (self.serials, *self._columns)], is_live)
        return {"serials": np.array(own, np.int64), **dict(zip(Columns._fields, columns, strict=True))}


def _packed(event: Event) -> bytes:
    return _pack((event.features, event.vector, event.tokens))


def _selected(columns: Iterable[Iterable[Any]], is_wanted: Iterable[object]) -> list[list[Any]]:
    return [list(compress(column, is_wanted)) for column in columns]


def _size_of(text: str | None, others: bytes | None, answers: Answers) -> int:
    size = _DOCUMENT + _CHARACTER * (len(text or "") + len(others or b""))
    for answer in answers:
        size += _ANSWER + _ENTRY * len(answer.entries)
    return size
