"""Inverted indexes: for each column, the items that have it, the heaviest first."""

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.rounding import round_weights
from stream_xml._arrays.types import Floats, Ints
from stream_xml.scorers._kernels.inverted import Accumulator, top_of_sparse_product
from stream_xml.scorers.scratch import borrowed_zeros
from stream_xml.scorers.sparse import owners_of, transposed
from stream_xml.scorers.threads import map_shards

_PLACE_BITS = 25
_SORTED = 1 << 17  # entries or columns at a time, but always whole columns


def index_of(rows: SparseRows, columns: int, threads: int) -> SparseRows:
    """Its values are rounded."""
    starts, documents, values = index = transposed(rows, columns)

    def sort(shard: slice) -> None:
        """Packs column, rank by size and place into one number, which sorts faster than three keys."""
        own = slice(starts[shard.start], starts[shard.stop])
        rank = (~np.abs(values[own]).view(np.int32) >> 14 & 0x1FFFF).astype(np.int64)
        keys = (owners_of(starts[shard.start : shard.stop + 1]) << 17 | rank) << _PLACE_BITS
        order = np.sort(keys | np.arange(len(keys))) & (1 << _PLACE_BITS) - 1
        documents[own], values[own] = documents[own][order], values[own][order]

    round_weights(values)
    by_entries = np.searchsorted(starts, np.arange(0, len(values), _SORTED))
    bounds = np.union1d(by_entries, np.arange(0, columns, _SORTED)).tolist()
    map_shards(sort, map(slice, bounds, [*bounds[1:], columns]), threads)
    return index


def top_of(rows: SparseRows, index: SparseRows, items: int, budget: float, top: int) -> tuple[Ints, Floats]:
    """Each row's best items and their products with it, padded with 0. `budget` bounds the work for a row."""
    shape = len(rows.starts) - 1, top
    best, scores = np.zeros(shape, dtype=np.int32), np.zeros(shape, dtype=np.float32)
    accumulator = Accumulator(borrowed_zeros(items).view(np.float32), np.empty(2 * items + 1, dtype=np.int32))
    top_of_sparse_product(rows, index, float(budget), accumulator, best, scores)
    return best, scores
