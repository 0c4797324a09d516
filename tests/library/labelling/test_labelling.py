from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from stream_xml.events.types import Event, Tombstone
from stream_xml.labelling import quality
from stream_xml.labelling.browsing import Browsing
from stream_xml.labelling.handing_out import LEASE_SECONDS, HandingOut
from stream_xml.labelling.ids import ContentIds, has_learned
from stream_xml.labelling.pool import Pool
from stream_xml.labelling.sources import sources_of
from stream_xml.labels.changes import Change
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.restructuring import change_taxonomy
from stream_xml.learner.revising import refreshing, relearn
from stream_xml.settings import Settings
from tests.library.topics import BOTH, SINGLE, TOPICS, TREE, answers, labelled, taught


class Team:
    """The first 40 of 200 documents have a label."""

    def __init__(self, settings=SINGLE, has_ids=True):
        self.events, self.time = labelled(200), 0
        rows = [replace(each, labels=each.labels if each.id < 40 else None) for each in self.events]
        self.learner = taught([replace(row, id=row.id if has_ids else None) for row in rows], settings, TREE)
        self.turn = lambda: nullcontext(self.learner)
        self.handing_out = HandingOut(self.turn, {"ana", "ben"}, lambda: self.time)
        self.renew()

    def renew(self):
        self.handing_out.pool = Pool.of(self.turn)

    def cards(self, person, count=500, keep=(), skip=()):
        return self.handing_out.questions(person, count, keep, skip, False)

    def ids(self, *asked, **more):
        return [card.id for card in self.cards(*asked, **more)]


@BOTH
def test_two_people_are_not_asked_the_same_until_one_has_left(settings):
    team = Team(settings)
    anas, bens = team.ids("ana", 5), team.ids("ben")
    assert sorted(map(int, anas + bens)) == [*range(40, 200)]
    assert team.ids("ana", keep=anas[::-1], skip={anas[0]}) == anas[:0:-1]
    team.time += LEASE_SECONDS + 1
    assert team.ids("ben", 5) == anas


def test_a_persons_branch_is_final_but_a_rules_branch_and_a_single_no_are_not():
    team = Team()
    said = [
        Event(50, labels="north", source="ana"),
        Event(51, candidates=["t1", "t3"], source="ana"),
        Event(52, labels="north", source="rule"),
        Event(53, not_labels="t1", source="ana"),
        Event(54, labels="t1", source="ana"),
        Event(54, retract=["t1"], source="ana"),
        Tombstone(55),
    ]
    team.learner.process(said)
    assert {"50", "51", "52", "53", "54", "55"}.isdisjoint(team.ids("ben"))
    team.renew()
    cards = {card.id: card for card in team.cards("ben") if 50 <= int(card.id) <= 55}
    assert cards.keys() == {"52", "53", "54"}
    assert [each.counts for each in sources_of(team.turn).sources if each.source == "ana"] == [3]
    assert cards["52"].suggestions[0].branches == ["north"]
    assert "t1" not in [each.label for each in cards["53"].suggestions]


def test_a_document_that_was_retained_without_an_id_is_answered_on_a_copy():
    team = Team(has_ids=False)
    first, *others = team.cards("ana")
    team.learner.process([replace(first.content, id=first.id, labels="t1", source="ana")])
    team.renew()
    assert sorted(team.ids("ana")) == sorted(card.id for card in others)


def test_the_labels_take_turns_at_batches():
    team, shown = Team(), []
    for _ in TOPICS:
        batch = team.handing_out.batch_under("ana", None, 10, ())
        shown.append(label := batch.label.label)
        team.learner.process([Event(card.id, labels=label, source="ana") for card in batch.documents])
        team.renew()
    assert sorted(shown) == [*TOPICS]


@pytest.mark.parametrize(("source", "is_even"), [("ana", True), (None, False)])
def test_a_batch_for_one_label_does_not_make_the_model_take_it_for_the_commonest(source, is_even):
    events = labelled(600)
    learner = taught([*events[:12], *(replace(each, labels=None) for each in events[12:])], Settings(), TREE)
    sought = [each.id for each in events[12:] if each.labels == "t1"][:40]
    learner.process([Event(identity, labels="t1", source=source, ts=1e9) for identity in sought])
    assert (learner.rebuild_input().outline.shares[TREE.find("t1")] < 0.27) == is_even
    relearn(learner)
    assert (sum(own.assigned == ["t1"] for own in answers(learner, events)) < 180) == is_even


def test_no_figure_rests_on_a_language_models_answers():
    learner = taught([replace(each, source="llm:small") for each in labelled(400)])
    learner.calibrate()
    assert (quality.judged(learner.model), quality.accuracy(learner.model)) == (0, None)
    assert quality.automation(learner.model, 0.8).share is None


def test_a_refreshed_model_keeps_its_blend_and_its_targets():
    learner = taught(labelled(400), Settings(scorer="knn"))
    learner.adopt(learner.rebuild(1))
    blend, before = learner.model.blend, quality.automation(learner.model, 0.9)
    list(refreshing(learner))
    assert before.share.low > 0.5
    assert (learner.model.blend, quality.automation(learner.model, 0.9)) == (blend, before)
    assert learner.history.is_wanted


def test_the_estimates_are_near_the_truth_and_confused_labels_are_named():
    def blurred(events):
        """Half of t1's documents are called t2."""
        return [
            replace(each, labels="t2") if each.labels == "t1" and each.id % 2 else each for each in events
        ]

    learner, unseen = taught(blurred(labelled(1500))), blurred(labelled(3000, 1))
    learner.calibrate()
    right = sum(
        own.labels[0].label == each.labels for own, each in zip(answers(learner, unseen), unseen, strict=True)
    )
    tagged = sum(bool(own.assigned) for own in answers(learner, unseen, precision=0.95))
    accuracy, share = quality.accuracy(learner.model), quality.automation(learner.model, 0.95).share
    assert accuracy.value == pytest.approx(right / 3000, abs=0.025)
    assert share.value == pytest.approx(tagged / 3000, abs=0.05)
    weakest = quality.weak_labels(learner.model)[0]
    assert (weakest.label, [*weakest.taken_for][:1]) == ("t1", ["t2"])


def test_labels_are_found_by_any_words_of_their_path_and_after_a_change():
    learner = taught([], taxonomy=Taxonomy([("Cards", "card_lost"), ("Cards", "Lost"), ("Cash", "blocked")]))
    browsing = Browsing(lambda: nullcontext(learner))

    def found(query):
        return [node.label for node in browsing.matching(query, 5).nodes]

    assert (found("lost"), found("cards > LOST"), found("card lo")) == (
        ["Lost", "card_lost"],
        ["Lost", "card_lost"],
        ["card_lost", "Lost"],
    )
    change_taxonomy(learner, Change("rename", ["Cash"], ["Coins"]))
    learner.process([Event(text="a", labels="coin toss")])
    assert found("coin") == ["Coins", "coin toss", "blocked"]


def test_held_answers_are_listed_with_their_documents():
    learner = taught(labelled(1500))
    learner.process(
        [replace(each, id=f"b{each.id}", labels="t1", source="macro") for each in labelled(200, 1)]
    )
    found = sources_of(lambda: nullcontext(learner))
    assert [(each.source, each.held > 50) for each in found.sources] == [("", False), ("macro", True)]
    assert {(each.source, *each.says["labels"], each.document.id[0]) for each in found.held} == {
        ("macro", "t1", "b")
    }


def test_rows_are_known_again_unless_one_has_changed():
    def rows(*labels):
        ids, events = (
            ContentIds(),
            [Event(text=text, labels=own) for text, own in zip("aab", labels, strict=True)],
        )
        for event in events:
            ids.give(event)
        return events

    learner = taught(rows("x", None, "y"))
    assert learner.retained == 3
    assert has_learned(learner, rows("x", None, "y"))
    assert not has_learned(learner, rows("x", "x", "y"))
    assert not has_learned(learner, [Event("new", "a")])
