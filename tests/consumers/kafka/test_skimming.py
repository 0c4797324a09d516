import json

import numpy as np
import pytest

from stream_xml.archive.ids import hashes_of
from stream_xml.learner.learner import Learner
from stream_xml_consumers.config.schema import Events
from stream_xml_consumers.core.sampling import ONE_IN, Sample
from stream_xml_consumers.kafka.client import Message, Messages
from stream_xml_consumers.kafka.decoding import MessageReader
from stream_xml_consumers.kafka.placeholders import PLACEHOLDER
from stream_xml_consumers.kafka.skimming import skim


def messages_of(pairs):
    values = ((key, json.dumps(value).encode() if type(value) is dict else value) for key, value in pairs)
    return Messages([Message("t", n % 3, n, 1, key, value, None) for n, (key, value) in enumerate(values)])


def skimmed(messages, config=None, known=()):
    learner, sample = Learner(), Sample()
    learner.known_ids = lambda: known
    sample.switch(True, learner)
    return skim(MessageReader(config or Events()), messages, sample, 0)


@pytest.mark.parametrize(
    "config",
    [
        Events(),
        Events(id_from_key=False),
        Events(key_format="integer"),
        Events(key_field="ticket"),
        Events(fields={"text": ("text",), "id": ("number",)}),
    ],
)
def test_a_document_that_is_passed_over_has_the_id_that_decoding_would_give_it(config):
    keys = None, b"", b"t-17", b'"t-17"', b"\0\0\0\7", b'{"ticket": 5}', "é".encode()
    messages = messages_of(
        (key, {"text": "a", "number": 4, **own}) for key in keys for own in ({}, {"id": 9})
    )
    poll, whole = skimmed(messages, config), MessageReader(config).read(messages, 0)
    assert (poll.events, len(poll.refused)) == ([], len(whole.refused))
    assert poll.passed.hashes.tolist() == hashes_of(event.id for event in whole.events).tolist()
    assert poll.passed.offsets.tolist() == [message.offset for message in whole.places]


def test_it_takes_all_that_could_change_what_the_learner_retains():
    pairs = [
        (b"stranger", {"text": "passed over"}),
        (b"retained", {"text": "replaces it"}),
        (b"a", {"text": "first", "labels": "x"}),
        (b"a", {"text": "replaces it in the same poll"}),
        (b"b", {"labels": "x"}),
        (b"c", None),
        (b"d", b'{"text": "cut'),
        (b"e", {"text": PLACEHOLDER}),
    ]
    poll = skimmed(messages_of(pairs), known=["retained"])
    assert [event.id for event in poll.events] == ["retained", "a", "a", "b", "c"]
    assert (poll.passed_over, len(poll.refused), poll.unchanged) == (1, 1, 1)


def test_the_sample_is_fair_and_only_it_counts_for_drift():
    documents = (
        {"text": f"kind {n % 2}", "labels": "x" if n % 40 == 1 else None} for n in range(400 * ONE_IN)
    )
    poll = skimmed(messages_of((b"%d" % n, each) for n, each in enumerate(documents)))
    assert sum(event.has_evidence for event in poll.events) == 10 * ONE_IN
    sample = [event for place, event in enumerate(poll.events) if place not in poll.unsampled]
    assert 340 < len(sample) < 460
    assert 0.42 < np.mean([event.text == "kind 1" for event in sample]) < 0.58
    assert len(poll.events) + poll.passed_over == 400 * ONE_IN
