"""A batch's way through the learner: join, featurize, predict and learn, then judge and watch for drift."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_xml.documents.sought import sought_labels
from stream_xml.drift.report import Drift
from stream_xml.drift.watch import LOOK, Watch
from stream_xml.errors import EventError
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.labels.taxonomy import Path
from stream_xml.learner.join import BatchState, Joiner
from stream_xml.learner.model import Model
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.learner.quarantining import Quarantining
from stream_xml.learner.rebuilds import Rebuilds
from stream_xml.learner.stripping import GLANCE, Stripping
from stream_xml.quarantine.report import Quarantine
from stream_xml.tasks.base import Scores, Trainer
from stream_xml.tasks.classification.hints import Hints
from stream_xml.tasks.judgements import Breakdown, Judged, Judgements, joined
from stream_xml.tasks.plan import Plan

_NO_JUDGEMENTS = Judgements(np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.int8))


class Stages(NamedTuple):
    """The parts of a learner that a batch passes through."""

    joiner: Joiner
    model: Model
    trainer: Trainer
    watch: Watch
    rebuilds: Rebuilds


class Batch:
    """Each stage waits as long as it may, since it costs less for many events at once.

    The learner is whole again only after `finish`. Its model may predict after `step`.
    """

    def __init__(
        self, stages: Stages, request: Request | None = None, shed: Shed = Shed.NOTHING, may_hold: bool = True
    ) -> None:
        self._joiner, self._model, self._trainer, self._watch, self._rebuilds = stages
        screening = self._trainer.screening if may_hold and self._model.settings.quarantine else None
        self._quarantine = Quarantining(screening, self._joiner, self._model.taxonomy) if screening else None
        self.state = BatchState(len(self._model.taxonomy), shed, may_hold=screening is not None)
        self.state.plan.screened = self._joiner.documents.log.arrivals
        self._quarantines: list[Quarantine] = []
        self._stripping = Stripping(self._model, self._joiner.documents, self._trainer)
        self.events = 0
        self.unsampled: Container[int] = ()  # the places of documents that the drift watch must not count
        self._request = request
        self._places: list[int] = []  # of the events that get a prediction
        self._predictions: list[Prediction] = []
        self._singly: dict[int, Prediction] = {}  # by place: those that the trainer's own ranking cannot give
        self._unwatched: list[Event] = []
        self._judgements: list[Judgements] = []
        self._breakdowns: list[Breakdown] = []
        self._drifts: list[Drift] = []
        self._answers = self._set_aside = self._held = self._released = 0

    def take(
        self, events: Sequence[Event | Tombstone], origins: Sequence[Any] | None = None, now: float = 0.0
    ) -> None:
        """Joins the events. All other work falls due at counts of events, so batching changes nothing."""
        state, documents = self.state, self._joiner.documents
        given, events = events, self._model.featurizer.embed(events, documents.vector_for)
        state.origins, state.place = origins, 0
        while state.place < len(events):
            room = self._rebuilds.room() - len(state.labelled)
            end = min(len(events), state.place + min(room, self._watch.until_look))
            serial, boilerplate = documents.last_serial, self._model.featurizer.boilerplate
            glance = self._next_glance(events, end)
            try:
                count = self._join(events, min(end, glance), now)
            except EventError as error:
                state.rejections.append(Rejection(state.origin(), error))
                count = 1
            state.place += count
            if state.place == glance and documents.last_serial == serial + count:
                self._stripping.glance(self._judge)
            if self._rebuilds.room() <= len(state.labelled):
                self._judge()
                self._rebuilds.update_scorers()
            if documents.is_over():
                self._judge()
                self._trainer.keep(documents.evict(self._trainer.groups()))
            if self._watch.count_events(count):
                self._look()
                has_target = self._request is not None and self._request.has_target
                self._rebuilds.calibrate(self._watch.response.looks_left > 0, may_wait=not has_target)
            if self._model.featurizer.boilerplate is not boilerplate:
                rest = self._model.featurizer.embed(given[state.place :], documents.vector_for)
                events = [*events[: state.place], *rest]
        self.events += len(events)

    def step(self) -> None:
        """Predicts and learns what has been joined."""
        model, trainer, plan = self._model, self._trainer, self.state.plan
        if not plan:
            return
        if plan.corrected:
            self._rebuilds.note_corrections(plan.corrected)
        if plan.replacing:
            self._rebuilds.note_resent([row for _, row in plan.replacements()])
        request = self._request and model.widened(self._request)
        features = model.featurizer(plan.documents)
        scores, judged = trainer.run(plan, features, request)
        if request:
            scores = model.blended(features, scores, request)
            predictions = model.predictor.decide(plan.documents, scores, request, model.version)
            if request.conditioned and model.takes_hints and (hints := self._hints(plan, scores, request)):
                hints.mark(predictions, request)
            self._predictions += predictions
            if model.blend and trainer.rebuild_source and not (request.conditioned or request.is_restricted):
                trainer.rebuild_source.note_published(plan, scores)
        if model.blend:
            model.blend.note_evidence(plan.entries())
        self._note(judged)
        self._unwatched += plan.documents
        if self._quarantine and plan.held:
            self._quarantines += self._quarantine.hold(held := plan.held_answers())
            self._held += sum(len(answers) for _, answers, _ in held)
        self.state.plan = Plan(len(model.taxonomy), plan.may_replay, plan.may_hold)
        self.state.plan.screened = self._joiner.documents.log.arrivals

    def finish(self) -> Outcome:
        self._judge()
        self._trainer.meet_labels()
        state = self.state
        predictions: list[Prediction | None] = [None] * self.events if self._request else []
        for place, prediction in zip(self._places, self._predictions, strict=True):
            predictions[place] = self._singly.get(place, prediction)
        return Outcome(
            predictions,
            state.rejections,
            state.learned,
            state.duplicates,
            state.shed,
            joined(self._judgements) or _NO_JUDGEMENTS,
            joined(self._breakdowns),
            self._answers,
            state.unlabelled,
            state.delays,
            self._drifts,
            self._set_aside,
            state.tombstones,
            self._held,
            self._released,
            self._quarantines,
        )

    def _join(self, events: Sequence[Event | Tombstone], end: int, now: float) -> int:
        """Joins the event at hand, and perhaps more of those before `end`. Returns how many."""
        state, request, event = self.state, self._request, events[self.state.place]
        if isinstance(event, Tombstone):
            self._joiner.take_tombstone(event, state)
            return 1
        if paths := self._trainer.new_paths(event):
            self._grow_taxonomy(paths)
        if self._quarantine and self._joiner.has_answers_after(event, state.plan.screened):
            self.step()  # what is known of the document depends on whether those are held
        if not event.has_content:
            self._joiner.take_feedback(event, state, now)
            return 1
        if request and request.explain:
            self._predict_singly(event, request)
            end = state.place
        count = self._joiner.take_documents(
            event, map(events.__getitem__, range(state.place + 1, end)), state
        )
        if self.unsampled:
            rows = enumerate(range(len(self._joiner.documents.serials))[-count:], self.events + state.place)
            state.repeats += [row for place, row in rows if place in self.unsampled]
        if request:
            self._places += range(self.events + state.place, self.events + state.place + count)
        return count

    def _next_glance(self, events: Sequence[Event | Tombstone], end: int) -> int:
        """The place after the next unlabelled document whose serial number calls for one, or past the end."""
        first = self.state.place + (-self._joiner.documents.last_serial - 1) % GLANCE
        for place in range(first, end, GLANCE):
            if isinstance(event := events[place], Event) and event.labels is None:
                return place + 1
        return end + 1

    def _hints(self, plan: Plan, scores: Scores, request: Request) -> Hints | None:
        """They are compared with what the online model guessed before it learned each document."""
        given, errors = self._model.predictor.validate(plan.documents, request)
        if errors or not any(given) or not (source := self._trainer.rebuild_source):
            return None
        rows = len(self._joiner.documents.serials) + np.arange(-len(given), 0)
        return Hints(given, source.guesses(rows), scores.novelty, self._model.taxonomy)

    def _grow_taxonomy(self, paths: list[Path]) -> None:
        self._judge()  # the planned steps rely on the tree as it is
        self._model.taxonomy.extend(paths)
        self._trainer.meet_labels()
        self.state.plan.nodes = len(self._model.taxonomy)

    def _predict_singly(self, event: Event, request: Request) -> None:
        self.step()  # so that it is by the weights from just before the event
        if isinstance(result := self._model.predict([event], request)[0], Prediction):
            self._singly[self.events + self.state.place] = result

    def _judge(self) -> None:
        """Steps, and then judges the predictions by the new answers, and tells the drift watch."""
        self.step()
        state, documents = self.state, self._joiner.documents
        if self._unwatched and self._model.settings.drift != "off":
            first = len(documents.serials) - len(self._unwatched)
            self._watch.see(self._trainer, self._unwatched, [row - first for row in state.repeats])
        if state.answers:
            rows = np.array(state.answered, np.int64)
            self._note(self._trainer.judge(state.answers, rows, documents.serials_of(rows)))
            if source := self._trainer.rebuild_source:
                source.discount(sought_labels(documents, among=state.answers))
        self._answers += len(state.answers)
        self._rebuilds.note(state.labels, state.labelled)
        self._unwatched = []
        state.start_judging()

    def _note(self, judged: Judged | None) -> None:
        if judged:
            self._judgements.append(judged.judgements)
            self._breakdowns += [judged.breakdown] if judged.breakdown else []
            self._drifts += self._watch.weigh(judged.trials) if self._model.settings.drift != "off" else []

    def _look(self) -> None:
        self._judge()
        watch, adaptation, documents = self._watch, self._trainer.adaptation, self._joiner.documents
        released = self.review_quarantine()
        self._stripping.look(documents.last_serial // LOOK)
        if self._model.settings.drift == "off":
            watch.until_look = LOOK
            return
        self._drifts += (drifts := watch.look(documents, adaptation))
        self._drifts += watch.look_at_novelty(adaptation) if adaptation else []
        if adaptation is None or self._model.settings.drift != "respond":
            return
        if self._quarantine:
            is_faulty = self._quarantine.is_holding() and not (released or drifts)
            watch.response.is_due = (watch.response.is_due or released > 0) and not is_faulty
        if watch.response.is_due:
            self._rebuilds.history.ask()
        confirms = self._quarantine.confirms if self._quarantine else lambda *_: True
        if set_aside := watch.respond(drifts, documents, adaptation, confirms):
            self._set_aside += set_aside
            self._rebuilds.discard_blend()  # it was built on them

    def review_quarantine(self) -> int:
        """Returns how many answers it has released. It is due at each look, and at the end of a file."""
        if self._quarantine is None:
            return 0
        held, released = self._quarantine.review(self.state)
        self._held, self._released = self._held + held, self._released + released
        self._judge()
        return released
