"""Finds a retained document's row by its id, in about a tenth of the memory that a dict would take."""

from collections.abc import Sequence

import numpy as np

from stream_xml._arrays.types import Longs
from stream_xml._jit.compiler import typed_once
from stream_xml.documents._kernels import ROW_BITS, ROW_MASK, enter
from stream_xml.events.types import DocumentId

_HASH_MASK = (1 << 31) - 1
_MARK = 1 << 30  # set in every hash, so that a removed entry is not taken for a free slot
_SAME_ROWS = np.zeros(0, np.int64)
_enter = typed_once(enter)


class IdIndex:
    """It holds only hashes. They differ between processes, so it is never saved."""

    def __init__(self) -> None:
        self._table = np.zeros(1024, np.int64)
        self._slots = self._table.data  # Python reads through this several times faster
        self._entered = 0  # no fewer than the slots that are not free

    def rows(self, key: str) -> dict[int, int]:
        """Those that may have this id, each with its slot."""
        slots, hashed = self._slots, hash(key) & _HASH_MASK | _MARK
        slot, found = hashed & len(slots) - 1, {}
        while entry := slots[slot]:
            if entry >> ROW_BITS == hashed and entry & ROW_MASK:
                found[(entry & ROW_MASK) - 1] = slot
            slot = slot + 1 & len(slots) - 1
        return found

    def extend(self, ids: Sequence[DocumentId | None], rows: Sequence[int]) -> None:
        entries = [
            (hash(str(identity)) & _HASH_MASK | _MARK) << ROW_BITS | row + 1
            for identity, row in zip(ids, rows, strict=True)
            if identity is not None
        ]
        if entries:
            if 2 * (self._entered + len(entries)) > len(self._table):
                self.renumber(_SAME_ROWS, len(entries))
            self._entered += len(entries)
            _enter(self._table, np.array(entries, np.int64), _SAME_ROWS)

    def remove(self, key: str, row: int) -> None:
        self._table[self.rows(key)[row]] &= ~ROW_MASK

    def renumber(self, new_rows: Longs, coming: int = 0) -> None:
        """`new_rows` has each row's new number, or -1. It leaves room for so many more."""
        entries = self._table.compress(self._table.astype(np.int32) != 0)  # those with a row
        self._entered = len(entries)
        self._table = np.zeros(max(1024, 1 << (2 * (len(entries) + coming) * 9 // 8).bit_length()), np.int64)
        self._slots = self._table.data
        _enter(self._table, entries, new_rows)
