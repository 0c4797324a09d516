"""Reading with kafka-python."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors

from stream_xml.errors import StreamXmlError
from stream_xml_consumers.kafka.client import Message, OffsetLost, Offsets, cannot_read, denied, fatal


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    is_member = False

    def on_partitions_assigned(self, assigned: Any) -> None:
        self.is_member = True

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.is_member = False


class Consumer:
    def __init__(self, consumer: Any, group: str | None) -> None:
        self._consumer = consumer
        self._group = group
        self._failure: Exception | None = None
        self._membership = _Membership()

    def assign(self, offsets: Offsets) -> None:
        self._consumer.assign([TopicPartition(*partition) for partition in offsets])
        self.seek(offsets)
        self._failure = None

    def seek(self, offsets: Offsets) -> None:
        for partition, offset in offsets.items():
            self._consumer.seek(TopicPartition(*partition), offset)

    def subscribe(self, topics: Sequence[str]) -> None:
        self._consumer.subscribe(list(topics), listener=self._membership)

    def poll(self, limit: int, timeout: float) -> list[Message]:
        found = {}
        try:
            if not self._failure:
                found = self._consumer.poll(int(timeout * 1000), limit)
        except errors.KafkaError as error:
            self._failure = self._interpret(error)
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure
        return [
            Message(m.topic, m.partition, m.offset, m.timestamp, m.key, m.value, m.headers or None)
            for messages in found.values()
            for m in messages
        ]

    def pause(self) -> None:
        with suppress(KeyError, errors.IllegalStateError):  # amid a rebalance
            self._consumer.pause(*self._consumer.assignment())

    def resume(self) -> None:
        with suppress(KeyError, errors.IllegalStateError):
            self._consumer.resume(*self._consumer.paused())

    def assignment(self) -> Offsets | None:
        # A fenced member that has nothing to commit only stops its heartbeat, and tells nobody.
        is_beating = getattr(self._consumer._coordinator, "_heartbeat_enabled", True)
        if not (self._membership.is_member and is_beating):
            return None
        return {**dict.fromkeys(map(tuple, self._consumer.assignment()), 0), **self.positions()}

    def positions(self) -> Offsets:
        try:
            known = {each: self._consumer.position(each, 0) for each in self._consumer.assignment()}
        except (errors.IllegalStateError, errors.KafkaTimeoutError, KeyError):  # amid a rebalance
            return {}
        except errors.KafkaError as error:  # it tells of some only once, so the next poll must
            self._failure = self._failure or self._interpret(error)
            return {}
        return {(each.topic, each.partition): offset for each, offset in known.items() if offset is not None}

    def commit(self, offsets: Offsets) -> None:
        with suppress(errors.KafkaError):
            self._consumer.commit_async(
                {
                    TopicPartition(*where): OffsetAndMetadata(offset, "", -1)
                    for where, offset in offsets.items()
                }
            )

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=2000)

    def _interpret(self, error: Any) -> Exception | None:
        match error:
            case errors.NoOffsetForPartitionError():
                self._consumer.seek_to_beginning(*error.args[0])
                return None
            case errors.OffsetOutOfRangeError():
                return _lost(error.args[0])
            case errors.LogTruncationError():  # a new leader has less than was read
                return _lost(error.divergent_offsets)
            case errors.TopicAuthorizationFailedError():
                return denied(f'reading topic "{min(error.args[0])}"')
            case errors.GroupAuthorizationFailedError():
                return denied(f'group "{self._group}"')
            case errors.FencedInstanceIdError():
                return fatal(str(error))
            case errors.CorruptRecordError() | errors.UnsupportedCodecError():
                # No BrokerError, which is tried again: its next poll would spin for ever.
                return StreamXmlError(
                    f'kafka-python cannot decode a message: {error}. Set kafka.client = "librdkafka".'
                )
        return cannot_read(self._group, type(error).__name__, str(error))


def _lost(partitions: Any) -> OffsetLost:
    return OffsetLost(", ".join(f"{topic}:{number}" for topic, number in partitions))
