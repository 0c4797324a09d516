"""A leaf's vector is the sum of its name's and its examples'. An inverted file index finds the nearest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.rounding import round_weights
from stream_xml._arrays.storage import require
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.features.extract import Documents
from stream_xml.labels.tree import ROOT
from stream_xml.scorers._kernels.products import sample_product, top_of_product
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.centroids._kernels import search_clusters
from stream_xml.scorers.corpus import Corpus, named_leaves
from stream_xml.scorers.dense import product, unit
from stream_xml.scorers.feature_map import FeatureMap
from stream_xml.scorers.platt import CALIBRATED_TOP, probabilities
from stream_xml.scorers.refit.name_matches import dense_part
from stream_xml.scorers.refit.scorer import is_past_refit
from stream_xml.scorers.sparse import even_rows, owners_of, take_rows, transposed
from stream_xml.scorers.stored import stored_array

_SAMPLE = 4096  # documents, that show which dimensions there are and what all have in common
_POPULARITY = 0.04  # what the logarithm of a leaf's examples adds to its cosine
_PROBES = 16  # clusters that are searched
_ROUNDS, _CLUSTERED = 4, 40  # of k-means, and vectors in it for each cluster
_CROWD = 32  # examples of a leaf for each deleted one, among which its vector cannot be made out
_BLOCK = 8192  # rows
_CURVE = np.array([-10.0, 10.0])  # from a score to a logit
_NOTHING = -1e9


@dataclass(frozen=True, eq=False)
class Centroids(Scorer):
    feature_map: FeatureMap  # of the dimensions
    mean: Floats  # of the documents
    names: Floats  # by node
    leaves: Ints  # cluster by cluster
    vectors: Floats  # of those. The last dimension has the popularity
    centres: Floats
    starts: Longs  # by cluster
    single: bool

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """With fewer leaves, `refit` makes more of the vectors."""
        return is_past_refit(corpus) and bool((_sample(corpus).columns & 3 == DENSE).any())

    @classmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        keys, sample = dense_part(_sample(corpus))
        feature_map, nodes = FeatureMap(keys), len(corpus.shares)
        mean = unit(sample).sum(axis=0) / np.float32(int(sample.any(axis=1).sum()) or 1)
        names = np.vstack(
            [_centred(feature_map, mean, take_rows(corpus.names.features, own)) for own in _blocks(nodes)]
        )
        (owners, leaves), sums = named_leaves(corpus), names.copy()
        weights = (corpus.weights[owners] > 0).astype(np.float32)
        examples = SparseRows(np.searchsorted(owners, np.arange(len(corpus.weights) + 1)), leaves, weights)
        for rows in _blocks(len(corpus.weights)):
            own = take_rows(examples, rows)
            touched, places = np.unique(own.columns, return_inverse=True)
            by_leaf = transposed(own._replace(columns=places.astype(np.int32)), len(touched))
            documents = _centred(feature_map, mean, take_rows(corpus.documents.features, rows))
            sums[touched] += product(by_leaf, documents)
        popularities = (_POPULARITY * np.log1p(np.bincount(leaves, weights, nodes))).astype(np.float32)
        leaves = corpus.tree.leaves[sums[corpus.tree.leaves].any(axis=1)]
        vectors = np.column_stack([unit(sums[leaves]), popularities[leaves]])
        centres, clusters = _k_means(vectors, np.random.default_rng(seed))
        order = np.argsort(clusters, kind="stable")
        starts, vectors = np.searchsorted(clusters[order], np.arange(len(centres) + 1)), vectors[order]
        round_weights(names)
        round_weights(vectors)
        return cls(feature_map, mean, names, leaves[order], vectors, centres, starts, not corpus.is_multi)

    def rank(self, documents: Documents, top: int) -> Ranking:
        own = _centred(self.feature_map, self.mean, documents.features)
        queries = np.column_stack([own, np.ones(len(own), np.float32)])
        clusters, nearness = _unfilled(len(own), min(_PROBES, len(self.centres)))
        top_of_product(queries, self.centres, clusters, nearness)
        best, scores = _unfilled(len(own), max(top, CALIBRATED_TOP))
        search_clusters(queries, clusters, self.starts, self.vectors, best, scores)
        is_found = (scores > _NOTHING) & own.any(axis=1, keepdims=True)
        leaves = np.full_like(best, ROOT)
        leaves[is_found] = self.leaves[best[is_found]]
        return Ranking(leaves, probabilities(_CURVE, scores, self.single) * is_found).best(top)

    def describe(self, documents: Documents, candidates: Ints) -> Floats:
        """The cosine of the document and the name."""
        own, cosines = (
            _centred(self.feature_map, self.mean, documents.features),
            np.empty(candidates.shape, np.float32),
        )
        cells = even_rows(candidates * (candidates < len(self.names)), cosines)
        sample_product(cells, own, self.names, cells.values, 0, len(own))
        return cosines[..., None]

    @classmethod
    def erased(cls, part: Part, keys: Longs, examples: Longs) -> Part:
        """A leaf with few examples is nearly their vector, so it goes back to its name's, if it has one."""
        own = cls.from_part(part := super().erased(part, keys, examples))
        leaves, vectors = own.leaves, own.vectors
        require(((leaves >= 0) & (leaves < len(own.names))).all(), "vectors belong to unknown labels")
        counts = np.expm1(vectors[:, -1] / _POPULARITY).round()
        is_reset = (counts > 0) & (counts <= _CROWD * np.bincount(examples, minlength=len(own.names))[leaves])
        if not is_reset.any():
            return part
        vectors[is_reset, :-1], vectors[is_reset, -1] = own.names[leaves[is_reset]], 0
        clusters = owners_of(own.starts)
        clusters[is_reset] = _nearest(vectors[is_reset], own.centres)
        kept = np.flatnonzero(vectors.any(axis=1))
        kept = kept[np.argsort(clusters[kept], kind="stable")]
        # The centre of a small cluster would show the vector too.
        used, firsts = np.unique(clusters[kept], return_index=True)
        starts, vectors = np.append(firsts, len(kept)), vectors[kept]
        centres = _means(vectors, np.searchsorted(used, clusters[kept]), len(used))[0]
        return {**part, "leaves": leaves[kept], "vectors": vectors, "centres": centres, "starts": starts}

    def to_part(self) -> Part:
        fields = "mean", "names", "leaves", "vectors", "centres", "starts", "single"
        return {"keys": self.feature_map.keys, **{name: getattr(self, name) for name in fields}}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        keys, leaves = (stored_array(part, name, np.int32, 1) for name in ("keys", "leaves"))
        names, vectors, centres = (
            stored_array(part, name, np.float32, 2) for name in ("names", "vectors", "centres")
        )
        mean, starts = stored_array(part, "mean", np.float32, 1), stored_array(part, "starts", np.int64, 1)
        require(
            len(keys) == len(mean) == names.shape[1] == vectors.shape[1] - 1 == centres.shape[1] - 1
            and len(starts) == len(centres) + 1
            and starts[-1] == len(leaves) == len(vectors)
            and (np.diff(starts, prepend=0) >= 0).all()
            and len(names),
            "vectors of the labels do not fit each other",
        )
        return cls(FeatureMap(keys), mean, names, leaves, vectors, centres, starts, bool(part["single"]))


def _sample(corpus: Corpus) -> SparseRows:
    return take_rows(corpus.documents.features, np.flatnonzero(corpus.weights)[-_SAMPLE:])


def _blocks(count: int) -> list[Longs]:
    return np.array_split(np.arange(count), count // _BLOCK + 1)


def _unfilled(rows: int, top: int) -> tuple[Ints, Floats]:
    return np.zeros((rows, top), np.int32), np.full((rows, top), _NOTHING, np.float32)


def _centred(feature_map: FeatureMap, mean: Floats, rows: SparseRows) -> Floats:
    """Of unit length, or zeros for a row without a vector."""
    vectors = dense_part(rows, feature_map.keys)[1]
    return np.asarray(unit(unit(vectors) - mean) * vectors.any(axis=1, keepdims=True))


def _k_means(vectors: Floats, rng: np.random.Generator) -> tuple[Floats, Longs]:
    """As many centres as each has vectors, and the one that is nearest to each vector."""
    if not (count := int(len(vectors) ** 0.5)):
        return vectors, np.zeros(0, np.int64)
    sample = vectors[rng.permutation(len(vectors))[: _CLUSTERED * count]]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        means, sizes = _means(sample, _nearest(sample, centres), count)
        centres[sizes > 0] = means[sizes > 0]
    return centres, _nearest(vectors, centres)


def _nearest(vectors: Floats, centres: Floats) -> Longs:
    halves = (centres**2).sum(axis=1) / 2
    return np.concatenate(
        [(vectors[rows] @ centres.T - halves).argmax(axis=1) for rows in _blocks(len(vectors))]
    )


def _means(vectors: Floats, clusters: Longs, count: int) -> tuple[Floats, Longs]:
    """By cluster: the mean of its vectors, and their number."""
    members = transposed(even_rows(clusters.astype(np.int32)[:, None], np.ones_like(vectors[:, 0])), count)
    sizes = np.diff(members.starts)
    return (product(members, vectors) / sizes.clip(min=1)[:, None]).astype(np.float32), sizes
