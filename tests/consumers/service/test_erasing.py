from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest

from stream_xml.events.types import Event, Tombstone
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings
from stream_xml.snapshots import Store, Writer
from stream_xml_consumers.core.restoring import checkpoint_of
from stream_xml_consumers.service.erasing import Eraser
from tests.consumers.rig import documents

SECRET = {"id": "s", "text": "zyxqv wubjk", "labels": "late"}


def holds(store, text):
    return any(path.is_file() and text.encode() in path.read_bytes() for path in Path(store).rglob("*"))


def knows(model, text):
    return bool(model.predict([Event(text=text)])[0].assigned)


def models(store):
    store = Store(store)
    return [store.restore_version(version, checkpoint_of).learner.model for version, _ in store.history()]


def erase(eraser, requests, learner, writer):
    """Plays the loop's part. Returns whether there was an erasure."""
    eraser.advance()
    if not requests:
        return False
    request = requests.pop()
    list(request.change(learner))
    writer.publish(learner.to_parts())
    request.confirm()
    while eraser.advance():
        pass
    return True


@pytest.mark.slow
def test_tombstones_are_erased_together_after_a_rest_and_spare_a_document_sent_since(tmp_path):
    learner, requests, done = Learner(Settings(scorer="linear")), [], Future()
    learner.process([Event(**row) for row in (*documents(30), SECRET)])
    with Writer(store := Store(tmp_path)) as writer:
        eraser = Eraser(store, writer, 3600, requests.append)
        for events, is_due in [
            ([Tombstone("d0")], True),
            ([Tombstone("s"), Event("s", "second text")], False),
        ]:
            learner.process(events)
            writer.publish(learner.to_parts())
            eraser.may_have_work = True
            assert erase(eraser, requests, learner, writer) == is_due
        eraser.hurry(lambda: done.set_result(None))
        assert (erase(eraser, requests, learner, writer), done.done(), learner.traces) == (True, True, [])
    assert (holds(tmp_path, "zyxqv"), holds(tmp_path, "second text")) == (False, True)
    assert [knows(model, "zyxqv") for model in models(tmp_path)] == [False] * 4
    assert not any("traces" in manifest.parts for _, manifest in store.history())


@pytest.mark.slow
def test_a_rebuild_that_was_under_way_does_not_bring_the_words_back():
    learner = Learner(Settings(scorer="knn"))
    learner.process([Event(**row) for row in (*documents(30), SECRET)])
    rebuilt, keys = learner.rebuild(threads=1), learner.model.feature_keys([Event(text="zyxqv")])
    assert np.isin(keys, rebuilt.blend.scorers["knn"].to_part()["keys"]).all()
    learner.process([Tombstone("s")])
    learner.erase(learner.traces)
    learner.adopt(rebuilt)
    assert not np.isin(keys, learner.model.blend.scorers["knn"].to_part()["keys"]).any()


@pytest.mark.parametrize("is_under_way", [False, True])
def test_no_version_keeps_a_deleted_vector_as_that_of_its_label(tmp_path, is_under_way):
    learner, requests, rng = Learner(Settings(scorer="centroids")), [], np.random.default_rng(0)
    events = [Event(id=n, vector=rng.normal(size=8).tolist(), labels="ab"[n % 2]) for n in range(10)]
    learner.process([*events, Event(id="s", vector=rng.normal(size=8).tolist(), labels="rare")])
    learner.adopt(learner.rebuild(threads=1, cross_fits=False))
    scorer, rebuilt = learner.model.blend.scorers["centroids"], learner.rebuild(threads=1, cross_fits=False)
    assert len(scorer.leaves) == 3
    with Writer(store := Store(tmp_path)) as writer:
        writer.publish(learner.to_parts())
        learner.process([Tombstone("s")])
        writer.publish(learner.to_parts())
        eraser = Eraser(store, writer, 0, requests.append)
        eraser.may_have_work = True
        assert erase(eraser, requests, learner, writer)
    if is_under_way:
        learner.adopt(rebuilt)
    for model in learner.model, *models(tmp_path):
        assert sorted(map(model.taxonomy.label, model.blend.scorers["centroids"].leaves)) == ["a", "b"]


def test_a_service_erases_on_a_tombstone_and_on_request(site):
    site.create().send([*documents(60), SECRET, {"id": "t", "text": "qwxzj vkpfh", "labels": "late"}])
    served = site.serve({"learner.checkpoint_seconds": 1, "model.scorer": "linear"})
    served.wait_for(lambda: site.ledger().read == 62)
    assert (holds(site.store, "zyxqv"), knows(models(site.store)[0], "zyxqv")) == (True, True)
    site.send([("s", None)])
    served.wait_for(lambda: "Erased the documents" in served.log)
    assert (holds(site.store, "zyxqv"), holds(site.store, "qwxzj")) == (False, True)
    ran = site.run("model", "forget", "t", "--model", site.store)
    assert "Erased 1 of 1" in ran.stdout, ran.stderr
    served.stop()
    assert not holds(site.store, "qwxzj")
    assert not any(knows(model, "zyxqv qwxzj") for model in models(site.store))
    assert served.records("error") == []
