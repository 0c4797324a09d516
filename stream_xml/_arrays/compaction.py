"""Closing the gaps that evicted documents leave."""

from typing import Any

from numpy.typing import NDArray

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.types import Longs
from stream_xml._jit.compiler import tight_kernel

_BLOCK = 8192  # rows


@tight_kernel
def close_up(rows: SparseRows, kept: Longs) -> None:
    """Moves the rows in `kept`, which must rise, to the front."""
    count = 0
    for place in range(len(kept)):
        first, end = rows.starts[kept[place]], rows.starts[kept[place] + 1]
        rows.starts[place] = count
        _move(rows.columns[first:end], rows.columns[count:])
        _move(rows.values[first:end], rows.values[count:])
        count += end - first
    rows.starts[len(kept)] = count


@tight_kernel
def _move(source: Any, target: Any) -> None:
    for place in range(len(source)):
        target[place] = source[place]


def close_up_rows(array: NDArray[Any], kept: Longs) -> None:
    """The same for any array's rows. A block at a time, so that the copy between stays in the cache."""
    for first in range(0, len(kept), _BLOCK):
        block = kept[first : first + _BLOCK]
        array[first : first + len(block)] = array.take(block, axis=0)
