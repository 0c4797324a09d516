"""Finds the known label that another one may be a misspelling of."""

import re
from bisect import bisect
from collections.abc import Container, Iterator
from difflib import get_close_matches
from string import ascii_lowercase
from typing import NamedTuple

from stream_xml.errors import Cause, EventError
from stream_xml.labels.taxonomy import SEPARATOR, Taxonomy

_GAP = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])")  # between letters, so "1-2" is not "12"
_WORD = re.compile(r"[^\W\d_]{4,}")
_SHORTEST = 5  # letters. A shorter word is often one letter from another, as "card" is from "cart"
_LONGEST = 100  # characters of a label that are looked at
_END = 4  # characters at each end of a name, by which most places of a slip are ruled out
_NEIGHBOURS = 100  # on each side in the alphabet, among which the nearest label is sought
_MOST_CHECKS, _CHECKS_A_BATCH = 1000, 10  # so that a flood of new labels is not slowed down


class Typo(NamedTuple):
    new: str
    known: str

    def __str__(self) -> str:
        return (
            f'The new label "{self.new}" is one slip from "{self.known}". '
            "If they are the same, join them with `stream-xml taxonomy merge`."
        )


class Spelling:
    """A slip is one of case or spacing, or a letter that is missing, added, wrong or swapped with the next.

    >>> spelling = Spelling(taxonomy := Taxonomy([["card_arrival"], ["c17"]]))
    >>> _ = [taxonomy.add(label) for label in ("c18", "card_arival")]
    >>> spelling.typos()
    [Typo(new='card_arival', known='card_arrival')]
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._checked, self._checks = len(taxonomy), _MOST_CHECKS
        self._nodes: dict[str, int] = {}  # by folded name: the first that has it
        self._starts: set[str] = set()  # of those names
        self._ends: set[str] = set()
        self._indexed = 1
        self._sorted: list[str] = []
        self._nearest: dict[str, int | None] = {}

    def typos(self) -> list[Typo]:
        """Among the labels that were added since the last call."""
        taxonomy, found = self._taxonomy, []
        new = range(self._checked, len(taxonomy))[: self._checks]
        self._checked = len(taxonomy)
        self._checks = min(self._checks - len(new) + _CHECKS_A_BATCH, _MOST_CHECKS)
        for node in new:
            self._index(node)
            known = self._slipped_from(name := taxonomy.name(node))
            if known and taxonomy.name(known) != name:  # two parents may each have an "Other"
                found.append(Typo(taxonomy.label(node), taxonomy.label(known)))
        return found

    def hint(self, label: str) -> str:
        """A sentence that names the known label which is nearest to an unknown one, after a space."""
        self._index(len(self._taxonomy))
        if len(self._sorted) != len(self._nodes) or len(self._nearest) > _MOST_CHECKS:
            self._nearest = {}
        if (name := label.rpartition(SEPARATOR)[2][:_LONGEST]) not in self._nearest:
            self._nearest[name] = self._slipped_from(name) or self._most_alike(_folded(name))
        nearest = self._nearest[name]
        return f' The nearest is "{self._taxonomy.label(nearest)}".' if nearest else ""

    def refusal(self, label: str) -> EventError:
        """Of an unknown label, where the labels are closed."""
        return EventError(
            Cause.UNKNOWN_LABEL,
            f'"{label}" is not one of the model\'s labels, which are closed.{self.hint(label)} '
            "Correct the label, or add it to the taxonomy.",
        )

    def _index(self, end: int) -> None:
        for node in range(self._indexed, end):
            self._nodes.setdefault(name := _folded(self._taxonomy.name(node)), node)
            self._starts.add(name[:_END])
            self._ends.add(name[-_END:])
        self._indexed = max(self._indexed, end)

    def _slipped_from(self, name: str) -> int | None:
        """It looks up each way to mend the name, so the number of known labels does not matter."""
        if len(name) > _LONGEST:
            return None
        return next(filter(None, map(self._nodes.get, _mended(name, self._starts, self._ends))), None)

    def _most_alike(self, folded: str) -> int | None:
        if len(self._sorted) != len(self._nodes):
            self._sorted = sorted(self._nodes)
        place = bisect(self._sorted, folded)
        first = max(min(place - _NEIGHBOURS, len(self._sorted) - 2 * _NEIGHBOURS), 0)
        alike = get_close_matches(folded, self._sorted[first : first + 2 * _NEIGHBOURS], 1, cutoff=0)
        return self._nodes[alike[0]] if alike else None


def _folded(name: str) -> str:
    folded = _GAP.sub("", name.strip()).casefold()
    return name if folded == name else folded  # one string in memory


def _mended(name: str, starts: Container[str], ends: Container[str]) -> Iterator[str]:
    """Folded. Only the letters of long words are changed, and never a digit."""
    yield _folded(name)
    name = name.casefold()
    letters = sorted({*ascii_lowercase, *filter(str.isalpha, name)})
    for match in _WORD.finditer(name):
        word = match[0]
        before, after = (
            _folded(name[: match.end()])[: -len(word)],
            _folded(name[match.start() :])[len(word) :],
        )
        for place in range(len(word) + 1):
            start, end = before + word[:place], word[place:]
            if len(start) >= _END and start[:_END] not in starts:
                return
            if len(rest := end[2:] + after) >= _END and rest[-_END:] not in ends:
                continue
            yield from [start + letter + end + after for letter in letters]
            if len(end) > 1:
                yield start + end[1] + end[0] + end[2:] + after
            if end and len(word) >= _SHORTEST:
                yield from [start + letter + end[1:] + after for letter in ("", *letters)]
