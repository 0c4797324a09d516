import pytest
from msgspec.structs import replace

from stream_xml.errors import UsageError
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.extract import Features
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.distilling import adopting_table, distillation, renew_table
from stream_xml.learner.learner import Learner
from stream_xml.learner.revising import rolling_back
from stream_xml.settings import Settings
from tests.library.features.sentence_model import topical, write_thesaurus

pytest.importorskip("onnxruntime")

UNSEEN = [Event(text=f"w25x{topic}") for topic in "abcd"]


def events(count, first=0):
    return [Event(**each) for each in topical(count, first=first)]


@pytest.fixture
def learner(tmp_path):
    return Learner(Settings(encoder=write_thesaurus(tmp_path / "encoder"), distill=True))


def test_it_learns_words_until_it_has_a_table_and_then_relearns(learner):
    learner.process(events(40))
    assert [each.assigned for each in learner.model.predict(UNSEEN)] != [["a"], ["b"], ["c"], ["d"]]
    renew_table(learner)
    assert [each.assigned for each in learner.model.predict(UNSEEN)] == [["a"], ["b"], ["c"], ["d"]]
    assert not any(document.event.vector for document in learner.documents())
    assert (learner.needs_table(179), learner.needs_table(180)) == (False, True)


def test_saving_and_going_on_equals_never_having_stopped(learner):
    renew_table(learner, events(40), 40)
    learner.process(events(40))
    again = Learner.from_parts(learner.to_parts())
    for each in learner, again:
        each.process(events(200, first=40))
        renew_table(each)
    assert again.model.predict(UNSEEN) == learner.model.predict(UNSEEN)


def test_it_keeps_its_table_once_it_would_forget_much(learner):
    learner.reconfigure(replace(learner.model.settings, retained_documents=200))
    renew_table(learner)
    learner.process(events(150))
    assert learner.needs_table()
    learner.process(events(200, first=150))
    assert not learner.needs_table()


def test_a_rollback_brings_back_the_table_that_fits_the_weights(learner):
    learner.process(events(40))
    renew_table(learner)
    earlier, then = Learner.from_parts(learner.to_parts()), learner.model.predict(UNSEEN)
    learner.process(events(200, first=40))
    renew_table(learner)
    assert learner.model.predict(UNSEEN) != then
    list(rolling_back(learner, earlier))
    assert learner.model.predict(UNSEEN) == then


def test_a_term_that_is_erased_during_a_distillation_is_not_in_its_table(learner):
    learner.process([*events(40), Event(id="secret", text="zanzibar w1xa")])
    distilled, probe = distillation(learner).run(), Features([Event(text="zanzibar")]).terms()
    assert distilled.table.vectors(probe).any()
    learner.process([Tombstone("secret")])
    learner.erase(learner.traces)
    list(adopting_table(learner, distilled))
    assert not learner.model.featurizer.table.vectors(probe).any()


def test_it_needs_an_encoder_and_cannot_be_turned_off(learner):
    with pytest.raises(UsageError, match="needs an encoder"):
        Learner(Settings(distill=True))
    with pytest.raises(UsageError, match="Train a new model"):
        learner.reconfigure(replace(learner.model.settings, distill=False))


def test_names_are_matched_by_their_meaning_also_when_they_come_later(tmp_path):
    settings = Settings(encoder=write_thesaurus(tmp_path / "encoder"), distill=True)
    learner = Learner(settings, Taxonomy([(f"w20x{topic}",) for topic in "abc"]))
    unlabelled = [Event(text=each.text) for each in events(80)]
    renew_table(learner, unlabelled, 80)
    learner.reconfigure(settings, Taxonomy([(f"w20x{topic}",) for topic in "abcd"]))
    learner.process(unlabelled)
    assert [each.labels[0].label for each in learner.model.predict(UNSEEN)] == [
        f"w20x{topic}" for topic in "abcd"
    ]
