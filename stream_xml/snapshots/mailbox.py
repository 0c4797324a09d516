"""Requests to a store's learner. They wait in the store, so they need no port and survive a restart."""

import secrets
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from stream_xml.errors import DECODING_ERRORS
from stream_xml.snapshots.store import Store


class Mailbox:
    def __init__(self, store: Store) -> None:
        self._bucket = store.bucket

    def post(self, kind: str, details: Mapping[str, Any] | None = None) -> str:
        """Returns the request's name."""
        name = f"{time.time_ns():020}-{secrets.token_hex(4)}"
        self._bucket.write(f"requests/{name}", msgspec.msgpack.encode({"kind": kind, **(details or {})}))
        return name

    def names(self) -> list[str]:
        """Of the requests not yet done, oldest first."""
        return sorted(self._bucket.names("requests"))

    def read(self, name: str) -> dict[str, Any]:
        """Empty if it is gone or damaged."""
        try:
            return msgspec.msgpack.decode(self._bucket.read(f"requests/{name}") or b"", type=dict[str, Any])
        except DECODING_ERRORS:
            return {}

    def remove(self, name: str) -> None:
        self._bucket.delete(f"requests/{name}")
