"""Makes, grows, saves and restores the online model's weights."""

import numpy as np

from stream_xml._arrays.copies import copied
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import stored, with_room
from stream_xml.errors import SnapshotError
from stream_xml.tasks.classification._kernels.index import NODE_BITS, WIDEST, WINDOW_STARTS, Index
from stream_xml.tasks.classification._kernels.linear import DENSE_NODES, ROW_STARTS, Weights

CELLS = ROW_STARTS + DENSE_NODES


def slots_for(nodes: int) -> int:
    return WINDOW_STARTS + WIDEST if nodes > DENSE_NODES else 0


def empty_weights() -> Weights:
    nothing = np.zeros(0, np.float32)
    return Weights(np.zeros(CELLS, np.float32), nothing, Index(np.zeros(0, np.int32), nothing))


def roomy_weights(weights: Weights, nodes: int) -> Weights:
    slots = slots_for(nodes)
    if len(weights.biases) >= nodes and len(weights.sparse.entries) >= slots:
        return weights
    index = Index(with_room(weights.sparse.entries, slots), with_room(weights.sparse.weights, slots))
    return Weights(weights.cells, with_room(weights.biases, nodes), index)


def weights_to_part(weights: Weights) -> Part:
    arrays = {"cells": weights.cells, "biases": weights.biases, **weights.sparse._asdict()}
    return {name: copied(array) for name, array in arrays.items()}


def weights_from_part(part: Part, nodes: int) -> Weights:
    empty = empty_weights()
    entries = stored(part, "entries", empty.sparse.entries)
    if (entries & NODE_BITS).max(initial=0) >= nodes or len(entries) not in (0, slots_for(nodes)):
        raise SnapshotError("The stored index does not fit the model's labels.")
    index = Index(entries, stored(part, "weights", empty.sparse.weights, len(entries)))
    return Weights(stored(part, "cells", empty.cells), stored(part, "biases", empty.biases), index)
