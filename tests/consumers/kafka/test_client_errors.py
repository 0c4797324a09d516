"""What the clients raise when a cluster loses data, which one broker cannot be made to do."""

from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException
from kafka import TopicPartition, errors

from stream_xml.errors import StreamXmlError
from stream_xml_consumers.kafka.client import OffsetLost
from stream_xml_consumers.kafka.kafka_python.consumer import Consumer
from stream_xml_consumers.kafka.librdkafka.producer import Producer


@pytest.mark.parametrize("call", ["poll", "position"])
def test_a_partition_cut_short_is_a_lost_offset_whichever_call_hears_of_it(call):
    where = TopicPartition("events", 3)
    inner = Mock(**{"assignment.return_value": {where}, "poll.return_value": {}})
    getattr(inner, call).side_effect = errors.LogTruncationError({where: None})
    consumer = Consumer(inner, "group")
    consumer.positions()
    with pytest.raises(OffsetLost, match="events:3"):
        consumer.poll(1, 0)


@pytest.mark.parametrize("call", ["poll", "flush"])
def test_a_fatal_error_of_librdkafkas_producer_is_explained_and_it_can_be_closed(call):
    inner = Mock()
    getattr(inner, call).side_effect = KafkaException(KafkaError(KafkaError._FATAL, "out of order", True))
    producer = Producer(lambda _: inner)
    with pytest.raises(StreamXmlError, match="cannot go on: out of order"):
        producer.flush(1)
    producer.close()
