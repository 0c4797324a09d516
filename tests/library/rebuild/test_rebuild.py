"""A rebuild, from a learner's point of view."""

import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml._arrays.parts import MODEL_PREFIX
from stream_xml.errors import SnapshotError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.rebuild.result import Rebuilt
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.refit.scorer import Refit
from stream_xml.scorers.registry import REBUILT
from stream_xml.settings import SCORERS, Settings
from tests.library.rebuild.streams import TOPICS, about, accuracy, rebuilt, stream

UNSEEN = stream(600, seed=1)


class Clueless(Refit):
    built = 0

    @classmethod
    def build(cls, corpus, seed, threads, previous):
        cls.built += 1
        shuffled = np.random.default_rng(0).permutation(corpus.evidence.items)
        return super().build(corpus._replace(evidence=corpus.evidence._replace(items=shuffled)), 0, 1, None)


class Memorizing(Refit):
    """Right about every document whose label it was shown, and about no other."""

    starts_warm = True

    @classmethod
    def build(cls, corpus, seed, threads, previous):
        scorer = cls(None, None)
        scorer.seen = dict(zip(texts_of(corpus.documents), corpus.evidence.items >> 2, strict=True))
        scorer.seen |= previous.seen if previous else {}
        return scorer

    def rank(self, documents, top):
        leaves = np.zeros((len(documents.words.starts) - 1, top), dtype=np.int32)
        leaves[:, 0] = [self.seen.get(text, 1) for text in texts_of(documents)]
        return Ranking(leaves, np.float32(0.9) * (leaves > 0))


def texts_of(documents):
    return [words.tobytes() for words in np.split(documents.words.items, documents.words.starts[1:-1])]


@pytest.fixture
def only(monkeypatch):
    def register(**scorers):
        for name in list(REBUILT):
            monkeypatch.delitem(REBUILT, name)
        for name, scorer in scorers.items():
            monkeypatch.setitem(REBUILT, name, scorer)

    return register


def test_settings_name_every_scorer():
    assert set(SCORERS) == {"auto", "linear", *REBUILT}


def test_a_rebuild_that_helps_is_adopted_and_only_then_changes_predictions():
    learner = Learner(Settings(replay=0))
    learner.process(stream(600))
    before, online = learner.model.predict(UNSEEN), accuracy(learner.model, UNSEEN)
    result = learner.rebuild(1)
    assert learner.model.predict(UNSEEN) == before
    learner.adopt(result)
    report = learner.model.last_rebuild
    assert (report.verdict, report.labels, report.documents) == ("accepted", 120, 600)
    assert report.blended.loss < report.online.loss
    assert accuracy(learner.model, UNSEEN) > online


def test_a_rebuilds_input_is_of_its_moment_whatever_the_learner_does_next():
    learner = Learner(Settings(replay=0, retained_documents=700))
    learner.process([*stream(600), Tombstone(stream(600)[5].id)])
    given, expected = learner.rebuild_input(), learner.rebuild(1)
    learner.process([replace(event, id=None, labels="other") for event in UNSEEN])
    learner.history.ask()
    result = Rebuilt.run(given, 1)
    assert (result.report, result.progress) == (expected.report, (600, 600, 0))
    assert result.report.documents == 599


def test_a_scorer_that_does_not_help_is_dropped_and_then_tried_ever_more_rarely(only, monkeypatch):
    only(refit=Refit, pte=Clueless)
    learner, tried = rebuilt(stream(600)), []
    assert (list(learner.model.blend.scorers), learner.model.last_rebuild.dropped) == (["refit"], ["pte"])
    for _ in range(8):
        monkeypatch.setattr(Clueless, "built", 0)
        learner.adopt(learner.rebuild(1))
        tried.append(Clueless.built)
    assert tried == [1, 0, 1, 0, 0, 0, 1, 0]


def test_a_scorer_is_not_judged_on_labels_that_it_or_its_warm_start_has_seen(only):
    only(refit=Memorizing)
    learner = rebuilt(stream(600), scorer="refit")
    learner.model.settings = replace(learner.model.settings, scorer="auto")
    learner.adopt(learner.rebuild(1))
    assert (learner.model.last_rebuild.verdict, learner.model.blend) == ("rejected", None)
    assert "The online learner predicts alone" in str(learner.model.last_rebuild)


@pytest.mark.parametrize("scorer", list(REBUILT))
def test_a_large_rebuild_is_not_judged_on_labels_that_it_has_seen(scorer, monkeypatch):
    monkeypatch.setattr("stream_xml.rebuild.job._LARGE", 0)
    rng = np.random.default_rng(0)
    events = [
        Event(text=" ".join(f"w{word}" for word in rng.integers(3000, size=30)), labels=TOPICS[topic])
        for topic in rng.integers(4, size=600)
    ]
    assert rebuilt(events, scorer=scorer).model.last_rebuild.blended.accuracy < 0.4


def test_no_label_stays_unused_for_the_sake_of_judging(only):
    only(refit=Memorizing)
    assert len(rebuilt(stream(600), scorer="refit").model.blend.scorers["refit"].seen) == 600


def test_with_too_few_labels_the_blend_is_fixed_and_says_so():
    events = [
        replace(event, labels=None) if number >= 48 else event
        for number, event in enumerate(stream(2000, words=4))
    ]
    learner = rebuilt(events)
    assert learner.model.last_rebuild.verdict == "unjudged"
    assert "too few labels to judge" in str(learner.model.last_rebuild)
    assert learner.model.last_rebuild.weights == {"linear": 0.35, "refit": 0.65}
    assert accuracy(learner.model, stream(600, seed=1, words=4)) > 0.95


def test_a_small_model_is_not_rebuilt():
    model = rebuilt(stream(100)).model
    assert (model.last_rebuild.verdict, model.blend) == ("skipped", None)


@pytest.mark.parametrize(
    "scorer", [name for name in REBUILT if name not in ("names", "centroids")]
)  # no text has a name or a vector
@pytest.mark.parametrize(("task", "labels"), [("single", 1), ("multi", 2)])
def test_a_named_scorer_serves_alone_with_honest_scores(scorer, task, labels):
    model = rebuilt(stream(2000, labels, noise=0.3), scorer=scorer, task=task).model
    unseen = stream(1000, labels, seed=1, noise=0.3)
    assert list(model.last_rebuild.weights) == [scorer]
    assert accuracy(model, unseen) > 0.5
    claimed = np.mean([answer.labels[0].score for answer in model.predict(unseen)])
    assert claimed == pytest.approx(accuracy(model, unseen), abs=0.08)


def test_blended_scores_are_probabilities_whatever_is_shown():
    model = rebuilt(stream(600)).model
    few, every = (model.predict(UNSEEN[:50], Request(top_k=top)) for top in (2, 100))
    assert [answer.labels for answer in few] == [answer.labels[:2] for answer in every]
    assert [sum(label.score for label in answer.labels) for answer in every] == pytest.approx(
        [1] * 50, abs=1e-4
    )


def test_a_precision_target_holds_for_the_blend():
    model, unseen = rebuilt(stream(3000, noise=0.1), scorer="refit").model, stream(2000, seed=1, noise=0.1)
    unseen += [
        replace(event, text=event.text + " " + other.text)
        for event, other in zip(unseen, UNSEEN, strict=False)
    ]
    answers = zip(model.predict(unseen, Request(precision=0.8)), unseen, strict=True)
    right = [answer.assigned == event.labels for answer, event in answers if answer.assigned]
    assert len(right) > 1500
    assert np.mean(right) > 0.78


@pytest.mark.parametrize(("task", "labels"), [("single", 1), ("multi", 2)])
def test_a_label_newer_than_the_rebuild_is_not_held_back(task, labels):
    learner, rng = rebuilt(stream(600, labels), task=task), np.random.default_rng(0)
    texts = [f"parcel courier late {about([], rng)}" for _ in range(6)]
    learner.process(
        [Event(text=text, labels="delivery", complete=task == "multi" or None) for text in texts[1:]]
    )

    def score():
        [answer] = learner.model.predict([Event(text=texts[0])], Request(top_k=3))
        return {label.label: label.score for label in answer.labels}["delivery"]

    assert learner.model.blend
    blended, learner.model.blend = score(), None
    assert blended >= score() - 1e-6


def test_conditioned_predictions_obey_the_evidence():
    model, request = rebuilt(stream(600)).model, Request(conditioned=True, top_k=12)
    event = UNSEEN[0]
    [other] = [topic for topic in TOPICS if topic not in event.labels][:1]
    told, barred = model.predict(
        [replace(event, labels=other), replace(event, labels=None, not_labels=event.labels)], request
    )
    assert [(label.label, label.score) for label in told.labels] == [(other, 1.0)]
    assert event.labels[0] not in [label.label for label in barred.labels]
    assert sum(label.score for label in barred.labels) == pytest.approx(1, abs=1e-3)


def test_a_blend_and_its_history_survive_a_snapshot():
    learner = rebuilt(stream(600, 2), task="multi", scorer="refit")
    parts = learner.to_parts()
    model = Model.from_parts({name: part for name, part in parts.items() if name.startswith(MODEL_PREFIX)})
    assert model.predict(UNSEEN) == learner.model.predict(UNSEEN)
    assert model.last_rebuild == learner.model.last_rebuild
    assert Learner.from_parts(parts).history == learner.history
    assert learner.to_parts()["model/scorer-refit"] is parts["model/scorer-refit"]
    with pytest.raises(SnapshotError, match='scorer "oracle"'):
        Model.from_parts({**parts, "model/blend": {**parts["model/blend"], "scorers": ["oracle"]}})


def test_dropped_documents_are_gone_after_the_next_rebuild():
    events = stream(1000)
    learner = rebuilt(events, scorer="refit")
    learner.process([Tombstone(event.id) for event in events if event.labels == ["topica"]])
    learner.adopt(learner.rebuild(1))
    assert accuracy(learner.model, [event for event in UNSEEN if event.labels == ["topica"]]) == 0


def test_trees_take_in_new_labels_between_rebuilds():
    learner = rebuilt(stream(600), scorer="fastxml")
    swapped = [
        replace(event, labels=["topicb"]) for event in stream(6000, seed=2) if event.labels == ["topica"]
    ]
    assert accuracy(learner.model, swapped[-50:]) < 0.2
    learner.process(swapped[:-50])
    assert accuracy(learner.model, swapped[-50:]) > 0.6


def documents_in_trees(learner):
    trees = learner.model.blend.scorers["fastxml"].to_part()
    return round(trees["sizes"].sum() / len(trees["roots"]))


def test_labels_that_wait_for_the_trees_are_saved_with_the_learner():
    learner = rebuilt(stream(600), scorer="fastxml")
    learner.process([*stream(200, seed=2), Tombstone("2-7"), Tombstone("2-199")])
    restored = Learner.from_parts(learner.to_parts())
    for each in (learner, restored):
        each.process(stream(100, seed=3))
    assert documents_in_trees(restored) == 600 + 256 - 2
    assert restored.model.predict(UNSEEN) == learner.model.predict(UNSEEN)


def test_new_trees_are_given_the_labels_that_came_while_they_grew():
    learner = rebuilt(stream(600), scorer="fastxml")
    result = learner.rebuild(1)
    learner.process([*stream(300, seed=2), Event(text="no label"), Tombstone("2-7")])
    learner.adopt(result)
    assert documents_in_trees(learner) == 600 + 300 - 1


def test_going_back_to_the_online_learner_drops_the_blend():
    learner = rebuilt(stream(600))
    learner.reconfigure(replace(learner.model.settings, scorer="linear"))
    assert (learner.model.blend, learner.rebuilds) == (None, False)
