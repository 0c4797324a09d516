"""The vote of the labelled documents that are nearest by cosine."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Floats, Ints
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.features.extract import Documents
from stream_xml.scorers._kernels.feature_map import other_than
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.feature_map import FeatureMap
from stream_xml.scorers.inverted import index_of, top_of
from stream_xml.scorers.refit.scorer import is_past_refit
from stream_xml.scorers.sparse import even_rows, keep_rows, owners_of
from stream_xml.scorers.stored import stored_array, stored_rows
from stream_xml.scorers.targets import targets_of
from stream_xml.scorers.voting import inverse_propensities, voting_labels, without_root

_NEIGHBOURS = 64
_SHARPNESS = 4  # a neighbour's weight is its cosine to this power
_FAR = 0.25  # the labels' shares have the weight of one neighbour at this cosine
_COMMONEST = 64  # how many labels' shares vote in that way
_BUDGET = 60_000  # entries of the index that one document may read
_MOST_ENTRIES = 25_000_000  # in the index, which has the newest documents
_MOST_COLUMNS = 1 << 21
_FEWEST_EXAMPLES = 2000


@dataclass(frozen=True, eq=False)
class KNN(Scorer):
    feature_map: FeatureMap
    index: SparseRows  # by column: the documents that have it, the heaviest first
    weights: Floats  # by document
    labels: SparseRows  # by document: places in `leaves`. One more row has the commonest labels' shares
    leaves: Ints

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """It needs many examples of leaves, and a `vector` alone gives it nothing to look up."""
        return corpus.examples() >= _FEWEST_EXAMPLES and corpus.has_sparse_features()

    @classmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        sizes = np.diff(corpus.documents.features.starts) * (np.diff(corpus.evidence.starts) > 0)
        corpus = corpus._replace(weights=corpus.weights * (sizes[::-1].cumsum()[::-1] <= _MOST_ENTRIES))
        targets = targets_of(corpus)
        kept, labels = voting_labels(corpus, targets)
        labels, weights = without_root(labels), corpus.weights[kept]
        if corpus.is_multi:
            rates = inverse_propensities(corpus.shares, labels, weights, targets.closed[kept])
            labels = labels._replace(values=labels.values * rates[labels.columns])
        weights = np.minimum(weights / (weights.mean() if kept.any() else 1), 10)
        leaves, places = np.unique(labels.columns, return_inverse=True)
        counts = np.bincount(places, labels.values * weights[owners_of(labels.starts)])
        shares = counts / max(weights.sum(), 1)
        common = np.argsort(-shares, kind="stable")[:_COMMONEST]
        labels = SparseRows(
            np.append(labels.starts, labels.starts[-1] + len(common)),
            np.append(places, common).astype(np.int32),
            np.append(labels.values, shares[common]).astype(np.float32),
        )
        features = keep_rows(corpus.documents.features, kept)
        least = 2 if is_past_refit(corpus) else 1  # a feature of one document would sway rare labels too much
        feature_map = FeatureMap.frequent(other_than(features.columns, DENSE), least, _MOST_COLUMNS)
        index = index_of(feature_map.select(features, normalize=True), len(feature_map), threads)
        return cls(feature_map, index, weights, labels, leaves)

    def rank(self, documents: Documents, top: int) -> Ranking:
        count = len(self.weights)
        rows = self.feature_map.select(documents.features, normalize=True)
        near, cosines = top_of(rows, self.index, count, _BUDGET, _NEIGHBOURS)
        voters = np.hstack([near, np.full((len(near), 1), count, dtype=np.int32)])
        weights = np.full(voters.shape, _FAR**_SHARPNESS, dtype=np.float32)
        weights[:, :-1] = cosines**_SHARPNESS * self.weights[near] if count else 0
        weights /= weights.sum(axis=1, keepdims=True)
        best, chances = top_of(even_rows(voters, weights), self.labels, len(self.leaves), 1e30, top)
        best[chances > 0] = self.leaves[best[chances > 0]]
        return Ranking(best, chances.clip(max=1))

    def to_part(self) -> Part:
        tables = {"index": self.index._asdict(), "labels": self.labels._asdict()}
        return {"keys": self.feature_map.keys, "weights": self.weights, "leaves": self.leaves, **tables}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        keys, leaves = (stored_array(part, name, np.int32, 1) for name in ("keys", "leaves"))
        weights = stored_array(part, "weights", np.float32, 1)
        index = stored_rows(part.get("index"), len(keys), len(weights))
        labels = stored_rows(part.get("labels"), len(weights) + 1, len(leaves))
        return cls(FeatureMap(keys), index, weights, labels, leaves)
