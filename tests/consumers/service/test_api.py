"""The routes on `api.port`, with a real broker."""

import signal
from contextlib import closing
from unittest.mock import Mock

import pytest

from stream_xml.errors import UsageError
from stream_xml.events.types import Event
from stream_xml.snapshots import Store
from stream_xml_consumers.config.loading import load_config
from stream_xml_consumers.config.schema import Config, Topics
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.ports import Post
from stream_xml_consumers.files.journal import has_journal
from stream_xml_consumers.kafka.client import Refused, open_client
from stream_xml_consumers.kafka.posting import TopicPosts, posting_topic
from stream_xml_consumers.kafka.topic_watch import TopicWatch, needs_of
from tests.consumers.rig import Served, documents

API = {"api.port": 0, "api.token": "secret", "learner.checkpoint_seconds": 0.5}


def test_a_posted_event_goes_through_the_topic_and_a_predictor_answers_as_the_learner_does(site):
    served = site.create().serve(API).ready()
    assert served.ask("/v1/events", documents(300), "secret") == (202, {"accepted": 300})
    assert len(site.broker.read(site.events)) == 300
    served.wait_for(lambda: site.ledger().learned == 300)
    asked, headers = {"id": "q", "text": "my money"}, {"traceparent": "00-ab", "x-correlation-id": "7"}
    answer = served.ask("/v1/predict", asked, "secret").body
    assert served.ask("/v1/events", asked, "secret", **headers).status == 202
    served.wait_for(lambda: site.ledger().learned == 301)
    *_, message = site.broker.read(site.predictions)
    assert {**site.predicted()[-1], "model": ""} == {**answer, "model": ""}
    assert message.headers == [(name, value.encode()) for name, value in headers.items()]
    assert served.metric("http_requests_total", route="/v1/events", status="202") == 2
    [card] = served.ask("/v1/questions", {"source": "Ana"}, "secret").body["documents"]
    assert (card["id"], card["assigned"]) == ("q", answer["assigned"])
    assert served.get("/v1/model")[0] == served.ask("/metrics", None, "secret").status == 404

    predictor = site.serve({**API, "role": "predictor", "kafka.group": f"{site.events}.other"}).ready()
    served.wait_for(
        lambda: predictor.ask("/v1/predict", asked, "secret") == served.ask("/v1/predict", asked, "secret")
    )
    assert predictor.ask("/v1/overview", None, "secret").status == 409
    assert predictor.ask("/v1/events", {"id": "q", "labels": "refund"}, "secret").status == 202
    served.reaches("feedback_events_total", 1, outcome="joined").stop()


def test_the_service_learns_what_the_web_that_it_replaces_has_acknowledged(site):
    web = Served(site.create().environment(), ("web", "--model", site.store, "--port", "0"))
    try:
        assert web.ask("/v1/events", documents(30)).status == 202
        site.send(documents(5, 30))
        site.serve().ready().reaches("predictions_total", 5).stop()
    finally:
        web.end(signal.SIGKILL)
    assert (site.ledger().learned, has_journal(Store(site.store))) == (35, False)


def test_an_event_that_the_broker_refuses_fails_alone(site, client):
    site.broker.create(site.events, **{"max.message.bytes": "1000"})
    config = load_config(environment=site.environment())
    with closing(open_client(config.kafka)) as opened:
        watch = TopicWatch(opened, {site.events: needs_of(config)[site.events]}, Health())
        opened.connect()
        watch.look()
        with closing(TopicPosts(config, opened, watch)) as posts:
            with pytest.raises(Refused):
                posts.write([Post([Event(text=str([*range(5000)]))], [])])
            posts.write([Post([Event(id=7, text="short")], [])])
    assert [message.key for message in site.broker.read(site.events)] == [b"7"]


@pytest.mark.parametrize(
    "own", [{"EVENTS__FIELDS": '{"text": "body"}'}, {"REGISTRY__URL": "http://registry.test"}]
)
def test_nothing_is_posted_to_a_topic_in_the_users_own_format(own):
    def config(**more):
        given = {"TOPICS__EVENTS": "a,b", **own, **more}
        return load_config(environment={f"STREAM_XML_{name}": value for name, value in given.items()})

    assert posting_topic(Config(topics=Topics(events=("a", "b")))) == "a"
    with pytest.raises(UsageError, match=r"api\.topic"):
        TopicPosts(config(), Mock(), Mock()).write([])
    assert posting_topic(config(EVENTS__MAPPED_TOPICS="a", API__TOPIC="b")) == "b"
    with pytest.raises(UsageError, match=r"api\.topic"):
        config(API__TOPIC="c")
