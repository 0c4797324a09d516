"""A folder of large files on S3. Each passes through a temporary file, and so is never held in memory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from stream_xml.snapshots.s3 import S3Bucket
from stream_xml_consumers.files.bulk.folders import Entry


class S3Folder(S3Bucket):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.location = location

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker uses its own credentials."""
        return S3Folder, (self.location,)

    def entries(self) -> dict[str, Entry]:
        with self._explained("read"):
            return {each["path"]: _entry(each) for each in self._store.list().collect() if each["path"]}

    def entry(self, name: str) -> Entry | None:
        with self._explained("read"), suppress(FileNotFoundError):
            return _entry(self._store.head(name))
        return None

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            path = Path(folder, Path(name).name)
            with self._explained("read"), path.open("wb") as file:
                file.writelines(self._store.get(name))
            yield path

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        with TemporaryDirectory() as folder:
            with (path := Path(folder, "part")).open("wb") as file:
                yield file
            with self._explained("write"):
                self._store.put(name, path)


def _entry(found: Any) -> Entry:
    tag = (found["e_tag"] or str(found["last_modified"])).strip('"')
    return Entry(found["size"], f"{found['size']}-{tag}")
