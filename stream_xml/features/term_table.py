"""A table that stands in for a sentence model: a text's vector is the sum of its terms' rows."""

from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import Count, require, stored
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml.features._kernels.lookup import Lookup, add_rows, lookup_of

_SHORT = 100  # terms, which about 35 words give
_GROWTH, _STEP, _ENOUGH = 3, 100, 3000  # a stream gets a table at 0, 100, 400, 1,300 and 4,000 documents


class Rows(NamedTuple):
    keys: Ints  # each once
    vectors: NDArray[np.float16]


class TermTable:
    """It never changes. A term's row is the sum of those that it has in `general` and in `own`.

    `general` has the words of the sentence model's vocabulary, whatever the documents hold. `own` has the
    terms of the user's documents. They are apart so that an erased term leaves no gap that would name it.
    """

    def __init__(self, general: Rows, own: Rows, documents: int) -> None:
        self._general, self._own = general, own
        self.documents = documents  # from which its sample was drawn
        self._lookup: Lookup | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TermTable, (self._general, self._own, self.documents)

    def is_outgrown(self, documents: int) -> bool:
        return self.documents < _ENOUGH and documents >= _GROWTH * self.documents + _STEP

    def vectors(self, terms: SparseRows) -> Floats:
        """One for each document, which is zero if the table has none of its terms.

        A short text's has unit length. A long one's is shorter, since its words say more than their sum does.
        """
        if self._lookup is None:
            keys = np.union1d(self._general.keys, self._own.keys)
            merged = np.zeros((len(keys), self._general.vectors.shape[1]), np.float32)
            for rows in self._general, self._own:
                merged[np.searchsorted(keys, rows.keys)] += rows.vectors
            self._lookup = lookup_of(keys, merged)
        vectors = np.zeros((len(terms.starts) - 1, self._lookup.vectors.shape[1]), np.float32)
        add_rows(self._lookup, terms, vectors)
        vectors *= (_SHORT / np.diff(terms.starts).clip(min=_SHORT))[:, None] ** 2
        return vectors

    def without(self, keys: Longs) -> "TermTable":
        is_kept = ~np.isin(self._own.keys, keys)
        own = Rows(self._own.keys[is_kept], self._own.vectors[is_kept])
        return self if is_kept.all() else TermTable(self._general, own, self.documents)

    def to_part(self) -> Part:
        groups = ("general", self._general), ("own", self._own)
        arrays = {
            f"{group}.{name}": array for group, rows in groups for name, array in rows._asdict().items()
        }
        return {**arrays, "documents": self.documents}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        like = np.zeros((0, part["general.vectors"].shape[-1]), np.float16)
        general, own = (
            Rows(
                stored(part, f"{group}.keys", np.zeros(0, np.int32), below=2**31),
                stored(part, f"{group}.vectors", like),
            )
            for group in ("general", "own")
        )
        is_sound = like.shape[1] and all(len(keys) == len(vectors) for keys, vectors in (general, own))
        require(is_sound, "table of terms lacks vectors")
        return cls(general, own, msgspec.convert(part["documents"], Count))
