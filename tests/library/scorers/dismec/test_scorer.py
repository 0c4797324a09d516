import numpy as np
import pytest

from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.rebuild.holdout import subset
from stream_xml.scorers.dismec.scorer import DiSMEC
from stream_xml.scorers.registry import REBUILT
from tests.library.scorers.planted import LEAVES, corpus_of, documents_about, draw, recall


@pytest.mark.parametrize("with_noes", [True, False])
def test_it_learns_from_a_third_of_the_answers(with_noes):
    truths, rng, evidence = draw(1500, 2), np.random.default_rng(0), []
    for truth in truths:
        known = [leaf for leaf in LEAVES if rng.random() < 1 / 3]
        noes = tuple(leaf for leaf in known if leaf not in truth and with_noes)
        evidence.append(Evidence(tuple((leaf,) for leaf in known if leaf in truth), noes))
    assert recall(DiSMEC.build(corpus_of("multi", truths, evidence), 0, 1, None), draw(200, 2, seed=1)) > 0.8


def test_built_again_it_fits_only_the_leaves_that_have_many_more_examples():
    truths = [*draw(600), *[[LEAVES[0]]] * 30]
    corpus = corpus_of("multi", truths)
    before = DiSMEC.build(subset(corpus, np.arange(600)), 0, 1, None)
    unseen, scores = documents_about(draw(200, seed=1), seed=1), np.zeros((2, 200, len(corpus.shares)))
    for own, scorer in zip(scores, (before, DiSMEC.build(corpus, 1, 1, before)), strict=True):
        np.put_along_axis(own, *scorer.rank(unseen, 24), axis=1)
    assert np.flatnonzero(np.abs(scores[0] - scores[1]).max(axis=0) > 0.01).tolist() == LEAVES[:1]


def test_the_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr("stream_xml.scorers.dismec.scorer._SHARD", 5)
    corpus, unseen = corpus_of("multi", draw(400, 2)), documents_about(draw(50, 2, seed=1), seed=1)
    one, two = (DiSMEC.build(corpus, 0, threads, None).rank(unseen, 5) for threads in (1, 2))
    assert all(map(np.array_equal, one, two))


@pytest.mark.parametrize("evidence", [Evidence(), Evidence(fails=(LEAVES[0],))])
def test_without_an_example_it_lists_nothing(evidence):
    scorer = DiSMEC.from_part(DiSMEC.build(corpus_of("multi", draw(9), [evidence] * 9), 0, 1, None).to_part())
    assert not any(map(np.any, scorer.rank(documents_about(draw(3)), 4)))


def test_with_very_many_labels_no_time_goes_to_trees_or_to_a_full_refit():
    taxonomy = Taxonomy([[f"label{leaf}"] for leaf in range(9000)])
    corpus = corpus_of("multi", [[1 + n] for n in range(2000)], taxonomy=taxonomy)
    assert {name for name, kind in REBUILT.items() if kind.suits(corpus)} <= {"dismec", "knn", "names"}
    assert DiSMEC.suits(corpus)
