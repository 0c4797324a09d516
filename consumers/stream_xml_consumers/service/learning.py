"""What a learner that keeps running needs around its loop, whether its events come from Kafka or not."""

import time
from contextlib import ExitStack

from stream_xml.learner.learner import Learner
from stream_xml.snapshots import Retention, Writer
from stream_xml_consumers.config.schema import Config, LearnerConfig
from stream_xml_consumers.core.learner_loop import LearnerLoop, Policy
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.core.ports import Inbox, Observer, Outbox
from stream_xml_consumers.core.rebuilding import RebuildScheduler, Schedule
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.files.archiving import Fetch, archive_of_service
from stream_xml_consumers.service.publishing import Publisher
from stream_xml_consumers.workers.process import ProcessRebuilder

STOP_SECONDS = 20.0  # for the last checkpoint; with closing down, within Kubernetes' default of 30


class SystemClock:
    now = staticmethod(time.monotonic)
    sleep = staticmethod(time.sleep)


def retention(own: LearnerConfig) -> Retention:
    return Retention(own.kept_snapshots, own.kept_hours, own.kept_days, own.kept_weeks, own.kept_megabytes)


def learner_loop(
    config: Config,
    writer: Writer,
    start: tuple[Learner, Ledger, Inbox],
    outbox: Outbox,
    policy: Policy,
    observer: Observer,
    shared: SharedModel,
    stack: ExitStack,
    fetch: Fetch | None = None,
) -> tuple[LearnerLoop, Publisher]:
    """`stack` closes the writer, and stops a rebuild."""
    publisher = Publisher(writer.store, writer, config.learner.forget_seconds)
    stack.callback(publisher.close, 3.0)
    archive = archive_of_service(writer, start[1], config.learner.archive_megabytes, fetch, stack)
    rebuild, clock = config.rebuild, SystemClock()
    rebuilder = ProcessRebuilder(rebuild.threads, rebuild.megabytes, rebuild.cluster)
    stack.callback(rebuilder.cancel)
    schedule = Schedule(rebuild.after_labels, rebuild.after_seconds, rebuild.timeout_seconds)
    rebuilding = RebuildScheduler(rebuilder, schedule, clock, observer)
    loop = LearnerLoop(*start, outbox, publisher, policy, clock, observer, rebuilding, shared, archive)
    if writer.store.skipped or not writer.is_claimed:  # to replace a damaged version, or to fail and so alert
        loop.checkpoint_within(0)
    shared.current, shared.learner = lambda: loop.learner.model, lambda: loop.learner
    return loop, publisher
