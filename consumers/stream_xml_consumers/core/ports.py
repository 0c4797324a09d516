"""The interfaces through which the core reads, writes and keeps time."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

from stream_xml._arrays.parts import Part, Parts
from stream_xml._arrays.types import Longs
from stream_xml.drift.report import Drift
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.featurizer import Featurizer
from stream_xml.learner.distilling import Distillation
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.rebuild.history import Report
from stream_xml.rebuild.inputs import RebuildInput
from stream_xml.rebuild.result import Rebuilt

# How far an inbox has read. Only the inbox knows what is in it; it is stored in the snapshot.
Position = Part

# By id: its document, why that cannot be had, or None if nothing is known of it.
Found = Mapping[str, Event | str | None]


class Place(Protocol):
    partition: int
    offset: int


class Sightings(NamedTuple):
    """Where in a topic some documents are, oldest first."""

    hashes: Longs  # of their ids
    partitions: Longs
    offsets: Longs


class Poll(NamedTuple):
    """What one poll read. Each message or row is in `events`, `refused` or `passed`, or is `unchanged`."""

    events: Sequence[Event | Tombstone] = ()
    origins: Sequence[Any] = ()  # by event: where it came from, for its rejection. May be lazy
    refused: Sequence[Rejection] = ()  # could not be read as events
    lag: int | None = 0  # messages still unread; None while the source cannot be reached
    sent_at: Sequence[float] = ()  # by event: epoch seconds, where the source knows
    traces: Mapping[int, Any] = {}  # by event: what its prediction must carry on
    unchanged: int = 0  # updates that say nothing new of their documents. They count as duplicates
    backlog: int = 0  # the part of `lag` that is known to be messages, by which work is shed
    topic: tuple[str, str] = ("", "")  # its name and its id
    places: Sequence[Place] = ()  # by event, if they are from a topic
    passed: Sightings | None = None  # unlabelled documents that the sample leaves out. They count as shed
    unsampled: Collection[int] = ()  # the events that were taken, though the sample did not draw them

    @property
    def passed_over(self) -> int:
        return len(self.passed.hashes) if self.passed else 0

    def slice(self, start: int, end: int) -> "Poll":
        """Those events, as if they had been polled alone. What is no event goes with the first slice."""
        places = range(len(self.events))[start:end]
        return self._replace(
            events=self.events[start:end],
            origins=[self.origins[place] for place in places] if self.origins else (),
            refused=() if start else self.refused,
            sent_at=self.sent_at[start:end],
            traces={place - start: self.traces[place] for place in places if place in self.traces},
            unchanged=0 if start else self.unchanged,
            places=self.places[start:end],
            passed=None if start else self.passed,
            unsampled={place - start for place in places if place in self.unsampled},
        )


class Inbox(Protocol):
    """Where events come from: topics, files, or the journal of those that were posted."""

    def poll(self) -> Poll | None:
        """The next messages, or none after a short wait. Returns None when there will never be more."""

    def position(self) -> Position:
        """Just past everything that `poll` has returned."""

    def commit(self, position: Position) -> None:
        """Everything before `position` is safely dealt with."""


class Outbox(Protocol):
    """Where predictions and dead letters go. Sending never blocks."""

    @property
    def is_full(self) -> bool:
        """Nothing more should be sent before a flush."""

    def send(self, predictions: Sequence[Prediction | None], poll: Poll) -> None:
        """`predictions` has one entry for each of the poll's events, or is empty."""

    def reject(self, rejections: Sequence[Rejection]) -> None: ...

    def announce(self, drift: Drift, version: str) -> None: ...

    def flush(self, timeout: float) -> bool:
        """Whether all that was sent has arrived. Once anything has been refused, this always raises."""


class Post(NamedTuple):
    """The events of one HTTP request."""

    events: Sequence[Event]
    trace: list[tuple[str, bytes | None]]


class Posts(Protocol):
    """Where posted events go, so that they come to the learner through its inbox."""

    def check(self, event: Event) -> None:
        """Raises EventError if it could never be written."""

    def write(self, posts: Sequence[Post]) -> None:
        """Returns once they would survive a crash, or raises. One thread calls it at a time."""


class Learns(Protocol):
    """What the delivery promise needs of a `Learner`. The fault simulation puts a small one in its place."""

    def process(
        self,
        events: Sequence[Event | Tombstone],
        origins: Sequence[Any],
        *,
        request: Request | None,
        now: float,
        shed: Shed,
        unsampled: Container[int],
    ) -> Outcome: ...

    def review_quarantine(self) -> Outcome: ...

    def calibrate(self) -> None: ...

    def finish_calibrating(self) -> None: ...

    def expire(self, now: float, before: float) -> list[Rejection]: ...

    def to_parts(self) -> Parts: ...


class AdminRequest(NamedTuple):
    """Asks a running learner for a checkpoint, and perhaps for a change before it."""

    # It yields wherever events may be learned. It raises, having changed nothing, if it does not fit.
    change: Callable[[Learner], Iterator[None]] | None = None
    confirm: Callable[[], None] = lambda: None  # called once that checkpoint is published
    restarts_rebuild: bool = True  # whether a rebuild that is under way would undo the change
    refuse: Callable[[str], None] = lambda reason: None  # called before `confirm`, if the change has raised
    saves_first: bool = False  # whether the learner must be published just before it. It must not yield


class Checkpoints(Protocol):
    """Where a learner keeps its snapshots."""

    def publish(self, parts: Parts, state: Part, archive: Future[Part] | None = None) -> Future[str]:
        """Starts to write a snapshot, once its `archive` is written. The result is its version."""

    def requests(self) -> Sequence[AdminRequest]:
        """Those that are new since the last call."""

    def check(self) -> None:
        """Raises once a newer learner has taken the store."""


class Archives(Protocol):
    """Where a learner finds the documents that it no longer retains. Calls take effect in their order."""

    reads_topics: bool
    from_topics: tuple[int, int]  # as the last `seal` before this process was told
    size: int  # in bytes

    def add_offsets(self, topic: str, topic_id: str, sightings: Sightings) -> None: ...

    def add_documents(self, documents: Sequence[Event]) -> None:
        """Those that no topic holds."""

    def search(self, ids: Sequence[str]) -> Future[Found]:
        """The newest document of each. It may leave some out, and fails while it cannot tell."""

    def seal(self, from_topics: tuple[int, int]) -> Future[Part]:
        """Makes all that it has been given durable. The result belongs in the next snapshot."""

    def prune(self) -> None:
        """A snapshot has been published, so some files may no longer be needed."""


class Rebuilder(Protocol):
    """Where scorers are rebuilt and tables of terms are fitted, one at a time."""

    def start(self, given: RebuildInput) -> Future[Rebuilt]:
        """Starts a rebuild, and returns without waiting for it."""

    def distill(self, given: Distillation) -> Future[Featurizer]: ...

    def cancel(self) -> None: ...


class Models(Protocol):
    """Where a predictor finds what the learner has published."""

    def newest(self) -> Model | None:
        """The newest model that is ready to predict, if any. It does not wait for one."""


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since any fixed moment."""

    def sleep(self, seconds: float) -> None: ...


class Observer:
    """Is told what happens, and changes nothing. This one ignores it all."""

    def learned(self, poll: Poll, outcome: Outcome, learner: Learner, shed: Shed) -> None:
        """After each poll of a learner, an empty one too."""

    def predicted(self, poll: Poll, predictions: Sequence[Prediction | None], model: Model) -> None:
        """After each poll of a process that publishes predictions, an empty one too."""

    def rejected(self, rejections: Sequence[Rejection]) -> None: ...

    def recalled(self, documents: int, sought: int, archive_bytes: int) -> None:
        """Before each poll: the documents that came back, and the feedback that is searched for."""

    def checkpointed(self, version: str, seconds: float) -> None: ...

    def checkpoint_failed(self, error: BaseException) -> None: ...

    def rebuilt(self, report: Report | None, seconds: float) -> None:
        """Without a report, the rebuild failed."""

    def answered(self, route: str, status: int, seconds: float) -> None:
        """After each HTTP request, in the server's thread."""
