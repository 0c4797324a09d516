import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stream_xml.events.types import Event
from stream_xml.snapshots import Store, Writer
from stream_xml_consumers.cli.stored import load_learner
from stream_xml_consumers.core.ports import Post
from stream_xml_consumers.files import journal
from tests.consumers.rig import documents


@pytest.mark.slow
def test_it_answers_as_predict_does_and_what_it_acknowledges_survives_a_kill(run, trained, write, web):
    write("new.jsonl", asked := [{"id": "a", "text": "money back"}, {"id": 2, "text": "cracked"}])
    served = web()
    expected = run("predict new.jsonl --model m --exclude late --explain").lines
    assert served.ask("/v1/predict?exclude=late&explain=true", asked) == (200, expected)

    def teach_and_ask(event):
        return served.ask("/v1/events", event).status, served.ask("/v1/predict", event).status

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(teach_and_ask, documents(90))) == {(202, 200)}
    served.end(signal.SIGKILL)

    served = web()
    assert served.ask("/v1/predict", {"text": "cannot log in"}).body["assigned"] == ["access"]
    assert served.ask("/v1/events", {"id": "d1", "labels": "late"}).status == 202
    served.stop()
    counts = json.loads(run("model show --model m --json").out)["events"]
    assert (counts["read"], counts["learned"]) == (200 + 91, 200 + 91)
    assert list(Path("m/journal").iterdir()) == []
    assert "cannot log in" not in served.log


@pytest.mark.slow
def test_a_new_model_keeps_its_task_and_taxonomy_through_a_kill(run, write, web):
    Path("labels.txt").write_text("Orders > refund\nOrders > late\n")
    served = web("--task", "multi", "--taxonomy", "labels.txt")
    assert served.ask("/v1/events", {"id": 1, "text": "a", "labels": ["refund", "late"]}).status == 202
    served.end(signal.SIGKILL)
    write("more.jsonl", [{"text": "b", "labels": "late"}])
    assert run("train more.jsonl --model m").status == 0
    shown = json.loads(run("model show --model m --json").out)
    assert (shown["settings"]["task"], shown["events"]["learned"]) == ("multi", 2)
    assert "Orders" in run("taxonomy show --model m").out


@pytest.mark.parametrize(
    ("command", "statuses"),
    [
        ("answers undo --source posted", ["undone"]),
        ("model rollback 1", ["undone"]),
        ("taxonomy rename late slow", ["counts"]),
        ("model forget p", []),
    ],
)
def test_a_command_that_changes_the_store_first_learns_what_a_killed_server_left(
    run, trained, monkeypatch, command, statuses
):
    monkeypatch.setattr(journal, "LEARN_SECONDS", 0)
    posted = Event(id="p", text="where is it", labels="late", source="posted")
    journal.Journal(Store("m"), {}).write([Post([posted], [])])
    assert "did not stop cleanly" in run("predict tickets.csv --model m").err
    assert run(f"{command} --model m").status == 0
    listed = run("answers list --model m --source posted --json")
    assert ([each["status"] for each in listed.lines], listed.err) == (statuses, "")
    assert list(Path("m/journal").iterdir()) == []


@pytest.mark.slow
def test_it_leaves_a_running_learner_its_store(run, trained, web):
    with Writer(Store("m")) as learner:
        served = web()
        assert served.end() == 1
        assert "is in use" in served.log
        learner.check()


def test_a_file_is_learned_without_a_rebuild_which_is_left_to_the_server(run, write, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("stream_xml_consumers.cli.web.run_service", lambda *_: 0)
    write("old.jsonl", documents(60))
    assert run("web old.jsonl --model m").status == 0
    learner = load_learner("m")
    assert (learner.retained, learner.model.last_rebuild, learner.history.is_wanted) == (60, None, True)


def test_it_refuses_another_address_without_a_token(run, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    ran = run("web --model m --host 0.0.0.0")
    assert (ran.status, "STREAM_XML_API__TOKEN" in ran.err, Path("m").exists()) == (2, True, False)
