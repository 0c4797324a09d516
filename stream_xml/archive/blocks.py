"""Documents that no topic holds, in blocks. Each is compressed in chunks, which can be read alone."""

import zlib
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

import msgspec

from stream_xml.archive.files import FOLDER, read_file, write_file
from stream_xml.events.types import Event
from stream_xml.snapshots.buckets import Bucket

KIND = "documents"
_CHUNK = 64  # documents
_encode = msgspec.msgpack.encode
_decode_chunk = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode
_decode_event = msgspec.msgpack.Decoder(Event).decode


class Block(NamedTuple):
    ids: msgspec.Raw  # by row, as text, for erasing
    chunks: list[memoryview]

    @classmethod
    def from_bytes(cls, data: memoryview) -> "Block":
        return msgspec.msgpack.decode(data, type=cls)

    def documents(self, rows: Iterable[int]) -> Iterator[Event]:
        """One that was erased has no id."""
        number, chunk = -1, []
        for row in rows:
            if row // _CHUNK != number:
                chunk = _decode_chunk(zlib.decompress(self.chunks[number := row // _CHUNK]))
            yield _decode_event(chunk[row % _CHUNK])

    def rows_of(self, ids: Set[str]) -> list[int]:
        own = msgspec.msgpack.decode(self.ids)
        return [] if ids.isdisjoint(own) else [row for row, each in enumerate(own) if each in ids]


class OpenBlock:
    def __init__(self) -> None:
        self.size = 0  # in bytes, roughly
        self._ids: list[str | None] = []
        self._encoded: list[msgspec.Raw] = []

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, document: Event) -> None:
        self._ids.append(None if document.id is None else str(document.id))
        self._encoded.append(msgspec.Raw(encoded := _encode(document)))
        self.size += len(encoded) + 64

    def documents(self, rows: Iterable[int]) -> Iterator[Event]:
        return (_decode_event(self._encoded[row]) for row in rows)

    def to_bytes(self) -> bytes:
        chunks = (self._encoded[first : first + _CHUNK] for first in range(0, len(self), _CHUNK))
        return _encode([self._ids, [zlib.compress(_encode(chunk), 1) for chunk in chunks]])


def archived(bucket: Bucket, ids: Set[str]) -> Iterator[Event]:
    """Every document in the store's blocks that has one of those ids."""
    for _, block in _blocks(bucket):
        if block:
            yield from block.documents(block.rows_of(ids))


def erase_archived(bucket: Bucket, ids: Set[str]) -> None:
    """The other documents keep their rows. A damaged block is deleted, since it may hold one of them."""
    for name, block in _blocks(bucket):
        if block is None:
            bucket.delete(f"{FOLDER}/{name}")
        elif erased := set(block.rows_of(ids)):
            rest = OpenBlock()
            for row, document in enumerate(block.documents(range(len(msgspec.msgpack.decode(block.ids))))):
                rest.add(Event() if row in erased else document)
            write_file(bucket, name, rest.to_bytes())
    bucket.delete(f"{FOLDER}/{KIND}")  # no file has that name: it removes what a crash has left half written


def _blocks(bucket: Bucket) -> Iterator[tuple[str, Block | None]]:
    """Whether or not a version names them."""
    for name in bucket.listing(FOLDER):
        if name.startswith(KIND):
            yield name, None if (data := read_file(bucket, name)) is None else Block.from_bytes(data)
