"""What the methods for many labels have in common."""

import numpy as np
import pytest

from stream_xml.errors import SnapshotError
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.scorers.fastxml.scorer import FastXML
from stream_xml.scorers.knn import KNN
from stream_xml.scorers.leml.scorer import LEML
from tests.library.scorers.planted import LEAVES, TAXONOMY, corpus_of, documents_about, draw, recall

pytestmark = pytest.mark.parametrize("method", [FastXML, LEML, KNN])
UNSEEN = documents_about(draw(50, 2, seed=1), seed=1)


def same(one, other):
    return all(map(np.array_equal, one, other))


@pytest.mark.parametrize(("task", "labels"), [("single", 1), ("multi", 2)])
def test_it_learns_from_full_labels(method, task, labels):
    scorer = method.build(corpus_of(task, draw(1500, labels)), 0, 1, None)
    assert recall(scorer, draw(200, labels, seed=1)) > 0.9


@pytest.mark.parametrize("with_noes", [True, False])
def test_a_third_of_the_answers_give_the_right_labels_at_their_true_rate(method, with_noes):
    truths, rng, evidence = draw(3000, 2), np.random.default_rng(0), []
    for truth in truths:
        known = [leaf for leaf in LEAVES if rng.random() < 1 / 3]
        noes = tuple(leaf for leaf in known if leaf not in truth and with_noes)
        evidence.append(Evidence(tuple((leaf,) for leaf in known if leaf in truth), noes))
    corpus = corpus_of("multi", truths, evidence)
    assert LEML.suits(corpus) == with_noes
    scorer = method.build(corpus, 0, 1, None)
    assert recall(scorer, draw(200, 2, seed=1)) > 0.8
    assert scorer.rank(UNSEEN, 24).probabilities.sum(axis=1).mean() == pytest.approx(2, abs=0.5)


def test_inner_nodes_alone_give_the_right_branch_and_no_confident_leaf(method):
    truths, unseen = draw(800), draw(100, seed=1)
    evidence = [Evidence(((TAXONOMY.parent(leaf),),)) for (leaf,) in truths]
    corpus = corpus_of("single", truths, evidence)
    leaves, chances = method.build(corpus, 0, 1, None).rank(documents_about(unseen, seed=1), 1)
    assert np.mean(corpus.tree.parent[leaves] == corpus.tree.parent[unseen]) > 0.9
    assert chances.max() < 0.5


def test_a_no_lowers_the_score_on_documents_like_it(method):
    spam, ham = LEAVES[:2]
    evidence = [Evidence(((spam,),)), Evidence(fails=(spam,))] * 100
    corpus = corpus_of("multi", [[spam], [ham]] * 100, evidence)
    corpus.shares[ham] = 0
    chances = method.build(corpus, 0, 1, None).rank(documents_about([[spam], [ham]], seed=1), 1).probabilities
    assert chances[0, 0] > 0.8
    assert chances[1, 0] < 0.2


def test_scores_are_probabilities_when_labels_are_noisy(method):
    truths, others = draw(3000), draw(3000, seed=2)
    given = [Evidence((tuple(others[i] if i % 5 < 2 else truths[i]),)) for i in range(3000)]
    scorer = method.build(corpus_of("single", truths, given), 0, 1, None)
    chances = scorer.rank(documents_about(draw(200, seed=1), seed=1), 10).probabilities
    assert chances[:, 0].mean() == pytest.approx(0.6, abs=0.12)
    assert chances.sum(axis=1).max() < 1.0001
    assert (np.diff(chances) <= 0).all()


def test_documents_of_no_weight_teach_nothing(method):
    first, second = LEAVES[:2]
    corpus = corpus_of("single", draw(100), [Evidence(((first,),)), Evidence(((second,),))] * 50)
    corpus.weights[1::2] = 0
    leaves, chances = method.build(corpus, 0, 1, None).rank(UNSEEN, 2)
    assert (leaves[:, 0] == first).all()
    assert chances[:, 1].max() < 0.05


def test_the_seed_fixes_the_result_whatever_the_threads(method, monkeypatch):
    monkeypatch.setattr("stream_xml.scorers.leml.factors._WORTH_THREADS", 0)
    corpus = corpus_of("multi", draw(400, 2))
    one, two, reseeded = (
        method.build(corpus, *how, None).rank(UNSEEN, 5) for how in [(1, 1), (1, 2), (2, 1)]
    )
    assert same(one, two)
    assert same(one, reseeded) == (method is KNN)


def test_a_row_does_not_depend_on_the_other_documents(method, monkeypatch):
    scorer = method.build(corpus_of("multi", draw(400, 2)), 0, 1, None)
    together = scorer.rank(UNSEEN, 5)
    alone = scorer.rank(documents_about(draw(1, 2, seed=1), seed=1), 5)
    assert same(alone, [array[:1] for array in together])
    monkeypatch.setattr("stream_xml.scorers.fastxml.routing._BLOCK", 7)
    assert same(scorer.rank(UNSEEN, 5), together)


def without_features(corpus):
    starts, columns, values = corpus.documents.features
    nothing = corpus.documents.features._make([starts * 0, columns[:0], values[:0]])
    return corpus._replace(documents=corpus.documents._replace(features=nothing))


@pytest.mark.parametrize("task", ["single", "multi"])
@pytest.mark.parametrize(
    ("corpus", "known"),
    [
        (corpus_of("", [], taxonomy=Taxonomy()), 0),
        (corpus_of("", draw(40), [Evidence()] * 40), 0),
        (corpus_of("", draw(40), [Evidence(fails=(LEAVES[0],))] * 40), 0),
        (corpus_of("", [[1]] * 40, taxonomy=Taxonomy([["only"]])), 1),
        (corpus_of("", draw(1)), 1),
        (without_features(corpus_of("", [LEAVES[:1], LEAVES[1:2]] * 40)), 2),
    ],
    ids=["no documents", "no labels", "only noes", "one leaf", "one document", "no features"],
)
def test_any_corpus_builds_and_short_rows_are_padded(method, task, corpus, known):
    scorer = method.from_part(method.build(corpus._replace(is_multi=task == "multi"), 0, 1, None).to_part())
    leaves, chances = scorer.rank(UNSEEN, 3)
    for array in (leaves, chances):
        assert array.shape == (50, 3)
        assert (array[:, :known] > 0).all()
        assert (array[:, known:] == 0).all()
    assert scorer.rank(documents_about([]), 3).leaves.shape == (0, 3)
    assert scorer.rank(UNSEEN, 0).leaves.shape == (50, 0)
    assert not method.suits(corpus._replace(is_multi=task == "multi"))


def test_a_stored_scorer_ranks_the_same(method):
    scorer = method.build(corpus_of("multi", draw(400, 2)), 0, 1, None)
    part = scorer.to_part()
    for value in part.values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    assert same(method.from_part(part).rank(UNSEEN, 5), scorer.rank(UNSEEN, 5))


def test_a_mistyped_field_is_refused(method):
    part = method.build(corpus_of("multi", draw(100, 2)), 0, 1, None).to_part()
    for name in part:
        for wrong in ("text", np.zeros(3, np.complex64)):
            with pytest.raises(SnapshotError):
                method.from_part({**part, name: wrong})
