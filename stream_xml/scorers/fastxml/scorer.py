"""The forest as a scorer: what it learns from, and how it ranks."""

from typing import Self

import numpy as np

from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Doubles, Floats
from stream_xml.errors import SnapshotError
from stream_xml.features._kernels.hashing import PHRASE
from stream_xml.features.extract import Documents
from stream_xml.labels.tree import ROOT
from stream_xml.scorers._kernels.feature_map import other_than
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.dismec.scorer import DiSMEC
from stream_xml.scorers.fastxml._kernels.buckets import Buckets, add_documents, vote
from stream_xml.scorers.fastxml._kernels.forest import MOST_PATHS, Forest
from stream_xml.scorers.fastxml.growing import grow_forest, is_valid
from stream_xml.scorers.fastxml.routing import buckets_of, route_blocks
from stream_xml.scorers.feature_map import FeatureMap
from stream_xml.scorers.platt import CALIBRATED_TOP, fit_curve, probabilities
from stream_xml.scorers.sparse import keep_rows, look_up, take_rows
from stream_xml.scorers.stored import stored_array
from stream_xml.scorers.targets import Targets, targets_of
from stream_xml.scorers.voting import inverse_propensities, voting_labels, without_root

_MOST_COLUMNS = 1 << 20
_MOST_HELD_OUT = 500


class FastXML(Scorer):
    has_tasks = True

    def __init__(
        self, feature_map: FeatureMap, forest: Forest, buckets: Buckets, curve: Doubles | None = None
    ) -> None:
        self._feature_map = feature_map
        self._forest = forest
        self._buckets = buckets
        self._curve = curve

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Beside `dismec` it adds little, and takes several times as long."""
        labelled = int(np.count_nonzero(np.diff(corpus.evidence.starts)))
        is_enough = labelled >= 300 and len(corpus.tree.leaves) >= (10 if corpus.is_multi else 2000)
        return is_enough and not DiSMEC.suits(corpus)

    @classmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        targets = targets_of(corpus)
        exact = targets.closed & ~targets.ambiguous
        if targets.ambiguous.any():
            # Trees grown on the certain targets say which leaf an ambiguous one most likely means.
            sure = corpus._replace(weights=corpus.weights * ~targets.ambiguous)
            targets = targets_of(
                corpus, cls._grow(sure, targets, seed, threads).rank(corpus.documents, CALIBRATED_TOP)
            )
        if corpus.is_multi:
            return cls._grow(corpus, targets, seed, threads)

        # Trees that separate a few classes are all alike, so their vote is overconfident. A few documents
        # are held out to calibrate it, and join the buckets afterwards.
        usable = np.flatnonzero(exact & (corpus.weights > 0))
        held = np.zeros(len(corpus.weights), dtype=np.bool_)
        held[np.random.default_rng(seed).permutation(usable)[: min(len(usable) // 16, _MOST_HELD_OUT)]] = True
        scorer = cls._grow(corpus._replace(weights=corpus.weights * ~held), targets, seed, threads)
        leaves, votes = scorer._vote(keep_rows(corpus.documents.features, held), CALIBRATED_TOP)
        truths = np.nan_to_num(look_up(targets.cells, np.flatnonzero(held)[:, None], leaves))
        scorer._curve = fit_curve(_margins(votes), truths, (leaves != ROOT).astype(np.float32))
        scorer._add_documents(corpus._replace(weights=corpus.weights * held), targets)
        return scorer

    def rank(self, documents: Documents, top: int) -> Ranking:
        if self._curve is None:
            return self._vote(documents.features, top)
        leaves, votes = self._vote(documents.features, max(top, CALIBRATED_TOP))
        margins = np.where(leaves == ROOT, -np.inf, _margins(votes))
        return Ranking(
            leaves[:, :top].copy(), probabilities(self._curve, margins, exclusive=True)[:, :top].copy()
        )

    def learn(self, corpus: Corpus) -> bool:
        targets = targets_of(corpus)
        if targets.ambiguous.any():
            targets = targets_of(corpus, self.rank(corpus.documents, CALIBRATED_TOP))
        self._add_documents(corpus, targets)
        return True

    def to_part(self) -> Part:
        buckets = {name: array.copy() for name, array in self._buckets._asdict().items()}
        return {"keys": self._feature_map.keys, "curve": self._curve, **self._forest._asdict(), **buckets}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        forest = Forest(
            stored_array(part, "roots", np.int32, 1),
            stored_array(part, "children", np.int32, 2),
            stored_array(part, "starts", np.int64, 1),
            stored_array(part, "bits", np.int64, 1),
            stored_array(part, "lines", np.float32, 2),
            stored_array(part, "slots", np.int16, 1),
        )
        labels, counts, sizes = buckets = Buckets(
            stored_array(part, "labels", np.int32, 2),
            stored_array(part, "counts", np.float32, 2),
            stored_array(part, "sizes", np.float32, 1),
        )
        curve = None if part.get("curve") is None else stored_array(part, "curve", np.float64, 1)
        if not (
            labels.shape == counts.shape
            and labels.size > 0
            and len(labels) == len(sizes)
            and min(labels.min(), counts.min()) >= 0
            and (sizes[labels[:, 0] != ROOT] > 0).all()
            and (curve is None or len(curve) == 2)
            and is_valid(forest, len(sizes))
        ):
            raise SnapshotError("The stored FastXML trees point outside their own arrays.")
        return cls(FeatureMap(stored_array(part, "keys", np.int32, 1)), forest, buckets, curve)

    @classmethod
    def _grow(cls, corpus: Corpus, targets: Targets, seed: int, threads: int) -> Self:
        kept, labels = voting_labels(corpus, targets)
        features, weights = corpus.documents.features, corpus.weights[kept]
        keys = take_rows(Lists(features.starts, features.columns), np.flatnonzero(kept)).items
        feature_map = FeatureMap.frequent(other_than(keys, PHRASE), 2, _MOST_COLUMNS)
        del keys
        features = keep_rows(feature_map.select(features, normalize=True), kept)  # this order copies less
        forest, buckets = grow_forest(features, labels, weights, seed, threads)
        if corpus.is_multi:
            rates = inverse_propensities(corpus.shares, labels, weights, targets.closed[kept])
            buckets.counts[:] *= rates[buckets.labels]
        return cls(feature_map, forest, buckets)

    def _vote(self, rows: SparseRows, top: int) -> Ranking:
        features = self._feature_map.select(rows, normalize=True)
        count = len(features.starts) - 1
        best, chances = np.zeros((count, top), dtype=np.int32), np.zeros((count, top), dtype=np.float32)
        most_labels = len(self._forest.roots) * MOST_PATHS * self._buckets.labels.shape[1]
        table = np.zeros((3, 1 << most_labels.bit_length()), dtype=np.int32)
        for block, reached in route_blocks(self._forest, features, explore=True) if top else ():
            vote(self._buckets, reached, table, best[block], chances[block])
        return Ranking(best, np.minimum(chances, 1, out=chances))

    def _add_documents(self, corpus: Corpus, targets: Targets) -> None:
        kept, labels = voting_labels(corpus, targets)
        features = self._feature_map.select(keep_rows(corpus.documents.features, kept), normalize=True)
        add_documents(
            self._buckets, buckets_of(self._forest, features), without_root(labels), corpus.weights[kept]
        )


def _margins(votes: Floats) -> Floats:
    return np.asarray(np.log((votes + 0.002) / (1.002 - votes)), dtype=np.float32)
