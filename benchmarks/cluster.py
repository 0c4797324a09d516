"""A rebuild and the tagging of an archive, on Dask workers over TCP.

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
ARCHIVE = 1_000_000_000, 1_000_000  # documents in the archive of the arithmetic, and in each of its parts


class Work:
    """Each method does one job, here or on a cluster, and returns a digest of its result."""

    def __init__(self, data: DataSet, folder: Path, store: Path | None, parts: int, documents: int) -> None:
        self.folder, self.store, self.documents = folder, store or folder / "model", parts * documents
        if not self.store.exists():
            run("train", data.folder / "train.jsonl.gz", "--model", self.store, "--complete")
        self._learner = load_learner(str(self.store))
        (folder / "archive").mkdir()
        rows = ({"id": number, "text": row["text"]} for number, row in enumerate(cycle(data.test)))
        for part in range(parts):
            table = pyarrow.Table.from_pylist([*islice(rows, documents)])
            pyarrow.parquet.write_table(table, folder / "archive" / f"part-{part}.parquet")

    def rebuild(self, address: str | None) -> str:
        """On one thread of its own, as the service does by default."""
        with using_cluster(address) if address else nullcontext():
            parts = self._learner.rebuild(1).to_parts()
        return hashlib.sha256(b"".join(map(pack, parts.values()))).hexdigest()

    def tag(self, address: str | None) -> str:
        with tempfile.TemporaryDirectory(dir=self.folder) as output:
            flags = ["--cluster", address] if address else []
            run("predict", self.folder / "archive", "--model", self.store, "--output", output, *flags)
            files = sorted(Path(output).glob("*.jsonl"))
            self.written = sum(file.stat().st_size for file in files)
            return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def timed(job: Callable[[str | None], str], address: str) -> tuple[float, str]:
    start = time.perf_counter()
    result = job(address)
    return time.perf_counter() - start, result


def kill_when_busy(process: int, seconds: float) -> None:
    """Once it has worked for so long."""
    worker = psutil.Process(process)
    start = worker.cpu_times().user
    while worker.cpu_times().user < start + seconds:
        time.sleep(0.05)
    worker.kill()


def scaling(work: Work, runs: int) -> Iterator[list[str]]:
    for name, job in ("a rebuild", work.rebuild), (f"tagging {work.documents:,} documents", work.tag):
        local, seconds, results = job(None), [], set()
        with closing(DaskCluster(work.folder / job.__name__)) as cluster:
            for _ in range(2):
                cluster.add_workers()
                job(cluster.address)  # the new worker imports its code, and loads the kernels
                times, digests = zip(*(timed(job, cluster.address) for _ in range(runs)), strict=True)
                seconds.append(median(times))
                results.update(digests)
            victim = cluster.workers[0]
            threading.Thread(target=kill_when_busy, args=(victim.pid, seconds[1] / 4), daemon=True).start()
            killed, result = timed(job, cluster.address)
            assert victim.poll() == -9, "The job ended before its worker was killed."
        one, two = seconds
        same = ("yes" if digests == {local} else "NO" for digests in (results, {result}))
        yield [name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{killed:.1f}", *same]


class Stage(NamedTuple):
    """Tasks that may run side by side."""

    shared: int  # bytes that all of them need
    own: list[int]  # bytes of each one's arguments and result
    seconds: list[float]

    def on(self, workers: int) -> float:
        """All crosses the scheduler's link twice. The workers that have what is shared then double."""
        ends = [0.0] * min(workers, len(self.seconds))
        for seconds in self.seconds:
            heapq.heapreplace(ends, ends[0] + seconds)
        return max(ends) + (self.shared * (2 + (len(ends) - 1).bit_length()) + 2 * sum(self.own)) / LINK


class Meter(Executor):
    """Runs each task at once, on copies, and notes what a worker would have spent on it."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self._function = self._copy = None
        self._starts_stage = True

    def map(self, fn, *iterables, **_):
        self._starts_stage = True
        return super().map(fn, *iterables)

    def submit(self, fn, /, *arguments):
        body, given = b"" if fn is self._function else pickled(fn), pickled(arguments)
        if self._starts_stage:
            self.stages.append(Stage(len(body), [], []))
        self._starts_stage, start = False, time.process_time()
        if body:
            self._function, self._copy = fn, pickle.loads(body)
        with using(None):
            outcome = pickled(self._copy(*pickle.loads(given)))
        self.stages[-1].seconds.append(time.process_time() - start)
        self.stages[-1].own.append(len(given) + len(outcome))
        future = Future()
        future.set_result(pickle.loads(outcome))
        return future


def metered(job: Callable[[str | None], str]) -> tuple[float, list[Stage]]:
    """The CPU-seconds that stay with the caller, and the stages that do not."""
    meter, start = Meter(), time.process_time()
    with using(meter), patch("stream_xml_consumers.workers.pool.Pool", lambda _: meter):
        job(None)
    return time.process_time() - start - sum(sum(stage.seconds) for stage in meter.stages), meter.stages


def arithmetic(work: Work) -> None:
    def row(name: str, serial: float, stages: list[Stage]) -> list[str]:
        alone, *times = (serial + sum(stage.on(count) for stage in stages) for count in (1, *WORKERS))
        moved = sum(stage.shared for stage in stages), sum(sum(stage.own) for stage in stages)
        tasks = sum(len(stage.seconds) for stage in stages)
        figures = [
            rounded(alone),
            f"{serial / alone:.1%}",
            f"{tasks:,}",
            *(f"{size / 1e6:,.1f}" for size in moved),
        ]
        return [name, *figures, *(f"{alone / seconds:.1f}" for seconds in times)]

    rebuilding, (serial, [stage]) = metered(work.rebuild), metered(work.tag)
    rate, parts = work.documents / sum(stage.seconds), ARCHIVE[0] // ARCHIVE[1]
    large = Stage(stage.shared, stage.own[:1] * parts, [ARCHIVE[1] / rate] * parts)
    print_table(
        [
            "measured, and then arithmetic",
            "CPU-seconds",
            "serial share",
            "tasks",
            "MB that tasks share",
            "MB of arguments and results",
            *(f"times as fast on {count} workers" for count in WORKERS),
        ],
        [
            row("a rebuild", *rebuilding),
            row(f"tagging {work.documents:,} documents", serial, [stage]),
            row(f"tagging {ARCHIVE[0]:,} in {parts:,} parts, extrapolated", serial, [large]),
        ],
    )
    read = sum(file.stat().st_size for file in (work.folder / "archive").iterdir())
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
    parser.add_argument("--parts", type=int, default=32, help="of the archive (default: 32)")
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
