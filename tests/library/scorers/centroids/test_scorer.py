import numpy as np
import pytest

from stream_xml._arrays.csr import Lists
from stream_xml.errors import SnapshotError
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.features.extract import Documents
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.scorers.centroids._kernels import search_clusters
from stream_xml.scorers.centroids.scorer import Centroids
from stream_xml.scorers.dense import as_rows
from tests.library.scorers.planted import corpus_of, documents_about, draw

RNG, TAXONOMY = np.random.default_rng(0), Taxonomy([[f"label{leaf}"] for leaf in range(9000)])
MEANINGS = (
    RNG.standard_normal((90, 24))[RNG.integers(90, size=9001)] + 0.7 * RNG.standard_normal((9001, 24)) + 1
)


def near(nodes, noise=0.2):
    rows = as_rows(np.float32(MEANINGS[nodes] + noise * RNG.standard_normal((len(nodes), 24))))
    words = Lists(np.zeros(len(nodes) + 1, np.int64), np.zeros(0, np.int32))
    return Documents(rows._replace(columns=rows.columns + 1 << 2 | DENSE), words)


@pytest.fixture(scope="module")
def scorer():
    """The first 2,000 labels have an example and no name, and the others only a name."""
    corpus, names = (
        corpus_of("multi", [[node] for node in range(1, 2001)], taxonomy=TAXONOMY),
        near(np.arange(9001)),
    )
    assert not Centroids.suits(corpus)
    names.features.values[: 24 * 2001] = 0
    corpus = corpus._replace(documents=near(np.arange(1, 2001)), names=names)
    assert Centroids.suits(corpus)
    return Centroids.from_part(Centroids.build(corpus, 0, 1, None).to_part())


@pytest.mark.parametrize("nodes", [np.arange(1, 300), np.arange(8000, 8300)], ids=["example", "name"])
def test_a_label_is_found_by_either_vector(scorer, nodes):
    assert np.mean(scorer.rank(near(nodes), 3).leaves[:, 0] == nodes) > 0.95


def test_it_describes_how_near_a_name_is(scorer):
    [[own, other, newer]] = scorer.describe(near([8000]), np.int32([[8000, 8001, 99_999]]))[..., 0]
    assert own > 0.9 > other
    assert newer == 0


def test_without_vectors_it_lists_nothing(scorer):
    blind = Centroids.from_part(Centroids.build(corpus_of("multi", draw(50)), 0, 1, None).to_part())
    for ranking in scorer.rank(documents_about(draw(3)), 4), blind.rank(near([1, 2]), 4):
        assert not any(map(np.any, ranking))


@pytest.mark.parametrize("name", ["keys", "mean", "leaves", "vectors", "centres", "starts"])
def test_arrays_that_do_not_fit_are_refused(scorer, name):
    part = scorer.to_part()
    with pytest.raises(SnapshotError):
        Centroids.from_part({**part, name: part[name][:-1]})


def test_an_erased_example_leaves_no_vector_behind(scorer):
    part, nothing = scorer.to_part(), np.zeros(0, np.int64)
    assert Centroids.erased(part, nothing, np.array([8000, 99_999])) is part
    erased = Centroids.erased(part, nothing, np.arange(1, 100))
    assert Centroids.erased(erased, nothing, np.arange(1, 100)) is erased
    assert sorted(erased["leaves"]) == list(range(100, 9001))
    others = np.arange(100, 300)
    assert np.mean(Centroids.from_part(erased).rank(near(others), 3).leaves[:, 0] == others) > 0.95


@pytest.mark.parametrize(("examples", "is_kept"), [(1, False), (32, False), (40, True)])
def test_a_label_goes_back_to_its_name_unless_many_examples_hide_the_erased_one(examples, is_kept):
    corpus, names = (
        corpus_of("multi", [[1]] * examples + [[2]] * 40, taxonomy=TAXONOMY),
        near(np.arange(9001)),
    )
    names.features.values[24 * 2 :] = 0
    corpus = corpus._replace(documents=near([5000] * examples + [2] * 40), names=names)
    part = Centroids.erased(
        Centroids.build(corpus, 0, 1, None).to_part(), np.zeros(0, np.int64), np.array([1])
    )
    [vector] = part["vectors"][part["leaves"] == 1]
    assert np.array_equal(vector, [*part["names"][1], 0]) != is_kept
    assert is_kept or part["centres"][0] == pytest.approx(part["vectors"].mean(axis=0), abs=1e-6)


def test_a_search_of_clusters_is_a_sort_of_their_products():
    queries, vectors = RNG.standard_normal((5, 4), np.float32), RNG.standard_normal((30, 4), np.float32)
    clusters, best, scores = (
        np.int32([[2, 0]] * 5),
        np.zeros((5, 6), np.int32),
        np.full((5, 6), -99, np.float32),
    )
    search_clusters(queries, clusters, np.array([0, 10, 20, 30]), vectors, best, scores)
    products = np.where(np.arange(30) // 10 == 1, -99, queries @ vectors.T)
    assert np.array_equal(best, np.argsort(-products)[:, :6])
