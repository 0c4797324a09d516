"""The archive's files in a store. Each ends with its own checksum, so that erasing can rewrite it."""

import mmap
import os
import secrets
import tempfile
import zlib
from collections.abc import Collection
from typing import IO, Annotated

import msgspec

from stream_xml._arrays.storage import Count
from stream_xml.snapshots.buckets import Bucket, Folder, StoreError

FOLDER = "archive"
_CHECKSUM = 4  # bytes


class File(msgspec.Struct, frozen=True, array_like=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^(index|documents)-[0-9]{8,15}-[0-9a-f]{16}\Z")]
    size: Count

    @property
    def number(self) -> int:
        """An older file has a lower one."""
        return int(self.name.split("-")[1])


def read_file(bucket: Bucket, name: str) -> memoryview | None:
    """None if it is missing or damaged."""
    return _verified(bucket.read(f"{FOLDER}/{name}") or b"")


def write_file(bucket: Bucket, name: str, data: bytes) -> None:
    bucket.write(f"{FOLDER}/{name}", data + zlib.crc32(data).to_bytes(_CHECKSUM))


class Files:
    """A new file stays in memory until the store has taken it."""

    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        self._unwritten: dict[str, bytes] = {}
        self._copies: dict[str, IO[bytes]] = {}  # of those on S3, in temporary files
        self._sound: dict[str, tuple[int, int]] = {}  # the size and time of each when it was verified

    def add(self, kind: str, number: int, data: bytes) -> File:
        file = File(f"{kind}-{number:08}-{secrets.token_hex(8)}", len(data))
        self._unwritten[file.name] = data
        return file

    def flush(self) -> None:
        for name in [*self._unwritten]:
            write_file(self._bucket, name, self._unwritten[name])
            del self._unwritten[name]

    def read(self, file: File) -> memoryview | None:
        """None if it is missing or damaged."""
        data = self._unwritten.get(file.name)
        return read_file(self._bucket, file.name) if data is None else memoryview(data)

    def mapped(self, file: File) -> memoryview | None:
        """The same for a file that never changes. Only the pages that are used take memory."""
        if file.name in self._unwritten:
            return self.read(file)
        try:
            if isinstance(self._bucket, Folder):
                with self._bucket.path(f"{FOLDER}/{file.name}").open("rb") as opened:
                    return self._map(file, opened)
            return self._map(file, self._copy(file))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"Cannot open {FOLDER}/{file.name}: {error.strerror or error}.") from None

    def keep_only(self, files: Collection[File]) -> None:
        """Lets go of the others. It deletes nothing from the store."""
        names = {file.name for file in files}
        self._unwritten = {name: data for name, data in self._unwritten.items() if name in names}
        self._sound = {name: stamp for name, stamp in self._sound.items() if name in names}
        for name in self._copies.keys() - names:
            self._copies.pop(name).close()

    def _copy(self, file: File) -> IO[bytes]:
        if file.name not in self._copies:
            data, copy = self._bucket.read(f"{FOLDER}/{file.name}"), tempfile.TemporaryFile()  # noqa: SIM115
            copy.write(data or b"")
            copy.flush()
            self._copies[file.name] = copy
        return self._copies[file.name]

    def _map(self, file: File, opened: IO[bytes]) -> memoryview | None:
        status = os.fstat(opened.fileno())
        if status.st_size != file.size + _CHECKSUM:
            return None
        data, stamp = (
            mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ),
            (status.st_size, status.st_mtime_ns),
        )
        if self._sound.get(file.name) != stamp and _verified(data) is None:
            return None
        self._sound[file.name] = stamp
        return memoryview(data)[:-_CHECKSUM]


def _verified(data: bytes | mmap.mmap) -> memoryview | None:
    body = memoryview(data)[:-_CHECKSUM]
    return body if zlib.crc32(body).to_bytes(_CHECKSUM) == data[-_CHECKSUM:] else None
