"""On a real scheduler and real workers, over TCP on loopback."""
# ruff: noqa: F811

import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from stream_xml.errors import FileError, StreamXmlError, UsageError
from stream_xml.features.encoder import Encoder
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings
from stream_xml.snapshots import Store
from stream_xml_consumers.workers import cluster as module
from stream_xml_consumers.workers import tasks
from stream_xml_consumers.workers.cluster import Cluster
from stream_xml_consumers.workers.process import ProcessRebuilder
from tests.consumers.cli.conftest import run, tickets, web, write  # noqa: F401
from tests.consumers.dask_cluster import DaskCluster, certificates
from tests.consumers.rig import PATIENCE, until
from tests.consumers.workers.work import Counted, die_once, refuse
from tests.library.features.sentence_model import topical, write_thesaurus
from tests.library.rebuild.streams import stream

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Otherwise Dask now and then drops an idle worker's copy of a function, and fetches it again.
        patch.setenv("DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START", "False")
        started = DaskCluster(tmp_path_factory.mktemp("dask"))
    with closing(started):
        yield started.add_workers(2)


@pytest.fixture
def sent(monkeypatch):
    """The names of the functions that went to the cluster."""
    names, submit = set(), Cluster.submit

    def noting(self, function, *arguments):
        names.add(getattr(getattr(function, "func", function), "__name__", type(function).__name__))
        return submit(self, function, *arguments)

    monkeypatch.setattr(Cluster, "submit", noting)
    return names


@pytest.fixture
def nowhere():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def hanging_up():
    """An address of ours that closes each connection, which Dask does not retry for ten seconds."""
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"tcp://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def model_parts(store):
    parts = Store(store).load().manifest.parts
    return {name: part.sha256 for name, part in parts.items() if name.startswith("model/")}


def test_a_function_is_sent_once_and_even_two_tasks_are_spread(dask, tmp_path):
    work = Counted(tmp_path / "notes")
    with Cluster(dask.address) as cluster:
        assert {process for _, process in cluster.map(work, range(2))} == {each.pid for each in dask.workers}
        assert [number for number, _ in cluster.map(work, range(6))] == [*range(6)]
    assert sorted((tmp_path / "notes").read_text().split()) == ["received", "received", "sent"]


def test_trouble_that_passes_between_tasks_fails_none(dask, monkeypatch):
    with Cluster(dask.address) as cluster:
        with monkeypatch.context() as patch:
            patch.setattr(module, "PATIENCE", 0.0)
            until(cluster._trouble.done)
        assert cluster.submit(abs, -1).result() == 1


def test_a_tasks_error_comes_back_and_its_documents_are_in_no_log(dask):
    with Cluster(dask.address) as cluster, pytest.raises(FileError, match="line 6 is bad"):
        cluster.submit(refuse, "secret").result()
    assert not any("secret" in log.read_text() for log in dask.folder.glob("*.log"))


def test_the_client_contacts_nothing_but_the_scheduler(dask):
    script = f"""
import sys
def note(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        print(event, *arguments[1][:2])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0] != "127.0.0.1":
        print(event, arguments[0])
sys.addaudithook(note)
from stream_xml_consumers.workers.cluster import Cluster
Cluster("{dask.address}").shutdown()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert set(done.stdout.splitlines()) == {f"socket.connect 127.0.0.1 {dask.address.rpartition(':')[2]}"}
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("scorer", "task"), [("fastxml", "_grow_and_fill"), ("refit", "_fit_block")])
def test_training_on_a_cluster_stores_the_same_model(dask, run, write, tickets, sent, scorer, task):
    write("events.jsonl", tickets)
    assert run(f"train events.jsonl --model here --scorer {scorer}").status == 0
    ran = run(f"train events.jsonl --model there --scorer {scorer} --cluster {dask.address}")
    assert ran.status == 0, ran.err
    assert model_parts("there") == model_parts("here") != {}
    assert task in sent


def test_workers_run_the_sentence_model(dask, run, write, tmp_path, sent):
    write("events.jsonl", topical(80))
    command = f"train events.jsonl --scorer linear --encoder {write_thesaurus(tmp_path / 'encoder')}"
    assert run(f"{command} --model there --cluster {dask.address}").status == 0
    Encoder._loaded.clear()  # with the vectors that it remembers
    assert run(f"{command} --model here").status == 0
    assert model_parts("there") == model_parts("here")
    assert "_encode" in sent


def test_a_dataset_is_tagged_on_a_cluster(dask, run, write, tickets, sent):
    Path("in").mkdir()
    for number in range(3):
        write(f"in/{number}.jsonl", tickets[number::3])
    run("train in --model m --scorer linear")
    ran = run(f"predict in --model m --output out --cluster {dask.address}")
    assert ran.status == 0, ran.err
    assert "Tagger" in sent
    for number in range(3):
        assert Path(f"out/{number}.jsonl").read_text() == run(f"predict in/{number}.jsonl --model m").out


def test_the_services_rebuild_is_the_local_one(dask):
    learner = Learner(Settings(replay=0))
    learner.process(stream(600))
    rebuilt = ProcessRebuilder(1, 0, dask.address).start(learner.rebuild_input()).result(5 * PATIENCE)
    assert rebuilt.report == learner.rebuild(1).report


def test_a_service_whose_cluster_is_away_counts_a_failure_and_goes_on(
    run, write, tickets, web, hanging_up, monkeypatch
):
    write("events.jsonl", tickets)
    run("train events.jsonl --model m")
    monkeypatch.setenv("STREAM_XML_REBUILD__CLUSTER", hanging_up)
    monkeypatch.setenv("STREAM_XML_REBUILD__AFTER_SECONDS", "0.1")
    served = web()
    served.wait_for(lambda: "A rebuild failed" in served.log)
    assert f"The cluster at {hanging_up} cannot be reached" in served.log
    assert served.ask("/v1/predict", {"text": "money back"}).body["assigned"] == ["refund"]


def test_training_stops_at_once_if_the_cluster_is_away(run, write, tickets, nowhere, monkeypatch):
    monkeypatch.setattr(module, "PATIENCE", 1.5)
    write("events.jsonl", tickets)
    ran = run(f"train events.jsonl --model m --cluster {nowhere}")
    assert (ran.status, Path("m").exists()) == (1, False)
    assert ran.err.startswith(f"error: The cluster at {nowhere} cannot be reached: ")
    assert ran.err.count("\n") == 1


@pytest.mark.parametrize("address", ["", "dask", "inproc://1:2", "http://dask:8786"])
def test_an_address_is_tcp_or_tls(run, address):
    ran = run("train events.jsonl --model m --cluster", address)
    assert (ran.status, "is not tcp://HOST:PORT or tls://HOST:PORT" in ran.err) == (2, True)


def test_a_worker_of_another_release_is_refused(dask, monkeypatch):
    theirs = tasks.release()
    with Cluster(dask.address) as cluster:
        monkeypatch.setattr(tasks, "release", lambda: "stream-xml 99")
        with pytest.raises(StreamXmlError) as raised:
            cluster.submit(refuse, "").result()
        assert f"has a worker with {theirs}, and this is stream-xml 99." in str(raised.value)
        monkeypatch.setattr(tasks, "__name__", "stream_xml_consumers.absent")
        with pytest.raises(StreamXmlError, match="has a worker with no stream-xml, or an older one"):
            cluster.submit(refuse, "").result()
    assert all(worker.poll() is None for worker in dask.workers)


def test_a_cluster_over_tls_loses_its_workers_and_then_its_scheduler(tmp_path, monkeypatch):
    """One story, since each cluster takes seconds to start."""
    ca, certificate, key = certificates(tmp_path)
    flags = "--protocol", "tls", "--tls-ca-file", ca, "--tls-cert", certificate, "--tls-key", key
    import dask.config

    def tls(*files):
        names = (f"distributed.comm.tls.{name}" for name in ("ca-file", "client.cert", "client.key"))
        return dask.config.set(dict(zip(names, map(str, files), strict=True)))

    with closing(DaskCluster(tmp_path / "dask", *flags)) as own:
        address = own.add_workers(2).address
        with pytest.raises(UsageError, match="needs certificates"):
            Cluster(address)
        with tls(ca, tmp_path / "absent", key), pytest.raises(UsageError, match="cannot be used"):
            Cluster(address)
        (tmp_path / "other").mkdir()
        with tls(*certificates(tmp_path / "other")), pytest.raises(StreamXmlError, match="cannot be reached"):
            Cluster(address)

        with tls(ca, certificate, key), Cluster(address) as cluster:
            square = partial(die_once, tmp_path / "notes")
            assert [*cluster.map(square, [0, 1]), *cluster.map(square, [2, 3, 4])] == [0, 1, 4, 9, 16]
            begun = (tmp_path / "notes").read_text()
            assert [begun.count(number) for number in "012"] == [
                1,
                1,
                2,
            ]  # 3 and 4 may have been on their way
            until(lambda: sorted(str(each.poll()) for each in own.workers) == ["-9", "None"])

            monkeypatch.setattr(module, "PATIENCE", 1.5)
            waiting = cluster.submit(time.sleep, 3600)
            own.scheduler.send_signal(signal.SIGSTOP)
            assert "has stopped answering" in str(waiting.exception(PATIENCE))
            with pytest.raises(StreamXmlError, match="cannot be reached"):
                Cluster(address)
            for worker in own.workers:
                worker.kill()
            own.scheduler.send_signal(signal.SIGCONT)
            until(lambda: "Lost all workers" in own.log("scheduler"))
            monkeypatch.setattr(module, "PATIENCE", 3.0)  # a third of it is for connecting
            with pytest.raises(StreamXmlError, match="has had no workers"):
                Cluster(address)
