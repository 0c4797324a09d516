"""A rebuild and the tagging of a dataset, on Dask workers over TCP.

scaling     the time on one worker and on two, and whether a killed worker changes the result
arithmetic  the serial share and the bytes moved, and what they predict for more workers
"""

import argparse
import hashlib
import heapq
import pickle
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing, nullcontext
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import psutil
import pyarrow.parquet

from benchmarks.datasets import DataSet
from benchmarks.reporting import parser_for, print_table, rounded
from benchmarks.running import apart, run
from stream_xml.executors import using
from stream_xml.snapshots.packing import pack
from stream_xml_consumers.cli.stored import load_learner
from stream_xml_consumers.workers.cluster import using_cluster
from stream_xml_consumers.workers.tasks import pickled
from tests.consumers.dask_cluster import DaskCluster

LINK = 1.25e9  # bytes a second, on a network of 10 Gbit/s
WORKERS = 2, 16, 128
DATASET = 1_000_000_000, 1_000_000  # documents in the dataset of the arithmetic, and in each of its parts


class Work:
    """Each method does one job, here or on a cluster, and returns a digest of its result."""

    def __init__(self, data: DataSet, folder: Path, store: Path | None, parts: int, documents: int) -> None:
        self.folder, self.store, self.documents = folder, store or folder / "model", parts * documents
        if not self.store.exists():
            run("train", data.folder / "train.jsonl.gz", "--model", self.store, "--complete")
        self._learner = load_learner(str(self.store))
        (folder / "dataset").mkdir()
        rows = ({"id": number, "text": row["text"]} for number, row in enumerate(cycle(data.test)))
        for part in range(parts):
            table = pyarrow.Table.from_pylist([*islice(rows, documents)])
            pyarrow.parquet.write_table(table, folder / "dataset" / f"part-{part}.parquet")

    def rebuild(self, address: str | None) -> str:
        """On one thread of its own, as the service does by default."""
        with using_cluster(address) if address else nullcontext():
            parts = self._learner.rebuild(1).to_parts()
        return hashlib.sha256(b"".join(map(pack, parts.values()))).hexdigest()

    def tag(self, address: str | None) -> str:
        with tempfile.TemporaryDirectory(dir=self.folder) as output:
            flags = ["--cluster", address] if address else []
            run("predict", self.folder / "dataset", "--model", self.store, "--output", output, *flags)
            files = sorted(Path(output).glob("*.jsonl"))
            self.written = sum(file.stat().st_size for file in files)
            return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def timed(job: Callable[[str | None], str], address: str) -> tuple[float, str]:
    start = time.perf_counter()
    result = job(address)
    return time.perf_counter() - start, result


def kill_when_busy(worker: psutil.Process, seconds: float) -> None:
    """Once it has worked for so long."""
    start = worker.cpu_times().user
    while worker.cpu_times().user < start + seconds:
        time.sleep(0.01)
    worker.kill()


def scaling(work: Work, runs: int) -> Iterator[list[str]]:
    for name, job in ("a rebuild", work.rebuild), (f"tagging {work.documents:,} documents", work.tag):
        local, seconds, results = job(None), [], set()
        with closing(DaskCluster(work.folder / job.__name__)) as cluster:
            for _ in range(2):
                victim = cluster.add_workers().workers[-1]
                job(cluster.address)  # the new worker imports its code, and loads the kernels
                newest = psutil.Process(victim.pid)
                before = newest.cpu_times().user
                times, digests = zip(*(timed(job, cluster.address) for _ in range(runs)), strict=True)
                seconds.append(median(times))
                results.update(digests)
            usual = (newest.cpu_times().user - before) / runs
            threading.Thread(target=kill_when_busy, args=(newest, usual / 4), daemon=True).start()
            killed, result = timed(job, cluster.address)
            assert victim.poll() == -9, "The job ended before its worker was killed."
        one, two = seconds
        same = ("yes" if digests == {local} else "NO" for digests in (results, {result}))
        yield [name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{killed:.1f}", *same]


class Task(NamedTuple):
    shared: int  # bytes of its function, if it is the first to call that
    own: int  # bytes of its arguments and its result
    seconds: float


class Step(NamedTuple):
    """The caller works for some CPU-seconds. Then it hands a task over, or waits for one."""

    seconds: float
    task: int
    waits: bool


class Meter(Executor):
    """Runs each task at once, on copies, and notes what the caller and a worker would each have done."""

    def __init__(self) -> None:
        self.tasks: list[Task] = []
        self.steps: list[Step] = []
        self._function = self._copy = None
        self._since = time.process_time()

    def submit(self, fn, /, *arguments):
        body, given, number = (
            b"" if fn is self._function else pickled(fn),
            pickled(arguments),
            len(self.tasks),
        )
        self.note(number, waits=False)
        if body:
            self._function, self._copy = fn, pickle.loads(body)
        with using(None):
            outcome = pickled(self._copy(*pickle.loads(given)))
        self.tasks.append(Task(len(body), len(given) + len(outcome), time.process_time() - self._since))
        self._since, future = time.process_time(), Future()
        future.set_result(None)
        future.result = lambda *_: self.note(number, waits=True) or pickle.loads(outcome)
        return future

    def note(self, task: int, waits: bool) -> None:
        self.steps.append(Step(time.process_time() - self._since, task, waits))
        self._since = time.process_time()


def metered(job: Callable[[str | None], str]) -> tuple[list[Task], list[Step]]:
    meter = Meter()
    with using(meter), patch("stream_xml_consumers.workers.pool.Pool", lambda _: meter):
        job(None)
    meter.note(0, waits=True)
    return meter.tasks, meter.steps


def seconds_on(workers: int, tasks: list[Task], steps: list[Step]) -> float:
    """A task goes to the first free worker. Every byte crosses the scheduler's link twice, and then the
    workers that have a function double in number with each further copy."""
    clock, ready, free, ends = 0.0, 0.0, [0.0] * workers, {}
    for seconds, number, waits in steps:
        clock, task = clock + seconds, tasks[number]
        if waits:
            clock = max(clock, ends[number])
            continue
        ready = max(ready, clock) + (task.shared * (2 + (workers - 1).bit_length()) + 2 * task.own) / LINK
        ends[number] = max(free[0], ready) + task.seconds
        heapq.heapreplace(free, ends[number])
    return clock


def arithmetic(work: Work) -> None:
    def row(name: str, tasks: list[Task], steps: list[Step]) -> list[str]:
        serial, (shared, own, parallel) = (
            sum(step.seconds for step in steps),
            map(sum, zip(*tasks, strict=True)),
        )
        alone, *times = (seconds_on(count, tasks, steps) for count in (1, *WORKERS))
        figures = [rounded(serial + parallel), f"{serial / (serial + parallel):.1%}", f"{len(tasks):,}"]
        moved = f"{shared / 1e6:,.0f}", f"{own / 1e6:,.1f}"
        return [name, *figures, *moved, *(f"{alone / seconds:.1f}" for seconds in times)]

    rebuilding, (tasks, steps) = metered(work.rebuild), metered(work.tag)
    rate = work.documents / len(tasks) / median(task.seconds for task in tasks)  # the first loads the model
    parts = DATASET[0] // DATASET[1]
    large = [Task(tasks[0].shared * (not part), tasks[0].own, DATASET[1] / rate) for part in range(parts)]
    serial = sum(step.seconds for step in steps)
    longer = [Step(serial / 2 / parts, part, waits) for waits in (False, True) for part in range(parts)]
    print_table(
        [
            "measured, and then arithmetic",
            "CPU-seconds",
            "serial share",
            "tasks",
            "MB that tasks share",
            "MB of arguments and results",
            *(f"times one worker, on {count}" for count in WORKERS),
        ],
        [
            row("a rebuild", *rebuilding),
            row(f"tagging {work.documents:,} documents", tasks, steps),
            row(f"tagging {DATASET[0]:,} in {parts:,} parts, extrapolated", large, longer),
        ],
    )
    read = sum(file.stat().st_size for file in (work.folder / "dataset").iterdir())
    flows = (rounded(size / work.documents) for size in (read, work.written))
    print_table(
        [
            "documents a second on one worker",
            "workers for a million a second",
            "MB a second read",
            "MB a second written",
        ],
        [[rounded(rate), rounded(1e6 / rate), *flows]],
    )


def main() -> None:
    parser = parser_for(__doc__, ("scaling", "arithmetic"))
    parser.add_argument("--set", default="wordnet", help="a set of texts (default: wordnet)")
    parser.add_argument("--model", type=Path, help="a store to train only if it is missing, and to keep")
    parser.add_argument("--parts", type=int, default=32, help="of the dataset (default: 32)")
    parser.add_argument("--documents", type=int, default=8000, help="in each part (default: 8,000)")
    apart(measure, parser.parse_args())


def measure(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = DataSet(arguments.data / arguments.set)
        work = Work(data, Path(folder), arguments.model, arguments.parts, arguments.documents)
        if "scaling" in arguments.tables:
            headings = ["seconds on one worker", "on two", "times as fast", "on two, with one killed"]
            checks = ["the local result", "the same with one killed"]
            print_table([arguments.set, *headings, *checks], scaling(work, arguments.seeds))
        if "arithmetic" in arguments.tables:
            arithmetic(work)


if __name__ == "__main__":
    main()
