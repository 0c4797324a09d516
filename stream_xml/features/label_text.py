"""A label's name and description, as a document."""

import re
from collections import Counter

from stream_xml.events.types import Event
from stream_xml.labels.taxonomy import Taxonomy

_WORDS = re.compile(r"[^\W_]+")
_NUMBERS = re.compile(r"\d+")
_LETTERS = re.compile(r"[a-zA-Z]{2}|[a-zA-Z]\d|\d[a-zA-Z]|[^\0-\x7f]|[a-zA-Z][+#]")
_QUALIFIER = re.compile(r"(?<=\S) \([^()]*\)$")
_SERIES = 3  # names


def label_text(taxonomy: Taxonomy, node: int) -> str:
    return f"{taxonomy.name(node)} {taxonomy.description(node)}"


def label_document(taxonomy: Taxonomy, node: int) -> Event:
    return _document(label_text(taxonomy, node))


def title_document(taxonomy: Taxonomy, node: int) -> Event:
    """The name as a text would have it, so "Mercury (planet)" is "Mercury"."""
    return _document(_QUALIFIER.sub("", taxonomy.name(node)).replace("_", " "))


def _document(text: str) -> Event:
    """Its words come as `features` too, since some streams bring theirs that way."""
    return Event(text=text, features=dict.fromkeys(_WORDS.findall(text.lower()), 1.0))


def are_codes(texts: list[str]) -> list[bool]:
    """Which names mean nothing: a number, a letter, or one of a series that differs only in its numbers.

    >>> are_codes(["7", "B", "class 1", "class 2", "class 17", "S3", "refund"])
    [True, True, True, True, True, False, False]
    """
    patterns = [_NUMBERS.sub("0", text) for text in texts]
    counts = Counter(pattern for pattern in patterns if "0" in pattern)
    return [counts[pattern] >= _SERIES or not _LETTERS.search(pattern) for pattern in patterns]
