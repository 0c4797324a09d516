"""A learner that cannot work must not fence off one that does."""

import sys
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from stream_xml.errors import StreamXmlError, UsageError
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.snapshots import FencedError, Retention, Store, Writer
from stream_xml_consumers.config.schema import Config, ModelConfig, Rebuild
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.kafka.cursor import Gap
from stream_xml_consumers.service.resuming import ModelSetup
from stream_xml_consumers.service.running import Service
from stream_xml_consumers.service.takeover import take_over
from tests.consumers.rig import documents

PLAIN = ModelSetup(ModelConfig(), None, None)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "model")


@pytest.fixture
def running(store):
    with Writer(store) as writer:
        publish(writer, read=1)
        yield writer


def publish(writer, read):
    learner = Learner(taxonomy=Taxonomy([["Billing", "Refund"], ["Access", "Login"]]))
    writer.publish(learner.to_parts(), Ledger({"events": read}, read).to_part())


def take(store, setup=PLAIN, open_inbox=lambda position: Mock()):
    with ExitStack() as stack:
        if taken := take_over(store, Retention(), setup, open_inbox, lambda: True, stack):
            taken[0].close()
            return taken[1]
    return None


@pytest.mark.parametrize(
    "setup",
    [
        pytest.param(
            PLAIN._replace(taxonomy=Taxonomy([["Access", "Refund"], ["Access", "Login"]])), id="moved"
        ),
        pytest.param(PLAIN._replace(prior=Prior({"Refnud": 0.9})), id="prior"),
        pytest.param(
            PLAIN._replace(config=ModelConfig(settings={"encoder": "/absent/encoder"})), id="encoder"
        ),
    ],
)
def test_a_configuration_that_the_model_refuses_fences_nobody(store, running, setup):
    with pytest.raises(StreamXmlError):
        take(store, setup)
    running.check()


def test_a_cluster_without_its_extra_fences_nobody(store, running, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setattr("stream_xml_consumers.service.running.open_client", Mock(side_effect=AssertionError))
    config = Config(model=ModelConfig(store=store.location), rebuild=Rebuild(cluster="tcp://dask:8786"))
    with pytest.raises(UsageError, match=r"\[cluster\]"):
        Service(config).run()
    running.check()


def test_a_store_that_cannot_be_read_fences_nobody(store):
    with Writer(store) as running:
        running.publish({"learner": {}})
        with pytest.raises(StreamXmlError, match="No whole snapshot"):
            take(store)
        running.check()


def test_a_snapshot_whose_parts_do_not_fit_gives_way_to_the_one_before_with_its_offsets(
    store, running, caplog
):
    running.publish({"learner": {}}, Ledger({"events": 9}, 9).to_part())
    start = take(store)
    assert (start.learner.model.version, start.ledger.position) == ("000001", {"events": 1})
    assert "000002" in caplog.text
    assert "DAMAGED" in caplog.text


def test_a_gap_or_a_stop_while_it_waits_for_kafka_fences_nobody(store, running):
    with pytest.raises(Gap):
        take(store, open_inbox=Mock(side_effect=Gap("Offsets were deleted.")))
    assert take(store, open_inbox=lambda position: None) is None
    running.check()


def test_it_goes_on_from_what_the_older_learner_published_while_it_prepared(store, running):
    inboxes = {}

    def open_inbox(position):
        if not inboxes:
            publish(running, read=2)
        return inboxes.setdefault(position["events"], Mock())

    start = take(store, open_inbox=open_inbox)
    assert (start.ledger.read, start.learner.model.version, start.inbox) == (2, "000002", inboxes[2])
    assert [inbox.close.call_count for inbox in inboxes.values()] == [1, 1]
    with pytest.raises(FencedError):
        running.check()


def test_a_service_outlives_every_start_that_is_refused(site, tmp_path):
    (tmp_path / "old.txt").write_text("money > refund\nparcel > late\naccess\n")
    (tmp_path / "new.txt").write_text("parcel > refund\nparcel > late\naccess\n")
    site.create().send(documents(3))
    served = site.serve({"model.taxonomy": str(tmp_path / "old.txt"), "learner.checkpoint_seconds": 0.1})
    served.reaches("checkpoints_total", 1, outcome="published")

    for mistake, words in [
        ({"model.taxonomy": str(tmp_path / "new.txt")}, "refund"),
        ({"kafka.properties": {"max.poll.interval.ms": 1000}}, "session.timeout.ms"),  # only a consumer minds
    ]:
        refused = site.serve(mistake)
        assert (refused.end(), words in refused.records("error")[-1]["message"]) == (2, True)

    group = f"{site.events}.theirs"
    rule = ResourcePatternType.LITERAL, "User:other", "*", AclOperation.READ, AclPermissionType.ALLOW
    site.broker.admin("create_acls", [AclBinding(ResourceType.GROUP, group, *rule)])
    password = {"kafka.password_file": str(site.broker.folder / "password")}
    denied = site.serve(
        {**site.broker.sasl, **password, "kafka.group": group, "kafka.client": "kafka-python"}
    )
    denied.wait_for(lambda: f'denies this user group "{group}"' in denied.get("/readyz")[1])
    denied.stop()

    site.send(documents(3, 3))
    served.reaches("predictions_total", 6).stop()
    assert (site.ledger().read, [*Store(site.store).bucket.listing("epochs")]) == (6, ["000001"])
