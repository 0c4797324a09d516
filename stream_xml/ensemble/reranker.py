"""The blend's second stage: a small network that corrects the scores of a document's best candidates.

It sees what each member says of a candidate, how common the label is, how well it goes with the other
candidates, and whatever else the scorers describe, such as how much of its name is in the document.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import require
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml.ensemble._kernels import run_network
from stream_xml.ensemble.candidates import CandidateMatrix, logits
from stream_xml.ensemble.cooccurrence import Cooccurrence
from stream_xml.features.extract import Documents
from stream_xml.labels.tree import ROOT
from stream_xml.scorers.base import Scorer
from stream_xml.scorers.corpus import NO_DOCUMENTS
from stream_xml.scorers.dense import best_of
from stream_xml.scorers.stored import stored_array

FOLDS = 4  # networks, each fitted without a part of the documents. Their mean serves
_RERANKED = 24  # candidates


class Pairs(NamedTuple):
    """By document and each of its best candidates."""

    single: bool
    places: Ints  # in the candidate matrix
    leaves: Ints  # padded with the root
    chances: Floats  # by the first stage
    inputs: Floats  # with one more axis

    @classmethod
    def of(
        cls,
        matrix: CandidateMatrix,
        weights: Floats,
        cooccurrence: Cooccurrence,
        scorers: Iterable[Scorer],
        documents: Documents,
    ) -> Self:
        everything = matrix.weigh(weights)[:, 1:].copy()
        rows, places = np.arange(len(everything))[:, None], 1 + best_of(everything, _RERANKED)
        leaves, chances = matrix.candidates[rows, places], everything[rows, places - 1]
        first, ones = logits(chances), np.ones_like(chances)
        inputs = [
            ones,
            first,
            chances,
            ones * first[:, :1],
            ones * np.log(chances.sum(1, keepdims=True) + 1e-6),
        ]
        is_leaf = matrix.candidates != ROOT
        for member, scores in enumerate(matrix.scores[:-1]):
            own, lowest = scores[rows, places], scores.min(axis=1, where=is_leaf, initial=40, keepdims=True)
            inputs += own, own > lowest
            if member:  # the online model's is nearly the first stage's own
                inputs.append(np.exp(own - own.max(axis=1, where=leaves != ROOT, initial=-40, keepdims=True)))
        described = (scorer.describe(documents, leaves) for scorer in scorers)
        stacked = np.dstack([*inputs, cooccurrence.describe(leaves, chances), *described])
        return cls(matrix.single, places, leaves, chances, stacked * (leaves != ROOT)[..., None])

    @staticmethod
    def count_inputs(scorers: Iterable[Scorer]) -> int:
        nothing = NO_DOCUMENTS, np.zeros((0, 1), np.int32)
        return 12 + sum(3 + scorer.describe(*nothing).shape[2] for scorer in scorers)


def corrected(chances: Floats, corrections: Floats, single: bool) -> Floats:
    """Multiplies the odds by the exponentials. Under a single label, the other leaves keep theirs."""
    odds = chances * np.exp(corrections.clip(-30, 30))
    if single:
        rest = (1 - chances.sum(axis=-1, keepdims=True)).clip(min=1e-7)
        return np.asarray(odds / (odds.sum(axis=-1, keepdims=True) + rest))
    return np.asarray(odds / (odds + (1 - chances).clip(min=1e-7)))


class Network(NamedTuple):
    """One layer of rectified units."""

    bounds: Floats  # the lowest and the highest of each input in fitting, beyond which it knows nothing
    hidden: Floats  # by input and unit
    output: Floats  # by unit

    def __call__(self, inputs: Floats) -> Floats:
        rows = inputs.clip(*self.bounds).reshape(-1, len(self.hidden))
        out = np.empty(len(rows), np.float32)
        run_network(rows, self.hidden, self.output, np.empty_like(self.output), out)
        return out.reshape(inputs.shape[:-1])

    def without(self, fold: int) -> Self:
        """The one of the networks that has not seen this fold."""
        units = slice(*(len(self.output) // FOLDS * edge for edge in (fold, fold + 1)))
        return self._replace(hidden=self.hidden[:, units].copy(), output=FOLDS * self.output[units])


class Reranker(NamedTuple):
    cooccurrence: Cooccurrence
    network: Network

    def chances(self, pairs: Pairs, folds: Longs | None = None) -> Floats:
        """Given the documents' folds, each is judged by the network that has not seen it."""
        if folds is None:
            return corrected(pairs.chances, self.network(pairs.inputs), pairs.single)
        corrections = np.empty_like(pairs.chances)
        for fold in range(FOLDS):
            corrections[folds == fold] = self.network.without(fold)(pairs.inputs[folds == fold])
        return corrected(pairs.chances, corrections, pairs.single)

    def to_part(self) -> Part:
        return {**self.cooccurrence.to_part(), **self.network._asdict()}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        bounds, hidden = (stored_array(part, name, np.float32, 2) for name in ("bounds", "hidden"))
        output = stored_array(part, "output", np.float32, 1)
        fits = bounds.shape == (2, len(hidden)) and hidden.shape[1] == len(output)
        require(fits, "layers of the reranker do not fit each other")
        return cls(Cooccurrence.from_part(part), Network(bounds, hidden, output))
