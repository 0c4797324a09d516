"""Text in the encodings that editors and spreadsheets save."""

import codecs
import gzip
import zlib
from itertools import islice
from pathlib import Path

from stream_xml.errors import FileError

MAX_FILE_BYTES = 1 << 30
_BLOCK = 1 << 20


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, where a file's first bytes show one."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:200:2], head[1:200:2]
    if odd.count(0) > 0.7 * len(odd) and 0 not in even:
        return "utf-16-le"
    if even.count(0) > 0.7 * len(even) and 0 not in odd:
        return "utf-16-be"
    return None


def read_text(path: str | Path) -> str:
    """A whole file, plain or gzipped, with its line ends made alike."""
    try:
        with Path(path).open("rb") as file:
            stream = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            data = b"".join(islice(iter(lambda: stream.read(_BLOCK), b""), MAX_FILE_BYTES // _BLOCK + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise FileError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    for encoding in (wide_encoding(data) or "utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise FileError(f"{path}: this is not a text file. Save it as UTF-8.")
