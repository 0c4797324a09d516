import pytest

from stream_xml.errors import UsageError
from stream_xml.evaluation.changes import describe
from stream_xml.evaluation.documents import known_documents
from stream_xml.events.types import Event
from stream_xml.labels.changes import Change
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import change_taxonomy, plan_change
from stream_xml.settings import Settings

TAXONOMY = Taxonomy([("A", "a1"), ("A", "a2"), ("B", "b1"), ("B", "b2"), ("C", "c1")])
MOVE = Change("move", ["a1"], under="B")
MERGE = Change("merge", ["a1", "b1"], ["m"])
RETIRE = Change("retire", ["a1"])
SPLIT = Change("split", ["a1"], ["x", "y"])


def learner_of(*events, task="single"):
    learner = Learner(Settings(task=task, scorer="linear"), TAXONOMY)
    assert not learner.process(events).rejections
    return learner


def evidence(event):
    names = ("labels", "not_labels", "candidates", "complete")
    return {name: getattr(event, name) for name in names if getattr(event, name)}


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        (SPLIT, {"labels": "a1"}, {"labels": ["a1"]}),
        (SPLIT, {"not_labels": "a1"}, {"not_labels": ["a1"]}),
        (MOVE, {"labels": "A"}, {"candidates": ["A", "a1"]}),
        (MOVE, {"not_labels": "A"}, {"not_labels": ["a2", "a1"]}),
        (MOVE, {"not_labels": "B"}, {"not_labels": ["b1", "b2"]}),
        (MERGE, {"labels": "b1"}, {"labels": ["m"]}),
        (MERGE, {"not_labels": "b1"}, {}),
        (MERGE, {"labels": "a1", "not_labels": "B"}, {"labels": ["m"], "not_labels": ["b2"]}),
        (RETIRE, {"labels": "a1"}, {}),
        (RETIRE, {"candidates": ["a1", "b1"]}, {}),
        (Change("move", ["c1"]), {"labels": "C"}, {"labels": ["c1"]}),
        (Change("merge", ["A"], ["B"]), {"labels": "A"}, {"labels": ["B"]}),
    ],
)
def test_evidence_stays_true_after_a_change(change, before, after):
    learner = learner_of(Event(text="word", **before))
    change_taxonomy(learner, change)
    assert evidence(known_documents(learner)[0]) == after


def test_a_retired_label_leaves_the_rest_of_a_complete_answer():
    learner = learner_of(Event(text="word", labels=["a1", "b1"], complete=True), task="multi")
    change_taxonomy(learner, RETIRE)
    assert evidence(known_documents(learner)[0]) == {"labels": ["b1"], "complete": True}


def test_after_a_split_a_few_answers_divide_the_old_documents():
    texts = ["red apple sweet", "red apple crisp", "green pear soft", "green pear ripe"]
    learner = learner_of(
        *[Event(n, texts[n % 4], labels="a1") for n in range(40)], Event(text="car", labels="b1")
    )
    change_taxonomy(learner, SPLIT)
    learner.process([Event(n, labels="xxyy"[n % 4]) for n in range(8)])
    predictions = learner.model.predict([Event(text="apple"), Event(text="pear")])
    assert [prediction.assigned for prediction in predictions] == [["x"], ["y"]]


def test_a_rename_keeps_the_scores_and_the_old_name_is_still_understood():
    learner = learner_of(Event(text="apple", labels="a1"), Event(text="car", labels="b1"))
    (before,) = learner.model.predict([Event(text="apple")])
    change_taxonomy(learner, Change("rename", ["a1"], ["fruit"]))
    learner = Learner.from_parts(learner.to_parts())
    (after,) = learner.model.predict([Event(text="apple")])
    assert (after.assigned, after.labels[0].score) == (["fruit"], before.labels[0].score)
    taxonomy = learner.model.taxonomy
    assert taxonomy.find("a1") == taxonomy.find("A > a1") == taxonomy.find("fruit")
    learner.reconfigure(learner.model.settings, TAXONOMY)


def test_a_leaf_added_under_a_branch_is_learned():
    learner = learner_of(*[Event(text="apple", labels="a1"), Event(text="car", labels="b1")] * 20)
    change_taxonomy(learner, Change("add", names=["a3"], under="A"))
    learner.process([Event(text="plum jam", labels="a3")] * 5)
    predictions = learner.model.predict([Event(text=text) for text in ("plum", "apple", "car")])
    assert [prediction.assigned for prediction in predictions] == [["a3"], ["a1"], ["b1"]]


def test_a_prior_keeps_only_the_shares_that_are_still_true():
    plan = plan_change(learner_of(), MOVE)
    assert plan.prior(Prior({"A": 0.5, "a1": 0.2, "C": 0.1}), True) == Prior({"a1": 0.2, "C": 0.1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Change("retire", ["z"]), 'no label "z"'),
        (Change("add", names=["a1"], under="A"), "exists already"),
        (Change("add", names=["z"], under="a1"), "Use split"),
        (Change("rename", ["a1"], ["x > y"]), "A name has"),
        (Change("rename", ["a1"], ["x\ty"]), "A name has"),
        (Change("move", ["A"], under="A"), "under itself"),
        (Change("merge", ["A", "a1"], ["m"]), "none of them below"),
        (Change("split", ["A"], ["x", "y"]), "takes a leaf"),
    ],
)
def test_a_change_that_does_not_fit_is_refused(change, message):
    with pytest.raises(UsageError, match=message):
        change_taxonomy(learner_of(), change)


@pytest.mark.parametrize("change", [Change("add", names=["a1"], under="B"), Change("rename", ["b1"], ["a1"])])
def test_a_second_label_of_one_name_is_pointed_out_and_leaves_the_prior_readable(change):
    learner = Learner(Settings(scorer="linear"), TAXONOMY, Prior({"a1": 0.5}))
    assert '! Events that say "a1" will have to say "A > a1".' in describe(learner, change)
    change_taxonomy(learner, change)
    assert Learner.from_parts(learner.to_parts()).process([Event(text="car", labels="B > a1")]).learned == 1


def with_paths(*more, without=()):
    paths = [path for path in map(TAXONOMY.path, TAXONOMY.leaves()) if path not in without]
    return Taxonomy([*paths, *more], dict.fromkeys(more, "new"))


@pytest.mark.parametrize("task", ["single", "multi"])
@pytest.mark.parametrize("old", [TAXONOMY, Taxonomy([("a1",), ("b1",)])], ids=["tree", "flat"])
def test_a_file_may_add_leaves_and_branches_to_a_model(task, old, caplog):
    learner = Learner(Settings(task=task, scorer="linear"), old)
    said = {"apple": "a1", "car": "b1"}
    learner.process([Event(text=text, labels=label, complete=True) for text, label in said.items()] * 20)
    new = [("top",), ("A", "a3"), ("D", "E", "e1"), ("D", "E", "e2")]
    given = Taxonomy([*map(old.path, old.leaves()), *new], {("D", "E"): "deep"})
    for _ in range(2):
        learner.reconfigure(learner.model.settings, given, Prior({"D": 0.3}))
        learner = Learner.from_parts(learner.to_parts())
    taxonomy = learner.model.taxonomy
    assert {*map(taxonomy.path, range(len(taxonomy)))} == {*map(given.path, range(len(given)))}
    assert taxonomy.description(taxonomy.find("E")) == "deep"
    [line] = caplog.messages
    assert '"D", "E", "a3", "e1", "e2", "top"' in line
    more = {"hat": "top", "plum": "a3", "cat": "e1", "dog": "e2"}
    learner.process([Event(text=text, labels=label, complete=True) for text, label in more.items()] * 5)
    predictions = learner.model.predict([Event(text=text) for text in said | more])
    assert [prediction.labels[0].label for prediction in predictions] == [*(said | more).values()]


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        ("single", with_paths(("A", "a0"), ("B", "a1"), without=[("A", "a1")]), '"a1" as "A > a1". Move'),
        ("single", with_paths(("D", "C", "c1"), without=[("C", "c1")]), '"C" as "C". Move'),
        ("sequence", with_paths(("A", "a0")), 'adds "a0". The tags of a sequence model'),
    ],
)
def test_a_file_that_does_more_than_add_is_refused_whole(task, given, message):
    learner = Learner(Settings(task=task), TAXONOMY)
    with pytest.raises(UsageError, match=message):
        learner.reconfigure(learner.model.settings, given)
    assert len(learner.model.taxonomy) == len(TAXONOMY)


def test_a_file_that_adds_a_second_label_of_one_name_is_pointed_out(caplog):
    learner = learner_of()
    learner.reconfigure(learner.model.settings, with_paths(("B", "a1")))
    assert caplog.messages[1] == 'Events must give a path for a name that several labels have: "a1".'
