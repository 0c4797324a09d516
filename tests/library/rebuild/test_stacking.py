import numpy as np
import pytest

from stream_xml.ensemble.candidates import CandidateMatrix
from stream_xml.labels.evidence import Evidence
from stream_xml.rebuild.holdout import Holdout
from stream_xml.rebuild.stacking import Stacker
from stream_xml.scorers.base import Ranking
from tests.library.scorers.planted import LEAVES, TAXONOMY, complete, corpus_of, draw

COUNT = 2000


def chances_of(scores, task):
    odds = np.exp(scores)
    return odds / odds.sum(axis=1, keepdims=True) if task == "single" else odds / (1 + odds)


def ranking_of(scores, task, top=24):
    best = np.argsort(-scores)[:, :top]
    chances = np.take_along_axis(chances_of(scores, task), best, axis=1)
    return Ranking(np.int32(LEAVES)[best], chances.astype(np.float32))


def world(task, weights):
    """Three members' scores, and labels drawn from their weighted sum."""
    rng = np.random.default_rng(0)
    scores = rng.normal(-2 if task == "multi" else 0, 1.5, (3, COUNT, 24))
    chances = chances_of(np.tensordot(weights, scores, 1), task)
    if task == "single":
        return scores, [[rng.choice(LEAVES, p=row)] for row in chances]
    return scores, [np.int32(LEAVES)[rng.random(24) < row].tolist() for row in chances]


def stacker_of(task, scores, truths, evidence=None):
    online, *others = (ranking_of(each, task) for each in scores)
    return Stacker(
        corpus_of(task, truths, evidence), np.ones(COUNT), online, dict(zip("ab", others, strict=True))
    )


@pytest.mark.parametrize("task", ["single", "multi"])
def test_weighing_a_candidate_matrix_is_weighing_the_full_scores(task):
    scores, weights = np.random.default_rng(0).normal(0, 1, (2, 5, 24)), np.float32([0.3, 0.9, 0])
    matrix = CandidateMatrix.of(
        [ranking_of(each, task) for each in scores], TAXONOMY.tree(), task == "single"
    )
    expected = chances_of(np.tensordot(weights[:2], scores, 1), task)
    ranks = TAXONOMY.tree().first[matrix.candidates[:, 1:]]
    assert matrix.weigh(weights)[:, 1:] == pytest.approx(
        np.take_along_axis(expected, ranks, axis=1), abs=1e-4
    )


def test_a_candidate_matrix_ignores_what_is_no_leaf_of_todays_tree():
    listed = np.int32([[LEAVES[3], TAXONOMY.parent(LEAVES[0]), 999, -5]])
    matrix = CandidateMatrix.of([Ranking(listed, np.float32([[0.4, 0.3, 0.2, 0.1]]))], TAXONOMY.tree(), True)
    assert matrix.candidates.tolist() == [[0, LEAVES[3], 0, 0, 0]]
    assert matrix.weigh(np.float32([1, 0]))[0] == pytest.approx([0.6, 0.4, 0, 0, 0], abs=1e-4)


@pytest.mark.parametrize("task", ["single", "multi"])
def test_it_recovers_the_true_weights_and_drops_a_useless_scorer(task):
    stack = stacker_of(task, *world(task, [0.4, 0, 1.1])).select()
    assert stack.scorers == ["b"]
    assert stack.mix.weights[:2] == pytest.approx([0.4, 1.1], abs=0.06)
    assert stack.blended.accuracy > stack.online.accuracy + 0.2


@pytest.mark.parametrize("task", ["single", "multi"])
def test_nothing_is_chosen_when_the_online_learner_is_only_too_timid(task):
    assert stacker_of(task, *world(task, [2, 0, 0])).select().scorers == []


def test_yeses_alone_choose_the_scorers_but_leave_the_level_to_the_online_learner():
    scores, truths = world("multi", [0.4, 0, 1.1])
    truths = [truth or LEAVES[:1] for truth in truths]
    stack = stacker_of("multi", scores, truths, [Evidence(((truth[-1],),)) for truth in truths]).select()
    assert stack.scorers == ["b"]
    matrix = CandidateMatrix.of([ranking_of(each, "multi") for each in scores[::2]], TAXONOMY.tree(), False)
    assert matrix.calibrate(matrix.weigh(stack.mix.weights), stack.mix.curve).sum() == pytest.approx(
        chances_of(scores[0], "multi").sum(), rel=0.02
    )


def test_a_fixed_blend_that_is_too_sure_is_tempered():
    mix = stacker_of("single", *world("single", [0.1, 0.1, 0.1])).fit_temperature(
        np.float32([0.5, 0.5, 0.5, 0])
    )
    assert mix.weights == pytest.approx([0.1, 0.1, 0.1, 0], abs=0.03)


def test_a_leaf_that_is_always_labelled_does_not_pass_for_many_labels():
    truths = draw(12_000)
    evidence = [
        complete(truth) if truth == LEAVES[:1] or n % 100 == 0 else Evidence()
        for n, truth in enumerate(truths)
    ]
    holdout = Holdout.of(corpus_of("single", truths, evidence), np.ones(12_000, dtype=np.bool_))
    assert holdout.rows.min() > 9000
    assert len(holdout.rows) > 100 > 35 > holdout.labels
