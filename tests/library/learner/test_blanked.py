import pytest

from stream_xml.documents.undoing import Undo
from stream_xml.evaluation.documents import known_documents
from stream_xml.events.types import Event
from stream_xml.learner.blanked import blanked_labels
from stream_xml.learner.learner import Learner
from stream_xml.learner.revising import relearn
from tests.library.topics import BOTH, MULTI, SINGLE, TREE, taught


@pytest.mark.parametrize(
    ("settings", "rows", "is_blanked"),
    [
        (SINGLE, [{}], True),
        (SINGLE, [{"labels": "north"}], True),
        (SINGLE, [{"labels": "t1"}], False),
        (SINGLE, [{"labels": "t2"}], False),
        (SINGLE, [{"labels": "new"}], False),
        (SINGLE, [{"not_labels": "north"}], False),
        (SINGLE, [{}, {"labels": "t1"}], False),
        (SINGLE, [{"source": "another"}], False),
        (SINGLE, [{"text": None, "labels": "north"}], False),
        (MULTI, [{"labels": "t2"}], True),
        (MULTI, [{"labels": "t2", "complete": True}], False),
        (MULTI, [{"labels": ["t1", "t2"]}], False),
    ],
)
def test_a_label_is_blanked_if_its_row_neither_repeats_nor_overrules_it(settings, rows, is_blanked):
    learner = taught([Event(id=7, text="word", labels="t1")], settings, TREE)
    events = [Event(**{"id": "7", "text": "word", **row}) for row in rows]
    assert bool(blanked_labels(learner, events)) == is_blanked


@pytest.mark.parametrize(("labels", "count"), [(None, 1), ("t2", 1), ("t1", 0)])
def test_a_row_without_an_id_is_matched_by_its_text(labels, count):
    learner = taught([Event(text="word", labels="t1"), Event(text="other", labels="t3")], SINGLE, TREE)
    assert len(blanked_labels(learner, [Event(text="word", labels=labels)])) == count


@BOTH
def test_undoing_leaves_what_other_sources_said_and_the_label_may_be_given_again(settings):
    row = Event(id=1, text="word", labels="t1", complete=True)
    learner = taught([row, Event(id=1, not_labels="t4", source="review")], settings, TREE)
    relearn(learner, Undo(*blanked_labels(learner, [Event(id=1, text="word")]).values()), learner)
    learner = Learner.from_parts(learner.to_parts())
    [known] = known_documents(learner)
    assert (known.labels or None, known.not_labels, bool(known.complete)) == (None, ["t4"], False)
    assert not blanked_labels(learner, [Event(id=1, text="word")])
    learner.process([row])
    assert known_documents(learner)[0].labels == ["t1"]
