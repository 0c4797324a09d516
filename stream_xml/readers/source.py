"""A file or standard input, read once from start to end, however it is compressed or encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from stream_xml.errors import FileError
from stream_xml.events.schema import MAX_EVENT_BYTES
from stream_xml.readers.encoding import as_utf8, at_line_ends

BLOCK = 1 << 18
_LONGEST_SKIPPED = 64 << 20
_COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_JSON = re.compile(rb'[\s\[]*\{\s*"')


class Source:
    """A reader takes either its raw bytes (`start`, `raw_blocks`) or its text (`head`, `blocks`, `lines`)."""

    def __init__(self, path: str, encoding: str | None = None, name: str | None = None) -> None:
        self.name = name or ("standard input" if path == "-" else path)
        suffixes = [suffix for suffix in Path(path.lower()).suffixes if suffix not in (".gz", ".bz2", ".xz")]
        self.suffix = suffixes[-1] if suffixes else ""
        try:
            self._file: Any = sys.stdin.buffer if path == "-" else Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise FileError(f"{path}: {error.strerror}.") from None
        self._is_stdin = path == "-"
        self._size = (
            os.fstat(self._file.fileno()).st_size if not self._is_stdin and self._file.seekable() else 0
        )
        self.progress: float | None = None  # set by a reader that does not go through the bytes in order
        self._raw = self._decompressed()
        self.start = self._first(self._raw)
        self.has_bom = self.start.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        # JSON is Unicode by its standard, so a byte that does not fit is damage.
        encoding = encoding or ("utf-8" if _JSON.match(self.start) else None)
        self._utf8 = as_utf8(self.raw_blocks(), self.name, encoding)

    def close(self) -> None:
        if not self._is_stdin:
            self._file.close()

    @property
    def fraction(self) -> float | None:
        """How much has been read, where the size is known."""
        if self.progress is not None:
            return self.progress
        return self._file.tell() / self._size if self._size else None

    def raw_blocks(self) -> Iterator[bytes]:
        yield self.start
        yield from self._raw

    def seekable(self) -> Any:
        """For formats that keep their index at the end."""
        if self._size and self._file.seek(0) == 0 and self._file.read(4) == self.start[:4]:
            self._file.seek(0)
            return self._file
        return io.BytesIO(b"".join(self.raw_blocks()))

    @cached_property
    def head(self) -> bytes:
        """The first block of text, in UTF-8, by which the format is told."""
        return self._first(self._utf8).removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[bytes]:
        """The text in UTF-8, as it arrives, so that a pipe is answered line by line."""
        yield self.head
        yield from self._utf8

    def line_batches(self) -> Iterator[tuple[int, list[bytes]]]:
        """Lines with their ends, and the number of the first. A line that is far too long is cut short."""
        number, unended = 1, 0  # the second counts the bytes of such a line
        for block in at_line_ends(self.blocks()):
            lines = block.splitlines(keepends=True) if b"\r" in block else io.BytesIO(block).readlines()
            new = lines[1:] if unended else lines
            yield number, new
            number += len(new)
            unended = 0 if block[-1] in b"\r\n" else len(lines[-1]) + (0 if new else unended)
            if unended > _LONGEST_SKIPPED:
                raise FileError(
                    f"{self.name}, line {number - 1}: it has not ended after {_LONGEST_SKIPPED >> 20} MiB. "
                    f"The limit of an event is {MAX_EVENT_BYTES >> 20} MiB."
                )

    def lines(self) -> Iterator[str]:
        """The same as text. Files that were joined each bring a byte-order mark, which is dropped."""
        for _, lines in self.line_batches():
            yield from [line.decode("utf-8", "surrogateescape").removeprefix("\ufeff") for line in lines]

    def sample(self) -> list[str]:
        """The whole lines at the start of the text, with their ends."""
        lines = [line.decode(errors="replace") for line in self.head[:BLOCK].splitlines(keepends=True)]
        return lines[:-1] if len(self.head) >= BLOCK and len(lines) > 1 else lines

    def _first(self, blocks: Iterator[bytes]) -> bytes:
        first = b""
        for block in blocks:
            first += block
            is_event = not self._size and first.startswith(b'{"') and first.endswith(b"}\n")
            if len(first) >= BLOCK or is_event:
                break
        return first

    def _decompressed(self) -> Iterator[bytes]:
        try:
            stream = self._file if hasattr(self._file, "peek") else io.BufferedReader(self._file)
            start = stream.peek(8)
            for magic, decompress in _COMPRESSIONS.items():
                if re.match(magic, start):
                    stream = decompress(stream)
            yield from iter(lambda: stream.read1(BLOCK), b"")
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise FileError(f"{self.name}: the file is damaged or cut short ({error}).") from None
        except OSError as error:
            raise FileError(f"{self.name}: {error.strerror or error}.") from None
