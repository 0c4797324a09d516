"""Lets a learner take a document a call almost as fast as a batch: work waits until something needs it."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from stream_xml._arrays.parts import CHANGE_LOG, Part, Parts
from stream_xml.errors import EventError, StreamXmlError, UsageError
from stream_xml.estimators.interrupts import uninterrupted
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.features.featurizer import Featurizer
from stream_xml.labels.changes import Change
from stream_xml.labels.reliability import Reliability
from stream_xml.labels.taxonomy import Path
from stream_xml.learner.batch import Batch
from stream_xml.learner.change_log import MOST_LOGGED, UNSAVED, last_change, log_to_part
from stream_xml.learner.distilling import adopting_table, distillation
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.outcome import Rejection
from stream_xml.learner.restructuring import change_taxonomy, undo_change
from stream_xml.snapshots import Store, Transaction

_PIECE = 500  # events that are taken at a time
_GROWTH = 1 / 8  # of the documents and answers, after which precision targets are calibrated again
_LONGEST_BATCH = 10_000  # events; a batch keeps a report on each


class Driver:
    """What is learned does not depend on when, since it does not depend on how a stream is cut.

    Threads take turns.
    """

    def __init__(self, source: Learner | Parts) -> None:
        """Of parts, only the model is opened before there is more to learn: the documents take longer."""
        self.model = source.model if isinstance(source, Learner) else Model.from_parts(source)
        self.store: Store | None = None  # that it was last loaded from or saved to
        self._source = source
        self._unsaved: list[Parts] = []  # from before each change of the taxonomy since then
        self._waiting: list[Event] = []
        self._is_behind = self._is_torn = False
        self._calibrated = 0  # the documents and answers that had come by then
        self._lock = threading.RLock()  # a signal's handler may save the model

    def __deepcopy__(self, _: Any) -> "Driver":
        return Driver(self.to_parts())

    def learn(self, events: Sequence[Event]) -> list[Rejection]:
        """A rejection's origin is its event's index."""

        def take(piece: slice) -> None:
            self._take_waiting()
            self._is_behind = True
            self._batch.take(events[piece])
            rejections.extend(
                Rejection(piece.start + place, error) for place, error in self._batch.state.rejections
            )
            self._batch.state.rejections.clear()

        rejections: list[Rejection] = []
        with self._lock:
            learner = self._open()  # outside a step, so that a failure to open tears nothing
            self.model.featurizer.embed([])  # likewise, it may download a sentence model
            if learner.needs_table(len(events)):
                self._settle()
                self._change(self._adopt_table, distillation(learner, events, len(events)).run())
            for first in range(0, len(events), _PIECE):
                self._change(take, slice(first, first + _PIECE))
        return rejections

    def learn_later(self, event: Event) -> bool:
        """Unless the event could be refused."""
        with self._lock:
            if self._is_torn or self.model.settings.encoder or self._open().trainer.read_known(event) is None:
                return False
            self._is_behind = True
            self._waiting.append(event)
            if len(self._waiting) >= _PIECE:
                self._change(self._take_waiting)
        return True

    def predict(
        self, events: Sequence[Event], request: Request, reliability: Reliability | None = None
    ) -> list[Prediction | EventError]:
        with self._lock:
            if self._is_behind or self._is_torn:
                self._change(self._catch_up)
            if request.has_target and isinstance(self._source, Learner):
                self._calibrate(self._source)
            return self.model.predict(events, request, reliability)

    def assign(self, text: str) -> list[str] | None:
        """The labels that a plain request would assign, if there is a quick way to them."""
        with self._lock:
            if self._is_behind or self._is_torn:
                self._change(self._catch_up)
            return self.model.assign(text)

    def to_parts(self) -> Parts:
        with self._lock:
            self._calibrate(self._settle())
            return self._open().to_parts()

    def copy_of_learner(self) -> Learner:
        return Learner.from_parts(self.to_parts())

    def publish(self, transaction: Transaction, state: Part | None) -> None:
        """First the versions from before its changes of the taxonomy, so that the store can undo those."""
        with self._lock:
            self._calibrate(learner := self._settle())
            log = list(learner.change_log)
            for place, parts in enumerate(self._unsaved, len(log) - len(self._unsaved)):
                manifest = transaction.publish({**parts, CHANGE_LOG: log_to_part(log[:place])}, state)
                log[place] = replace(log[place], version=manifest.version)
            logged = {CHANGE_LOG: log_to_part(log)} if log else {}
            transaction.publish({**learner.to_parts(), **logged}, state)
            learner.change_log, self._unsaved, self.store = log, [], transaction.store

    def change_taxonomy(self, changes: Sequence[Change]) -> None:
        with self._lock:
            learner = self._settle()
            before, learner.model.version = learner.to_parts(), UNSAVED
            self._change(change_taxonomy, learner, *changes)
            self._unsaved = [*self._unsaved, before][-MOST_LOGGED:]
            self._follow_change(any(change.relearns for change in changes))

    def undo_change(self) -> None:
        with self._lock:
            learner = self._settle()
            if self._unsaved:
                parts = self._unsaved[-1]
            elif (version := last_change(learner.change_log).version) and self.store:
                parts = self.store.restore_version(version, lambda snapshot: snapshot.parts)
            else:
                raise UsageError("A copy of an estimator cannot undo a change that was made before it.")
            self._change(undo_change, learner, Learner.from_parts(parts))
            del self._unsaved[-1:]
            self._follow_change(learner.history.is_wanted)

    def _follow_change(self, rebuilds: bool) -> None:
        learner = self._open()
        self.model = learner.model
        if rebuilds and learner.rebuilds:
            self.rebuild()

    def configure(self, **settings: Any) -> None:
        with self._lock:
            learner = self._settle()
            if (changed := replace(self.model.settings, **settings)) != self.model.settings:
                self._change(learner.reconfigure, changed)

    def extend_taxonomy(self, paths: Iterable[Path]) -> None:
        with self._lock:
            self._change(self._settle().model.taxonomy.extend, paths)

    def settled_learner(self) -> Learner:
        with self._lock:
            return self._settle()

    def rebuild(self) -> None:
        """The slow part changes nothing, so Ctrl-C may end it."""
        with self._lock:
            learner = self._settle()
            if self.model.settings.scorer == "linear":
                self.configure(scorer="auto")
            self._change(learner.review_quarantine)
            self._change(learner.adopt, learner.rebuild())

    def _settle(self) -> Learner:
        """The learner, with no work left waiting."""
        learner = self._open()
        self._change(self._take_waiting)
        self._change(self._finish)
        return learner

    def _calibrate(self, learner: Learner) -> None:
        """Only now and then, or a loop that predicts and learns one document at a time would crawl."""
        count = learner.retained + learner.evicted + learner.arrivals
        if count > (1 + _GROWTH) * self._calibrated:
            self._change(self._settle().calibrate)
            self._calibrated = count

    def _adopt_table(self, distilled: Featurizer) -> None:
        learner = self._open()
        for _ in adopting_table(learner, distilled):
            pass
        self.model = learner.model

    def _open(self) -> Learner:
        if not isinstance(self._source, Learner):
            learner = Learner.from_parts(self._source)
            self._source, self.model = learner, learner.model
        return self._source

    @cached_property
    def _batch(self) -> Batch:
        return self._open().start_batch(may_hold=False)  # an estimator has no way to show or release them

    def _change(self, work: Callable[..., object], *arguments: Any) -> None:
        """Work that is cut short leaves the learner's arrays at odds, and kernels would trust them."""
        if self._is_torn:
            raise StreamXmlError(
                "The model was stopped in the middle of a step. Load a saved one, or start anew."
            )
        with uninterrupted():
            self._is_torn = True
            try:
                work(*arguments)
            except UsageError:  # raised between two events
                self._is_torn = False
                raise
            self._is_torn = False

    def _take_waiting(self) -> None:
        if self._waiting:
            waiting, self._waiting = self._waiting, []
            self._batch.take(waiting)
        if self._batch.events >= _LONGEST_BATCH:
            self._finish()

    def _catch_up(self) -> None:
        self._take_waiting()
        self._batch.step()
        self._is_behind = False

    def _finish(self) -> None:
        self._batch.finish()
        del self._batch
