import json
import signal
from pathlib import Path

import pytest

from stream_xml.archive.blocks import archived
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings
from stream_xml.snapshots import AdminQueue, Store, Writer
from stream_xml_consumers.cli.stored import load_learner
from stream_xml_consumers.core.restoring import checkpoint_of
from tests.library.snapshots.conftest import s3_endpoint, s3_location  # noqa: F401


def documents(count, start=0):
    return [{"id": n, "text": f"own{n} kind{n % 2}"} for n in range(start, start + count)]


def labelled():
    return {each.event.id: each.event.text for each in load_learner("m").documents() if each.answers}


def counts(run):
    events = json.loads(run("model show --model m --json").out)["events"]
    others = ("learned", "duplicates", "shed", "dead_letters", "waiting")
    assert events["read"] == sum(events[name] for name in others)
    return events


def leave_waiting(*ids):
    """As a service does that stops while it looks for their documents."""
    learner, ledger, _ = Store("m").restore(checkpoint_of)
    learner.process([Event(each, labels="l") for each in ids], [["events", 0, 0]] * len(ids), now=0)
    ledger.read, ledger.seconds = ledger.read + len(ids), 1e6
    with Writer(Store("m")) as writer:
        writer.publish(learner.to_parts(), ledger.to_part())


@pytest.fixture
def first_run(run, write):
    """The model retains 50 documents of 300, and the files that they came from are gone."""
    with Writer(Store("m")) as writer:
        writer.publish(Learner(Settings(retained_documents=50, scorer="linear")).to_parts())
    write("first.jsonl", [*documents(100), {"id": 3, "text": "replaced"}, *documents(200, 100)])
    ran = run("train first.jsonl --model m --in-order")
    Path("first.jsonl").unlink()
    return ran


def test_answers_find_the_documents_that_an_earlier_run_has_evicted(run, write, first_run):
    assert "went to its archive" in first_run.err
    run("model rollback 2 --model m")
    write("answers.jsonl", [{"id": n, "labels": f"l{n}"} for n in (0, 1, 3, "0")])
    assert "Learned from 4 events." in run("train answers.jsonl --model m").err
    assert labelled() == {0: "own0 kind0", 1: "own1 kind1", 3: "replaced"}
    assert counts(run)["read"] == counts(run)["learned"] == 305


def test_train_leaves_a_services_feedback_waiting_but_not_its_own(run, write, first_run):
    leave_waiting("on the topic", "in the file", 0)
    write("more.jsonl", [{"id": "in the file", "text": "new"}, {"id": "on the topic", "labels": "own"}])
    assert "more.jsonl, line 2" in run("train more.jsonl --model m --skip-bad").err
    assert labelled() == {"in the file": "new", 0: "own0 kind0"}
    assert [each.event.labels for each in load_learner("m").waiting_feedback.take("on the topic")] == ["l"]
    assert counts(run)["waiting"] == 1


def test_a_document_comes_back_without_the_label_that_it_has_already_taught(run, write, first_run):
    write("more.jsonl", [{**each, "labels": "old"} for each in documents(200, 300)])
    write("answer.jsonl", [{"id": 300, "labels": "new"}])
    run("train more.jsonl answer.jsonl --model m --in-order")
    learner = load_learner("m")
    assert [len(each.answers) for each in learner.documents() if each.event.id == 300] == [1]
    assert learner.arrivals == 201


def test_a_forgotten_document_leaves_the_archive_and_is_not_brought_back(run, write, first_run):
    assert "  3: was in the archive" in run("model forget 3 --model m").out
    assert [each.id for each in archived(Store("m").bucket, {"3", "4"})] == [4]
    write("answers.jsonl", [{"id": 3, "labels": "l"}])
    assert '"3" was deleted' in run("train answers.jsonl --model m").err


def test_the_words_of_a_document_that_only_the_archive_holds_are_forgotten(run, write, first_run):
    write("more.jsonl", [{**each, "labels": f"l{each['id'] % 2}"} for each in documents(200, 300)])
    run("train more.jsonl --model m --in-order")
    assert load_learner("m").model.predict([Event(text="own310")])[0].assigned
    run("model forget 310 --model m")
    assert not load_learner("m").model.predict([Event(text="own310")])[0].assigned


def test_a_run_that_fails_leaves_no_file_behind(run, write, first_run):
    before = sorted(Path("m/archive").iterdir())
    long = [{**each, "text": each["text"] * 4000} for each in documents(200, 300)]
    write("more.jsonl", [*long, {"id": "never", "labels": "l"}])
    assert run("train more.jsonl --model m").status == 1
    assert sorted(Path("m/archive").iterdir()) == before


def test_verify_names_a_damaged_file_of_the_archive(run, first_run):
    assert run("model verify --model m").status == 0
    (file := next(Path("m/archive").iterdir())).write_bytes(b"")
    ran = run("model verify --model m")
    assert (ran.status, file.name in ran.err) == (1, True)


@pytest.mark.slow
def test_posted_labels_find_documents_from_files_and_from_a_server_that_was_killed(first_run, web):
    served = web()
    assert served.ask("/v1/events", documents(200, 300)).status == 202
    served.end(signal.SIGKILL)
    served = web()
    assert served.ask("/v1/events", [{"id": n, "labels": "l"} for n in (0, 290, 300)]).status == 202
    served.stop()
    assert labelled() == {n: f"own{n} kind0" for n in (0, 290, 300)}


@pytest.mark.slow
def test_answers_that_a_command_hands_to_a_service_find_evicted_documents(run, first_run, web):
    served = web()
    assert served.ask("/v1/events", [{"id": "erased", "labels": "l"}]).status == 202
    AdminQueue(Store("m")).ask("events", {"events": [{"id": n, "labels": "l"} for n in (0, 299)]})
    assert run("model forget erased --model m").status == 0
    served.stop()
    assert labelled() == {0: "own0 kind0", 299: "own299 kind1"}
    assert (counts(run)["waiting"], counts(run)["dead_letters"]) == (0, 1)


@pytest.mark.slow
def test_a_store_on_s3_archives_and_forgets(run, write, s3_location):  # noqa: F811
    with Writer(Store(s3_location)) as writer:
        writer.publish(Learner(Settings(retained_documents=50, scorer="linear")).to_parts())
    write("first.jsonl", documents(200))
    write("answers.jsonl", [{"id": n, "labels": "l"} for n in range(10)])
    run(f"train first.jsonl --model {s3_location} --in-order")
    assert "  3: was in the archive" in run(f"model forget 3 --model {s3_location}").out
    ran = run(f"train answers.jsonl --model {s3_location} --skip-bad")
    assert "Learned from 9 events." in ran.err
    assert '"3" was deleted' in ran.err
