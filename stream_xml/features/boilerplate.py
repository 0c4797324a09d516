"""Passages that many texts share word for word, such as a footer: finding them, and leaving them out."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Annotated
from zlib import crc32

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_xml._arrays.csr import Lists
from stream_xml._arrays.types import Longs
from stream_xml.events.types import Event
from stream_xml.features.extract import Features

FEWEST_TEXTS = 8
_SHORT, _LONG = 5, 10  # words
_COMMON = 0.1  # of the texts, that must have a short passage: people repeat a few words by chance
_PIECE = 12  # characters
_TOKEN = re.compile(r"[\u0e00-\u9fff]|\W*\w+?(?![^\W\u0e00-\u9fff])")

# Its pieces lie between the words that vary, such as a name. The longest is first, and it is known by that.
Passage = Annotated[tuple[Annotated[str, msgspec.Meta(min_length=1)], ...], msgspec.Meta(min_length=1)]


def stripped(text: str, passages: Sequence[Passage]) -> tuple[str, list[Passage]]:
    """The text without them, and those that it had.

    >>> stripped("Where is my card? Sent by Ann from her phone", [("from her phone", "Sent by")])[0].split()
    ['Where', 'is', 'my', 'card?', 'Ann']
    """
    found = []
    for passage in passages:
        if passage[0] in text:
            found.append(passage)
            for piece in passage:
                text = text.replace(piece, " ")
    return text, found


def without_boilerplate(document: Event, passages: Sequence[Passage]) -> Event:
    """One feature takes the place of each passage, so labels can still show that it means something."""
    text, found = stripped(document.text or "", passages)
    if not found:
        return document
    marks = {f"boilerplate {crc32(own[0].encode(errors='replace')):08x}": 1.0 for own in found}
    return replace(document, text=text, features={**(document.features or {}), **marks})


def sharing_groups(texts: Sequence[str]) -> Iterator[Longs]:
    """The places of texts that have a run of words in common. The largest groups come first."""
    words = Features([Event(text=text) for text in texts]).words()
    groups = {
        group.tobytes(): group
        for size, fewest in ((_LONG, FEWEST_TEXTS), (_SHORT, max(FEWEST_TEXTS, int(_COMMON * len(texts)))))
        for group in _sharing_a_shingle(words, size, fewest)
    }
    return iter(sorted(groups.values(), key=len, reverse=True))


def common_passage(texts: Sequence[str]) -> Passage | None:
    """What all of them have, in the same order."""
    first, *others = map(_TOKEN.findall, texts)
    is_common = np.ones(len(first), np.bool_)
    for other in others:
        is_matched = np.zeros_like(is_common)
        for start, _, size in SequenceMatcher(None, first, other, autojunk=False).get_matching_blocks():
            is_matched[start : start + size] = True
        is_common &= is_matched
    runs = groupby(zip(first, is_common.tolist(), strict=True), key=lambda pair: pair[1])
    pieces = ["".join(token for token, _ in run).strip() for is_shared, run in runs if is_shared]
    return tuple(sorted((each for each in pieces if len(each) >= _PIECE), key=len, reverse=True)) or None


def _sharing_a_shingle(words: Lists, size: int, fewest: int) -> Iterator[Longs]:
    owners = np.repeat(np.arange(len(words.starts) - 1), np.diff(words.starts))
    count = max(len(owners) - size + 1, 0)
    shingles = np.zeros(count, np.int64)
    for offset in range(size):
        shingles = shingles * 1_000_003 + words.items[offset : offset + count]
    is_whole = owners[:count] == owners[size - 1 :]
    shingles, owners = shingles[is_whole], owners[:count][is_whole]
    ordered = np.sort(shingles)
    if not (ordered[fewest - 1 :] == ordered[: max(len(ordered) - fewest + 1, 0)]).any():
        return
    order = np.argsort(shingles, kind="stable")
    starts = np.flatnonzero(np.diff(ordered, prepend=ordered[0] - 1, append=ordered[-1] + 1))
    for place in np.flatnonzero(np.diff(starts) >= fewest).tolist():
        if len(group := np.unique(owners[order[starts[place] : starts[place + 1]]])) >= fewest:
            yield group
