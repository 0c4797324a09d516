"""Estimates how reliable each source is, from predictions made before its answers, and weighs them by it."""

from typing import NamedTuple

import numpy as np

from stream_xml._arrays.types import Bools, Doubles, Floats
from stream_xml._jit.compiler import tight_kernel
from stream_xml.tasks.classification._kernels.replay import ReplayBuffer

SOURCES = 256  # more than this share their places
_MEMORY, ENOUGH = 1000.0, 50.0  # answers
_RUNNER_UP = 0.3  # of an honest source's misses, at least this share name the model's second guess
_SHARPNESS, _LEAST = 4, 0.01  # a wrong answer does more harm than a right one does good
_STEP = 1.25  # the least factor by which a weight changes, since a change visits every row


class Trust(NamedTuple):
    """All are by source."""

    tallies: Doubles  # its recent answers that named the first guess, the second, and neither
    weights: Floats  # the factor on the weight of each row that it answered last
    is_overruled: Bools  # whether the user has set its weight


@tight_kernel
def tally(trust: Trust, source: int, rank: int, is_far: bool, chance: float) -> None:
    """`chance` is how often a random answer names the second guess, which says nothing for its source."""
    for each in range(3):
        trust.tallies[source, each] *= 1 - 1 / _MEMORY
    trust.tallies[source, rank] += 1
    if rank == 2:
        luck = min(chance, 0.1, trust.tallies[source, 1])
        trust.tallies[source, 1] -= luck
        trust.tallies[source, 2] += luck
    elif rank == 1 and is_far:  # among few labels, any wrong answer is likely to be the second guess
        luck = chance / max(1 - chance, chance)
        trust.tallies[source, 1] -= luck
        trust.tallies[source, 2] += luck


@tight_kernel
def reliability(tallies: Doubles) -> float:
    """The share of a source's answers that seem right, though it may get only the hard documents."""
    count, misses = tallies[0] + tallies[1] + tallies[2], tallies[1] + tallies[2]
    unexplained = misses - tallies[1] / _RUNNER_UP - 2 * np.sqrt(misses)
    return float(1 - max(unexplained, 0.0) / count) if count >= ENOUGH else 1.0


@tight_kernel
def reweigh(trust: Trust, buffer: ReplayBuffer, rows: int) -> None:
    """A weight is relative to the best source's, so a lone source keeps its own however noisy it is."""
    best = _LEAST
    for source in range(SOURCES):
        tallies = trust.tallies[source]
        if tallies[0] + tallies[1] + tallies[2] >= ENOUGH:
            best = max(best, reliability(tallies))
    for source in range(SOURCES):
        old, new = (
            trust.weights[source],
            max(min(reliability(trust.tallies[source]) / best, 1.0) ** _SHARPNESS, _LEAST),
        )
        new = 1.0 if trust.is_overruled[source] or new * _STEP > 1 else new
        if new > old * _STEP or old > new * _STEP or (new == 1 and old < 1):
            trust.weights[source] = new
            for row in range(rows):
                if buffer.sources[row] == source and buffer.spans[row, 0] < buffer.spans[row, 1]:
                    buffer.weights[row] *= np.float32(new / old)
