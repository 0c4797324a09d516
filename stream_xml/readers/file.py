"""A file of events, or a folder of such files, in any format that is read."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, Self

from stream_xml.errors import EventError, FileError
from stream_xml.events.codec import EventDecoder
from stream_xml.events.types import Event
from stream_xml.readers import json_files, lines, messagepack, objects
from stream_xml.readers.avro import avro_objects
from stream_xml.readers.delimited import DELIMITERS, delimited_table
from stream_xml.readers.feature_columns import warn_of_missing
from stream_xml.readers.folder import files_in, joined_tables
from stream_xml.readers.formats import Format, detect
from stream_xml.readers.parquet import parquet_table
from stream_xml.readers.review_sheet import answer_rows, is_answer_sheet
from stream_xml.readers.rows import MAX_COLUMNS, Options, Row, Table, batched, row_of
from stream_xml.readers.source import Source
from stream_xml.readers.tables import TableReader
from stream_xml.readers.workbook import workbook_table
from stream_xml.settings import feature_columns

_LINE_READERS = {
    Format.FASTTEXT: lines.fasttext_rows,
    Format.ANNIF: lines.annif_rows,
    Format.LIBSVM: lines.sparse_rows,
    Format.XC: lines.sparse_rows,
    Format.CONLL: lines.conll_rows,
    Format.PLAIN: lines.plain_rows,
}
_OBJECT_READERS = {
    Format.JSON_LINES: json_files.json_line_objects,
    Format.JSON: json_files.json_objects,
    Format.MSGPACK: messagepack.msgpack_objects,
    Format.AVRO: avro_objects,
}
_TABLE_READERS = {
    Format.DELIMITED: delimited_table,
    Format.WORKBOOK: workbook_table,
    Format.PARQUET: parquet_table,
}
_UNITS = {Format.WORKBOOK: "row", Format.PARQUET: "row", Format.MSGPACK: "object", Format.AVRO: "record"}
_LINES_A_FILE = 10**12  # in a folder, the second file's lines are numbered from here, and so on


class EventFile:
    """A fault of the whole file is a `FileError`. A row carries its own, so that it can be skipped."""

    def __init__(
        self,
        path: str,
        options: Options | None = None,
        name: str | None = None,
        given: dict[str, str] | None = None,
    ) -> None:
        """A lone part of a folder has a `name` for messages, and the columns `given` by its own folders."""
        self._options = options or Options()
        self.decoder = EventDecoder()
        self.table: TableReader | None = None
        self.delimiter = ","
        self._files = {path: given} if given else files_in(path, self._options.store)
        self.source = Source(next(iter(self._files)), self._options.encoding, name)
        self._names = [self.source.name] if path in self._files else list(self._files)
        self.name = self.source.name if path in self._files else path
        self._is_folder = bool(given) or path not in self._files
        try:
            self.format = detect(self.source, self._options)
            self.batches: Iterator[list[Row]] = self._watched(self._open())
        except BaseException:
            self.source.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches)

    @property
    def guess(self) -> str | None:
        """How the file is being read, unless it holds events as they are."""
        if self.table is None and self.format in _OBJECT_READERS:
            return None
        kind = DELIMITERS[self.delimiter] if self.format is Format.DELIMITED else self.format
        return f"Reading {self.name} as {kind}{f': {self.table}' if self.table else ''}."

    def place(self, line: int) -> str:
        index, line = divmod(line, _LINES_A_FILE)
        return f"{self._names[index]}, {_UNITS.get(self.format, 'line')} {line}"

    def _open(self) -> Iterator[list[Row]]:
        options, decoder = self._options, self.decoder
        if self.format in _LINE_READERS:
            return batched(self._lines())
        if read := _TABLE_READERS.get(self.format):
            parts = ((self.source.name, *part, read(self.source, options)) for part in self._parts())
            return self._read_table(joined_tables(parts, options) if self._is_folder else next(parts)[-1])
        is_streamed = self.format is Format.JSON_LINES and not self._is_folder
        if is_streamed and objects.are_events(json_files.sample_objects(self.source), options):
            return json_files.json_lines(self.source, decoder)
        found = self._objects()
        top = list(islice(found, objects.SAMPLE))
        if not objects.are_events([fields for _, fields in top], options):
            return self._read_table(objects.as_table(chain(top, found), options))
        return batched(
            Row(line, fields) if isinstance(fields, EventError) else row_of(decoder, line, fields)
            for line, fields in chain(top, found)
        )

    def _watched(self, batches: Iterator[list[Row]]) -> Iterator[list[Row]]:
        """Points out what the model was trained with, and the file lacks."""
        if self.table or self.format is Format.ANSWERS or "" in self._options.feature_columns:
            warn_of_missing(self.name, self.table.missing if self.table else ())
            yield from batches
            return
        unseen, has_documents = [column.name for column in feature_columns(self._options.layouts)], False
        for batch in batches:
            for event in (row.event for row in batch) if unseen else ():
                if isinstance(event, Event) and event.has_content:
                    unseen, has_documents = [n for n in unseen if n not in (event.features or ())], True
            yield batch
        warn_of_missing(self.name, unseen * has_documents)

    def _parts(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Makes each file the `source` in turn, and gives its first number and its folders' columns."""
        suffix = self.source.suffix
        for index, (path, given) in enumerate(self._files.items()):
            if index:
                self.source.close()
                self.source = Source(path, self._options.encoding)
                if self.source.suffix != suffix and (suffix + self.source.suffix).replace(".", "").isalpha():
                    raise FileError(
                        f"{path}: it is of another kind than {self._names[0]}. Name the files to read."
                    )
            yield index * _LINES_A_FILE, given

    def _lines(self) -> Iterator[Row]:
        for first, _ in self._parts():
            for row in _LINE_READERS[self.format](self.source, self.decoder):
                row.line += first
                yield row

    def _objects(self) -> Iterator[tuple[int, Any]]:
        for first, given in self._parts():
            kind = detect(self.source, self._options) if first else self.format  # a page may be one line
            for line, fields in _OBJECT_READERS.get(kind, json_files.json_line_objects)(self.source):
                yield first + line, given | fields if given and isinstance(fields, dict) else fields

    def _read_table(self, table: Table) -> Iterator[list[Row]]:
        self.delimiter = table.delimiter
        if not table.header:
            return batched(Row(line, error) for line, error in table.records if isinstance(error, EventError))
        if len(table.header) > MAX_COLUMNS:
            raise FileError(
                f"{self.name}: it has {len(table.header):,} columns. The limit is {MAX_COLUMNS:,}."
            )
        if is_answer_sheet(table):
            self.format = Format.ANSWERS
            return batched(answer_rows(table, self.decoder, self._options.taxonomy))
        self.table = TableReader(self.name, table, self._options)
        return batched(self.table.rows(self.decoder))
