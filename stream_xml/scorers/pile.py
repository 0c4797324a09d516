"""Laying large arrays end to end, where `np.concatenate` would need room for all of them twice."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Pile:
    """It grows in place, so each array can be let go as soon as it is added.

    >>> pile = Pile(np.int32, 2)
    >>> pile.add(np.int32([[1, 2]]))
    >>> pile.add(np.int32([[3, 4]]))
    >>> pile.array().tolist()
    [[1, 2], [3, 4]]
    """

    def __init__(self, dtype: DTypeLike, *row: int) -> None:
        self._bytes, self._type, self._row = bytearray(), dtype, row

    def add(self, array: NDArray[Any]) -> None:
        self._bytes += array.ravel().data

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes, self._type).reshape(-1, *self._row)
