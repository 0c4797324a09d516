import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from stream_xml.archive.blocks import archived
from stream_xml.documents.store import DocumentStore
from stream_xml.snapshots import Store, Transaction
from stream_xml_consumers.cli.stored import load_learner
from stream_xml_consumers.llm.client import KEY
from tests.consumers.cli.conftest import GROUPS
from tests.consumers.fake_llm import FakeLlm, completion, error, question_in
from tests.consumers.rig import COMMAND, PATIENCE


@pytest.fixture
def llm(tickets):
    truth = {ticket["text"]: ticket["labels"] for ticket in tickets}

    def respond(body):
        label = truth[question_in(body)["document"]]
        is_multi = "labels" in body["response_format"]["json_schema"]["schema"]["properties"]
        return completion(json.dumps({"labels": [label]} if is_multi else {"label": label}))

    with FakeLlm(respond) as server:
        server.ask = f"ask --model m --url {server.url} --llm small --budget"
        yield server


@pytest.fixture
def start(run, write, tickets):
    """Trains a model on the labels' names, and texts with no label."""

    def started(flags="--task single --scorer linear", fields=("id", "text")):
        Path("t.txt").write_text("".join(f"{up} > {label}\tOf {up}\n" for label, up in GROUPS.items()))
        write("e.jsonl", [{name: ticket[name] for name in fields} for ticket in tickets])
        assert run(f"train e.jsonl --model m --taxonomy t.txt {flags}").status == 0

    return started


def answers(run, flags=""):
    return run(f"answers list --model m --json {flags}").lines


def stored():
    return {path: path.read_bytes() for path in Path("m").rglob("*") if path.is_file()}


@pytest.mark.parametrize("task", ["single", "multi"])
def test_from_names_alone_it_teaches_the_model_within_the_budget(run, start, llm, tickets, monkeypatch, task):
    monkeypatch.setenv(KEY, "sk-secret")
    start(f"--task {task}")
    ran = run(f"{llm.ask} 30 --parallel 3")
    assert len(ran.lines) == len(set(llm.documents)) == len(llm.documents) == 30
    assert all(line["labels"] == [tickets[line["id"]]["labels"]] for line in ran.lines)
    assert {len(line.get("not_labels", ())) for line in ran.lines} == {3 if task == "multi" else 0}
    assert "30 new model-labelled answers" in ran.err
    predicted = [line["labels"][0]["label"] for line in run("predict e.jsonl --model m").lines]
    assert sum(label == own["labels"] for label, own in zip(predicted, tickets, strict=True)) > 190
    assert not any(b"sk-secret" in data for data in (*stored().values(), (ran.out + ran.err).encode()))
    assert not list(Path("m/replies").iterdir())

    undo = ran.err.rpartition("stream-xml ")[2]
    assert "Undid 30 answers" in run(undo).err
    assert {(each["source"], each["status"]) for each in answers(run)} == {("llm:small", "undone")}


def test_the_documents_that_its_answers_evict_go_to_the_archive(run, start, llm, tickets, monkeypatch):
    start()
    monkeypatch.setattr(DocumentStore, "bound", _with_no_room)
    assert run(f"{llm.ask} 5").status == 0
    learner, ids = load_learner("m"), {str(ticket["id"]) for ticket in tickets}
    gone = ids.difference(learner.known_ids())
    assert gone
    assert {str(each.id) for each in archived(Store("m").bucket, ids)} == gone
    counts = json.loads(run("model show --model m --json").out)["events"]
    assert counts["read"] == counts["learned"] + counts["waiting"] == len(tickets) + 5


def _with_no_room(store, documents, megabytes):
    store._most_rows, store._most_bytes = documents, store._bytes or megabytes << 20


def test_a_dry_run_shows_the_very_requests_and_changes_nothing(run, trained, llm):
    before, shown = stored(), run(f"{llm.ask} 20 --dry-run").lines
    assert (llm.bodies, stored()) == ([], before)
    run(f"{llm.ask} 20")
    assert llm.bodies == shown
    offered = [question_in(body)["labels"] for body in shown]
    assert {len(options) for options in offered} == {2, 4}  # some have a group already
    assert all(len(option["examples"]) == 2 for options in offered for option in options)


@pytest.mark.parametrize("fields", [("id", "text"), ("text",)])
def test_no_text_is_paid_for_twice_whatever_came_of_it(run, start, llm, tickets, fields):
    del tickets[30:]
    tickets.append(tickets[0] | {"id": "copy"})
    start(fields=fields)
    llm.script = [completion('{"label": "hacked"}'), None, completion('{"label": "none"}'), error(504)]
    first = run(f"{llm.ask} 10")
    assert (len(llm.bodies), len(first.lines), first.err.count("warning: no answer for 1")) == (10, 7, 3)
    assert first.lines[0]["not_labels"] == sorted(GROUPS)
    run("train e.jsonl --model m")
    assert "nothing more to ask" in run(f"{llm.ask} 100").err
    assert sorted(llm.documents) == sorted({ticket["text"] for ticket in tickets})
    assert "hacked" not in run("taxonomy show --model m").out


def test_people_overrule_it_where_documents_have_no_ids(run, start, llm, write):
    start(fields=("text",))
    llm.respond = completion(json.dumps({"label": (labels := sorted(GROUPS))[0]}))
    write("people.jsonl", [{"text": line["text"], "labels": labels[1]} for line in run(f"{llm.ask} 3").lines])
    run("train people.jsonl --model m")
    assert [each["status"] for each in answers(run, "--source llm:small")] == ["superseded"] * 3


def test_a_server_that_fails_for_good_ends_the_run_and_what_came_before_is_saved(run, start, llm):
    start()
    llm.script = [llm.respond] * 3 + [error(401)]
    assert (run(f"{llm.ask} 50").status, len(answers(run))) == (1, 3)
    llm.script = [completion("Hello!")] * 50
    assert "5 requests in a row" in run(f"{llm.ask} 50").err
    assert len(llm.bodies) == 9


def test_a_huge_taxonomy_gives_a_shortlist_with_its_branches(run, start, llm):
    names = [f"Other > kind {''.join(chr(97 + int(digit)) for digit in str(n))}\n" for n in range(3000)]
    Path("huge.txt").write_text("".join([*names, *(f"{up} > {label}\n" for label, up in GROUPS.items())]))
    start("--task single --scorer linear --taxonomy huge.txt")
    llm.respond = completion('{"label": "Billing"}')
    assert [line["labels"] for line in run(f"{llm.ask} 20").lines] == [["Billing"]] * 20
    for asked in map(question_in, llm.bodies):
        offered = {option["name"] for option in asked["labels"]}
        assert len(offered) <= 83
        assert offered >= GROUPS.keys() & asked["document"].split()


def test_a_running_service_learns_the_answers(run, start, llm, web):
    start()
    served = web()
    assert served.api_port
    assert len(run(f"{llm.ask} 25").lines) == len(answers(run)) == len(set(llm.documents)) == 25
    assert served.process.poll() is None


@pytest.mark.slow
def test_a_running_service_is_asked_to_rebuild_with_the_answers(run, start, llm, web):
    start("--task single")
    before = load_learner("m").history.requests
    assert web().api_port
    assert "now rebuilds" in run(f"{llm.ask} 5").err
    assert load_learner("m").history.requests == before + 1


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_loses_no_reply_and_pays_for_none_again(run, start, llm, number):
    start()
    is_waiting, may_reply = threading.Event(), threading.Event()

    def slowly(body):
        is_waiting.set()
        may_reply.wait()
        return llm.respond(body)

    llm.script = [llm.respond] * 4 + [slowly]
    with subprocess.Popen([*COMMAND, *llm.ask.split(), "12"], stderr=subprocess.PIPE) as process:
        has_asked = is_waiting.wait(PATIENCE)
        process.send_signal(number)
        process.stderr.readline()  # that it is stopping, or the end
        may_reply.set()
        process.communicate()
    assert has_asked
    if number == signal.SIGINT:
        assert (process.returncode, len(llm.bodies), len(answers(run))) == (130, 5, 5)
    else:
        assert len(run(f"{llm.ask} 12").lines) == sum("labels" in each for each in answers(run)) == 11
        assert len(set(llm.documents)) == len(llm.documents) == 12


def test_replies_outlive_a_failed_save_but_not_their_document(run, start, llm, monkeypatch):
    start()
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "publish", lambda *_: (_ for _ in ()).throw(OSError(28, "Full", "m")))
        ran = run(f"{llm.ask} 5")
    assert ran.status == 1
    assert run(f"model forget {json.loads(ran.out.splitlines()[0])['id']} --model m").status == 0
    assert len(list(Path("m/replies").iterdir())) == 4
    assert (len(run(f"{llm.ask} 1").lines), len(answers(run)), len(llm.bodies)) == (4, 4, 5)


def test_its_answers_are_no_truth_for_evaluate_and_an_audit_sample_still_draws_them(
    run, start, write, tickets
):
    start()
    write("llm.jsonl", [ticket | {"source": "llm:small"} for ticket in tickets])
    run("train llm.jsonl --model m")
    assert [len(run(f"review --model m --count 500 {flag}").lines) for flag in ("", "--audit")] == [0, 200]
    assert "has a label" in run("evaluate llm.jsonl --model m").err
    assert run("evaluate llm.jsonl --scorer linear").status != 0


def test_a_model_with_no_labels_to_offer_is_wrong_use(run, write, llm):
    write("e.jsonl", [{"text": "hello"}])
    run("train e.jsonl --model m --task single")
    ran = run(f"{llm.ask} 5")
    assert (ran.status, "--taxonomy" in ran.err, llm.bodies) == (2, True, [])
