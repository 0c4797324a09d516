"""What the commands that take a stored model share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from stream_xml.errors import UsageError
from stream_xml_consumers.terminal import say

if TYPE_CHECKING:
    from stream_xml.learner.learner import Learner
    from stream_xml.learner.model import Model
    from stream_xml.snapshots import Snapshot, Store, Transaction

_T = TypeVar("_T")


def add_model_argument(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "--model", required=required, metavar="DIR", help="the model's folder, or s3://bucket/prefix"
    )


def open_store(location: str) -> Store:
    """A store that has a version. If its service has only just started, this waits for the first one."""
    from stream_xml.snapshots import Store, await_first_version

    store = Store(location)
    await_first_version(store)
    if not store.newest():
        raise no_model(location)
    return store


@contextmanager
def changing(store: Store) -> Iterator[Transaction]:
    """A transaction, at whose start the newest version has every event that was ever acknowledged."""
    from stream_xml.snapshots import Transaction
    from stream_xml_consumers.files.journal import learn_journal

    with Transaction(store) as transaction:
        learn_journal(transaction)
        yield transaction


def restore(
    store: Store, build: Callable[[Snapshot], _T], version: str | None = None, *, model_only: bool = False
) -> _T:
    """What `build` makes of that version, or else of the newest at which it succeeds."""
    from stream_xml_consumers.files.journal import has_journal

    if version:
        return store.restore_version(version, build, model_only=model_only)
    if has_journal(store) and not store.live_writer():
        say(
            "warning: `stream-xml web` did not stop cleanly, so this version may lack the last events that "
            "were posted. Start it again, and it learns them."
        )
    restored = store.restore(build, model_only=model_only)
    if restored is None:
        raise no_model(store.location)
    return restored


def load_model(location: str) -> Model:
    return load_snapshot(location)[1]


def load_snapshot(location: str, version: str | None = None) -> tuple[Snapshot, Model]:
    """Only the parts that predict, and their model."""
    from stream_xml_consumers.core.restoring import model_of

    return restore(open_store(location), lambda own: (own, model_of(own)), version, model_only=True)


def load_learner(location: str) -> Learner:
    from stream_xml_consumers.core.restoring import checkpoint_of

    return restore(open_store(location), checkpoint_of).learner


def learner_behind(location: str, version: str | None = None) -> Learner | None:
    """None after a rollback, when the learner has documents that the model was taken back from."""
    from stream_xml_consumers.core.restoring import checkpoint_of

    def opened(snapshot: Snapshot) -> tuple[Learner | None]:
        return (checkpoint_of(snapshot).learner if snapshot.manifest.rollback_of is None else None,)

    return restore(open_store(location), opened, version)[0]


def no_model(location: str) -> UsageError:
    return UsageError(
        f"There is no model in {location}. Make one: stream-xml train EVENTS --model {location}"
    )
