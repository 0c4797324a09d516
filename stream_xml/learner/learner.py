"""Learns from a stream of events: holds the model, the documents and the drift watch, and saves them."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_xml._arrays.parts import CHANGE_LOG, Parts
from stream_xml._arrays.storage import require
from stream_xml._arrays.types import Longs
from stream_xml.documents.answers import with_status
from stream_xml.documents.store import DocumentStore
from stream_xml.documents.traces import (
    TRACES,
    Deleted,
    Trace,
    examples_of,
    keys_of,
    traces_from_part,
    traces_to_part,
)
from stream_xml.documents.undoing import Revision, Rollback, unchanged
from stream_xml.documents.waiting import WaitingFeedback
from stream_xml.drift.watch import Watch
from stream_xml.errors import UsageError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.extract import Features
from stream_xml.features.featurizer import Featurizer
from stream_xml.labels.changes import FIXED_TAGS, Change, Restructuring, is_same_numbering, take_up
from stream_xml.labels.prior import Prior
from stream_xml.labels.reversal import reversal
from stream_xml.labels.spelling import Spelling
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.batch import Batch, Stages
from stream_xml.learner.change_log import (
    MOST_LOGGED,
    Logged,
    fingerprint,
    log_from_part,
    log_to_part,
)
from stream_xml.learner.distilling import Distillation, is_outgrown
from stream_xml.learner.join import Document, Joiner
from stream_xml.learner.migration import migrated, stored_settings
from stream_xml.learner.model import SETTINGS, TAXONOMY, Model, reading_parts
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.learner.rebuilds import Rebuilds
from stream_xml.learner.relearning import Relearning, misjudged_sources, orphaned_labels
from stream_xml.learner.reverting import Reverting
from stream_xml.learner.stripping import Stripping
from stream_xml.learner.wording import translated
from stream_xml.rebuild.history import History
from stream_xml.rebuild.inputs import RebuildInput
from stream_xml.rebuild.result import Rebuilt
from stream_xml.scorers.threads import cores
from stream_xml.settings import Settings, feature_columns
from stream_xml.tasks.base import Trainer
from stream_xml.tasks.registry import classes_of

_NEARLY_ALL = 0.9
_BLOCK = 4096  # documents that are featurized at a time, when all are


class Learner:
    """
    >>> learner = Learner()
    >>> events = [Event(text="money back", labels="refund"), Event(text="no login", labels="access")]
    >>> learner.process(events).learned
    2
    >>> learner.model.predict([Event(text="I want my money")])[0].assigned
    ['refund']
    """

    model: Model
    trainer: Trainer
    watch: Watch
    _prior: Prior | None
    _rebuilds: Rebuilds
    _erased: Longs | None = None  # the terms that were erased since a distillation began, if one has

    def __init__(
        self, settings: Settings = Settings(), taxonomy: Taxonomy | None = None, prior: Prior | None = None
    ) -> None:
        """The taxonomy is copied, since new labels are added to it."""
        own = Taxonomy.from_part(taxonomy.to_part()) if taxonomy else Taxonomy()
        self._joiner = Joiner(DocumentStore())
        self.traces: list[Trace] = []  # of the deleted documents that are not yet erased
        self.change_log: list[Logged] = []
        self._start(Model(settings, own), History())
        self._configure(settings, prior)

    @property
    def retained(self) -> int:
        return len(self._joiner.documents)

    @property
    def evicted(self) -> int:
        """How many documents had to make room for others. Relearning forgets what they taught."""
        return self._joiner.documents.evicted

    @property
    def prior(self) -> Prior | None:
        return self._prior

    @property
    def retains_nearly_all(self) -> bool:
        return self.retained > _NEARLY_ALL * (self.retained + self.evicted)

    @property
    def is_half_full(self) -> bool:
        return self._joiner.documents.is_over(0.5)

    @property
    def arrivals(self) -> int:
        """How many answers have ever come. Each is known by its place among them."""
        return self._joiner.documents.log.arrivals

    @property
    def waiting(self) -> int:
        return len(self._joiner.waiting)

    @property
    def waiting_feedback(self) -> WaitingFeedback:
        return self._joiner.waiting

    @property
    def last_serial(self) -> int:
        return self._joiner.documents.last_serial

    @property
    def history(self) -> History:
        return self._rebuilds.history

    @property
    def rebuilds(self) -> bool:
        """Whether its task and its scorer call for rebuilds."""
        return self._rebuilds.are_on

    def reliabilities(self) -> dict[str | None, float]:
        """By source: the estimated share of its recent answers that are right."""
        return self.trainer.screening.reliabilities() if self.trainer.screening else {}

    def held_answers(self) -> int:
        """How many of the retained answers the quarantine holds."""
        return sum(answer.status == "held" for own in self._joiner.documents.log.values() for answer in own)

    @property
    def store(self) -> DocumentStore:
        """The retained documents. Only the learner may change them."""
        return self._joiner.documents

    def document(self, row: int) -> Document:
        return self._joiner.document(row)

    def documents(self) -> list[Document]:
        """Those retained, oldest first."""
        return list(map(self._joiner.document, self._joiner.documents.rows().tolist()))

    def known_ids(self) -> list[str]:
        """Of the documents that it retains, or that feedback waits for."""
        return [*self._joiner.documents.ids(), *self._joiner.waiting.ids()]

    def is_repeat(self, event: Event) -> bool:
        """Whether its `event_id` has come lately."""
        return self._joiner.is_repeat(event)

    def hand_over_evicted(self, last_serial: int) -> None:
        """From now on `take_evicted` gives the evicted documents, up to that serial number."""
        self._joiner.documents.hands_over = last_serial

    def take_evicted(self) -> list[Event]:
        """Since the last call. They have no evidence."""
        documents = self._joiner.documents
        evicted, documents.handed_over = documents.handed_over, []
        return evicted

    def process(
        self,
        events: Sequence[Event | Tombstone],
        origins: Sequence[Any] | None = None,
        *,
        request: Request | None = None,
        now: float = 0.0,
        shed: Shed = Shed.NOTHING,
        unsampled: Container[int] = (),
    ) -> Outcome:
        """Predicts each event, if there is a request, and then learns from it.

        What is learned does not depend on how a stream is cut into batches, but for when examples that were
        sought out are discounted. A blend's scores do, a little: its scorers weigh words by their frequencies
        at the batch's end. An event's origin, by default its index, comes back if it is rejected, and is
        saved with it while it waits. `unsampled` has the indexes of documents that are there for their labels
        alone, and so say nothing of how the stream drifts.
        """
        batch = self.start_batch(request, shed)
        batch.unsampled = unsampled
        batch.take(events, origins, now)
        deleted, self._joiner.deleted = self._joiner.deleted, []
        self.traces += [
            trace.with_keys(self.model.feature_keys([event])) if event else trace for trace, event in deleted
        ]
        return batch.finish()._replace(typos=self._spelling.typos())

    def start_batch(
        self, request: Request | None = None, shed: Shed = Shed.NOTHING, may_hold: bool = True
    ) -> Batch:
        return Batch(
            Stages(self._joiner, self.model, self.trainer, self.watch, self._rebuilds),
            request,
            shed,
            may_hold,
        )

    def review_quarantine(self) -> Outcome:
        """Decides on the answers that wait in it, without waiting for more events.

        What they say of boilerplate cannot wait for more events either.
        """
        Stripping(self.model, self._joiner.documents, self.trainer).reconsider()
        batch = self.start_batch()
        batch.review_quarantine()
        return batch.finish()

    def expire(self, now: float, before: float = math.inf) -> list[Rejection]:
        """Gives up on the feedback that has waited too long for its document, if its number is `before`."""
        return self._joiner.expire(now - self.model.settings.feedback_wait, before)

    def reconfigure(
        self, settings: Settings, taxonomy: Taxonomy | None = None, prior: Prior | None = None
    ) -> None:
        """A taxonomy or prior that is left out stays as it is. A taxonomy may add labels."""
        model, before = self.model, self.model.settings
        if settings.task != before.task:
            raise UsageError(f'The model\'s task is "{before.task}", and cannot become "{settings.task}".')
        if settings.featurizer != before.featurizer:
            raise UsageError(
                f"The model learned with featurizer {before.featurizer}, and cannot change that."
            )
        if settings.distill != before.distill:
            raise UsageError("A model cannot start or stop distilling. Train a new model.")
        if taxonomy is not None:
            take_up(model.taxonomy, taxonomy, is_fixed=not model.predictor.ranks_labels)
            self._spelling = Spelling(model.taxonomy)
        model.featurizer.use_encoder(settings.encoder)
        model.featurizer.columns = feature_columns(settings.layouts)
        if settings.scorer != before.scorer:
            self._rebuilds.discard_blend()
        if prior and prior.by_path(model.taxonomy) != self._prior:
            self.watch.response.has_relaxed_prior = False
        if before.quarantine and not settings.quarantine:
            self.review_quarantine()  # or the answers that wait in it would wait for good
        if settings.drift != before.drift:
            self.watch.response.stop(self.trainer.adaptation)
        reweighed = self.documents() if settings.source_weights != before.source_weights else None
        self._configure(settings, prior or self._prior)
        if reweighed is not None:
            self.history.ask()
            batch = self.start_batch(shed=Shed.REPLAY)
            for row, document in zip(self._joiner.documents.rows().tolist(), reweighed, strict=True):
                # The drift that set an answer aside may have come from a source that is now muted.
                answers = with_status(document.answers, "set_aside", "counts")
                self._joiner.revise(row, document, answers, batch.state)
            batch.finish()

    def erase(self, traces: Sequence[Trace]) -> None:
        """Takes the features of deleted documents out of the model. `forgetting` says which."""
        self.model.predictor.erase(traces)
        self._rebuilds.erase(keys := keys_of(traces), examples_of(traces))
        if table := self.model.featurizer.table:
            self.model.featurizer.table = table.without(keys)
        if self._erased is not None:
            self._erased = np.union1d(self._erased, keys)
        Stripping(self.model, self._joiner.documents, self.trainer).drop_unused()
        self.traces = Deleted(traces).others(self.traces)
        self._rebuilds.note_seen()

    def plan_change(self, *changes: Change) -> Restructuring:
        """Raises UsageError if one does not fit."""
        if not self.model.predictor.ranks_labels:
            raise UsageError(FIXED_TAGS)
        return Restructuring(self.model.taxonomy, changes)

    def change_taxonomy(self, *changes: Change, request: str = "") -> None:
        """Raises UsageError, having changed nothing, if one does not fit.

        It can be undone if the learner is published as it stands, under its model's `version`.
        """
        plan, documents = self.plan_change(*changes), self._joiner.documents
        logged = Logged(changes, self.model.version, fingerprint(plan.old, documents), request)
        self.change_log = [*self.change_log, logged][-MOST_LOGGED:]
        if not plan.relearns:
            self._take_taxonomy(plan.new)
            return
        self.review_quarantine()  # while the trainer still fits the answers
        self.model.taxonomy, self._prior = plan.new, self._prior and plan.prior(self._prior, plan.keeps_pairs)
        for row in documents.rows().tolist():
            moved = (translated(answer, plan) for answer in documents.answers(row))
            documents.revise(row, tuple(answer for answer in moved if answer.entries or answer.wording))
        self.relearn()

    def undo_change(self, earlier: "Learner") -> None:
        """Goes back to the version that the last change names, which is used up, and learns what came since.

        Raises UsageError, having changed nothing, if `earlier` is not that version.
        """
        logged, documents, own = (
            self.change_log[-1],
            self._joiner.documents,
            earlier._joiner.documents,
        )
        if fingerprint(earlier.model.taxonomy, own) != logged.fingerprint:
            raise UsageError(
                f"Version {logged.version} is not the one from before the last change ({logged})."
            )
        self.review_quarantine()
        plan = Restructuring(earlier.model.taxonomy.copy(), logged.changes)
        named = {
            entry >> 2 for answers in documents.log.values() for each in answers for entry in each.entries
        }
        back, self.change_log = reversal(plan, self.model.taxonomy, named), self.change_log[:-1]
        if not plan.relearns and all(back.successors.get(node) == [node] for node in range(1, len(back.old))):
            self._take_taxonomy(back.new)
            return
        then = earlier._prior
        then = then and (plan.prior(then, plan.keeps_pairs) if plan.relearns else then).by_path(plan.new)
        is_same = self._prior == then
        self._prior = earlier._prior if is_same else self._prior and back.prior(self._prior, plan.keeps_pairs)
        earlier.model.taxonomy.become(back.new.copy())
        reverting = Reverting(documents, own, Deleted(self.traces), back, earlier.trainer.read)
        for row in documents.rows().tolist():
            documents.revise(row, reverting.answers(row))
        self.model.taxonomy = back.new
        is_reweighed = earlier.model.settings.source_weights != self.model.settings.source_weights
        if (reverting.has_withdrawals or is_reweighed) and self.retains_nearly_all:
            self.relearn()  # its weights hold what the user has since taken out
            return
        self._rebuilds.history = replace(
            earlier.history, verdicts=self.history.verdicts, resent=self.history.resent
        )
        same = {node: node for node in range(len(back.new))}
        for _ in self._relearn_from(earlier, unchanged, same, takes_steps=True):
            pass
        self._rebuilds.pending = earlier._rebuilds.pending
        if reverting.has_news or is_reweighed:
            self.history.ask()

    def _take_taxonomy(self, taxonomy: Taxonomy) -> None:
        """One of the same numbering."""
        self.model.taxonomy.become(taxonomy)
        self._prior = self._prior and self._prior.by_path(taxonomy)
        self._spelling = Spelling(self.model.taxonomy)
        self.trainer.meet_labels()

    def relearn(self, revision: Revision = unchanged, start: "Learner | None" = None) -> None:
        """All of `relearning`, at once."""
        for _ in self.relearning(revision, start):
            pass

    def relearning(
        self,
        revision: Revision = unchanged,
        start: "Learner | None" = None,
        featurizer: Featurizer | None = None,
    ) -> Iterator[None]:
        """Revises the answers, and learns again from the retained documents as they then stand.

        It yields between slices, where this learner may process events, and changes it only in the last.
        It begins with no weights, or from `start`: an earlier version, which is used up. With this very
        learner as its `start`, it takes a step for each change, and no events may come between its slices.
        Only with no `start` can it change to another `featurizer`.
        """
        model, log = self.model, self._joiner.documents.log
        after = [each for serial, own in log.items() for each in revision(serial, None, own)]
        may_shrink = model.predictor.ranks_labels and not model.settings.closed_labels
        orphans = orphaned_labels(after, model.taxonomy) if may_shrink else set()
        if start:
            check_rollback(model, start.model)
            orphans.difference_update(range(len(start.model.taxonomy)))
        taxonomy, nodes = model.taxonomy.without(orphans)
        if start is None:
            start = Learner(model.settings, taxonomy, self._prior)
            start.model.featurizer = featurizer or model.featurizer
            start.trainer.inherit_trust(self.trainer)
        elif start is not self:
            start.model.taxonomy.become(taxonomy)
        start.trainer.reset_trust(misjudged_sources([*chain.from_iterable(log.values())], after))
        del after
        yield from self._relearn_from(start, revision, nodes, takes_steps=True)
        self._rebuilds.discard_blend()

    def refreshing(self) -> Iterator[None]:
        """Relearns, to spread the answers that came after their documents. It yields between slices.

        Nothing is taken back, so the blend and its precision targets serve on until the next rebuild.
        """
        old, rebuilds = self.model, self._rebuilds
        yield from self.relearning()
        new, own = self.model, old.predictor.guarantee
        if old.blend and own and new.predictor.guarantee and len(new.taxonomy) == len(old.taxonomy):
            new.blend, new.last_rebuild, new.corrections = old.blend, old.last_rebuild, old.corrections
            new.seen, self._rebuilds.pending = old.seen, rebuilds.pending
            new.predictor.guarantee.rest_on(own.known._replace(labels=self.history.labels))

    def rolling_back(self, earlier: "Learner") -> Iterator[None]:
        """Goes back to an earlier version's model, and undoes the answers since. It yields between slices."""
        check_rollback(self.model, earlier.model)
        revision, version = Rollback(earlier._joiner.documents), earlier.model.version
        taxonomy, nodes = self.model.taxonomy.without(())
        earlier.model.taxonomy.become(taxonomy)
        yield from self._relearn_from(earlier, revision, nodes, takes_steps=False)
        self.model.version = version

    def _relearn_from(
        self, start: "Learner", revision: Revision, nodes: Mapping[int, int], takes_steps: bool
    ) -> Iterator[None]:
        documents, own = self._joiner.documents, start._joiner.documents
        # An earlier version's weights fit only its own table, and its rows its own boilerplate.
        old = start.model.featurizer
        start.model.featurizer = (
            self.model.featurizer if self.model.featurizer.identity else old
        ).with_table(old.table)
        start.model.featurizer.boilerplate = old.boilerplate
        if start.model.settings.scorer != self.model.settings.scorer:
            start.model.blend = None
        rows = own.rows_shared_with(documents)
        start.trainer.keep(rows)
        own.keep(rows)
        known = start.documents()
        start._configure(self.model.settings, self._prior)
        relearning = Relearning(
            documents,
            self.model.taxonomy,
            revision,
            start.model,
            start.trainer,
            nodes,
            known,
            takes_steps,
        )
        yield from relearning.run()
        self.review_quarantine()  # the other trainer does not know which answers wait in it
        relearning.finish()
        Stripping(start.model, documents, start.trainer).read_without(self.model.featurizer.boilerplate)
        start.model.version = self.model.version
        self.model, self.trainer, self.watch = start.model, start.trainer, start.watch
        self._spelling = Spelling(self.model.taxonomy)
        self._rebuilds = Rebuilds(self.model, self._joiner, self.trainer.rebuild_source, self.history)
        self._configure(self.model.settings, self._prior)
        self.history.labels += relearning.labels

    def needs_table(self, coming: int = 0) -> bool:
        """Whether it distills, and has no table of terms yet, or one from far fewer documents.

        A new table makes it relearn, so it keeps the one that it has if it would forget much.
        """
        table = self.model.featurizer.table
        return self.model.settings.distill and (
            table is None or (is_outgrown(table, self.retained + coming) and self.retains_nearly_all)
        )

    def distillation(self, coming: Iterable[Event] = (), count: int = 0) -> Distillation:
        """All that the fitting of a table needs, for another process. `count` more events are to come."""
        self._erased = np.zeros(0, np.int64)
        return Distillation.of(self.model, self._joiner.documents, coming, count)

    def adopting_table(self, distilled: Featurizer) -> Iterator[None]:
        """Relearns with the result of the last `distillation`. It yields between slices."""
        assert distilled.table
        assert self._erased is not None
        table, self._erased = distilled.table.without(self._erased), None
        yield from self.relearning(featurizer=distilled.with_table(table))

    def distill(self, coming: Iterable[Event] = (), count: int = 0) -> None:
        """Fits and adopts a table at once, if one is needed."""
        if self.needs_table(count):
            for _ in self.adopting_table(self.distillation(coming, count).run()):
                pass

    def rebuild_input(self) -> RebuildInput:
        """All that a rebuild needs, for another thread or process."""
        return self._rebuilds.input()

    def rebuild(self, threads: int | None = None, *, cross_fits: bool = True) -> Rebuilt:
        """Builds scorers from the retained documents, and changes nothing until the result is adopted."""
        return Rebuilt.run(self.rebuild_input(), threads or cores(), cross_fits)

    def adopt(self, rebuilt: Rebuilt) -> None:
        self._rebuilds.adopt(rebuilt)

    def calibrate(self) -> None:
        """Lets precision targets rest on the newest documents and labels, without waiting for more events."""
        self._rebuilds.calibrate(at_once=True)
        self._rebuilds.note_seen()

    def warm_up(self) -> None:
        """Compiles or loads the kernels, and changes nothing."""
        spare = Learner(Settings(task=self.model.settings.task))
        spare.process([Event("warm", "warm")], request=Request())
        if spare.trainer.adaptation:  # enough for each drift detector to have run
            spare.process(
                [Event(text=word, labels=word) for word in ("hot", "cold")] * 1300, shed=Shed.REPLAY
            )
        spare.calibrate()
        spare.trainer.keep(np.zeros(0, np.int64))
        self.model.warm_up()
        if self.needs_table(self.model.settings.retained_documents):
            self.model.featurizer.load_encoder()  # so that one that cannot be had is reported now

    def to_parts(self) -> Parts:
        """A copy that another thread may write."""
        model = self.model.to_parts()
        # The learner has its own settings and taxonomy, so that an older model can be rolled back under it.
        own = {
            "settings": model[SETTINGS],
            "taxonomy": model[TAXONOMY],
            "prior": msgspec.json.encode(self._prior),
            **self._rebuilds.to_part(),
            **self._joiner.to_part(),
        }
        parts = {"learner": own, "trainer": self.trainer.to_part(), "drift": self.watch.to_part()}
        if self.traces:
            parts[TRACES] = traces_to_part(self.traces)
        if self.change_log:
            parts[CHANGE_LOG] = log_to_part(self.change_log)
        return {**model, **parts, **self._joiner.documents.to_parts()}

    @classmethod
    def from_parts(cls, parts: Parts) -> "Learner":
        learner = cls.__new__(cls)
        with reading_parts():
            parts = migrated(parts)
            own, documents = parts["learner"], DocumentStore.from_parts(parts)
            model = Model.from_parts({**parts, SETTINGS: own["settings"], TAXONOMY: own["taxonomy"]})
            said = {each.entries for own in documents.log.values() for each in own if not each.is_in_words}
            require(
                all(said) and model.predictor.reader.is_sound(said), "answers do not fit the model's labels"
            )
            learner._joiner, learner.traces = Joiner(documents, own), traces_from_part(parts.get(TRACES))
            learner.change_log = log_from_part(parts.get(CHANGE_LOG))
            learner._start(model, History())
            learner._rebuilds.restore(own)
            learner.watch = Watch(model.taxonomy, parts.get("drift"))
            blocks = (features for _, features in learner._blocks())
            learner.trainer.restore(parts["trainer"], blocks, len(parts[TAXONOMY]["names"]))
            learner._configure(model.settings, msgspec.json.decode(own["prior"], type=Prior | None))
        return learner

    def _blocks(self) -> Iterator[tuple[range, Features]]:
        documents = self._joiner.documents
        for first in range(0, len(documents.serials), _BLOCK):
            rows = range(first, min(first + _BLOCK, len(documents.serials)))
            yield rows, self.model.featurizer(documents.events(rows))

    def _start(self, model: Model, history: History) -> None:
        self.model, self.watch, self._spelling = model, Watch(model.taxonomy), Spelling(model.taxonomy)
        self.trainer = classes_of(model.settings.task).trainer(
            model.predictor, model.settings, model.taxonomy
        )
        self._rebuilds = Rebuilds(model, self._joiner, self.trainer.rebuild_source, history)

    def _configure(self, settings: Settings, prior: Prior | None) -> None:
        model = self.model
        own_prior = None if self.watch.response.has_relaxed_prior else prior
        self.trainer.configure(settings, own_prior, model.featurizer)
        if settings.distill and not settings.encoder:
            raise UsageError("distill needs an encoder, such as auto.")
        if settings.closed_labels and len(model.taxonomy) == 1:
            raise UsageError("The labels cannot be closed while the model has none. Give it a taxonomy.")
        self._joiner.documents.bound(settings.retained_documents, settings.retained_megabytes)
        model.settings, self._prior = settings, prior and prior.by_path(model.taxonomy)
        changes = (change for logged in self.change_log for change in logged.changes)
        self._joiner.keeps_aliases = any(change.action == "merge" for change in changes)
        self._joiner.configure(
            self.trainer, model.predictor.reader.merge, model.taxonomy, settings.source_weights
        )


def check_rollback(today: Model, earlier: Model) -> None:
    if not is_same_numbering(earlier.taxonomy, today.taxonomy):
        raise UsageError(
            f"Labels were moved, merged, split or retired after version {earlier.version}, or went with "
            "undone answers, so its weights no longer fit. Change them back with `stream-xml taxonomy undo` "
            "or `stream-xml answers restore` instead."
        )


def stored_documents(parts: Parts) -> list[Document]:
    """A snapshot's retained documents, without the cost of opening its learner."""
    with reading_parts():
        parts = migrated(parts)
        own, store = parts["learner"], DocumentStore.from_parts(parts)
        model = Model(stored_settings(own["settings"]), Taxonomy.from_part(own["taxonomy"]))
        merge, weights = model.predictor.reader.merge, model.settings.source_weights
        return [Document.at(row, store, merge, weights) for row in store.rows().tolist()]
