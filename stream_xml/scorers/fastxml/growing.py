"""Growing FastXML's forest, and checking a stored one."""

from functools import partial
from typing import Any

import numpy as np

from stream_xml._arrays.builder import ArrayBuilder
from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.types import Floats, Ints
from stream_xml._jit.random import seeded
from stream_xml.scorers.fastxml._kernels.buckets import Buckets, add_documents
from stream_xml.scorers.fastxml._kernels.forest import BUCKET_SIZE, DEEPEST, STEP_COST, Forest, Growth, grow
from stream_xml.scorers.fastxml._kernels.partition import partition_scratch
from stream_xml.scorers.fastxml._kernels.separator import separator_scratch
from stream_xml.scorers.fastxml.routing import buckets_of
from stream_xml.scorers.sparse import owners_of
from stream_xml.scorers.threads import map_tasks
from stream_xml.scorers.voting import without_root

_TREES = (12, 24)
_WORK = 900  # features that a document reads at one depth of all trees
_FEWEST_TREES = 4
_MOST_BYTES = 384 << 20
_MOST_DOCUMENTS = 200_000  # that shape one tree. The others only join its buckets
_COUNTED, _KEPT, _SPARE = 128, 24, 8  # labels in a bucket, at most


def grow_forest(
    features: SparseRows, labels: SparseRows, weights: Floats, seed: int, threads: int
) -> tuple[Forest, Buckets]:
    """There are more trees if documents are short, and fewer if the trees are large."""
    length = len(features.columns) / max(len(weights), 1)
    trees = int(np.clip(_WORK / (length + STEP_COST), *_TREES))
    importance = (weights / (weights.mean() if len(weights) else 1)).clip(0.01, 10)
    gains, named = _gains(labels, importance), without_root(labels)
    grow_one = partial(_grow_and_fill, features, gains, importance, named, weights, seed)
    grown = map_tasks(grow_one, range(_FEWEST_TREES), threads)
    size = sum(array.nbytes for half in grown[0] for array in half)
    grown += map_tasks(grow_one, range(_FEWEST_TREES, min(trees, _MOST_BYTES // size)), threads)
    return _join(grown)


def is_valid(forest: Forest, buckets: int) -> bool:
    """Whether every path from a root stays inside the arrays, and ends."""
    nodes = len(forest.bits)
    if forest.children.shape != (nodes, 2) or forest.lines.shape != (nodes, 2) or len(forest.starts) != nodes:
        return False
    links = np.append(forest.roots, forest.children)
    parents = np.append(np.full(len(forest.roots), -1), np.arange(nodes).repeat(2))
    return bool(
        len(forest.roots) > 0
        and np.where(links < 0, ~links < buckets, (parents < links) & (links < nodes)).all()
        and ((forest.bits >= 0) & (forest.bits < 32) & (forest.starts >= 0)).all()
        and (forest.starts <= len(forest.slots) - (1 << forest.bits)).all()
    )


def _gains(labels: SparseRows, importance: Floats) -> SparseRows:
    """Labels numbered from 0, and each document's chances over its ideal DCG."""
    owners = owners_of(labels.starts)
    falling = labels.values[np.lexsort((-labels.values, owners))]
    ideal = np.bincount(owners, falling / np.log2(np.arange(len(owners)) - labels.starts[owners] + 2))
    # An ambiguous document's ideal is below 1, and it should count less than a certain one.
    gains = labels.values * importance[owners] / np.maximum(ideal[owners], 1)
    numbers = np.unique(labels.columns, return_inverse=True)[1]
    return SparseRows(labels.starts, numbers.astype(np.int32), gains.astype(np.float32))


def _grow_and_fill(
    features: SparseRows,
    gains: SparseRows,
    importance: Floats,
    labels: SparseRows,
    weights: Floats,
    seed: int,
    number: int,
) -> tuple[Forest, Buckets]:
    tree, assignments = _grow_tree(features, gains, importance, np.random.default_rng([seed, number]))
    if len(weights) > _MOST_DOCUMENTS:
        assignments = buckets_of(tree, features)[0]
    return tree, _fill_buckets(len(tree.bits) + 1, assignments, labels, weights)


def _grow_tree(
    features: SparseRows, gains: SparseRows, importance: Floats, rng: np.random.Generator
) -> tuple[Forest, Ints]:
    """One tree, and the bucket of each document that shaped it."""
    members = rng.permutation(len(importance))[:_MOST_DOCUMENTS].astype(np.int32)
    count, columns = len(members), int(features.columns.max(initial=0)) + 1
    tree = Forest(
        roots=np.zeros(1, dtype=np.int32),
        children=np.zeros((count, 2), dtype=np.int32),
        starts=np.zeros(count, dtype=np.int64),
        bits=np.zeros(count, dtype=np.int64),
        lines=np.zeros((count, 2), dtype=np.float32),
        slots=np.zeros(0, dtype=np.int16),
    )
    growth = Growth(
        members=members,
        sides=np.zeros(count, dtype=np.bool_),
        pending=np.zeros((DEEPEST + 2, 4), dtype=np.int64),
        counts=np.array([1, 0, 0, 0]),
        buckets=np.zeros(len(importance), dtype=np.int32),
    )
    growth.pending[0, 1] = count
    rankings, fit = (
        partition_scratch(count, int(gains.columns.max(initial=0)) + 1),
        separator_scratch(count, columns),
    )
    random = seeded(int(rng.integers(2**63)))
    while growth.counts[0]:
        tree = tree._replace(slots=np.pad(tree.slots, (0, len(tree.slots) // 2 + 4 * columns)))
        grow(features, gains, importance, tree, growth, rankings, fit, random)
    _, nodes, _, used = growth.counts.tolist()
    by_node = (array[:nodes].copy() for array in (tree.children, tree.starts, tree.bits, tree.lines))
    return Forest._make([tree.roots, *by_node, tree.slots[:used].copy()]), growth.buckets


def _fill_buckets(count: int, assignments: Ints, labels: SparseRows, weights: Floats) -> Buckets:
    """Each bucket keeps its commonest labels, and has room for some that come later."""
    expected = BUCKET_SIZE * len(labels.columns) / np.clip(len(assignments), 1, _MOST_DOCUMENTS)
    width = int(np.clip(0.75 * expected, 12, _COUNTED))
    shape = count, width
    counted = Buckets(np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(count, np.float32))
    add_documents(counted, assignments[None], labels, weights)
    if width <= _KEPT + _SPARE:
        return counted
    order = np.argsort(-counted.counts, kind="stable")[:, :_KEPT]
    kept = (np.pad(np.take_along_axis(array, order, 1), ((0, 0), (0, _SPARE))) for array in counted[:2])
    return Buckets._make([*kept, counted.sizes])


def _join(grown: list[tuple[Forest, Buckets]]) -> tuple[Forest, Buckets]:
    """Joins the trees into one forest. It empties the list, so that no tree is in memory twice."""
    builders = [ArrayBuilder(array.dtype, *array.shape[1:]) for half in grown[0] for array in half]
    nodes = buckets = slots = 0
    while grown:
        tree, ends = grown.pop(0)
        for links in (tree.roots, tree.children):
            links += np.where(links < 0, -buckets, nodes)
        tree.starts[:] += slots
        nodes, buckets, slots = nodes + len(tree.bits), buckets + len(ends.sizes), slots + len(tree.slots)
        arrays: list[Any] = [*tree, *ends]
        for builder, array in zip(builders, arrays, strict=True):
            builder.append(array)
    arrays = [builder.array() for builder in builders]
    return Forest._make(arrays[: len(Forest._fields)]), Buckets._make(arrays[len(Forest._fields) :])
