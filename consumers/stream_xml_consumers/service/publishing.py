"""The learner's store port. A thread does all the I/O, so a slow store never holds up a prediction."""

import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from stream_xml._arrays.parts import Part, Parts
from stream_xml.documents.traces import TRACES
from stream_xml.errors import SnapshotError, StreamXmlError, UsageError
from stream_xml.learner.learner import Learner
from stream_xml.snapshots import AdminQueue, FencedError, Store, StoreError, Writer
from stream_xml_consumers.core.ledger import with_archive
from stream_xml_consumers.core.ports import AdminRequest
from stream_xml_consumers.core.restoring import checkpoint_of
from stream_xml_consumers.service.admin import carry_out
from stream_xml_consumers.service.erasing import Eraser

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0  # between two looks for requests and for a newer learner
SCRUB_SECONDS = 5.0  # between two checks of the store's files
FROZEN_SECONDS = 1.0  # a loop that stood still for longer may have been replaced meanwhile
ANSWER_SECONDS = 10.0  # the longest that it then waits for the store to say so
BRIEF_SECONDS = 0.25  # or only this long, if the store gave no answer the last time


class Publisher:
    def __init__(self, store: Store, writer: Writer, forget_seconds: float = 0.0) -> None:
        self.size = math.nan  # of the last snapshot, in bytes
        self._store = store
        self._writer = writer
        self._queue = AdminQueue(store)
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._requests: deque[AdminRequest] = deque()  # for the loop to take
        self._taken: set[str] = set()  # the names of those that were read, and are still in the store
        self._done: set[str] = set()  # of those, the ones to remove
        self._refusals: dict[str, str] = {}  # by request: the reason
        self._rollbacks: dict[str, int] = {}  # by request: the version, until the rollback is published
        self._eraser = Eraser(store, writer, forget_seconds, self._requests.append)
        self._scrub_at = -math.inf
        self._awake_at = time.time()  # the monotonic clock stops while a machine is suspended
        self._answer_seconds = ANSWER_SECONDS
        self._fatal: BaseException | None = None
        self._problem = ""
        self._thread = threading.Thread(target=self._work, name="store", daemon=True)
        self._thread.start()

    def publish(self, parts: Parts, state: Part, archive: Future[Part] | None = None) -> Future[str]:
        version: Future[str] = Future()
        rollback_of = next(reversed(self._rollbacks.values()), None)
        self._jobs.put(
            partial(self._write, parts, partial(with_archive, state, archive), rollback_of, version)
        )
        return version

    def requests(self) -> Sequence[AdminRequest]:
        return [self._requests.popleft() for _ in range(len(self._requests))]

    def check(self) -> None:
        before, self._awake_at = self._awake_at, time.time()
        if abs(self._awake_at - before) > FROZEN_SECONDS:
            # In a thread of its own, since the store's thread may be busy, and the store may never answer.
            asking = threading.Thread(target=self._check_epoch, name="store-check", daemon=True)
            asking.start()
            asking.join(self._answer_seconds)
            self._answer_seconds = BRIEF_SECONDS if asking.is_alive() else ANSWER_SECONDS
            self._awake_at = time.time()
        if self._fatal:
            raise self._fatal

    def close(self, timeout: float) -> None:
        self._jobs.put(self._writer.close)
        self._jobs.put(None)
        self._thread.join(timeout)

    def _check_epoch(self) -> None:
        try:
            with suppress(StoreError):  # a store that fails must not stop predictions
                self._writer.check()
        except StreamXmlError as error:
            self._fatal = error

    def _work(self) -> None:
        job: Callable[[], None] | None = self._look
        while job:
            try:
                job()
                self._problem = ""
            except FencedError as error:
                self._fatal = error
            except StreamXmlError as error:
                if str(error) != self._problem:
                    log.warning("%s", error)
                self._problem = str(error)
            except Exception as error:  # a bug: stop the service, rather than only its checkpoints
                self._fatal = error
            del job  # and with it, the copy of the model
            try:
                job = self._jobs.get(timeout=LOOK_SECONDS)
            except queue.Empty:
                job = self._look

    def _write(
        self, parts: Parts, state: Callable[[], Part], rollback_of: int | None, version: Future[str]
    ) -> None:
        try:
            manifest = self._writer.publish(parts, state(), rollback_of)
            self.size = manifest.size
            self._eraser.may_have_work |= TRACES in parts
            version.set_result(manifest.version)
        except Exception as error:
            version.set_exception(error)
        del version  # or its error's traceback makes a cycle, which keeps the copy of the model
        self._look()

    def _look(self) -> None:
        self._writer.check()
        names = self._queue.names()
        self._taken.intersection_update(names)
        for name in () if self._eraser.is_busy else names:  # or a rollback could bring erased words back
            if name not in self._taken:
                self._requests.append(self._request(name, self._queue.read(name)))
                self._taken.add(name)
        for name in sorted(self._done):  # at each look, or the next start would carry it out again
            if name in self._refusals:
                self._queue.refuse(name, self._refusals[name])
            self._queue.remove(name)
            self._refusals.pop(name, None)
            self._done.remove(name)
        if time.monotonic() >= self._scrub_at:
            self._scrub_at = time.monotonic() + SCRUB_SECONDS
            if self._writer.scrub():
                self._requests.append(AdminRequest())
        if self._eraser.advance():
            self._jobs.put(self._look)

    def _request(self, name: str, request: dict[str, Any]) -> AdminRequest:
        kind, earlier = request.get("kind"), []
        confirm = partial(self._confirm, name, kind == "forget")
        refuse = partial(self._refusals.__setitem__, name)
        if kind == "checkpoint":
            return AdminRequest(confirm=confirm)
        try:
            if version := request.get("version"):
                earlier.append(self._store.restore_version(str(version), checkpoint_of).learner)
        except (UsageError, SnapshotError) as error:
            log.error("An operator's request is refused. %s", error)
            refuse(str(error))
            return AdminRequest(confirm=confirm)

        def change(learner: Learner) -> Iterator[None]:
            # The request waits for a checkpoint, and must not hold the earlier version until then.
            yield from carry_out(learner, name, request, earlier.pop() if earlier else None)
            if kind == "rollback":
                self._rollbacks[name] = int(request["version"])

        return AdminRequest(change, confirm, refuse=refuse, saves_first=kind == "taxonomy")

    def _confirm(self, name: str, needs_erasure: bool) -> None:
        self._rollbacks.pop(name, None)
        done = partial(self._done.add, name)
        self._jobs.put(partial(self._eraser.hurry, done) if needs_erasure else done)
        self._jobs.put(self._look)
