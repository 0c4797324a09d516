"""Late labels and the sample, under seeded faults. All but the learner, the broker and the bucket is real."""

import json
import random
from collections import Counter, deque
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from stream_xml.archive import archive as archive_module
from stream_xml.documents import waiting as waiting_module
from stream_xml.documents.waiting import WaitingFeedback
from stream_xml.errors import Cause, EventError, StreamXmlError
from stream_xml.events.types import Event, Tombstone
from stream_xml.learner.outcome import Outcome, Rejection
from stream_xml.settings import Settings
from stream_xml.snapshots import StoreError
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.learner_loop import LearnerLoop, Policy
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.core.recalling import Recall
from stream_xml_consumers.core.sampling import Sample
from stream_xml_consumers.core.shedding import Shedding
from stream_xml_consumers.files.archiving import Archiving
from stream_xml_consumers.kafka import fetching
from stream_xml_consumers.kafka.client import BrokerError, Message
from stream_xml_consumers.kafka.decoding import MessageReader
from stream_xml_consumers.kafka.inbox import LearnerInbox
from stream_xml_consumers.kafka.outbox import KafkaOutbox
from stream_xml_consumers.kafka.topic_watch import TopicWatch
from tests.consumers.core.simulation import Tally, World
from tests.consumers.core.test_delivery import MESSAGES, SEEDS, config_of, live

RETAINED = 4
TRAINED = {f"f{n}": Event(f"f{n}", f"from a file {n}") for n in range(RETAINED)}


class LateWorld(World):
    """Its threads do their work at any later moment, and their results come later still."""

    def __init__(self, seed):
        super().__init__(seed, assert_accounted, [("events", 0), ("events", 1)])
        self.files, self.ids, self.recalled = {}, [*TRAINED], 0
        self.store = SimpleNamespace(bucket=self, history=self._history, damage_found=0, location="memory")
        self._jobs, self._is_working = {"writing": deque(), "fetching": deque(), "results": deque()}, False

    def produce(self, count):
        """An id keeps to one partition. Each document's text, and each label, is its own."""
        for _ in range(count):
            number, draw = sum(map(len, self.logs.values())), self.chance.random()
            key = self.chance.choice(self.ids) if draw < 0.55 else f"d{number}"
            self.ids += [key] * (key not in self.ids)
            event = {"labels": f"l{number}"} if draw < 0.4 or draw > 0.95 else {"text": f"t{number}"}
            event |= {"labels": f"l{number}"} if 0.85 < draw < 0.9 else {}
            where = "events", int(key[1:]) % 2
            value = None if 0.4 < draw < 0.46 else json.dumps(event).encode()
            self.logs[where].append(Message(*where, len(self.logs[where]), 1, key.encode(), value, None))

    def history_of(self, identity, position):
        log = self.logs["events", (number := int(identity[1:]) % 2)]
        return [
            each for each in log[: position["events"]["offsets"][number]] if each.key == identity.encode()
        ]

    def tick(self):
        if not self._is_working:
            self._is_working = True
            try:
                name = self.chance.choice([*self._jobs, None])
                for jobs in [self._jobs["writing"]] * (name == "fetching") + [self._jobs.get(name)]:
                    while jobs:
                        jobs.popleft()()
            finally:
                self._is_working = False
        super().tick()

    def bury(self):
        self._jobs = {name: deque() for name in self._jobs}
        super().bury()

    def runner(self, name):
        def run(work, done):
            try:
                result = work()
            except StreamXmlError as error:
                done.set_exception(error)
            else:
                if name == "fetching":
                    self._jobs["results"].append(lambda: done.set_result(result))
                else:
                    done.set_result(result)

        def submit(work):
            done = Future()
            self._jobs[name].append(lambda: run(work, done))
            return done

        return submit

    def consumer(self, group, skip_gaps=False, seeks=False):
        if seeks and self.happens(10):
            raise BrokerError("No broker answers.")
        return super().consumer(group)

    # The bucket
    def listing(self, folder):
        self._may_fail()
        return {key.partition("/")[2]: "" for key in self.files if key.startswith(folder)}

    def read(self, key):
        self._may_fail()
        return self.files.get(key)

    def write(self, key, data):
        self._may_fail()
        self.files[key] = data

    def delete(self, key):
        self._may_fail()
        del self.files[key]

    def _may_fail(self):
        self.tick()
        if self.happens(2):
            raise StoreError("The store is away.")

    def _history(self):
        return [("", SimpleNamespace(state=state)) for _, state in self.snapshots[-2:]]


class Joining(Tally):
    """It retains a few documents, and checks each that feedback is joined to against the topic."""

    def __init__(self, world, parts):
        self.model = SimpleNamespace(version="000000", settings=Settings(retained_documents=10))
        self.world, self.inbox = world, None
        own = parts or {"settled": [], "documents": dict(enumerate(TRAINED.values(), 1)), "serial": RETAINED}
        self.settled, self._documents, self.last_serial = (
            [*own["settled"]],
            {**own["documents"]},
            own["serial"],
        )
        self.waiting_feedback, self._evicted = WaitingFeedback(parts), []

    def to_parts(self):
        own = {"settled": [*self.settled], "documents": {**self._documents}, "serial": self.last_serial}
        return own | self.waiting_feedback.to_part()

    @property
    def waiting(self):
        return len(self.waiting_feedback)

    def known_ids(self):
        return [*(each.id for each in self._documents.values()), *self.waiting_feedback.ids()]

    def hand_over_evicted(self, last_serial):
        self._hands_over = last_serial

    def take_evicted(self):
        evicted, self._evicted = self._evicted, []
        return evicted

    def process(self, events, origins, *, request, now, shed, unsampled):
        before, given_up, waiting = len(self.settled), [], self.waiting_feedback
        for event, origin in zip(events, origins, strict=True):
            serial = next((serial for serial, each in self._documents.items() if each.id == event.id), None)
            if isinstance(event, Tombstone):
                self._documents.pop(serial, None)
                given_up += waiting.take(event.id)
            elif event.has_content:
                self._documents.pop(serial, None)
                self.last_serial += 1
                self._documents[self.last_serial] = event
                self.settled += [tuple(each.origin[:3]) for each in waiting.take(event.id)]
                self.world.recalled += origin is None
                assert origin or not event.has_evidence, "A document came back with its label."
            elif serial is None:
                given_up += waiting.add(event, origin, now)
                continue
            self.settled.append(origin and tuple(origin[:3]))
            if len(self._documents) > RETAINED:
                evicted = self._documents.pop(oldest := min(self._documents))
                self._evicted += [evicted] * (oldest <= self._hands_over)
        learned, self.settled = len(self.settled) - before, [*filter(None, self.settled)]
        for document in self._documents.values():
            assert document.text == newest_text(self.world, document.id, self.inbox.position()), (
                "It is stale."
            )
        return Outcome([], _rejections(given_up), learned, 0, 0, None)

    def expire(self, now, before):
        return _rejections(self.waiting_feedback.expire(now, before))


def _rejections(given_up):
    return [Rejection(each.origin, EventError(Cause.DOCUMENT_NOT_FOUND, each.reason)) for each in given_up]


def is_document(message):
    return b"text" in (message.value or b"")


def newest_text(world, identity, position):
    for message in reversed(world.history_of(identity, position)):
        if message.value is None or is_document(message):
            return message.value and json.loads(message.value)["text"]
    return TRAINED[identity].text if identity in TRAINED else None


def assert_accounted(world, parts, state):
    ledger = Ledger.from_part(state)
    held = Counter([*parts["settled"], *(tuple(origin[:3]) for _, origin, _ in parts["waiting"])])
    letters = {dict(headers)["stream-xml.origin"].decode() for *_, headers in world.delivered}
    offsets, left_out = ledger.position["events"]["offsets"], Counter()
    for (_, number), log in world.logs.items():
        for message in log[: offsets[number]]:
            if (count := held.pop(("events", number, message.offset), 0)) == 0:
                is_labelled = b"labels" in message.value
                left_out["dead" if is_labelled else "shed"] += 1
                assert not is_labelled or message.place in letters, "A label is lost."
                assert not (is_labelled and must_be_joined(world, message, ledger.position)), (
                    "It was refused."
                )
            assert count <= 1, "A message was learned twice."
    assert not held, "The model is ahead of its offsets."
    counts = ledger.read, ledger.learned, ledger.shed, ledger.dead_letters
    assert counts == (sum(offsets), len(parts["settled"]), left_out["shed"], left_out["dead"])
    assert all(f"archive/{file.name}" in world.files for file in ledger.archive_contents().files)


def must_be_joined(world, feedback, position):
    """Its document came before it, and no tombstone has come since."""
    history, has_document = (
        world.history_of(feedback.key.decode(), position),
        feedback.key.decode() in TRAINED,
    )
    for message in history:
        has_document = message.value is not None and (
            has_document or (is_document(message) and message.offset <= feedback.offset)
        )
    return has_document


def learn(world):
    config = config_of(world)

    def start():
        if len(world.snapshots) > 1 and world.may_fall_back and world.chance.random() < 0.2:
            world.snapshots.pop()  # it is damaged
            world.may_fall_back = False
        parts, state = world.snapshots[-1] if world.snapshots else (None, {})
        ledger, health, sample, learner = Ledger.from_part(state), Health(), Sample(), Joining(world, parts)
        watch = TopicWatch(world, {"events": "READ"}, health)
        reader = MessageReader(config.events)
        learner.inbox = LearnerInbox(config, world, watch, reader, health, ledger.position, sample)
        fetch = fetching.Fetcher(["events"], world, watch, reader)
        archive = Archiving(
            world, ledger.archive_contents(), fetch, *map(world.runner, ("writing", "fetching"))
        )
        policy, outbox = (
            Policy(None, 1.0, Shedding(0, world.sheds_at), sample),
            KafkaOutbox(config, world, health),
        )
        return LearnerLoop(
            learner, ledger, learner.inbox, outbox, world, policy, world, archive=archive
        ), watch

    world.may_fall_back, world.sheds_at = True, world.chance.choice([0, 10, 10**9])
    live(world, start, lambda loop: loop.ledger.read >= MESSAGES and not loop.learner.waiting_feedback)
    return world


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    """So that runs are merged, feedback crowds its queue, and a search runs out of room and seeks."""
    monkeypatch.setattr(archive_module, "_UNSAVED_ENTRIES", 40)
    monkeypatch.setattr(waiting_module, "MOST_WAITING", 24)
    monkeypatch.setattr(fetching, "MOST_BYTES", 60)
    monkeypatch.setattr(fetching, "NEAR_BYTES", 1000)
    monkeypatch.setattr("stream_xml_consumers.core.sampling._SPARE_IDS", 20)
    monkeypatch.setattr("stream_xml_consumers.kafka.inbox.WAIT_SECONDS", 0)


def test_each_late_label_is_learned_once_on_the_newest_document_and_never_on_a_dropped_one():
    worlds = [learn(LateWorld(seed)) for seed in range(SEEDS // 2)]
    assert sum(world.crashes for world in worlds) > SEEDS
    assert sum(world.recalled for world in worlds) > 10 * SEEDS
    assert sum(world.snapshots[-1][1]["shed"] for world in worlds) > 5 * SEEDS
    assert not any(world.store.damage_found for world in worlds)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "caught"),
    [
        (WaitingFeedback, "holds", lambda self, number: True, "stale"),
        (Recall, "first_open", float("inf"), "refused"),
        (Recall, "is_full", False, "refused"),
        (Sample, "add", lambda self, hashes: None, "stale"),
    ],
)
def test_the_simulation_catches_a_missing_guard(monkeypatch, owner, name, fault, caught):
    monkeypatch.setattr(owner, name, fault)
    monkeypatch.setattr(WaitingFeedback, "explain", lambda *_: None)
    with pytest.raises(AssertionError, match=caught):
        [learn(LateWorld(seed)) for seed in random.Random(0).sample(range(1000), 100)]
