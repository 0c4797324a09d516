"""A language model's replies, kept in the store from before they are paid for until a version has them."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Annotated

import msgspec

from stream_xml.errors import DECODING_ERRORS, SnapshotError
from stream_xml.snapshots.store import Store

_FOLDER = "replies"


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    """It holds neither its document's id nor its text."""

    document: str  # as `digest` gives it
    source: str
    time: Annotated[float, msgspec.Meta(ge=0)]
    labels: list[str] = []
    not_labels: list[str] = []
    retract: list[str] = []  # in place of both, if no usable reply has come

    @property
    def name(self) -> str:
        return f"{self.document}-{digest(self.source)}"


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


class Replies:
    def __init__(self, store: Store) -> None:
        self._bucket, self._location = store.bucket, store.location

    def reserve(self, blank: Reply) -> bool:
        """Call it before asking. False if the same source has been asked about the document."""
        return self._bucket.create(f"{_FOLDER}/{blank.name}", msgspec.json.encode(blank))

    def write(self, reply: Reply) -> None:
        self._bucket.write(f"{_FOLDER}/{reply.name}", msgspec.json.encode(reply))

    def remove(self, reply: Reply) -> None:
        self._bucket.delete(f"{_FOLDER}/{reply.name}")

    def read(self) -> list[Reply]:
        """Oldest first."""
        replies = []
        for name in self._bucket.listing(_FOLDER):
            try:
                if (data := self._bucket.read(f"{_FOLDER}/{name}")) is not None:
                    replies.append(msgspec.json.decode(data, type=Reply))
            except DECODING_ERRORS:
                raise SnapshotError(
                    f"The reply in {self._location}/{_FOLDER}/{name} is damaged. "
                    "Restore that file, or delete it to go on without it."
                ) from None
        return sorted(replies, key=lambda reply: reply.time)

    def forget(self, ids: Iterable[str]) -> None:
        documents = set(map(digest, ids))
        for name in self._bucket.listing(_FOLDER):
            if name.partition("-")[0] in documents:
                self._bucket.delete(f"{_FOLDER}/{name}")
