"""Hashes ids, and finds them in JSON without decoding it. The hashes are stored, so they must not change.

Each kernel takes its texts joined in `data`, and the places where they end.
"""

import numpy as np

from stream_xml._arrays.types import Bytes, Longs
from stream_xml._jit.compiler import tight_kernel
from stream_xml._jit.random import scramble
from stream_xml._jit.scanning import find

# What a skim makes of a message
UNKNOWN = 0  # it must be decoded
NAMED = 1  # an unlabelled document, whose id is hashed
UNNAMED = 2  # an unlabelled document with no id of its own

# What a field is
OTHER, ID, CONTENT, EVIDENCE = range(4)

_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)  # FNV-1a's
_QUOTE, _BACKSLASH, _COLON, _COMMA, _MINUS, _ZERO, _NINE, _NULL, _SPACE, _TILDE = b'"\\:,-09n ~'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_MOST_DIGITS = 18


@tight_kernel
def hash_texts(data: Bytes, ends: Longs, hashes: Longs) -> None:
    for row in range(len(ends)):
        hashes[row] = _hash(data, ends[row - 1] if row else 0, ends[row])


@tight_kernel
def hash_numbered(prefix: Bytes, firsts: Longs, seconds: Longs, hashes: Longs) -> None:
    """Of the texts `{prefix}{first}:{second}`."""
    start = _extended(_BASIS, prefix, 0, len(prefix))
    for row in range(len(hashes)):
        state = (_with_digits(start, firsts[row]) ^ np.uint64(_COLON)) * _PRIME
        hashes[row] = np.int64(scramble(_with_digits(state, seconds[row])))


@tight_kernel
def skim_keys(data: Bytes, ends: Longs, kinds: Bytes, hashes: Longs) -> None:
    """A key names its document if it is printable ASCII, and does not start as JSON's strings do."""
    for row in range(len(ends)):
        start, end = ends[row - 1] if row else 0, ends[row]
        if start == end:
            kinds[row] = UNNAMED
        elif (
            data[start] > _QUOTE and find(data, start, end, np.uint8(_SPACE), np.uint8(_TILDE), False) == end
        ):
            kinds[row], hashes[row] = NAMED, _hash(data, start, end)
        else:
            kinds[row] = UNKNOWN


@tight_kernel
def skim_values(data: Bytes, ends: Longs, names: Longs, roles: Bytes, kinds: Bytes, hashes: Longs) -> None:
    """`names` has the hashes of the fields that have `roles`."""
    for row in range(len(ends)):
        kinds[row], hashes[row] = _skim(data, ends[row - 1] if row else 0, ends[row], names, roles)


@tight_kernel
def _skim(data: Bytes, place: int, end: int, names: Longs, roles: Bytes) -> tuple[int, int]:
    kind, hashed, has_content, opening = UNNAMED, 0, False, _OPEN_OBJECT
    place = _after_spaces(data, place, end)
    while place < end and data[place] == opening:
        name = _after_spaces(data, place + 1, end)
        if name == end or data[name] != _QUOTE:
            return UNKNOWN, 0
        place = _end_of_string(data, name, end)
        if _has_escape(data, name, place):
            return UNKNOWN, 0
        role = _role(_hash(data, name + 1, place - 1), names, roles)
        place = _after_spaces(data, place, end)
        if place == end or data[place] != _COLON:
            return UNKNOWN, 0
        value = _after_spaces(data, place + 1, end)
        place = _end_of_value(data, value, end)
        if place == value:
            return UNKNOWN, 0
        is_absent = data[value] == _NULL or (data[value] == _OPEN_LIST and place == value + 2)
        if role == EVIDENCE and not is_absent:
            return UNKNOWN, 0
        has_content |= role == CONTENT and not is_absent
        if role == ID and data[value] == _NULL:
            kind = UNNAMED
        elif role == ID:
            if not _is_written_plainly(data, value, place):
                return UNKNOWN, 0
            quotes = int(data[value] == _QUOTE)
            kind, hashed = NAMED, _hash(data, value + quotes, place - quotes)
        place, opening = _after_spaces(data, place, end), _COMMA
    is_closed = place < end and data[place] == _CLOSE_OBJECT and _after_spaces(data, place + 1, end) == end
    return kind if is_closed and has_content else UNKNOWN, hashed


@tight_kernel
def _role(name: int, names: Longs, roles: Bytes) -> int:
    for index in range(len(names)):
        if names[index] == name:
            return int(roles[index])
    return OTHER


@tight_kernel
def _after_spaces(data: Bytes, place: int, end: int) -> int:
    while place < end and data[np.uint64(place)] <= _SPACE:
        place += 1
    return place


@tight_kernel
def _end_of_value(data: Bytes, place: int, end: int) -> int:
    depth = 0
    while place < end:
        byte = data[np.uint64(place)]
        is_closing = byte in (_CLOSE_OBJECT, _CLOSE_LIST)
        if not depth and (is_closing or byte == _COMMA or byte <= _SPACE):
            break
        depth += int(byte in (_OPEN_OBJECT, _OPEN_LIST)) - int(is_closing)
        place = _end_of_string(data, place, end) if byte == _QUOTE else place + 1
    return place


@tight_kernel
def _end_of_string(data: Bytes, place: int, end: int) -> int:
    """Just past its closing quote, which is the first one that follows an even number of backslashes."""
    while place < end:
        place = before = find(data, place + 1, end, np.uint8(_QUOTE), np.uint8(_QUOTE), True)
        while data[before - 1] == _BACKSLASH:
            before -= 1
        if (place - before) % 2 == 0:
            return min(place + 1, end)
    return end


@tight_kernel
def _has_escape(data: Bytes, start: int, end: int) -> bool:
    return find(data, start, end, np.uint8(_BACKSLASH), np.uint8(_BACKSLASH), True) < end


@tight_kernel
def _is_written_plainly(data: Bytes, start: int, end: int) -> bool:
    """Whether an id's JSON, without its quotes, is the id as text."""
    if data[start] == _QUOTE:
        return end - start > 2 and not _has_escape(data, start, end)
    first = start + int(data[start] == _MINUS)
    return (
        0 < end - first <= _MOST_DIGITS
        and (data[first] != _ZERO or end - start == 1)
        and find(data, first, end, np.uint8(_ZERO), np.uint8(_NINE), False) == end
    )


@tight_kernel
def _hash(data: Bytes, start: int, end: int) -> int:
    return np.int64(scramble(_extended(_BASIS, data, start, end)))  # type: ignore[return-value]


@tight_kernel
def _extended(state: np.uint64, data: Bytes, start: int, end: int) -> np.uint64:
    for place in range(start, end):
        state = (state ^ np.uint64(data[np.uint64(place)])) * _PRIME
    return state


@tight_kernel
def _with_digits(state: np.uint64, number: int) -> np.uint64:
    power = 1
    while power <= number // 10:
        power *= 10
    while power:
        state = (state ^ np.uint64(_ZERO + number // power % 10)) * _PRIME
        power //= 10
    return state
