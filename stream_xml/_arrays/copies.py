"""Copies of large arrays, for snapshots.

The system takes several times as long to give a process new pages as the copy itself takes. So a running
service keeps the memory of each copy that has been let go, and uses it for a later one.
"""

import mmap
import weakref
from collections import defaultdict
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = TypeVar("Array", bound=NDArray[Any])

_SMALLEST = 1 << 20  # bytes
_spare: defaultdict[int, list[mmap.mmap]] | None = None  # by size


def keep_memory_of_copies() -> None:
    global _spare
    _spare = defaultdict(list)


def copied(array: Array) -> Array:
    if _spare is None or array.nbytes < _SMALLEST:
        return array.copy()
    # A power of two, so that an array which grows goes on fitting. Pages past its end cost nothing.
    spare = _spare[size := 1 << array.nbytes.bit_length()]
    memory = spare.pop() if spare else mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    cells = np.frombuffer(memory, array.dtype, array.size)
    weakref.finalize(cells, spare.append, memory).atexit = False  # every view of the copy holds `cells`
    copy = cells.reshape(array.shape)
    copy[...] = array
    return copy  # type: ignore[return-value]
