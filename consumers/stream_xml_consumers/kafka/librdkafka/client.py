"""librdkafka's settings, and what it can tell of the cluster."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from stream_xml.errors import UsageError
from stream_xml_consumers.config.schema import Kafka
from stream_xml_consumers.kafka.client import (
    REQUEST_SECONDS,
    BrokerError,
    Topic,
    denied,
    unreachable,
)
from stream_xml_consumers.kafka.librdkafka.consumer import Consumer
from stream_xml_consumers.kafka.librdkafka.producer import Producer
from stream_xml_consumers.kafka.tokens import tokens_for

log = logging.getLogger(__name__)

# What the delivery promise rests on, so `kafka.properties` may not change it
_CONSUMER = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "isolation.level": "read_committed",
}
_PRODUCER = {"enable.idempotence": True, "acks": "all", "delivery.report.only.error": True}
_RESERVED = {*_CONSUMER, *_PRODUCER, "group.id", "auto.offset.reset", "transactional.id"}
_RESERVED |= {"request.required.acks", "auto.commit.enable"}  # their other names
_RESERVED |= {"group.protocol", "partition.assignment.strategy"}  # partitions are assigned all at once

_CONSUMER_DEFAULTS = {
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 16_384,
    "session.timeout.ms": 10_000,
    "topic.metadata.refresh.interval.ms": 10_000,
}
_SEEKING_DEFAULTS = {
    **_CONSUMER_DEFAULTS,
    "fetch.queue.backoff.ms": 1,
    "fetch.wait.max.ms": 10,  # a wait at the end of one partition holds up a seek in another
    "max.partition.fetch.bytes": 2**15,
    "queued.min.messages": 1,
}
_PRODUCER_DEFAULTS = {
    "partitioner": "murmur2_random",
    "message.timeout.ms": 0,
    "batch.size": 2**17,  # a topic's max.message.bytes limits a whole batch, and it never splits one
    "queue.buffering.max.messages": 0,  # the outbox keeps the bound
    "topic.metadata.refresh.interval.ms": 10_000,
}
_EDGES = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
_LEADERLESS = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
)


class Librdkafka:
    def __init__(self, config: Kafka) -> None:
        if reserved := _RESERVED & config.properties.keys():
            raise UsageError(f"kafka.properties cannot set {min(reserved)}: delivery depends on it.")
        self._config = config
        self._reason = ""
        self._tokens = tokens_for(config)
        self._admin: Any = None
        if not self._tokens:  # or it would wait for the first token
            self._sign_in()

    def connect(self) -> None:
        self._sign_in()
        with self._explained():
            self._admin.list_topics(timeout=REQUEST_SECONDS)

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        self._sign_in()
        with self._explained():
            return {name: topic for name in topics if (topic := self._describe_with_retries(name))}

    def check_group(self, group: str) -> None:
        self._sign_in()
        answers = self._admin.describe_consumer_groups(
            [group], include_authorized_operations=True, request_timeout=REQUEST_SECONDS
        )
        try:
            allowed = [operation.name for operation in answers[group].result().authorized_operations or ()]
            is_denied = bool(allowed) and "READ" not in allowed
        except KafkaException as failure:
            is_denied = failure.args[0].code() == KafkaError.GROUP_AUTHORIZATION_FAILED
        if is_denied:
            raise denied(f'group "{group}"')

    def consumer(self, group: str | None, *, skip_gaps: bool = False, seeks: bool = False) -> Consumer:
        fixed = {
            **_CONSUMER,
            "group.id": group or "stream-xml",  # it insists on a name, and never joins under this one
            "auto.offset.reset": "earliest" if skip_gaps else "error",
        }
        return Consumer(
            self._make(rd.Consumer, _SEEKING_DEFAULTS if seeks else _CONSUMER_DEFAULTS, fixed), group
        )

    def producer(self) -> Producer:
        return Producer(lambda more: self._make(rd.Producer, _PRODUCER_DEFAULTS, _PRODUCER | more))

    def close(self) -> None:
        self._admin = None

    def _sign_in(self) -> None:
        if self._tokens:  # the client's own callback cannot tell us why it has none
            self._tokens.get()
        if self._admin is None:
            own = {"error_cb": self._remember, "allow.auto.create.topics": False}
            self._admin = self._make(AdminClient, own, {})

    def _describe_with_retries(self, name: str) -> Topic | None:
        """A partition has no leader for a moment when it is new, or moves."""
        deadline = time.monotonic() + REQUEST_SECONDS
        while True:
            try:
                return self._describe(name)
            except KafkaException as failure:
                if failure.args[0].code() not in _LEADERLESS:
                    raise
                if time.monotonic() > deadline:
                    raise BrokerError(
                        f'A partition of "{name}" has no leader.', failure.args[0].str()
                    ) from None
            time.sleep(0.1)

    def _describe(self, name: str) -> Topic | None:
        cluster = self._admin.list_topics(name, timeout=REQUEST_SECONDS)
        if error := cluster.topics[name].error:
            if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise denied(f'topic "{name}"')
            raise KafkaException(error)
        partitions = [TopicPartition(name, number) for number in cluster.topics[name].partitions]
        first, end = (self._edges(partitions, edge) for edge in _EDGES)
        if cluster.controller_id not in cluster.brokers:  # the embedded broker, which says no more
            return Topic("", first, end, None)
        more = self._admin.describe_topics(
            rd.TopicCollection([name]), include_authorized_operations=True, request_timeout=REQUEST_SECONDS
        )[name].result()
        halves = more.topic_id.get_most_significant_bits(), more.topic_id.get_least_significant_bits()
        identity = "".join(f"{half % 2**64:016x}" for half in halves) if any(halves) else ""
        allowed = frozenset(operation.name for operation in more.authorized_operations or ())
        return Topic(identity, first, end, allowed or None)

    def _edges(self, partitions: list[TopicPartition], edge: Any) -> dict[int, int]:
        answers = self._admin.list_offsets(
            dict.fromkeys(partitions, edge),
            isolation_level=rd.IsolationLevel.READ_COMMITTED,
            request_timeout=REQUEST_SECONDS,
        )
        return {partition.partition: answer.result().offset for partition, answer in answers.items()}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """A failed call says only that it timed out. The real reason goes to the error callback."""
        try:
            yield
        except KafkaException as failure:
            self._admin.poll(0)
            raise unreachable(self._config, self._reason or failure.args[0].str()) from None
        self._admin.poll(0)
        self._reason = ""

    def _remember(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._reason = error.str()

    def _make(self, kind: Any, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
        config = self._config
        security: dict[str, Any] = {
            "security.protocol": config.security_protocol,
            "ssl.ca.location": config.file("ca_file"),
            "ssl.certificate.location": config.file("certificate_file"),
            "ssl.key.location": config.file("key_file"),
            "ssl.key.password": config.secret("key_password"),
            "sasl.mechanism": config.username and config.sasl_mechanism,
            "sasl.username": config.username,
            "sasl.password": config.secret("password"),
        }
        if tokens := self._tokens:
            tokens.get()
            security |= {
                "sasl.mechanism": "OAUTHBEARER",
                "sasl.username": None,
                "sasl.password": None,
                "oauth_cb": lambda _: (*tokens.get(), "stream-xml", config.token_extensions),
            }
        properties = {
            "bootstrap.servers": config.address,
            "client.id": "stream-xml",
            "reconnect.backoff.max.ms": 2000,
            "enable.metrics.push": False,  # by default it sends its own metrics to a broker that asks
            "error_cb": lambda error: log.debug("%s", error.str()),
            # Its own log repeats itself many times a second; `describe` reports each problem once.
            **({} if "debug" in config.properties else {"log_level": 0}),
            **{name: value for name, value in security.items() if value},
            **defaults,
            **config.properties,
            **fixed,
        }
        try:
            return kind(properties)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.SASL_AUTHENTICATION_FAILED:  # its token came too late
                raise unreachable(config, error.args[0].str()) from None
            raise UsageError(f"librdkafka refuses its settings: {error.args[0].str()}.") from None
