"""The retained documents that have no label, or only a branch, and how far the model overrates them.

It has trained itself on its own guesses for them, so they score higher than new documents, without being
right more often. A cut is for new documents, so their scores are first put back on that scale.
"""

from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import require, stored
from stream_xml._arrays.types import Floats, Ints
from stream_xml.precision.held_out import short_fingerprints

_QUANTILES = np.linspace(0.01, 0.99, 50)


class Seen(NamedTuple):
    prints: Ints = np.zeros(0, np.int32)  # sorted
    scores: Floats = np.zeros(0, np.float32)  # quantiles of some of them
    held_out: Floats = np.zeros(0, np.float32)  # the same quantiles, from when they were not learned

    @classmethod
    def of(cls, prints: Ints, scores: Floats, held_out: Floats) -> Self:
        now, then = (np.quantile(own, _QUANTILES).astype(np.float32) for own in (scores, held_out))
        return cls(np.sort(prints), now, np.minimum(now, then))

    def deflated(self, terms: SparseRows, probabilities: Floats) -> Floats:
        """Both are by document."""
        prints, best = short_fingerprints(terms, np.arange(len(probabilities))), probabilities[:, 0]
        is_seen = self.prints.take(np.searchsorted(self.prints, prints), mode="clip") == prints
        fair = np.interp(best, np.append(0, self.scores), np.append(0, self.held_out))
        factors = np.where(is_seen, fair / best.clip(min=1e-9), 1)
        return np.asarray(probabilities * factors[:, None], np.float32)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        scores, held_out = (stored(part, name, cls().scores, below=2) for name in ("scores", "held_out"))
        require(len(scores) == len(held_out), "quantiles of scores differ in number")
        return cls(stored(part, "prints", cls().prints), scores, held_out)
