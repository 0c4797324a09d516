"""An index from an id to the place of its newest document: an offset in a topic, or a row in a block."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Longs
from stream_xml.archive import blocks
from stream_xml.archive.blocks import Block, OpenBlock
from stream_xml.archive.contents import Contents, Partition, RunFile
from stream_xml.archive.files import FOLDER, File, Files
from stream_xml.archive.forgotten import forgotten_after
from stream_xml.archive.ids import hashes_of
from stream_xml.archive.runs import DROPPED, ENTRY_BYTES, Run, runs_to_merge
from stream_xml.events.types import Event
from stream_xml.snapshots import Store, StoreError

log = logging.getLogger(__name__)

# A place is a source and a number. Source 0 is the blocks, and the others are partitions.
_SOURCE_SHIFT, _BLOCK_SHIFT = 44, 17
_BLOCK_BYTES = 4 << 20  # before compression
_UNSAVED_ENTRIES = 1 << 20
_MOST_UNSAVED_RUNS = 32

WAS_DROPPED = "was deleted, and is not brought back"
HAS_EXPIRED = "has left the archive, which is bounded by learner.archive_megabytes"
IS_DAMAGED = "was in a file of the archive that is damaged"


class Offset(NamedTuple):
    partition: Partition
    offset: int


# A document, a message that may be it, or why it cannot be had
Lead = Event | Offset | str


class Archive:
    """One thread at a time may use it. Only `leads` and `seal` raise StoreError, and then lose nothing."""

    def __init__(self, store: Store, contents: Contents) -> None:
        self.contents = contents
        self._store = store
        self._files = Files(store.bucket)
        self._sources = {partition: source for source, partition in enumerate(contents.partitions, 1)}
        self._unsaved: list[Run] = []
        self._unsorted: list[tuple[Longs, Longs]] = []  # newer than those
        self._entries = 0  # in both
        self._block, self._block_number = OpenBlock(), 0
        with suppress(StoreError):  # now if it can, so that it hides no document that comes later
            self._drop_forgotten()

    def add_offsets(
        self, topic: str, topic_id: str, hashes: Longs, partitions: Longs, offsets: Longs
    ) -> None:
        """The offset DROPPED stands for a tombstone."""
        sources = np.zeros(partitions.max() + 1, np.int64)
        for number in np.flatnonzero(np.bincount(partitions)).tolist():
            if (partition := Partition(topic, topic_id, number)) not in self._sources:
                self.contents.partitions.append(partition)
                self._sources[partition] = len(self.contents.partitions)
            sources[number] = self._sources[partition] << _SOURCE_SHIFT
        self._add(hashes, sources[partitions] | offsets)

    def add_documents(self, documents: Sequence[Event]) -> None:
        documents, places = [each for each in documents if each.id is not None], []
        for document in documents:
            if not self._block:
                self._block_number = self._next_number()
            places.append(self._block_number << _BLOCK_SHIFT | len(self._block))
            self._block.add(document)
            if self._block.size >= min(_BLOCK_BYTES, max(self._bound, 1 << 20) // 8):
                self._close_block()
        self._add(hashes_of(str(each.id) for each in documents), np.array(places, np.int64))
        self._write_if_possible()

    def leads(self, ids: Sequence[str]) -> dict[str, list[Lead]]:
        """For each id that it knows, newest first. Only an offset has others after it.

        The message there may turn out to be no document, or that of another id with the same hash.
        """
        if not (self.contents.runs or self._entries):
            return {}
        self._drop_forgotten()
        hashes, places = hashes_of(ids), defaultdict(list)
        order = np.argsort(hashes)
        hashes, ids = hashes[order], [ids[row] for row in order.tolist()]
        for run in self._runs():
            for row, place in run.find(hashes):
                places[ids[row]].append(place)
        documents = self._read(
            {place for own in places.values() for place in own if not place >> _SOURCE_SHIFT}
        )
        return {
            identity: leads
            for identity, own in places.items()
            if (leads := [*self._leads(identity, own, documents)])
        }

    def seal(self) -> Part:
        """Writes all that it has been given, and returns what a snapshot must hold to restore it."""
        if self.contents.runs or self._entries:
            self._drop_forgotten()
        self._close_block()
        self._close_run()
        self._merge()
        self._expire()
        self._files.flush()
        part: Part = msgspec.to_builtins(self.contents)
        return part

    def close(self) -> None:
        self._files.keep_only(())

    @property
    def _bound(self) -> int:
        return self.contents.megabytes << 20

    @property
    def _full_run(self) -> int:
        """In entries: a small part of the bound, but not so small that there are thousands of files."""
        most = self._bound // ENTRY_BYTES
        return max(min(_UNSAVED_ENTRIES, most // 16), most // 256, 1)

    def _next_number(self) -> int:
        self.contents.last_file += 1
        return self.contents.last_file

    def _add(self, hashes: Longs, places: Longs) -> None:
        if len(hashes):
            self._unsorted.append((hashes, places))
            self._entries += len(hashes)
        if self._entries >= min(_UNSAVED_ENTRIES, self._full_run):
            self._close_run()
            with suppress(StoreError):
                self._merge()
            self._write_if_possible()

    def _drop_forgotten(self) -> None:
        for number, hashes in forgotten_after(self._store.bucket, self.contents.forgotten):
            self._add(hashes, np.full(len(hashes), DROPPED))
            self.contents.forgotten = number

    def _close_block(self) -> None:
        if self._block:
            self.contents.blocks.append(
                self._files.add(blocks.KIND, self._block_number, self._block.to_bytes())
            )
            self._block = OpenBlock()

    def _close_run(self) -> None:
        if self._entries:
            self._add_run(Run.of([*self._unsaved, *self._unsorted]), self._next_number())
            self._unsaved, self._unsorted, self._entries = [], [], 0

    def _add_run(self, run: Run, number: int) -> None:
        file = self._files.add("index", number, run.to_bytes())
        self.contents.runs.append(RunFile(file.name, file.size, bool(run.places.min() == DROPPED)))

    def _merge(self) -> None:
        files = self.contents.runs
        if count := runs_to_merge([file.size // ENTRY_BYTES for file in files], self._full_run):
            runs = [run for file in files[-count:] if (run := self._open(file))]
            if len(runs) == count:
                self.contents.runs = files[:-count]
                self._add_run(Run.of(runs), files[-1].number)

    def _expire(self) -> None:
        """A block is older than the run that points to it, so it goes first."""
        contents, excess = self.contents, self.contents.size - self._bound
        for file in sorted(contents.files, key=lambda file: file.number) if excess > 0 else ():
            contents.expired, excess = file.number, excess - file.size
            if excess <= 0:
                break
        contents.runs = [file for file in contents.runs if file.number > contents.expired]
        contents.blocks = [file for file in contents.blocks if file.number > contents.expired]
        self._files.keep_only(contents.files)

    def _write_if_possible(self) -> None:
        self._expire()
        with suppress(StoreError):  # the next checkpoint tries again, and reports it
            self._files.flush()

    def _runs(self) -> Iterator[Run]:
        """Newest first."""
        if len(self._unsaved) >= _MOST_UNSAVED_RUNS:
            self._unsaved = [Run.of(self._unsaved)]
        if self._unsorted:
            self._unsaved, self._unsorted = [*self._unsaved, Run.of(self._unsorted)], []
        yield from reversed(self._unsaved)
        for file in self.contents.runs[::-1]:
            if run := self._open(file):
                yield run
            elif file.has_drops:
                return

    def _open(self, file: RunFile) -> Run | None:
        """A damaged run is given up. If it had tombstones, so are the older ones, which it overruled."""
        if (data := self._files.mapped(file)) is not None:
            return Run.from_bytes(data)
        self._report(file)
        self.contents.runs = [
            each
            for each in self.contents.runs
            if each != file and not (file.has_drops and each.number < file.number)
        ]
        return None

    def _read(self, places: set[int]) -> dict[int, Event | str]:
        rows, files = defaultdict(list), {file.number: file for file in self.contents.blocks}
        for place in sorted(places):
            rows[place >> _BLOCK_SHIFT].append(place & (1 << _BLOCK_SHIFT) - 1)
        found: dict[int, Event | str] = {}
        for number, own in rows.items():
            block: Block | OpenBlock | None = self._block if number == self._block_number else None
            if file := files.get(number):
                if (data := self._files.read(file)) is None:
                    self._report(file)
                    self.contents.blocks.remove(file)
                block = data and Block.from_bytes(data)  # type: ignore[assignment]
            reason = HAS_EXPIRED if number <= self.contents.expired else IS_DAMAGED
            documents = block.documents(own) if block else [reason] * len(own)
            found.update(zip((number << _BLOCK_SHIFT | row for row in own), documents, strict=True))
        return found

    def _leads(self, identity: str, places: list[int], documents: dict[int, Event | str]) -> Iterator[Lead]:
        for place in places:
            found = WAS_DROPPED if place == DROPPED else documents.get(place)
            if found is None:
                source, offset = divmod(place, 1 << _SOURCE_SHIFT)
                yield Offset(self.contents.partitions[source - 1], offset)
            elif isinstance(found, str) or found.id is None or str(found.id) == identity:
                yield WAS_DROPPED if isinstance(found, Event) and found.id is None else found
                return

    def _report(self, file: File) -> None:
        self._store.damage_found += 1
        log.error(
            "The store %s is DAMAGED: %s/%s is missing or fails its checksum. Late labels will not find the "
            "documents that it led to.",
            self._store.location,
            FOLDER,
            file.name,
        )
