"""Where a store's files are kept. Each write is whole or absent, and durable once it returns."""

import errno
import math
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from stream_xml.errors import StreamXmlError, UsageError

_UNFINISHED = ".unfinished-"
_ABANDONED_AFTER = 3600  # seconds
_SWEEP_SECONDS = 1.0  # or emptying a folder would search it once for each of its files
_BAD_FILE = errno.EIO, errno.EBADMSG, errno.EISDIR  # how a file system reports that one file is damaged


class StoreError(StreamXmlError):
    """The store cannot be reached, read or written. Trying again may help."""


class Bucket(Protocol):
    """A key is `folder/name`. Any failure is a `StoreError`."""

    def listing(self, folder: str) -> dict[str, str]:
        """Each file's name, with a stamp that changes whenever the file is written to."""

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, data: bytes) -> str:
        """Returns the file's stamp."""

    def create(self, key: str, data: bytes) -> bool:
        """Write only if the key is free, and tell whether it was."""

    def delete(self, key: str) -> None: ...

    def tidy(self) -> None:
        """Removes the folders that this bucket made, if they are empty."""


def numbers_in(bucket: Bucket, folder: str) -> list[int]:
    return sorted(int(name) for name in bucket.listing(folder) if re.fullmatch("[0-9]{6,}", name))


def open_bucket(location: str) -> Bucket:
    if location.startswith("s3://"):
        from stream_xml.snapshots.s3 import S3Bucket

        return S3Bucket(location)
    if not location or re.match(r"(?!file://)\w+://", location):
        raise UsageError(f'A store is a folder or s3://bucket/prefix, not "{location}".')
    return Folder(Path(location.removeprefix("file://")).expanduser())


class Folder:
    """obstore's local store does not fsync, so a power cut could leave a manifest without its parts."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._made: list[Path] = []
        self._opened = time.time()
        self._swept: dict[Path, float] = {}  # by folder: when it was last searched for unfinished files

    def path(self, key: str) -> Path:
        return self._root / key

    def listing(self, folder: str) -> dict[str, str]:
        stamps = {}
        with self._explained("read"), suppress(FileNotFoundError):
            for path in (self._root / folder).iterdir():
                if not path.name.startswith("."):
                    with suppress(FileNotFoundError):
                        stamps[path.name] = _stamp(path)
        return stamps

    def read(self, key: str) -> bytes | None:
        with self._explained("read"):
            try:
                return (self._root / key).read_bytes()
            except FileNotFoundError:
                return None
            except OSError as error:
                if error.errno not in _BAD_FILE:
                    raise
                return b""  # which fails every checksum

    def write(self, key: str, data: bytes) -> str:
        with self._staged(self._root / key, data) as staged:
            return _stamp(staged.replace(self._root / key))

    def create(self, key: str, data: bytes) -> bool:
        with self._staged(self._root / key, data) as staged:
            try:
                os.link(staged, self._root / key)
            except FileExistsError:
                return False
        return True

    def delete(self, key: str) -> None:
        folder, now = (self._root / key).parent, time.monotonic()
        # Only the store's one writer makes these, and one that was cut short may hold a deleted text.
        abandoned = max(time.time() - _ABANDONED_AFTER, self._opened * key.startswith(("parts/", "archive/")))
        with self._explained("write"):
            (self._root / key).unlink(missing_ok=True)
            if now < self._swept.get(folder, -math.inf) + _SWEEP_SECONDS:
                return
            self._swept[folder] = now
            for path in folder.glob(f"{_UNFINISHED}*"):  # left by a crash
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < abandoned:
                        path.unlink()

    def tidy(self) -> None:
        while self._made:
            with suppress(OSError):
                self._made.pop().rmdir()

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            self._made.append(folder)
            _sync_folder(folder.parent)

    @contextmanager
    def _staged(self, path: Path, data: bytes) -> Iterator[Path]:
        staged = path.with_name(_UNFINISHED + secrets.token_hex(8))
        with self._explained("write"):
            self._make_folder(path.parent)
            try:
                with staged.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                yield staged
            finally:
                staged.unlink(missing_ok=True)
            _sync_folder(path.parent)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot {verb} the store {self._root}: {error.strerror or error}.") from error


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
