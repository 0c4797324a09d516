"""A sparse linear model for each leaf, whose fitting takes time in proportion to the leaf's examples."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Bools, Ints, Longs
from stream_xml._jit.random import seeded
from stream_xml.features._kernels.hashing import DENSE, PHRASE
from stream_xml.features.extract import Documents
from stream_xml.scorers._kernels.feature_map import other_than
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.dismec._kernels import Effort, Problem, Scratch, fit_labels
from stream_xml.scorers.feature_map import FeatureMap
from stream_xml.scorers.inverted import index_of, top_of
from stream_xml.scorers.platt import CALIBRATED_TOP, probabilities
from stream_xml.scorers.refit.scorer import is_past_refit
from stream_xml.scorers.sparse import keep_entries, keep_rows, owners_of, stacked, take_rows, transposed
from stream_xml.scorers.stored import stored_array, stored_rows
from stream_xml.scorers.targets import targets_of
from stream_xml.scorers.threads import cut, map_tasks

_EFFORT = Effort(rounds=3, passes=2, mistakes=11.0, budget=600.0, growth=0.85)
_COST, _UNKNOWN_COST = 0.7, 0.5  # of a miss, and the share of it where a label was only left out
_LEAST_WEIGHT = 0.05
_MOST_WEIGHTS = 30_000_000
_LEAST_USES, _MOST_COLUMNS = 2, 1 << 21
_MOST_WITH_PHRASES = 40_000_000  # features of all documents. Pairs and stems are two thirds of them
_GROWTH = 1.15  # of a leaf's examples, up to which it is not fitted again
_SHARD = 512  # leaves
_BUDGET = 20_000  # weights that one document may read
_CURVE = np.array([-4.0, 4.0])  # from a product to a logit


@dataclass(frozen=True, eq=False)
class DiSMEC(Scorer):
    has_tasks = True

    feature_map: FeatureMap
    weights: SparseRows  # by column: places in `leaves`, the largest weight first
    leaves: Ints
    single: bool
    examples: Longs | None = None  # by node, that it was fitted to. They are not stored

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """It takes over where `refit` would take too long. A `vector` alone gives it nothing to look up."""
        return is_past_refit(corpus) and corpus.has_sparse_features()

    @classmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        """Given itself without a few of the documents, it fits only the leaves to which those add much."""
        targets = targets_of(corpus)
        kept = (corpus.weights > 0) & (targets.closed | (np.diff(targets.cells.starts) > 0))
        cells, weights = keep_rows(targets.cells, kept), corpus.weights[kept]
        costs = np.asarray(
            _COST * np.minimum(weights / (weights.mean() if kept.any() else 1), 10), np.float32
        )
        # A leaf that is only one of several candidates is neither an example nor a mistake.
        signs = np.where(cells.values >= 0.5, cells.values, np.float32(-1) * (cells.values == 0))
        answers = transposed(
            cells._replace(values=signs * costs[owners_of(cells.starts)]), len(corpus.shares)
        )
        examples = np.diff(keep_entries(answers, answers.values > 0).starts)
        leaves = np.flatnonzero(examples).astype(np.int32)
        costs[~targets.closed[kept]] *= _UNKNOWN_COST

        feature_map = _feature_map(corpus.documents.features, kept)
        features = keep_rows(feature_map.select(corpus.documents.features, normalize=True), kept)
        problem = Problem(features, index_of(features, len(feature_map), threads), costs, answers)
        shares = np.sqrt(examples) / max(np.sqrt(examples).sum(), 1)
        most = np.minimum(_MOST_WEIGHTS * shares, len(feature_map)).astype(np.int32)
        blocks, done = [], leaves[:0]
        if previous and previous.examples is not None:
            places = np.flatnonzero(examples[previous.leaves] <= _GROWTH * previous.examples[previous.leaves])
            old, done = (
                take_rows(transposed(previous.weights, len(previous.leaves)), places),
                previous.leaves[places],
            )
            blocks = [feature_map.select(old._replace(columns=previous.feature_map.keys[old.columns]))]
            leaves = np.setdiff1d(leaves, done)
        shards = [leaves[shard.start : shard.stop] for shard in cut(len(leaves), len(leaves) // _SHARD + 1)]
        blocks += map_tasks(partial(_fit_shard, problem, most, seed), shards, threads)
        del problem, features
        return cls(
            feature_map,
            index_of(stacked(blocks), len(feature_map), threads),
            np.append(done, leaves),
            not corpus.is_multi,
            examples,
        )

    def rank(self, documents: Documents, top: int) -> Ranking:
        rows = self.feature_map.select(documents.features, normalize=True)
        best, products = top_of(rows, self.weights, len(self.leaves), _BUDGET, max(top, CALIBRATED_TOP))
        best[products > 0] = self.leaves[best[products > 0]]
        chances = probabilities(_CURVE, np.where(products > 0, products, -np.inf), self.single)
        return Ranking(best, chances).best(top)

    def to_part(self) -> Part:
        return {
            "keys": self.feature_map.keys,
            "leaves": self.leaves,
            "single": self.single,
            "weights": self.weights._asdict(),
        }

    @classmethod
    def from_part(cls, part: Part) -> Self:
        keys, leaves = (stored_array(part, name, np.int32, 1) for name in ("keys", "leaves"))
        return cls(
            FeatureMap(keys),
            stored_rows(part.get("weights"), len(keys), len(leaves)),
            leaves,
            bool(part["single"]),
        )


def _feature_map(features: SparseRows, kept: Bools) -> FeatureMap:
    keys = take_rows(Lists(features.starts, features.columns), np.flatnonzero(kept)).items
    keys = other_than(keys, DENSE)
    if len(keys) > _MOST_WITH_PHRASES:
        keys = other_than(keys, PHRASE)
    return FeatureMap.frequent(keys, _LEAST_USES, _MOST_COLUMNS)


def _fit_shard(problem: Problem, most: Ints, seed: int, leaves: Ints) -> SparseRows:
    count, columns = len(problem.costs), len(problem.by_column.starts) - 1
    scratch = Scratch(
        np.zeros(columns, np.int32),
        np.zeros(count, np.bool_),
        np.zeros(count, np.float32),
        np.empty(2 * count + 1, np.int32),
    )
    return fit_labels(problem, _EFFORT, leaves, most[leaves], _LEAST_WEIGHT, scratch, seeded(seed))
