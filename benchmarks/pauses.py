"""A full learner's memory, and how long it keeps the service's loop from reading. It needs Linux.

The events are a set's texts under ever new ids, a tenth of them labelled. They come ten at a time, as they do
at 2,000 a second. There is a checkpoint after each tenth of the documents that it retains.
"""

import os
import random
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from benchmarks.datasets import DataSet
from benchmarks.reporting import parser_for, print_table
from benchmarks.running import apart
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.outcome import Shed
from stream_xml.settings import Settings
from stream_xml_consumers.service.interpreter import shorten_pauses, warm_up

KINDS = "a batch", "a batch that evicts", "a checkpoint", "the start of a rebuild"
BATCH, FILLING_BATCH = 10, 1000


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Stream:
    def __init__(self, folder: Path, retained: int) -> None:
        self.rows, self.chance, self.count, self.text = DataSet(folder).train, random.Random(0), 0, 0
        self.learner = Learner(Settings(retained_documents=retained, retained_megabytes=100_000))
        self.longest: dict[str, float] = defaultdict(float)

    def process(self, size: int, shed: Shed) -> float:
        events, numbers = [], range(self.count, self.count + size)
        for number, row in zip(numbers, self.chance.choices(self.rows, k=size), strict=True):
            labels = row["labels"] if self.chance.random() < 0.1 else None
            events.append(Event(f"d{number}", row["text"].encode().decode(), labels=labels, ts=1e9 + number))
            self.text += len(row["text"].encode())
        self.count += size
        origins, request = [["events", 0, n] for n in numbers], None if shed else Request()
        return timed(lambda: self.learner.process(events, origins, request=request, shed=shed))

    def fill(self, count: int) -> None:
        while self.count < count:
            self.process(min(FILLING_BATCH, count - self.count), Shed.REPLAY)

    def note(self, kind: str, seconds: float) -> None:
        self.longest[kind] = max(self.longest[kind], seconds)

    def checkpoint(self) -> None:
        self.learner.calibrate()
        self.learner.to_parts()


def timed(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def bytes_each(folder: Path, retained: int) -> float:
    """Of the second half of the documents, since the first also fills the tables of fixed size."""
    stream = Stream(folder, retained)
    stream.fill(retained // 2)
    before = resident() - stream.text
    stream.fill(retained)
    return (resident() - stream.text - before) / (retained - retained // 2)


def pauses(folder: Path, retained: int) -> list[float]:
    shorten_pauses()
    stream = Stream(folder, retained)
    learner = stream.learner
    warm_up(learner)
    for tenths in range(1, 10):
        stream.fill(retained * tenths // 10)
        stream.checkpoint()
    stream.process(BATCH, Shed.NOTHING)  # the first with replay counts all that has come so far
    learner.rebuild_input()
    while stream.count < retained * 1.2:
        evicted, seconds = learner.evicted, stream.process(BATCH, Shed.NOTHING)
        stream.note(KINDS[learner.evicted > evicted], seconds)
        if stream.count % (retained // 10) < BATCH:
            stream.note(KINDS[2], timed(stream.checkpoint))
            stream.note(KINDS[3], timed(learner.rebuild_input))
    return [stream.longest[kind] for kind in KINDS]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--set", default="clinc150", help="a set with one label a text (default: clinc150)")
    parser.add_argument("--retained", type=int, nargs="+", default=[200_000, 1_000_000])
    arguments = parser.parse_args()
    folder = arguments.data / arguments.set
    rows = (
        [
            f"{retained:,}",
            f"{apart(bytes_each, folder, retained):,.0f}",
            *(f"{1000 * seconds:,.0f} ms" for seconds in apart(pauses, folder, retained)),
        ]
        for retained in arguments.retained
    )
    print_table(["retained documents", "bytes for each, beyond its text", *KINDS], rows)


if __name__ == "__main__":
    main()
