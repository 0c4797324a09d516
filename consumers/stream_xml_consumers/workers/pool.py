"""Processes on this machine as an executor. In the standard one, a process that dies fails every task."""

import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from stream_xml.errors import StreamXmlError
from stream_xml_consumers.workers import tasks

_T = TypeVar("_T")
_TRIES = 3


class Pool(ThreadPoolExecutor):
    """Each thread has a process, which is sent a function once for a run of tasks that call it."""

    def __init__(self, processes: int) -> None:
        super().__init__(processes, "pool")
        self._processes: dict[int, _Process] = {}  # by thread
        self._pickled = lru_cache(1)(tasks.pickled)  # one copy, for all the processes
        self._lock = threading.Lock()
        self._is_ending = False

    def submit(self, fn: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        assert not kwargs
        return super().submit(self._run, fn, args)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Unfinished tasks are always given up."""
        with self._lock:
            self._is_ending = True
            for process in self._processes.values():
                process.kill()
        super().shutdown(cancel_futures=True)
        while self._processes:
            self._processes.popitem()[1].end()

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        thread = threading.get_ident()
        for _ in range(_TRIES):
            with self._lock:
                if self._is_ending:
                    break
                process = self._processes[thread] = self._processes.get(thread) or _Process()
                body = self._pickled(function)
            if outcome := process.run(body, arguments):
                return tasks.result_of(outcome)
            with self._lock:
                self._processes.pop(thread).end()
        raise StreamXmlError(f"{_TRIES} processes died on one task. Fewer --workers would need less memory.")


class _Process(subprocess.Popen[bytes]):
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp()  # a task that is cut short would leave documents behind
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        # A group of its own: Ctrl-C is for the command, which ends its workers itself.
        command, pipe = [sys.executable, "-P", "-m", __name__, self._scratch], subprocess.PIPE
        super().__init__(command, stdin=pipe, stdout=pipe, env=environment, process_group=0)
        self._function: bytes | None = None

    def run(self, function: bytes, arguments: tuple[Any, ...]) -> bytes | None:
        """None if the process has died."""
        assert self.stdin
        assert self.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            new, self._function = None if function is self._function else function, function
            pickle.dump((new, tasks.pickled(arguments)), self.stdin)
            self.stdin.flush()
            return bytes(pickle.load(self.stdout))
        return None

    def end(self) -> None:
        self.kill()
        with suppress(BrokenPipeError):
            self.__exit__(None, None, None)
        shutil.rmtree(self._scratch, ignore_errors=True)


def _serve(scratch: str) -> None:
    tempfile.tempdir = scratch
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get into an outcome
    given: queue.SimpleQueue[tuple[bytes | None, bytes]] = queue.SimpleQueue()

    def read() -> None:
        """On a thread, so that the end of the command also ends a task that is under way."""
        try:
            while True:
                given.put(pickle.load(sys.stdin.buffer))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    function = memoryview(b"")
    while True:
        new, arguments = given.get()
        function = memoryview(new) if new else function
        pickle.dump(tasks.run(tasks.release(), function, arguments), outcomes)
        outcomes.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
