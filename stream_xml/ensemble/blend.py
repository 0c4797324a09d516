"""The rebuilt scorers that serve beside the online learner, and how their probabilities are combined."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import HOLDS
from stream_xml._arrays.parts import MODEL_PREFIX, Part, Parts
from stream_xml._arrays.storage import require, stored
from stream_xml._arrays.types import Bools, Bytes, Floats, Ints, Longs
from stream_xml.ensemble.candidates import KNOTS, WIDTH, CandidateMatrix, overruled
from stream_xml.ensemble.cooccurrence import Cooccurrence
from stream_xml.ensemble.reranker import Pairs, Reranker
from stream_xml.errors import SnapshotError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.features.extract import Features
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.dense import best_of
from stream_xml.scorers.registry import REBUILT
from stream_xml.settings import Settings
from stream_xml.tasks.classification._kernels.calibration import (
    Calibration,
    f1_threshold,
    uncalibrated,
)
from stream_xml.tasks.classification._kernels.ranking import Rankings
from stream_xml.tasks.classification.predictor import ClassificationPredictor, Ranked
from stream_xml.tasks.classification.replay import GUESSES

BLEND, RERANKER, SCORER = (f"{MODEL_PREFIX}{name}" for name in ("blend", "reranker", "scorer-"))
BY_NAME = 2  # a leaf that had no example, and whose name the reranker has learned to weigh


class BlendRequest(Request, frozen=True):
    """What a blend asks of the online model."""

    candidates = WIDTH


class Mix(NamedTuple):
    weights: Floats  # the online learner's, each scorer's, and an offset
    curve: Floats = KNOTS
    calibration: Calibration | None = None  # for the best F1; None leaves thresholds to the online learner
    reranker: Reranker | None = None

    def counting(self, corpus: Corpus) -> Self:
        """With a reranker that knows how often the labels hold in this corpus."""
        if self.reranker is None:
            return self
        return self._replace(reranker=self.reranker._replace(cooccurrence=Cooccurrence.of(corpus)))


class Blend:
    def __init__(self, scorers: Mapping[str, Scorer], mix: Mix, covered: Bytes) -> None:
        """`covered` says by node whether the scorers had their chance to learn it, or know it BY_NAME."""
        self.scorers = dict(scorers)
        self.mix = mix
        self.learns = any(scorer.learns() for scorer in scorers.values())
        self._covered = np.append(covered, np.uint8(0))  # the last stands for every newer node
        self._covered[ROOT] = 1
        self._saved: dict[str, Part] = {}  # while unchanged, so that a store writes each once

    def combine(self, features: Features, online: Ranked) -> tuple[Ints, Floats]:
        """By document: the leaves that any member lists, and the probability that all give each."""
        model, rankings = online.model, online.rankings
        documents, width = features.documents(model.vocabulary), rankings.leaves.shape[1]
        # Scorers may have learned from names what the online model has not.
        np.logical_or(rankings.is_familiar, np.diff(documents.features.starts), out=rankings.is_familiar)
        members = [scorer.rank(documents, width) for scorer in self.scorers.values()]
        own = Ranking(rankings.leaves, rankings.probabilities)
        matrix = CandidateMatrix.of([own, *members], model.tree, not model.is_multi)
        if len(rankings.allowed):
            matrix.keep_to(rankings.allowed, model.tree)
        chances = matrix.weigh(self.mix.weights)
        if reranker := self.mix.reranker:  # it is shown only as much of the rankings as it was fitted on
            cut = [member.best(WIDTH) for member in members]
            guesses = online.unrestricted or own.best(GUESSES)
            narrow = CandidateMatrix.of_guesses(guesses, cut, model.tree, matrix.single)
            pairs = Pairs.of(
                narrow, self.mix.weights, reranker.cooccurrence, self.scorers.values(), documents
            )
            chances = matrix.with_chances(chances, pairs.leaves, reranker.chances(pairs))
        return matrix.candidates, matrix.calibrate(chances, self.mix.curve)

    def rerank(
        self,
        combined: tuple[Ints, Floats],
        events: Sequence[Event],
        ranked: Ranked,
        request: Request,
        corrected: Bools | None = None,
    ) -> Ranked:
        """Sorts the candidates. The online model decides on new labels, corrections and evidence."""
        (candidates, chances), online, single = combined, ranked.rankings, not ranked.model.is_multi
        width, own = online.leaves.shape[1], np.zeros(chances.shape, chances.dtype)
        own[:, 1 : 1 + width] = online.probabilities
        is_new = (self._covered.take(candidates, mode="clip") == 0) & (own > chances)
        if is_new.any():
            chances = overruled(chances, own, is_new, single)
        if corrected is not None:
            chances = np.where(corrected[:, None], own, chances)
        if request.conditioned:
            given = np.array([event.has_evidence for event in events])
            is_settled = given[:, None] & ((own == 0) | (own == 1))
            own[:, 0] = single * (1 - online.probabilities.sum(axis=1)).clip(min=0)
            chances = overruled(chances, own, is_settled, single)
        chances[:, 0] = 0
        best = np.arange(len(chances))[:, None], best_of(chances, width)
        probabilities = chances[best]
        leaves = candidates[best] * (probabilities > 0)
        thresholds = self._thresholds(online, single)
        return ranked._replace(
            rankings=online._replace(leaves=leaves, probabilities=probabilities, thresholds=thresholds)
        )

    def rank_with(
        self,
        online: Ranking,
        members: Sequence[Ranking],
        corpus: Corpus,
        mix: Mix | None = None,
        folds: Longs | None = None,
    ) -> Ranking:
        """What it makes of rankings that the online model and each of the scorers gave of the corpus.

        Given their `folds`, the documents are reranked by the networks that were fitted without them.
        """
        mix = mix or self.mix
        matrix = CandidateMatrix.of_guesses(online, members, corpus.tree, not corpus.is_multi)
        chances = matrix.weigh(mix.weights)
        if mix.reranker:
            pairs = Pairs.of(
                matrix, mix.weights, mix.reranker.cooccurrence, self.scorers.values(), corpus.documents
            )
            chances = matrix.with_chances(chances, pairs.leaves, mix.reranker.chances(pairs, folds))
        chances = matrix.calibrate(chances, mix.curve)
        chances[:, 0] = 0
        best = np.arange(len(chances))[:, None], best_of(chances, online.leaves.shape[1])
        return Ranking(matrix.candidates[best] * (chances[best] > 0), chances[best])

    def warm_up(self) -> None:
        """Loads the kernels that predicting needs, and readies its parts."""
        self.to_parts()
        predictor = ClassificationPredictor(Settings(task="multi"), Taxonomy([["warm"]]))
        features = Features([Event(text="warm")])
        ranked = predictor.rank(features, [], BlendRequest())
        self.rerank(self.combine(features, ranked), features.events, ranked, BlendRequest())

    def learn(self, corpus: Corpus) -> None:
        for name, scorer in self.scorers.items():
            if scorer.learn(corpus):
                self._saved.pop(SCORER + name, None)

    def note_evidence(self, entries: Ints) -> None:
        """Once a leaf has an example, the online model knows more of it than its name tells."""
        nodes = entries[entries & 3 == HOLDS] >> 2
        self._covered[nodes[self._covered.take(nodes, mode="clip") == BY_NAME]] = 0

    def erase(self, keys: Longs, examples: Longs) -> None:
        parts = self.to_parts()
        for name, scorer in self.scorers.items():
            if (erased := scorer.erased(part := parts[SCORER + name], keys, examples)) is not part:
                self.scorers[name], self._saved[SCORER + name] = REBUILT[name].from_part(erased), erased

    def to_parts(self) -> Parts:
        for name, scorer in self.scorers.items():
            if SCORER + name not in self._saved:
                self._saved[SCORER + name] = scorer.to_part()
        weights, curve, calibration, reranker = self.mix
        if reranker and RERANKER not in self._saved:
            self._saved[RERANKER] = reranker.to_part()
        own = {
            "scorers": list(self.scorers),
            "weights": weights,
            "curve": curve,
            "covered": self._covered[:-1].copy(),
        }
        return {BLEND: {**own, "calibration": calibration and calibration._asdict()}, **self._saved}

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        part = parts[BLEND]
        if unknown := [name for name in part["scorers"] if name not in REBUILT]:
            raise SnapshotError(
                f'The model needs the scorer "{unknown[0]}", which this release does not have.'
            )
        scorers = {name: REBUILT[name].from_part(parts[SCORER + name]) for name in part["scorers"]}
        weights = stored(part, "weights", np.zeros(len(scorers) + 2, np.float32))[: len(scorers) + 2]
        calibration = part["calibration"] and Calibration(
            *(stored(part["calibration"], name, like) for name, like in uncalibrated()._asdict().items())
        )
        reranker = Reranker.from_part(parts[RERANKER]) if RERANKER in parts else None
        if reranker:
            inputs = Pairs.count_inputs(scorers.values())
            require(len(reranker.network.hidden) == inputs, "reranker does not fit the scorers")
        mix = Mix(weights, stored(part, "curve", KNOTS)[: len(KNOTS)], calibration, reranker)
        return cls(scorers, mix, stored(part, "covered", np.zeros(1, np.uint8)))

    def _thresholds(self, online: Rankings, single: bool) -> Floats:
        if single or self.mix.calibration is None:
            return online.thresholds
        return np.full_like(online.thresholds, f1_threshold(self.mix.calibration))
