"""Precision, recall and nDCG at k, plain and propensity-scored, as extreme classification reports them."""

import math
from collections import defaultdict
from collections.abc import Sequence

from stream_xml.evaluation.frequencies import Frequencies
from stream_xml.evaluation.intervals import Proportion, ratio

CUTS = (1, 3, 5)
MEASURES = ("p", "r", "ndcg", "psp", "psndcg")
_DISCOUNTS = [1 / math.log2(rank + 2) for rank in range(max(CUTS))]


class RankingQuality:
    """The propensity-scored figures are shares of the best that any ranking could score."""

    def __init__(self) -> None:
        self.documents = 0
        self._gained: dict[tuple[str, int], float] = defaultdict(float)
        self._possible: dict[tuple[str, int], float] = defaultdict(float)

    @property
    def top_label(self) -> Proportion:
        return Proportion(int(self._gained["p", 1]), int(self._possible["p", 1]))

    def add_hits(self, hits: Sequence[bool | None]) -> None:
        """Whether each ranked label is right, or None if that is unknown. An empty rank counts as a miss."""
        self.documents += 1
        for cut in CUTS:
            self._add("p", cut, hits[:cut].count(True), cut - hits[:cut].count(None))

    def add_gains(self, ranked: Sequence[int], true: set[int], learned: Frequencies | None) -> None:
        """Recall, nDCG and the propensity-scored figures need the whole list of a document's true labels."""
        worth = {node: learned.inverse_propensity(node) if learned else 0.0 for node in true}
        gains, best = [worth.get(node, 0.0) for node in ranked], sorted(worth.values(), reverse=True)
        hits = [node in true for node in ranked]
        for cut in CUTS if true else ():
            ideal = sum(_DISCOUNTS[: min(cut, len(true))])
            self._add("r", cut, sum(hits[:cut]) / len(true), 1)
            self._add("ndcg", cut, _discounted(hits[:cut]) / ideal, 1)
            self._add("psp", cut, sum(gains[:cut]), sum(best[:cut]))
            self._add("psndcg", cut, _discounted(gains[:cut]) / ideal, _discounted(best[:cut]) / ideal)

    def figures(self) -> dict[str, float | None]:
        return {
            f"{name}@{cut}": ratio(self._gained[name, cut], self._possible[name, cut])
            for name in MEASURES
            for cut in CUTS
        }

    def _add(self, name: str, cut: int, gained: float, possible: float) -> None:
        self._gained[name, cut] += gained
        self._possible[name, cut] += possible


def _discounted(gains: Sequence[float]) -> float:
    return sum(gain * discount for gain, discount in zip(gains, _DISCOUNTS, strict=False))
