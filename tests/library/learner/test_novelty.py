import random

import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml.documents.traces import Trace
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.settings import Settings
from stream_xml.snapshots.packing import pack
from tests.library.subjects import documents

TRAINING, FAMILIAR = documents(2000), documents(1000, seed=1)
FOREIGN = documents(300, range(100, 400), seed=2, labelled=False)


def taught(events, **settings):
    learner = Learner(Settings(scorer="linear", **settings))
    learner.process(events)
    return learner


def abstained(model, events, **request):
    return np.mean([not each.assigned for each in model.predict(events, Request(**request))])


def novelties(model, events, **request):
    return np.array([each.novelty for each in model.predict(events, Request(**request))])


@pytest.fixture(scope="module")
def model():
    learner = taught(TRAINING)
    learner.calibrate()
    return learner.model


def test_a_calibration_that_was_put_off_is_made_for_the_first_target_or_else_nothing_is_assigned():
    learner = taught(TRAINING)
    assert learner.model.predictor.guarantee.renewal
    assert abstained(learner.model, FAMILIAR, precision=0.8) < 0.2
    learner.process(documents(1000, seed=3))
    model, learner = learner.model, None
    assert abstained(model, FAMILIAR, precision=0.8) == 1


def test_novelty_is_the_share_of_familiar_documents_that_look_more_familiar(model):
    assert np.quantile(novelties(model, FAMILIAR), [0.25, 0.5, 0.75]) == pytest.approx(
        [0.2, 0.45, 0.7], abs=0.15
    )
    assert np.median(novelties(model, FOREIGN)) > 0.99


@pytest.mark.parametrize("task", ["single", "multi"])
def test_it_abstains_on_foreign_documents_and_more_strictly_under_a_target(task):
    model = taught([replace(each, complete=True) for each in TRAINING], task=task).model
    assert abstained(model, FAMILIAR) <= 0.01 + 0.02 * (task == "multi")
    assert abstained(model, FOREIGN) > 0.6
    assert abstained(model, FOREIGN, precision=0.95) > 0.97
    assert all(each.labels for each in model.predict(FOREIGN))


def test_a_target_for_one_label_makes_it_stricter_on_that_label_alone(model):
    events = FOREIGN + FAMILIAR
    plain, strict = (model.predict(events, Request(label_precision=own)) for own in ({}, {"topic 1": 0.95}))
    doubtful = [(old, new) for old, new in zip(plain, strict, strict=True) if old.novelty >= 0.9]
    assert {label for old, _ in doubtful for label in old.assigned} > {"topic 1"}
    assert all(new.assigned == ([] if old.assigned == ["topic 1"] else old.assigned) for old, new in doubtful)
    assert ["topic 1"] in [each.assigned for each in strict]


def test_a_new_footer_on_every_document_is_familiar_after_a_few_labels():
    footer = " ".join(f"footer{word}" for word in range(20))
    learner, signed = taught(TRAINING), [replace(each, text=f"{each.text} {footer}") for each in FAMILIAR]
    assert abstained(learner.model, signed[20:]) > 0.05
    learner.process(signed[:20])
    assert abstained(learner.model, signed[20:]) <= 0.01


def test_the_quick_way_for_one_text_leaves_foreign_ones_to_the_general_way(model):
    for event, prediction in zip(FOREIGN, model.predict(FOREIGN), strict=True):
        assert model.assign(event.text) == (prediction.assigned or None)


def test_predicting_changes_nothing_and_a_predictor_needs_no_documents(model):
    before = {name: pack(part) for name, part in model.to_parts().items()}
    predictions = model.predict(FOREIGN)
    assert {name: pack(part) for name, part in model.to_parts().items()} == before
    assert Model.from_parts(model.to_parts()).predict(FOREIGN) == predictions


def test_novelty_does_not_depend_on_what_is_asked(model):
    plain = novelties(model, FAMILIAR[:50]).tolist()
    for request in {"only": ("topic 1",)}, {"conditioned": True}, {"precision": 0.9}, {"top_k": 1}:
        assert novelties(model, FAMILIAR[:50], **request).tolist() == plain
    assert not abstained(model, [replace(each, labels="topic 1") for each in FOREIGN], conditioned=True)


def test_the_stream_gets_the_novelty_that_the_model_had_just_before():
    learner, events = taught(TRAINING[:600]), [*FOREIGN[:3], *FAMILIAR[:3]]
    for event in events:
        expected = learner.model.predict([event])
        assert learner.process([event], request=Request()).predictions == expected


def test_foreign_documents_without_labels_do_not_become_familiar():
    mixed = TRAINING + documents(400, [100], labelled=False)
    model = taught(random.Random(0).sample(mixed, len(mixed))).model
    assert np.median(novelties(model, documents(100, [100], seed=3))) > 0.95


def test_labels_that_come_long_after_their_documents_teach_what_is_familiar():
    unlabelled = [Event(number, each.text) for number, each in enumerate(TRAINING)]
    model = taught(
        unlabelled + [Event(number, labels=each.labels) for number, each in enumerate(TRAINING)]
    ).model
    assert abstained(model, FAMILIAR) <= 0.01
    assert abstained(model, FOREIGN) > 0.5


def test_a_new_subject_becomes_familiar_with_its_labels():
    learner, later = taught(TRAINING), documents(200, [100], seed=3)
    assert abstained(learner.model, later) > 0.6
    learner.process(documents(900, [*range(8), 100], seed=4))
    assert abstained(learner.model, later) <= 0.03


def test_a_label_with_few_examples_is_still_assigned():
    learner = taught([*TRAINING, *documents(4, [100], seed=4)])
    predictions = learner.model.predict(documents(200, [100], seed=3), Request())
    found = [each for each in predictions if each.labels[0].label == "topic 100"]
    assert found
    assert all(each.assigned for each in found)


@pytest.mark.parametrize(
    "events",
    [TRAINING[:20], TRAINING[:500] * 5, sorted(TRAINING, key=lambda event: event.labels)],
    ids=["few labels", "the same documents again and again", "sorted by label"],
)
def test_labels_that_flatter_the_model_do_not_make_it_abstain(events):
    assert abstained(taught(events).model, FAMILIAR) <= 0.012


def test_other_is_assigned_to_foreign_documents_which_stay_novel():
    others = [replace(each, labels="Other") for each in documents(200, range(400, 700), seed=5)]
    model = taught(random.Random(0).sample(TRAINING + others, 2200)).model
    assigned = [each.assigned for each in model.predict(FOREIGN)]
    assert assigned.count(["Other"]) > 0.6 * len(FOREIGN)
    assert assigned.count(["Other"]) + assigned.count([]) > 0.9 * len(FOREIGN)
    assert np.median(novelties(model, FOREIGN)) > 0.99


def test_vectors_alone_show_what_is_foreign():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(50, 32)) + 2  # as some sentence models' do, all lie close together

    def around(topics):
        return [
            Event(vector=(centres[own] + rng.normal(size=32) / 2).tolist(), labels=int(own)) for own in topics
        ]

    model = taught(around(rng.integers(5, size=1000))).model
    assert abstained(model, around(rng.integers(5, size=500))) <= 0.02
    assert abstained(model, around(rng.integers(5, 50, size=200))) > 0.9


def test_erasing_a_document_leaves_no_count_of_its_words():
    learner, secret = taught(TRAINING[:50]), Event(id="s", text="zebra quartz", labels="topic 1")
    counts = learner.model.predictor.familiarity.counts
    before = counts.copy()
    learner.process([secret])
    assert (counts != before).any()
    learner.erase(
        [
            Trace("s", 51, entries=learner.documents()[-1].entries).with_keys(
                learner.model.feature_keys([secret])
            )
        ]
    )
    assert (counts == before).all()


def test_erasing_many_documents_leaves_the_others_familiar():
    learner = taught(TRAINING)
    keys = np.setdiff1d(np.arange(1 << 20) << 4, learner.model.feature_keys(TRAINING))
    entries = tuple({entry for document in learner.documents() for entry in document.entries})
    learner.erase([Trace("s", 1, entries=entries).with_keys(keys)])
    assert abstained(learner.model, FAMILIAR) <= 0.02


def test_a_rise_of_unfamiliar_documents_is_a_drift_and_a_steady_share_is_none():
    def signals(share, seed):
        events = documents(4000 - share, seed=seed) + documents(share, range(100, 400), seed, labelled=False)
        drifts = learner.process(random.Random(0).sample(events, len(events))).drifts
        return [drift.moves[0] for drift in drifts if drift.signal == "novelty"]

    learner = taught([], replay=0)
    assert signals(40, 1) == signals(40, 2) == []
    [move] = signals(600, 3)
    assert move.before < 0.03 < 0.05 < move.after
