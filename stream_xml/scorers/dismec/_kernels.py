"""Fits one label's linear model to its examples, and to the few other documents that it would mistake.

The loss is the squared hinge, and the bias is fixed at -1. So a document that shares no weighted feature
with the examples has no loss, and those that have one can be found in an inverted index.
"""

from typing import NamedTuple

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.types import Bools, Floats, Ints
from stream_xml._jit.compiler import kernel, tight_kernel
from stream_xml._jit.intrinsics import prefetch
from stream_xml._jit.random import RandomState, below


class Problem(NamedTuple):
    documents: SparseRows
    by_column: SparseRows  # their inverted index
    costs: Floats  # by document: of mistaking it, for a label that has no answer on it
    answers: SparseRows  # by label: documents, and what a miss costs: above 0 for a yes, below for a no


class Effort(NamedTuple):
    rounds: int  # of searching for mistakes, and fitting again
    passes: int  # in each
    mistakes: float  # that a round adds, for a label with one example
    budget: float  # entries of the index that it reads, likewise
    growth: float  # the power of the number of examples, by which those two grow


class Scratch(NamedTuple):
    """All 0 between labels, except `touched`."""

    numbers: Ints  # by column: its number among the label's features, from 1
    is_active: Bools  # by document
    sums: Floats  # by document
    touched: Ints


@kernel
def fit_labels(
    problem: Problem,
    effort: Effort,
    labels: Ints,
    most: Ints,
    least: float,
    scratch: Scratch,
    random: RandomState,
) -> SparseRows:
    """By label: up to its `most` weights, of those that are larger than `least`."""
    starts = np.zeros(len(labels) + 1, np.int64)
    columns, values = np.empty(most.sum(), np.int32), np.empty(most.sum(), np.float32)
    for place, label in enumerate(labels):
        own, weights = _fit(problem, effort, label, scratch, random)
        sizes, count = np.abs(weights), starts[place]
        bar = max(_exceeded_by(sizes, most[place]), least)
        for feature in range(len(own)):
            if sizes[feature] > bar:
                columns[count], values[count] = own[feature], weights[feature]
                count += 1
        starts[place + 1] = count
    return SparseRows(starts, columns[: starts[-1]].copy(), values[: starts[-1]].copy())


@kernel
def _fit(
    problem: Problem, effort: Effort, label: int, scratch: Scratch, random: RandomState
) -> tuple[Ints, Floats]:
    """The columns that its examples have, and their weights."""
    documents, span = (
        problem.documents,
        slice(problem.answers.starts[label], problem.answers.starts[label + 1]),
    )
    answered, answers = problem.answers.columns[span], problem.answers.values[span]
    examples = answered[answers > 0]
    columns = _number_columns(documents, examples, scratch.numbers)
    scale = len(examples) ** effort.growth
    step = int(effort.mistakes * scale)
    room = len(answered) + effort.rounds * step
    active, costs, duals = np.empty(room, np.int32), np.empty(room, np.float32), np.zeros(room, np.float32)
    rows = SparseRows(np.zeros(room + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
    weights, size, copied = np.zeros(len(columns), np.float32), len(answered), 0
    for place in range(size):
        active[place], costs[place], scratch.is_active[answered[place]] = (
            answered[place],
            answers[place],
            True,
        )
    for turn in range(effort.rounds + 1):
        if turn:
            count = _search(problem.by_column, columns, weights, effort.budget * scale, scratch)
            size += _take_highest(scratch, count, active[size : size + step])
            for place in range(copied, size):
                costs[place] = -problem.costs[active[place]]
        rows, copied = _extended(rows, documents, active[:size], copied, scratch.numbers), size
        solve(rows, costs[:size], duals, weights, effort.passes, random)
    for document in active[:size]:
        scratch.is_active[document] = False
    for column in columns:
        scratch.numbers[column] = 0
    return columns, weights


@kernel
def _number_columns(documents: SparseRows, examples: Ints, numbers: Ints) -> Ints:
    columns, count = np.empty(min(_entries(documents, examples), len(numbers)), np.int32), 0
    for document in examples:
        for column in documents.columns[documents.starts[document] : documents.starts[document + 1]]:
            if not numbers[column]:
                columns[count], numbers[column] = column, count + 1
                count += 1
    return columns[:count]


@tight_kernel
def _entries(documents: SparseRows, rows: Ints) -> int:
    count = 0
    for row in rows:
        count += documents.starts[row + 1] - documents.starts[row]
        prefetch(documents.columns, documents.starts[row])
        prefetch(documents.values, documents.starts[row])
    return count


@kernel
def _extended(
    rows: SparseRows, documents: SparseRows, active: Ints, copied: int, numbers: Ints
) -> SparseRows:
    """With the further active documents, of which only the label's own features count."""
    count = rows.starts[copied]
    room = count + _entries(documents, active[copied:]) + 1
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    for entry in range(np.uint64(count)):
        columns[entry], values[entry] = rows.columns[entry], rows.values[entry]
    for place in range(copied, len(active)):
        first, end = documents.starts[active[place]], documents.starts[active[place] + 1]
        for entry in range(np.uint64(first), np.uint64(end)):
            number = numbers[np.uint32(documents.columns[entry])]
            columns[np.uint64(count)], values[np.uint64(count)] = number - 1, documents.values[entry]
            count += number > 0
        rows.starts[place + 1] = count
    return SparseRows(rows.starts, columns, values)


@kernel
def solve(
    rows: SparseRows, costs: Floats, duals: Floats, weights: Floats, passes: int, random: RandomState
) -> None:
    """Dual coordinate descent on |weights|² / 2 + Σ |cost| · max(0, 1 - sign(cost) · score)²."""
    (starts, columns, values), order = rows, np.arange(len(costs))
    for _ in range(passes):
        for place in range(len(costs)):
            other = place + below(random, len(costs) - place)
            row = order[other]
            order[other], order[place] = order[place], row
            product = squares = np.float32(0)
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                product += values[entry] * weights[np.uint32(columns[entry])]
                squares += values[entry] * values[entry]
            slack = np.float32(0.5) / max(abs(costs[row]), np.float32(1e-20))
            target = np.float32(2) if costs[row] > 0 else np.float32(0)
            wanted = (target - product + duals[row] * squares) / (squares + slack)
            step = (wanted if wanted * costs[row] > 0 else np.float32(0)) - duals[row]
            duals[row] += step
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1] if step else 0)):
                weights[np.uint32(columns[entry])] += step * values[entry]


@tight_kernel
def _search(index: SparseRows, columns: Ints, weights: Floats, budget: float, scratch: Scratch) -> int:
    """Adds up rough scores of documents, and returns how many it touched. A large weight reads further."""
    sums, touched, squares, count = scratch.sums, scratch.touched, 1e-9, 0
    for weight in weights:
        squares += weight * weight * (weight > 0)
    for feature in range(len(weights)):
        weight = weights[feature]
        reach = int(budget / squares * weight * weight * (weight > 0))
        if reach:
            first, end = index.starts[columns[feature]], index.starts[columns[feature] + 1]
            for entry in range(np.uint64(first), np.uint64(min(end, first + reach))):
                document = np.uint32(index.columns[entry])
                touched[np.uint64(count)] = document
                count += (sums[document] == 0) & (count + 1 < len(touched))
                sums[document] += weight * index.values[entry]
    return count


@kernel
def _take_highest(scratch: Scratch, count: int, out: Ints) -> int:
    """Makes the highest of the touched documents active, and returns how many. It clears their sums."""
    scores, size = np.empty(count, np.float32), 0
    for place in range(count):
        document = np.uint32(scratch.touched[place])
        scores[place], scratch.sums[document] = scratch.sums[document] * (not scratch.is_active[document]), 0
    bar = _exceeded_by(scores, max(len(out) - 1, 0))
    for place in range(count):
        if scores[place] >= bar and scores[place] > 0 and size < len(out):
            out[size], scratch.is_active[scratch.touched[place]] = scratch.touched[place], True
            size += 1
    return size


@kernel
def _exceeded_by(values: Floats, most: int) -> np.float32:
    """The lowest number from 0 up that at most so many of the values exceed."""
    heap = np.zeros(min(most, len(values)) + 1, np.float32)
    for value in values:
        if value > heap[0]:
            place, child = 0, 1
            while child < len(heap):
                child += heap[min(child + 1, len(heap) - 1)] < heap[child]
                if heap[child] >= value:
                    break
                heap[place], place, child = heap[child], child, 2 * child + 1
            heap[place] = value
    return np.float32(heap[0])
