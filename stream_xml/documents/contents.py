"""The retained documents' ids and content, packed in immutable segments that snapshots and rebuilds share."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Annotated

import msgspec
import numpy as np

from stream_xml._arrays.parts import Part, Parts
from stream_xml._arrays.storage import COUNTS, require, stored
from stream_xml._arrays.types import Longs
from stream_xml.documents.segments import SERIALS, numbered, part_name
from stream_xml.events.types import DocumentId, Event

SEGMENT = "documents/"
_NO_LONGS = np.zeros(0, np.int64)
_Record = tuple[
    DocumentId | None,
    str | None,
    dict[str, float | str | bool | None] | None,
    list[float] | None,
    list[str] | None,
    Annotated[float, msgspec.Meta(ge=0)] | None,
    float | None,
]
_fields = attrgetter("id", "text", "features", "vector", "tokens", "weight", "ts")
_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Record).decode


class _Start(msgspec.Struct, array_like=True, gc=False):
    id: DocumentId | None
    text: str | None


_unpack_start = msgspec.msgpack.Decoder(_Start).decode


def packed(events: Iterable[Event]) -> list[bytes]:
    """A record for each, without its evidence, which is in the log."""
    return list(map(_pack, map(_fields, events)))


def unpacked(record: bytes) -> Event:
    identity, text, features, vector, tokens, weight, ts = _unpack(record)
    return Event(identity, text, features, vector, tokens, weight=weight, ts=ts)


def text_in(record: bytes) -> str | None:
    """Without the cost of reading its vector."""
    return _unpack_start(record).text


def segment_of(serials: Iterable[int], records: Sequence[bytes]) -> Part:
    starts = np.fromiter(accumulate(map(len, records), initial=0), np.int64)
    return {"serials": np.fromiter(serials, np.int64), "starts": starts, "records": b"".join(records)}


def records_in(segment: Part) -> list[bytes]:
    data = segment["records"]
    return [data[start:end] for start, end in pairwise(segment["starts"].tolist())]


class Contents:
    """By serial number. Only the newest few thousand records are Python objects."""

    def __init__(self, parts: Parts) -> None:
        self._segments = {number: _checked(number, part) for number, part in numbered(SEGMENT, parts).items()}
        self._newest: dict[int, bytes] = {}  # those of one segment, while it is being filled
        self._filling = -1  # its number
        self._stale: set[int] = set()  # the segments that hold a dropped document

    def __getitem__(self, serial: int) -> bytes:
        if (number := serial // SERIALS) == self._filling:
            return self._newest[serial]
        segment = self._segments[number]
        place, starts = bisect_left(segment["serials"].data, serial), segment["starts"].data
        return segment["records"][starts[place] : starts[place + 1]]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[bytes]:
        """Oldest first."""
        return (record for segment in self.to_parts().values() for record in records_in(segment))

    def serials(self) -> Longs:
        return np.concatenate([_NO_LONGS, *(segment["serials"] for segment in self.to_parts().values())])

    def extend(self, serial: int, records: Sequence[bytes]) -> None:
        """They are numbered from `serial` on, which is above every number so far."""
        while records:
            if serial // SERIALS != self._filling:
                self._fill(serial // SERIALS)
            room = SERIALS - serial % SERIALS
            self._newest.update(enumerate(records[:room], serial))
            serial, records = serial + room, records[room:]

    def drop(self, serials: Iterable[int]) -> None:
        """Their records stay until the next `purge`."""
        self._stale.update(serial // SERIALS for serial in serials)

    def purge(self, retained: Longs) -> None:
        """Makes the stale segments again, with only the documents that have these rising serial numbers."""
        self._fill(-1)
        for number in self._stale:
            first, end = np.searchsorted(retained, [number * SERIALS, (number + 1) * SERIALS])
            if first < end:  # in one step, since requests read documents during a checkpoint
                self._segments[number] = _only(self._segments[number], retained[first:end])
            else:
                del self._segments[number]
        self._stale = set()

    def to_parts(self) -> Parts:
        self._fill(-1)
        return {part_name(SEGMENT, number): self._segments[number] for number in sorted(self._segments)}

    def _fill(self, number: int) -> None:
        """Packs the segment that was being filled, and opens another."""
        if self._newest:
            self._segments[self._filling] = segment_of(self._newest, [*self._newest.values()])
        self._filling, self._newest = number, {}
        if segment := self._segments.pop(number, None):
            self._newest.update(zip(segment["serials"].tolist(), records_in(segment), strict=True))


def _only(segment: Part, serials: Longs) -> Part:
    """Neighbours are copied as one piece."""
    starts, places, data = segment["starts"], np.searchsorted(segment["serials"], serials), segment["records"]
    is_first = np.diff(places, prepend=-2) > 1
    pieces = map(slice, starts[places[is_first]].tolist(), starts[places[np.roll(is_first, -1)] + 1].tolist())
    return {
        "serials": serials.copy(),
        "starts": np.append(0, np.diff(starts)[places].cumsum()),
        "records": b"".join(map(memoryview(data).__getitem__, pieces)),
    }


def _checked(number: int, segment: Part) -> Part:
    serials, starts = (stored(segment, name, _NO_LONGS, 1, COUNTS) for name in ("serials", "starts"))
    records = msgspec.convert(segment["records"], bytes)
    require((serials // SERIALS == number).all(), "documents are out of order")
    require(len(starts) == len(serials) + 1 and starts[-1] == len(records), "documents are cut short")
    return {"serials": serials, "starts": starts, "records": records}
