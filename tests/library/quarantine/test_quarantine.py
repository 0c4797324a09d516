"""What a run of bad labels does to a trained model, and what an honest run does not set off."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.learner.learner import Learner
from stream_xml.learner.revising import rolling_back
from stream_xml.settings import Settings
from stream_xml.snapshots.packing import pack, unpack
from tests.library.topics import accuracy, answers, assert_same_weights, taught, text_on

TOPICS = [f"t{number}" for number in range(12)]
SWAP = {"t0": "t5", "t5": "t0", "t1": "t6", "t6": "t1"}
TASKS = pytest.mark.parametrize("task", ["single", "multi"])


def stream(count, seed, label=lambda topic, draw: topic, topics=TOPICS, **fields):
    draw = random.Random(seed)
    return [
        Event(
            id=f"{seed}-{number}",
            text=text_on(topic, draw, draw.choice([1, 2, 2, 3])),
            labels=label(topic, draw),
            complete=True,
            **fields,
        )
        for number, topic in enumerate(draw.choices(topics, k=count))
    ]


def swapped(topic, _):
    return SWAP.get(topic, topic)


def noisy(share):
    return lambda topic, draw: draw.choice(TOPICS) if draw.random() < share else topic


UNSEEN = stream(400, 99)


@pytest.fixture(scope="module")
def trained():
    saved = {
        task: taught(stream(2000, 0), Settings(task=task, scorer="linear")).to_parts()
        for task in ("single", "multi")
    }
    return lambda task="single": Learner.from_parts(saved[task])


def statuses(learner):
    learner.review_quarantine()
    return Counter(answer.status for document in learner.documents() for answer in document.answers)


@TASKS
@pytest.mark.parametrize("source", [None, "macro"])
@pytest.mark.parametrize(
    "label", [lambda *_: "t3", lambda *_: "triage", noisy(1)], ids=["one label", "a new label", "at random"]
)
def test_a_bad_run_is_held_and_reported_and_costs_nothing_at_any_moment(trained, task, source, label):
    learner, bad, runs = trained(task), stream(900, 1, label, source=source), []
    before = accuracy(learner, UNSEEN)
    for first in range(0, 900, 100):
        runs += learner.process(bad[first : first + 100]).quarantines
        assert accuracy(learner, UNSEEN) > before - 0.02
    assert (runs[0].source, runs[0].examples[0][:2]) == (source, "1-")
    counts = statuses(learner)
    assert (counts["held"] > 700, counts["set_aside"]) == (True, 0)


def test_with_the_quarantine_off_the_same_run_wrecks_the_model(trained):
    learner = trained()
    learner.reconfigure(replace(learner.model.settings, quarantine=False))
    assert not learner.process(stream(900, 1, lambda *_: "t3")).quarantines
    assert accuracy(learner, UNSEEN) < 0.5


def test_late_feedback_and_documents_that_are_sent_again_are_held_too_and_keep_what_was_known(trained):
    learner, unlabelled = trained(), stream(300, 1, lambda *_: None)
    again = [replace(event, labels="t3") for event in stream(2000, 0)[1700:]]
    known = [document.entries for document in learner.documents()]
    learner.process([*unlabelled, *(Event(id=each.id, labels="t3") for each in unlabelled), *again])
    assert statuses(learner)["held"] > 500
    assert [each.entries for each in learner.documents()[-300:]] == known[1700:]
    assert accuracy(learner, UNSEEN) > 0.95


def test_a_model_that_has_screened_nothing_yet_is_guarded(trained):
    parts = trained().to_parts()
    learner = Learner.from_parts({**parts, "trainer": {**parts["trainer"], "screen": None}})
    learner.process(stream(900, 1, lambda *_: "t3"))
    assert accuracy(learner, UNSEEN) > 0.95


@TASKS
def test_one_source_that_swaps_labels_is_held_while_another_labels_well(trained, task):
    learner, both = (
        trained(task),
        zip(stream(900, 1, swapped, source="bad"), stream(900, 2, source="good"), strict=True),
    )
    outcome = learner.process([event for pair in both for event in pair])
    held = {
        each.source for document in learner.documents() for each in document.answers if each.status == "held"
    }
    assert (held, outcome.set_aside, outcome.released) == ({"bad"}, 0, 0)
    assert accuracy(learner, UNSEEN) > 0.95


@pytest.mark.parametrize("sources", [[None], ["a", "b"]])
def test_a_swap_from_every_source_is_released_and_learned(trained, sources):
    learner, events = trained(), stream(1500, 1, swapped)
    outcome = learner.process(
        [replace(each, source=sources[n % len(sources)]) for n, each in enumerate(events)]
    )
    assert (outcome.released > 50, outcome.set_aside > 500, statuses(learner)["held"]) == (True, True, 0)
    assert accuracy(learner, stream(400, 98, swapped)) > 0.95


@TASKS
@pytest.mark.parametrize(
    "events",
    [
        pytest.param(stream(3000, 1, noisy(0.1)), id="noise"),
        pytest.param(stream(900, 1, topics=["t3"]), id="a backfill"),
        pytest.param(stream(900, 1, topics=["outage"]), id="an incident"),
        pytest.param(stream(900, 1, source="newcomer"), id="a new source"),
        pytest.param(sorted(stream(1500, 1), key=lambda event: event.labels), id="a sorted file"),
    ],
)
def test_honest_runs_are_learned_and_cost_the_other_labels_nothing(trained, task, events):
    learner = trained(task)
    before = accuracy(learner, UNSEEN)
    assert not learner.process(events).quarantines
    assert set(statuses(learner)) == {"counts"}
    assert accuracy(learner, UNSEEN) > before - 0.03
    assert accuracy(learner, events[-200:]) > 0.85


def long_texts(count, seed, topics=TOPICS):
    """Mostly of words that tell nothing, which a small model is quick to credit to a label."""
    draw = random.Random(seed)

    def text(topic):
        common = [f"w{int(draw.paretovariate(0.3)) % 3000}" for _ in range(80)]
        return " ".join(common + [f"{draw.randrange(25)}{topic[::-1]}" for _ in range(3)])

    return [Event(text=text(topic), labels=topic) for topic in draw.choices(topics, k=count)]


@pytest.mark.parametrize(
    "burst",
    [
        pytest.param([replace(each, labels="t3") for each in long_texts(200, 1)], id="a macro"),
        pytest.param(long_texts(200, 1, ["t3"]), id="a backfill"),
        pytest.param(long_texts(200, 1, ["outage"]), id="an incident"),
    ],
)
def test_a_burst_of_one_label_does_not_give_it_to_everything_even_in_a_small_model(burst):
    learner, others = taught(long_texts(800, 0)), long_texts(500, 2, TOPICS[4:])
    before = accuracy(learner, others)
    for first in range(0, len(burst), 25):
        learner.process(burst[first : first + 25])
        assert accuracy(learner, others) > before - 0.2


def test_a_file_that_is_sorted_from_the_start_loses_no_answer():
    learner = taught(sorted(stream(3000, 0), key=lambda event: event.labels))
    assert (set(statuses(learner)), accuracy(learner, UNSEEN) > 0.9) == ({"counts"}, True)


def test_sources_earn_their_weight_unless_the_user_sets_it():
    streams = [
        stream(1200, seed, noisy(share), source=name)
        for seed, (name, share) in enumerate({"a": 0, "b": 0.3, "c": 0.7}.items())
    ]
    events = [event for three in zip(*streams, strict=True) for event in three]

    def weights(**source_weights):
        learner = taught(events, Settings(source_weights=source_weights, quarantine=False))
        return learner.reliabilities(), learner.rebuild_input().outline.weights[:3].tolist()

    reliabilities, (a, b, c) = weights()
    assert 1 == reliabilities["a"] > reliabilities["b"] + 0.1 > reliabilities["c"] + 0.2
    assert (a, 0.25 < b < 0.8, c < 0.25) == (1, True, True)
    assert weights(c=0.5)[1][2] == 0.5


def test_a_source_that_confirms_labels_or_only_says_no_is_not_distrusted(trained):
    learner, unlabelled = trained(), stream(300, 1, lambda *_: None)
    second = [
        Event(id=each.id, labels=each.labels, source="second")
        for each in stream(2000, 0, lambda topic, _: topic)[:900]
    ]
    for event in second[::20]:
        event.labels = "t11"
    noes = [Event(id=each.id, not_labels="t0", source="thumbs") for each in unlabelled]
    assert not learner.process([*second, *unlabelled, *noes]).quarantines
    assert min(learner.reliabilities().values()) > 0.95


@pytest.mark.parametrize("was", [None, "t0"], ids=["unlabelled", "labelled"])
def test_retained_documents_can_be_given_a_new_label(trained, was):
    learner, documents = trained(), stream(100, 1, lambda *_: was, topics=["t0" if was else "outage"])
    learner.process([*documents, *stream(100, 2)])
    assert not learner.process([Event(id=each.id, labels="new") for each in documents]).held


def test_twenty_corrections_in_a_row_all_count(trained):
    learner, documents = trained(), stream(2000, 0)[-20:]
    wrong = [Event(id=each.id, labels=TOPICS[TOPICS.index(each.labels) - 1]) for each in documents]
    assert not learner.process(wrong).held


def test_a_tombstone_drops_a_document_whose_answer_is_held_in_the_same_batch(trained):
    learner, bad = trained(), stream(60, 1, lambda *_: "t3")
    learner.process([*bad, *(Tombstone(each.id) for each in bad)])
    assert learner.retained == len(learner.documents()) == 2000


def test_another_sources_early_answer_is_not_held_with_a_macros(trained):
    learner, bad = trained(), stream(200, 1, lambda *_: "t3", source="macro")
    early = [Event(id=each.id, labels=each.labels, source="gold") for each in stream(200, 1)[100:]]
    learner.process([*early, *bad])
    held = {each.source for one in learner.documents() for each in one.answers if each.status == "held"}
    assert held == {"macro"}


def test_a_source_has_no_reliability_until_it_has_given_enough_answers(trained):
    learner = trained()
    for seed, is_rated in (1, False), (2, True):
        learner.process(stream(40, seed, noisy(1), source="new"))
        assert ("new" in learner.reliabilities()) == is_rated


def test_a_lone_noisy_source_keeps_its_weight():
    assert set(taught(stream(1500, 0, noisy(0.4))).trainer.to_part()["screen"]["weights"]) == {1}


def test_held_answers_outlive_unlabelled_documents(trained):
    learner = trained()
    learner.reconfigure(replace(learner.model.settings, retained_documents=4000))
    learner.process(stream(300, 1, lambda *_: "t3"))
    held = statuses(learner)["held"]
    learner.process(stream(4000, 2, lambda *_: None))
    assert statuses(learner)["held"] == held > 250


def test_batches_and_restarts_change_nothing(trained):
    bad = stream(400, 1, lambda *_: "t3")
    events = [each for event in bad for each in (event, Event(id=event.id, labels="t4", source="b"))]
    events += [Tombstone("1-7"), *stream(700, 2, swapped)]
    whole, cut = trained(), trained()
    predictions, pieces = whole.process(events, request=Request()).predictions, []
    for first in range(0, len(events), 37):
        pieces += cut.process(events[first : first + 37], request=Request()).predictions
        if first == 370:
            cut = Learner.from_parts({name: unpack(pack(part)) for name, part in cut.to_parts().items()})
    assert (predictions, whole.documents()) == (pieces, cut.documents())
    assert_same_weights(whole, cut)


@TASKS
@pytest.mark.parametrize("scorer", ["linear", "auto"])
@pytest.mark.parametrize("with_content", [False, True])
def test_a_correction_wins_at_once(task, scorer, with_content):
    learner = taught(stream(300, 0), Settings(task=task, scorer=scorer))
    documents = [Event(id=n, text=f"zebra{n} okapi{n}", labels="t1", complete=True, ts=1) for n in range(5)]
    learner.process(documents)
    if learner.rebuilds:
        learner.adopt(learner.rebuild(threads=1))
    for document in documents:
        learner.process([replace(document, text=document.text if with_content else None, labels="t2", ts=2)])
        assert answers(learner, [document.text])[0].labels[0].label == "t2"


def test_a_macro_is_held_and_distrusted_where_there_are_only_two_labels():
    two = TOPICS[:2]
    learner = taught(stream(1500, 0, topics=two), Settings(scorer="linear"))
    outcome = learner.process(stream(600, 1, lambda *_: "t0", two, source="macro"))
    assert [run.source for run in outcome.quarantines] == ["macro"]
    assert statuses(learner)["held"] > 250
    assert learner.reliabilities()["macro"] < 0.7


def test_a_rollback_leaves_held_answers_held(trained):
    learner = trained()
    learner.process(stream(100, 1) + stream(200, 2, lambda *_: "t0", source="macro"))
    held = statuses(learner)["held"]
    list(rolling_back(learner, trained()))
    assert held > 150
    assert statuses(learner) == {"counts": 2000, "held": held, "undone": 300 - held}
