"""The service without a broker: its events are those that are posted to it."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from stream_xml.errors import StreamXmlError
from stream_xml.snapshots import Store
from stream_xml_consumers.config.schema import Config
from stream_xml_consumers.core.learner_loop import Policy
from stream_xml_consumers.core.ports import Observer
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.files.journal import Journal, LogOutbox
from stream_xml_consumers.page.jobs import Files
from stream_xml_consumers.page.routes import Labelling
from stream_xml_consumers.service.learning import STOP_SECONDS, learner_loop, retention
from stream_xml_consumers.service.resuming import ModelSetup
from stream_xml_consumers.service.takeover import take_over
from stream_xml_consumers.web.server import listen, serve_api

log = logging.getLogger(__name__)

CATCH_UP_SECONDS = 10.0


class Standalone:
    def __init__(self, config: Config, files: Files, on_ready: Callable[[str], object]) -> None:
        """`files` are those that the page gives back tagged. `on_ready` is told its URL."""
        self._config, self._files, self._on_ready = config, files, on_ready
        self._stopping = False  # no Event: a signal handler must take no lock

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        config, shared, observer = self._config, SharedModel(), Observer()
        store, setup = Store(config.model.store), ModelSetup.read(config.model)._replace(keeps_weights=True)
        _require_free(store)
        with ExitStack() as stack:
            listener = stack.enter_context(closing(listen(config.api)))
            keep, is_free = retention(config.learner), partial(_require_free, store)
            taken = take_over(store, keep, setup, partial(Journal, store), is_free, stack)
            assert taken  # nothing above gives up
            (writer, start), policy = taken, Policy(checkpoint_seconds=config.learner.checkpoint_seconds)
            loop, _ = learner_loop(config, writer, start, LogOutbox(), policy, observer, shared, stack)
            journal = start.inbox
            journal.open(writer.check)
            if not store.newest() or setup.taxonomy or setup.prior or config.model.settings:
                loop.checkpoint_within(0)  # whoever learns the journal after a crash needs these settings
                loop.finish()
            labelling = stack.enter_context(closing(Labelling(config, shared, self._files)))
            with serve_api(listener, config, shared, journal, observer, labelling.endpoints()) as url:
                self._on_ready(url)
                while not self._stopping:
                    loop.step()
            deadline = time.monotonic() + CATCH_UP_SECONDS  # what is left then is safe in the journal
            while (journal.unread or loop.is_recalling) and time.monotonic() < deadline:
                loop.step()
            loop.finish(STOP_SECONDS)
        log.info("Stopped cleanly.")


def _require_free(store: Store) -> bool:
    """A learner that takes a store stops the one that had it, which may be a service that others rely on."""
    if holder := store.live_writer():
        advice = "Wait until it ends." if holder.is_command else "Stop it, or set api.port in that service."
        raise StreamXmlError(f"{store.location} is in use by {holder}. {advice}")
    return True
