"""Lets a learner take a document a call almost as fast as a batch: work waits until something needs it."""

import threading
from collections.abc import Sequence

from stream_xml.batch import Batch
from stream_xml.events import Event
from stream_xml.learner import Learner
from stream_xml.model import Model
from stream_xml.outcome import Rejection

_MOST_WAITING = 500  # events
_LONGEST_BATCH = 10_000  # events; a batch keeps a report on each


class Driver:
    """What is learned does not depend on when, since it does not depend on how a stream is cut."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._batch = learner, Batch(learner)
        self._waiting: list[Event] = []
        self._is_behind = False
        self._lock = threading.Lock()  # several threads may predict, and the first catches up

    def learn(self, events: Sequence[Event], origins: Sequence[int]) -> list[Rejection]:
        self._take_waiting()
        self._is_behind = True
        self._batch.take(events, origins)
        rejections, self._batch.books.rejections = self._batch.books.rejections, []
        return rejections

    def learn_later(self, event: Event) -> bool:
        """Unless the event could be refused."""
        if self._learner.trainer.read_plain(event) is None:
            return False
        self._is_behind = True
        self._waiting.append(event)
        if len(self._waiting) >= _MOST_WAITING:
            self._take_waiting()
        return True

    def model(self) -> Model:
        if self._is_behind:
            with self._lock:
                self._take_waiting()
                self._batch.step()
                self._is_behind = False
        return self._learner.model

    def learner(self) -> Learner:
        with self._lock:
            self._take_waiting()
            self._finish()
        return self._learner

    def _take_waiting(self) -> None:
        if self._waiting:
            waiting, self._waiting = self._waiting, []
            self._batch.take(waiting)
        if self._batch.events >= _LONGEST_BATCH:
            self._finish()

    def _finish(self) -> None:
        self._batch.finish()
        self._batch = Batch(self._learner)
