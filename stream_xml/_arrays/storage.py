"""Arrays that grow, and that come back from a snapshot checked: kernels do not check their indices."""

from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Longs
from stream_xml.errors import SnapshotError

Array = TypeVar("Array", bound=NDArray[Any])

COUNTS = 2**53  # more than any count reaches, and far from overflowing
Count = Annotated[int, Meta(ge=0, lt=COUNTS)]


def with_room(array: Array, size: int, fill: float = 0) -> Array:
    """The array itself if it has `size` rows, else a copy with room to spare."""
    if len(array) >= size:
        return array
    grown: Any = np.zeros((max(size, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    if fill:
        grown[len(array) :] = fill
    return grown  # type: ignore[no-any-return]


def stored(part: Part, name: str, like: Array, rows: int | None = None, below: float | None = None) -> Array:
    """A writable array of the type and row shape of `like`, with at least `rows` rows.

    Floats must be finite. Given `below`, the values must lie in `[0, below)`, as indices and counts do.
    """
    array = part.get(name)
    if not isinstance(array, np.ndarray) or (array.dtype, array.ndim) != (like.dtype, like.ndim):
        raise SnapshotError(f'The stored array "{name}" is missing, or of the wrong type.')
    if array.shape[1:] != like.shape[1:] or len(array) < (len(like) if rows is None else rows):
        raise SnapshotError(f'The stored array "{name}" has the wrong shape.')
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise SnapshotError(f'The stored array "{name}" holds a number that is not finite.')
    if below is not None and array.size and not (array.min() >= 0 and array.max() < below):
        raise SnapshotError(f'The stored array "{name}" holds an index or a count that is out of range.')
    return array.copy()  # type: ignore[return-value]


def stored_like(part: Part, name: str, like: Array, below: float | None = None) -> Array:
    """The same, of exactly the shape of `like`."""
    array = stored(part, name, like, below=below)
    require(len(array) == len(like), f'array "{name}" has the wrong shape')
    return array


def require(holds: object, fault: str) -> None:
    """`fault` completes the sentence "The stored ..."."""
    if not holds:
        raise SnapshotError(f"The stored {fault}.")


def gathered(firsts: Longs, ends: Longs) -> tuple[Longs, Longs]:
    """Lays ranges end to end: where each then starts, and the places that they came from."""
    sizes, starts = ends - firsts, np.zeros(len(firsts) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    filled = np.flatnonzero(sizes > 0)  # often few are
    return starts, np.repeat(firsts[filled] - starts[filled], sizes[filled]) + np.arange(starts[-1])
