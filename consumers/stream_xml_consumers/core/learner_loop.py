"""The learner's loop, the same for a topic, a file and posted events."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import msgspec

from stream_xml.errors import SnapshotError, StreamXmlError, UsageError
from stream_xml.events.predictions import Request
from stream_xml.learner.learner import Learner
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.snapshots import FencedError
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.core.ports import (
    AdminRequest,
    Archives,
    Checkpoints,
    Clock,
    Inbox,
    Learns,
    Observer,
    Outbox,
    Poll,
    Position,
)
from stream_xml_consumers.core.rebuilding import RebuildScheduler
from stream_xml_consumers.core.recalling import Recall, without_documents
from stream_xml_consumers.core.sampling import Sample
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.core.shedding import Shedding

log = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0  # the longest that one step waits for the outbox
SLICE_SECONDS = 0.1  # that one step spends on an operator's request
RETRY_SECONDS = 5.0  # the longest wait before a failed checkpoint is tried again
SAVE_SECONDS = 60.0  # the longest that a change waits for the version from before it
MOST_TYPOS, TYPO_SECONDS = 10, 3600.0  # so many are logged in that time


class Policy(NamedTuple):
    """The defaults suit a file: no predictions, nothing shed, and one snapshot at the end."""

    request: Request | None = None
    checkpoint_seconds: float = math.inf
    shedding: Shedding = Shedding()
    sample: Sample | None = None  # its inbox's. With it, unlabelled documents are shed by passing over them


class StoppedClock:
    """For a run whose result must not depend on time."""

    def now(self) -> float:
        return 0.0

    def sleep(self, seconds: float) -> None:
        pass


class _Write(NamedTuple):
    version: Future[str]
    position: Position
    requests: Sequence[AdminRequest]
    changes: int
    started: float


class LearnerLoop:
    """Call `step` until it returns False or it is time to stop, then `finish`.

    The inbox must start at `ledger.position`. After an exception nothing more may be called: the last
    snapshot stands, and the next run starts from it.
    """

    def __init__(
        self,
        learner: Learner,
        ledger: Ledger,
        inbox: Inbox,
        outbox: Outbox,
        store: Checkpoints,
        policy: Policy | None = None,
        clock: Clock | None = None,
        observer: Observer | None = None,
        rebuilding: RebuildScheduler | None = None,
        shared: SharedModel | None = None,
        archive: Archives | None = None,
    ) -> None:
        self.learner = learner
        self.ledger = ledger
        self._inbox = inbox
        self._outbox = outbox
        self._store = store
        self._policy = policy or Policy()
        self._clock = clock or StoppedClock()
        self._observer = observer or Observer()
        self._rebuilding = rebuilding
        self._shared = shared or SharedModel()
        self._recall = Recall(learner, archive, self._observer) if archive else None
        self._shed = Shed.NOTHING
        self._lag: int | None = None
        self._changing: deque[tuple[AdminRequest, Iterator[None]]] = deque()  # the first is under way
        self._requests: list[AdminRequest] = []  # applied, and in no published snapshot yet
        self._changes = self._saved_changes = 0
        self._writing: _Write | None = None
        self._ticked = self._recalled = self._typos_since = self._clock.now()
        self._typos = 0  # that have been logged since then
        self._due = self._ticked + self._policy.checkpoint_seconds

    @property
    def is_recalling(self) -> bool:
        """Whether some feedback waits for a document that may yet be found."""
        return self._recall is not None and self._recall.is_busy

    def step(self) -> bool:
        """Deals with one poll. Returns False once the inbox is exhausted."""
        self._serve_requests()
        rebuilding = None if self._changing else self._rebuilding  # the change would discard its result
        with self._shared:
            is_behind = self._shed > Shed.NOTHING
            has_adopted = rebuilding and rebuilding.advance(self.learner, self.ledger.read, is_behind)
        if has_adopted:
            self.checkpoint_within(0)
        if self._writing and self._writing.version.done():
            self._conclude(self._writing)
        if not self._is_checkpoint_due():
            return self._read()
        calibrated = self._changes if has_adopted else self._calibrate()  # adopting has done that
        has_more = self._read()  # here, so that two pauses do not add up
        self._checkpoint(FLUSH_SECONDS, calibrated)
        return has_more

    def checkpoint_within(self, seconds: float) -> None:
        """Asks for a checkpoint, even if no event comes."""
        self._changes += 1
        self._due = min(self._due, self._clock.now() + seconds)

    def finish(self, timeout: float = math.inf) -> None:
        """Publish whatever is not yet in a snapshot, or raise."""
        deadline = self._clock.now() + timeout
        if self._writing:
            self._await(self._writing, deadline)
        if self._changes > self._saved_changes:
            calibrated = self._calibrate()
            writing = self._checkpoint(max(0.0, deadline - self._clock.now()), calibrated)
            if writing is None:
                raise StreamXmlError(f"The broker did not confirm the last predictions in time. {_RESUMES}")
            if error := self._await(writing, deadline):
                raise error

    def _is_checkpoint_due(self) -> bool:
        """Never without an interval: a file is published once, by `finish`, whatever happens in it."""
        is_wanted = self._policy.checkpoint_seconds < math.inf and self._changes > self._saved_changes
        return is_wanted and not self._writing and self._clock.now() >= self._due

    def _read(self) -> bool:
        if self._outbox.is_full and not self._outbox.flush(FLUSH_SECONDS):
            self._store.check()
            self._ticked = self._clock.now()  # nothing is read, so feedback must not age
            return True
        if self._rebuilding and self._rebuilding.distilling.is_busy and self.learner.is_half_full:
            self._clock.sleep(0.02)  # a new table makes it relearn, which forgets what has been evicted
            self._ticked = self._clock.now()
            return True
        if self._recall and not self._learn_recalled(self._recall):
            return True
        if sample := self._policy.sample:
            sample.switch(self._shed == Shed.UNLABELLED, self.learner)
        poll = self._inbox.poll()
        if poll is None:
            if self.is_recalling:
                return True
            self._reject(self.learner.expire(math.inf))
            self._report_quarantine(self.learner.review_quarantine())
            self._changes += 1  # even an empty file leaves a model
            return False
        for part in self._shared.slices(poll):
            self._learn(part)
        return True

    def _learn(self, poll: Poll) -> None:
        ledger, recall, now = self.ledger, self._recall, self._clock.now()
        if poll.lag is not None:
            ledger.seconds += now - self._ticked
            self._shed_for(poll.backlog)
        self._ticked, self._lag = now, poll.lag
        sightings = recall.sightings(poll) if recall else []
        outcome = self._process(poll, self._policy.request)
        if recall:
            recall.note(poll, sightings)
        self._outbox.send(outcome.predictions, poll)
        expired = self.learner.expire(ledger.seconds, recall.first_open if recall else math.inf)
        self._reject([*poll.refused, *outcome.rejections, *expired])
        ledger.read += len(poll.events) + len(poll.refused) + poll.unchanged + poll.passed_over
        self._changes += len(poll.events) + poll.unchanged + poll.passed_over
        self._count(poll, outcome)
        if self._policy.request:
            with self._shared:
                self._observer.predicted(poll, outcome.predictions, self.learner.model)

    def _learn_recalled(self, recall: Recall) -> bool:
        """Joins late feedback to the documents that have come back. Returns whether more may be read."""
        now = self._clock.now()
        documents, self._recalled = recall.documents(now - self._recalled), now
        if documents:
            poll = Poll(documents, [None] * len(documents), lag=self._lag, unsampled=range(len(documents)))
            outcome = without_documents(self._process(poll, None), len(documents))
            self._reject(outcome.rejections)
            self._changes += len(documents)
            self._count(poll, outcome)
        if not recall.is_full:
            return True
        if recall.is_searching:
            self._clock.sleep(0.02)
        self._store.check()
        self._ticked = self._clock.now()
        return False

    def _process(self, poll: Poll, request: Request | None) -> Outcome:
        learner: Learns = self.learner
        shed = min(self._shed, Shed.REPLAY) if self._policy.sample else self._shed  # the sample is learned
        with self._shared:
            outcome = learner.process(
                poll.events,
                poll.origins,
                request=request,
                now=self.ledger.seconds,
                shed=shed,
                unsampled=poll.unsampled,
            )
        self._store.check()  # a learner that was frozen and replaced must send nothing
        return outcome

    def _count(self, poll: Poll, outcome: Outcome) -> None:
        self._report_quarantine(outcome)
        self._report_drift(outcome)
        self._report_typos(outcome)
        self.ledger.learned += outcome.learned
        self.ledger.duplicates += outcome.duplicates + poll.unchanged
        self.ledger.shed += outcome.shed + poll.passed_over
        with self._shared:
            self._observer.learned(poll, outcome, self.learner, self._shed)

    def _report_quarantine(self, outcome: Outcome) -> None:
        for run in outcome.quarantines:
            log.warning("Holding a run of answers. %s", run, extra={"quarantine": msgspec.to_builtins(run)})
        if count := outcome.released:
            log.info("Released %s held answers, which now count.", f"{count:,}", extra={"released": count})

    def _report_drift(self, outcome: Outcome) -> None:
        for drift in outcome.drifts:
            log.warning("Drift in %s. %s", drift.signal, drift, extra={"drift": msgspec.to_builtins(drift)})
            self._outbox.announce(drift, self.learner.model.version)
        if outcome.set_aside:
            log.warning(
                "Newer answers contradict the labels of %s older documents, which are set aside.",
                f"{outcome.set_aside:,}",
            )
            self._due = -math.inf  # separate predictors are still wrong
            if self._rebuilding:
                self._rebuilding.restart()

    def _report_typos(self, outcome: Outcome) -> None:
        if self._clock.now() >= self._typos_since + TYPO_SECONDS:
            self._typos, self._typos_since = 0, self._clock.now()
        for typo in outcome.typos[: MOST_TYPOS - self._typos]:
            self._typos += 1
            log.warning("%s%s", typo, " No more are reported for now." * (self._typos == MOST_TYPOS))

    def _reject(self, rejections: Sequence[Rejection]) -> None:
        if rejections:
            self._outbox.reject(rejections)
            self.ledger.dead_letters += len(rejections)
            self._changes += len(rejections)
            self._observer.rejected(rejections)

    def _shed_for(self, lag: int) -> None:
        level = self._policy.shedding.level(lag, self._shed)
        if level != self._shed:
            log.warning(
                "The learner is at least %s messages behind, and now sheds %s.", f"{lag:,}", _SHED[level]
            )
            self._shed = level

    def _serve_requests(self) -> None:
        """Changes are made one at a time, and a long one in slices, between which events are read."""
        own = self._rebuilding.distilling.requests() if self._rebuilding else []
        for request in (*self._store.requests(), *own):
            if request.change:
                self._changing.append((request, request.change(self.learner)))
            else:
                self._await_checkpoint(request)
        if not self._changing:
            return
        (request, slices), deadline = self._changing[0], self._clock.now() + SLICE_SECONDS
        waiting = self.learner.waiting
        try:
            if request.saves_first:
                self._save_before_change()
            is_done = all(self._clock.now() < deadline for _ in self._shared.in_turns(slices))
        except (UsageError, SnapshotError) as error:
            log.error("An operator's request is refused. %s", error)
            request.refuse(str(error))
            is_done = True
        else:
            if self._rebuilding and request.restarts_rebuild:
                self._rebuilding.restart()
        self._count_waiting(self.learner.waiting - waiting)
        self._ticked = self._clock.now()  # nothing was read meanwhile
        if is_done:
            self._changing.popleft()
            self._await_checkpoint(request)

    def _count_waiting(self, more: int) -> None:
        """A request may bring feedback that has to wait, or erase some that waits."""
        self.ledger.read += max(more, 0)
        self.ledger.dead_letters += max(-more, 0)
        if more > 0 and self._policy.sample:
            self._policy.sample.switch(False, self.learner)  # so that it starts again, and knows those ids

    def _save_before_change(self) -> None:
        self._changes += 1
        try:
            self.finish(SAVE_SECONDS)
        except FencedError:
            raise
        except StreamXmlError as error:
            raise SnapshotError(f"The version from before the change could not be saved. {error}") from None

    def _await_checkpoint(self, request: AdminRequest) -> None:
        self._requests.append(request)
        self.checkpoint_within(0)

    def _calibrate(self) -> int:
        """Or the last labels of a quiet stream would support no target. Returns the changes so far."""
        with self._shared:
            self.learner.calibrate()
        return self._changes

    def _checkpoint(self, timeout: float, calibrated: int) -> _Write | None:
        """The delivery promise. The model and its position are published as one, or not at all.

        Changes after the first `calibrated` are published too, but call for another checkpoint.
        """
        if not self._outbox.flush(timeout):  # a snapshot must never be ahead of what was sent
            return None
        started = self._clock.now()
        self.ledger.position = position = dict(self._inbox.position())
        with self._shared:
            self.learner.finish_calibrating()  # or the copy would, while requests use the model
        parts = self.learner.to_parts()  # it takes long and changes nothing, so requests go on meanwhile
        version = self._store.publish(
            parts, self.ledger.to_part(), self._recall.seal() if self._recall else None
        )
        self._writing = _Write(version, position, tuple(self._requests), calibrated, started)
        self._due = started + self._policy.checkpoint_seconds
        return self._writing

    def _conclude(self, checkpoint: _Write) -> BaseException | None:
        self._writing, now = None, self._clock.now()
        if error := checkpoint.version.exception():
            self._due = now + min(self._policy.checkpoint_seconds, RETRY_SECONDS)
            self._observer.checkpoint_failed(error)
            log.error("A checkpoint failed, and the one before it stands. %s", error)
            return error
        self.learner.model.version = version = checkpoint.version.result()
        self._saved_changes = checkpoint.changes
        self._inbox.commit(checkpoint.position)  # for lag monitors only: recovery reads the snapshot
        if self._recall:
            self._recall.prune()
        for request in checkpoint.requests:
            request.confirm()
        del self._requests[: len(checkpoint.requests)]
        self._observer.checkpointed(version, now - checkpoint.started)
        log.info("Published version %s.", version, extra={"version": version})
        return None

    def _await(self, checkpoint: _Write, deadline: float) -> BaseException | None:
        if deadline == math.inf:
            checkpoint.version.exception()
        while not checkpoint.version.done():
            if self._clock.now() >= deadline:
                raise StreamXmlError(f"The store did not finish the last snapshot in time. {_RESUMES}")
            self._clock.sleep(0.02)
        return self._conclude(checkpoint)


_RESUMES = "Nothing is lost: the next start resumes from the newest whole snapshot."
_SHED = {
    Shed.NOTHING: "nothing",
    Shed.REPLAY: "replay",
    Shed.UNLABELLED: "replay and learning from unlabelled documents",
}
