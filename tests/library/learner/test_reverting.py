import random

import numpy as np
import pytest

from stream_xml.documents.undoing import Undo
from stream_xml.errors import UsageError
from stream_xml.evaluation.documents import known_documents
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.labels.changes import Change
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import change_taxonomy, plan_change, undo_change
from stream_xml.learner.revising import relearn
from stream_xml.readers.taxonomy import taxonomy_text
from stream_xml.settings import Settings
from tests.library.labels.test_changes import evidence

LEAVES = ["a1", "a2", "b1", "b2", "c1"]
TAXONOMY = Taxonomy([(leaf[0].upper(), leaf) for leaf in LEAVES])
MERGE, INTO = Change("merge", ["a1", "a2"], ["m"]), Change("merge", ["a1"], ["a2"])
SPLIT, RETIRE = Change("split", ["b1"], ["x", "y"]), Change("retire", ["c1"])
ADD, RENAME = Change("add", names=["a3"], under="A"), Change("rename", ["b2"], ["z"])
MOVE, BRANCHES = Change("move", ["b2"], under="A"), Change("merge", ["A"], ["B"])
ALIAS = Change("alias", ["b1"], ["theirs"])
QUESTIONS = [Event(text=f"{leaf}w1 {other}w2 common") for leaf in LEAVES for other in LEAVES]


def stream(count, first=0):
    rng = random.Random(first)
    for n in range(first, first + count):
        leaf, other = rng.sample(LEAVES, 2)
        said = rng.choice([{"labels": leaf}] * 3 + [{"labels": leaf[0].upper()}, {"not_labels": other}, {}])
        yield Event(n, f"{leaf}w{rng.randrange(4)} {other}w{rng.randrange(30)} common", **said)


class Stored:
    """Keeps the versions from before the changes, as a store does, and saves and loads at every step."""

    def __init__(self, prior=None, **settings):
        self.learner, self.kept = Learner(Settings(**{"scorer": "linear", **settings}), TAXONOMY, prior), []
        self.learn(*stream(150))

    def learn(self, *events):
        assert not self.learner.process(events).rejections
        self.learner = Learner.from_parts(self.learner.to_parts())

    def change(self, *changes):
        self.kept.append(self.learner.to_parts())
        change_taxonomy(self.learner, *changes)
        self.learn()

    def undo(self):
        undo_change(self.learner, Learner.from_parts(self.kept.pop()))
        self.learn()

    def labels(self):
        return {event.id: evidence(event) for event in known_documents(self.learner)}

    def state(self):
        model = self.learner.model
        return taxonomy_text(model.taxonomy), self.labels(), model.predict(QUESTIONS), self.learner.prior


@pytest.mark.parametrize("task", ["single", "multi"])
def test_each_kind_of_change_is_undone_to_the_same_labels_and_predictions_even_in_a_row(task):
    stored, states = Stored(Prior({"a1": 0.2, "B": 0.4}), task=task), []
    for changes in (
        [ALIAS],
        [ADD],
        [MERGE],
        [RENAME],
        [SPLIT, Change("move", ["x"])],
        [MOVE],
        [RETIRE],
        [BRANCHES],
    ):
        states.append(stored.state())
        stored.change(*changes)
    while states:
        stored.undo()
        assert stored.state() == states.pop()
    assert stored.learner.model.taxonomy.find("theirs") is None
    assert not stored.learner.change_log


@pytest.mark.parametrize(("change", "scorer"), [(MERGE, "knn"), (MOVE, "linear"), (ADD, "linear")])
def test_an_undo_gives_the_same_predictions_under_a_target(change, scorer):
    stored, request = Stored(scorer=scorer), Request(precision=0.9)
    stored.learn(*stream(600, 150))
    if stored.learner.rebuilds:
        stored.learner.adopt(stored.learner.rebuild(1))
    stored.learner.calibrate()
    stored.learn()
    before = stored.learner.model.predict(QUESTIONS, request)
    assert any(each.assigned for each in before)  # which takes a calibration set
    stored.change(change)
    stored.undo()
    stored.learner.calibrate()
    assert stored.learner.model.predict(QUESTIONS, request) == before


@pytest.mark.parametrize("task", ["single", "multi"])
def test_an_old_export_that_is_sent_again_after_moves_says_nothing_new(task):
    stored = Stored(task=task)
    stored.learn(Event("coarse", "b2w1", labels="B"), Event("choice", "b2w1", candidates=["B", "c1"]))
    stored.change(MOVE)
    stored.change(Change("move", ["a1"], under="C"))
    before = stored.labels()
    stored.learn(*(event for event in stream(150) if event.labels), Event("coarse", "b2w1", labels="B"))
    assert stored.labels() == before
    stored.learn(Event("coarse", "b2w1", labels="B", source="person"), Event("choice", "b2w1", labels="B"))
    assert all(stored.labels()[each] != before[each] for each in ("coarse", "choice"))


def test_an_undo_brings_back_what_evicted_documents_taught():
    stored = Stored(retained_documents=60)
    before = stored.state()
    stored.change(MERGE)
    stored.undo()
    assert stored.learner.evicted
    assert stored.state() == before


@pytest.mark.parametrize("change", [MERGE, INTO, SPLIT, RETIRE, ADD, RENAME, MOVE], ids=str)
def test_labels_that_came_since_under_the_old_names_are_kept(change):
    stored, control = Stored(), Stored()
    stored.change(change)
    for each in stored, control:
        each.learn(*(event for event in stream(100, 150) if event.labels in LEAVES))
    stored.undo()
    assert stored.state()[:2] == control.state()[:2]
    assert stored.learner.model.predict([Event(text="a1w1")])[0].assigned == ["a1"]


@pytest.mark.parametrize(
    ("change", "since", "after"),
    [
        (MERGE, {"labels": "m"}, {"candidates": ["a1", "a2"]}),
        (MERGE, {"not_labels": "m"}, {"not_labels": ["a1", "a2"]}),
        (INTO, {"labels": "a2"}, {"candidates": ["a1", "a2"]}),
        (BRANCHES, {"labels": "B"}, {"candidates": ["A", "B"]}),
        (SPLIT, {"labels": "x"}, {"labels": ["b1"]}),
        (SPLIT, {"not_labels": "x"}, {}),
        (SPLIT, {"labels": "B > b1 > new"}, {"labels": ["new"]}),
        (MOVE, {"labels": "A"}, {"candidates": ["A", "b2"]}),
        (RENAME, {"labels": "z"}, {"labels": ["b2"]}),
        (RETIRE, {"labels": "c1"}, {"labels": ["c1"]}),
        (ADD, {"labels": "a3"}, {"labels": ["a3"]}),
        (MERGE, {"labels": "A > m > new"}, {"labels": ["new"]}),
    ],
    ids=str,
)
def test_an_answer_since_the_change_says_no_more_than_it_did(change, since, after):
    stored = Stored()
    stored.change(change)
    stored.learn(Event("new", "word", **since))
    stored.undo()
    assert stored.labels()["new"] == after
    taxonomy = stored.learner.model.taxonomy
    assert all(taxonomy.is_leaf(taxonomy.find(leaf)) for leaf in LEAVES)


def test_corrections_new_texts_and_deletions_since_the_change_stand():
    stored = Stored()
    stored.learn(*[Event(name, "word", labels="a1") for name in "pqrs"], Event("t", "word", labels="c1"))
    stored.change(MERGE, RETIRE)
    stored.learn(Event("p", labels="b1"), Event("q", labels="a2"), Event("r", "other"), Event("t", "other"))
    stored.learn(Tombstone("s"), Event("s", "another document"))
    stored.undo()
    assert [stored.labels()[name].get("labels") for name in "pqrst"] == [
        ["b1"],
        ["a2"],
        ["a1"],
        None,
        ["c1"],
    ]


def test_answers_that_were_undone_since_stay_out_of_the_model():

    stored, control = Stored(quarantine=False), Stored(quarantine=False)
    first = stored.learner.arrivals + 1
    for each in stored, control:
        each.learn(*[Event(f"bad{n}", "b1w1", labels="c1") for n in range(40)])
    stored.change(MERGE)
    for each in stored, control:
        relearn(each.learner, Undo({*range(first, first + 40)}))
    stored.undo()
    assert stored.labels() == control.labels()
    assert stored.learner.model.predict([Event(text="b1w1")])[0].assigned == ["b1"]


def test_another_version_is_refused():
    stored = Stored()
    stored.change(MERGE)
    with pytest.raises(UsageError, match="not the one from before"):
        undo_change(stored.learner, Learner(Settings(), TAXONOMY))
    assert stored.learner.change_log


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_with_learning_between_them_give_every_document_its_labels_back(seed):
    rng, stored = random.Random(seed), Stored(task=["single", "multi"][seed % 2])
    before = stored.labels()
    while len(stored.kept) < 5:
        taxonomy = stored.learner.model.taxonomy
        a, b = (taxonomy.label(rng.randrange(1, len(taxonomy))) for _ in range(2))
        x, y = (f"n{rng.random()}" for _ in range(2))
        change = rng.choice(
            [
                Change("merge", [a, b], [rng.choice([b, x])]),
                Change("move", [a], under=rng.choice([b, None])),
                Change("split", [a], [x, y]),
                Change("rename", [a], [x]),
                Change("add", names=[x], under=b),
                Change("retire", [a]),
            ]
        )
        try:
            if len(plan_change(stored.learner, change).new) < 3:
                continue
        except UsageError:
            continue
        stored.change(change)
        taxonomy = stored.learner.model.taxonomy
        labels = [*map(taxonomy.label, range(1, len(taxonomy))), f"brought {x}"]
        stored.learn(*[Event(f"{x} {n}", "word", labels=rng.choice(labels)) for n in range(8)])
    since = stored.labels().keys() - before.keys()
    labelled = {name for name in since if stored.labels()[name]}
    while stored.kept:
        stored.undo()
    after = stored.labels()
    assert {name: after[name] for name in before} == before
    assert all(after[name] for name in labelled)


def test_documents_that_were_sent_again_are_still_judged_by_the_guesses_from_before_their_labels():
    def guesses():
        return stored.learner.trainer.guesses(np.arange(150)).probabilities[is_labelled].tolist()

    stored = Stored()
    is_labelled = [event.labels in LEAVES for event in stream(150)]
    before = guesses()
    stored.change(SPLIT)
    stored.learn(*stream(150))
    stored.undo()
    assert guesses() == before
