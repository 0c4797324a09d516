"""Copies one topic to another and does nothing else: the least that a service in Python can cost.

It is run with a broker's address, the two topics and a count. It prints its messages a CPU-second.
"""

import sys
import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition


def relay(address: str, source: str, target: str, total: int) -> float:
    servers = {"bootstrap.servers": address}
    consumer = Consumer({**servers, "group.id": "relay", "fetch.queue.backoff.ms": 10})
    producer = Producer({**servers, "enable.idempotence": True, "queue.buffering.max.messages": 0})
    partitions = consumer.list_topics(source).topics[source].partitions
    consumer.assign([TopicPartition(source, number, OFFSET_BEGINNING) for number in partitions])
    producer.list_topics(target)
    count, start = 0, time.process_time()
    while count < total:
        first = consumer.poll(1)  # `consume` would wait for a whole batch
        for message in [first, *consumer.consume(999, 0)] if first else ():
            producer.produce(target, message.value(), message.key())
            count += 1
        producer.poll(0)
    producer.flush()
    return count / (time.process_time() - start)


if __name__ == "__main__":
    print(relay(*sys.argv[1:4], int(sys.argv[4])))
