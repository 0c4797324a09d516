"""Ids as 64-bit hashes: of events that are decoded, and of messages that need not be."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import numpy as np

from stream_xml._arrays.types import Bools, Bytes, Longs
from stream_xml.archive import _kernels as kernels
from stream_xml.events.schema import MAX_EVENT_BYTES, MAX_NAME_LENGTH
from stream_xml.events.types import DocumentId

_ROLES = {
    "id": kernels.ID,
    **dict.fromkeys(["text", "features", "vector", "tokens"], kernels.CONTENT),
    **dict.fromkeys(
        ["labels", "not_labels", "candidates", "complete", "tags", "spans", "retract"], kernels.EVIDENCE
    ),
}


class Joined(NamedTuple):
    data: bytes
    sizes: Longs

    @classmethod
    def of(cls, texts: Sequence[bytes | None]) -> "Joined":
        try:
            data = b"".join(own := cast(Sequence[bytes], texts))
        except TypeError:  # looking for None first would take as long as joining
            data = b"".join(own := [text or b"" for text in texts])
        return cls(data, np.fromiter(map(len, own), np.int64, len(own)))

    def arrays(self) -> tuple[Bytes, Longs]:
        return np.frombuffer(self.data, np.uint8), self.sizes.cumsum()


class Skimmed(NamedTuple):
    """By message. One that is neither named nor unnamed must be decoded."""

    is_named: Bools
    is_unnamed: Bools
    hashes: Longs  # of the ids of those that are named


def hashes_of(ids: Iterable[DocumentId]) -> Longs:
    """7 and "7" are one id."""
    joined = Joined.of([str(each).encode(errors="replace") for each in ids])
    hashes = np.empty(len(joined.sizes), np.int64)
    if len(hashes):
        kernels.hash_texts(*joined.arrays(), hashes)
    return hashes


def hashes_of_numbered(prefix: str, firsts: Longs, seconds: Longs) -> Longs:
    """Of the ids `{prefix}{first}:{second}`."""
    hashes = np.empty(len(firsts), np.int64)
    kernels.hash_numbered(np.frombuffer(prefix.encode(), np.uint8), firsts, seconds, hashes)
    return hashes


def skim_values(values: Joined) -> Skimmed:
    """Finds the JSON objects that have content and no evidence. It checks only their outline."""
    kinds, hashes = np.empty(len(values.sizes), np.uint8), np.empty(len(values.sizes), np.int64)
    kernels.skim_values(
        *values.arrays(), hashes_of(_ROLES), np.array([*_ROLES.values()], np.uint8), kinds, hashes
    )
    kinds[values.sizes > MAX_EVENT_BYTES] = kernels.UNKNOWN
    return Skimmed(kinds == kernels.NAMED, kinds == kernels.UNNAMED, hashes)


def skim_keys(keys: Joined) -> Skimmed:
    """Finds those that are plain text, or empty."""
    kinds, hashes = np.empty(len(keys.sizes), np.uint8), np.zeros(len(keys.sizes), np.int64)
    kernels.skim_keys(*keys.arrays(), kinds, hashes)
    kinds[keys.sizes > MAX_NAME_LENGTH] = kernels.UNKNOWN
    return Skimmed(kinds == kernels.NAMED, kinds == kernels.UNNAMED, hashes)
