"""The AdaGrad step on the linear weights."""

from typing import NamedTuple

import numpy as np

from stream_xml._kernels.arrays import Floats, Ints
from stream_xml._kernels.compiler import tight_kernel
from stream_xml._kernels.index import Sums
from stream_xml._kernels.index_ascent import ascend_index
from stream_xml._kernels.linear import DENSE_NODES, Weights, row_of
from stream_xml._kernels.machine import prefetch
from stream_xml._kernels.moves import Moves
from stream_xml._kernels.tree import ROOT, Tree
from stream_xml._kernels.tuning import Tuning
from stream_xml._kernels.vocabulary import Vector


class Squares(NamedTuple):
    """AdaGrad's sums of squared gradients, each beside its weight."""

    cells: Floats
    biases: Floats
    slots: Floats


@tight_kernel
def gather_moves(tree: Tree, active: Ints, gradient: Floats, negligible: float, moves: Moves) -> int:
    """Sums the leaves' gradient up the tree, and lists the nodes where it is worth a step."""
    count, siblings = 0, np.float32(0)
    for place in range(len(active) if len(tree.inner) > 1 else 0):
        node = tree.parent[np.uint32(active[place])]
        siblings += gradient[place]
        if place + 1 < len(active) and tree.parent[np.uint32(active[place + 1])] == node:
            continue
        while node != ROOT:
            if not moves.places[node]:
                moves.nodes[count], moves.steps[count] = node, 0
                count += 1
                moves.places[node] = count
            moves.steps[moves.places[node] - 1] += siblings
            node = tree.parent[node]
        siblings = np.float32(0)
    inner, count = count, 0
    for move in range(inner):
        moves.places[moves.nodes[move]] = 0
        moves.nodes[count], moves.steps[count] = moves.nodes[move], moves.steps[move]
        count += abs(moves.steps[move]) > negligible
    for place in range(len(active)):
        if abs(gradient[place]) > negligible:
            moves.nodes[count], moves.steps[count] = active[place], gradient[place]
            count += 1
    return count


@tight_kernel
def ascend(
    weights: Weights,
    squares: Squares,
    vector: Vector,
    moves: Moves,
    count: int,
    importance: float,
    tuning: Tuning,
    sums: Sums,
) -> None:
    """One step on the features' weights, for the first `count` moves, which `importance` has scaled."""
    rate, damping, size = np.float32(tuning.rate), np.float32(tuning.damping), vector.sizes[1]
    for feature in range(size if count else 0):
        prefetch(squares.cells, row_of(vector.keys[feature]) + min(moves.nodes[0], DENSE_NODES))
    sparse = 0
    for move in range(count):
        node, step = moves.nodes[move], moves.steps[move]
        if node >= DENSE_NODES:
            moves.nodes[sparse], moves.steps[sparse] = node, step
            sparse += 1
            continue
        for feature in range(size):
            cell = np.uint64(row_of(vector.keys[feature]) + node)
            slope = step * vector.values[feature]
            squares.cells[cell] += slope * slope
            weights.cells[cell] += rate * slope / np.sqrt(damping + squares.cells[cell])
    if sparse:
        ascend_index(weights.sparse, squares.slots, vector, moves, sparse, importance, tuning, sums)


@tight_kernel
def ascend_biases(weights: Weights, squares: Squares, active: Ints, gradient: Floats, rate: float) -> None:
    for place in range(len(active)):
        leaf = np.uint32(active[place])
        squares.biases[leaf] += gradient[place] ** 2
        weights.biases[leaf] += (
            np.float32(rate) * gradient[place] / np.sqrt(np.float32(1) + squares.biases[leaf])
        )
