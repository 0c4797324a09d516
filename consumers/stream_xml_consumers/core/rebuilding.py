"""When a running learner's scorers are rebuilt, and what becomes of the result."""

import logging
import math
from concurrent.futures import Future
from typing import NamedTuple

import msgspec

from stream_xml.learner.learner import Learner
from stream_xml.rebuild.result import Rebuilt
from stream_xml_consumers.core.distilling import DistillScheduler
from stream_xml_consumers.core.ports import Clock, Observer, Rebuilder

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 30.0, 3600.0
REST = 2  # times as long as a rebuild took, before the next one that nobody asked for
_FIRST_BY_NAMES = 500  # documents


class Schedule(NamedTuple):
    after_labels: int
    after_seconds: float
    timeout_seconds: float


class RebuildScheduler:
    def __init__(self, rebuilder: Rebuilder, schedule: Schedule, clock: Clock, observer: Observer) -> None:
        self._rebuilder = rebuilder
        self._schedule = schedule
        self._clock = clock
        self._observer = observer
        self.distilling = DistillScheduler(rebuilder, schedule.timeout_seconds, clock)
        self._running: Future[Rebuilt] | None = None
        self._started = clock.now()
        self._rested = self._retry_at = -math.inf
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._is_unfinished = False  # the last one did not finish
        self._read = -1  # the count of events when the last one started

    def advance(self, learner: Learner, read: int, is_behind: bool) -> bool:
        """Called between two batches, and never waits. Returns whether the learner has changed."""
        now = self._clock.now()
        if self.distilling.is_due(learner):
            self.restart()  # what is built on the old table will not fit the new one
            self.distilling.start(learner)
        if self.distilling.is_busy:
            return False
        if self._running is None:
            if self._is_due(learner, read, is_behind, now):
                log.info("Rebuilding from %s retained documents.", f"{learner.retained:,}")
                self._started, self._read, self._is_unfinished = now, read, True
                self._running = self._rebuilder.start(learner.rebuild_input())
            return False
        if not self._running.done():
            if now - self._started > self._schedule.timeout_seconds:
                self._rebuilder.cancel()
                self._fail(f"It took more than {self._schedule.timeout_seconds:g} seconds.", now)
            return False
        if error := self._running.exception():
            self._fail(str(error), now)
            return False
        rebuilt, seconds = self._running.result(), now - self._started
        learner.adopt(rebuilt)
        self._running, self._is_unfinished = None, False
        self._rested, self._retry_seconds = now + REST * seconds, FIRST_RETRY_SECONDS
        self._observer.rebuilt(rebuilt.report, seconds)
        log.info("%s", rebuilt.report, extra={"rebuild": msgspec.to_builtins(rebuilt.report)})
        return True

    def restart(self) -> None:
        """An operator or a drift has changed the learner: what is being built must not undo that."""
        self._retry_at = -math.inf
        if self._running:
            self._rebuilder.cancel()
            self._running, self._is_unfinished = None, False

    def _is_due(self, learner: Learner, read: int, is_behind: bool, now: float) -> bool:
        if not learner.rebuilds or now < self._retry_at:
            return False
        history = learner.history
        if history.is_wanted:
            return True
        is_stale = now - self._started >= self._schedule.after_seconds and read != self._read
        if now < self._rested or (is_behind and not is_stale):  # on a busy topic it is always behind
            return False
        return (
            self._is_unfinished
            or is_stale
            or _has_outgrown_its_rebuild(learner)
            or history.labels - history.labels_rebuilt >= self._schedule.after_labels
        )

    def _fail(self, cause: str, now: float) -> None:
        log.error(
            "A rebuild failed, and changed nothing. %s Trying again in %d seconds.",
            cause,
            self._retry_seconds,
        )
        self._running, self._retry_at = None, now + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)
        self._observer.rebuilt(None, now - self._started)


def _has_outgrown_its_rebuild(learner: Learner) -> bool:
    """With no labels to count, a model that goes by names is rebuilt each time that its documents double."""
    last = learner.model.last_rebuild
    enough = max(_FIRST_BY_NAMES, 2 * last.documents if last else 0)
    return learner.model.predictor.goes_by_names and learner.retained >= enough
