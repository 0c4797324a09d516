"""Learns from a stream of events: drives the task, and keeps it in step with rebuilds and drift."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from stream_xml.drift.report import Drift
from stream_xml.drift.watch import Watch
from stream_xml.errors import EventError, UsageError
from stream_xml.events import Event, Tombstone
from stream_xml.hearing import Heard, note_served
from stream_xml.joining import Books, Joiner
from stream_xml.model import SETTINGS, TAXONOMY, Model, reading_parts
from stream_xml.outcome import Hearing, Judgements, Outcome, Rejection, Shed, joined
from stream_xml.parts import Parts
from stream_xml.predictions import Prediction, Request
from stream_xml.prior import Prior
from stream_xml.rebuild.books import NEWS, Rebuilt, hand_over
from stream_xml.rebuild.brief import Brief
from stream_xml.rebuild.history import History
from stream_xml.restructuring import Change, Restructuring, take_up
from stream_xml.retained import Document, Retained
from stream_xml.scorers.shards import cores
from stream_xml.settings import Settings
from stream_xml.tasks.classification.trainer import ClassificationTrainer
from stream_xml.tasks.registry import halves_of
from stream_xml.taxonomy import Taxonomy

_NO_JUDGEMENTS = Judgements(np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.int8))
_RELEARNING_BATCH = 4096


class _Batch(Books):
    """One call to `process`."""

    def __init__(self, nodes: int, shed: Shed, request: Request | None) -> None:
        super().__init__(nodes, shed)
        self.request = request
        self.places: list[int] = []  # of the events that get a prediction
        self.predictions: list[Prediction] = []
        self.explained: dict[int, Prediction] = {}  # by place
        self.judgements: list[Judgements] = []
        self.hearings: list[Hearing] = []
        self.drifts: list[Drift] = []
        self.answers = self.set_aside = 0

    def outcome(self, events: int) -> Outcome:
        predictions: list[Prediction | None] = [None] * events if self.request else []
        for place, prediction in zip(self.places, self.predictions, strict=self.request is not None):
            predictions[place] = self.explained.get(place, prediction)
        return Outcome(
            predictions,
            self.rejections,
            self.learned,
            self.duplicates,
            self.shed,
            joined(self.judgements) or _NO_JUDGEMENTS,
            joined(self.hearings),
            self.answers,
            self.unlabelled,
            self.delays,
            self.drifts,
            self.set_aside,
        )


class Learner:
    """
    >>> learner = Learner()
    >>> events = [Event(text="money back", labels="refund"), Event(text="no login", labels="access")]
    >>> learner.process(events).learned
    2
    >>> learner.model.predict([Event(text="I want my money")])[0].assigned
    ['refund']
    """

    _prior: Prior | None
    _news: list[Document]  # labelled, and not yet handed to the rebuilt scorers

    def __init__(
        self, settings: Settings = Settings(), taxonomy: Taxonomy | None = None, prior: Prior | None = None
    ) -> None:
        """The taxonomy is copied, since new labels are added to it."""
        own = Taxonomy.from_part(taxonomy.to_part()) if taxonomy else Taxonomy()
        self._joiner = Joiner()
        self.history = History()
        self._start(Model(settings, own))
        self._configure(settings, prior)

    @property
    def retained(self) -> int:
        return len(self._documents)

    @property
    def waiting(self) -> int:
        return len(self._joiner.waiting)

    def documents(self) -> list[Document]:
        """Those retained, oldest first."""
        return list(self._documents)

    def process(
        self,
        events: Sequence[Event | Tombstone],
        origins: Sequence[Any] | None = None,
        *,
        request: Request | None = None,
        now: float = 0.0,
        shed: Shed = Shed.NOTHING,
    ) -> Outcome:
        """Predicts each event, if there is a request, and then learns from it.

        What is learned does not depend on how a stream is cut into batches. A blend's scores do, a little:
        its scorers weigh words by their frequencies at the batch's end. An event's origin, by default its
        index, comes back if it is rejected, and is saved with it while it waits.
        """
        batch = _Batch(len(self.model.taxonomy), shed, request)
        settings, encoder, joiner, watch = self.model.settings, self.model.encoder, self._joiner, self.watch
        bounds = settings.retained_documents, settings.retained_megabytes
        origins = range(len(events)) if origins is None else origins
        blend = self.model.blend
        for place, event in enumerate(events):
            try:
                if isinstance(event, Tombstone):
                    joiner.take_tombstone(event, batch)
                elif event.has_content:
                    event = encoder.with_vector(event) if encoder else event
                    if request and request.explain:
                        self._explain(event, place, batch, request)
                    joiner.take_document(event, batch)
                    batch.places.append(place)
                else:
                    joiner.take_feedback(event, batch, origins[place], now)
            except EventError as error:
                batch.rejections.append(Rejection(origins[place], error))
            if blend and blend.learns and len(self._news) + len(batch.labelled) >= NEWS:
                self._run(batch)
                self._hand_over_news()
            if joiner.documents.is_over(*bounds):
                self._run(batch)
                self.trainer.keep(joiner.documents.evict(self.trainer.groups(), *bounds))
            watch.until_look -= settings.drift != "off"
            if not watch.until_look:
                self._run(batch)
                self._look(batch)
                blend = self.model.blend
        self._run(batch)
        self.trainer.meet_labels()
        return batch.outcome(len(events))

    def expire(self, now: float) -> list[Rejection]:
        """Gives up on the feedback that has waited too long for its document."""
        return self._joiner.expire(now - self.model.settings.feedback_wait)

    def reconfigure(
        self, settings: Settings, taxonomy: Taxonomy | None = None, prior: Prior | None = None
    ) -> None:
        """A taxonomy or prior that is left out stays as it is. A taxonomy may add labels."""
        if settings.task != self.model.settings.task:
            raise UsageError(
                f'The model\'s task is "{self.model.settings.task}", and cannot become "{settings.task}".'
            )
        if taxonomy is not None:
            take_up(self.model.taxonomy, taxonomy, settings.task)
        are_sources_reweighed = settings.source_weights != self.model.settings.source_weights
        self.model.check_encoder(settings.encoder)
        if settings.scorer != self.model.settings.scorer:
            self.model.predictor.blend = None
        if are_sources_reweighed or settings.scorer != self.model.settings.scorer:
            self.history.ask()
        if prior and prior.by_path(self.model.taxonomy) != self._prior:
            self.watch.response.has_relaxed_prior = False
        if settings.drift != self.model.settings.drift:
            self.watch.response.stop(self.trainer)
        self._configure(settings, prior or self._prior)
        if are_sources_reweighed:
            batch = _Batch(len(self.model.taxonomy), Shed.REPLAY, None)
            for document in self._documents:
                self._joiner.revise(document, document.answers, batch)
            self._run(batch)

    def change_taxonomy(self, change: Change) -> None:
        """Raises UsageError, having changed nothing, if the change does not fit."""
        plan = Restructuring(self.model, change)
        if not change.relearns:
            plan.apply_in_place()
            self.trainer.meet_labels()
            return
        self.model.taxonomy, self._prior = plan.new, self._prior and plan.prior(self._prior)
        for document in self._documents:
            document.answers = plan.answers(document.answers)
        self.relearn()

    def relearn(self) -> None:
        """Forgets every step taken, and learns again from the retained documents as they now stand."""
        documents, settings, version = list(self._documents), self.model.settings, self.model.version
        digest = self.model.encoder_digest
        self._joiner.documents = Retained()
        self._start(Model(settings, self.model.taxonomy))
        self._configure(settings, self._prior)
        self.model.version, self.model.encoder_digest = version, digest
        self.history.ask()
        for first in range(0, len(documents), _RELEARNING_BATCH):
            books = Books(len(self.model.taxonomy))
            for document in documents[first : first + _RELEARNING_BATCH]:
                self.trainer.read(Event(), document.event)
                self._joiner.retain(document.event, document.answers, books, counts=document.weight > 0)
            self.trainer.run(books.plan, None, version)
            self.history.labels += books.labels

    @property
    def rebuilds(self) -> bool:
        """Whether its task and its scorer call for rebuilds."""
        return isinstance(self.trainer, ClassificationTrainer) and self.model.settings.scorer != "linear"

    def brief(self) -> Brief:
        """All that a rebuild needs, for another thread or process."""
        assert isinstance(self.trainer, ClassificationTrainer)
        return Brief.of(self.model, self.trainer, self._documents, self.history)

    def rebuild(self, threads: int | None = None) -> Rebuilt:
        """Builds scorers from the retained documents, and changes nothing until the result is adopted."""
        return Rebuilt.run(self.brief(), threads or cores())

    def adopt(self, rebuilt: Rebuilt) -> None:
        self.model.predictor.blend, self.model.last_rebuild, self._news = rebuilt.blend, rebuilt.report, []
        self.history.record(rebuilt.report, rebuilt.progress)

    def warm_up(self) -> None:
        """Compiles or loads the kernels, and changes nothing."""
        spare = Learner(Settings(task=self.model.settings.task))
        spare.process([Event(text="warm")], request=Request())
        if isinstance(spare.trainer, ClassificationTrainer):  # enough for each drift detector to have run
            spare.process(
                [Event(text=word, labels=word) for word in ("hot", "cold")] * 1300, shed=Shed.REPLAY
            )
        spare.trainer.keep(np.zeros(0, np.int64))
        self.model.warm_up()

    def to_parts(self) -> Parts:
        """A copy that another thread may write."""
        model = self.model.to_parts()
        # The learner has its own settings and taxonomy, so that an older model can be rolled back under it.
        own = {
            "settings": model[SETTINGS],
            "taxonomy": model[TAXONOMY],
            "prior": msgspec.json.encode(self._prior),
            "history": msgspec.json.encode(self.history),
        }
        own |= self._joiner.to_part()
        parts = {"learner": own, "trainer": self.trainer.to_part(), "drift": self.watch.to_part()}
        return {**model, **parts, **self._documents.to_parts()}

    @classmethod
    def from_parts(cls, parts: Parts) -> "Learner":
        learner = cls.__new__(cls)
        with reading_parts():
            own = parts["learner"]
            learner._start(Model.from_parts({**parts, SETTINGS: own["settings"], TAXONOMY: own["taxonomy"]}))
            learner.history = msgspec.json.decode(own["history"], type=History)
            learner._joiner = Joiner(parts)
            learner.watch = Watch(learner.model.taxonomy, parts.get("drift"))
            events = [document.event if document else Event() for document in learner._documents.rows]
            learner.trainer.restore(parts["trainer"], events, len(parts[TAXONOMY]["names"]))
            learner._documents.check(learner.trainer, len(learner.model.taxonomy))
            learner._configure(learner.model.settings, msgspec.json.decode(own["prior"], type=Prior | None))
        return learner

    @property
    def _documents(self) -> Retained:
        return self._joiner.documents

    def _start(self, model: Model) -> None:
        self.model = model
        self.watch = Watch(model.taxonomy)
        self._news = []
        self.trainer = halves_of(model.settings.task)[1](model.predictor, model.settings, model.taxonomy)

    def _configure(self, settings: Settings, prior: Prior | None) -> None:
        self.trainer.configure(settings, None if self.watch.response.has_relaxed_prior else prior)
        self.model.settings, self._prior = settings, prior and prior.by_path(self.model.taxonomy)
        self._joiner.configure(self.trainer, self.model.taxonomy, settings.source_weights)

    def _explain(self, event: Event, place: int, batch: _Batch, request: Request) -> None:
        """By the weights as they are just before the event, which its own labels have not yet moved."""
        self._run(batch)
        if isinstance(result := self.model.predict([event], request)[0], Prediction):
            batch.explained[place] = result

    def _hand_over_news(self) -> None:
        assert isinstance(self.trainer, ClassificationTrainer)
        news, self._news = self._news, []
        hand_over(news, self._documents, self.trainer)

    def _run(self, batch: _Batch) -> None:
        plan, request, model, trainer = batch.plan, batch.request, self.model, self.trainer
        is_watching, rows = model.settings.drift != "off", self._documents.rows
        first = len(rows) - len(plan.documents)
        if plan:
            predictions, judgements = trainer.run(plan, request, model.version)
            batch.predictions += predictions
            if model.blend and request and not request.conditioned:
                note_served(rows[first:], predictions, model.taxonomy, plan.resumed)
            if is_watching:
                self.watch.see(trainer, plan.documents, first, batch.repeats)
            if judgements is not None:
                batch.judgements.append(judgements)
                batch.drifts += self.watch.hear_tokens(judgements) if is_watching else []
        if batch.heard and isinstance(trainer, ClassificationTrainer):
            heard = Heard(batch.heard, trainer)
            judgements, hearing = heard.report()
            batch.judgements.append(judgements)
            batch.hearings.append(hearing)
            batch.drifts += (
                self.watch.hear(heard.trials(model.settings.source_weights)) if is_watching else []
            )
        batch.answers += len(batch.heard)
        self.history.labels += batch.labels
        if model.blend and model.blend.learns:
            self._news += batch.labelled
        batch.start_plan(len(model.taxonomy), plan.may_replay)

    def _look(self, batch: _Batch) -> None:
        watch, trainer = self.watch, self.trainer
        drifts = watch.look(trainer, self._documents)
        batch.drifts += drifts
        if self.model.settings.drift != "respond" or not isinstance(trainer, ClassificationTrainer):
            return
        if watch.response.is_due:
            self.history.ask()
        if set_aside := watch.response.act(drifts, watch.quality.findings(), self._documents, trainer):
            batch.set_aside += set_aside
            self.model.predictor.blend, self._news = None, []  # it was built on them
            self.history.ask()
