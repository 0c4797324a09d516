"""What a snapshot says of the archive, and which of its files the store still needs."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

import msgspec

from stream_xml._arrays.storage import Count
from stream_xml.archive.files import FOLDER, File, read_file
from stream_xml.errors import SnapshotError
from stream_xml.snapshots import Store

ARCHIVE = "archive"  # its name in a snapshot's state
MEGABYTES = 4096


class Partition(NamedTuple):
    topic: str
    topic_id: str  # changes when the topic is made anew
    number: int


class RunFile(File, frozen=True, array_like=True):
    has_drops: bool = False


class Contents(msgspec.Struct, omit_defaults=True):
    megabytes: Count = MEGABYTES  # the bound, which a command takes over from the store's service
    runs: list[RunFile] = []  # oldest first
    blocks: list[File] = []
    partitions: list[Partition] = []
    last_file: Count = 0  # the number that was given out last
    expired: Count = 0  # files up to this number are gone, for every version
    forgotten: Count = 0  # the last note that the runs reflect
    # The retained documents with serial numbers after the first, and up to the second, came from topics.
    from_topics: tuple[Count, Count] = (0, 0)

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> Self:
        try:
            return msgspec.convert(state.get(ARCHIVE, {}), cls)
        except msgspec.ValidationError as error:
            raise SnapshotError(f"The snapshot's list of archived files cannot be read: {error}.") from None

    @property
    def files(self) -> list[File]:
        return [*self.runs, *self.blocks]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def unneeded_files(store: Store, live: Contents) -> set[str]:
    """The names of those that neither `live` nor a kept version can use."""
    names = store.bucket.listing(FOLDER).keys() - {file.name for file in live.files}
    for _, manifest in store.history() if names else ():
        with suppress(SnapshotError):
            files = Contents.of(manifest.state).files if manifest else []
            names -= {file.name for file in files if file.number > live.expired}
        if not names:
            break
    return {name for name in names if name.startswith(("index-", "documents-"))}


def damaged_files(store: Store) -> list[str]:
    """Of the newest version."""

    def names() -> set[str]:
        newest = next((manifest for _, manifest in store.history() if manifest), None)
        return {file.name for file in Contents.of(newest.state if newest else {}).files}

    listed = names()
    damaged = {name for name in listed if read_file(store.bucket, name) is None}
    if damaged and store.live_learner():  # it may have just given up its oldest files
        damaged &= names()
    return sorted(f"{FOLDER}/{name}" for name in damaged)
