import pytest

from stream_xml.errors import SnapshotError
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.labels.evidence import Evidence
from stream_xml.scorers.knn import KNN
from tests.library.scorers.planted import LEAVES, TAXONOMY, corpus_of, documents_about, draw


def test_one_example_is_enough_for_a_document_like_it():
    truths = [[leaf] for leaf in LEAVES[1:]] * 30 + [LEAVES[:1]]
    corpus = corpus_of("single", truths)
    assert KNN.build(corpus, 0, 1, None).rank(corpus.documents, 1).leaves[-1, 0] == LEAVES[0]


def test_a_document_like_no_other_gets_the_shares():
    scorer = KNN.build(corpus_of("single", [LEAVES[:1]] * 30 + [LEAVES[1:2]] * 10), 0, 1, None)
    strange = documents_about([[]])
    strange.features.columns[:] += 4
    leaves, chances = scorer.rank(strange, 2)
    assert (leaves.tolist(), chances.tolist()) == ([LEAVES[:2]], [[0.75, 0.25]])


def test_a_full_index_has_the_newest_documents(monkeypatch):
    monkeypatch.setattr("stream_xml.scorers.knn._MOST_ENTRIES", 80)
    scorer = KNN.build(corpus_of("single", [LEAVES[:1]] * 30 + [LEAVES[1:2]] * 10), 0, 1, None)
    assert (len(scorer.weights), scorer.leaves.tolist()) == (10, LEAVES[1:2])


def test_it_suits_many_examples_with_words_only():
    truths = draw(2000)
    corpus = corpus_of("single", truths)
    assert KNN.suits(corpus)
    assert not KNN.suits(corpus_of("single", truths, [Evidence(((TAXONOMY.parent(n),),)) for (n,) in truths]))
    corpus.documents.features.columns[:] |= DENSE
    assert not KNN.suits(corpus)


@pytest.mark.parametrize("table", ["index", "labels"])
@pytest.mark.parametrize("name", ["starts", "columns"])
@pytest.mark.parametrize("value", [-1, 10**6])
def test_a_stored_place_out_of_range_is_refused(table, name, value):
    part = KNN.build(corpus_of("single", draw(50)), 0, 1, None).to_part()
    part[table][name][3] = value
    with pytest.raises(SnapshotError):
        KNN.from_part(part)
