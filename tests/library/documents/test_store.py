from itertools import compress

import numpy as np
import pytest

from stream_xml.documents import contents
from stream_xml.documents.answers import Answer
from stream_xml.documents.store import DocumentStore
from stream_xml.errors import SnapshotError
from stream_xml.events.types import Event, Tombstone
from stream_xml.learner.learner import Learner
from stream_xml.snapshots.packing import pack, unpack

UNLABELLED = -1


def filled(count, text="x"):
    store = DocumentStore()
    for number in range(count):
        store.extend([Event(id=number, text=text)], [()])
    return store


def ids(store):
    return [event.id for event in store.events(store.rows())]


def test_unlabelled_documents_go_first_then_the_oldest_of_common_labels_but_never_the_newest():
    groups = np.array([7, 7, *[UNLABELLED] * 8, *[1] * 30, *[UNLABELLED] * 4])
    store = filled(len(groups))
    store.bound(16, 1000)
    kept = store.evict(groups)
    assert kept.tolist() == ids(store) == [0, 1, *range(33, 44)]
    assert (len(store), store.find(2), store.find("33")) == (13, None, 2)


def test_bytes_bound_it_too():
    store = filled(30, "x" * 10_000)
    store.bound(100, 2)
    assert not store.is_over()
    store.bound(100, 1)
    assert store.is_over()
    store.evict(np.zeros(30, np.int64))
    assert not store.is_over()
    assert ids(store) == list(range(30 - len(store), 30))
    assert len(store) > 15


def test_one_huge_document_does_not_push_the_others_out():
    store = filled(10)
    store.extend([Event(id="huge", text="x" * 500_000)], [()])
    store.bound(100, 1)
    store.evict(np.zeros(11, np.int64))
    assert ids(store) == list(range(10))


def test_dropped_documents_hold_their_rows_until_an_eviction():
    store = filled(12)
    store.drop(store.find(3))
    store.add_empty(Event(text="again"))
    store.bound(12, 1)
    assert (len(store), store.is_over(), store.find(4), store.find(11)) == (11, True, 4, 11)
    store.bound(100, 1)
    assert store.evict(np.zeros(13, np.int64)).tolist() == [0, 1, 2, *range(4, 12)]
    store.bound(12, 1)
    assert not store.is_over()


def changed(before, after):
    return [name for name in after if "/" in name and after[name] is not before.get(name)]


def test_only_changed_segments_are_made_again_and_a_dropped_text_leaves_them():
    store = filled(9000)
    store.extend([Event(id="private", text="a secret")], [()])
    before = store.to_parts()
    store.drop(store.find("private"))
    after = store.to_parts()
    assert changed(before, after) == ["documents/000000000001"]
    assert [b"secret" in b"".join(map(pack, parts.values())) for parts in (before, after)] == [True, False]


def test_documents_can_be_read_while_their_segment_is_made_again(monkeypatch):
    store, read, only = filled(3), [], contents._only
    store.drop(1)
    monkeypatch.setattr(contents, "_only", lambda *arguments: read.append(ids(store)) or only(*arguments))
    store.to_parts()
    assert read == [[0, 2]]


def test_a_late_answer_rewrites_no_text():
    store = filled(10)
    before = store.to_parts()
    store.revise(2, (Answer((5,)),))
    assert changed(before, store.to_parts()) == ["answers/000000000000"]


def test_it_comes_back_from_its_parts_with_every_kind_of_content_and_its_answers():
    store, answers = filled(5), (Answer((5,), "rule", 1.5, None, 1, "events:0:7", "set_aside"),)
    rich = Event(id="r", text="é", features={"a": 1.5, "b": "c"}, vector=[0.1], tokens=["é"], weight=2, ts=3)
    store.extend([rich], [()])
    store.to_parts()
    store.revise(store.find(2), answers)
    store.drop(store.find(0))
    again = DocumentStore.from_parts({name: unpack(pack(part)) for name, part in store.to_parts().items()})
    assert (ids(again), again.find(2), again.answers(2), again.event(5)) == (
        [1, 2, 3, 4, "r"],
        2,
        answers,
        rich,
    )


def test_an_empty_row_has_no_answers_before_or_after_saving():
    store, answers = filled(3), (Answer((5,)),)
    for row in 0, 2:
        store.revise(row, answers)
    store.drop(1)
    store.add_empty(Event(text="again"))
    for each in store, DocumentStore.from_parts(store.to_parts()):
        assert [*map(each.answers, range(4))] == [answers, (), answers, ()]


def test_a_missing_segment_is_noticed():
    with pytest.raises(SnapshotError, match="missing"):
        DocumentStore.from_parts({"documents": filled(5).to_parts()["documents"]})


def test_a_tombstone_that_drops_nothing_is_not_counted_as_learned():
    outcome = Learner().process([Event(id=1, text="x"), Tombstone(2), Tombstone(1), Tombstone(1)])
    assert (outcome.learned, outcome.duplicates, outcome.tombstones) == (2, 2, [False, True, False])


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_a_dict_through_drops_evictions_and_saving(seed, monkeypatch):
    monkeypatch.setattr("stream_xml.documents.contents.SERIALS", 64)
    monkeypatch.setattr("stream_xml.documents.store.SERIALS", 64)
    monkeypatch.setattr("stream_xml.documents.ids._HASH_MASK", 255)  # so that many ids share a hash
    draws, store, texts = np.random.default_rng(seed), DocumentStore(), {}
    for step in range(120):
        new = [
            Event(id=int(n), text=f"{n} é{step}") for n in draws.choice(1500, draws.integers(1, 90), False)
        ]
        for event in new:
            if (row := store.find(str(event.id))) is not None:
                assert store.event(row).text == texts.pop(event.id)
                store.drop(row)
            assert event.id not in texts
        store.extend(new, [()] * len(new))
        texts |= {event.id: event.text for event in new}
        if step % 25 == 24:
            is_kept = draws.random(len(store)) < 0.6
            store.keep(store.rows()[is_kept])
            texts = dict(compress(texts.items(), is_kept))
        if step % 7 == 0:
            parts = {name: unpack(pack(part)) for name, part in store.to_parts().items()}
            store = DocumentStore.from_parts(parts) if step % 2 else store
    assert [(event.id, event.text) for event in store.events(store.rows())] == [*texts.items()]


def test_an_id_that_comes_again_and_again_takes_one_slot():
    store = filled(1)
    for _ in range(3000):
        store.drop(store.find(0))
        store.extend([Event(id=0, text="x")], [()])
    assert np.count_nonzero(store._ids._table) == 1
