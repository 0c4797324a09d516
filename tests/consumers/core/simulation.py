"""A broker, a store and a clock in memory, any of which may fail, and a process that may die at any call."""

import copy
import json
import random
from concurrent.futures import Future
from types import SimpleNamespace

from stream_xml.errors import Cause, EventError
from stream_xml.events.predictions import Prediction
from stream_xml.events.types import Tombstone
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.snapshots import StoreError
from stream_xml_consumers.core.ledger import with_archive
from stream_xml_consumers.core.ports import Learns
from stream_xml_consumers.kafka.client import Message, Refused, Topic

PARTITIONS = [("documents", 0), ("documents", 1), ("feedback", 0)]


class Crash(BaseException):
    pass


class World:
    """It plays every port at once, and also the Kafka client under the real inbox and outbox."""

    def __init__(self, seed, on_snapshot=None, partitions=PARTITIONS):
        self.chance = random.Random(seed)
        self.faults = self.chance.choice([0.002, 0.01, 0.04])
        self.logs = {partition: [] for partition in partitions}
        self.delivered = []  # (topic, key, value, headers)
        self.committed = {}
        self.snapshots = []
        self.crashes = 0
        self.on_snapshot, self.on_commit = on_snapshot, None
        self._time = 0.0
        self._unacknowledged, self._writing, self._refusal = [], None, None

    def happens(self, weight=1):
        return self.chance.random() < self.faults * weight

    def tick(self):
        self._time += self.chance.expovariate(10)
        if self._writing and self.chance.random() < 0.1:
            self._finish_writing()
        if self.happens():
            raise Crash

    def bury(self):
        """What a dead process had begun may still arrive."""
        self.crashes += 1
        self.delivered += [message for message in self._unacknowledged if self.chance.random() < 0.5]
        if self._writing and self.chance.random() < 0.5:
            self._finish_writing()
        self._unacknowledged, self._writing, self._refusal = [], None, None

    def produce(self, count):
        for _ in range(count):
            number, draw = sum(map(len, self.logs.values())), self.chance.random()
            where, key = self.chance.choice([*self.logs][:2]), f"d{number}"
            event = {"text": f"word{number % 3} word{number % 7}"}
            if draw < 0.4:
                event["labels"] = f"label{number % 3}"
            elif draw < 0.6:  # early, late, or on a document that never comes
                where, key = [*self.logs][-1], f"d{number + self.chance.randint(-20, 10)}"
                event = {"labels": f"label{number % 3}", "event_id": f"e{number // 4}"}
            value = b"\xff" if draw > 0.95 else None if draw > 0.92 else json.dumps(event).encode()
            log = self.logs[where]
            log.append(Message(*where, len(log), number + 1, key.encode(), value, None))

    # The clock
    def now(self):
        self.tick()
        return self._time

    def sleep(self, seconds):
        self._time += seconds

    # The store
    def publish(self, parts, state, archive=None):
        self.tick()
        assert self._writing is None, "Two snapshots are being written at once."
        self._writing = Future(), parts, state, archive
        return self._writing[0]

    def requests(self):
        self.tick()
        return ()

    def _finish_writing(self):
        version, parts, state, archive = self._writing
        if archive and not archive.done():
            return
        self._writing = None
        if archive and archive.exception():
            version.set_exception(archive.exception())
            return
        state = with_archive(state, archive)
        fails = self.happens(10)
        if not fails or self.chance.random() < 0.3:  # only the answer may be lost
            self.snapshots.append((parts, state))
            if self.on_snapshot:
                self.on_snapshot(self, parts, state)
        if fails:
            version.set_exception(StoreError("No space left on device."))
        else:
            version.set_result(f"{len(self.snapshots):06}")

    # The Kafka client, and its producer
    def describe(self, names):
        ends = {
            name: {n: len(log) for (topic, n), log in self.logs.items() if topic == name} for name in names
        }
        return {name: Topic(name, dict.fromkeys(end, 0), end, None) for name, end in ends.items()}

    def consumer(self, group, skip_gaps=False, seeks=False):
        return _Consumer(self)

    def send(self, topic, key, value, headers):
        if self.happens(0.1):
            self.tick()
        if self.happens(0.03):
            self._refusal = Refused(topic, "simulated")
        else:
            self._unacknowledged.append((topic, key, value, headers))

    def check(self):  # the store's too
        if self._refusal and self.chance.random() < 0.3:  # the report may be slow to come
            raise self._refusal

    def flush(self, timeout):
        self.tick()
        if self.happens(10):
            return False
        if self._refusal:
            raise self._refusal
        self.delivered += self._unacknowledged
        self._unacknowledged = []
        return True


class _Consumer:
    def __init__(self, world):
        self._world = world

    def assign(self, offsets):
        self._next = dict(offsets)

    def seek(self, offsets):
        self._next |= offsets

    def subscribe(self, topics):
        self._next = {where: self._world.committed.get(where, 0) for where in self._world.logs}

    def poll(self, limit, timeout):
        world = self._world
        world.tick()
        where = world.chance.choice(list(self._next))
        messages = world.logs[where][self._next[where] :][: world.chance.randint(0, 12)]
        self._next[where] += len(messages)
        return copy.deepcopy(messages)

    def assignment(self):
        return {}

    def positions(self):
        return dict(self._next)

    def commit(self, offsets):
        self._world.tick()
        if not self._world.happens(10):
            self._world.committed |= offsets
            if self._world.on_commit:
                self._world.on_commit(self._world)


class Tally(Learns):
    """A learner whose whole model is the list of the messages that it has settled."""

    def __init__(self, parts=None):
        self.settled, self._known, self._waiting = copy.deepcopy(parts["tally"]) if parts else ([], set(), [])
        self.model = SimpleNamespace(version="000000")

    @property
    def waiting(self):
        return len(self._waiting)

    def to_parts(self):
        return {"tally": copy.deepcopy((self.settled, self._known, self._waiting))}

    def process(self, events, origins, *, request, now, shed, unsampled):
        predictions, before, skipped = [], len(self.settled), 0
        for event, origin in zip(events, origins, strict=True):
            is_document = not isinstance(event, Tombstone) and event.has_content
            predictions.append(Prediction(event.id, [], [], self.model.version) if is_document else None)
            if is_document:
                self._known.add(event.id)
                skipped += shed == Shed.UNLABELLED and not event.has_evidence
            self._waiting.append((event.id if not isinstance(event, Tombstone) else None, origin, now))
            self.settled += [tuple(each[1][:3]) for each in self._waiting if each[0] in {None, *self._known}]
            self._waiting = [each for each in self._waiting if each[0] not in {None, *self._known}]
        return Outcome(predictions, [], len(self.settled) - before - skipped, 0, skipped, None)

    def calibrate(self):
        pass

    def finish_calibrating(self):
        pass

    def review_quarantine(self):
        return Outcome([], [], 0, 0, 0, None)

    def expire(self, now, before=None):
        late = [each for each in self._waiting if each[2] < now - 5]
        self._waiting = [each for each in self._waiting if each not in late]
        return [
            Rejection(origin, EventError(Cause.DOCUMENT_NOT_FOUND, "document not found"))
            for _, origin, _ in late
        ]

    def predict(self, events, request):
        return [Prediction(event.id, [], [], "000001") for event in events]
