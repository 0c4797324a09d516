import pytest
from msgspec.structs import replace

from stream_xml.documents.answers import Answer
from stream_xml.documents.undoing import Restore, Undo
from stream_xml.errors import UsageError
from stream_xml.events.types import Event, Tombstone
from stream_xml.labels.changes import Change
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import change_taxonomy
from stream_xml.learner.revising import relearn, relearning, rolling_back
from stream_xml.learner.selection import Selection, listed_answers
from stream_xml.settings import Settings
from tests.library.topics import (
    BOTH,
    SINGLE,
    TOPICS,
    TREE,
    accuracy,
    answers,
    assert_same_weights,
    labelled,
    scores,
    taught,
    texts,
)

GOOD = labelled(200)
UNGUARDED = replace(SINGLE, quarantine=False)


def macro(count=60, label="t1"):
    return [
        Event(id=f"m{n}", text=text, labels=label, source="macro")
        for n, (text, _) in enumerate(texts(count, seed=5))
    ]


def arrivals(learner, **selection):
    return {each.arrival for each in Selection(**selection).among(listed_answers(learner), learner.model)}


def undo(learner, source="macro", start=None):
    relearn(learner, Undo(arrivals(learner, sources=[source])), start)


def statuses(learner):
    return [each.status for each in listed_answers(learner)]


def reopened(learner):
    return Learner.from_parts(learner.to_parts())


def labels_of(learner):
    return set(scores(answers(learner, ["triage"], top_k=20)[0]))


@BOTH
def test_after_an_undo_the_model_is_as_if_the_answers_had_never_come(settings):
    learner = taught(GOOD + macro(), settings, TREE)
    undo(learner)
    never = taught(GOOD + [replace(each, labels=None) for each in macro()], settings, TREE)
    relearn(never)
    assert_same_weights(reopened(learner), never)


def test_a_label_goes_with_the_answers_that_brought_it_and_comes_back_with_them():
    late = [Event(text="stripes", labels="zebra", not_labels="t2")] * 5
    learner = taught(GOOD + macro(label="triage") + late, UNGUARDED)
    undo(learner)
    learner = reopened(learner)
    change_taxonomy(learner, Change("merge", ["t3", "t4"], ["south"]))
    assert labels_of(learner) == {"t1", "t2", "south", "zebra"}
    assert listed_answers(learner)[-1].says == {"labels": ["zebra"], "not_labels": ["t2"]}
    assert answers(learner, ["stripes"])[0].assigned == ["zebra"]
    relearn(learner, Restore(arrivals(learner, labels=["triage"])))
    assert "triage" in labels_of(reopened(learner))
    assert set(statuses(learner)) == {"counts"}


@pytest.mark.parametrize("is_listed_first", [True, False])
def test_a_label_that_the_user_has_listed_stays(is_listed_first):
    learner = taught(macro(5), SINGLE, TREE if is_listed_first else None)
    learner.reconfigure(SINGLE, TREE if is_listed_first else learner.model.taxonomy.without(())[0])
    undo(learner)
    assert "t1" in labels_of(learner)


def test_events_may_come_between_the_slices(monkeypatch):
    monkeypatch.setattr("stream_xml.learner.relearning.SLICE", 16)
    learner = taught(macro(label="triage") + GOOD, replace(UNGUARDED, retained_documents=300))
    serving = learner.model
    for n, _ in enumerate(relearning(learner, Undo(arrivals(learner, sources=["macro"])))):
        assert learner.model is serving
        assert "undone" not in statuses(learner)
        events = [
            Tombstone(n),
            Event(id=f"m{n}", labels="t2", source="person"),
            replace(GOOD[100 + n], event_id="repeated"),
            Event(text="stripes", labels="zebra"),
            *(replace(each, id=None) for each in labelled(5, seed=n)),
        ]
        learner.process(events)
    assert n > 10
    assert learner.evicted
    learner = reopened(learner)
    assert labels_of(learner) == {*TOPICS, "zebra"}
    assert accuracy(learner) > 0.9
    rows = learner.trainer._replay
    assert [rows.entries(row) for row in range(rows.count)] == [each.entries for each in learner.documents()]


def test_an_undo_from_an_earlier_version_keeps_what_evicted_documents_taught():
    old = [Event(text="stripes", labels="t4")] * 10
    learner = taught(old + GOOD, replace(UNGUARDED, retained_documents=50))
    earlier = reopened(learner)
    learner.process(macro(30))
    undo(afresh := reopened(learner))
    undo(learner, start=earlier)
    assert answers(reopened(learner), ["stripes"])[0].assigned == ["t4"]
    assert answers(afresh, ["stripes"])[0].assigned == []


def test_undoing_a_repeat_lets_the_first_answer_count_again():
    learner = taught([Event(id=1, text="word", labels="t1", ts=1), Event(id=1, labels="t1", ts=5)])
    assert statuses(learner) == ["superseded", "counts"]
    relearn(learner, Undo(repeat := arrivals(learner, since=2)))
    assert statuses(learner) == ["counts", "undone"]
    relearn(learner, Restore(repeat))
    assert statuses(learner) == ["superseded", "counts"]


def test_a_repeat_does_not_bring_back_an_undone_answer():
    learner = taught([Event(id=1, text="word", labels="t1", ts=1)], SINGLE, TREE)
    relearn(learner, Undo({1}))
    learner.process([Event(id=1, labels="t1", ts=5)])
    relearn(learner, Undo({2}))
    assert statuses(learner) == ["undone", "undone"]


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({"labels": "t2", "source": "b"}, "superseded"),
        ({"retract": ["t1"]}, "superseded"),
        ({"labels": "t1", "source": "b"}, "counts"),
        ({"labels": "north"}, "counts"),
        ({"labels": "t2", "source": "muted"}, "counts"),
    ],
)
def test_an_answer_that_is_wholly_overruled_is_listed_as_superseded(later, status):
    settings = replace(SINGLE, source_weights={"muted": 0})
    learner = taught([Event(id=1, text="word", labels="t1"), Event(id=1, **later)], settings, TREE)
    assert statuses(learner) == [status, "counts"]


@pytest.mark.parametrize(("undone", "status"), [({7, 8}, "counts"), ({20}, "set_aside")])
def test_what_was_set_aside_comes_back_only_with_its_causes_undone(undone, status):
    [answer] = Undo(undone)(1, None, (Answer((5,), arrival=1, status="set_aside", causes=(7, 8, 9)),))
    assert answer.status == status


def test_what_is_restored_is_not_held_again():
    learner = taught(labelled(1500) + macro(300))
    learner.review_quarantine()
    held = arrivals(learner, statuses=["held"])
    assert len(held) > 100
    relearn(learner, Restore(held))
    learner.process([Event(text=text) for text, _ in texts(600)])
    learner.review_quarantine()
    assert set(statuses(learner)) == {"counts"}


@pytest.mark.parametrize("has_start", [False, True])
def test_a_source_is_judged_afresh_only_if_many_of_its_answers_change(has_start):
    rare = [Event(text=label, labels=label) for label in map(str, range(30))]
    noise = [replace(each, labels=str(n % 30)) for n, each in enumerate(macro(300))]
    learner = taught(rare + labelled(1500) + noise)
    for undone, is_trusted in ({1830}, False), (arrivals(learner, sources=["macro"]), True):
        relearn(learner, Undo(undone), reopened(learner) if has_start else None)
        assert (learner.reliabilities().get("macro", 1) > 0.9) == is_trusted


def test_a_rollback_holds_until_its_answers_are_restored():
    learner = taught(GOOD, UNGUARDED)
    earlier = reopened(learner)
    learner.process(macro(300) + [Event(id=n, labels="t1", source="macro") for n in range(200)])
    list(rolling_back(learner, earlier))
    learner = reopened(learner)
    assert statuses(learner) == ["counts"] * 200 + ["undone"] * 500
    learner.process([Event(text=text) for text, _ in texts(600)])
    assert accuracy(learner) > 0.95
    relearn(learner, Restore(arrivals(learner, statuses=["undone"])))
    assert accuracy(learner) < 0.5


def test_a_rollback_to_a_version_with_other_documents_leaves_a_sound_learner():
    learner = taught(GOOD[:50] + labelled(100, seed=1)[50:], SINGLE, TREE)
    list(rolling_back(learner, taught(GOOD, SINGLE, TREE)))
    assert accuracy(reopened(learner)) > 0.95


def test_tags_can_be_listed_and_undone():
    good = [Event(tokens=["in", "Oslo"], tags=["O", "B-city"])] * 5
    bad = [Event(tokens=["in", "Oslo"], tags=[None, "O"], source="macro")] * 50
    learner = taught(good + bad, Settings(task="sequence"))
    assert listed_answers(learner)[-1].says == {"tags": [None, "O"]}
    assert len(arrivals(learner, labels=["B-city"])) == 5
    undo(learner)
    assert answers(reopened(learner), good[:1])[0].tags == ["O", "B-city"]


def test_a_label_selects_those_below_it_and_an_unknown_one_is_refused():
    learner = taught(GOOD, SINGLE, TREE)
    assert len(arrivals(learner, labels=["north"])) == sum(each.labels in ("t1", "t2") for each in GOOD)
    with pytest.raises(UsageError, match="no label"):
        arrivals(learner, labels=["t9"])
