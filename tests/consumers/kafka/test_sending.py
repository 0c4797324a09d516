from unittest.mock import Mock

import pytest

from stream_xml_consumers.kafka.client import BrokerError, Topic
from stream_xml_consumers.kafka.sending import Sender


def test_a_broker_that_answers_but_acknowledges_nothing_is_no_endless_wait():
    client = Mock(**{"describe.return_value": {"events": Topic("", {0: 0}, {0: 0}, None)}})
    producer = Mock(**{"flush.side_effect": [False] * 100})
    with pytest.raises(BrokerError, match=r'"events" was acknowledged in 120 seconds.*min\.insync\.replicas'):
        Sender(client, producer, "events").flush()
