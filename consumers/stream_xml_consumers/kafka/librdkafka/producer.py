"""Sending with librdkafka."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException

from stream_xml.errors import StreamXmlError
from stream_xml_consumers.kafka.client import REQUEST_SECONDS, Headers, Refused


class Producer:
    def __init__(self, make: Callable[[dict[str, Any]], rd.Producer]) -> None:
        """`make` takes further properties."""
        failures: list[StreamXmlError] = []

        def report(error: KafkaError | None, message: rd.Message) -> None:  # no method: that makes a cycle
            if error and not failures:
                failures.append(Refused(message.topic() or "", error.str()))

        self._failures = failures
        self._producer = make({"on_delivery": report})

    def prepare(self, topic: str) -> None:
        for _ in range(10):  # a topic that is being made is unknown for a moment
            with suppress(KafkaException):
                if self._producer.list_topics(topic, timeout=REQUEST_SECONDS).topics[topic].error:
                    time.sleep(0.1)
                    continue
            return

    def send(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers | None,
        milliseconds: int = 0,
    ) -> None:
        try:
            if headers or milliseconds:
                self._producer.produce(topic, value, key, headers=list(headers or ()), timestamp=milliseconds)
            else:
                self._producer.produce(topic, value, key)
        except (KafkaException, BufferError) as error:
            self._failures.append(Refused(topic, error))
            self.check()

    def check(self) -> None:
        self._serve(self._producer.poll, 0)

    def flush(self, timeout: float) -> bool:
        self.check()
        return self._serve(self._producer.flush, min(timeout, 86_400)) == 0

    def close(self) -> None:
        with suppress(KafkaException):
            self._producer.purge()
            self._producer.poll(0)

    def _serve(self, call: Callable[[float], int], timeout: float) -> int:
        """Any call that takes delivery reports may also raise that the producer is beyond repair."""
        try:
            count = call(timeout)
        except KafkaException as error:
            self._failures.append(StreamXmlError(f"The producer cannot go on: {error.args[0].str()}."))
        if self._failures:
            raise self._failures[0]
        return count
