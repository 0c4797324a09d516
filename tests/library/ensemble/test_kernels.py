import numpy as np
import pytest

from stream_xml.ensemble._kernels import find_places
from stream_xml.ensemble.candidates import CandidateMatrix
from stream_xml.ensemble.cooccurrence import Cooccurrence
from stream_xml.ensemble.reranker import Network
from stream_xml.scorers.base import Ranking
from tests.library.scorers.planted import TAXONOMY, corpus_of, draw


def test_a_leafs_company_is_that_of_the_dense_counts():
    truths, leaves = draw(200, 3), np.int32(draw(10, 5, seed=1))
    corpus, chances = corpus_of("multi", truths), np.random.default_rng(0).random((10, 5), np.float32)
    corpus.weights[100:] = 0
    holds = np.array([np.isin(np.arange(len(TAXONOMY)), truth) for truth in truths[:100]], np.float32)
    counts = holds.sum(axis=0)
    both = chances[:, :, None] * (holds.T @ holds - np.diag(counts))[leaves[:, :, None], leaves[:, None]]
    shares = both / (counts[leaves][:, :, None] + 1), both / (counts[leaves][:, None] + 1)
    company = [np.sqrt(how(own, axis=1)) for own in shares for how in (np.sum, np.max)]
    expected = np.dstack([np.log((counts[leaves] + 0.5) / 301), *company])
    assert Cooccurrence.of(corpus).describe(leaves, chances) == pytest.approx(expected, abs=1e-5)


def test_a_leaf_that_is_newer_than_the_counts_has_no_company():
    described = Cooccurrence.of(corpus_of("multi", draw(50, 3))).describe(
        np.int32([[2, 999]]), np.float32([[1, 1]])
    )
    assert not described[..., 1:].any()


def test_a_network_is_two_products_of_its_bounded_inputs():
    inputs, hidden, output = (
        np.random.default_rng(0).standard_normal(shape, np.float32) for shape in [(3, 4, 5), (5, 9), 9]
    )
    network = Network(np.float32([[-1] * 5, [1] * 5]), hidden, output)
    assert network(inputs) == pytest.approx(np.maximum(inputs.clip(-1, 1) @ hidden, 0) @ output, abs=1e-5)


def test_a_leaf_that_is_no_candidate_is_at_place_0():
    places = np.empty((1, 4), np.int32)
    find_places(np.int32([[0, 7, 5, 0]]), np.int32([[5, 9, 7, 0]]), places)
    assert places.tolist() == [[2, 0, 1, 0]]


def test_under_a_single_label_reranking_gives_no_share_of_a_barred_leaf_to_the_unreranked():
    a, b, barred, tail = leaves = list(TAXONOMY.leaves())[:4]
    matrix = CandidateMatrix.of(
        [Ranking(np.int32([leaves]), np.float32([[0.06, 0.02, 0.8, 0.02]]))], TAXONOMY.tree(), True
    )
    matrix.keep_to(np.isin(np.arange(len(TAXONOMY)), [a, b, tail]), TAXONOMY.tree())
    chances = matrix.with_chances(
        matrix.weigh(np.float32([1, 0])), np.int32([[barred, a, b]]), np.float32([[0.7, 0.04, 0.04]])
    )
    assert chances[0] == pytest.approx([0, 0.4, 0.4, 0, 0.2], abs=1e-3)
