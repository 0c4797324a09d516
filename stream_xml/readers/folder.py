"""A folder of files that are one data set, as Spark writes one."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from stream_xml.errors import EventError, FileError
from stream_xml.readers.column_names import known_names
from stream_xml.readers.rows import Options, Records, Table

_NULL = "__HIVE_DEFAULT_PARTITION__"


def files_in(path: str, store: str | None) -> dict[str, dict[str, str]]:
    """Each file, in the order of their numbers, with the columns that folders such as `year=2026` give it."""
    if path == "-" or not Path(path).is_dir():
        return {path: {}}
    found = {}
    for file in Path(path).rglob("*"):
        name = file.relative_to(path).as_posix()
        is_stored = store is not None and file.resolve().is_relative_to(Path(store).resolve())
        if not (is_marker(name) or is_stored) and file.is_file() and file.stat().st_size:
            found[str(file)] = columns_of(name)
    if not found:
        raise FileError(f"{path}: the folder has no files to read.")
    return dict(sorted(found.items(), key=lambda item: re.sub(r"\d+", lambda n: n[0].zfill(20), item[0])))


def is_marker(name: str) -> bool:
    """Whether a path below the folder is hidden, or a tool's own, as `_SUCCESS` is."""
    return any(step.startswith((".", "_")) and "=" not in step for step in name.split("/"))


def columns_of(name: str) -> dict[str, str]:
    pairs = (map(unquote, step.split("=", 1)) for step in name.split("/")[:-1] if "=" in step)
    return {column: "" if value == _NULL else value for column, value in pairs}


def joined_tables(parts: Iterator[tuple[str, int, dict[str, str], Table]], options: Options) -> Table:
    """Takes each file's name, the number of its line 0, its folders' columns and its table."""
    filled = (part for part in parts if part[-1].header)
    if (start := next(filled, None)) is None:
        return Table([], iter(()))
    first_name, first_offset, first_given, first = start
    added = [name for name in first_given if name not in first.header]

    def records() -> Records:
        for name, offset, given, (header, rows, is_typed, header_line, *_) in chain([start], filled):
            more, order = [given.get(column, "") for column in added], list(range(len(header)))
            if sorted(header) == sorted(first.header):
                order = order if header == first.header else list(map(header.index, first.header))
            elif len(header) == len(first.header) and not is_typed and known_names(header, options) < 2:
                yield offset + header_line, [*header, *more]  # it was a row, in a file with no header
            else:
                raise FileError(
                    f"{name}: its columns are not those of {first_name}. Name the files one by one."
                )
            for line, cells in rows:
                yield (
                    offset + line,
                    cells if isinstance(cells, EventError) else [cells[i] for i in order] + more,
                )

    header_line = first.header_line and first_offset + first.header_line
    return first._replace(header=first.header + added, records=records(), header_line=header_line)
