"""One linear model for each leaf, fitted to convergence and kept sparse."""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.topk import add_sparse_product
from stream_xml._arrays.types import Floats, Ints
from stream_xml._jit.intrinsics import OCTET
from stream_xml._jit.random import seeded
from stream_xml.errors import SnapshotError
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.dense import best_of
from stream_xml.scorers.refit._kernels.hinge import DualProblem, solve_dual
from stream_xml.scorers.refit._kernels.label_matrix import NO, UNKNOWN, YES
from stream_xml.scorers.refit.label_matrix import LabelMatrix
from stream_xml.scorers.sparse import owners_of, with_constant
from stream_xml.scorers.stored import stored_array, stored_rows
from stream_xml.scorers.threads import map_tasks

BLOCK = 32  # leaves fitted together
_PASSES = 10
_TOLERANCE = 0.02
_BIAS = 0.5
_LEAST_WEIGHT = 0.005
_MOST_WEIGHTS = 6_000_000
_PSEUDO_LABEL_WEIGHT = 0.5
_NAME_WEIGHT = 3.0
_SCORED_CELLS = 1 << 20


class TrainingSet(NamedTuple):
    """The rows of `inputs` are those of the label matrix. Any that follow are the leaves' names."""

    inputs: SparseRows
    columns: int
    matrix: LabelMatrix
    pseudo_labels: Floats | None
    cost: float  # of a miss, against the size of the weights


class OneVsRest(NamedTuple):
    single: bool
    leaves: Ints
    weights: SparseRows  # by column: places in `leaves`
    biases: Floats

    @classmethod
    def fit(cls, training: TrainingSet, seed: int, threads: int) -> Self:
        matrix, bias = training.matrix, training.columns
        # A lone block would leave cores idle, and its two halves take no longer.
        step = BLOCK if len(matrix.leaves) > BLOCK else BLOCK // 2
        fit_block = partial(_fit_block, training, with_constant(training.inputs, bias, _BIAS), seed, step)
        nothing = *_largest(np.empty((0, 0), dtype=np.float32), 0, 0), np.zeros(0, dtype=np.float32)
        blocks = map_tasks(fit_block, range(0, len(matrix.leaves), step), threads)
        owners, places, sizes, biases = (np.concatenate(side) for side in zip(nothing, *blocks, strict=True))
        order = np.argsort(owners, kind="stable")
        weights = SparseRows(np.searchsorted(owners[order], np.arange(bias + 1)), places[order], sizes[order])
        return cls(matrix.single, matrix.leaves, weights, biases)

    def rank(self, inputs: SparseRows, top: int) -> Ranking:
        count, step = len(inputs.starts) - 1, _SCORED_CELLS // max(len(self.leaves), 1)
        ranking = Ranking(np.zeros((count, top), dtype=np.int32), np.zeros((count, top), dtype=np.float32))
        steepness = 2 + math.log(len(self.leaves) + 1) if self.single else 4  # from a margin to a logit
        for first in range(0, count if len(self.leaves) else 0, step):
            scores = np.repeat(self.biases[None], min(step, count - first), axis=0)
            add_sparse_product(inputs._replace(starts=inputs.starts[first:]), self.weights, scores)
            best = best_of(scores, top)
            odds = np.exp(steepness * scores.clip(-6, 6))
            chosen = odds[np.arange(len(best))[:, None], best]
            chosen /= odds.sum(axis=1, keepdims=True) if self.single else 1 + chosen
            place = np.s_[first : first + step, : best.shape[1]]
            ranking.leaves[place], ranking.probabilities[place] = self.leaves[best], chosen
        return ranking

    def to_part(self) -> Part:
        return {"single": self.single, "leaves": self.leaves, "biases": self.biases, **self.weights._asdict()}

    @classmethod
    def from_part(cls, part: Part, columns: int) -> Self:
        leaves = stored_array(part, "leaves", np.int32, 1)
        biases = stored_array(part, "biases", np.float32, 1)
        if len(biases) != len(leaves):
            raise SnapshotError("The arrays of a stored linear scorer do not fit each other.")
        return cls(bool(part["single"]), leaves, stored_rows(part, columns, len(leaves)), biases)


def _fit_block(
    training: TrainingSet, inputs: SparseRows, seed: int, step: int, first: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """The largest weights of `step` leaves, and their biases. `inputs` have the constant feature."""
    matrix, bias, starts = training.matrix, training.columns, training.inputs.starts
    block = slice(first, min(first + step, len(matrix.leaves)))
    width = block.stop - first
    costs = np.zeros((len(starts) - 1, step if width > OCTET else OCTET), dtype=np.float32)
    costs[: len(matrix.rows), :width] = _costs(training, block)
    names = costs[len(matrix.rows) :, :width]
    names[:] = (np.diff(starts)[len(matrix.rows) :, None] > 0) * -training.cost
    names[block] *= np.where(np.eye(width)[: len(names)], -_weight_of_yes(matrix), 1)
    problem = DualProblem(costs, np.zeros_like(costs), np.zeros((bias + 1, costs.shape[1]), dtype=np.float32))
    _start_at_names(problem.weights, training, block)
    solve_dual(inputs, problem, _PASSES, _TOLERANCE, seeded(seed))
    most = _MOST_WEIGHTS * width // len(matrix.leaves)
    return *_largest(problem.weights[:bias, :width], first, most), problem.weights[bias, :width] * _BIAS


def _start_at_names(weights: Floats, training: TrainingSet, block: slice) -> None:
    """Weights shrink towards where they start, so a rare label relies on the words of its name."""
    starts, columns, values = training.inputs
    starts = starts[len(training.matrix.rows) :][block.start : block.stop + 1]
    if len(starts) > 1:
        owners, entries = owners_of(starts), slice(starts[0], starts[-1])
        lengths = np.sqrt(np.bincount(owners, values[entries] ** 2)).clip(min=1e-9)
        weights[columns[entries], owners] = _NAME_WEIGHT * values[entries] / lengths[owners]


def _costs(training: TrainingSet, block: slice) -> Floats:
    """What a miss costs in each cell: above zero for a yes, below for a no."""
    matrix = training.matrix
    cells, yes = matrix.cells[:, block], _weight_of_yes(matrix)
    costs = np.where(cells == YES, np.float32(yes), cells)
    if training.pseudo_labels is not None:
        pseudo_labels, best = (
            training.pseudo_labels[:, block],
            training.pseudo_labels.max(axis=1, keepdims=True),
        )
        pseudo_costs = _PSEUDO_LABEL_WEIGHT * np.where(
            pseudo_labels >= 0.9 * best, yes * pseudo_labels, -best
        )
        costs = np.where(matrix.sure()[:, None], costs, pseudo_costs)
    elif not matrix.single:
        # Where noes were not given, enough unknown cells stand in for them to bring the leaf to its share.
        noes, unknowns, yeses = (np.count_nonzero(cells == state, axis=0) for state in (NO, UNKNOWN, YES))
        missing = yeses / matrix.shares[block].clip(min=1e-9) - yeses - noes
        costs = np.where(
            cells == UNKNOWN, -(missing / unknowns.clip(min=1)).clip(0, 0.5).astype(np.float32), costs
        )
    return np.asarray(costs * (training.cost * matrix.weights[:, None]))


def _weight_of_yes(matrix: LabelMatrix) -> float:
    """The more leaves there are, the more each one's noes outnumber its yeses."""
    return float(np.clip(np.log2(len(matrix.leaves)) / 2, 1, 4 if matrix.single else 2))


def _largest(weights: Floats, first: int, most: int) -> tuple[Ints, Ints, Floats]:
    """Up to `most` weights, each with its column and its leaf's place."""
    owners, places = np.nonzero(np.abs(weights) > _LEAST_WEIGHT)
    sizes = weights[owners, places]
    kept = np.sort(np.argpartition(-np.abs(sizes), most)[:most]) if len(sizes) > most else slice(None)
    return owners[kept].astype(np.int32), (places[kept] + first).astype(np.int32), sizes[kept]
