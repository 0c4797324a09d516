"""Makes, grows, saves and restores the arrays that only learning needs."""

from typing import Any

import numpy as np

from stream_xml._arrays.copies import copied
from stream_xml._arrays.csr import Lists
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import COUNTS, require, stored, stored_like, with_room
from stream_xml._jit.intrinsics import OCTET
from stream_xml._jit.random import seeded
from stream_xml.settings import Settings
from stream_xml.tasks.classification._kernels.adagrad import Accumulators
from stream_xml.tasks.classification._kernels.correlation import PARTNERS, Cooccurrence
from stream_xml.tasks.classification._kernels.label_prior import TOTALS, LabelPrior
from stream_xml.tasks.classification._kernels.pseudo_labeller import COUNT_ROW_STARTS, PseudoLabeller
from stream_xml.tasks.classification._kernels.state import NODES, State
from stream_xml.tasks.classification._kernels.tuning import MULTI, SINGLE
from stream_xml.tasks.classification.weights import CELLS, slots_for

_FIRST_ROOM = 1 << 14  # nodes; more than this means copying the pseudo-labeller's table
# The pseudo-labeller is left out: it is counted again from the retained documents.
_SAVED_GROUPS = ("accumulators", "shares", "cooccurrence")
_SAVED_ARRAYS = ("multipliers", "turns", "random", "counters")


def empty_state(settings: Settings) -> State:
    nothing, no_pairs = np.zeros(0, np.float32), np.zeros((0, PARTNERS), np.float32)
    cells = np.zeros(COUNT_ROW_STARTS + _FIRST_ROOM, np.int32)
    return State(
        accumulators=Accumulators(np.zeros(CELLS, np.float32), nothing, nothing),
        shares=LabelPrior(nothing, nothing, nothing, nothing, nothing, np.zeros(TOTALS)),
        multipliers=nothing,
        turns=np.zeros(0, np.int64),
        cooccurrence=Cooccurrence(no_pairs.astype(np.int32), no_pairs, no_pairs, np.zeros(1, np.int64)),
        labeller=PseudoLabeller(cells, np.zeros(0, np.int64), np.zeros(1, np.int64)),
        name_words=Lists(np.zeros(1, np.int64), np.zeros(0, np.int32)),
        random=seeded(settings.seed),
        counters=np.array([1, 0, 0, 0, 0, 0, 0, 0], np.int64),  # of the nodes, the root is met
        losses=np.zeros((2, 2)),
        tuning=MULTI if settings.task == "multi" else SINGLE,
    )


def roomy_state(state: State, nodes: int, is_multi: bool) -> State:
    slots = with_room(state.accumulators.slots, slots_for(nodes))
    if len(state.labeller.sizes) >= nodes and slots is state.accumulators.slots:
        return state
    sizes, shares, cooccurrence = with_room(state.labeller.sizes, nodes), state.shares, state.cooccurrence
    nodes = len(sizes)
    missing = COUNT_ROW_STARTS + nodes + OCTET - len(state.labeller.cells)
    counts = {name: with_room(getattr(shares, name), nodes) for name in ("expected", "yes", "no", "siblings")}
    pairs = {
        name: with_room(getattr(cooccurrence, name), nodes * is_multi)
        for name in ("leaves", "together", "multipliers")
    }
    return state._replace(
        accumulators=Accumulators(
            state.accumulators.cells, with_room(state.accumulators.biases, nodes), slots
        ),
        shares=shares._replace(prior=with_room(shares.prior, nodes, fill=-1), **counts),
        multipliers=with_room(state.multipliers, nodes),
        turns=with_room(state.turns, nodes),
        cooccurrence=cooccurrence._replace(**pairs),
        labeller=state.labeller._replace(
            cells=np.pad(state.labeller.cells, (0, missing)) if missing > 0 else state.labeller.cells,
            sizes=sizes,
        ),
    )


def state_to_part(state: State) -> Part:
    part: dict[str, Any] = {name: getattr(state, name).copy() for name in _SAVED_ARRAYS}
    for group in _SAVED_GROUPS:
        part[group] = {name: copied(array) for name, array in getattr(state, group)._asdict().items()}
    return part


def state_from_part(part: Part, settings: Settings, nodes: int) -> State:
    empty, bounds = empty_state(settings), {"leaves": nodes, "accumulators": np.inf}
    fields: dict[str, Any] = {name: stored(part, name, getattr(empty, name)) for name in _SAVED_ARRAYS}
    fields["counters"] = stored_like(part, "counters", empty.counters, below=COUNTS)
    for group in _SAVED_GROUPS:
        like = getattr(empty, group)
        arrays = like._asdict().items()
        fields[group] = like._make(
            stored(part[group], name, array, below=bounds.get(name, bounds.get(group)))
            for name, array in arrays
        )
    state = empty._replace(**fields)
    met = state.counters[NODES]
    require(0 < met <= nodes, "learner knows more labels than its taxonomy has")
    by_node: list[Any] = [state.accumulators.biases, state.multipliers, state.turns, *state.shares[:-1]]
    require(min(len(array) for array in by_node) >= met, "learner's arrays are too short for its labels")
    return state
