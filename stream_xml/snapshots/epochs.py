"""Who may publish. Each learner that starts takes the next epoch, and keeps a heartbeat in it."""

import os
import socket
import threading
import time
from contextlib import suppress
from typing import Annotated

import msgspec

from stream_xml.errors import DECODING_ERRORS
from stream_xml.snapshots.buckets import StoreError
from stream_xml.snapshots.manifest import version_name
from stream_xml.snapshots.store import Store

HEARTBEAT_SECONDS = 5.0
DEAD_AFTER_SECONDS = 30.0


class Holder(msgspec.Struct, frozen=True):
    host: str
    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    heartbeat: float
    has_left: bool = False  # it will never publish again

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


def live_learner(store: Store) -> Holder | None:
    """The learner that is running on a store, if there is one."""
    holder = _holder(store, max(store.numbers("epochs"), default=0))
    if holder is None or holder.has_left or time.time() - holder.heartbeat > DEAD_AFTER_SECONDS:
        return None
    if os.name == "posix" and holder.host == socket.gethostname():
        try:
            os.kill(holder.pid, 0)  # sends nothing
        except ProcessLookupError:
            return None
        except PermissionError:
            pass
    return holder


class Epoch:
    def __init__(self, store: Store) -> None:
        self._store = store
        while True:
            older = store.numbers("epochs")
            self.number = max(older, default=0) + 1
            if store.bucket.create(_key(self.number), _heartbeat()):
                break
        last = _holder(store, self.number - 1)
        self.follows_a_clean_exit = not older or (last is not None and last.has_left)
        for number in older:
            store.bucket.delete(_key(number))
        self._leaving = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="store-heartbeat", daemon=True)

    def start(self) -> None:
        self._heart.start()

    def is_newest(self) -> bool:
        return max(self._store.numbers("epochs"), default=0) <= self.number

    def leave(self, *, cleanly: bool) -> None:
        self._leaving.set()
        self._heart.join(HEARTBEAT_SECONDS)
        with suppress(StoreError):  # the heartbeat will go stale instead
            if self.is_newest():
                self._store.bucket.write(_key(self.number), _heartbeat(has_left=cleanly, at=0.0))

    def _beat(self) -> None:
        while not self._leaving.wait(HEARTBEAT_SECONDS):
            with suppress(StoreError):  # publishing reports a store that fails
                if not self.is_newest():
                    return
                self._store.bucket.write(_key(self.number), _heartbeat())


def _key(number: int) -> str:
    return f"epochs/{version_name(number)}"


def _heartbeat(*, has_left: bool = False, at: float | None = None) -> bytes:
    holder = Holder(socket.gethostname(), os.getpid(), time.time() if at is None else at, has_left)
    return msgspec.json.encode(holder)


def _holder(store: Store, number: int) -> Holder | None:
    try:
        return msgspec.json.decode(store.bucket.read(_key(number)) or b"", type=Holder)
    except DECODING_ERRORS:
        return None
