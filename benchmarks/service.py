"""The service on Apache Kafka: its rates, latency and memory. It starts a broker of its own, and needs Linux.

The table `endurance` sends ten million events with ever new words and ids, to show that memory stays level.
"""

import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path
from shutil import copytree

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.datasets import DataSet
from benchmarks.reporting import parser_for, print_table, rounded
from tests.consumers.rig import CLIENTS, PATIENCE, Broker, Site

NEVER, HOUR = 10**9, 3600
FULL = 190_000  # events, which nearly fill the retained documents
RATE = 2000  # events a second, for the latency
CPU_SECONDS = "process_cpu_seconds_total"
STEADY = {"learner.shed_replay_at": NEVER, "learner.shed_unlabelled_at": NEVER, "rebuild.after_labels": NEVER}
FLAT_OUT = {**STEADY, "model.scorer": "linear", "learner.shed_replay_at": 0}
PROCESSES = [
    ("`all`, with defaults", "auto", STEADY),
    ("`learner`, with defaults", "auto", {**STEADY, "role": "learner"}),
    ("`predictor`, with defaults", "auto", {"role": "predictor"}),
    ("`all`, with the `linear` scorer and no replay", "linear", FLAT_OUT),
    ("`predictor`, with the `linear` scorer", "linear", {"role": "predictor"}),
]


def stream(data, new_words=False):
    """A set's texts under ever new ids, a tenth of them labelled."""
    chance = random.Random(0)
    for number in count():
        row = chance.choice(data.train)
        event = {"text": f"{row['text']} w{number:x}" if new_words else row["text"]}
        if chance.random() < 0.1:
            event["labels"] = row["labels"]
        yield b"%d" % number, msgspec.json.encode(event)


def send(site, events, total):
    for start in range(0, total, 50_000):
        site.send(islice(events, min(50_000, total - start)))


def mebibytes(pid, field="VmRSS:"):
    """The resident memory of a process and its children."""
    with suppress(OSError, IndexError):  # it has just ended
        own = int(Path(f"/proc/{pid}/status").read_text().partition(field)[2].split()[0]) / 1024
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(mebibytes(child, field) for child in children)
    return 0


def relay(site, total):
    command = [sys.executable, "-m", "benchmarks.relay", site.broker.address, site.events, site.predictions]
    return subprocess.Popen([*command, str(total)], stdout=subprocess.PIPE)


def rates(site, data, arguments):
    """Each kind of process works off the same backlog, starting from a model that `train` made."""
    total, events, file = arguments.events or 150_000, stream(data), Path(f"{site.store}.jsonl")
    file.write_bytes(b"\n".join(value for _, value in islice(events, min(15_000, total))))
    for scorer in "auto", "linear":
        flags = "--model", f"{site.store}-{scorer}", "--scorer", scorer
        site.run("train", file, *flags, timeout=HOUR).check_returncode()
    send(site.create(partitions=4), events, total)

    def work_off(scorer, settings):
        name = secrets.token_hex(4)
        store = copytree(f"{site.store}-{scorer}", f"{site.store}-{name}")
        served = site.serve({"kafka.group": name, "model.store": store, **settings})
        counter = "predictions_total" if settings.get("role") == "predictor" else "events_total"
        readings = []
        for goal in 1, total:  # from its first batch, so that starting does not count
            served.reaches(counter, goal, HOUR)
            readings.append([served.metric(counter), served.metric(CPU_SECONDS)])
        served.stop()
        done, seconds = np.diff(readings, axis=0)[0]
        return done / seconds

    def rows():
        bare = np.median([float(relay(site, total).communicate()[0]) for _ in range(arguments.seeds)])
        yield ["a bare relay", rounded(bare), ""]
        for title, scorer, settings in PROCESSES:
            rate = np.median([work_off(scorer, settings) for _ in range(arguments.seeds)])
            yield [title, rounded(rate), f"{rate / bare:.0%}"]

    print_table(["process", "events a CPU-second", "share of the relay's rate"], rows())


def latency(site, data, arguments):
    """From a producer's call until a consumer has the prediction, through snapshots and rebuilds."""
    total, events = arguments.events or 60 * RATE, stream(data)
    full = arguments.events or FULL
    bare = Site(site.broker, Path(site.store).parent).create()
    process = relay(bare, total)
    try:
        rows = [["a bare relay", *delays_of(bare, process, stream(data), 0, total)]]
    finally:
        process.kill()
    send(site.create(), events, full)
    site.serve({**FLAT_OUT, "role": "learner"}).reaches("events_total", full, HOUR).stop()
    served = site.serve({"model.scorer": "auto"}).ready()
    rows.append(["`all`, with defaults", *delays_of(site, served.process, events, full, total)])
    print_table([f"at {RATE:,} events a second", "median latency", "99th percentile", "longest"], rows)


def delays_of(site, process, events, first, total):
    producer, due, delays = site.broker.producer(**{"linger.ms": 1}), [], {}
    with closing(Consumer({"bootstrap.servers": site.broker.address, "group.id": "latency"})) as consumer:
        consumer.assign([TopicPartition(site.predictions, 0, 0)])
        producer.list_topics(site.events)
        consumer.poll(2)
        started = time.monotonic()
        while len(delays) < total:
            if process.poll() is not None or time.monotonic() - started > total / RATE + PATIENCE:
                raise SystemExit(f"Only {len(delays):,} of {total:,} came out.")
            while len(due) < min(total, (time.monotonic() - started) * RATE):
                key, value = next(events)
                producer.produce(site.events, value, key)
                due.append(started + len(due) / RATE)  # not when it was sent, so that a stall here counts
            producer.poll(0)
            for message in consumer.consume(1000, 0.002):
                delays.setdefault(message.key(), time.monotonic() - due[int(message.key()) - first])
    return [f"{delay:,.0f} ms" for delay in np.percentile(list(delays.values()), [50, 99, 100]) * 1000]


def memory(site, data, arguments):
    """A learner reads until it retains all that it may, and rebuilds. Then a predictor loads its model."""
    total = arguments.events or FULL + 30_000
    send(site.create(), stream(data), total)
    learner, readings = site.serve({**STEADY, "learner.shed_replay_at": 0}).ready(), []

    def has_rebuilt():
        readings.append(mebibytes(learner.process.pid))
        return learner.metric("rebuilds_total") > before

    before = learner.reaches("events_total", total, HOUR).metric("rebuilds_total")
    site.run("model", "rebuild", "--model", site.store).check_returncode()
    learner.wait_for(has_rebuilt, "a rebuild", HOUR)
    retained, after = learner.metric("retained_documents"), mebibytes(learner.process.pid)
    peak = max([*readings, mebibytes(learner.process.pid, "VmHWM:")])
    learner.stop()
    predictor = mebibytes(site.serve({"role": "predictor"}).ready().process.pid, "VmHWM:")
    stored = sum(file.stat().st_size for file in Path(site.store).rglob("*") if file.is_file()) / 2**20
    print_table(
        ["texts", "retained documents", "learner", "its peak, in a rebuild", "predictor", "store"],
        [
            [
                data.folder.name,
                f"{retained:,.0f}",
                *(f"{n:,.0f} MiB" for n in (after, peak, predictor, stored)),
            ]
        ],
    )


def endurance(site, data, arguments):
    tenth, events = (arguments.events or 10_000_000) // 10, stream(data, new_words=True)
    served = site.create(partitions=4).serve(FLAT_OUT).ready()

    def row(total):
        send(site, events, tenth)
        served.reaches("events_total", total, HOUR)
        return [f"{total:,}", f"{mebibytes(served.process.pid):,.0f}"]

    print_table(["events", "MiB"], map(row, range(tenth, 11 * tenth, tenth)))


TABLES = {table.__name__: table for table in (rates, latency, memory, endurance)}


def main():
    parser = parser_for(__doc__, TABLES)
    parser.add_argument("--set", default="clinc150", help="a set with one label a text (default: clinc150)")
    parser.add_argument("--client", choices=CLIENTS, default=CLIENTS[0])
    parser.add_argument("--events", type=int, help="in place of each table's own number")
    arguments = parser.parse_args()
    os.environ.setdefault("KAFKA_JAVA_OPTIONS", "-Xmx1g")
    with tempfile.TemporaryDirectory() as folder, closing(Broker(f"{folder}/kafka", secure=False)) as broker:
        broker.start()
        for name in arguments.tables:
            with closing(Site(broker, folder, arguments.client)) as site:
                TABLES[name](site, DataSet(arguments.data / arguments.set), arguments)


if __name__ == "__main__":
    main()
