import numpy as np
import pytest

from stream_xml.scorers._kernels.inverted import Accumulator, top_of_sparse_product
from tests.library.dense import random_matrix, sparse_rows

ROWS = random_matrix(20, 9) * np.float32([1, 1, -1] * 3)
INDEX = random_matrix(9, 37, 0.5, seed=1)


def twin(budget):
    reach = np.ceil(budget * ROWS.astype(np.float64) ** 2)
    is_read = np.cumsum(INDEX != 0, axis=1) <= reach[:, :, None]
    return np.einsum("rc,rci->ri", ROWS, INDEX * is_read).clip(min=0)


@pytest.mark.parametrize("budget", [10.0, 1e30])
@pytest.mark.parametrize("top", [0, 1, 4, 37])
def test_the_top_of_a_sparse_product_is_that_of_a_sort(top, budget):
    best, scores = np.zeros((20, top), np.int32), np.zeros((20, top), np.float32)
    tally = Accumulator(np.zeros(37, np.float32), np.empty(75, np.int32))
    top_of_sparse_product(sparse_rows(ROWS), sparse_rows(INDEX), budget, tally, best, scores)
    expected = twin(budget)
    assert scores == pytest.approx(-np.sort(-expected)[:, :top], abs=1e-6)
    assert np.take_along_axis(expected, best, axis=1) * (scores > 0) == pytest.approx(scores, abs=1e-6)
    assert not tally.sums.any()
