"""Taking the store from the learner that has it. One that cannot work must not fence off one that does."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Generic, NamedTuple, Protocol, TypeVar

from stream_xml.learner.learner import Learner
from stream_xml.snapshots import Retention, Store, StoreError, Writer
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.core.ports import Inbox, Position
from stream_xml_consumers.core.restoring import checkpoint_of
from stream_xml_consumers.files.journal import has_journal, learn_journal
from stream_xml_consumers.service.interpreter import warm_up
from stream_xml_consumers.service.resuming import ModelSetup

log = logging.getLogger(__name__)


class ClosingInbox(Inbox, Protocol):
    def close(self) -> None: ...


_Inbox = TypeVar("_Inbox", bound=ClosingInbox)


class Start(NamedTuple, Generic[_Inbox]):
    learner: Learner
    ledger: Ledger
    inbox: _Inbox


def take_over(
    store: Store,
    keep: Retention,
    setup: ModelSetup,
    open_inbox: Callable[[Position], _Inbox | None],
    await_commands: Callable[[], bool],
    stack: ExitStack,
) -> tuple[Writer, Start[_Inbox]] | None:
    """Makes a whole start first, so whatever would refuse it does so before the store is touched.

    Returns None if `open_inbox` or `await_commands` gives up. `stack` closes the inbox, and the caller
    closes the writer. If the store cannot be written, the writer has not claimed it yet.
    """
    inboxes = stack.enter_context(ExitStack())

    def prepare() -> Start[_Inbox] | None:
        learner, ledger = setup.resume(store.restore(checkpoint_of))
        warm_up(learner)
        if (inbox := open_inbox(ledger.position)) is None:
            return None
        return Start(learner, ledger, inboxes.enter_context(closing(inbox)))

    with ExitStack() as undo:
        writer, newest = undo.enter_context(closing(Writer(store, keep=keep))), store.newest()
        if (start := prepare()) is None or not await_commands():
            return None
        can_do_without = newest and not store.live_learner()
        try:
            writer.claim()
        except StoreError as error:
            if not can_do_without:
                raise
            log.error("%s Predicting from the last snapshot, and trying again to publish.", error)
        # The older learner, or a command, may have published meanwhile.
        if store.newest() != newest or has_journal(store):
            del start  # or two learners would be in memory
            inboxes.close()
            learn_journal(writer)
            if (start := prepare()) is None:
                return None
        undo.pop_all()
    return writer, start
