"""The search of an inverted index."""

from typing import NamedTuple

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.topk import insert
from stream_xml._arrays.types import Floats, Ints
from stream_xml._jit.compiler import tight_kernel


class Accumulator(NamedTuple):
    sums: Floats  # by item; all 0 between uses
    touched: Ints  # the items that have a sum, some perhaps twice


@tight_kernel
def top_of_sparse_product(
    rows: SparseRows, index: SparseRows, budget: float, accumulator: Accumulator, best: Ints, scores: Floats
) -> None:
    """The largest entries above 0 in each row of rows @ index. `best` and `scores` come filled with 0.

    An entry of `rows` reads at most `budget` times its square, rounded up, of its row of `index`.
    """
    sums, touched = accumulator
    last = best.shape[1] - 1
    for row in range(len(best) if last >= 0 else 0):
        count = 0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.columns[entry], rows.values[entry]
            first = index.starts[column]
            end = first + int(min(index.starts[column + 1] - first, np.ceil(budget * value * value)))
            for place in range(np.uint64(first), np.uint64(end)):
                item = np.uint32(index.columns[place])
                touched[np.uint64(count)] = item
                count += (sums[item] == 0) & (count + 1 < len(touched))
                sums[item] += value * index.values[place]
        for place in range(count):
            item = np.uint32(touched[place])
            score, sums[item] = sums[item], 0
            if score > scores[row, last]:
                insert(best, scores, row, place, touched[place], score)
