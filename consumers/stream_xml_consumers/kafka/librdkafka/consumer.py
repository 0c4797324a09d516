"""Reading with librdkafka."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from operator import methodcaller
from typing import Any

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from stream_xml_consumers.kafka.client import (
    REQUEST_SECONDS,
    BrokerError,
    Message,
    Messages,
    OffsetLost,
    Offsets,
    Partition,
    cannot_read,
    denied,
    fatal,
)

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.002  # once one message is there, wait this long for more
# It can return with an exception pending. A call from C notices that at once, and a plain call may not.
_call_headers = methodcaller("headers")
# The client gets over these by itself, or else the watch on the topics names them. Any other is reported.
_TRANSIENT = {
    KafkaError._PARTITION_EOF,
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._WAIT_COORD,
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError.ILLEGAL_GENERATION,
}


class _Polled(Messages):
    def __getitem__(self, index: Any) -> Any:
        return self._all[index] if isinstance(index, slice) else _converted([self._rows[index]])[0]

    def __iter__(self) -> Iterator[Message]:
        return iter(self._all)

    @cached_property
    def _all(self) -> list[Message]:
        return _converted(self._rows)

    def _column(self, name: str) -> Iterator[Any]:
        return map(getattr(rd.Message, name), self._rows)


class Consumer:
    def __init__(self, consumer: rd.Consumer, group: str | None) -> None:
        self._consumer = consumer
        self._group = group
        self._failure: Exception | None = None
        self._topics: Sequence[str] = ()
        self._must_rejoin = False
        self._assigned: Offsets | None = None  # with the offset at which each partition started
        self._paused: set[Partition] = set()  # a pause outlasts a rebalance

    def assign(self, offsets: Offsets) -> None:
        self._consumer.assign(_with_offsets(offsets))
        self._failure = None

    def seek(self, offsets: Offsets) -> None:
        try:
            for partition in _with_offsets(offsets):
                self._consumer.seek(partition)
        except KafkaException as failure:
            raise cannot_read(self._group, failure.args[0].name().strip("_"), failure.args[0].str()) from None

    def subscribe(self, topics: Sequence[str]) -> None:
        self._topics, self._must_rejoin = topics, False
        self._consumer.subscribe(
            list(topics), on_assign=self._start_partitions, on_revoke=self._leave_partitions
        )

    def poll(self, limit: int, timeout: float) -> Sequence[Message]:
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure
        if self._must_rejoin:
            self._consumer.unsubscribe()
            self.subscribe(self._topics)
        found: list[Any] = self._consumer.consume(limit, 0)
        if not found and (first := self._consumer.poll(timeout)) is not None:
            found = [first, *self._consumer.consume(limit - 1, _GATHER_SECONDS)]
        if any(map(rd.Message.error, found)):
            # Raised by the next poll, so that these messages are not lost
            for message in found:
                # Only a BrokerError is reported again, so only that may be replaced by a later error.
                if message.error() is not None and isinstance(self._failure, BrokerError | None):
                    self._failure = self._interpret(message) or self._failure
            found = [message for message in found if message.error() is None]
        return _Polled(found) if found else []

    def pause(self) -> None:
        partitions = self._consumer.assignment()
        self._consumer.pause(partitions)
        self._paused.update((each.topic, each.partition) for each in partitions)

    def resume(self) -> None:
        self._consumer.resume([TopicPartition(*partition) for partition in self._paused])
        self._paused.clear()

    def assignment(self) -> Offsets | None:
        return None if self._assigned is None else {**self._assigned, **self.positions()}

    def positions(self) -> Offsets:
        known = self._consumer.position(self._consumer.assignment())
        return {(each.topic, each.partition): each.offset for each in known if each.offset >= 0}

    def commit(self, offsets: Offsets) -> None:
        with suppress(KafkaException):
            self._consumer.commit(offsets=_with_offsets(offsets), asynchronous=True)

    def close(self) -> None:
        self._consumer.close()

    def _start_partitions(self, consumer: rd.Consumer, partitions: list[TopicPartition]) -> None:
        """Starts a partition that has no committed offset at its beginning, so that it is no gap."""
        try:
            partitions = consumer.committed(partitions, timeout=REQUEST_SECONDS) if partitions else []
            self._must_rejoin = any(partition.error for partition in partitions)
        except KafkaException:  # the coordinator is away
            self._must_rejoin = True
        for partition in partitions:
            if partition.offset < 0:
                partition.offset = rd.OFFSET_BEGINNING
        consumer.assign([] if self._must_rejoin else partitions)
        if not self._must_rejoin:
            self._assigned = {(each.topic, each.partition): max(each.offset, 0) for each in partitions}

    def _leave_partitions(self, consumer: rd.Consumer, partitions: list[TopicPartition]) -> None:
        self._assigned = None

    def _interpret(self, message: Any) -> Exception | None:
        error = message.error()
        match error.code():
            case KafkaError._AUTO_OFFSET_RESET | KafkaError.OFFSET_OUT_OF_RANGE:
                return OffsetLost(f"{message.topic()}:{message.partition()}")
            case KafkaError.TOPIC_AUTHORIZATION_FAILED:
                return denied(f'reading topic "{message.topic()}"')
            case KafkaError.GROUP_AUTHORIZATION_FAILED:
                return denied(f'group "{self._group}"') if self._group else None
            case KafkaError._FATAL:
                return fatal(error.str())
            case code if code in _TRANSIENT:
                log.debug("%s", error.str())
                return None
        return cannot_read(self._group, error.name().strip("_"), error.str())


def _converted(found: Sequence[Any]) -> list[Message]:
    return [
        Message(m.topic(), m.partition(), m.offset(), m.timestamp()[1], m.key(), m.value(), _headers(m))
        for m in found
    ]


def _headers(message: Any) -> Any:
    try:
        return _call_headers(message)
    except (SystemError, UnicodeDecodeError):  # a name that is not UTF-8
        return None


def _with_offsets(offsets: Offsets) -> list[TopicPartition]:
    return [TopicPartition(topic, partition, offset) for (topic, partition), offset in offsets.items()]
