"""Stores that were written earlier, by make.py, still open whole and mean the same."""

import json
import pickle

import msgspec
import pytest

from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.revising import relearn
from stream_xml.snapshots import Store
from stream_xml.snapshots.manifest import FORMAT
from stream_xml.snapshots.packing import pack, unpack
from stream_xml_consumers.core.ledger import Ledger
from tests.library.formats import reranked
from tests.library.formats.damage import damaged, opened, places_in, snapshots_of
from tests.library.formats.make import ESTIMATORS, LEDGER, PROBES, TASKS, chances_of, evidence, extract

FORMATS = range(1, FORMAT + 1)


@pytest.fixture(params=[f"{number}-{kind}" for number in FORMATS for kind in TASKS])
def folder(request, tmp_path):
    return extract(request.param, tmp_path)


def recorded(folder):
    return json.loads((folder / "expected.json").read_text())


def roughly(value):
    """Another processor rounds in another way."""
    if isinstance(value, dict):
        return {name: roughly(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, abs=1e-3) if isinstance(value, float) else value


def by_label(predictions):
    """Labels that tie may come in either order, and negligible ones may be any."""
    return [
        each
        | {"labels": {entry["label"]: entry["score"] for entry in each["labels"] if entry["score"] > 0.01}}
        for each in predictions
    ]


def test_each_version_predicts_what_it_did(folder):
    store, expected = Store(folder / "store"), recorded(folder)["predictions"]
    assert sorted(dict(store.history())) == sorted(expected)
    for version, manifest in store.history():
        model = Model.from_parts(store.read(manifest, model_only=True).parts)
        found = msgspec.to_builtins(model.predict(PROBES))
        for new, old in zip(found, expected[version], strict=True):
            if "novelty" not in old:  # format 1's release gave none
                new.pop("novelty", None)
        assert by_label(found) == roughly(by_label(expected[version]))


@pytest.mark.parametrize("number", FORMATS[1:])
def test_a_reranked_blend_predicts_what_it_did(number, tmp_path):
    folder = extract(f"{number}-reranked", tmp_path)
    model = Model.from_parts(Store(folder / "store").load(model_only=True).parts)
    assert (list(model.blend.scorers), bool(model.blend.mix.reranker)) == (reranked.SCORERS, True)
    assert by_label(msgspec.to_builtins(model.predict(reranked.PROBES))) == roughly(
        by_label(recorded(folder))
    )


def test_its_learner_has_lost_nothing_and_goes_on(folder, caplog):
    snapshot = Store(folder / "store").load()
    learner = Learner.from_parts(snapshot.parts)
    assert (Ledger.from_part(snapshot.state), learner.waiting) == (LEDGER, 1)
    assert learner.retained == recorded(folder)["retained"]
    answer = learner.documents()[-2].answers[0]
    assert (answer.source, answer.time) == ("agent", 1e9 + 8)
    task = learner.model.settings.task
    outcome = learner.process(
        [
            Event(text="again", event_id="e1"),
            Event(id="early", text="my password"),
            Event(id=1, **evidence(task, "login")),
        ]
    )
    assert (outcome.duplicates, outcome.learned, learner.waiting, caplog.records) == (1, 3, 0, [])
    assert learner.model.predict(PROBES)[0].assigned


@pytest.mark.parametrize("kind", TASKS)
def test_every_document_and_answer_of_format_1_comes_through_and_is_saved_in_this_one(kind):
    parts = snapshots_of(kind, 1)[0]
    old = [
        each for name in sorted(parts) if "documents/" in name for each in opened(parts)[name]["documents"]
    ]
    saved = {name: unpack(pack(part)) for name, part in Learner.from_parts(parts).to_parts().items()}
    new = msgspec.json.decode(msgspec.json.encode(Learner.from_parts(saved).documents()))
    kept = ("id", "text", "features", "vector", "tokens", "weight", "ts")
    assert "retained" not in saved
    assert [
        [serial, {name: event[name] for name in kept if name in event}, answers, entries, weight]
        for serial, event, answers, entries, weight, *_ in old
    ] == [[serial, event, [each[:4] for each in answers], *known] for serial, event, answers, *known in new]


def test_format_1_is_known_to_have_evicted():
    assert Learner.from_parts(snapshots_of("single", 1)[0]).evicted > 2000


def test_a_document_that_format_1_had_set_aside_stays_so():
    parts = snapshots_of("single", 1)[0]
    weight = max(name for name in parts if name.startswith("documents/")), "documents", -2, 4
    learner = Learner.from_parts(damaged(parts, weight, lambda _: 0.0))
    relearn(learner)
    earlier, document = learner.documents()[-3:-1]
    assert [(each.answers[0].status, each.weight) for each in (earlier, document)] == [
        ("counts", 1),
        ("set_aside", 0),
    ]


@pytest.mark.parametrize("kind", TASKS)
def test_nothing_that_this_format_holds_is_passed_over(kind, tmp_path):
    """A field that was renamed would silently take its default."""
    parts = Store(extract(f"{FORMAT}-{kind}", tmp_path) / "store").load().parts
    saved_again = Learner.from_parts(parts).to_parts()
    assert set(places_in(opened(parts))) <= set(places_in(opened(saved_again)))


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_pickled_estimator_predicts_what_it_did_and_goes_on(number, kind, tmp_path):
    folder = extract(f"{number}-{kind}", tmp_path)
    estimator = pickle.loads((folder / "estimator.pickle").read_bytes())
    expected = dict(json.loads((folder / "estimator.json").read_text()))
    chances = dict(json.loads(chances_of(estimator)))
    assert (chances, estimator.replay) == (roughly(expected), 2)
    estimator.learn_one("a parcel", 7 if kind == "single" else {7: True})
    assert set(estimator.predict_proba_one("a parcel")) == {*expected, 7}
