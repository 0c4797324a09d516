import json
import random

import numpy as np
import pytest

from stream_xml.archive.ids import _ROLES, Joined, hashes_of, hashes_of_numbered, skim_keys, skim_values
from stream_xml.errors import EventError
from stream_xml.events.codec import FIELDS, EventDecoder


def plain_hash(text):
    """FNV-1a, and then SplitMix64's mixing."""
    state = 0xCBF29CE484222325
    for byte in text.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        state = (state ^ state >> shift) * factor % 2**64
    return state - 2**64 * (state >= 2**63)


def test_an_id_is_hashed_as_its_text():
    ids = ["7", 7, -3, "料理", "a" * 1000, "a\0"]
    assert hashes_of(ids).tolist() == [plain_hash(str(each)) for each in ids]


def test_a_place_is_hashed_as_the_id_that_it_becomes():
    partitions, offsets = np.array([0, 9, 10, 123]), np.array([0, 100, 99, 2**43])
    ids = [f"events:{partition}:{offset}" for partition, offset in zip(partitions, offsets, strict=True)]
    assert hashes_of_numbered("events:", partitions, offsets).tolist() == hashes_of(ids).tolist()


def test_only_a_plain_key_names_its_document():
    named, unnamed, hashes = skim_keys(
        Joined.of([b"t-1", None, b"", b'"t-1"', b"\0\0\0\7", b"a\xff", b"x" * 1025])
    )
    assert (np.flatnonzero(named).tolist(), np.flatnonzero(unnamed).tolist()) == ([0], [1, 2])
    assert hashes[0] == plain_hash("t-1")


def test_a_new_field_of_events_must_be_given_its_role():
    assert FIELDS - _ROLES.keys() == {"source", "weight", "ts", "event_id"}


@pytest.mark.parametrize(
    "message",
    [
        b'{"text":"a"}',
        b' {\n "id" : 7 ,\t"text" : "" , "labels" : null , "candidates": [] }\r\n',
        b'{"text": "he said \\"labels\\": \\\\", "id": "t-1", "ts": 1.5e9}',
        b'{"features": {"labels": "x", "id": "}"}, "more": [[{"labels": 1}]], "id": -4}',
    ],
)
def test_an_unlabelled_document_need_not_be_decoded(message):
    named, unnamed, _ = skim_values(Joined.of([message]))
    assert named[0] or unnamed[0]


def test_a_message_that_is_cut_short_must_be_decoded():
    whole = b'{"id": -7, "more": [{"a": "\\\\"}], "text": "a"}'
    assert skim_values(Joined.of([whole])).is_named[0]
    for end in range(len(whole)):
        named, unnamed, _ = skim_values(Joined.of([whole[:end]]))
        assert (named[0], unnamed[0]) == (False, False)


def test_a_skim_never_passes_over_a_label_or_mistakes_an_id():
    chance, decoder, messages = random.Random(0), EventDecoder(), [None, b"", b"{", b'{"', b'{"text":']
    values = {
        "id": ["a", 'a"b', "é", 7, -7, 0, 7.0, 2**63, None],
        "text": ["", "x" * 200, 'say "labels": \\', None],
        "features": [{"labels": "x"}, None],
        "labels": ["x", ["x"], [], 0, None],
        "not_labels": ["x"],
        "complete": [True, False],
        "other": [{"id": 1, "labels": ["]"]}, "}"],
    }
    for _ in range(20_000):
        fields = {
            name: chance.choice(values[name]) for name in chance.sample([*values], chance.randint(1, 4))
        }
        text = json.dumps(fields, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        text = text.replace("labels", chance.choice(["labels"] * 9 + ["l\\u0061bels"]))
        cut = chance.randrange(len(text))
        spoiled = (
            text[:cut] + chance.choice(['"', "\\", "}", ",", "0", ""]) + text[cut + chance.randint(0, 1) :]
        )
        messages.append(chance.choice([text, text, spoiled]).encode())
    named, unnamed, hashes = skim_values(Joined.of(messages))
    assert min(named.sum(), unnamed.sum()) > 300
    for row in np.flatnonzero(named | unnamed):
        try:
            event = decoder.decode(messages[row])
        except EventError:  # nothing would have been learned from it
            continue
        assert event.has_content, messages[row]
        assert not event.has_evidence, messages[row]
        assert hashes[row] == plain_hash(str(event.id)) if named[row] else event.id is None, messages[row]
