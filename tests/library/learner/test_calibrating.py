from itertools import chain

import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml.documents.undoing import Undo
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import CALIBRATION, Model
from stream_xml.learner.revising import relearn
from stream_xml.precision.held_out import AUDIT
from stream_xml.precision.seen import Seen
from stream_xml.settings import Settings
from tests.library.rebuild.streams import TOPICS, rebuilt, stream

TARGET = Request(precision=0.9)


def unlabelled(events):
    return [Event(id=event.id, text=event.text) for event in events]


def reached(model, events, request=TARGET):
    """The precision, and the labels that a document gets."""
    pairs = zip(model.predict(events, request), events, strict=True)
    right = [label in event.labels for prediction, event in pairs for label in prediction.assigned]
    return np.mean(right) if right else 1.0, len(right) / len(events)


def support(learner):
    return learner.model.predictor.guarantee.cuts(TARGET).supports[0]


@pytest.mark.parametrize("scorer", ["auto", "refit"])
def test_a_rebuild_tests_on_every_one_of_few_labels(scorer):
    learner = rebuilt(stream(300) + unlabelled(stream(300, seed=1)), scorer=scorer)
    precision, coverage = reached(learner.model, stream(1000, seed=2))
    assert support(learner).judged == 300
    assert precision >= 0.9
    assert 0.1 < coverage < 1


@pytest.mark.parametrize("scorer", ["linear", "refit"])
@pytest.mark.parametrize("copies", [1, 3])
def test_labels_that_say_nothing_of_their_texts_support_no_target_however_often_they_come(scorer, copies):
    events = [replace(event, id=None) for event in stream(400, noise=1)] * copies
    learner = Learner(Settings(scorer=scorer, quarantine=False))
    learner.process(events)
    learner.adopt(learner.rebuild(1)) if learner.rebuilds else learner.calibrate()
    assert reached(learner.model, stream(300, seed=2))[1] == 0
    assert 200 <= support(learner).judged <= 400 <= 2 * support(learner).needed


def test_noes_count_or_yes_and_no_questions_would_show_no_error():
    learner = rebuilt(stream(300, noise=0.4) + unlabelled(asked := stream(1000, seed=1, noise=0.4)))
    guesses = [each.labels[0].label for each in learner.model.predict(asked)]
    learner.process(
        [
            Event(id=event.id, **{"labels" if guess in event.labels else "not_labels": guess})
            for event, guess in zip(asked, guesses, strict=True)
        ]
    )
    learner.adopt(learner.rebuild(1))
    assert reached(learner.model, stream(500, seed=2, noise=0.4))[1] == 0


@pytest.mark.parametrize("is_complete", [True, False])
def test_several_labels_keep_to_the_target_even_if_answers_name_only_what_holds(is_complete):
    events = [replace(event, complete=is_complete) for event in stream(1500, labels=2)]
    precision, coverage = reached(rebuilt(events, task="multi").model, stream(500, labels=2, seed=2))
    assert precision >= 0.9
    assert coverage > 1


def test_branches_are_assigned_where_only_they_were_ever_labelled():
    taxonomy = Taxonomy((f"b{number % 3}", topic) for number, topic in enumerate(TOPICS))

    def coarse(events):
        return [replace(event, labels=[f"b{TOPICS.index(event.labels[0]) % 3}"]) for event in events]

    learner = Learner(Settings(scorer="linear"), taxonomy)
    learner.process(coarse(stream(2000)))
    precision, coverage = reached(learner.model, coarse(stream(500, seed=2)))
    assert precision >= 0.9
    assert coverage > 0.8


@pytest.mark.parametrize("scorer", ["linear", "refit"])
def test_the_target_is_given_up_when_the_stream_turns_noisy(scorer):
    learner = Learner(Settings(scorer=scorer, replay=0, quarantine=False, drift="report"))
    learner.process(stream(2000))
    if learner.rebuilds:
        learner.adopt(learner.rebuild(1))
    later = stream(500, seed=2, noise=0.3)
    assert reached(learner.model, later)[0] < 0.8
    learner.process(stream(1000, seed=1, noise=0.3))
    assert reached(learner.model, later)[0] >= 0.9


def test_undone_answers_support_nothing():
    learner = Learner(Settings(scorer="linear"))
    learner.process(stream(1000))
    assert support(learner).precision
    relearn(learner, Undo(set(range(10, 1001))))
    assert support(learner).judged < 10


def test_the_cuts_depend_on_neither_batches_nor_restarts_and_a_predictor_has_them():
    events, probes = stream(1200, seed=1, noise=0.05), stream(200, seed=2)
    whole = rebuilt(stream(600), scorer="knn")
    pieces = Learner.from_parts(whole.to_parts())
    whole.process(events)
    for first in range(0, len(events), 450):
        pieces.process(events[first : first + 450])
        pieces = Learner.from_parts(pieces.to_parts())
    expected = whole.model.predict(probes, TARGET)
    assert Model.from_parts(pieces.model.to_parts()).predict(probes, TARGET) == expected
    assert support(whole).judged == support(pieces).judged > 1000
    assert {bool(each.assigned) for each in expected} == {True, False}


def audited(events):
    return [Event(id=event.id, labels=event.labels, source=AUDIT) for event in events]


def test_labels_that_all_come_from_an_audit_sample_support_a_target():
    events = stream(400)
    learner = rebuilt(unlabelled(events + stream(300, seed=1)) + audited(events), scorer="refit")
    precision, coverage = reached(learner.model, stream(1000, seed=2))
    assert precision >= 0.9
    assert coverage > 0.2


def test_an_audit_sample_counts_at_once_and_also_where_it_agrees_with_other_answers():
    learner, events = Learner(Settings(scorer="linear", quarantine=False)), stream(3000)
    learner.process(events + audited(events[-300:]))
    learner.process([replace(answer, labels=["other"]) for answer in audited(events[-300::60])])
    learner.calibrate()
    right, judged = learner.model.predictor.guarantee.cuts(TARGET).audit
    assert judged > 250
    assert 0.85 < right / judged < 1


def test_documents_that_are_sent_again_do_not_test_the_scorers_that_have_learned_them():
    learner = rebuilt(events := stream(400, noise=1), scorer="knn", quarantine=False)
    learner.process(events)
    learner.calibrate()
    assert support(learner).judged == 0
    assert learner.rebuild_input().read(1)[0].unseen == 0


def test_older_labels_judge_the_high_scores_where_only_doubtful_documents_are_labelled_now():
    later = [*zip(unlabelled(stream(700, seed=1, words=3)), stream(700, seed=3, words=0), strict=True)]
    learner = Learner(Settings(scorer="knn", replay=0, quarantine=False, drift="off"))
    learner.process([*stream(2000), *chain(*later)])
    assert np.count_nonzero(learner.rebuild(1).held_out.serials <= 1000) > 100


def test_a_blend_of_the_first_format_keeps_its_support_until_it_is_rebuilt():
    learner = rebuilt(stream(400), scorer="knn")
    known = learner.model.predictor.guarantee.known
    migrated = known._replace(is_rebuilt=known.is_rebuilt & False, is_blended=False)
    learner = Learner.from_parts({**learner.to_parts(), CALIBRATION: migrated.to_part()})
    learner.calibrate()
    assert support(learner).judged == 400


def test_a_given_branch_lets_more_leaves_reach_the_target():
    branches = {topic: f"b{number % 6}" for number, topic in enumerate(TOPICS)}
    learner = Learner(
        Settings(scorer="linear"), Taxonomy((branch, topic) for topic, branch in branches.items())
    )
    learner.process(stream(3000, noise=0.13))
    new, request = stream(1000, seed=2, noise=0.13), Request(precision=0.9, conditioned=True)
    hinted = [replace(event, labels=branches[event.labels[0]]) for event in new]
    predictions = learner.model.predict(hinted + unlabelled(new), request)
    right = [
        each.assigned == event.labels for each, event in zip(predictions, new, strict=False) if each.assigned
    ]
    assert np.mean(right) >= 0.9
    assert len(right) > 800
    assert not any(each.assigned for each in predictions[len(new) :])


def test_documents_that_the_model_has_trained_itself_on_keep_to_the_target_too():
    seen, new = stream(2000, seed=1), stream(2000, seed=2)
    learner = rebuilt(stream(300) + unlabelled(seen), scorer="refit")
    model = Model.from_parts(learner.model.to_parts())
    precision, coverage = reached(model, seen)
    assert precision == pytest.approx(0.91, abs=0.02)
    assert coverage == pytest.approx(reached(model, new)[1], abs=0.1)
    assert model.predict(new)[0].labels == model.predict(new, TARGET)[0].labels
    model.seen = Seen()
    assert reached(model, seen)[0] < 0.87
