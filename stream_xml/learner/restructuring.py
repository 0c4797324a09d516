"""Changes a learner's taxonomy, and undoes a change."""

from msgspec.structs import replace

from stream_xml.documents.traces import Deleted
from stream_xml.documents.undoing import unchanged
from stream_xml.errors import UsageError
from stream_xml.labels.changes import FIXED_TAGS, Change, Restructuring
from stream_xml.labels.reversal import reversal
from stream_xml.learner.change_log import MOST_LOGGED, Logged, fingerprint
from stream_xml.learner.learner import Learner
from stream_xml.learner.reverting import Reverting
from stream_xml.learner.revising import relearn, relearn_from
from stream_xml.learner.wording import translated


def plan_change(learner: Learner, *changes: Change) -> Restructuring:
    """Raises UsageError if one does not fit."""
    if not learner.model.predictor.ranks_labels:
        raise UsageError(FIXED_TAGS)
    return Restructuring(learner.model.taxonomy, changes)


def change_taxonomy(learner: Learner, *changes: Change, request: str = "") -> None:
    """Raises UsageError, having changed nothing, if one does not fit.

    It can be undone if the learner is published as it stands, under its model's `version`.
    """
    plan, documents = plan_change(learner, *changes), learner.store
    logged = Logged(changes, learner.model.version, fingerprint(plan.old, documents), request)
    learner.change_log = [*learner.change_log, logged][-MOST_LOGGED:]
    if not plan.relearns:
        learner.take_taxonomy(plan.new)
        return
    learner.review_quarantine()  # while the trainer still fits the answers
    learner.model.taxonomy = plan.new
    learner.prior = learner.prior and plan.prior(learner.prior, plan.keeps_pairs)
    for row in documents.rows().tolist():
        moved = (translated(answer, plan) for answer in documents.answers(row))
        documents.revise(row, tuple(answer for answer in moved if answer.entries or answer.wording))
    relearn(learner)


def undo_change(learner: Learner, earlier: Learner) -> None:
    """Goes back to the version that the last change names, which is used up, and learns what came since.

    Raises UsageError, having changed nothing, if `earlier` is not that version.
    """
    logged, documents, own = learner.change_log[-1], learner.store, earlier.store
    if fingerprint(earlier.model.taxonomy, own) != logged.fingerprint:
        raise UsageError(f"Version {logged.version} is not the one from before the last change ({logged}).")
    learner.review_quarantine()
    plan = Restructuring(earlier.model.taxonomy.copy(), logged.changes)
    named = {entry >> 2 for answers in documents.log.values() for each in answers for entry in each.entries}
    back, learner.change_log = reversal(plan, learner.model.taxonomy, named), learner.change_log[:-1]
    if not plan.relearns and all(back.successors.get(node) == [node] for node in range(1, len(back.old))):
        learner.take_taxonomy(back.new)
        return
    then = earlier.prior
    then = then and (plan.prior(then, plan.keeps_pairs) if plan.relearns else then).by_path(plan.new)
    now = learner.prior
    learner.prior = earlier.prior if now == then else now and back.prior(now, plan.keeps_pairs)
    earlier.model.taxonomy.become(back.new.copy())
    reverting = Reverting(documents, own, Deleted(learner.traces), back, earlier.trainer.read)
    for row in documents.rows().tolist():
        documents.revise(row, reverting.answers(row))
    learner.model.taxonomy = back.new
    is_reweighed = earlier.model.settings.source_weights != learner.model.settings.source_weights
    if (reverting.has_withdrawals or is_reweighed) and learner.retains_nearly_all:
        relearn(learner)  # its weights hold what the user has since taken out
        return
    learner.rebuilding.history = replace(
        earlier.history, verdicts=learner.history.verdicts, resent=learner.history.resent
    )
    same = {node: node for node in range(len(back.new))}
    for _ in relearn_from(learner, earlier, unchanged, same, takes_steps=True):
        pass
    learner.rebuilding.pending = earlier.rebuilding.pending
    if reverting.has_news or is_reweighed:
        learner.history.ask()
