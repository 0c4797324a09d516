import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml.precision.held_out import fingerprints


def twin(terms, row):
    keys, values = (own[terms.starts[row] : terms.starts[row + 1]] for own in terms[1:])
    hashed = len(keys)
    for place in np.arange(6 if len(keys) else 0) * (len(keys) - 1) // 5:
        for number in keys[place], values.view(np.int32)[place]:
            hashed = (hashed * 1_000_003 + int(number)) % 2**64
    return hashed


def test_fingerprints_match_their_twin():
    draws, starts = np.random.default_rng(0), np.cumsum([0, 0, 1, 5, 6, 40, 0])
    keys = draws.integers(2**31, size=starts[-1], dtype=np.int32)
    terms, rows = (
        SparseRows(starts, keys, draws.normal(size=len(keys)).astype(np.float32)),
        np.arange(6)[::-1],
    )
    assert fingerprints(terms, rows).view(np.uint64).tolist() == [twin(terms, row) for row in rows]
