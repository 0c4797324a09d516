"""Stacking: fits the blend's weights to labels that none of its members had seen, and selects the members.

The solvers are our own, because importing `scipy.optimize` takes longer than all of their work.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from stream_xml._arrays.types import Bools, Doubles, Floats, Longs
from stream_xml.ensemble.blend import Mix
from stream_xml.ensemble.candidates import KNOTS, CandidateMatrix, logits
from stream_xml.ensemble.cooccurrence import Cooccurrence
from stream_xml.ensemble.reranker import Pairs, Reranker
from stream_xml.rebuild.history import Figures
from stream_xml.rebuild.holdout import truth_of
from stream_xml.rebuild.reranking import fit_network
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.dense import best_of
from stream_xml.scorers.threads import map_shards
from stream_xml.tasks.classification._kernels.calibration import BINS, Calibration, uncalibrated

_WEIGHT_PENALTY = 8.0
_KNOT_PENALTY = 2.0
# A scorer must lower the loss by more than chance would, and by enough to be worth running.
_LEAST_GAIN, _LEAST_SHARE = 2.0, 0.003
_LEAST_RERANKING_SHARE = 0.005
_ENOUGH_DOCUMENTS = 1000  # with fewer, even a good scorer could not gain that much, so less is asked


class Stack(NamedTuple):
    scorers: list[str]  # those that help
    mix: Mix
    online: Figures
    blended: Figures


class Stacker:
    def __init__(
        self, held: Corpus, weights: Doubles, online: Ranking, rankings: Mapping[str, Ranking]
    ) -> None:
        self._names, self._held = tuple(rankings), held
        self._matrix = matrix = CandidateMatrix.of_guesses(
            online, [*rankings.values()], held.tree, not held.is_multi
        )
        self._yes, no = truth_of(held, matrix.candidates)
        # If people name only the labels that hold, those that they leave out have to count as noes.
        self._has_negatives = matrix.single or (no & matrix.present).sum() >= self._yes.sum() / 4
        self._known = matrix.present & ((self._yes | no) if self._has_negatives else True)
        self._weights = weights[:, None] * self._known
        self._online = np.zeros(self._yes.shape, dtype=np.float32)
        self._online[:, 1 : 1 + online.leaves.shape[1]] = online.probabilities[:, : self._yes.shape[1] - 1]

    def select(self, threads: int = 1) -> Stack:
        """Backward selection: drops the least useful scorer, until each one that is left lowers the loss."""
        chosen, least = self._names, _LEAST_GAIN * min(len(self._yes) / _ENOUGH_DOCUMENTS, 1)
        fit = cache(self._fit)
        while chosen:
            without = [tuple(name for name in chosen if name != dropped) for dropped in chosen]
            loss, *losses = map_shards(lambda names: self._loss(fit(names)), [chosen, *without], threads)
            if min(losses) - loss > least + _LEAST_SHARE * loss:
                break
            chosen = without[np.argmin(losses)]
        return self._stack(chosen, fit(chosen))

    def rerank(self, scorers: Iterable[Scorer], cooccurrence: Cooccurrence, folds: Longs, seed: int) -> Stack:
        """Blends all the scorers, and adds a second stage if that helps on the folds that it has not seen."""
        matrix, weights = self._matrix, self._fit(self._names)
        pairs = Pairs.of(matrix, weights, cooccurrence, scorers, self._held.documents)
        cells = np.arange(len(folds))[:, None], pairs.places
        network = fit_network(pairs, self._yes[cells], self._weights[cells].astype(np.float32), folds, seed)
        reranker, first = Reranker(cooccurrence, network), matrix.weigh(weights)
        second = matrix.with_chances(first, pairs.leaves, reranker.chances(pairs, folds))
        if self._loss_of(second) * (1 + _LEAST_RERANKING_SHARE) + _LEAST_GAIN > self._loss_of(first):
            return self._stack(self._names, weights)
        stack = self._stack(self._names, weights, second)
        return stack._replace(mix=stack.mix._replace(reranker=reranker))

    def calibrate(self) -> Stack:
        """Calibrates scorers that serve without the online learner, and drops none of them."""
        return self._stack(self._names, self._fit(self._names, with_online=False))

    def fit_temperature(self, weights: Floats) -> Mix:
        """Scales fixed weights. A few labels cannot rank the members, but can show overconfidence."""

        def objective(scale: float) -> float:
            return self._loss(np.float32(scale) * weights) + _WEIGHT_PENALTY / 2 * (scale - 1) ** 2

        return Mix(weights * np.float32(min(np.linspace(0.1, 1.6, 31).tolist(), key=objective)))

    def _fit(self, names: tuple[str, ...], with_online: bool = True) -> Floats:
        """Newton's method on the likelihood, starting from even weights. No member's weight goes below 0."""
        is_free = np.array([with_online, *(name in names for name in self._names), True])
        even = np.append(is_free[:-1] / is_free[:-1].sum(), 0).astype(np.float32)
        scores, weights = self._matrix.scores.astype(np.float64), even

        def objective(weights: Floats) -> float:
            return self._loss(weights) + _WEIGHT_PENALTY / 2 * float(((weights - even) ** 2).sum())

        for _ in range(12):
            chances = self._matrix.weigh(weights)
            gradient = np.tensordot(scores, self._weights * (chances - self._yes))
            gradient += _WEIGHT_PENALTY * (weights - even)
            if self._matrix.single:
                centred, spread = scores - (scores * chances).sum(axis=2, keepdims=True), chances
            else:
                centred, spread = scores, chances * (1 - chances)
            curvature = np.tensordot(centred * (self._weights * spread), centred, ((1, 2), (1, 2)))
            curvature += _WEIGHT_PENALTY * np.eye(len(even))
            moves = is_free & ((weights != 0) | (gradient < 0) | (np.arange(len(even)) == len(even) - 1))
            step = np.zeros_like(even)
            step[moves] = np.linalg.solve(curvature[np.ix_(moves, moves)], gradient[moves])
            tries = [weights - size * step for size in (0, 1, 0.3, 0.1)]
            for tried in tries:
                tried[:-1] = tried[:-1].clip(min=0)
            weights, before = min(tries, key=objective), weights
            if np.abs(weights - before).max() < 0.003:
                break
        return weights

    def _loss(self, weights: Floats) -> float:
        return self._loss_of(self._matrix.weigh(weights))

    def _loss_of(self, chances: Floats) -> float:
        of_truth = np.where(self._yes, chances, 1 if self._matrix.single else 1 - chances)
        return float(-(self._weights * np.log(of_truth.clip(min=1e-7))).sum())

    def _stack(self, names: tuple[str, ...], weights: Floats, reranked: Floats | None = None) -> Stack:
        chances = self._matrix.weigh(weights) if reranked is None else reranked
        figures = self._figures(self._matrix.weigh(self._fit(()))), self._figures(chances)
        curve = self._curve(chances) if self._has_negatives else self._online_level(chances)
        calibration = (
            None if self._matrix.single else self._calibration(self._matrix.calibrate(chances, curve))
        )
        is_kept = [True, *(name in names for name in self._names), True]
        return Stack(list(names), Mix(weights[is_kept], curve, calibration), *figures)

    def _curve(self, raw: Floats) -> Floats:
        """Fits the calibration curve: moves each knot until the cells near it hold as often as predicted."""
        curve, rising, totals = KNOTS.copy(), [KNOTS], logits(raw)
        nearness = np.array([np.interp(totals, KNOTS, knot) * self._weights for knot in np.eye(len(KNOTS))])
        for _ in range(8):
            chances = self._matrix.calibrate(raw, curve)
            misses = np.tensordot(nearness, self._yes - chances) + _KNOT_PENALTY * (KNOTS - curve)
            curve += (misses / (np.tensordot(nearness, chances * (1 - chances)) + _KNOT_PENALTY)).clip(-1, 1)
            rising.append(np.asarray(np.maximum.accumulate(curve - KNOTS / 10) + KNOTS / 10))
        # Making a curve rise can spoil it, so the last is not always the best.
        return min(rising, key=lambda own: self._loss_of(self._matrix.calibrate(raw, own)))

    def _online_level(self, raw: Floats) -> Floats:
        """Yeses alone do not show how many labels hold, so the curve keeps the online learner's total."""
        curve, listed = KNOTS.copy(), self._online > 0
        for _ in range(20):
            chances = self._matrix.calibrate(raw, curve)[listed]
            excess = (chances.sum() - self._online.sum()) / ((chances * (1 - chances)).sum() + 1)
            curve -= np.clip(excess, -1, 1)
        return curve

    def _figures(self, chances: Floats) -> Figures:
        first = self._firsts(chances)
        accuracy = self._weights[first & self._yes].sum() / max(self._weights[first].sum(), 1e-9)
        return Figures(float(accuracy), self._loss_of(chances) / float(self._weights.max(axis=1).sum() or 1))

    def _firsts(self, chances: Floats) -> Bools:
        return np.asarray(np.arange(chances.shape[1]) == 1 + best_of(chances[:, 1:].copy(), 1))

    def _calibration(self, chances: Floats) -> Calibration:
        levels = np.minimum(chances * BINS, BINS - 1).astype(np.int64)[self._matrix.present]
        return uncalibrated()._replace(seen=np.bincount(levels, minlength=BINS).astype(np.float64))
