"""A label that no step has brought starts as any new label does: rare, and known by its name."""

import pytest
from msgspec.structs import replace

from stream_xml.events.types import Event
from stream_xml.labels.changes import Change
from stream_xml.labels.prior import Prior
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import change_taxonomy
from tests.library.topics import MULTI, answers, labelled, scores, taught

SETTINGS = replace(MULTI, source_weights={"muted": 0})


def by_a_change(learner):
    change_taxonomy(learner, Change("add", names=["zebra"]))
    return learner


def by_a_prior(learner):
    learner.reconfigure(SETTINGS, prior=Prior({"zebra": 0.01}))
    return learner


def by_a_muted_source(learner):
    learner.process([Event(id=0, labels="zebra", source="muted")])
    return learner


def by_a_rollback(learner):
    old = learner.model.to_parts()
    learner.process([Event(text="stripes", labels="zebra")])
    return Learner.from_parts({**learner.to_parts(), **old})


@pytest.mark.parametrize("add", [by_a_change, by_a_prior, by_a_muted_source, by_a_rollback])
def test_it_is_assigned_only_where_its_name_stands(add):
    learner = add(taught([replace(event, complete=True) for event in labelled(400)], SETTINGS))
    assert max(scores(each)["zebra"] for each in answers(learner, labelled(100, seed=3))) < 0.1
    assert answers(learner, ["zebra"])[0].assigned == ["zebra"]
