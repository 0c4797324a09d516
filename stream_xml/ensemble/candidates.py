"""The members' opinions of each document's candidate leaves, and what weighing them gives."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.types import Bools, Floats, Ints
from stream_xml.ensemble._kernels import align_rankings, find_places
from stream_xml.labels.tree import ROOT, Tree
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.scratch import borrowed_zeros

WIDTH = 16  # leaves that each member lists at least, so that scores do not depend on how many are shown
KNOTS = np.array([-40, -6, -4, -2.5, -1.5, -0.5, 0.5, 1.5, 3, 6, 40], dtype=np.float32)


class CandidateMatrix(NamedTuple):
    """Place 0 stands for the leaves that no member lists. The first member's leaves follow, in its order."""

    single: bool
    candidates: Ints  # by document and place; padded with the root
    present: Bools  # the same shape: which places count
    scores: Floats  # by member, document and place. One more member stands for the offset

    @classmethod
    def of(cls, rankings: Sequence[Ranking], tree: Tree, single: bool) -> Self:
        """The rankings are of one shape."""
        leaves, chances = map(np.array, zip(*rankings, strict=True))
        members, rows, width = leaves.shape
        candidates = np.zeros((rows, 1 + min(members * width, len(tree.leaves))), dtype=np.int32)
        scores = np.zeros((members + 1, *candidates.shape), dtype=np.float32)
        align_rankings(leaves, chances, tree, single, borrowed_zeros(len(tree.parent)), candidates, scores)
        present = candidates != ROOT
        if single:
            present[:, 0], scores[-1, :, 0] = present.sum(axis=1) < len(tree.leaves), 1
        else:
            scores[-1] = 1
        return cls(single, candidates, present, scores)

    @classmethod
    def of_guesses(cls, online: Ranking, members: Sequence[Ranking], tree: Tree, single: bool) -> Self:
        """What was kept of the online model's ranking may be narrower than those of the other members."""
        width, kept = members[0].leaves.shape[1], online.leaves.shape[1]
        leaves = np.hstack([online.leaves, np.zeros((len(online.leaves), width - kept), np.int32)])
        padded = Ranking(leaves, online.probabilities.take(np.arange(width), axis=1, mode="clip"))
        return cls.of([padded, *members], tree, single)

    def keep_to(self, allowed: Bools, tree: Tree) -> None:
        """Leaves out the candidates that are not allowed, which is given by node."""
        present = self.present
        present[:, 1:] &= allowed[self.candidates[:, 1:]]
        if self.single:
            present[:, 0] = present[:, 1:].sum(axis=1) < max(allowed[tree.leaves].sum(), 1)

    def weigh(self, weights: Floats) -> Floats:
        """A product of the members' chances, or of their odds, each to the power of its weight."""
        scores = np.einsum("m,mdp->dp", weights, self.scores)
        if not self.single:
            return self._chances(scores)
        scores[~self.present] = -1e9
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def with_chances(self, chances: Floats, leaves: Ints, own: Floats) -> Floats:
        """Some of each row's candidates, the `leaves`, get their `own` chances in place of the others."""
        places = np.empty_like(leaves)
        find_places(self.candidates, leaves, places)
        placed, where = np.zeros_like(chances), np.zeros_like(self.present)
        cells = np.arange(len(leaves))[:, None], places
        placed[cells], where[cells] = own, places > 0
        if self.single and (where & ~self.present).any():  # those that are allowed keep their joint share
            is_cut, where = (where & ~self.present).any(axis=1, keepdims=True), where & self.present
            before, after = ((side * where).sum(axis=1, keepdims=True) for side in (chances, placed))
            placed = np.where(is_cut, placed / after.clip(min=1e-30) * before, placed)
        return overruled(chances, placed, where, self.single)

    def calibrate(self, chances: Floats, curve: Floats) -> Floats:
        """`curve` says what the logits at the `KNOTS` are really worth. It rises, so the order stays."""
        if self.single:  # `keep_to` may have left some out
            chances = chances * self.present
            chances /= chances.sum(axis=1, keepdims=True).clip(min=1e-30)
        calibrated = self._chances(np.interp(logits(chances), KNOTS, curve).astype(np.float32))
        return calibrated / calibrated.sum(axis=1, keepdims=True) if self.single else calibrated

    def _chances(self, logits: Floats) -> Floats:
        return np.asarray(self.present / (1 + np.exp(-logits.clip(-40, 40))))


def overruled(chances: Floats, own: Floats, where: Bools, single: bool) -> Floats:
    """`own` has the last word in some cells. Under a single label the others make room."""
    if single:
        left = (1 - (own * where).sum(axis=1)).clip(min=0) / (chances * ~where).sum(axis=1).clip(min=1e-30)
        chances = chances * ~where * np.where(where.any(axis=1), left, 1)[:, None]
    return np.where(where, own, chances)


def logits(chances: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(chances, 1e-17) / np.maximum(1 - chances, 1e-7)))
