import numpy as np
import pytest

from stream_xml._arrays.csr import Lists
from stream_xml.scorers.names._kernels import compare, descend, find_runs
from tests.library.dense import random_matrix, sparse_rows


def test_names_are_compared_as_dense_vectors_are():
    rows, names = random_matrix(6, 9), random_matrix(11, 9, 0.5, seed=1)
    candidates, zeros = (
        np.random.default_rng(0).integers(11, size=(6, 4), dtype=np.int32),
        np.zeros(9, np.float32),
    )
    out = np.empty((6, 4, 2), np.float32)
    compare(sparse_rows(rows), sparse_rows(names), candidates, zeros, out)
    expected = np.dstack([(rows != 0) @ names.T**2, rows @ names.T])
    assert out == pytest.approx(np.take_along_axis(expected, candidates[..., None], 1), abs=1e-5)
    assert not zeros.any()


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ([9, 1, 2, 9], [1, 2], [2, 1, 1, 1]),
        ([1, 9, 1, 2, 9, 1, 2], [1, 2, 3], [2, 2, 5, 0]),
        ([9, 9, 3], [1, 2, 3], [1, 2, 2, 1]),
        ([9], [1], [0, 0, 0, 0]),
        ([], [], [0, 0, 0, 0]),
    ],
)
def test_the_longest_run_of_a_names_words_is_found(text, name, expected):
    texts, names = (Lists(np.array([0, len(own)]), np.int32(own)) for own in (text, name))
    out = np.zeros((4, 1), np.int32)
    find_runs(texts, names, np.zeros(1, np.int64), np.zeros(1, np.int32), out)
    assert out[:, 0].tolist() == expected


def test_a_pass_is_plain_adagrad():
    rng = np.random.default_rng(0)
    columns = np.int32([rng.permutation(7)[:3] for _ in range(30)]).T.copy()
    values, (truths, costs) = rng.random((3, 30), np.float32), rng.random((2, 30), np.float32)
    expected, squares, weights = np.zeros(7), np.ones(7), np.zeros(7, np.float32)
    for own, value, truth, cost in zip(columns.T, values.T, truths, costs, strict=True):
        gradient = cost * (1 / (1 + np.exp(-expected[own] @ value)) - truth) * value
        squares[own] += gradient**2
        expected[own] -= 0.5 * gradient / np.sqrt(squares[own])
    descend(columns, values, truths, costs, weights, np.ones(7, np.float32))
    assert weights == pytest.approx(expected, abs=1e-5)
