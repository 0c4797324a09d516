"""Parallel work whose result does not depend on which thread or worker finishes first."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from stream_xml.cores import usable_cores
from stream_xml.executors import current_executor, using

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_MOST_THREADS = 16  # each takes memory of its own
_worker = threading.local()  # has `pool` on a thread that belongs to one


def cores() -> int:
    """How many threads a rebuild uses by default. scikit-learn sets the variable in its parallel jobs."""
    asked = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    limit = int(asked) if asked.isdecimal() else 0
    return min(usable_cores(), limit or _MOST_THREADS, _MOST_THREADS)


def map_tasks(work: Callable[[Shard], Result], shards: Iterable[Shard], threads: int) -> list[Result]:
    """Like `map_shards`, but on the executor that is in use, if there is one.

    So `work` is a `partial` of a module's function, changes none of its arguments, and may be run twice.
    A shard should be worth a tenth of a second or more.
    """
    if executor := current_executor():
        return list(executor.map(work, shards))
    return map_shards(work, shards, threads)


def stream_tasks(work: Callable[[Shard], Result], shards: Iterator[Shard], threads: int) -> Iterator[Result]:
    """Like `map_tasks`, but it does not wait. Threads take a few shards at a time, as results are wanted."""
    if executor := current_executor():
        return executor.map(work, shards)
    batches = iter(lambda: list(islice(shards, 4 * threads)), [])
    return chain.from_iterable(map_shards(work, batch, threads) for batch in batches)


def map_shards(work: Callable[[Shard], Result], shards: Iterable[Shard], threads: int) -> list[Result]:
    """Keeps the order of the shards. `work` should spend its time in kernels, which free the GIL.

    `work` may call this function in turn. The same threads then serve, so no more than `threads` ever run.
    """
    if threads == 1:
        return [work(shard) for shard in shards]
    work = partial(_run_using, current_executor(), work)
    if pool := getattr(_worker, "pool", None):
        return _run_in_pool(pool, [partial(work, shard) for shard in shards])
    executor: ThreadPoolExecutor = ThreadPoolExecutor(
        threads, initializer=lambda: setattr(_worker, "pool", executor)
    )
    with executor:
        return list(executor.map(work, shards))


def _run_using(executor: Executor | None, work: Callable[[Shard], Result], shard: Shard) -> Result:
    with using(executor):
        return work(shard)


def _run_in_pool(pool: ThreadPoolExecutor, jobs: list[Callable[[], Result]]) -> list[Result]:
    """Runs each job itself unless another thread has begun it, so that threads cannot all be waiting."""
    futures = [pool.submit(lambda place: jobs[place](), place) for place in range(len(jobs))]
    try:
        own = {place: jobs[place]() for place, future in enumerate(futures) if future.cancel()}
        return [own[place] if place in own else future.result() for place, future in enumerate(futures)]
    finally:
        jobs.clear()  # a cancelled future stays in the pool's queue, and would keep its job's arrays


def cut(count: int, pieces: int) -> list[range]:
    """Up to `pieces` ranges of nearly equal length.

    >>> cut(5, 2), cut(1, 3)
    ([range(0, 2), range(2, 5)], [range(0, 1)])
    """
    ranges = (range(count * piece // pieces, count * (piece + 1) // pieces) for piece in range(pieces))
    return [piece for piece in ranges if piece]
