"""The second stage, and the labels that are found by name."""

import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml.ensemble.blend import RERANKER, Blend
from stream_xml.ensemble.reranker import FOLDS, Pairs, corrected
from stream_xml.errors import SnapshotError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.rebuild.reranking import fit_network
from stream_xml.settings import Settings
from tests.library.rebuild.streams import NAMES, about, mentions, rebuilt

EVENTS, UNSEEN = mentions(2500), mentions(500, seed=1)


@pytest.fixture(scope="module")
def learner():
    return rebuilt(EVENTS, task="multi")


def found(model, events=UNSEEN):
    answers = zip(model.predict(events, Request(top_k=2)), events, strict=True)
    return np.mean([[own.label in event.labels for own in answer.labels] for answer, event in answers])


def copy_of(model):
    return Model.from_parts(model.to_parts())


def test_names_find_a_label_and_the_second_stage_its_partner(learner):
    model = copy_of(learner.model)
    assert "names" in model.last_rebuild.weights
    assert ", reranked. On" in str(model.last_rebuild)
    assert found(model) > 0.95
    model.blend.mix = model.blend.mix._replace(reranker=None)
    assert found(model) < 0.85


def test_scores_do_not_depend_on_the_batch_or_on_how_many_are_shown(learner):
    together = learner.model.predict(UNSEEN[:20], Request(top_k=60))
    alone = [copy_of(learner.model).predict([event], Request(top_k=3))[0] for event in UNSEEN[:3]]
    assert [answer.labels for answer in alone] == [answer.labels[:3] for answer in together[:3]]


def test_restrictions_evidence_and_explanations_hold(learner):
    event = UNSEEN[0]
    (name, group), predict = event.labels, learner.model.predict
    [without] = predict([event], Request(exclude=[name]))
    assert name not in [own.label for own in without.labels]
    [only] = predict([event], Request(only=[name, NAMES[0]], explain=True))
    assert (only.assigned, len(only.labels), only.labels[0].words[0]) == ([name], 2, name)
    [told] = predict([Event(text=event.text, not_labels=[group])], Request(conditioned=True))
    assert told.assigned == [name]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_label_scores_the_same_whichever_others_are_allowed(learner, is_streamed):
    events = [Event(text=event.text.replace("about", "near")) for event in UNSEEN[:20]]

    def scores(request):
        own = Learner.from_parts(learner.to_parts())
        own.model.blend.mix.weights[0] = 0.5  # the online model's ranking is the one that a request changes
        answers = (
            own.process(events, request=request).predictions
            if is_streamed
            else own.model.predict(events, request)
        )
        return {(row, each.label): each.score for row, answer in enumerate(answers) for each in answer.labels}

    free = {cell: score for cell, score in scores(Request()).items() if cell[1] in NAMES[:20]}
    asked = scores(Request(only=NAMES[:20], top_k=20))
    assert len(free) > 10
    assert {cell: asked[cell] for cell in free} == pytest.approx(free, rel=1e-3)


def test_a_correction_and_a_new_label_count_before_the_next_rebuild(learner):
    learner, rng = Learner.from_parts(learner.to_parts()), np.random.default_rng(0)
    texts = [f"parcel courier late {about([], rng)}" for _ in range(6)]
    learner.process([Event(text=text, labels="delivery", complete=True) for text in texts[1:]])
    learner.process([Event(id=EVENTS[0].id, not_labels=EVENTS[0].labels[:1])])
    new, mended = learner.model.predict([Event(text=texts[0]), EVENTS[0]], Request(top_k=3))
    assert "delivery" in [own.label for own in new.labels]
    assert EVENTS[0].labels[0] not in mended.assigned


def noisy(events, seed):
    """A fifth have the labels of another."""
    others = mentions(len(events), seed)
    return [replace(own, labels=others[n].labels) if n % 5 == 0 else own for n, own in enumerate(events)]


def test_scores_are_calibrated_and_a_precision_target_holds():
    model, unseen = rebuilt(noisy(EVENTS, 2), task="multi").model, noisy(mentions(1500, seed=3), 4)
    assert model.last_rebuild.reranked
    answers = list(zip(model.predict(unseen, Request(precision=0.7)), unseen, strict=True))
    cells = [(own.score, own.label in event.labels) for answer, event in answers for own in answer.labels[:2]]
    assert np.mean(cells, axis=0)[0] == pytest.approx(np.mean(cells, axis=0)[1], abs=0.04)
    right = [label in event.labels for answer, event in answers for label in answer.assigned]
    assert len(right) > len(unseen)
    assert np.mean(right) > 0.7


def test_it_learns_where_people_name_only_some_of_the_labels_that_hold():
    rng = np.random.default_rng(0)
    some = [
        replace(own, labels=[own.labels[0]] if rng.random() < 0.3 else own.labels, complete=None)
        for own in EVENTS
    ]
    model = rebuilt(some, task="multi").model
    assert model.last_rebuild.reranked
    assert found(model) > 0.9


def test_a_listed_label_without_an_example_is_found_by_its_name():
    rare = [f"{name}{letter}x" for name in NAMES for letter in "abcdefghijklmnopqrstuvwxyz"]
    learner = Learner(Settings(task="multi", scorer="names", replay=0), Taxonomy([[name] for name in rare]))
    learner.process(EVENTS)
    learner.adopt(learner.rebuild(1, cross_fits=False))
    unseen = mentions(200, seed=1, names=rare)
    answers = zip(learner.model.predict(unseen), unseen, strict=True)
    assert np.mean([answer.labels[0].label == event.labels[0] for answer, event in answers]) > 0.8


def test_the_reranker_judges_unseen_labels_until_they_have_an_example():
    rare = [f"{name}{letter}x" for name in NAMES for letter in "abcdefghijklmnopqrstuvwxyz"]
    learner = Learner(Settings(task="multi", replay=0), Taxonomy([[name] for name in rare]))
    learner.process(mentions(1500, names=rare))
    learner.adopt(learner.rebuild(1, cross_fits=False))
    used = {event.labels[0] for event in mentions(1500, names=rare)}
    name, other = [name for name in rare if name not in used][:2]
    passing = Event(text=f"unlike n1 {name} unlike n2 {other} about n3 {min(used)}")

    def scores(is_blended=True):
        model = copy_of(learner.model)
        model.blend = model.blend if is_blended else None
        [answer] = model.predict([passing], Request(top_k=64))
        return dict.fromkeys(rare, 0) | {own.label: own.score for own in answer.labels}

    assert scores()[name] < scores(is_blended=False)[name] / 2
    learner.process([replace(passing, labels=[name])])
    assert scores()[name] >= scores(is_blended=False)[name]
    assert scores()[other] < scores(is_blended=False)[other] / 2


def test_a_name_does_not_give_away_a_label_that_only_held_out_documents_have():
    rare = [f"{name}{letter}x" for name in NAMES for letter in "abcdefghijklmnopqrstuvwxyz"]
    newest = [Event(text=f"about n1 {name}", labels=[name], complete=True) for name in rare[:300]]
    report = rebuilt(EVENTS[:1200] + newest, task="multi", scorer="names").model.last_rebuild
    assert report.labels == 300
    assert report.blended.accuracy < 0.1


@pytest.mark.parametrize("name", ["hidden", "output", "bounds", "counts"])
def test_a_stored_reranker_whose_arrays_do_not_fit_is_refused(learner, name):
    parts = learner.model.blend.to_parts()
    with pytest.raises(SnapshotError):
        Blend.from_parts({**parts, RERANKER: {**parts[RERANKER], name: parts[RERANKER][name][:-1]}})


@pytest.mark.parametrize("single", [True, False])
def test_a_network_learns_what_the_first_stage_missed_and_nothing_of_its_own_fold(single):
    rng, shape = np.random.default_rng(0), (1200, 6)
    inputs = np.dstack([np.ones(shape), rng.normal(5, 3, (*shape, 2))]).astype(np.float32)
    even = np.full(shape, 0.15, np.float32)
    truth = corrected(even, 2 - np.abs(inputs[..., 1] - 5), single)
    yes = (
        np.diff(truth.cumsum(axis=1) > rng.random((1200, 1)), prepend=False)
        if single
        else rng.random(shape) < truth
    )
    pairs, folds = Pairs(single, None, np.ones(shape), even, inputs), np.arange(1200) % FOLDS

    def fitted(yes):
        return fit_network(pairs, yes, np.ones(shape, np.float32), folds, 0)

    network, misled = fitted(yes), fitted(yes ^ (folds == 1)[:, None])
    assert np.abs(corrected(even, network(inputs), single) - truth).mean() < 0.3 * np.abs(even - truth).mean()
    assert np.array_equal(network.without(1)(inputs), misled.without(1)(inputs))
    assert not np.allclose(network.without(0)(inputs), misled.without(0)(inputs), atol=0.1)
