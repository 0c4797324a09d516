"""The rebuilder port: a process for each rebuild, so that neither its time nor its end is the learner's."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

from stream_xml.errors import StreamXmlError
from stream_xml.events.types import Event
from stream_xml.features.featurizer import Featurizer
from stream_xml.learner.distilling import Distillation
from stream_xml.rebuild.inputs import RebuildInput
from stream_xml.rebuild.result import Rebuilt
from stream_xml_consumers.workers.cluster import require_dask

WORKER = "stream_xml_consumers.workers.main"
_KILLED = -9  # by SIGKILL, for which Windows has no name


class Job(Protocol):
    def run(self) -> object:
        """Its result is no dict. Text is the cause of a failure."""


class ProcessRebuilder:
    def __init__(self, threads: int, megabytes: int, cluster: str | None = None) -> None:
        self._command = [sys.executable, "-P", "-m", WORKER, str(threads), str(megabytes)]
        if cluster:
            require_dask()  # now, and not at each rebuild
            self._command.append(cluster)
        self._environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, given: RebuildInput) -> Future[Rebuilt]:
        return self._start(given)

    def distill(self, given: Distillation) -> Future[Featurizer]:
        return self._start(given)

    def run(self, job: Job) -> Future[Any]:
        return self._start(job)

    def _start(self, given: RebuildInput | Job) -> Future[Any]:
        result: Future[Any] = Future()
        try:
            # A group of its own: Ctrl-C is for the service, which ends the worker itself.
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                process_group=0,
            )
        except OSError as error:
            result.set_exception(StreamXmlError(f"Its process could not be started: {error.strerror}."))
        else:
            # In a list, so that the thread can let go of it once it is sent.
            threading.Thread(
                target=_exchange, args=(self.process, [given], result), name="rebuild", daemon=True
            ).start()
        return result

    def cancel(self) -> None:
        if self.process:
            self.process.kill()


def _exchange(process: subprocess.Popen[bytes], inputs: list[object], result: Future[Any]) -> None:
    assert process.stdin
    assert process.stdout
    try:
        with suppress(BrokenPipeError):  # it may still have said why it stopped reading
            pickle.dump(inputs.pop(), process.stdin, protocol=5)
            process.stdin.flush()
        try:
            reply = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            reply = _cause_of_death(process.wait())
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.stdout.close()
            process.wait()
        if isinstance(reply, str):
            raise StreamXmlError(reply)
        if isinstance(reply, Featurizer):
            reply([Event(text="warm")])
        if not isinstance(reply, dict):
            result.set_result(reply)
            return
        rebuilt = Rebuilt.from_parts(reply)
        del reply  # the scorers have their own copies
        rebuilt.warm_up()
        result.set_result(rebuilt)
    except Exception as error:
        result.set_exception(error)


def _cause_of_death(status: int) -> str:
    if status == _KILLED:
        return "Its process was killed, perhaps for lack of memory."
    return f"Its process ended with status {status}."
