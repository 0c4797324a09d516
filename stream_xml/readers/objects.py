"""Files of objects: JSON Lines, JSON arrays, and MessagePack."""

import codecs
import json
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from stream_xml.codec import FIELDS, EventDecoder, check_nesting, parse_object
from stream_xml.errors import Cause, EventError, FileError
from stream_xml.readers.columns import is_known_name, names_a_document
from stream_xml.readers.rows import MAX_COLUMNS, Options, Row, Table, look_ahead
from stream_xml.readers.source import Source
from stream_xml.schema import MAX_EVENT_BYTES, MAX_NESTING

log = logging.getLogger(__name__)

Objects = Iterator[tuple[int, Any]]  # by line; an EventError stands for one that cannot be read

# An export such as {"count": 2, "tickets": [{...}, {...}]}
_WRAPPER = re.compile(r'\s*\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+)\s*,)*\s*"([^"]*)"\s*:\s*(?=\[\s*\{)')
_GAP = re.compile(r"[\s,]+")
# The head of an array, if the objects are in one. Then an object, and the start of its first name.
_MSGPACK = re.compile(
    rb"([\x91-\x9f]|\xdc..|\xdd....)?(?:[\x81-\x8f]|\xde..)[\xa1-\xbf][a-zA-Z_@$]", re.DOTALL
)
_LONGEST_PREFIX = 256  # characters, which every column below a field repeats
_ANSWERS = frozenset(["labels", "not_labels", "candidates", "retract", "spans"])


def is_json_lines(source: Source) -> bool:
    lines = [line for line in source.sample()[:200] if line.strip()]
    whole = sum(line.lstrip().startswith("{") and line.rstrip().endswith("}") for line in lines)
    if not lines or whole > len(lines) / 2:
        is_array = bool(lines) and re.match(r"\s*\[\s*(\{|$)", lines[0]) and lines[-1].rstrip().endswith("]")
        return not is_array and (len(lines) != 1 or not _wrapper(lines[0]))
    if re.match(r"\s*\[\s*[{\]]", "".join(lines[:2])) or _wrapper("".join(lines)):
        return False
    if lines[0].lstrip().startswith("{"):
        return len(lines) == 1 or lines[1].startswith("{")
    return source.suffix in (".jsonl", ".ndjson", ".json")


def is_json(source: Source) -> bool:
    return re.match(rb'\s*(\[\s*[{\]]|\{\s*")', source.head) is not None


def is_msgpack(source: Source) -> bool:
    return _MSGPACK.match(source.head) is not None


def json_lines(source: Source, decoder: EventDecoder) -> Iterator[list[Row]]:
    """The fast path: lines that are events already."""
    decode = decoder.decode
    for first, lines in _line_batches(source):
        rows = []
        for number, line in enumerate(lines, first):
            try:
                rows.append(Row(number, decode(line)))
            except EventError as error:
                if line.strip():
                    rows.append(Row(number, error))
        yield rows


def json_line_objects(source: Source) -> Objects:
    for first, lines in _line_batches(source):
        yield from ((number, _parsed(line)) for number, line in enumerate(lines, first) if line.strip())


def sample_objects(source: Source) -> list[Any]:
    return [_parsed(line.encode()) for line in source.sample()[:20] if line.strip()]


def json_objects(source: Source) -> Objects:
    """The elements of an array, or objects one after another, without holding them all."""
    pieces = codecs.iterdecode(source.blocks(), "utf-8", "surrogateescape")
    text = next(pieces, "")
    wrapper = _wrapper(text)
    opening = re.compile(r"\s*\[").match(text, wrapper.end() if wrapper else 0)
    position = counted = opening.end() if opening else 0
    line = 1 + text.count("\n", 0, position)
    decode = json.JSONDecoder().raw_decode
    while True:
        while len(text) - position <= 2 * MAX_EVENT_BYTES and (more := "".join(islice(pieces, 16))):
            text, position, counted = text[counted:] + more, position - counted, 0
        gap = _GAP.match(text, position)
        position = gap.end() if gap else position
        line, counted = line + text.count("\n", counted, position), position
        if gap and len(gap[0]) > MAX_EVENT_BYTES:
            continue  # what follows it may not have been read yet
        if opening and text.startswith("]", position):
            if not wrapper and text[position + 1 :].strip():
                raise FileError(f"{source.name}, line {line}: something follows the end of the array.")
            if wrapper and re.search(r"\[\s*\{", text[position:]):
                message = '%s: only the list "%s" is read, and not those after line %d.'
                log.warning(message, source.name, wrapper[1], line)
            return
        if position == len(text):
            if opening:
                raise FileError(f"{source.name}, line {line}: the file ends before its array does.")
            return
        try:
            value, position = decode(text, position)
        except json.JSONDecodeError as error:
            line += text.count("\n", position, error.pos)
            limit = f", or an event past the limit of {MAX_EVENT_BYTES >> 20} MiB"
            cause = f"{error.msg}{limit if error.msg.startswith('Unterminated') else ''}"
            raise FileError(f"{source.name}, line {line}: not valid JSON: {cause}.") from None
        except (RecursionError, ValueError):
            message = f"nested deeper than the limit of {MAX_NESTING} levels, or a number is too long"
            raise FileError(f"{source.name}, line {line}: {message}.") from None
        yield line, _checked(value)


def msgpack_objects(source: Source) -> Objects:
    """One after another, or in one array. The library only finds their ends, so a bad one is a bad row."""
    import msgpack

    start = _MSGPACK.match(source.head)
    array = (start and start[1]) or b""
    promised = (int.from_bytes(array[1:]) or array[0] & 15) if array else 0
    unpacker, pending = msgpack.Unpacker(max_buffer_size=8 * MAX_EVENT_BYTES), bytearray()
    number = end = 0
    for block in chain([source.head[len(array) :]], islice(source.blocks(), 1, None)):
        unpacker.feed(block)
        pending += block
        try:
            while True:
                unpacker.skip()
                data, end = bytes(pending[: unpacker.tell() - end]), unpacker.tell()
                del pending[: len(data)]
                if data != b"\n":
                    number += 1
                    yield number, _parsed(data)
        except msgpack.OutOfData:
            if len(pending) > 4 * MAX_EVENT_BYTES:
                break
        except (msgpack.UnpackException, ValueError):
            break
    if pending or number < promised:
        raise FileError(
            f"{source.name}, object {number + 1}: not valid MessagePack, cut short, or too large."
        )


def are_events(sample: list[Any], options: Options) -> bool:
    """Whether objects use our field names. Otherwise their fields are read as a table's columns."""
    names_columns = options.text_columns or options.label_columns or options.id_column is not None
    if names_columns or options.label_separator:
        return False
    objects = [fields for fields in sample if isinstance(fields, dict)]
    if any(fields.keys() & {"text", "features", "vector", "tokens"} for fields in objects):
        return True
    prose = {
        name
        for fields in objects
        for name, value in _flattened(fields).items()
        if isinstance(value, str) and " " in value and name not in FIELDS
    }
    if options.labels == "wanted" and all("id" in fields and fields.keys() & _ANSWERS for fields in objects):
        return not any(map(names_a_document, prose))  # a remark on feedback must not replace its document
    return not prose


def as_table(objects: Objects, options: Options) -> Table:
    """A nested field is the column `outer.inner`."""
    flat = ((line, _flattened(fields) if isinstance(fields, dict) else fields) for line, fields in objects)
    top = look_ahead(flat)

    def names_in(some: list[tuple[int, Any]]) -> dict[str, None]:
        return dict.fromkeys(name for _, fields in some if isinstance(fields, dict) for name in fields)

    # Objects that are keyed by data would give columns without end.
    first = set(islice(names_in(top[:1000]), MAX_COLUMNS // 2))
    header = [
        name for name in names_in(top) if name in first or name in FIELDS or is_known_name(name, options)
    ]
    records = (
        (line, fields if isinstance(fields, EventError) else list(map(fields.get, header)))
        for line, fields in chain(top, flat)
    )
    return Table(header, records, is_typed=True)


def _flattened(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in fields.items():
        if isinstance(value, dict) and name != "features" and len(f"{prefix}{name}") < _LONGEST_PREFIX:
            flat.update(_flattened(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def _line_batches(source: Source) -> Iterator[tuple[int, list[bytes]]]:
    """Whole lines, with the number of the first."""
    end = b"\r" if b"\n" not in source.head and b"}\r{" in source.head else b"\n"
    first, rest = 1, b""
    for block in source.blocks():
        *lines, rest = (rest + block).split(end)
        rest = rest[: MAX_EVENT_BYTES + 1]  # enough to refuse it
        yield first, lines
        first += len(lines)
    yield first, [rest]


def _parsed(line: bytes) -> Any:
    try:
        return parse_object(line)
    except EventError as error:
        return error


def _wrapper(text: str) -> re.Match[str] | None:
    match = _WRAPPER.match(text)
    is_event = match and (match[1] in FIELDS or re.search(r'"(text|id)"\s*:', match[0]))
    return None if is_event else match


def _checked(value: Any) -> Any:
    """Python's JSON lets through more than `parse_object` does. Only NaN is wanted: an empty cell."""
    if not isinstance(value, dict):
        return EventError(Cause.INVALID, 'An event is an object such as {"text": "..."}.')
    try:
        check_nesting(value)
        msgspec.json.encode(value)
    except EventError as error:
        return error
    except UnicodeError:
        return EventError(Cause.UNREADABLE, "The event is not valid UTF-8.")
    return value
