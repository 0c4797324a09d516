import random
from pathlib import Path

import numpy as np
import pytest

from stream_xml.archive import archive as module
from stream_xml.archive.archive import HAS_EXPIRED, IS_DAMAGED, WAS_DROPPED, Archive, Offset
from stream_xml.archive.blocks import archived, erase_archived
from stream_xml.archive.contents import ARCHIVE, Contents, Partition, damaged_files, unneeded_files
from stream_xml.archive.forgotten import note_forgotten
from stream_xml.archive.ids import hashes_of
from stream_xml.archive.runs import DROPPED
from stream_xml.events.types import Event
from stream_xml.snapshots import Retention, Store, StoreError, Writer
from tests.library.snapshots.conftest import location, s3_endpoint, s3_location  # noqa: F401

PARTITION = Partition("events", "made once", 3)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def send(archive, offsets):
    """By id."""
    places = np.array([*offsets.values()])
    archive.add_offsets(*PARTITION[:2], hashes_of(offsets), np.full(len(places), PARTITION.number), places)


def reopened(store, archive):
    return Archive(store, Contents.of({ARCHIVE: archive.seal()}))


def newest(archive, *ids):
    leads = archive.leads(ids)
    firsts = (leads.get(identity, [None])[0] for identity in ids)
    return [first.offset if isinstance(first, Offset) else first for first in firsts]


def path_of(store, file):
    return Path(store.location, "archive", file.name)


def test_it_gives_what_a_dictionary_would_through_merges_and_restarts(location):  # noqa: F811
    store, chance, plain = Store(location), random.Random(0), {}
    archive, ids = Archive(store, Contents()), [f"d{number}" for number in range(300)]
    for step in range(120):
        chosen = chance.sample(ids, 6)
        if step % 3:
            offsets = {each: chance.choice([DROPPED, step, 2**43 + step]) for each in chosen}
            send(archive, offsets)
            plain |= {each: WAS_DROPPED if offset == DROPPED else offset for each, offset in offsets.items()}
        else:
            documents = [Event(each, f"text {step}", {"n": 1.0}, ts=1.0) for each in chosen]
            archive.add_documents([*documents, Event(text="nothing can refer to it")])
            plain |= dict(zip(chosen, documents, strict=True))
        if step % 4 == 0:
            archive = reopened(store, archive)
        if step % 17 == 0:
            assert newest(archive, *ids) == [*map(plain.get, ids)]
    assert len(archive.contents.runs) < 16


def test_ids_with_one_hash_are_told_apart(store, monkeypatch):
    monkeypatch.setattr(module, "hashes_of", lambda ids: np.zeros(len([*ids]), np.int64))
    archive = Archive(store, Contents())
    archive.add_documents(documents := [Event("a", "first"), Event("b", "second")])
    archive.add_offsets(*PARTITION[:2], np.zeros(1, np.int64), np.array([3]), np.array([9]))
    offset = Offset(PARTITION, 9)
    assert archive.leads("abc") == {"a": [offset, documents[0]], "b": [offset, documents[1]], "c": [offset]}


def test_the_oldest_leave_once_it_is_full(store):
    archive, chance = Archive(store, Contents(megabytes=1)), random.Random(0)
    for first in range(0, 4000, 100):
        archive.add_documents([Event(n, chance.randbytes(400).hex()) for n in range(first, first + 100)])
    archive = reopened(store, archive)
    assert 0.8 * 2**20 < archive.contents.size <= 2**20
    oldest, last = newest(archive, "0", "3999")
    assert (oldest, last.id) == (HAS_EXPIRED, 3999)
    for first in range(0, 200_000, 1000):
        send(archive, {f"k{n}": n for n in range(first, first + 1000)})
    archive = reopened(store, archive)
    assert newest(archive, "k0", "k150000") == [None, 150_000]
    assert archive.contents.size <= 2**20


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_damaged_run_never_brings_a_dropped_document_back(store, spoil):
    archive = Archive(store, Contents())
    for offsets in {"dropped": 1}, {"dropped": DROPPED}, {"kept": 2}, {"lost": 3}:
        send(archive, offsets)
        archive = reopened(store, archive)
    for file in archive.contents.runs[1::2]:
        spoil(path_of(store, file))
    assert newest(archive, "dropped", "kept", "lost") == [None, 2, None]
    assert newest(archive, "dropped", "kept", "lost") == [None, 2, None]
    assert store.damage_found == 2


def test_a_damaged_block_is_reported(store):
    archive = Archive(store, Contents())
    archive.add_documents([Event("a", "text")])
    with Writer(store) as writer:
        writer.publish({}, {ARCHIVE: archive.seal()})
    assert not damaged_files(store)
    path_of(store, block := archive.contents.blocks[0]).write_bytes(b"other")
    assert damaged_files(store) == [f"archive/{block.name}"]
    assert newest(archive, "a") == [IS_DAMAGED]


def test_what_was_forgotten_stays_so_for_an_older_version_and_a_new_document_does_not(store):
    archive = Archive(store, Contents())
    send(archive, {"a": 1, "b": 2})
    older = archive.seal()
    note_forgotten(store.bucket, ["a"], 0)
    assert newest(archive, "a", "b") == [WAS_DROPPED, 2]
    assert newest(Archive(store, Contents.of({ARCHIVE: older})), "a", "b") == [WAS_DROPPED, 2]
    send(archive, {"a": 3})
    assert newest(reopened(store, archive), "a") == [3]


def test_erasing_leaves_the_other_documents_where_they_were(store):
    archive = Archive(store, Contents())
    archive.add_documents(documents := [Event(n % 150, f"text {n}") for n in range(200)])
    archive = reopened(store, archive)
    assert [*archived(store.bucket, {"7"})] == [documents[7], documents[157]]
    erase_archived(store.bucket, {"7"})
    assert not [*archived(store.bucket, {"7"})]
    assert newest(archive, "7", "8", "149") == [WAS_DROPPED, documents[158], documents[149]]


def test_a_store_that_fails_loses_nothing(store, monkeypatch):
    def fail(*_):
        raise StoreError("No space left on device.")

    archive = Archive(store, Contents())
    with monkeypatch.context() as patch:
        patch.setattr(store.bucket, "write", fail)
        archive.add_documents([document := Event("a", "text")])
        with pytest.raises(StoreError):
            archive.seal()
        assert newest(archive, "a") == [document]
    assert newest(reopened(store, archive), "a") == [document]


def test_a_file_is_needed_for_as_long_as_a_kept_version_names_it(store):
    archive, unneeded = Archive(store, Contents()), []
    with Writer(store, keep=Retention(2, 0, 0, 0)) as writer:
        for number in range(17):
            send(archive, {number: number})
            writer.publish({}, {ARCHIVE: archive.seal()})
            unneeded.append(len(unneeded_files(store, archive.contents)))
    assert unneeded == [0] * 16 + [15]
