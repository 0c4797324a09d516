"""Posted events where there is no broker. They stay in the store until a snapshot has learned them."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import msgspec

from stream_xml.drift.report import Drift
from stream_xml.errors import DECODING_ERRORS, SnapshotError, StreamXmlError
from stream_xml.events.predictions import Prediction
from stream_xml.events.types import Event
from stream_xml.learner.outcome import Rejection
from stream_xml.snapshots import Store, StoreError, Writer
from stream_xml.snapshots.buckets import numbers_in
from stream_xml_consumers.core.learner_loop import LearnerLoop
from stream_xml_consumers.core.ports import Poll, Position, Post
from stream_xml_consumers.core.restoring import checkpoint_of
from stream_xml_consumers.files.adapters import FileCheckpoints
from stream_xml_consumers.files.archiving import archive_of_command

log = logging.getLogger(__name__)

FOLDER = "journal"
NAME = "(posted)"  # among a snapshot's offsets. No topic can be called so
BATCH_EVENTS = 1000
WAIT_SECONDS = 0.1
LEARN_SECONDS = 1.0  # the longest that an acknowledgement waits for its events to be learned
MOST_UNLEARNED = 50_000  # events

_decode = msgspec.msgpack.Decoder(list[Event]).decode


class Journal:
    """The loop's inbox, and where requests put their events. Each write is one numbered file."""

    def __init__(self, store: Store, start: Position) -> None:
        self._store, self._start = store, start
        self._polled: int = start[NAME]["offsets"]["0"] if NAME in start else 0  # the last file's number
        self._learned = self._written = self._polled
        self._unread: deque[tuple[int, list[Event]]] = deque()
        self._changed = threading.Condition()
        self._check: Callable[[], None] = lambda: None
        self._deleting = ThreadPoolExecutor(1, "journal")

    def open(self, check: Callable[[], None]) -> None:
        """Call it once the store is ours. `check` raises when it no longer is."""
        self._check = check
        for number in numbers_in(self._store.bucket, FOLDER):
            if number > self._polled:
                self._unread.append((number, _read(self._store, number)))
                self._written = number
        self.commit(self.position())

    @property
    def unread(self) -> int:
        with self._changed:
            return sum(len(events) for _, events in self._unread)

    def check(self, event: Event) -> None:
        """Any event fits."""

    def write(self, posts: Sequence[Post]) -> None:
        if self.unread > MOST_UNLEARNED:
            raise StreamXmlError("The learner is too far behind to take more events.")
        events, now = [event for post in posts for event in post.events], time.time()
        for event in events:
            event.ts = now if event.ts is None else event.ts
        data = msgspec.msgpack.encode(events)
        self._written += 1
        while not self._store.bucket.create(_key(self._written), data):
            self._written += 1
        self._check()  # a learner that took the store before the file was there will not read it
        with self._changed:
            self._unread.append((self._written, events))
            self._changed.notify_all()
            # So that the sender's next prediction shows what it has taught
            self._changed.wait_for(lambda: self._learned >= self._written, LEARN_SECONDS)

    def poll(self) -> Poll:
        events: list[Event] = []
        origins: list[list[object]] = []
        with self._changed:
            self._learned = self._polled
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._unread, WAIT_SECONDS)
            while self._unread and len(events) < BATCH_EVENTS:
                self._polled, more = self._unread.popleft()
                origins += [[NAME, self._polled, place] for place in range(1, len(more) + 1)]
                events += more
        return Poll(events, origins, lag=self.unread)

    def position(self) -> Position:
        return {**self._start, NAME: {"offsets": {"0": self._polled}}}

    def commit(self, position: Position) -> None:
        self._deleting.submit(self._delete_up_to, position[NAME]["offsets"]["0"])

    def close(self) -> None:
        self._deleting.shutdown()

    def _delete_up_to(self, last: int) -> None:
        with suppress(StoreError):  # the next commit tries again
            for number in numbers_in(self._store.bucket, FOLDER):
                if number <= last:
                    self._store.bucket.delete(_key(number))


class LogOutbox:
    """A request is checked before it is acknowledged, so little is left to refuse but unmatched feedback."""

    is_full = False

    def send(self, predictions: Sequence[Prediction | None], poll: Poll) -> None:
        pass

    def announce(self, drift: Drift, version: str) -> None:
        """The log has it."""

    def reject(self, rejections: Sequence[Rejection]) -> None:
        causes = ", ".join(sorted({error.cause.replace("_", " ") for _, error in rejections}))
        log.warning("Posted events that could not be learned: %s (%s).", f"{len(rejections):,}", causes)
        for _, error in rejections:
            log.debug("Not learned: %s", error)

    def flush(self, timeout: float) -> bool:
        return True


def journal_ids(store: Store) -> set[str]:
    """The documents that its events are about."""
    events = (event for number in numbers_in(store.bucket, FOLDER) for event in _read(store, number))
    return {str(event.id) for event in events if event.id is not None}


def _read(store: Store, number: int) -> list[Event]:
    try:
        return [] if (data := store.bucket.read(_key(number))) is None else _decode(data)
    except DECODING_ERRORS:
        raise SnapshotError(
            f"The posted events in {store.location}/{_key(number)} are damaged. "
            "Restore that file, or delete it to go on without them."
        ) from None


def has_journal(store: Store) -> bool:
    return bool(numbers_in(store.bucket, FOLDER))


def learn_journal(writer: Writer) -> None:
    """Publishes what a `web` that did not stop cleanly has acknowledged. Whoever takes the store calls it."""
    if not (has_journal(store := writer.store) and (checkpoint := store.restore(checkpoint_of))):
        return
    learner, ledger, manifest = checkpoint
    with closing(Journal(store, ledger.position)) as journal, archive_of_command(writer, ledger) as archive:
        journal.open(writer.check)
        if unread := journal.unread:
            log.warning("Learning the events posted after version %s: %s.", manifest.version, f"{unread:,}")
        loop = LearnerLoop(learner, ledger, journal, LogOutbox(), FileCheckpoints(writer), archive=archive)
        while journal.unread or loop.is_recalling:
            loop.step()
        loop.finish()


def _key(number: int) -> str:
    return f"{FOLDER}/{number:06}"
