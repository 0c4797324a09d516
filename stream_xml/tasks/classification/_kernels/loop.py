"""The online learner's loop: predict, judge, learn, replay."""

import numpy as np

from stream_xml._arrays.types import Ints, Longs
from stream_xml._jit.compiler import tight_kernel
from stream_xml._jit.random import uniform
from stream_xml.features._kernels.idf import observe
from stream_xml.labels.tree import ROOT
from stream_xml.tasks._kernels import DROP, GLANCE, REVISE, SKIP_STEP, Steps
from stream_xml.tasks.classification._kernels.bursts import Bursts, adjust, count_bursts, tune
from stream_xml.tasks.classification._kernels.calibration import note_prediction
from stream_xml.tasks.classification._kernels.claims import Guess
from stream_xml.tasks.classification._kernels.correcting import overrule
from stream_xml.tasks.classification._kernels.correlation import count_pairs
from stream_xml.tasks.classification._kernels.floods import has_new_passage, is_flooding
from stream_xml.tasks.classification._kernels.judging import calibrate_multi, calibrate_single, note_losses
from stream_xml.tasks.classification._kernels.label_mask import YES, find_in_mask
from stream_xml.tasks.classification._kernels.label_prior import (
    count_evidence,
    estimate_shares,
    guess_shares,
    usual_examples,
)
from stream_xml.tasks.classification._kernels.label_text import Names, introduce
from stream_xml.tasks.classification._kernels.linear import DENSE_NODES
from stream_xml.tasks.classification._kernels.objective import take_step
from stream_xml.tasks.classification._kernels.pseudo_labeller import count_row
from stream_xml.tasks.classification._kernels.ranking import (
    OnlineModel,
    Rankings,
    Workspace,
    calibrate,
    fill_mask,
    leaves_among,
    list_leaves,
    pick_top,
    rank_row,
    read_row,
    report,
    score_leaves,
    threshold_of,
    widen,
)
from stream_xml.tasks.classification._kernels.replay import ReplayBuffer
from stream_xml.tasks.classification._kernels.screening import (
    HOLD,
    PASS,
    Screen,
    agreeing,
    compare,
    screen_answer,
)
from stream_xml.tasks.classification._kernels.state import (
    CONFIRMS,
    ESTIMATED,
    FRESH,
    LABELLED,
    NODES,
    REPLACES,
    RESENDS,
    ROWS,
    SAVED,
    STEPS,
    Options,
    State,
    StepNotes,
)
from stream_xml.tasks.classification._kernels.trust import reweigh

_ESTIMATE_EVERY = 32  # events
_LOSSES_EVERY = 7  # events; a prime, so that it falls in step with no pattern of labelling
_FAVOUR, _MOST_FAVOUR = 10.0, 0.25  # labelled documents get so many times their share of replay, up to this
_REPLAY_WHEN_SURE = 0.15  # the share of replay that is spent when every document is labelled
_EXAMPLES_TO_HALVE = 5.0  # that share, with several labels a document: there it soon overfits
_ENOUGH_EXAMPLES, _LEAST_NEED = 20.0, 0.4  # past so many a leaf, other revisits help less, and fall to this
_REWEIGH_EVERY = 64  # answers
_LATE_REPLAY = 8  # times the usual revisits that a late label gets, while savings last


@tight_kernel
def run_steps(
    model: OnlineModel,
    state: State,
    buffer: ReplayBuffer,
    steps: Steps,
    notes: StepNotes,
    screen: Screen,
    names: Names,
    options: Options,
    work: Workspace,
    out: Rankings,
) -> None:
    """`out` has a row for each new document, or none if no predictions are wanted."""
    first_row, is_unseen = state.counters[ROWS], False
    first, end, weight = 0, 0, np.float32(0)  # the document's evidence and weight before the step
    for step in range(len(steps.actions)):
        action, row, kind = steps.actions[step], steps.rows[step], notes.kinds[step]
        is_new, replaces = action not in (REVISE, DROP), kind in (REPLACES, RESENDS)
        if not replaces:
            first, end, weight = buffer.spans[row, 0], buffer.spans[row, 1], buffer.weights[row]
        if kind != RESENDS:  # calibration needs a document whose answers were not learned
            is_unseen = buffer.spans[row, 0] == buffer.spans[row, 1] or (
                not model.is_multi and buffer.labelled_places[row] < 0
            )
        active, earlier = work.active[:0], buffer.entries[first:end]
        if is_new:
            active = work.active[: _score(model, state, buffer, row, work)]
            state.counters[ROWS] = row + 1
            pick_top(active, work.belief, buffer.guessed_leaves[row], buffer.guessed_probabilities[row])
        if replaces:
            _inherit(buffer, steps.rows[step - 1], row, kind == RESENDS)
        given, burst = buffer.entries[steps.spans[step, 0] : steps.spans[step, 1]], ROOT
        if len(given) and steps.weights[step] and steps.nodes[step] <= state.counters[NODES]:
            leaves = leaves_among(model.tree, state.counters[NODES])
            burst = count_bursts(screen.bursts, state.shares, leaves, given)
        notes.verdicts[step] = verdict = _screen(
            model, state, buffer, screen, steps, notes, step, earlier, options, work
        )
        is_unseen &= verdict == PASS
        if (verdict >= HOLD or kind == CONFIRMS) and not is_new:
            continue
        if not is_new:
            _remove_from_counts(model, state, buffer, row, work)
        if verdict < HOLD:
            _enter(buffer, screen, steps, notes.sources[step], step)
        else:
            buffer.spans[row, 0], buffer.spans[row, 1] = first, end
            buffer.weights[row] = weight if end > first else min(steps.weights[step], np.float32(1))
        evidence = buffer.entries[buffer.spans[row, 0] : buffer.spans[row, 1]]
        if action == DROP:
            continue
        if not is_new:
            active = work.active[: _score(model, state, buffer, row, work)]
        threshold = threshold_of(model) if is_new and len(out.leaves) else 0.0
        if is_new and len(out.leaves) and not options.conditioned:
            _report(model, state, active, evidence[:0], threshold, work, out, row - first_row)
        pick_top(active, work.belief, notes.leaves[step], notes.probabilities[step])
        has_new_labels = steps.nodes[step] > state.counters[NODES]
        if has_new_labels:
            meet_nodes(model, state, names, steps.nodes[step])
            read_row(model, buffer.terms, row, state.counters[NODES], work)
            active, is_unseen = work.active[:0], False
        if has_new_labels or (len(evidence) and state.counters[NODES] > DENSE_NODES):
            active = work.active[: widen(model, len(active), evidence, state.counters[NODES], work)]
            calibrate(model, active, work)
        if is_new and len(out.leaves) and options.conditioned:
            _report(model, state, active, evidence, threshold, work, out, row - first_row)
        fill_mask(model, active, evidence, work.mask)
        if action == GLANCE or not buffer.weights[row]:
            continue
        if is_new:
            observe(model.vocabulary, buffer.terms, row)
            share = state.shares.expected[buffer.guessed_leaves[row, 0]]
            if not len(evidence) and (
                has_new_passage(work.vector) or is_flooding(buffer.terms, row, work.vector, share)
            ):
                buffer.weights[row] = 0  # until it gets an answer
                continue
        if is_unseen and state.counters[STEPS] % _LOSSES_EVERY == 0:
            note_losses(model.is_multi, len(active), work, state.losses)
        if is_unseen and work.vector.sizes[0] and buffer.guessed_leaves[row, 0] != ROOT:
            _calibrate_on(model, state, is_new, active, evidence, work)
        _add_to_counts(model, state, buffer, row, active, evidence, work)
        if action != SKIP_STEP:
            if burst != ROOT and not model.is_multi:
                adjust(screen.bursts, model.tree, burst, active, work.scores)
            take_step(model, state, buffer, row, active, options, work)
            is_taught = model.taught[0] > 0 or buffer.pseudo_weights[row, 0] > 0  # by labels, or by names
            revisits = _revisits(state, options.replay, is_new, is_taught)
            _replay(model, state, buffer, revisits, screen.bursts, burst, options, work)
            if len(earlier) and notes.sources[step] >= 0 and verdict < HOLD:
                overrule(model, state, buffer, row, earlier, options, work)


@tight_kernel
def meet_nodes(model: OnlineModel, state: State, names: Names, end: int) -> None:
    first = state.counters[NODES]
    introduce(model, state, names, end)
    if first <= DENSE_NODES:
        _estimate(model, state)
    else:
        guess_shares(state.shares, model.is_multi, first, end)


@tight_kernel
def count_rows(state: State, buffer: ReplayBuffer, rows: Longs, sign: int) -> None:
    for row in rows:
        count_row(state.labeller, buffer, row, sign)


@tight_kernel
def _report(
    model: OnlineModel,
    state: State,
    active: Ints,
    given: Ints,
    threshold: float,
    work: Workspace,
    out: Rankings,
    row: int,
) -> None:
    """A request may leave labels out, but the step that follows learns from the scores of all."""
    if len(out.allowed):
        rank_row(model, given, state.counters[NODES], threshold, work, out, row)
        calibrate(model, work.active[: score_leaves(model, given, state.counters[NODES], work)], work)
    else:
        report(model, active, given, threshold, work, out, row)


@tight_kernel
def _score(model: OnlineModel, state: State, buffer: ReplayBuffer, row: int, work: Workspace) -> int:
    read_row(model, buffer.terms, row, state.counters[NODES], work)
    active = work.active[: score_leaves(model, buffer.entries[:0], state.counters[NODES], work)]
    calibrate(model, active, work)
    return len(active)


@tight_kernel
def _screen(
    model: OnlineModel,
    state: State,
    buffer: ReplayBuffer,
    screen: Screen,
    steps: Steps,
    notes: StepNotes,
    step: int,
    earlier: Ints,
    options: Options,
    work: Workspace,
) -> int:
    row, nodes, source, arrival = (
        steps.rows[step],
        state.counters[NODES],
        notes.sources[step],
        notes.arrivals[step],
    )
    if not (arrival and steps.weights[step]) or steps.nodes[step] > nodes:
        return PASS
    guess = Guess(buffer.guessed_leaves[row], buffer.guessed_probabilities[row])
    if steps.actions[step] == REVISE and not len(earlier) and guess.leaves[0] != ROOT:
        # The model may have learned much since the document came, and even the label that is given.
        guess = Guess(screen.guess.leaves, screen.guess.probabilities)
        size = _score(model, state, buffer, row, work)
        pick_top(work.active[:size], work.belief, guess.leaves, guess.probabilities)
    evidence = buffer.entries[steps.spans[step, 0] : steps.spans[step, 1]]
    earlier = earlier[: 0 if notes.kinds[step] == CONFIRMS else len(earlier)]
    answer = compare(model, leaves_among(model.tree, nodes), state.shares, guess, evidence, earlier)
    if notes.kinds[step] == CONFIRMS:
        answer = agreeing(answer)
    if answer.rank < 0:
        return PASS
    if screen.total[0] % _REWEIGH_EVERY == 0:
        reweigh(screen.trust, buffer, state.counters[ROWS])
    return screen_answer(screen, state.shares, answer, source, arrival, options.quarantine)


@tight_kernel
def _enter(buffer: ReplayBuffer, screen: Screen, steps: Steps, source: int, step: int) -> None:
    row, first, end = steps.rows[step], steps.spans[step, 0], steps.spans[step, 1]
    if source >= 0:
        buffer.sources[row] = source
    buffer.spans[row, 0], buffer.spans[row, 1], buffer.weights[row] = first, end, steps.weights[step]
    if first < end:
        buffer.weights[row] *= screen.trust.weights[buffer.sources[row]]


@tight_kernel
def _inherit(buffer: ReplayBuffer, earlier: int, row: int, is_same: bool) -> None:
    """Only the guesses from before its labels were learned can be judged by them."""
    buffer.sources[row] = buffer.sources[earlier]
    for rank in range(buffer.guessed_leaves.shape[1] * is_same):
        buffer.guessed_leaves[row, rank] = buffer.guessed_leaves[earlier, rank]
        buffer.guessed_probabilities[row, rank] = buffer.guessed_probabilities[earlier, rank]


@tight_kernel
def _estimate(model: OnlineModel, state: State) -> None:
    leaves = model.tree.leaves[: leaves_among(model.tree, state.counters[NODES])]
    estimate_shares(state.shares, model.is_multi, model.tree, leaves)
    state.counters[ESTIMATED] = state.counters[STEPS]


@tight_kernel
def _calibrate_on(
    model: OnlineModel, state: State, is_new: bool, active: Ints, evidence: Ints, work: Workspace
) -> None:
    if is_new and model.is_multi:
        note_prediction(model.calibration, work.belief[: len(active)])
    if len(evidence) and model.is_multi:
        calibrate_multi(model, state, active, evidence, work)
    elif len(evidence):
        calibrate_single(model, active, work)


@tight_kernel
def _add_to_counts(
    model: OnlineModel,
    state: State,
    buffer: ReplayBuffer,
    row: int,
    active: Ints,
    evidence: Ints,
    work: Workspace,
) -> None:
    """Enters a document's answers in the running counts."""
    counters = state.counters
    if len(evidence):
        model.taught[0] += 1
        count_evidence(state.shares, model.is_multi, model.tree, active, evidence, work.mask, 1.0)
        if model.is_multi:
            count_pairs(state.cooccurrence, active, work.mask, work.update.nodes)
        if find_in_mask(work.mask, 0, len(active), YES, True) < len(active):
            buffer.labelled[counters[LABELLED]], buffer.labelled_places[row] = row, counters[LABELLED]
            counters[LABELLED] += 1
    counters[STEPS] += 1
    # An estimate reads every label, so the more there are, the rarer it is.
    wait = max(_ESTIMATE_EVERY, counters[NODES] // _ESTIMATE_EVERY)
    if counters[STEPS] - counters[ESTIMATED] >= min(wait, counters[ESTIMATED] // 8):
        _estimate(model, state)


@tight_kernel
def _remove_from_counts(
    model: OnlineModel, state: State, buffer: ReplayBuffer, row: int, work: Workspace
) -> None:
    """Takes a document out of the running counts. The steps that it caused stay."""
    evidence = buffer.entries[buffer.spans[row, 0] : buffer.spans[row, 1]]
    count_row(state.labeller, buffer, row, -1)
    buffer.pseudo_weights[row, 0] = 0
    if len(evidence) and buffer.weights[row]:
        if state.counters[NODES] > DENSE_NODES:  # for the shortlist
            read_row(model, buffer.terms, row, state.counters[NODES], work)
        active = work.active[: list_leaves(model.tree, evidence, state.counters[NODES], work)]
        fill_mask(model, active, evidence, work.mask)
        count_evidence(state.shares, model.is_multi, model.tree, active, evidence, work.mask, -1.0)
    if buffer.labelled_places[row] >= 0:
        state.counters[LABELLED] -= 1
        last, place = buffer.labelled[state.counters[LABELLED]], buffer.labelled_places[row]
        buffer.labelled[place], buffer.labelled_places[last] = last, place
        buffer.labelled_places[row] = -1


@tight_kernel
def _revisits(state: State, allowed: int, is_new: bool, is_taught: bool) -> int:
    """New documents put some of theirs aside for late labels, which would else be met too seldom."""
    wanted = allowed - allowed // _LATE_REPLAY if is_new else allowed * _LATE_REPLAY
    saved = state.counters[SAVED] + allowed
    spent = min(wanted, saved) if is_taught else 0
    state.counters[SAVED] = min(saved - spent, allowed * state.counters[ROWS]) if allowed else saved
    return int(spent)


@tight_kernel
def _replay(
    model: OnlineModel,
    state: State,
    buffer: ReplayBuffer,
    revisits: int,
    bursts: Bursts,
    burst: int,
    options: Options,
    work: Workspace,
) -> None:
    """Revisits favour the few documents with a sure label. Where all have one, fewer revisits do.

    A burst of one label needs them all, from the whole buffer, or the model would give it to everything.
    """
    rows, labelled, fresh = state.counters[ROWS], state.counters[LABELLED], state.counters[FRESH]
    sure = labelled / rows
    spent = _REPLAY_WHEN_SURE / (1 + usual_examples(state.shares) / _EXAMPLES_TO_HALVE)
    favour = sure * spent + (1 - sure) * min(_MOST_FAVOUR, sure * _FAVOUR)
    if burst != ROOT:
        favour, fresh = max(favour, sure), 0
    need = _ENOUGH_EXAMPLES * leaves_among(model.tree, state.counters[NODES]) / max(labelled, 1)
    is_steady = burst == ROOT and not fresh and revisits <= options.replay
    spared = (1 - max(favour, sure)) * (1 - max(need, _LEAST_NEED)) * is_steady
    for _ in range(revisits):
        draw, place = uniform(state.random), uniform(state.random)
        if favour <= draw < sure or draw > 1 - spared:
            continue
        row = buffer.labelled[int(place * labelled)] if draw < favour else int(place * rows)
        if row < fresh:
            row = min(fresh + int(uniform(state.random) * (rows - fresh)), rows - 1)
        if buffer.weights[row]:
            evidence = buffer.entries[buffer.spans[row, 0] : buffer.spans[row, 1]]
            read_row(model, buffer.terms, row, state.counters[NODES], work)
            active = work.active[: score_leaves(model, evidence, state.counters[NODES], work)]
            fill_mask(model, active, evidence, work.mask)
            if burst != ROOT and not model.is_multi:
                tune(bursts, state.shares, model.tree, burst, active, work.mask, work.scores)
                adjust(bursts, model.tree, burst, active, work.scores)
            take_step(model, state, buffer, row, active, options, work)
