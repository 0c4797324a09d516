"""The loop's archive, in its store. A service searches and writes it in threads, and a command at once."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from stream_xml._arrays.parts import Part
from stream_xml.archive.archive import Archive, Lead, Offset
from stream_xml.archive.contents import Contents, unneeded_files
from stream_xml.archive.files import FOLDER
from stream_xml.errors import StreamXmlError
from stream_xml.events.types import Event
from stream_xml.snapshots import Writer
from stream_xml_consumers.core.ledger import Ledger
from stream_xml_consumers.core.ports import Found, Sightings

_T = TypeVar("_T")

# Follows the leads of each id. It leaves out those that it cannot follow yet.
Fetch = Callable[[Mapping[str, Sequence[Lead]]], Found]

REST_SECONDS = 0.2  # between the starts of two searches, so that each is worth its cost
RETRY_SECONDS = 1.0
CLOSE_SECONDS = 1.0


class Runner(Protocol):
    def __call__(self, work: Callable[[], _T]) -> Future[_T]:
        """Does the work after all that it was given before."""


def at_once(work: Callable[[], _T]) -> Future[_T]:
    done: Future[_T] = Future()
    done.set_result(work())
    return done


class Archiving:
    """`writing` runs all that uses the archive. `fetching` may wait long for a broker."""

    def __init__(
        self,
        writer: Writer,
        contents: Contents,
        fetch: Fetch | None = None,
        writing: Runner = at_once,
        fetching: Runner = at_once,
    ) -> None:
        self.reads_topics, self.from_topics, self.size = bool(fetch), contents.from_topics, contents.size
        self.archived = 0  # documents
        self._writer, self._fetch = writer, fetch or _without_topics
        self._writing, self._fetching = writing, fetching
        self._archive = Archive(writer.store, contents)
        self._fault: BaseException | None = None
        self._expired = contents.expired

    @property
    def has_expired(self) -> bool:
        """Whether anything has had to leave the archive since it was opened."""
        return self._archive.contents.expired > self._expired

    def add_offsets(self, topic: str, topic_id: str, sightings: Sightings) -> None:
        self._change(partial(self._archive.add_offsets, topic, topic_id, *sightings))

    def add_documents(self, documents: Sequence[Event]) -> None:
        self.archived += sum(document.id is not None for document in documents)
        self._change(partial(self._archive.add_documents, documents))

    def search(self, ids: Sequence[str]) -> Future[Found]:
        self._check()
        leads = self._writing(partial(self._archive.leads, ids))
        return self._fetching(partial(self._follow, ids, leads))

    def seal(self, from_topics: tuple[int, int]) -> Future[Part]:
        self._check()
        return self._writing(partial(self._seal, from_topics))

    def prune(self) -> None:
        self._change(lambda: _prune(self._writer, self._archive.contents))

    def close(self) -> None:
        self._writing(self._archive.close)

    def _change(self, change: Callable[[], None]) -> None:
        self._writing(change).add_done_callback(self._note_fault)

    def _note_fault(self, change: Future[None]) -> None:
        self._fault = self._fault or change.exception()

    def _check(self) -> None:
        """Only a bug makes a change fail, and then no snapshot may follow."""
        if self._fault:
            raise self._fault

    def _seal(self, from_topics: tuple[int, int]) -> Part:
        self._check()
        self._archive.contents.from_topics = from_topics
        part = self._archive.seal()
        self.size = self._archive.contents.size
        return part

    def _follow(self, ids: Sequence[str], search: Future[dict[str, list[Lead]]]) -> Found:
        leads = search.result()
        return {**dict.fromkeys(set(ids) - leads.keys()), **self._fetch(leads)}


@contextmanager
def archive_of_command(writer: Writer, ledger: Ledger) -> Iterator[Archiving]:
    """If the command fails, the files that it has added are removed."""
    with closing(Archiving(writer, ledger.archive_contents())) as archiving:
        try:
            yield archiving
        except BaseException:
            _prune(writer, ledger.archive_contents())
            raise


def archive_of_service(
    writer: Writer, ledger: Ledger, megabytes: int, fetch: Fetch | None, stack: ExitStack
) -> Archiving:
    contents = ledger.archive_contents()
    contents.megabytes = megabytes
    writing = stack.enter_context(closing(_Thread("archive")))
    fetching = stack.enter_context(closing(_Thread("fetch", REST_SECONDS, RETRY_SECONDS)))
    return stack.enter_context(closing(Archiving(writer, contents, fetch, writing, fetching)))


class _Thread:
    """Unlike a pool's thread, it does not keep a process from ending while a store or a broker stalls."""

    def __init__(self, name: str, rest: float = 0.0, rest_after_failure: float = 0.0) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(
            target=self._work, args=(rest, rest_after_failure), name=name, daemon=True
        )
        self._thread.start()

    def __call__(self, work: Callable[[], _T]) -> Future[_T]:
        done: Future[_T] = Future()
        self._jobs.put((work, done))
        return done

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join(CLOSE_SECONDS)

    def _work(self, rest: float, rest_after_failure: float) -> None:
        rested = 0.0
        for work, done in iter(self._jobs.get, None):
            time.sleep(max(rested - time.monotonic(), 0))
            rested = time.monotonic() + rest
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)
                rested = time.monotonic() + rest_after_failure
            del work, done  # and with them, the documents


def _prune(writer: Writer, live: Contents) -> None:
    with suppress(StreamXmlError):  # the next version tries again
        if names := unneeded_files(writer.store, live):
            writer.check()  # so none of them is a newer writer's
            for name in names:
                writer.store.bucket.delete(f"{FOLDER}/{name}")


def _without_topics(leads: Mapping[str, Sequence[Lead]]) -> Found:
    reason = 'is only in topic "{}", so its labels must be sent to `serve`'
    return {
        identity: reason.format(first.partition.topic) if isinstance(first, Offset) else first
        for identity, (first, *_) in leads.items()
    }
