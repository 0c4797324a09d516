"""A Dask cluster as an executor. It needs the `cluster` extra."""

import asyncio
import logging
import operator
import pkgutil
import threading
import time
import warnings
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, nullcontext, suppress
from importlib.util import find_spec
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from stream_xml.errors import StreamXmlError, UsageError
from stream_xml.executors import using
from stream_xml_consumers.workers import tasks

_T = TypeVar("_T")

PATIENCE = 30.0  # seconds for which the scheduler may be silent, or have no workers
_MOST_TASKS = 2048  # that the scheduler is given at a time
_TLS_VARIABLES = [
    f"DASK_DISTRIBUTED__COMM__TLS__{name}" for name in ("CA_FILE", "CLIENT__CERT", "CLIENT__KEY")
]


class Cluster(Executor):
    """A function is sent once, with all that it holds, however many tasks call it.

    It goes as a task of its own and is not scattered, so the scheduler can send it again if a worker dies.
    """

    def __init__(self, address: str) -> None:
        _import_dask()
        self._name = f"The cluster at {address}"
        self._client: Any = None
        self._sent: WeakKeyDictionary[Callable[..., Any], Any] = WeakKeyDictionary()
        self._room = asyncio.Semaphore(_MOST_TASKS)
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)  # Dask abandons failed futures as it closes
        self._thread = threading.Thread(target=self._loop.run_forever, name="cluster", daemon=True)
        self._thread.start()
        try:
            self._start(self._connect(address)).result()
            self.submit(tasks.release).result()  # so that a user hears at once if it cannot serve
        except BaseException:
            self.shutdown()
            raise

    def submit(self, fn: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        assert not kwargs
        return self._start(self._run(fn, args))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Unfinished tasks are always given up."""
        if not self._loop.is_closed():
            self._start(self._close()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _start(self, coroutine: Coroutine[Any, Any, _T]) -> Future[_T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def _connect(self, address: str) -> None:
        from distributed import Client

        security = _security(address)
        self._client = Client(
            address, timeout=PATIENCE / 3, security=security, asynchronous=True, set_as_default=False
        )
        try:
            await asyncio.wait_for(self._client, PATIENCE)  # Dask's own limit leaves out the handshake
        except Exception as error:
            cause = str(error.__cause__ or error).rpartition(">: ")[2].rstrip(".") or "it does not answer"
            raise StreamXmlError(f"{self._name} cannot be reached: {cause}.") from None
        self._trouble = asyncio.create_task(self._watch())

    async def _watch(self) -> str:
        """Returns once the cluster cannot finish a task. Dask itself would wait for ever."""
        had_workers = time.monotonic()
        while True:
            try:
                state = await asyncio.wait_for(self._client.scheduler.identity(n_workers=0), PATIENCE)
            except Exception:
                return "has stopped answering"
            if state["n_workers"]:
                had_workers = time.monotonic()
            elif time.monotonic() - had_workers >= PATIENCE:
                return f"has had no workers for {PATIENCE:g} seconds"
            await asyncio.sleep(PATIENCE / 30)

    async def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._trouble.done():  # it may have passed, as during the hours before `train` rebuilds
            self._trouble = asyncio.create_task(self._watch())
        trouble = self._trouble
        async with self._room:
            if not trouble.done():
                outcome = asyncio.create_task(self._outcome(function, arguments))
                try:
                    await asyncio.wait([outcome, trouble], return_when=asyncio.FIRST_COMPLETED)
                    if outcome.done():
                        return tasks.result_of(outcome.result())
                finally:
                    outcome.cancel()
            raise StreamXmlError(f"{self._name} {trouble.result()}.")

    async def _outcome(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
        from dask.task_spec import Task
        from distributed import KilledWorker

        submit, same = self._client.submit, "Install the same release on every worker."
        body = None if function in self._sent else tasks.pickled(function)
        given = tasks.pickled(arguments)
        try:
            if body:
                self._sent[function] = submit(memoryview, body, pure=False)
                del body
            # By name, because a worker that cannot import what a task refers to would crash.
            run = Task(None, pkgutil.resolve_name, f"{tasks.__name__}:run")
            # As a producer it goes to any idle worker, and not only to the one that has the function.
            outcome: bytes | str = await submit(
                operator.call,
                run,
                tasks.release(),
                self._sent[function],
                given,
                pure=False,
                _data_producer=True,
            )
        except ImportError:
            raise StreamXmlError(
                f"{self._name} has a worker with no stream-xml, or an older one. {same}"
            ) from None
        except KilledWorker:
            raise StreamXmlError(
                f"{self._name} lost every worker that tried one task. They may need more memory."
            ) from None
        except Exception as error:
            raise StreamXmlError(f"{self._name} lost a task: {' '.join(str(error).split())}") from None
        if isinstance(outcome, str):
            raise StreamXmlError(
                f"{self._name} has a worker with {outcome}, and this is {tasks.release()}. {same}"
            )
        return outcome

    async def _close(self) -> None:
        self._sent.clear()
        if self._client:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), PATIENCE / 10)
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=PATIENCE / 10)


@contextmanager
def using_cluster(address: str | None) -> Iterator[None]:
    """Hands the library's heavy work to that cluster, if there is one."""
    with Cluster(address) if address else nullcontext() as cluster, using(cluster):
        yield


def require_dask() -> None:
    if not find_spec("distributed"):
        raise UsageError('A cluster needs an extra: in the checkout, run pip install ".[cluster]".')


def _import_dask() -> None:
    require_dask()
    import distributed  # noqa: F401

    # What matters of these is raised as an error, in one line.
    for name in "distributed", "distributed.client", "tornado.application":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")


def _security(address: str) -> Any:
    """The certificates are named in Dask's own configuration."""
    from distributed import Security

    security = Security()
    try:
        has_tls = bool(security.get_connection_args("client")["ssl_context"])
    except OSError as error:
        raise UsageError(
            f"The files in {', '.join(_TLS_VARIABLES)} cannot be used: {error.strerror or error}."
        ) from None
    if address.startswith("tls://") and not has_tls:
        raise UsageError(f"{address} needs certificates. Name their files in {', '.join(_TLS_VARIABLES)}.")
    return security
