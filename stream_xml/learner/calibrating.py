"""Keeps the model's calibration set up to date, with the evidence as it now stands."""

from collections.abc import Sequence

import numpy as np

from stream_xml._arrays.csr import Lists
from stream_xml._arrays.types import Bools, Floats, Longs
from stream_xml.documents.store import DocumentStore
from stream_xml.ensemble.candidates import WIDTH
from stream_xml.learner.model import Model
from stream_xml.precision.calibration_set import CalibrationSet
from stream_xml.precision.held_out import NOTHING, HeldOut, are_exact, evenly, first_copies
from stream_xml.precision.seen import Seen
from stream_xml.rebuild.inputs import are_audited
from stream_xml.tasks.base import RebuildSource

_EXACT, _OTHERS = 4000, 1500  # documents in the set, by whether their answers can judge a leaf
_ANSWERED = 20_000  # the newest answered documents, among which those are sought
_RECENT = 4000  # documents, which the set must stand for. It is made again after so many
_GROWTH, _MOST_LABELS = 1 / 8, 4000  # or when the labels have grown by this share, or by so many
_FEW, _STEP = 2000, 128  # or, while it has so few answers, by so many
_COMPARED = 500  # unlabelled documents, that show how far the model overrates those that it has seen
_SAMPLE = 128  # other documents that a blend predicts each time


def is_due(known: CalibrationSet, labels: int, serial: int) -> bool:
    answers = np.count_nonzero(np.diff(known.evidence.starts) * known.is_served)
    enough = min(_GROWTH * labels, _MOST_LABELS if answers >= _FEW else _STEP)
    return serial - known.serial >= _RECENT or labels - known.labels >= max(enough, 1)


def calibration_set(
    model: Model, documents: DocumentStore, source: RebuildSource, rebuilt: HeldOut, unlearned: Sequence[int]
) -> CalibrationSet:
    """`rebuilt` has the predictions that a rebuild or its blend has made so far.

    The blend's scorers have not yet learned the labels of the documents `unlearned`, given by serial number.
    """
    live, answered = documents.rows(), source.answered_rows()
    serials, (is_answered, is_exact) = documents.serials_of(live), np.zeros((2, len(documents.serials)), bool)

    def rows_of(wanted: Longs) -> Longs:
        """Of those that are still retained."""
        places = np.searchsorted(serials, wanted)
        return np.asarray(live[places[np.append(serials, -1)[places] == wanted]])

    exact, recent = _exact_rows(model, documents, source, answered), live[-_RECENT:]
    is_answered[answered] = is_exact[exact] = True
    others = recent[~is_exact[recent]]
    firsts = exact[first_copies(source.fingerprints(exact))]
    audited = firsts[are_audited(documents, source, firsts)]

    if model.blend:
        is_fresh = (documents.serials_of(others) > rebuilt.serials.max(initial=0)) & ~is_answered[others]
        rows = rows_of(np.setdiff1d(np.array(unlearned, np.int64), rebuilt.serials))
        rows = np.union1d(rows, evenly(others[is_fresh], _SAMPLE))
        rebuilt = rebuilt.joined(_blended(model, documents, source, rows))
    # The online model knew less when it met the older half, and its scores meant something else.
    rows = np.union1d(firsts[len(firsts) // 2 :][-_EXACT:], audited)
    rows = np.union1d(rows, evenly(others[len(others) // 2 :], 0 if model.blend else _OTHERS))
    held_out = rebuilt.joined(HeldOut.of(documents.serials_of(rows), source.guesses(rows)))

    rows = rows_of(held_out.serials)
    is_served = np.isin(documents.serials_of(rows), rebuilt.serials) | (not model.blend)
    is_trial = np.isin(rows, firsts)
    kinds = is_trial & is_served, is_trial & ~is_served, np.isin(rows, audited)
    kept = [rows[~is_exact[rows]][-_OTHERS:], *(rows[kind][-_EXACT:] for kind in kinds)]
    rows = np.unique(np.concatenate(kept))
    held_out = held_out.take(np.searchsorted(held_out.serials, documents.serials_of(rows)))
    is_rebuilt = np.isin(held_out.serials, rebuilt.serials)
    is_served, is_recent = is_rebuilt | (not model.blend), np.isin(rows, recent)
    weights = _weights(
        is_served & ~is_exact[rows], is_served & is_exact[rows], is_recent, len(others) / max(len(recent), 1)
    )
    evidence = _evidence(source.verified_evidence(rows, documents), is_answered[rows])
    return CalibrationSet(held_out, evidence, weights, np.isin(rows, audited), is_rebuilt, bool(model.blend))


def seen_documents(model: Model, documents: DocumentStore, source: RebuildSource) -> Seen:
    """Compares what the model now says of some documents that lack a leaf with their held-out predictions."""
    assert model.predictor.guarantee
    known, live = model.predictor.guarantee.known, documents.rows()
    answered, is_multi = source.answered_rows(), model.predictor.is_multi
    evidence, is_wanted = (
        source.verified_evidence(answered, documents),
        np.zeros(len(documents.serials), bool),
    )
    is_wanted[live] = True
    is_wanted[answered[are_exact(evidence, model.taxonomy.tree(), is_multi)]] = False
    serials, held_out = documents.serials_of(rows := np.flatnonzero(is_wanted)), known.held_out.serials
    is_among = np.append(serials, -1)[np.searchsorted(serials, held_out)] == held_out
    places = evenly(np.flatnonzero(known.is_served & is_among), _COMPARED)
    if not len(places):
        return Seen()
    events = documents.events(rows[np.searchsorted(serials, known.held_out.serials[places])].tolist())
    scores = model.blind_ranking(model.featurizer(events)).probabilities[:, 0]
    return Seen.of(source.fingerprints(rows), scores, known.held_out.probabilities[places, 0])


def _exact_rows(model: Model, documents: DocumentStore, source: RebuildSource, answered: Longs) -> Longs:
    """The newest whose answers can judge a leaf. Older answers are read only if those are few."""
    for rows in answered[-_ANSWERED:], answered:
        evidence = source.verified_evidence(rows, documents)
        exact = rows[are_exact(evidence, model.taxonomy.tree(), model.predictor.is_multi)]
        if len(exact) >= 2 * _EXACT or len(rows) == len(answered):
            break
    return exact[-_ANSWERED:]


def _weights(is_other: Bools, is_labelled: Bools, is_recent: Bools, share: float) -> Floats:
    """Labelled documents are seldom a fair sample, so each kind weighs as much as it is common of late."""
    if (is_labelled & is_recent).any():
        is_labelled = is_labelled & is_recent
    share = share * is_other.any() if is_labelled.any() else 1
    others, labelled = (kind / max(kind.sum(), 1) for kind in (is_other, is_labelled))
    return np.asarray(share * others + (1 - share) * labelled, np.float32)


def _evidence(evidence: Lists, teaches: Bools) -> Lists:
    """Without what is muted or set aside."""
    starts, entries = evidence
    return Lists(np.append(0, np.cumsum(np.diff(starts) * teaches)), entries[teaches.repeat(np.diff(starts))])


def _blended(model: Model, documents: DocumentStore, source: RebuildSource, rows: Longs) -> HeldOut:
    """What was published for them, or would have been: a learner need not predict."""
    assert model.blend
    if not len(rows):
        return NOTHING
    corpus = source.corpus(rows, model.featurizer(documents.events(rows.tolist())))
    members = [scorer.rank(corpus.documents, WIDTH) for scorer in model.blend.scorers.values()]
    return HeldOut.of(
        documents.serials_of(rows), model.blend.rank_with(source.guesses(rows), members, corpus)
    )
