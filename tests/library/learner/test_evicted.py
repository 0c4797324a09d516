"""What the learner offers to whoever keeps its evicted documents, and brings them back."""

from stream_xml.events.types import Event, Tombstone
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings


def documents(count):
    return [Event(id=n, text=f"word{n}", features={"n": n}, ts=100.0, weight=2.0) for n in range(count)]


def test_every_document_is_retained_or_handed_over_whole():
    learner, sent = Learner(Settings(retained_documents=20)), documents(100)
    learner.hand_over_evicted(2**62)
    learner.process([*sent[:5], Tombstone(3), *sent[5:]])
    kept = [*learner.take_evicted(), *(each.event for each in learner.documents())]
    assert sorted(kept, key=lambda event: event.id) == sent[:3] + sent[4:]
    assert not learner.take_evicted()


def test_only_the_documents_that_were_asked_for_are_handed_over():
    learner = Learner(Settings(retained_documents=20))
    learner.hand_over_evicted(7)
    learner.process(documents(100))
    assert [event.id for event in learner.take_evicted()] == list(range(7))


def test_feedback_whose_document_is_being_looked_for_does_not_expire():
    learner = Learner(Settings(feedback_wait=0))
    learner.process([Event(id=name, labels="x") for name in "abc"])
    waiting = learner.waiting_feedback
    assert waiting.after(1) == {2: "b", 3: "c"}
    waiting.explain(1, "has aged out")
    assert [str(error) for _, error in learner.expire(9, before=2)] == [
        'document not found: "a" has aged out.'
    ]
    assert learner.known_ids() == ["b", "c"]


def test_feedback_that_waited_is_as_late_as_its_time_says():
    outcome = Learner().process([Event(id=0, labels="x", ts=160.0), *documents(1)])
    assert outcome.delays == [60.0]


def test_the_drift_watch_counts_only_the_sample():
    learner = Learner()
    learner.process([Event(id=9, labels="x"), *documents(100)], unsampled={0, *range(50, 80)})
    assert learner.watch.to_part()["stretch"] == 70
