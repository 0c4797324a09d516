"""Fetching documents again, with both clients, against Apache Kafka."""

import json
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.schema_registry.avro import AvroSerializer

from stream_xml.archive.archive import Offset
from stream_xml.archive.contents import Partition
from stream_xml_consumers.config.schema import Events, Kafka
from stream_xml_consumers.config.schema import Registry as RegistrySettings
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.kafka import fetching
from stream_xml_consumers.kafka.client import BrokerError, open_client
from stream_xml_consumers.kafka.decoding import MessageReader
from stream_xml_consumers.kafka.registry import open_schemas
from stream_xml_consumers.kafka.topic_watch import TopicWatch
from tests.consumers.fake_registry import Registry, record


class Topic:
    def __init__(self, site, client, stack):
        self.name, self.broker, self._stack = site.events, site.broker, stack
        self.broker.create(self.name, partitions=2)
        config = Kafka(bootstrap_servers=(self.broker.address,), client=client)
        self._client = stack.enter_context(closing(open_client(config)))
        self.watch = TopicWatch(self._client, {self.name: "READ"}, Health())
        self.id = self.watch.look()[self.name].id

    def send(self, values, partition=0):
        producer = self.broker.producer(**{"batch.num.messages": 50})
        for value in values:
            producer.produce(
                self.name, json.dumps(value) if type(value) is dict else value, partition=partition
            )
        assert producer.flush(60) == 0

    def send_nothing(self):
        """The next offset holds no message, as after a compaction. A transaction's marker follows it."""
        producer = self.broker.producer(**{"transactional.id": self.name})
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce(self.name, b"{}", partition=0)
        producer.flush(60)
        producer.abort_transaction(60)

    def at(self, offset, partition=0):
        return Offset(Partition(self.name, self.id, partition), offset)

    def fetcher(self, events=None, schemas=None):
        fetcher = fetching.Fetcher(
            [self.name], self._client, self.watch, MessageReader(events or Events(), schemas)
        )
        return self._stack.enter_context(closing(fetcher))


@pytest.fixture
def topic(site, client):
    with ExitStack() as stack:
        yield Topic(site, client, stack)


def texts(found):
    return {identity: getattr(each, "text", each) for identity, each in found.items()}


def test_it_fetches_each_document_or_says_why_it_is_gone(topic, monkeypatch):
    monkeypatch.setattr(fetching, "NEAR_BYTES", 10_000)
    for partition in 0, 1:
        topic.send(
            ({"id": f"{partition}-{n}", "text": f"t{n}", "labels": "x"} for n in range(4000)), partition
        )
    fetch, wanted = topic.fetcher(), [(0, 5), (0, 6), (0, 2500), (0, 3999), (1, 3), (1, 3000)]
    for some in wanted, wanted[:1]:
        found = fetch({f"{partition}-{n}": [topic.at(n, partition)] for partition, n in some})
        assert texts(found) == {f"{partition}-{n}": f"t{n}" for partition, n in some}
        assert not any(each.has_evidence for each in found.values())

    topic.send_nothing()  # at offset 4000
    topic.send([b"not an event", {"id": "0-9", "labels": "x"}])
    topic.broker.admin("delete_records", [TopicPartition(topic.name, 1, 100)])
    leads = {
        "1-3": [topic.at(3, 1)],
        "0-8": [topic.at(4000), topic.at(8)],
        "0-9": [topic.at(4003), topic.at(4002), topic.at(10), topic.at(9)],
        "stranger": [topic.at(10)],
        "cut": [topic.at(9000)],
        "before": [Offset(Partition(topic.name, "another id", 0), 7)],
        "elsewhere": [Offset(Partition("other", "", 0), 7)],
    }
    assert texts(fetch(leads)) == {
        "1-3": f'has aged out of topic "{topic.name}"',
        "0-8": fetching.WAS_COMPACTED.format(topic.name),
        "0-9": "t9",
        "stranger": None,
        "cut": fetching.WAS_COMPACTED.format(topic.name),
        "before": fetching.WAS_RECREATED.format(topic.name),
        "elsewhere": fetching.IS_NOT_READ.format("other"),
    }


def test_a_document_is_gone_though_no_message_follows_it(topic, monkeypatch):
    monkeypatch.setattr(fetching, "STALLED_SECONDS", 2.0)
    topic.send({"id": n, "text": "t"} for n in range(3))
    topic.send_nothing()
    fetch = topic.fetcher()
    assert texts(fetch({"1": [topic.at(1)], "3": [topic.at(3)]})) == {
        "1": "t",
        "3": fetching.WAS_COMPACTED.format(topic.name),
    }
    assert texts(fetch({"0": [topic.at(0)]})) == {"0": "t"}


def test_a_document_that_ages_out_during_its_search_is_left_for_the_next(topic):
    topic.send({"id": n, "text": "t"} for n in range(10))
    topic.watch.look()
    topic.broker.admin("delete_records", [TopicPartition(topic.name, 0, 5)])
    fetch, leads = topic.fetcher(), {"2": [topic.at(2)], "7": [topic.at(7)]}
    assert fetch(leads) == {}
    assert texts(fetch(leads)) == {"2": fetching.HAS_AGED_OUT.format(topic.name), "7": "t"}
    topic.watch.topics = None
    with pytest.raises(BrokerError):
        fetch(leads)


def test_it_reads_a_mapped_message_with_a_registrys_frame(topic):
    with closing(Registry()) as registry:
        write = registry.writer(
            AvroSerializer, json.dumps(record("Row", key="long", body="string")), topic.name
        )
        topic.send([write({"key": 7, "body": "money back"})[0]])
        schemas = open_schemas(RegistrySettings(url=(registry.url,)))
        fetch = topic.fetcher(Events(fields={"id": ("key",), "text": ("body",)}), schemas)
        assert texts(fetch({"7": [topic.at(0)]})) == {"7": "money back"}
