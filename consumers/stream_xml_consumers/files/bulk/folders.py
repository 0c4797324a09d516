"""Folders of large files, on disk or on S3. A file that is being written is never seen under its name."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from stream_xml.errors import FileError, UsageError
from stream_xml.snapshots import StoreError

RECORDS = "_stream-xml"  # in a folder of output. Spark and Arrow pass over a name that starts so


class Entry(NamedTuple):
    size: int
    stamp: str  # it changes whenever the file does


class Folder(Protocol):
    """A file's name is its path below the folder."""

    location: str

    def entries(self) -> dict[str, Entry]:
        """Every file, at any depth."""

    def entry(self, name: str) -> Entry | None: ...

    def fetched(self, name: str) -> AbstractContextManager[Path]:
        """The file on this machine's disk."""

    def writing(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """The file appears only if the block ends well."""

    def delete(self, name: str) -> None: ...

    def tidy(self) -> None:
        """Removes what was left half written."""


def open_folder(location: str) -> Folder:
    if location.startswith("s3://"):
        from stream_xml_consumers.files.bulk.s3 import S3Folder

        return S3Folder(location.rstrip("/"))
    if location in ("", "-") or re.match(r"(?!file://)\w+://", location):
        raise UsageError(f'With --output, name a folder or s3://bucket/prefix, not "{location}".')
    return LocalFolder(Path(location.removeprefix("file://")).expanduser().resolve())


def open_source(location: str) -> tuple[Folder, str | None]:
    """If the location is a single file, its folder and its name there."""
    folder = open_folder(location)
    parent, _, name = folder.location.rpartition("/")
    with suppress(StoreError):  # a user may be allowed to see only what is below a prefix
        if parent != "s3:/" and name and (above := open_folder(parent or "/")).entry(name):
            return above, name
    return folder, None


class LocalFolder:
    def __init__(self, root: Path) -> None:
        self.location = str(root)
        self._root, self._unfinished = root, root / RECORDS / "unfinished"

    def entries(self) -> dict[str, Entry]:
        names = (str(path.relative_to(self._root)) for path in _files_below(self._root, set()))
        return {name: entry for name in names if (entry := self.entry(name))} if self._root.exists() else {}

    def entry(self, name: str) -> Entry | None:
        if not (self._root / name).is_file():
            return None
        status = (self._root / name).stat()
        return Entry(status.st_size, f"{status.st_size}-{status.st_mtime_ns}")

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        yield self._root / name

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        path, staged = self._root / name, self._unfinished / secrets.token_hex(8)
        try:
            self._unfinished.mkdir(parents=True, exist_ok=True)
            with staged.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(path)
        except OSError as error:
            raise FileError(f"{path}: {error.strerror or error}.") from None
        finally:
            if staged.exists():
                staged.unlink()

    def delete(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def tidy(self) -> None:
        shutil.rmtree(self._unfinished, ignore_errors=True)


def _files_below(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Unlike `rglob`, it follows links, and does not keep quiet about a folder that cannot be read."""
    if (real := folder.resolve()) not in above:
        for path in folder.iterdir():
            yield from _files_below(path, above | {real}) if path.is_dir() else [path]
