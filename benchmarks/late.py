"""Late labels and a busy topic, on Apache Kafka. It starts a broker of its own, and needs Linux.

Below 20 million documents, the limits on the backlog and on retained documents shrink in proportion.
"""

import os
import random
import signal
import tempfile
import time
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.datasets import DataSet
from benchmarks.reporting import parser_for, print_table, rounded
from benchmarks.service import CPU_SECONDS, HOUR, RATE, send
from stream_xml.settings import Settings
from stream_xml.snapshots import Store
from stream_xml_consumers.config.schema import LearnerConfig
from stream_xml_consumers.core.restoring import checkpoint_of
from tests.consumers.rig import CLIENTS, PATIENCE, Broker, Site

FULL_SIZE, PARTITIONS = 20_000_000, 4
LATE_RATE = 1200  # labels a second, beside the documents


class Stream:
    """A set's texts under ever new ids. A document's label follows from its number, so it can come late."""

    def __init__(self, data):
        rows = random.Random(0).sample(data.train, len(data.train))
        self._unlabelled, self._labelled, self._labels = (
            [msgspec.json.encode({name: row[name] for name in names}) for row in rows]
            for names in (["text"], ["text", "labels"], ["labels"])
        )

    def documents(self, labelled=0.0, start=0):
        chance = random.Random(1)
        for number in count(start):
            values = self._labelled if chance.random() < labelled else self._unlabelled
            yield b"%d" % number, values[number % len(values)]

    def labels(self, documents, total):
        """For so many different documents, from the whole span and in no order."""
        for number in random.Random(2).sample(range(documents), total):
            yield b"%d" % number, self._labels[number % len(self._labels)]


def learner_settings(documents):
    share, own = min(documents / FULL_SIZE, 1), LearnerConfig()
    return {
        "role": "learner",
        "learner.shed_replay_at": int(share * own.shed_replay_at),
        "learner.shed_unlabelled_at": int(share * own.shed_unlabelled_at),
        "model.retained_documents": max(int(share * Settings().retained_documents), 1000),
    }


def mebibytes(served):
    """Without its rebuilds' process."""
    return (
        int(Path(f"/proc/{served.process.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024
    )


def exactness(site, stream, arguments):
    """The documents, and then labels for 1% of them. The learner is killed three times on the way."""
    documents, labels = arguments.documents, arguments.documents // 100
    send(site.create(PARTITIONS), stream.documents(), documents)
    settings = {**learner_settings(documents), "learner.checkpoint_seconds": 5}
    site.serve(settings).ready().reaches("events_total", documents // 5, HOUR).end(signal.SIGKILL)

    served, before, memory = site.serve(settings).ready(), site.ledger().read, []
    for share in 0.4, 0.6, 0.8, 1:
        served.wait_for(
            lambda share=share: served.metric("events_total") + before >= share * documents, "", HOUR
        )
        memory.append(mebibytes(served))
    served.stop()

    send(site, stream.labels(documents, labels), labels)
    for _ in range(2):
        site.serve(settings).ready().reaches("recalled_documents_total", labels // 4, HOUR).end(
            signal.SIGKILL
        )
    served = site.serve(settings).ready()

    def is_done():
        ledger = site.ledger()
        return ledger.learned + ledger.shed + ledger.duplicates + ledger.dead_letters >= documents + labels

    served.wait_for(is_done, "the labels", HOUR)
    memory.append(mebibytes(served))
    served.stop()

    learner, ledger, _ = Store(site.store).restore(checkpoint_of)
    stored = sum(file.stat().st_size for file in Path(site.store, "archive").iterdir())
    counts = (
        documents,
        labels,
        learner.arrivals,
        ledger.dead_letters,
        ledger.read - ledger.learned - ledger.shed,
    )
    print_table(
        [
            "documents",
            "late labels",
            "learned",
            "dead letters",
            "messages otherwise counted",
            "bytes an id on disk",
        ],
        [[*(f"{each:,}" for each in counts), f"{stored / documents:.1f}"]],
    )
    print_table(
        ["read so far", "40%", "60%", "80%", "all documents", "all labels"],
        [["the learner's MiB", *(f"{each:,.0f}" for each in memory)]],
    )


def busy(site, stream, arguments):
    """A learner works off a backlog of which 1% is labelled. So does a loop that only reads."""
    total = arguments.documents
    send(site.create(PARTITIONS), stream.documents(0.01), total)

    def bare():
        settings = {"group.id": "bare", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
        with closing(Consumer({"bootstrap.servers": site.broker.address, **settings})) as consumer:
            consumer.assign([TopicPartition(site.events, number, 0) for number in range(PARTITIONS)])
            consumer.poll(PATIENCE)
            read, start = 1, np.array([time.monotonic(), time.process_time()])
            while read < total:
                read += len([message.value() for message in consumer.consume(min(1000, total - read), 0.1)])
            return total / ([time.monotonic(), time.process_time()] - start)

    def learner(run):
        served, readings = site.serve({**learner_settings(total), "model.store": f"{site.store}-{run}"}), []

        def is_done():
            readings.append(
                [*map(served.metric, ("events_total", "shedding_level", CPU_SECONDS)), time.monotonic()]
            )
            return readings[-1][0] >= total

        served.ready().wait_for(is_done, "the backlog", HOUR)
        served.stop()
        passing = [each for each in readings if each[1] == 2]
        spans = (np.subtract(own[-1], own[0]) for own in (passing, readings))
        return [[read / seconds, read / cpu_seconds] for read, _, cpu_seconds, seconds in spans]

    bare()  # so that each run finds the broker warm
    runs = np.array([[bare(), *learner(run)] for run in range(arguments.seeds)])
    titles = (
        "a bare consumer",
        "the learner, while it passes over documents",
        "the learner, on the whole backlog",
    )
    rates, shares = np.median(runs, axis=0), np.median(runs / runs[:, :1], axis=0)
    print_table(
        ["reader", "messages a second", "share", "messages a CPU-second", "share"],
        (
            [title, rounded(rate[0]), f"{share[0]:.0%}", rounded(rate[1]), f"{share[1]:.0%}"]
            for title, rate, share in zip(titles, rates, shares, strict=True)
        ),
    )


def joining(site, stream, arguments):
    """One process predicts 2,000 documents a second, first alone, and then while labels come for old ones."""
    old, seconds = arguments.documents, arguments.seconds
    send(site.create(PARTITIONS), stream.documents(0.01), old)
    settings = learner_settings(old)
    site.serve(settings).reaches("events_total", old, HOUR).stop()
    served = site.serve({"model.retained_documents": settings["model.retained_documents"]}).ready()
    documents, producer = stream.documents(0.01, old), site.broker.producer(**{"linger.ms": 1})
    consumer = Consumer({"bootstrap.servers": site.broker.address, "group.id": "latency"})
    consumer.assign([TopicPartition(site.predictions, number, 0) for number in range(PARTITIONS)])
    producer.list_topics(site.events)

    def row(title, late_rate, seconds):
        labels, sent, due, delays = iter([*stream.labels(old, late_rate * seconds)]), 0, {}, []
        joined, started = served.metric("feedback_events_total", outcome="joined"), time.monotonic()
        while len(delays) < RATE * seconds:
            elapsed = time.monotonic() - started
            if served.process.poll() is not None or elapsed > seconds + PATIENCE:
                raise SystemExit(f"Only {len(delays):,} documents got a prediction.\n{served.log}")
            for key, value in islice(documents, int(min(elapsed, seconds) * RATE) - len(due)):
                producer.produce(site.events, value, key)
                due[key] = started + len(due) / RATE  # not when it was sent, so that a stall here counts
            for key, value in islice(labels, int(elapsed * late_rate) - sent):
                producer.produce(site.events, value, key)
                sent += 1
            producer.poll(0)
            delays += [time.monotonic() - due[each.key()] for each in consumer.consume(1000, 0.002)]
        site.send(labels)
        served.reaches("feedback_events_total", joined + late_rate * seconds, HOUR, outcome="joined")
        rate = late_rate * seconds / (time.monotonic() - started)
        return [
            title,
            rounded(rate),
            *(f"{delay:,.0f} ms" for delay in np.percentile(delays, [50, 99]) * 1000),
        ]

    with closing(consumer):
        row("to warm up", 0, max(seconds // 4, 1))
        print_table(
            ["late labels sent", "joined a second", "median latency", "99th percentile"],
            (
                row(title, rate, seconds)
                for title, rate in [("none", 0), (f"{LATE_RATE:,} a second", LATE_RATE)]
            ),
        )


TABLES = {table.__name__: table for table in (exactness, busy, joining)}


def main():
    parser = parser_for(__doc__, TABLES)
    parser.add_argument("--set", default="clinc150", help="a set with one label a text (default: clinc150)")
    parser.add_argument("--documents", type=int, default=FULL_SIZE, help=f"(default: {FULL_SIZE})")
    parser.add_argument("--seconds", type=int, default=120, help="for each row of `joining` (default: 120)")
    parser.add_argument("--client", choices=CLIENTS, default=CLIENTS[0], help="the service's")
    arguments = parser.parse_args()
    os.environ.setdefault("KAFKA_JAVA_OPTIONS", "-Xmx1g")
    stream = Stream(DataSet(arguments.data / arguments.set))
    with tempfile.TemporaryDirectory() as folder, closing(Broker(f"{folder}/kafka", secure=False)) as broker:
        broker.start()
        for name in arguments.tables:
            with closing(Site(broker, folder, arguments.client)) as site:
                TABLES[name](site, stream, arguments)


if __name__ == "__main__":
    main()
