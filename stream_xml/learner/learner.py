"""Learns from a stream of events: holds the model, the documents and the drift watch, and saves them."""

import math
from collections.abc import Container, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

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
from stream_xml.documents.waiting import WaitingFeedback
from stream_xml.drift.watch import Watch
from stream_xml.errors import UsageError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.extract import Features
from stream_xml.labels.changes import take_up
from stream_xml.labels.prior import Prior
from stream_xml.labels.spelling import Spelling
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.batch import Batch, Stages
from stream_xml.learner.change_log import Logged, log_from_part, log_to_part
from stream_xml.learner.join import Document, Joiner
from stream_xml.learner.migration import migrated, stored_settings
from stream_xml.learner.model import SETTINGS, TAXONOMY, Model, reading_parts
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.learner.rebuilds import Rebuilds
from stream_xml.learner.stripping import Stripping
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
    prior: Prior | None
    rebuilding: Rebuilds
    erased_terms: Longs | None = None  # the terms that were erased since a distillation began, if one has

    def __init__(
        self, settings: Settings = Settings(), taxonomy: Taxonomy | None = None, prior: Prior | None = None
    ) -> None:
        """The taxonomy is copied, since new labels are added to it."""
        own = Taxonomy.from_part(taxonomy.to_part()) if taxonomy else Taxonomy()
        self._joiner = Joiner(DocumentStore())
        self.traces: list[Trace] = []  # of the deleted documents that are not yet erased
        self.change_log: list[Logged] = []
        self._start(Model(settings, own), History())
        self.configure(settings, prior)

    @property
    def retained(self) -> int:
        return len(self.store)

    @property
    def evicted(self) -> int:
        """How many documents had to make room for others. Relearning forgets what they taught."""
        return self.store.evicted

    @property
    def retains_nearly_all(self) -> bool:
        return self.retained > _NEARLY_ALL * (self.retained + self.evicted)

    @property
    def is_half_full(self) -> bool:
        return self.store.is_over(0.5)

    @property
    def arrivals(self) -> int:
        """How many answers have ever come. Each is known by its place among them."""
        return self.store.log.arrivals

    @property
    def waiting(self) -> int:
        return len(self._joiner.waiting)

    @property
    def waiting_feedback(self) -> WaitingFeedback:
        return self._joiner.waiting

    @property
    def last_serial(self) -> int:
        return self.store.last_serial

    @property
    def history(self) -> History:
        return self.rebuilding.history

    @property
    def rebuilds(self) -> bool:
        """Whether its task and its scorer call for rebuilds."""
        return self.rebuilding.are_on

    def reliabilities(self) -> dict[str | None, float]:
        """By source, once it has given enough: the estimated share of its recent answers that are right."""
        return self.trainer.screening.reliabilities() if self.trainer.screening else {}

    def held_answers(self) -> int:
        """How many of the retained answers the quarantine holds."""
        return sum(answer.status == "held" for own in self.store.log.values() for answer in own)

    @property
    def store(self) -> DocumentStore:
        """The retained documents. Only this package may change them."""
        return self._joiner.documents

    def document(self, row: int) -> Document:
        return self._joiner.document(row)

    def documents(self) -> list[Document]:
        """Those retained, oldest first."""
        return list(map(self._joiner.document, self.store.rows().tolist()))

    def known_ids(self) -> list[str]:
        """Of the documents that it retains, or that feedback waits for."""
        return [*self.store.ids(), *self._joiner.waiting.ids()]

    def is_repeat(self, event: Event) -> bool:
        """Whether its `event_id` has come lately."""
        return self._joiner.is_repeat(event)

    def hand_over_evicted(self, last_serial: int) -> None:
        """From now on `take_evicted` gives the evicted documents, up to that serial number."""
        self.store.hands_over = last_serial

    def take_evicted(self) -> list[Event]:
        """Since the last call. They have no evidence."""
        documents = self.store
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
            Stages(self._joiner, self.model, self.trainer, self.watch, self.rebuilding),
            request,
            shed,
            may_hold,
        )

    def review_quarantine(self) -> Outcome:
        """Decides on the answers that wait in it, without waiting for more events.

        What they say of boilerplate cannot wait for more events either.
        """
        Stripping(self.model, self.store, self.trainer).reconsider()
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
            self.rebuilding.discard_blend()
        if prior and prior.by_path(model.taxonomy) != self.prior:
            self.watch.response.has_relaxed_prior = False
        if before.quarantine and not settings.quarantine:
            self.review_quarantine()  # or the answers that wait in it would wait for good
        if settings.drift != before.drift:
            self.watch.response.stop(self.trainer.adaptation)
        reweighed = self.documents() if settings.source_weights != before.source_weights else None
        self.configure(settings, prior or self.prior)
        if reweighed is not None:
            self.history.ask()
            batch = self.start_batch(shed=Shed.REPLAY)
            for row, document in zip(self.store.rows().tolist(), reweighed, strict=True):
                # The drift that set an answer aside may have come from a source that is now muted.
                answers = with_status(document.answers, "set_aside", "counts")
                self._joiner.revise(row, document, answers, batch.state)
            batch.finish()

    def erase(self, traces: Sequence[Trace]) -> None:
        """Takes the features of deleted documents out of the model. `forgetting` says which."""
        self.model.predictor.erase(traces)
        self.rebuilding.erase(keys := keys_of(traces), examples_of(traces))
        if table := self.model.featurizer.table:
            self.model.featurizer.table = table.without(keys)
        if self.erased_terms is not None:
            self.erased_terms = np.union1d(self.erased_terms, keys)
        Stripping(self.model, self.store, self.trainer).drop_unused()
        self.traces = Deleted(traces).others(self.traces)
        self.rebuilding.note_seen()

    def take_taxonomy(self, taxonomy: Taxonomy) -> None:
        """One of the same numbering."""
        self.model.taxonomy.become(taxonomy)
        self.prior = self.prior and self.prior.by_path(taxonomy)
        self._spelling = Spelling(self.model.taxonomy)
        self.trainer.meet_labels()

    def take_model(self, other: "Learner") -> None:
        """The other has learned this one's documents, and is used up."""
        other.model.version = self.model.version
        self.model, self.trainer, self.watch = other.model, other.trainer, other.watch
        self._spelling = Spelling(self.model.taxonomy)
        self.rebuilding = Rebuilds(self.model, self._joiner, self.trainer.rebuild_source, self.history)
        self.configure(self.model.settings, self.prior)

    def needs_table(self, coming: int = 0) -> bool:
        """Whether it distills, and has no table of terms yet, or one from far fewer documents.

        A new table makes it relearn, so it keeps the one that it has if it would forget much.
        """
        table = self.model.featurizer.table
        return self.model.settings.distill and (
            table is None or (table.is_outgrown(self.retained + coming) and self.retains_nearly_all)
        )

    def rebuild_input(self) -> RebuildInput:
        """All that a rebuild needs, for another thread or process."""
        return self.rebuilding.input()

    def rebuild(self, threads: int | None = None, *, cross_fits: bool = True) -> Rebuilt:
        """Builds scorers from the retained documents, and changes nothing until the result is adopted."""
        return Rebuilt.run(self.rebuild_input(), threads or cores(), cross_fits)

    def adopt(self, rebuilt: Rebuilt) -> None:
        self.rebuilding.adopt(rebuilt)

    def calibrate(self) -> None:
        """Lets precision targets rest on the newest documents and labels, without waiting for more events."""
        self.rebuilding.calibrate(at_once=True)
        self.rebuilding.note_seen()

    def finish_calibrating(self) -> None:
        """Makes the calibration set that waits until it is read, if one does."""
        if (guarantee := self.model.predictor.guarantee) and guarantee.renewal:
            self.rebuilding.calibrate()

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
            "prior": msgspec.json.encode(self.prior),
            **self.rebuilding.to_part(),
            **self._joiner.to_part(),
        }
        parts = {"learner": own, "trainer": self.trainer.to_part(), "drift": self.watch.to_part()}
        if self.traces:
            parts[TRACES] = traces_to_part(self.traces)
        if self.change_log:
            parts[CHANGE_LOG] = log_to_part(self.change_log)
        return {**model, **parts, **self.store.to_parts()}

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
            learner.rebuilding.restore(own)
            learner.watch = Watch(model.taxonomy, parts.get("drift"))
            blocks = (features for _, features in learner._blocks())
            learner.trainer.restore(parts["trainer"], blocks, len(parts[TAXONOMY]["names"]))
            learner.configure(model.settings, msgspec.json.decode(own["prior"], type=Prior | None))
        return learner

    def _blocks(self) -> Iterator[tuple[range, Features]]:
        documents = self.store
        for first in range(0, len(documents.serials), _BLOCK):
            rows = range(first, min(first + _BLOCK, len(documents.serials)))
            yield rows, self.model.featurizer(documents.events(rows))

    def _start(self, model: Model, history: History) -> None:
        self.model, self.watch, self._spelling = model, Watch(model.taxonomy), Spelling(model.taxonomy)
        self.trainer = classes_of(model.settings.task).trainer(
            model.predictor, model.settings, model.taxonomy
        )
        self.rebuilding = Rebuilds(model, self._joiner, self.trainer.rebuild_source, history)

    def configure(self, settings: Settings, prior: Prior | None) -> None:
        """For this package. Others call `reconfigure`, which checks that the model can take the settings."""
        model = self.model
        own_prior = None if self.watch.response.has_relaxed_prior else prior
        self.trainer.configure(settings, own_prior, model.featurizer)
        if settings.distill and not settings.encoder:
            raise UsageError("distill needs an encoder, such as auto.")
        if settings.closed_labels and len(model.taxonomy) == 1:
            raise UsageError("The labels cannot be closed while the model has none. Give it a taxonomy.")
        self.store.bound(settings.retained_documents, settings.retained_megabytes)
        model.settings, self.prior = settings, prior and prior.by_path(model.taxonomy)
        changes = (change for logged in self.change_log for change in logged.changes)
        self._joiner.keeps_aliases = any(change.action == "merge" for change in changes)
        self._joiner.configure(
            self.trainer, model.predictor.reader.merge, model.taxonomy, settings.source_weights
        )


def stored_documents(parts: Parts) -> list[Document]:
    """A snapshot's retained documents, without the cost of opening its learner."""
    with reading_parts():
        parts = migrated(parts)
        own, store = parts["learner"], DocumentStore.from_parts(parts)
        model = Model(stored_settings(own["settings"]), Taxonomy.from_part(own["taxonomy"]))
        merge, weights = model.predictor.reader.merge, model.settings.source_weights
        return [Document.at(row, store, merge, weights) for row in store.rows().tolist()]
