import pytest

from stream_xml.evaluation.shortlists import Option, Shortlist
from stream_xml.events.types import Event
from stream_xml_consumers.llm.client import Unusable
from stream_xml_consumers.llm.prompt import chosen_in


def chosen(text, names=("Refund", "late", "7", "007"), is_multi=False):
    shortlist = Shortlist(Event(), [Option(name, node) for node, name in enumerate(names)])
    return [option.label for option in chosen_in(text, shortlist, is_multi)]


@pytest.mark.parametrize(
    "text",
    [
        '{"label": "Refund"}',
        '{"labels": ["Refund"], "reason": "late"}',
        '```json\n{"label": "refund"}\n```',
        '<think>Not {"label": "late"}.</think>\n{"label": "Refund"}',
        "Refund\n",
    ],
)
def test_a_choice_is_read_however_the_server_wraps_it(text):
    assert chosen(text) == ["Refund"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '{"label": "new"}',
        '{"labels": ["late", "Refund"]}',
        "It is not late.",
        '{"label": {"a": 1}}',
    ],
)
def test_anything_but_one_of_the_offered_labels_is_no_answer(text):
    with pytest.raises(Unusable):
        chosen(text)


def test_none_is_told_from_a_label_of_that_name_and_numbers_stay_names():
    assert chosen('{"label": "none"}') == chosen('{"label": null}') == []
    assert [chosen(f'{{"label": "{said}"}}', ["None"]) for said in ("none", "(none)")] == [["None"], []]
    assert chosen('{"labels": [7, "007"]}', is_multi=True) == ["7", "007"]
