"""A linear model that is fitted to all retained documents, with pseudo-labels where the leaf is unknown."""

from typing import Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Doubles, Floats
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.features.extract import Documents
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.dense import latent_axes, product, unit
from stream_xml.scorers.feature_map import FeatureMap
from stream_xml.scorers.refit.label_matrix import MOST_LEAVES, LabelMatrix
from stream_xml.scorers.refit.name_matches import NameMatches, dense_part
from stream_xml.scorers.refit.one_vs_rest import BLOCK, OneVsRest, TrainingSet
from stream_xml.scorers.refit.self_training import Weighted, self_train, self_training_sample
from stream_xml.scorers.refit.similarity import Centroids, NaiveBayes, Neighbours
from stream_xml.scorers.refit.splits import with_newcomers_labelled, with_splits_labelled
from stream_xml.scorers.sparse import keep_entries, owners_of, take_rows, transposed
from stream_xml.scorers.stored import stored_array

_FEWEST_DOCUMENTS = 300
_MOST_WORK = 1_000_000_000  # features of documents, times blocks of leaves: about two minutes
_MANY_LEAVES, _MANY_EXAMPLES = 1000, 2000
_MOST_COLUMNS = 400_000
_MOST_COUNTS = 12_000_000  # columns times leaves, in self-training
_DIMENSIONS = 200
_FEW_LEAVES = 20
_NAME_BOOST = 0.7
_COST = 0.35


class Refit(Scorer):
    has_tasks = True

    def __init__(self, feature_map: FeatureMap, linear: OneVsRest) -> None:
        self._feature_map = feature_map
        self._linear = linear

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        leaves = len(corpus.tree.leaves)
        work = len(corpus.documents.features.columns) * (1 + leaves // BLOCK)
        return len(corpus.weights) >= _FEWEST_DOCUMENTS and 1 < leaves <= MOST_LEAVES and work <= _MOST_WORK

    @classmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        def pseudo_label(part: LabelMatrix) -> Floats:
            own = take_rows(corpus.documents.features, part.rows)
            return _pseudo_labels(part, own, take_rows(corpus.names.features, part.leaves), seed, threads)

        matrix = LabelMatrix.of(corpus)
        names = take_rows(corpus.names.features, matrix.leaves)
        if not (sample := self_training_sample(matrix)):
            matrix = with_newcomers_labelled(matrix, np.diff(names.starts) > 0, pseudo_label)
        matrix = sample or with_splits_labelled(matrix.with_evidence(), pseudo_label)
        documents = take_rows(corpus.documents.features, matrix.rows)
        pseudo_labels = sample and pseudo_label(sample)
        starts = np.append(documents.starts, documents.starts[-1] + names.starts[1:])
        both = SparseRows(
            starts, np.append(documents.columns, names.columns), np.append(documents.values, names.values)
        )
        feature_map = FeatureMap.frequent(both.columns, 1, _MOST_COLUMNS)
        training = TrainingSet(feature_map.select(both), len(feature_map), matrix, pseudo_labels, _COST)
        return cls(feature_map, OneVsRest.fit(training, seed, threads))

    def rank(self, documents: Documents, top: int) -> Ranking:
        return self._linear.rank(self._feature_map.select(documents.features), top)

    def to_part(self) -> Part:
        return {"keys": self._feature_map.keys, **self._linear.to_part()}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        feature_map = FeatureMap(stored_array(part, "keys", np.int32, 1))
        return cls(feature_map, OneVsRest.from_part(part, len(feature_map)))


def is_past_refit(corpus: Corpus) -> bool:
    """Whether it has so many labels and examples that `refit` gives way to scorers that are quicker."""
    return (
        len(corpus.tree.leaves) >= _MANY_LEAVES
        and corpus.examples() >= _MANY_EXAMPLES
        and not Refit.suits(corpus)
    )


def _pseudo_labels(
    matrix: LabelMatrix, documents: SparseRows, names: SparseRows, seed: int, threads: int
) -> Floats:
    """Dense centroids find the broad clusters in the early rounds, and naive Bayes draws their borders."""
    is_dense, matches = documents.columns & 3 == DENSE, NameMatches.of(documents, names)
    feature_map = FeatureMap.frequent(documents.columns[~is_dense], 2, _MOST_COUNTS // len(matrix.leaves))
    words, name_words = (
        feature_map.select(documents, normalize=True),
        feature_map.select(names, normalize=True),
    )
    # The words of names are those that tell leaves apart, but less so the more names share one.
    uses = np.bincount(name_words.columns, minlength=len(feature_map))
    bayes = NaiveBayes(
        _reweighed(words, 1 + _NAME_BOOST * (uses > 0)),
        _reweighed(name_words, uses.clip(min=1) ** -0.3),
        len(feature_map),
        threads,
    )
    if is_dense.any():
        dimensions, vectors = dense_part(documents)
        name_vectors = dense_part(names, dimensions)[1]
        name_vectors = (unit(name_vectors) - unit(vectors).mean(axis=0)) * matches.by_vector[:, None]
        centroids = Centroids(vectors, name_vectors)
        similarities = [Weighted(centroids, 0.9, 0.7), Weighted(bayes, 0.1, 0.3)]
        neighbours = Weighted(Neighbours(centroids.vectors, words, 1 / 3, threads), 0.5, 0.5)
    else:
        common = int(np.count_nonzero(np.bincount(words.columns) > 2))  # columns come commonest first
        frequent = keep_entries(words, words.columns < common)
        vectors = unit(product(frequent, latent_axes(frequent, common, _DIMENSIONS, seed, threads), threads))
        # A name lies where the documents that have its words do.
        by_word = product(transposed(words, len(feature_map)), vectors - vectors.mean(axis=0), threads)
        centroids = Centroids(vectors, product(name_words, unit(by_word)))
        # A few hundred dimensions cannot tell many leaves apart.
        share = float(np.clip(_FEW_LEAVES / len(matrix.leaves), 0.2, 1))
        similarities = [Weighted(centroids, share, 0.2), Weighted(bayes, 1 - share, 0.8)]
        neighbours = Weighted(Neighbours(centroids.vectors, words, 1, threads), 0.3, 0.3)
    named = matches.by_words | matches.by_vector
    return self_train(matrix, similarities, neighbours, named, matches.documents)


def _reweighed(rows: SparseRows, factors: Doubles) -> SparseRows:
    """With a factor for each column, and of unit length."""
    owners, values = owners_of(rows.starts), rows.values * factors[rows.columns]
    lengths = np.sqrt(np.bincount(owners, values**2)).clip(min=1e-9)
    return rows._replace(values=(values / lengths[owners]).astype(np.float32))
