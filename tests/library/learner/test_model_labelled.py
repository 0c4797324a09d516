import pytest
from msgspec.structs import replace

from stream_xml.evaluation.documents import known_documents
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.selection import listed_answers
from stream_xml.settings import Settings
from stream_xml.tasks.judgements import Verdict
from tests.library.subjects import documents

LLM = "llm:small"
DOCUMENTS = [replace(each, id=n) for n, each in enumerate(documents(1500))]
MODEL_LABELLED = [replace(each, source=LLM) for each in DOCUMENTS]


@pytest.mark.parametrize("times", [(1, 2), (2, 1), (None, None)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_person_overrules_a_language_model_whichever_came_later(times, order):
    learner = Learner()
    said = [Event(id=1, labels="right", ts=times[0]), Event(id=1, labels="wrong", ts=times[1], source=LLM)]
    learner.process([Event(id=1, text="hello"), *said[::order] * 2])
    assert known_documents(learner)[0].labels == ["right"]
    statuses = sorted((each.source or "", each.status) for each in listed_answers(learner))
    assert statuses == [("", "counts"), (LLM, "superseded")]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_person_overrules_it_on_a_document_with_no_id_too(restarts):
    learner, copy = Learner(), Event(text="hello", labels="wrong", source=LLM)
    learner.process([Event(text="hi", labels=["right"]), Event(text="ho", labels=["wrong"]), copy])
    learner = Learner.from_parts(learner.to_parts()) if restarts else learner
    learner.process([Event(text="hello"), *[Event(text="hello", labels="right")] * 2])
    labels = [each.labels for each in known_documents(learner)[2:]]
    assert labels == [None, ["right"], ["right"]]  # people's rows still do not join each other
    assert [each.status for each in listed_answers(learner) if each.source == LLM] == ["superseded"]


def test_its_answers_teach_but_support_no_precision_target_until_people_label_too():
    learner, new = Learner(), documents(200, seed=1)

    def automated():
        learner.calibrate()
        learner.adopt(learner.rebuild())
        return sum(bool(each.assigned) for each in learner.model.predict(new, Request(precision=0.8)))

    outcome = learner.process(MODEL_LABELLED[400:])
    assert set(outcome.judgements.verdicts.tolist()) == {Verdict.UNJUDGED}
    predictions = learner.model.predict(new)
    assert sum(own.assigned == [each.labels] for own, each in zip(predictions, new, strict=True)) > 150
    assert (automated(), learner.model.last_rebuild.verdict) == (0, "unjudged")
    learner = Learner()
    learner.process(DOCUMENTS[:400] + MODEL_LABELLED[400:])
    assert automated() > 150


def test_a_persons_no_still_judges_after_a_language_model_has_named_a_label():
    learner = Learner(Settings(scorer="linear"))
    learner.process(
        DOCUMENTS[:20] + [replace(each, labels=None, not_labels="no") for each in DOCUMENTS[20:60]]
    )

    def truth():
        learner.calibrate()
        return learner.model.predictor.guarantee.known.evidence.items.tolist()

    before = truth()
    learner.process([replace(each, text=None) for each in MODEL_LABELLED[20:60]])
    assert truth() == before != []


def test_people_who_correct_it_wholesale_are_not_quarantined():
    learner = Learner(Settings(scorer="linear"))
    labels = sorted({each.labels for each in DOCUMENTS})
    wrong = dict(zip(labels, labels[1:] + labels[:1], strict=True))
    learner.process([replace(each, labels=wrong[each.labels]) for each in MODEL_LABELLED])
    learner.process([replace(each, text=None) for each in DOCUMENTS[-300:]])
    learner.review_quarantine()
    assert learner.held_answers() == 0


def test_an_unreliable_one_is_found_out():
    learner = Learner(Settings(scorer="linear", quarantine=False))
    events = zip(DOCUMENTS, reversed(DOCUMENTS), strict=True)
    learner.process(
        [own if own.id % 3 else replace(own, labels=other.labels, source=LLM) for own, other in events]
    )
    assert learner.reliabilities()[LLM] < 0.4 < 0.8 < learner.reliabilities()[None]
