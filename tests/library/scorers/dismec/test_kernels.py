import numpy as np
import pytest

from stream_xml._jit.random import seeded
from stream_xml.scorers.dismec._kernels import Effort, Problem, Scratch, fit_labels
from stream_xml.scorers.inverted import index_of
from tests.library.dense import random_matrix, sparse_rows

DOCUMENTS = np.abs(random_matrix(80, 30, 0.15))
COSTS = np.random.default_rng(0).uniform(0.5, 2, 80).astype(np.float32)
ANSWERS = np.zeros((2, 80), np.float32)
ANSWERS[0, :3], ANSWERS[1, 10:16], ANSWERS[1, 16:20] = 1, 2, -3


def twin(answers):
    """Gradient descent on the loss of every document, over the features that the examples have."""
    costs = np.where(answers != 0, answers, -COSTS)
    rows, signs, weights = DOCUMENTS * DOCUMENTS[answers > 0].any(axis=0), np.sign(costs), np.zeros(30)
    for _ in range(3000):
        weights -= 0.005 * (weights - 2 * (costs * np.maximum(1 - signs * (rows @ weights - 1), 0)) @ rows)
    return weights


def fitted(most, least):
    rows, (sums, touched) = sparse_rows(DOCUMENTS), (np.zeros(80, np.float32), np.empty(161, np.int32))
    problem = Problem(rows, index_of(rows, 30, 1), COSTS, sparse_rows(ANSWERS))
    scratch, effort = (
        Scratch(np.zeros(30, np.int32), np.zeros(80, np.bool_), sums, touched),
        Effort(8, 60, 8.0, 1e6, 0.5),
    )
    starts, columns, values = fit_labels(
        problem, effort, np.int32([0, 1]), np.int32([most] * 2), least, scratch, seeded(0)
    )
    assert not any(map(np.any, scratch[:3]))
    weights = np.zeros((2, 30))
    weights[np.arange(2).repeat(np.diff(starts)), columns] = values
    return weights


def test_searching_for_mistakes_gives_the_model_of_all_documents():
    assert fitted(30, 0.0) == pytest.approx(np.array([*map(twin, ANSWERS)]), abs=0.01)


def test_only_the_largest_weights_are_kept():
    weights = fitted(30, 0.0)
    assert fitted(30, 0.2) == pytest.approx(weights * (np.abs(weights) > 0.2))
    assert fitted(3, 0.0) == pytest.approx(weights * (np.abs(weights) >= np.sort(np.abs(weights))[:, -3:-2]))
