"""Reads the events topics: every partition for a learner, or its group's share for a predictor."""

import logging
import math
import time
from collections.abc import Mapping, Sequence

from stream_xml_consumers.config.schema import Config
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.ports import Poll, Position
from stream_xml_consumers.core.sampling import Sample
from stream_xml_consumers.kafka.client import (
    BrokerError,
    Client,
    Message,
    Messages,
    OffsetLost,
    Offsets,
    RegistryError,
    Topic,
)
from stream_xml_consumers.kafka.cursor import Cursor, Gap, offsets_of
from stream_xml_consumers.kafka.decoding import MessageReader
from stream_xml_consumers.kafka.skimming import skim
from stream_xml_consumers.kafka.topic_watch import TopicWatch

log = logging.getLogger(__name__)

BATCH_MESSAGES = 1000
SKIM_MESSAGES = 40_000  # so that a batch is worth its cost, when few of them are taken
WAIT_SECONDS = 0.1
TURN_SECONDS = 0.005  # the wait for each of several topics
JOIN_SECONDS = 30.0  # a predictor that is out of its group for longer than a rebalance takes is not ready
CHECK_SECONDS = 1.0  # between two looks at its assignment
QUIET_SECONDS = 15.0  # a problem with reading is over once it has not come back for this long
REGISTRY = "the schema registry"
_WAITS = "Events wait until their schemas can be fetched."


class _ReadProblem:
    """A client reports a problem each time that it tries again, but never that the problem has ended."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._until = 0.0

    @property
    def is_open(self) -> bool:
        return bool(self._until)

    def report(self, error: BrokerError) -> None:
        self._health.report("reading", error.problem, str(error))
        self._until = time.monotonic() + QUIET_SECONDS
        time.sleep(WAIT_SECONDS)

    def end_if(self, is_reading: bool) -> None:
        """It also ends once it has not come back for a while."""
        if self._until and (is_reading or time.monotonic() > self._until):
            self._until = 0.0
            self._health.report("reading", None)


def _can_read(reader: MessageReader, messages: Sequence[Message], health: Health) -> bool:
    """False while their schemas are being fetched, which takes as long as the registry is away."""
    try:
        if not reader.is_prepared(messages):
            return False
    except RegistryError as error:
        health.report(REGISTRY, f"{error.problem} {_WAITS}", f"{_WAITS} {error}")
        return False
    health.report(REGISTRY, None)
    return True


class _Backlog:
    """Tells how much of a lag is messages, since compaction and transactions leave offsets that hold none.

    The unread offsets are taken to be as full as those read since the learner last caught up. A gap may
    start anywhere, so the result is never more than the messages that were really read in that time.
    """

    def __init__(self) -> None:
        self._messages = self._offsets = 0

    def estimate(self, lag: int, messages: int, offsets: int) -> int:
        """The last poll brought `messages`, and moved on by `offsets`."""
        self._messages = self._messages + messages if lag else 0
        self._offsets = self._offsets + offsets if lag else 0
        return min(self._messages, lag * self._messages // max(self._offsets, 1))


class LearnerInbox:
    """Its position is in the snapshot. The group's offsets are written only for lag monitors."""

    def __init__(
        self,
        config: Config,
        client: Client,
        watch: TopicWatch,
        reader: MessageReader,
        health: Health,
        start: Position,
        sample: Sample | None = None,
    ) -> None:
        self._sample = sample or Sample()
        group = config.group
        self._cursors = [
            Cursor(name, start.get(name), client.consumer(group), accept_gaps=config.kafka.accept_gaps)
            for name in dict.fromkeys(config.topics.events)
        ]
        self._start = start  # it may have topics that are not read now, and are again later
        self._watch = watch
        self._reader = reader
        self._problem = _ReadProblem(health)
        self._health = health
        self._backlog = _Backlog()
        self._unplaced = set(self._cursors)

    def place(self) -> bool:
        """Start to read, as `poll` would. False while the topics cannot be seen. Raises Gap."""
        if topics := self._watch.look():
            while self._unplaced:
                cursor = self._unplaced.pop()
                cursor.place(topics[cursor.name])
        return not self._unplaced

    def poll(self) -> Poll:
        if topics := self._watch.topics:
            self._unplaced.update(cursor for cursor in self._cursors if not cursor.fits(topics[cursor.name]))
        if self._unplaced and not self.place():
            time.sleep(WAIT_SECONDS)
            return Poll(lag=None)
        before = sum(cursor.progress for cursor in self._cursors)
        try:
            messages = self._read(topics)
        except BrokerError as error:
            self._problem.report(error)
            return Poll(lag=None)
        self._problem.end_if(bool(messages))
        if not _can_read(self._reader, messages, self._health):
            for cursor in self._cursors:
                if messages and cursor.name == messages[0].topic:
                    cursor.put_back(messages)
            return Poll(lag=None)
        if not topics:
            return self._poll_of(messages, None)
        lag = sum(cursor.lag(topics[cursor.name]) for cursor in self._cursors)
        passed = sum(cursor.progress for cursor in self._cursors) - before
        backlog = self._backlog.estimate(lag, len(messages), passed)
        return self._poll_of(messages, lag)._replace(backlog=backlog)

    def position(self) -> Position:
        for cursor in self._cursors:
            if cursor not in self._unplaced:
                cursor.pass_markers()
        return {**self._start, **{cursor.name: cursor.to_part() for cursor in self._cursors}}

    def commit(self, position: Position) -> None:
        for cursor in self._cursors:
            if offsets := offsets_of(cursor.name, position[cursor.name]):
                cursor.consumer.commit(offsets)

    def close(self) -> None:
        for cursor in self._cursors:
            cursor.consumer.close()

    def _poll_of(self, messages: Sequence[Message], lag: int | None) -> Poll:
        if not messages:
            return Poll(lag=lag)
        if self._sample.is_on:
            poll = skim(self._reader, Messages.of(messages), self._sample, lag)
        else:
            poll = self._reader.read(messages, lag)
        name = messages[0].topic
        return poll._replace(topic=next((name, each.id) for each in self._cursors if each.name == name))

    def _read(self, topics: dict[str, Topic] | None) -> Sequence[Message]:
        """Reads from the topic that is furthest back in time.

        In a backlog, this keeps a short topic of feedback from running ahead of its documents. A topic
        that has caught up goes last, or a busy one with an early clock would starve the others.
        """
        if waiting := next((cursor for cursor in self._cursors if cursor.unread), None):
            return waiting.read(BATCH_MESSAGES, 0)
        behind = [cursor for cursor in self._cursors if topics and cursor.lag(topics[cursor.name])]
        for cursor in sorted(self._cursors, key=lambda cursor: (cursor not in behind, cursor.reached)):
            is_behind = cursor in behind
            wait = WAIT_SECONDS if is_behind or len(self._cursors) == 1 else TURN_SECONDS
            try:
                if messages := cursor.read(SKIM_MESSAGES if self._sample.is_on else BATCH_MESSAGES, wait):
                    return messages
            except OffsetLost as lost:  # placing it names the gap, unless the partition has grown over it
                log.warning("%s no longer has the offset that was to be read next.", lost)
                self._unplaced.add(cursor)
                break
            if is_behind:
                cursor.pass_markers()
        return ()


class GroupInbox:
    """After a rebalance the new owner starts at the last commit, which never passes an unsent prediction."""

    def __init__(self, config: Config, client: Client, reader: MessageReader, health: Health) -> None:
        self._group = config.kafka.group
        self._consumer = client.consumer(self._group, skip_gaps=config.kafka.accept_gaps)
        self._consumer.subscribe(config.topics.events)
        self._reader = reader
        self._problem = _ReadProblem(health)
        self._assignment: Offsets | None = None
        self._checked = self._was_member = time.monotonic()
        self._unread: Sequence[
            Message
        ] = ()  # those that came while it joined, or that wait for their schemas
        self._is_paused = False
        self._health = health

    def join(self) -> bool:
        """Try for a moment, and tell whether it is now a member of its group."""
        deadline = time.monotonic() + CHECK_SECONDS
        while self._assignment is None and not self._unread and time.monotonic() < deadline:
            self._unread = self._read()
        return self._assignment is not None or bool(self._unread)

    def poll(self) -> Poll:
        new = self._read() if self._is_paused or not self._unread else ()
        self._unread = [*self._unread, *new]
        if not _can_read(self._reader, self._unread, self._health):
            if new or not self._is_paused:  # a rebalance may bring partitions that are not paused
                self._consumer.pause()
                self._is_paused = True
            return Poll(lag=None)
        if self._is_paused:
            self._consumer.resume()
            self._is_paused = False
        messages, self._unread = self._unread, ()
        return self._reader.read(messages, None)

    def lag(self, topics: Mapping[str, Topic] | None) -> float:
        """In its own partitions, or NaN if it is not known. Any thread may ask."""
        assignment = self._assignment
        if not topics or assignment is None:
            return math.nan
        return sum(
            max(0, topics[name].end.get(number, 0) - max(offset, topics[name].first.get(number, 0)))
            for (name, number), offset in assignment.items()
        )

    def position(self) -> Position:
        return {"offsets": {} if self._unread else self._consumer.positions()}

    def commit(self, position: Position) -> None:
        """Also where nothing new was read, since the last commit may have been lost."""
        if offsets := position["offsets"]:
            self._consumer.commit(offsets)

    def close(self) -> None:
        self._consumer.close()

    def _read(self) -> Sequence[Message]:
        try:
            messages = self._consumer.poll(BATCH_MESSAGES, WAIT_SECONDS)
        except OffsetLost as lost:
            raise Gap(f'The offset of group "{self._group}" in {lost} is no longer in the topic.') from None
        except BrokerError as error:
            self._assignment = self._consumer.assignment()
            self._problem.report(error)
            return ()
        now, was_outside = time.monotonic(), self._assignment is None
        if was_outside or now > self._checked + CHECK_SECONDS:
            self._assignment, self._checked = self._consumer.assignment(), now
        if self._assignment is not None:
            self._was_member = now
            self._problem.end_if(bool(messages) or was_outside)
        elif now > self._was_member + JOIN_SECONDS and not self._problem.is_open:
            advice = "Check the broker's group coordinator, and that no other member is stuck."
            self._problem.report(BrokerError(f'Cannot join group "{self._group}". {advice}'))
        return messages
