"""Reading with librdkafka."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from operator import methodcaller
from typing import Any

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from stream_xml_consumers.kafka.client import (
    REQUEST_SECONDS,
    BrokerError,
    Message,
    OffsetLost,
    Offsets,
    denied,
)

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.002  # once one message is there, wait this long for company
# It can return with an exception pending. A call from C notices that at once, and a plain call may not.
_call_headers = methodcaller("headers")


class Consumer:
    def __init__(self, consumer: rd.Consumer, group: str | None) -> None:
        self._consumer = consumer
        self._group = group
        self._failure: Exception | None = None
        self._topics: Sequence[str] = ()
        self._must_rejoin = False

    def assign(self, offsets: Offsets) -> None:
        self._consumer.assign(_with_offsets(offsets))
        self._failure = None

    def subscribe(self, topics: Sequence[str]) -> None:
        self._topics, self._must_rejoin = topics, False
        self._consumer.subscribe(list(topics), on_assign=self._start_new_partitions)

    def poll(self, limit: int, timeout: float) -> list[Message]:
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure
        if self._must_rejoin:
            self._consumer.unsubscribe()
            self.subscribe(self._topics)
        found: list[Any] = self._consumer.consume(limit, 0)
        if not found and (first := self._consumer.poll(timeout)) is not None:
            found = [first, *self._consumer.consume(limit - 1, _GATHER_SECONDS)]
        messages = [
            Message(m.topic(), m.partition(), m.offset(), m.timestamp()[1], m.key(), m.value(), _headers(m))
            for m in found
            if m.error() is None
        ]
        if len(messages) < len(found):  # raised by the next poll, so that these messages are not lost
            for message in found:
                if message.error() is not None:
                    self._failure = self._failure or self._interpret(message)
        return messages

    def positions(self) -> Offsets:
        known = self._consumer.position(self._consumer.assignment())
        return {(each.topic, each.partition): each.offset for each in known if each.offset >= 0}

    def commit(self, offsets: Offsets) -> None:
        with suppress(KafkaException):
            self._consumer.commit(offsets=_with_offsets(offsets), asynchronous=True)

    def close(self) -> None:
        self._consumer.close()

    def _start_new_partitions(self, consumer: rd.Consumer, partitions: list[TopicPartition]) -> None:
        """Without a committed offset, the policy that reports gaps would report one."""
        try:
            partitions = consumer.committed(partitions, timeout=REQUEST_SECONDS) if partitions else []
            self._must_rejoin = any(partition.error for partition in partitions)
        except KafkaException:  # the coordinator is away
            self._must_rejoin = True
        for partition in partitions:
            if partition.offset < 0:
                partition.offset = rd.OFFSET_BEGINNING
        consumer.assign([] if self._must_rejoin else partitions)

    def _interpret(self, message: Any) -> Exception | None:
        error = message.error()
        match error.code():
            case KafkaError._AUTO_OFFSET_RESET | KafkaError.OFFSET_OUT_OF_RANGE:
                return OffsetLost(f"{message.topic()}:{message.partition()}")
            case KafkaError.TOPIC_AUTHORIZATION_FAILED:
                return denied(f'reading topic "{message.topic()}"')
            case KafkaError.GROUP_AUTHORIZATION_FAILED if self._group:
                return denied(f'group "{self._group}"')
            case (
                KafkaError._FATAL
                | KafkaError._BAD_COMPRESSION
                | KafkaError._BAD_MSG
                | KafkaError._NOT_IMPLEMENTED
            ):
                return BrokerError(f'Cannot read topic "{message.topic()}".', error.str())
        log.debug("%s", error.str())
        return None


def _headers(message: Any) -> Any:
    try:
        return _call_headers(message)
    except (SystemError, UnicodeDecodeError):  # a name that is not UTF-8
        return None


def _with_offsets(offsets: Offsets) -> list[TopicPartition]:
    return [TopicPartition(topic, partition, offset) for (topic, partition), offset in offsets.items()]
