"""Operations on sparse rows.

SciPy has some of them, but importing `scipy.sparse` takes longer than it would save in a rebuild.
"""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from stream_xml._arrays.builder import ArrayBuilder
from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.types import Bools, Floats, Ints, Longs
from stream_xml.scorers._kernels.sparse import gather, transpose

Rows = TypeVar("Rows", SparseRows, Lists)


def owners_of(starts: Longs) -> Longs:
    """The row of each entry."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def keep_entries(rows: SparseRows, kept: Bools) -> SparseRows:
    places = np.flatnonzero(kept)
    return SparseRows(np.searchsorted(places, rows.starts), rows.columns[places], rows.values[places])


def take_rows(rows: Rows, places: Longs | Ints) -> Rows:
    """Consecutive rows are returned as views, since a corpus may fill much of the memory."""
    bounds, *arrays = cast("tuple[NDArray[Any], ...]", rows)
    firsts = bounds[places]
    starts = np.append(0, np.cumsum(bounds[places + 1] - firsts))
    if len(places) and (np.diff(places) == 1).all():
        return type(rows)(starts, *(array[firsts[0] : firsts[0] + starts[-1]] for array in arrays))
    return type(rows)(starts, *(gather(array, firsts, starts) for array in arrays))


def keep_rows(rows: SparseRows, kept: Bools) -> SparseRows:
    return take_rows(rows, np.flatnonzero(kept))


def stacked(blocks: list[SparseRows]) -> SparseRows:
    """It empties the list, so that no block is in memory twice."""
    builders = [ArrayBuilder(dtype) for dtype in (np.int64, np.int32, np.float32)]
    while blocks:
        starts, *arrays = blocks.pop(0)
        for builder, array in zip(builders, [np.diff(starts), *arrays], strict=True):
            builder.append(array)
    sizes, columns, values = (builder.array() for builder in builders)
    return SparseRows(np.append(0, sizes.cumsum()), columns, values)


def even_rows(columns: Ints, values: Floats) -> SparseRows:
    """Sparse rows of equal length, from two tables of one shape."""
    count, width = columns.shape
    return SparseRows(np.arange(count + 1) * width, columns.ravel(), values.ravel())


def with_constant(rows: SparseRows, column: int, value: float) -> SparseRows:
    """Appends the same entry to every row. Its weight in a linear model is the bias."""
    starts, columns, values = rows
    ends = starts[1:]
    return SparseRows(
        starts + np.arange(len(starts)), np.insert(columns, ends, column), np.insert(values, ends, value)
    )


def transposed(rows: SparseRows, columns: int) -> SparseRows:
    starts = np.append(0, np.cumsum(np.bincount(rows.columns, minlength=columns)))
    out = SparseRows(starts.copy(), np.empty_like(rows.columns), np.empty_like(rows.values))
    transpose(rows, out)
    return out._replace(starts=starts)


def look_up(rows: SparseRows, owners: Longs, columns: Ints) -> Floats:
    """The values at these rows and columns; NaN where there is none."""
    held = np.append(owners_of(rows.starts) << 32 | rows.columns, np.iinfo(np.int64).max)
    wanted = owners << 32 | columns
    order = np.argsort(held)
    found = order[np.searchsorted(held, wanted, sorter=order)]
    return np.where(held[found] == wanted, np.append(rows.values, np.float32(0))[found], np.nan)
