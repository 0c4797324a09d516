import random

import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml.documents.undoing import Undo
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.labels.changes import Change
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.outcome import Shed
from stream_xml.learner.restructuring import change_taxonomy
from stream_xml.learner.revising import relearn
from stream_xml.settings import Settings
from stream_xml.snapshots.packing import pack, unpack
from tests.library.topics import accuracy, assert_same_weights, text_on

TOPICS = [f"t{number}" for number in range(10)]
TREE = Taxonomy(("north" if topic < "t2" else "south", topic) for topic in TOPICS)
SWAP = {"t0": "t5", "t5": "t0", "t1": "t6", "t6": "t1"}
SETTINGS = Settings(replay=2)


def stream(count, seed, labelled=0.5, weights=None, renamed=None, telling=2, **fields):
    draw, renamed = random.Random(seed), renamed or {}
    return [
        Event(
            id=f"{seed}-{number}",
            text=text_on(topic, draw, draw.choice([0, *[telling] * 9])),
            labels=renamed.get(topic, topic) if draw.random() < labelled else None,
            **fields,
        )
        for number, topic in enumerate(draw.choices(TOPICS, weights, k=count))
    ]


def copy_of(learner, **changes):
    copy = Learner.from_parts({name: unpack(pack(part)) for name, part in learner.to_parts().items()})
    copy.reconfigure(replace(copy.model.settings, **changes))
    return copy


def named(drifts, signal):
    return {move.name: move for drift in drifts if drift.signal == signal for move in drift.moves}


@pytest.fixture(scope="module")
def parts():
    learner = Learner(SETTINGS, TREE, Prior(dict.fromkeys(TOPICS, 0.1)))
    assert not learner.process(stream(5200, seed=0)).drifts  # though the model has been improving
    return learner.to_parts()


@pytest.fixture
def learner(parts):
    return Learner.from_parts(parts)


def test_a_leaf_of_the_root_among_coarse_labels_raises_no_alert():
    tree = Taxonomy([("t0",), *(("north" if topic < "t5" else "south", topic) for topic in TOPICS[1:])])
    events = stream(6000, seed=0, labelled=1, telling=1)
    coarse = [replace(event, labels=tree.path(tree.find(event.labels))[0]) for event in events]
    assert not Learner(SETTINGS, tree).process(coarse).drifts


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_file_that_is_learned_again_raises_no_alert(has_ids):
    draw, learner = random.Random(0), Learner(Settings(replay=0), TREE)
    events = [  # rare words let a model learn each by heart
        replace(event, id=event.id if has_ids else None, text=f"{event.text} {draw.random()} {draw.random()}")
        for event in stream(4000, seed=0, labelled=1, telling=1)
    ]
    assert not learner.process(events * 2).drifts


@pytest.mark.parametrize("shed", list(Shed))
def test_a_steady_stream_raises_no_alert(learner, shed):
    assert not learner.process(stream(8000, seed=1), shed=shed).drifts
    assert max(learner.watch.scores().values()) < 0.8


def test_a_branch_that_triples_is_named_once_without_labels_and_against_the_prior(learner):
    drifts = learner.process(stream(2000, seed=1, labelled=0, weights=[6, 6, *[1] * 8])).drifts
    north = named(drifts, "shares")["north"]
    assert (north.before, north.after) == (pytest.approx(0.2, abs=0.05), pytest.approx(0.5, abs=0.15))
    assert not learner.process(stream(4000, seed=2, labelled=0, weights=[6, 6, *[1] * 8])).drifts


def test_the_prior_follows_the_shares_for_good_until_another_is_given(learner):
    def north(learner):
        learner.process(stream(64, seed=2, labelled=0))
        return learner.trainer.vitals().expected(TREE.find("north"))

    learner.process(stream(1000, seed=1, labelled=0, weights=[6, 6, *[1] * 8]))
    assert north(learner) > 0.35
    copy = copy_of(learner)
    copy.reconfigure(SETTINGS, prior=Prior(dict.fromkeys(TOPICS, 0.1)))  # as at each start of the service
    assert np.array_equal(
        copy.trainer.to_part()["shares"]["prior"], learner.trainer.to_part()["shares"]["prior"]
    )
    copy.reconfigure(SETTINGS, prior=Prior({"north": 0.1}))
    assert copy.trainer.to_part()["shares"]["prior"][TREE.find("north")] == pytest.approx(1)


def test_new_words_are_named_and_are_not_taken_for_new_shares_or_meanings(learner):
    events = [replace(each, text=each.text.replace("t", "ü").replace("w1", "新")) for each in stream(2000, 1)]
    outcome = learner.process(events)
    words = named(outcome.drifts, "words")
    assert any("ü" in word or "新" in word for word, move in words.items() if move.after > move.before == 0)
    assert named(outcome.drifts, "confidence")[None].after < 0.7
    assert not named(outcome.drifts, "shares")
    assert outcome.set_aside == 0


def test_a_new_category_among_features_is_named():
    def rows(count, city):
        return [Event(features={"city": city if n % 2 else "Oslo", "size": n + 1}) for n in range(count)]

    drifts = Learner(SETTINGS).process([*rows(2500, "Lima"), *rows(1000, "Pune")]).drifts
    assert set(named(drifts, "words")) == {"city=Pune", "city=Lima"}


def test_a_repeated_event_is_no_drift(learner):
    assert not learner.process([Event(text="the same again", event_id="1")] * 3000).drifts


@pytest.mark.parametrize("is_late", [False, True])
def test_swapped_labels_are_named_within_300_and_soon_relearned(learner, is_late):
    events, unseen = stream(1200, 1, labelled=1, renamed=SWAP), stream(300, 2, labelled=1, renamed=SWAP)
    if is_late:
        events = [part for each in events for part in (replace(each, labels=None), replace(each, text=None))]
    passive, cut = copy_of(learner, drift="report"), 300 * (1 + is_late)
    (drift,) = learner.process(events[:cut]).drifts
    assert set(named([drift], "quality")) - {None} <= set(SWAP)
    assert len(drift.moves) > 1
    learner.process(events[cut:])
    assert passive.process(events).set_aside == 0
    assert accuracy(learner, unseen) > max(0.88, accuracy(passive, unseen) + 0.03)


def test_multiple_labels_recover_too():
    learner = Learner(replace(SETTINGS, task="multi"))
    learner.process(stream(3000, 0, labelled=1, complete=True))
    assert learner.process(stream(1000, 1, labelled=1, renamed=SWAP, complete=True)).set_aside > 1000
    assert accuracy(learner, stream(300, 2, labelled=1, renamed=SWAP)) > 0.85


def test_what_is_set_aside_returns_only_when_the_answers_that_caused_it_are_undone(learner):
    def aside():
        return sum(not document.weight for document in learner.documents())

    learner.reconfigure(replace(SETTINGS, quarantine=False))
    first = learner.arrivals + 1
    count = learner.process(stream(900, 1, labelled=1, renamed=SWAP)).set_aside
    relearn(learner, Undo({learner.arrivals}))
    assert aside() == count > 900
    relearn(learner, Undo(set(range(first, learner.arrivals))))
    assert aside() == 0
    assert accuracy(learner, stream(300, 2, labelled=1)) > 0.85


def test_what_is_set_aside_keeps_its_answers_and_returns_when_the_source_is_muted(learner):
    def aside(learner):
        return [document for document in learner.documents() if not document.weight]

    learner.reconfigure(replace(SETTINGS, quarantine=False))
    learner.adopt(learner.rebuild(threads=1))
    assert learner.model.blend
    count = learner.process(stream(900, 1, labelled=1, renamed=SWAP, source="intern")).set_aside
    assert (learner.model.blend, learner.history.is_wanted) == (None, True)
    assert count == len(aside(learner)) > 900
    assert all(document.answers for document in aside(learner))
    change_taxonomy(learner, Change("move", ["t9"], under="north"))
    assert len(aside(learner)) == count
    learner.reconfigure(replace(SETTINGS, source_weights={"intern": 0}))
    relearn(learner)
    assert not aside(learner)
    assert accuracy(learner, stream(300, 2, labelled=1)) > 0.85


def test_a_muted_source_raises_no_alert(learner):
    learner.reconfigure(replace(SETTINGS, source_weights={"intern": 0}))
    assert not learner.process(stream(1000, 1, labelled=1, renamed=SWAP, source="intern")).drifts


def test_feedback_that_is_only_corrections_sets_nothing_aside(learner):
    signals, set_aside = set(), 0
    for seed in range(1, 16):
        events = stream(200, seed, labelled=1)
        guesses = learner.process([replace(each, labels=None) for each in events], request=Request())
        pairs = zip(events, guesses.predictions, strict=True)
        wrong = [replace(each, text=None) for each, guess in pairs if guess.labels[0].label != each.labels]
        for outcome in guesses, learner.process(wrong):
            signals |= {drift.signal for drift in outcome.drifts}
            set_aside += outcome.set_aside
    assert (signals, set_aside) == ({"quality"}, 0)


def test_neither_batches_nor_a_restart_change_the_alerts_or_the_response(learner):
    events = stream(1500, 1, renamed=SWAP, weights=[6, 6, *[1] * 8])
    other, drifts = copy_of(learner), []
    for first in range(0, len(events), 77):
        drifts += other.process(events[first : first + 77]).drifts
        if first in (77, 616):
            other = copy_of(other)
    whole = learner.process(events)
    assert {drift.signal for drift in drifts} >= {"quality", "shares"}
    assert whole.set_aside
    assert whole.drifts == drifts
    assert_same_weights(learner, other)


def test_reporting_alone_learns_exactly_as_with_no_watch(learner):
    events = stream(1000, 1, labelled=1, renamed=SWAP)
    reporting, off = copy_of(learner, drift="report"), copy_of(learner, drift="off")
    assert reporting.process(events).drifts
    assert not off.process(events).drifts
    assert_same_weights(reporting, off)


def test_few_retained_documents_do_not_stop_the_watch():
    learner = Learner(replace(SETTINGS, retained_documents=10), TREE)
    assert not learner.process(stream(2500, 0, labelled=1)).drifts
    assert named(learner.process(stream(600, 1, labelled=1, renamed=SWAP)).drifts, "quality")


def test_sequences_are_watched_for_words_and_quality():
    def sentences(count, names, tag):
        draw = random.Random(count)
        tokens = ([f"w{draw.randrange(9)}", "met", f"{names}{draw.randrange(9)}"] for _ in range(count))
        return [Event(tokens=each, tags=["verb", "verb", tag]) for each in tokens]

    learner = Learner(Settings(task="sequence", replay=0))
    assert not learner.process(sentences(2500, "ann", "name")).drifts
    words = named(learner.process(sentences(1001, "bob", "name")).drifts, "words")
    assert {word[:3] for word in words} == {"ann", "bob"}
    draw = random.Random(0)
    noisy = [replace(each, tags=draw.sample(each.tags, 3)) for each in sentences(500, "bob", "name")]
    assert named(learner.process(noisy).drifts, "quality")


@pytest.mark.parametrize("seed", range(3))
def test_a_swap_that_sets_in_gradually_is_responded_to(learner, seed):
    swap = {"t1": "t2", "t2": "t1"}
    old, new, draw = (
        stream(600, seed, labelled=1),
        stream(600, seed, labelled=1, renamed=swap),
        random.Random(seed),
    )
    blurred = [new[place] if draw.random() < place / 600 else old[place] for place in range(600)]
    assert learner.process(blurred + stream(1000, seed + 10, labelled=1, renamed=swap)).set_aside > 0
