"""Sending with kafka-python."""

import time
from contextlib import suppress
from typing import Any

from kafka import errors

from stream_xml_consumers.kafka.client import Headers, Refused


class Producer:
    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self._failures: list[Refused] = []

    def prepare(self, topic: str) -> None:
        with suppress(errors.KafkaError):
            self._producer.partitions_for(topic)

    def send(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers | None,
        milliseconds: int = 0,
    ) -> None:
        if key is None and value is None:
            value = b""  # it sends no message that has neither
        try:
            present = [(name, content or b"") for name, content in headers or ()]
            sent = self._producer.send(topic, value, key, present, timestamp_ms=milliseconds or None)
            sent.add_errback(self._fail, topic)
        except errors.KafkaError as error:
            self._fail(topic, error)
            self.check()

    def check(self) -> None:
        if self._failures:
            raise self._failures[0]

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + min(timeout, 86_400)
        while True:
            try:
                self._producer.flush(max(0.0, deadline - time.monotonic()))
            except errors.KafkaTimeoutError:
                return False
            except errors.UnknownError:  # a batch was too large for its topic, and is now two
                continue
            finally:
                self.check()
            return True

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._producer.close(timeout=0)

    def _fail(self, topic: str, error: Exception) -> None:
        if not self._failures:
            self._failures.append(Refused(topic, error))
