"""A quick hash of a document's terms."""

import numpy as np

from stream_xml._arrays.types import Ints, Longs
from stream_xml._jit.compiler import tight_kernel

_READ = 6  # terms, evenly spaced from the first to the last


@tight_kernel
def hash_rows(starts: Longs, keys: Ints, bits: Ints, rows: Longs, out: Longs) -> None:
    """`bits` are those of the terms' values."""
    for place, row in enumerate(rows):
        first, size = starts[row], starts[row + 1] - starts[row]
        hashed = np.int64(size)
        for step in range(_READ if size else 0):
            term = first + step * (size - 1) // (_READ - 1)
            hashed = (hashed * 1_000_003 + keys[term]) * 1_000_003 + bits[term]
        out[place] = hashed
