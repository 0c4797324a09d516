from concurrent.futures import Future
from inspect import signature
from unittest.mock import Mock

import pytest

from stream_xml.errors import StreamXmlError
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import CALIBRATION
from stream_xml.learner.outcome import Shed
from stream_xml.snapshots import FencedError, StoreError
from stream_xml_consumers.core.learner_loop import LearnerLoop, Policy
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.core.ports import AdminRequest, Learns, Poll
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.core.shedding import Shedding
from tests.consumers.core.simulation import Tally


class Ports:
    """All of them, moved by hand."""

    def __init__(self):
        self.time, self.is_full, self.flushes = 0.0, False, True
        self.batches, self.pending, self.writes, self.rejected = [], [], [], []
        self.loop = LearnerLoop(Tally(), Ledger(), self, self, self, Policy(checkpoint_seconds=10), self)

    def step(self, seconds=0.0, *events, lag=0):
        self.time += seconds
        self.batches.append(Poll(events, [["t", 0, 0]] * len(events), lag=lag))
        self.loop.step()

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds

    def poll(self):
        return self.batches.pop(0)

    def position(self):
        return {}

    def commit(self, position):
        pass

    def send(self, predictions, batch):
        pass

    def reject(self, rejections):
        self.rejected += rejections

    def flush(self, timeout):
        return self.flushes

    def publish(self, parts, state, archive):
        self.writes.append(Future())
        return self.writes[-1]

    def requests(self):
        requests, self.pending = self.pending, []
        return requests

    def check(self):
        pass


DOCUMENT, FEEDBACK = Event(id="a", text="x"), Event(id="b", labels="y")


def test_the_simulations_learner_has_the_protocols_methods():
    for name in (name for name in vars(Learns) if not name.startswith("_")):
        assert [*signature(vars(Tally)[name]).parameters] == [*signature(vars(Learns)[name]).parameters]


def test_a_learner_that_was_replaced_while_it_polled_sends_nothing():
    ports = Ports()
    ports.check, ports.send = Mock(side_effect=FencedError), Mock()
    with pytest.raises(FencedError):
        ports.step(0, DOCUMENT)
    ports.send.assert_not_called()


def test_without_an_interval_nothing_is_published_before_the_end():
    ports = Ports()
    ports.loop = LearnerLoop(Tally(), Ledger(), ports, ports, ports)
    ports.loop.checkpoint_within(0)
    ports.step(100, DOCUMENT)
    ports.step(100, DOCUMENT)
    assert ports.writes == []


def test_an_idle_learner_writes_no_snapshots():
    ports = Ports()
    ports.step(100)
    ports.loop.finish(1)
    assert ports.writes == []


def test_a_stalled_store_holds_one_snapshot_and_does_not_stop_the_loop():
    ports = Ports()
    for _ in range(10):
        ports.step(20, DOCUMENT)
    assert (len(ports.writes), ports.loop.ledger.read) == (1, 10)
    with pytest.raises(StreamXmlError, match="did not finish the last snapshot"):
        ports.loop.finish(5)


def test_a_failed_checkpoint_is_tried_again_though_nothing_new_has_come():
    ports = Ports()
    ports.step(0, DOCUMENT)
    ports.step(10)
    ports.writes[0].set_exception(StoreError("full"))
    ports.step(0)
    ports.step(5)
    ports.writes[1].set_result("000001")
    ports.step(100)
    assert (len(ports.writes), ports.loop.learner.model.version) == (2, "000001")


def test_events_are_read_between_calibrating_and_copying_and_are_calibrated_by_the_next_checkpoint():
    ports, read = Ports(), []
    ports.loop.learner.calibrate = lambda: read.append(ports.loop.ledger.read)
    ports.step(0, DOCUMENT)
    for events in [DOCUMENT], []:
        ports.step(10, *events)
        ports.writes[-1].set_result("000001")
    ports.step(100)
    assert (read, len(ports.writes)) == ([1, 2], 2)


def test_a_calibration_that_falls_due_before_the_copy_is_made_while_no_request_has_the_model():
    ports, shared, learner, made = Ports(), SharedModel(), Learner(), []
    ports.loop = LearnerLoop(learner, Ledger(), ports, ports, ports, Policy(None, 10), ports, shared=shared)
    guarantee, ports.publish = learner.model.predictor.guarantee, Mock()
    rest_on = guarantee.rest_on
    guarantee.rest_on = lambda known: (made.append(shared._turn.locked()), rest_on(known))
    ports.step(0, DOCUMENT)
    ports.step(10, *[Event(text=word, labels=word) for word in ("hot", "cold")] * 500)
    assert (made, ports.publish.call_args.args[0][CALIBRATION]["labels"]) == ([True, True], 1000)


def test_nothing_is_read_while_the_outbox_is_full():
    ports = Ports()
    ports.is_full, ports.flushes = True, False
    ports.step(0, DOCUMENT)
    assert ports.loop.ledger.read == 0


def test_feedback_does_not_age_while_the_broker_is_away():
    ports = Ports()
    ports.step(0, FEEDBACK)
    ports.step(1000, lag=None)
    ports.step(1)
    assert ports.rejected == []
    ports.step(10)
    assert len(ports.rejected) == 1


def test_a_request_is_confirmed_only_once_a_snapshot_holds_its_effect():
    ports, confirmed, changed = Ports(), [], []
    ports.step(0, DOCUMENT)
    ports.step(10)
    ports.pending = [
        AdminRequest(lambda learner: map(changed.append, [learner]), lambda: confirmed.append(1))
    ]
    ports.writes[0].set_result("000001")
    ports.step()
    assert (changed, confirmed) == ([ports.loop.learner], [])
    ports.writes[1].set_result("000002")
    ports.step()
    assert confirmed == [1]


def test_replay_is_shed_first_and_comes_back_last():
    level, levels = Shed.NOTHING, []
    for lag in 99, 100, 999, 1000, 500, 499, 50, 49:
        levels.append(level := Shedding(100, 1000).level(lag, level))
    assert levels == [0, 1, 1, 2, 2, 1, 1, 0]


@pytest.mark.parametrize("pause", ["a full outbox", "relearning"])
def test_feedback_does_not_age_while_nothing_is_read(pause):
    ports = Ports()
    ports.step(0, FEEDBACK)
    if pause == "relearning":
        ports.pending = [AdminRequest(change=lambda learner: map(ports.sleep, [1000]))]
    else:
        ports.is_full, ports.flushes = True, False
        ports.step(1000)
        ports.is_full, ports.flushes = False, True
    ports.step(1)
    assert ports.rejected == []


def test_events_are_read_during_a_long_change_which_is_confirmed_only_after_its_end():
    ports, confirm, second = Ports(), Mock(), Mock()
    ports.pending = [
        AdminRequest(lambda learner: map(ports.sleep, [20, 20]), confirm),
        AdminRequest(lambda learner: (second() for _ in range(1))),
    ]
    for read in 1, 2:
        ports.step(0, DOCUMENT)
        assert ports.loop.ledger.read == read
    ports.writes[0].set_result("000001")
    ports.step()
    assert not confirm.called
    assert not second.called
    ports.writes[1].set_result("000002")
    ports.step()
    assert confirm.called
    assert second.called
