import math

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from stream_xml.evaluation.findings import Findings
from stream_xml.evaluation.frequencies import Frequencies
from stream_xml.events.predictions import Prediction, ScoredLabel
from stream_xml.events.types import Event
from stream_xml.labels.taxonomy import Taxonomy

TREE = [("A", "a"), ("A", "b"), ("C", "c"), ("C", "d"), ("e",), ("f",)]


def judged(task, cases, learned=()):
    """A case is evidence, and the ranked labels as one string. The first of them is assigned."""
    findings = Findings(Taxonomy(TREE), task)
    evaluation = findings.evaluation
    findings.begin_model(Frequencies(evaluation.known(Event(labels=list(names))) for names in learned))
    for evidence, ranked in cases:
        prediction = Prediction(None, [ScoredLabel(name, 0.8) for name in ranked], list(ranked[:1]), "1")
        findings.add(Event(text="t", **evidence), prediction, [[]] * 3)
    return findings


def figures(*arguments):
    return judged(*arguments).evaluation.figures()


@pytest.mark.parametrize("cut", [1, 3, 5])
def test_ranking_figures_follow_their_formulas(cut):
    rng, names = np.random.default_rng(0), np.array(list("abcdef"))
    truth = rng.random((90, 6)) < [0.7, 0.5, 0.3, 0.1, 0.05, 0.05]
    truth = truth[truth.any(axis=1)]
    train, test = truth[:40], truth[40:]
    scores = rng.random(test.shape) + 0.3 * test
    order = np.argsort(-scores, axis=1)
    cases = [
        ({"labels": names[row].tolist(), "complete": True}, "".join(names[ranks]))
        for row, ranks in zip(test, order, strict=True)
    ]
    found = figures("multi", cases, ["".join(names[row]) for row in train])

    worth = test * (1 + (math.log(40) - 1) * 2.5**0.55 * (train.sum(axis=0) + 1.5) ** -0.55)
    gained, best = np.take_along_axis(worth, order, 1)[:, :cut], -np.sort(-worth)[:, :cut]
    discounts = 1 / np.log2(np.arange(cut) + 2)
    ideal = (best > 0) @ discounts
    assert found[f"p@{cut}"] == pytest.approx((gained > 0).mean())
    assert found[f"r@{cut}"] == pytest.approx(((gained > 0).sum(axis=1) / test.sum(axis=1)).mean())
    assert found[f"ndcg@{cut}"] == pytest.approx(ndcg_score(test, scores, k=cut))
    assert found[f"psp@{cut}"] == pytest.approx(gained.sum() / best.sum())
    assert found[f"psndcg@{cut}"] == pytest.approx(
        (gained @ discounts / ideal).sum() / (best @ discounts / ideal).sum()
    )


def test_head_tail_and_unseen_labels_are_each_counted_if_they_are_among_the_best_five():
    cases = [({"labels": ["a", "b", "c"], "complete": True}, ranked) for ranked in ("adefbc", "adef")]
    bands = judged("multi", cases, "a" * 10 + "b").bands
    assert {least: band.ranked.value for least, band in bands.items()} == {10: 1, 1: 0.5, 0: 0}


def test_a_label_that_positives_leave_out_is_unjudged_and_precision_is_a_bound():
    found = figures("multi", [({"labels": ["a"]}, "ab"), ({"labels": ["c"]}, "bc"), ({}, "a")])
    assert [found[name] for name in ("right", "wrong", "unjudged")] == [1, 0, 2]
    assert (found["positives_only"], found["p@1"], found["recall"]) == (True, 0.5, 0.5)
    assert found["precision"] is found["micro_f1"] is found["calibration_error"] is None


def test_answers_on_a_few_labels_judge_only_those():
    cases = [({"labels": ["a"], "not_labels": ["b"]}, ranked) for ranked in ("acd", "acd", "bac", "cde")]
    found = figures("multi", cases)
    assert [found[name] for name in ("right", "wrong", "unjudged", "positives_only")] == [2, 1, 1, False]
    assert (found["p@1"], found["p@3"], found["ndcg@3"]) == (2 / 3, 3 / 4, None)


def test_a_coarse_label_can_prove_a_leaf_wrong_but_does_not_lower_accuracy():
    found = figures("single", [({"labels": "a"}, "a"), ({"labels": "A"}, "c"), ({"labels": "A"}, "b")])
    assert [found[name] for name in ("right", "wrong", "unjudged", "accuracy")] == [1, 1, 1, 1.0]


def test_labels_are_banded_by_how_often_they_were_learned():
    cases = [({"labels": true}, ranked) for true, ranked in ("aa", "ba", "bb", "ca", "dd")]
    bands = judged("single", cases, "a" * 10 + "b" * 9 + "d").bands
    assert {least: (len(b.leaves), b.precision.value, b.recall.value) for least, b in bands.items()} == {
        0: (1, None, 0.0),
        1: (2, 1.0, 2 / 3),
        10: (1, 1 / 3, 1.0),
    }


def test_a_document_with_no_prediction_is_a_miss_everywhere():
    findings = judged("single", [({"labels": "a"}, "a"), ({"labels": "a"}, "")])
    assert findings.evaluation.figures()["accuracy"] == 0.5
    assert findings.by_label[findings.taxonomy.find("A")].recall.value == 0.5


def test_the_error_bar_of_automation_takes_in_models_that_disagree():
    findings = Findings(Taxonomy(TREE), "single")
    for tagged in (20, 180):
        findings.begin_model(None)
        for number in range(200):
            findings.add(Event(text="t"), Prediction(None, [], [], "1"), [["a"] * (number < tagged)] * 3)
    assert (findings.automation[0].leaf.value, findings.automation[0].interval) == (0.5, (0.1, 0.9))
