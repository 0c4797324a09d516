"""The index is made of runs. Each is sorted by the hash of an id, and never changes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream_xml._arrays.types import Longs

ENTRY_BYTES = 16
DROPPED = -1  # in place of a place: no older entry for that id counts
_MOST_ENTRIES = 16  # that a run gives for one hash


class Run(NamedTuple):
    """Of two entries with one hash, the later is the newer."""

    hashes: Longs
    places: Longs

    @classmethod
    def of(cls, pieces: Sequence[tuple[Longs, Longs]]) -> "Run":
        """From hashes with their places, oldest first."""
        hashes, places = map(np.concatenate, zip(*pieces, strict=True))
        order = np.argsort(hashes)  # several times as quick as a stable sort, and ties are few
        hashes = hashes[order]
        ties = np.flatnonzero(hashes[1:] == hashes[:-1])
        tied = np.union1d(ties, ties + 1)
        order[tied] = order[tied][np.lexsort((order[tied], hashes[tied]))]
        return cls(hashes, places[order])

    @classmethod
    def from_bytes(cls, data: memoryview) -> "Run":
        return cls(*np.frombuffer(data, "<i8").reshape(2, -1))

    def to_bytes(self) -> bytes:
        return b"".join(column.astype("<i8", copy=False).data for column in self)

    def find(self, hashes: Longs) -> Iterator[tuple[int, int]]:
        """Each match as an index into `hashes` and a place, with the newest of each hash first."""
        rows, ends = np.arange(len(hashes)), np.searchsorted(self.hashes, hashes, "right")
        for _ in range(_MOST_ENTRIES):
            is_found = (ends > 0) & (self.hashes[ends - 1] == hashes[rows])
            if not is_found.any():
                return
            rows, ends = rows[is_found], ends[is_found] - 1
            yield from zip(rows.tolist(), self.places[ends].tolist(), strict=True)


def runs_to_merge(sizes: Sequence[int], full: int, fewest: int = 16) -> int:
    """How many of the last runs should become one. A run is not written again until its size can double.

    >>> runs_to_merge([100, 40, 5, 5, 5], full=100, fewest=3), runs_to_merge([100, 60, 50], full=100)
    (3, 2)
    """
    count = total = chosen = 0
    for size in reversed(sizes):
        if size >= full or total >= full:
            break
        count, total = count + 1, total + size
        if total >= full or (count >= fewest and 2 * size <= total):
            chosen = count
    return chosen
