"""When a running learner gets a new table of terms, in place of its sentence model."""

import logging
import math
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

from stream_xml.features.featurizer import Featurizer
from stream_xml.learner.distilling import adopting_table, distillation
from stream_xml.learner.learner import Learner
from stream_xml_consumers.core.ports import AdminRequest, Clock, Rebuilder

log = logging.getLogger(__name__)

RETRY_SECONDS = 300.0


class DistillScheduler:
    def __init__(self, rebuilder: Rebuilder, timeout: float, clock: Clock) -> None:
        self._rebuilder, self._timeout, self._clock = rebuilder, timeout, clock
        self._running: Future[Featurizer] | None = None
        self._deadline = self._retry_at = -math.inf
        self.is_busy = False  # from the start until the learner has relearned

    def is_due(self, learner: Learner) -> bool:
        return not self.is_busy and self._clock.now() >= self._retry_at and learner.needs_table()

    def start(self, learner: Learner) -> None:
        log.info("Distilling the sentence model on %s retained documents.", f"{learner.retained:,}")
        self._running, self.is_busy = self._rebuilder.distill(distillation(learner)), True
        self._deadline = self._clock.now() + self._timeout

    def requests(self) -> list[AdminRequest]:
        """The change that adopts a table, once it is fitted. It never waits."""
        running = self._running
        if running is None or (not running.done() and self._clock.now() < self._deadline):
            return []
        self._running = None
        cause = running.exception() if running.done() else f"It took more than {self._timeout:g} seconds."
        if cause is None:
            return [AdminRequest(partial(self._adopting, running.result()))]
        self._rebuilder.cancel()
        log.error(
            "Distilling failed, and changed nothing. %s Trying again in %d seconds.", cause, RETRY_SECONDS
        )
        self.is_busy, self._retry_at = False, self._clock.now() + RETRY_SECONDS
        return []

    def _adopting(self, distilled: Featurizer, learner: Learner) -> Iterator[None]:
        try:
            if distilled.table and distilled.table.is_outgrown(learner.retained):
                log.info("So many documents have come meanwhile that the table is fitted again.")
                return
            yield from adopting_table(learner, distilled)
            log.info("Relearned with the new table of terms.")
        finally:
            self.is_busy = False
