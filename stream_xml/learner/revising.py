"""Gives a learner a model that has learned its documents again: afresh, or from an earlier version."""

from collections.abc import Iterator, Mapping
from itertools import chain

from stream_xml.documents.undoing import Revision, Rollback, unchanged
from stream_xml.errors import UsageError
from stream_xml.features.featurizer import Featurizer
from stream_xml.labels.changes import is_same_numbering
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.relearning import Relearning, misjudged_sources, orphaned_labels
from stream_xml.learner.stripping import Stripping


def relearn(learner: Learner, revision: Revision = unchanged, start: Learner | None = None) -> None:
    """All of `relearning`, at once."""
    for _ in relearning(learner, revision, start):
        pass


def relearning(
    learner: Learner,
    revision: Revision = unchanged,
    start: Learner | None = None,
    featurizer: Featurizer | None = None,
) -> Iterator[None]:
    """Revises the answers, and learns again from the retained documents as they then stand.

    It yields between slices, where the learner may process events, and changes it only in the last.
    It begins with no weights, or from `start`: an earlier version, which is used up. With the learner
    itself as its `start`, it takes a step for each change, and no events may come between its slices.
    Only with no `start` can it change to another `featurizer`.
    """
    model, log = learner.model, learner.store.log
    after = [each for serial, own in log.items() for each in revision(serial, None, own)]
    may_shrink = model.predictor.ranks_labels and not model.settings.closed_labels
    orphans = orphaned_labels(after, model.taxonomy) if may_shrink else set()
    if start:
        check_rollback(model, start.model)
        orphans.difference_update(range(len(start.model.taxonomy)))
    taxonomy, nodes = model.taxonomy.without(orphans)
    if start is None:
        start = Learner(model.settings, taxonomy, learner.prior)
        start.model.featurizer = featurizer or model.featurizer
        start.trainer.inherit_trust(learner.trainer)
    elif start is not learner:
        start.model.taxonomy.become(taxonomy)
    start.trainer.reset_trust(misjudged_sources([*chain.from_iterable(log.values())], after))
    del after
    yield from relearn_from(learner, start, revision, nodes, takes_steps=True)
    learner.rebuilding.discard_blend()


def refreshing(learner: Learner) -> Iterator[None]:
    """Relearns, to spread the answers that came after their documents. It yields between slices.

    Nothing is taken back, so the blend and its precision targets serve on until the next rebuild.
    """
    old, rebuilds = learner.model, learner.rebuilding
    yield from relearning(learner)
    new, own = learner.model, old.predictor.guarantee
    if old.blend and own and new.predictor.guarantee and len(new.taxonomy) == len(old.taxonomy):
        new.blend, new.last_rebuild, new.corrections = old.blend, old.last_rebuild, old.corrections
        new.seen, learner.rebuilding.pending = old.seen, rebuilds.pending
        new.predictor.guarantee.rest_on(own.known._replace(labels=learner.history.labels))


def rolling_back(learner: Learner, earlier: Learner) -> Iterator[None]:
    """Goes back to an earlier version's model, and undoes the answers since. It yields between slices."""
    check_rollback(learner.model, earlier.model)
    revision, version = Rollback(earlier.store), earlier.model.version
    taxonomy, nodes = learner.model.taxonomy.without(())
    earlier.model.taxonomy.become(taxonomy)
    yield from relearn_from(learner, earlier, revision, nodes, takes_steps=False)
    learner.model.version = version


def relearn_from(
    learner: Learner, start: Learner, revision: Revision, nodes: Mapping[int, int], takes_steps: bool
) -> Iterator[None]:
    documents, own = learner.store, start.store
    # An earlier version's weights fit only its own table, and its rows its own boilerplate.
    old = start.model.featurizer
    start.model.featurizer = (
        learner.model.featurizer if learner.model.featurizer.identity else old
    ).with_table(old.table)
    start.model.featurizer.boilerplate = old.boilerplate
    if start.model.settings.scorer != learner.model.settings.scorer:
        start.model.blend = None
    rows = own.rows_shared_with(documents)
    start.trainer.keep(rows)
    own.keep(rows)
    known = start.documents()
    start.configure(learner.model.settings, learner.prior)
    second = Relearning(
        documents, learner.model.taxonomy, revision, start.model, start.trainer, nodes, known, takes_steps
    )
    yield from second.run()
    learner.review_quarantine()  # the other trainer does not know which answers wait in it
    second.finish()
    Stripping(start.model, documents, start.trainer).read_without(learner.model.featurizer.boilerplate)
    learner.take_model(start)
    learner.history.labels += second.labels


def check_rollback(today: Model, earlier: Model) -> None:
    if not is_same_numbering(earlier.taxonomy, today.taxonomy):
        raise UsageError(
            f"Labels were moved, merged, split or retired after version {earlier.version}, or went with "
            "undone answers, so its weights no longer fit. Change them back with `stream-xml taxonomy undo` "
            "or `stream-xml answers restore` instead."
        )
