"""How good a learner's model is, from the held-out predictions that its precision targets rest on."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from stream_xml._arrays.types import Bools
from stream_xml.evaluation.intervals import Proportion
from stream_xml.events.predictions import Request
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.tree import ROOT
from stream_xml.learner.model import Model
from stream_xml.precision.bound import Counts, precisions
from stream_xml.precision.reliability import bins_of
from stream_xml.tasks.classification.guarantee import Guarantee

FEWEST_JUDGED = 30  # with fewer, an estimate mostly repeats the model's own scores
_MOST_WEAK, _MOST_CONFUSIONS = 6, 3


class Estimate(Struct):
    """A share, with its 95% interval."""

    low: float
    value: float
    high: float


class Automation(Struct):
    """Until the answers can support the target, `needed` is about how many more it takes."""

    target: float
    share: Estimate | None  # of documents, that get a leaf
    precision: Estimate | None  # of those leaves
    needed: int
    is_within_reach: bool  # or else `needed` is the least


class WeakLabel(Struct):
    label: str
    documents: int
    missed: int
    taken_for: dict[str, int]


class _Verdicts(NamedTuple):
    """By document, on its best label."""

    is_right: Bools
    is_wrong: Bools


def judged(model: Model) -> int:
    return int(np.logical_or(*_verdicts(model)).sum())


def accuracy(model: Model) -> Estimate | None:
    """How often the best label is right. People answer the doubtful documents, so it corrects for that."""
    known, (is_right, is_wrong) = _guarantee(model).known, _verdicts(model)
    if (is_right | is_wrong).sum() < FEWEST_JUDGED:
        return None
    bins = bins_of(known.held_out.probabilities[:, 0].astype(np.float64))
    counts = Counts.of(bins, is_right, is_wrong, known.weights.astype(np.float64))
    shares = precisions(counts.curves(), counts.expected)[:, 0]
    return Estimate(*np.quantile(shares, [0.025, 0.5, 0.975]).round(4).tolist())


def automation(model: Model, target: float) -> Automation:
    guarantee = _guarantee(model)
    cuts, (_, leaves, chances) = guarantee.cuts(Request(precision=target)), guarantee.known.held_out
    [support], weights = cuts.supports, guarantee.known.weights.astype(np.float64)
    if not support.precision or not weights.any():
        return Automation(target, None, None, support.needed, support.is_within_reach)
    passes = (leaves != ROOT) & (chances >= cuts.scores[leaves])
    is_tagged = passes.any(axis=1) if model.predictor.is_multi else passes[:, 0]
    share, size = weights @ is_tagged / weights.sum(), weights.sum() ** 2 / (weights @ weights)
    low, high = Proportion(round(share * size), round(size)).interval
    return Automation(target, Estimate(low, float(share), high), Estimate(*support.precision), 0, True)


def weak_labels(model: Model) -> list[WeakLabel]:
    """Those that are surest to be missed often."""
    known, taxonomy, is_wrong = _guarantee(model).known, model.taxonomy, _verdicts(model).is_wrong
    (starts, entries), (_, leaves, chances) = known.evidence, known.held_out
    missed: dict[int, Proportion] = defaultdict(Proportion)
    taken_for: dict[int, Counter[str]] = defaultdict(Counter)
    for row in np.flatnonzero(known.is_served & (np.diff(starts) > 0) & (leaves[:, 0] != ROOT)).tolist():
        clauses, best = (
            Evidence.decoded(entries[starts[row] : starts[row + 1]].tolist()).clauses,
            leaves[row, 0],
        )
        found = {best, *(leaves[row, chances[row] >= 0.3] if model.predictor.is_multi else ())}
        for node in {own[0] for own in clauses if len(own) == 1 and taxonomy.is_leaf(own[0])}:
            missed[node].add(node not in found)
            if node not in found and is_wrong[row]:
                taken_for[node][taxonomy.label(int(best))] += 1
    weakest = sorted((node for node in missed if missed[node].hits > 1), key=lambda n: -missed[n].interval[0])
    return [
        WeakLabel(
            taxonomy.label(node),
            missed[node].total,
            missed[node].hits,
            dict(taken_for[node].most_common(_MOST_CONFUSIONS)),
        )
        for node in weakest[:_MOST_WEAK]
    ]


def _guarantee(model: Model) -> Guarantee:
    guarantee = model.predictor.guarantee
    assert isinstance(guarantee, Guarantee)
    return guarantee


def _verdicts(model: Model) -> _Verdicts:
    guarantee = _guarantee(model)
    best = guarantee.known.held_out.leaves[:, 0].astype(np.int64)
    counts = guarantee.known.is_served & (best != ROOT)
    return _Verdicts._make(own & counts for own in guarantee.judge(np.arange(len(best)), best))
