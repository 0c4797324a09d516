"""Parts as bytes: MessagePack, with an extension for arrays that leaves their zeros out."""

import math
import struct
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_xml._arrays.parts import Part
from stream_xml.errors import DECODING_ERRORS, SnapshotError

_ARRAY = 1  # the extension's code
_SMALLEST_SPARSE = 4096
_KINDS = "biuf"
_MAP, _BYTES, _EXTENSION, _FIVE_FIELDS = 0xDF, 0xC6, 0xC9, b"\x95"  # MessagePack's markers
_header = struct.Struct(">BI").pack  # a marker and a size


class _Array(msgspec.Struct, array_like=True):
    dtype: Annotated[str, msgspec.Meta(pattern=rf"^[<>|][{_KINDS}][1248]\Z")]
    shape: list[Annotated[int, msgspec.Meta(ge=0)]]
    values: memoryview
    # Without it, `values` holds every cell. With it, those whose bit is set. It may be sparse in its turn.
    bitmap: "_Array | None" = None
    # The first of a value's bytes that are stored, and the end of them. The others are 0 in every value.
    kept: tuple[int, int] | None = None


def pack(part: Part) -> bytes:
    """In one allocation. An encoder's growing buffer would take three times a large part's size."""
    return b"".join(_pieces(dict(part)))


def unpack(data: bytes) -> Part:
    """Its arrays are writable, and the caller's own."""
    try:
        return msgspec.msgpack.Decoder(dict[str, Any], ext_hook=_read_extension).decode(data)
    except DECODING_ERRORS as error:
        raise SnapshotError(f"a part cannot be read ({error})") from None


def _pieces(value: Any) -> Iterator[bytes | memoryview]:
    encode = msgspec.msgpack.encode
    if isinstance(value, dict):
        yield _header(_MAP, len(value))
        for name, item in value.items():
            yield encode(name)
            yield from _pieces(item)
    elif isinstance(value, np.ndarray) and value.dtype.kind in _KINDS:
        dtype, shape, values, bitmap, kept = msgspec.structs.astuple(_squeeze(value))
        before = _FIVE_FIELDS + encode(dtype) + encode(shape) + _header(_BYTES, values.nbytes)
        after = encode(bitmap) + encode(kept)
        yield _header(_EXTENSION, len(before) + values.nbytes + len(after)) + bytes([_ARRAY])
        yield from (before, values, after)
    else:
        yield encode(value, enc_hook=_extend)


def _extend(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in _KINDS:  # in a list
        return msgspec.Raw(b"".join(_pieces(value)))
    raise TypeError(f"A snapshot cannot hold a {type(value).__name__}.")


def _read_extension(code: int, data: memoryview) -> NDArray[Any]:
    if code != _ARRAY:
        raise ValueError(f"unknown extension {code}")
    return _expand(msgspec.msgpack.decode(data, type=_Array))


def _squeeze(array: NDArray[Any]) -> _Array:
    cells = array.ravel().view(f"u{array.itemsize}")  # as bits, so that -0.0 stays what it is
    stored = _Array(array.dtype.str, list(array.shape), cells.data)
    if len(cells) < _SMALLEST_SPARSE:
        return stored
    used = np.flatnonzero(np.bitwise_or.reduce(cells, keepdims=True).view(np.uint8)).tolist() or [0]
    kept = used[0], used[-1] + 1
    is_cut = kept != (0, array.itemsize)
    if np.count_nonzero(filled := cells != 0) < len(cells) * (0.75 if is_cut else 0.5):
        cells, stored.bitmap = cells[np.flatnonzero(filled)], _squeeze(np.packbits(filled))
    stored.values, stored.kept = cells.data, kept if is_cut else None
    if is_cut:
        stored.values = _bytes_of(cells, *kept).copy().view(np.uint8).data
    return stored


def _bytes_of(values: NDArray[Any], first: int, end: int) -> NDArray[Any]:
    """A view of some of each value's bytes."""
    return values.view(np.uint8).reshape(-1, values.itemsize)[:, first:end].view(f"V{end - first}")[:, 0]


def _values_of(stored: _Array, dtype: np.dtype[Any]) -> NDArray[Any]:
    if stored.kept is None:
        return np.frombuffer(stored.values, dtype)
    first, end = stored.kept
    if not 0 <= first < end <= dtype.itemsize:
        raise ValueError("an array's values do not have the bytes that it names")
    kept = np.frombuffer(stored.values, f"V{end - first}")
    values = np.zeros(len(kept), dtype)
    _bytes_of(values, first, end)[:] = kept
    return values


def _expand(stored: _Array) -> NDArray[Any]:
    dtype = np.dtype(stored.dtype)
    values = _values_of(stored, dtype)
    if stored.bitmap is None:
        return values.reshape(stored.shape).astype(dtype.newbyteorder("="))
    size, bitmap = math.prod(stored.shape), _expand(stored.bitmap)
    if bitmap.shape != ((size + 7) // 8,) or np.bitwise_count(bitmap).sum() != len(values):
        raise ValueError("an array's shape, bitmap and values do not fit each other")
    cells = np.zeros(size, dtype.newbyteorder("="))
    cells[np.flatnonzero(np.unpackbits(bitmap, count=size).view(np.bool_))] = values
    return cells.reshape(stored.shape)
