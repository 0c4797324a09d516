import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.boilerplate import common_passage
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.revising import relearn
from stream_xml.settings import Settings
from tests.library.subjects import documents

TOPICS = range(30)
TEST, LATER = documents(400, TOPICS, seed=1), documents(1200, TOPICS, seed=2, labelled=False)
FOOTER = " ".join(f"footer{word}" for word in range(30))


def signed(events, footer=FOOTER):
    """A name in the middle differs from one to the next."""
    return [
        replace(each, text=f"{each.text} Sent on behalf of n{n}, {footer}") for n, each in enumerate(events)
    ]


def right(model, events):
    """An abstention is not right."""
    return np.mean(
        [own.assigned == [each.labels] for own, each in zip(model.predict(events), events, strict=True)]
    )


@pytest.fixture(scope="module")
def parts():
    learner = Learner(Settings(scorer="linear"))
    learner.process(
        [each if n % 3 == 0 else replace(each, labels=None) for n, each in enumerate(documents(2400, TOPICS))]
    )
    return learner.to_parts()


@pytest.fixture
def learner(parts):
    return Learner.from_parts(parts)


@pytest.mark.parametrize("every", [1, 10])
def test_a_footer_that_sets_in_needs_no_label_to_be_passed_over(learner, every):
    usual, before = right(learner.model, TEST), right(learner.model, signed(TEST))
    learner.process(
        [own if n % every else other for n, (own, other) in enumerate(zip(LATER, signed(LATER), strict=True))]
    )
    model = Model.from_parts(learner.model.to_parts())
    assert before < usual - 0.02 < right(model, signed(TEST))
    assert model.assign(signed(TEST)[0].text) is None


def test_until_it_is_found_it_does_not_pull_its_documents_to_one_label(learner):
    learner.process(signed(LATER[:30]))
    tops = [each.labels[0].label for each in learner.model.predict(signed(TEST))]
    assert learner.model.featurizer.boilerplate == ()
    assert np.mean([top == each.labels for top, each in zip(tops, TEST, strict=True)]) > 0.6


def test_batches_restarts_and_relearning_read_the_documents_alike(parts, learner):
    events, cut = signed(LATER[:300]), Learner.from_parts(parts)
    learner.process(events)
    for first in range(0, len(events), 23):
        cut.process(events[first : first + 23])
        cut = Learner.from_parts(cut.to_parts()) if first in (23, 138) else cut
    assert cut.model.predict(signed(TEST)) == learner.model.predict(signed(TEST))
    relearn(cut, start=Learner.from_parts(parts))
    assert cut.model.featurizer.boilerplate == learner.model.featurizer.boilerplate != ()


def test_a_template_is_no_boilerplate(learner):
    """What stands beside it is foreign, or has one label."""
    learner.process([Event(text=f"{FOOTER} x{n} y{n}") for n in range(200)])
    learner.process(signed(documents(400, [3], labelled=False), FOOTER.replace("footer", "three")))
    assert learner.model.featurizer.boilerplate == ()


def test_a_passage_that_labels_have_shown_to_matter_stays(learner):
    learner.process([replace(each, labels="legal") for each in signed(TEST[:10])])
    learner.process(signed(LATER[:600]))
    assert learner.model.featurizer.boilerplate == ()


def test_labels_can_still_give_a_meaning_to_boilerplate(learner):
    learner.process(signed(LATER[:200]))
    assert learner.model.featurizer.boilerplate
    learner.reconfigure(replace(learner.model.settings, quarantine=False))
    legal = [replace(each, labels="legal") for each in signed(LATER[200:400])]
    learner.process([each for pair in zip(legal, TEST, strict=False) for each in pair])
    assert right(learner.model, [replace(each, labels="legal") for each in signed(LATER[-200:])]) > 0.6
    assert right(learner.model, TEST[200:]) > 0.6


@pytest.mark.parametrize("answers", [5, 40])  # the quarantine holds the 40
def test_a_passage_is_read_again_once_answers_show_that_it_tells_the_label(parts, learner, answers):
    legal, cut = [replace(each, labels="legal") for each in signed(LATER[300:600])], Learner.from_parts(parts)
    for own in learner, cut:
        own.process(signed(LATER[:300]))
    assert learner.model.featurizer.boilerplate
    learner.process(events := legal[:answers] + documents(1100, TOPICS, seed=5))
    assert right(learner.model, legal[100:]) > 0.9 < right(learner.model, TEST)
    for first in range(0, len(events), 380):
        cut = Learner.from_parts(cut.to_parts())
        cut.process(events[first : first + 380])
    assert cut.model.predict(legal) == learner.model.predict(legal)


@pytest.mark.parametrize("task", ["single", "multi"])
def test_a_form_that_several_labels_have_to_themselves_is_no_boilerplate(task):
    learner, forms = Learner(Settings(task=task, scorer="linear")), signed(documents(900, range(8), seed=7))
    learner.process(documents(900, TOPICS))
    learner.process(
        [replace(each, labels=None if n % 5 else f"form {each.labels}") for n, each in enumerate(forms)]
    )
    learner.review_quarantine()
    assert learner.model.featurizer.boilerplate == ()


@pytest.mark.parametrize("case", ["all sorts", "a screen of one label", "a stuck source"])
def test_a_footer_stays_boilerplate_under_answers_that_it_does_not_explain(learner, case):
    learner.process(signed(LATER[:300]))
    answers = {
        "all sorts": TEST,
        "a screen of one label": documents(20, [3], seed=6),
        "a stuck source": [replace(each, labels="topic 3", source="bot") for each in TEST[:100]],
    }
    learner.process(signed(answers[case]))
    learner.review_quarantine()
    assert learner.model.featurizer.boilerplate


def test_an_erasure_takes_the_pieces_of_a_passage_that_only_its_documents_had(learner):
    private = signed(LATER[:200], "of 12 Elm Road, Leeds")
    events = [replace(each, id=n, text=f"{each.text} x{n} {FOOTER}") for n, each in enumerate(private)]
    learner.process([*events, Event(text=events[0].text.partition("x0")[2])])
    assert "Elm Road" in str(learner.model.featurizer.boilerplate)
    learner.process(list(map(Tombstone, range(200))))
    learner.erase(learner.traces)
    assert learner.model.featurizer.boilerplate == ((FOOTER,),)


def test_a_passage_goes_with_the_last_of_its_documents(learner):
    learner.process([replace(each, id=n) for n, each in enumerate(signed(LATER[:200]))])
    for ids, kept in (range(199), 1), ([199], 0):
        learner.process(list(map(Tombstone, ids)))
        learner.erase(learner.traces)
        assert len(learner.model.featurizer.boilerplate) == kept


def test_a_flood_of_near_copies_teaches_next_to_nothing_until_one_is_labelled(learner):
    before, text = right(learner.model, TEST), f"{LATER[0].text} {LATER[1].text}"
    learner.process([Event(id=n, text=f"{text} {n}") for n in range(3000)], request=Request())
    assert right(learner.model, TEST) > before - 0.02
    assert np.count_nonzero(learner.rebuild_input().outline.weights[-3000:]) < 50
    learner.process([Event(id=2999, labels="topic 1")])
    assert learner.rebuild_input().outline.weights[-1] == 1


def test_a_passage_is_found_in_a_script_without_spaces():
    footer = "本邮件及其附件含有保密信息，仅限于发送给上面地址中列出的个人"
    assert common_passage([f"{own}。{footer}" for own in ("我的卡丢了", "退款", "怎么改密码")]) == (
        f"。{footer}",
    )
