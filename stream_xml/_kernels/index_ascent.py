"""The AdaGrad step on the weights in the index."""

import numpy as np

from stream_xml._kernels.arrays import Floats
from stream_xml._kernels.compiler import tight_kernel
from stream_xml._kernels.index import NODE_BITS, Index, Sums, entry_of, list_slots, weakest_slot, width_of
from stream_xml._kernels.moves import Moves
from stream_xml._kernels.tuning import Tuning
from stream_xml._kernels.vocabulary import Vector

_FOUNDING_STEP = 0.1  # times the document's weight


@tight_kernel
def ascend_index(
    index: Index,
    squares: Floats,
    vector: Vector,
    moves: Moves,
    count: int,
    importance: float,
    tuning: Tuning,
    sums: Sums,
) -> None:
    """Every entry that exists moves. Only a large step up makes new ones."""
    rate, damping = np.float32(tuning.rate), np.float32(tuning.damping)
    for move in range(count):
        moves.places[moves.nodes[move]], moves.seen[move] = move + 1, -1
    for feature in range(vector.sizes[1]):
        key, value, documents = vector.keys[feature], vector.values[feature], vector.counts[feature]
        width = width_of(documents)
        for place in range(list_slots(index, key, width, sums.slots)):
            slot = np.uint32(sums.slots[place])
            move = moves.places[np.uint32(index.entries[slot] & NODE_BITS)] - 1
            if move >= 0:
                moves.seen[move], slope = feature, moves.steps[move] * value
                squares[slot] += slope * slope
                index.weights[slot] += rate * slope / np.sqrt(damping + squares[slot])
        for move in range(count):
            if moves.steps[move] > _FOUNDING_STEP * importance and moves.seen[move] != feature:
                free, slope = weakest_slot(index, key, width, moves.nodes[move]), moves.steps[move] * value
                weight = rate * slope / np.sqrt(damping + slope * slope)
                # A feature never seen before may never come again, so it takes only a free slot.
                if abs(weight) * (2 if documents else 0) >= abs(index.weights[free]):
                    index.entries[free], index.weights[free] = entry_of(key, moves.nodes[move]), weight
                    squares[free] = slope * slope
    for move in range(count):
        moves.places[moves.nodes[move]] = 0
