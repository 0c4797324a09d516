"""Some of a table's rows, and the guesses about its columns that rest on them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from stream_xml.errors import UsageError
from stream_xml.readers import column_names as names
from stream_xml.readers.cells import NO, UNKNOWN, YES, cell_text, is_prose
from stream_xml.readers.column_names import last_word, plain
from stream_xml.readers.separators import guess_separator
from stream_xml.settings import Layout

_ANSWERS = YES | NO | UNKNOWN
_CHOICES = re.compile(r"""\{\s*['"]choices['"]""")
_SCORE = re.compile(r"[01]\.\d+")


def indicated(column: str) -> str:
    """The label that a column stands for: `cats.billing` and `label_billing` are `billing`."""
    found = re.match(r"([a-zA-Z]+)[._:]\s*(.+)", column)
    return found[2] if found and names.LABEL.fullmatch(plain(found[1])) else column


class Sample:
    """Columns go by their index. A guess chooses among the `free` ones, which have no role yet."""

    def __init__(self, file: str, header: list[str], rows: Sequence[Sequence[Any]]) -> None:
        self._file, self._header, self._rows = file, header, rows
        self.names = list(map(plain, header))
        self._values = [
            [cell for row in rows if (cell := cell_text(row[i]).strip())] for i in range(len(header))
        ]

    def __str__(self) -> str:
        return "Its columns: " + ", ".join(f'"{name[:60]}"' for name in self._header[:100]) + "."

    def matching(self, name: str) -> list[int]:
        found, wanted = [i for i, column in enumerate(self._header) if column == name], plain(name)
        return found or [i for i, column in enumerate(self.names) if column == wanted != ""]

    def find(self, name: str) -> list[int]:
        """The columns of that name, or of that number, or the fields of the object that has that name."""
        number = [int(name) - 1] if name.isdecimal() and 1 <= int(name) <= len(self._header) else []
        fields = [i for i, column in enumerate(self._header) if column.startswith(f"{name}.")]
        if found := self.matching(name) or number or fields:
            return found
        raise UsageError(f'{self._file}: there is no column "{name}". {self}')

    def find_one(self, name: str | None) -> int | None:
        if len(found := self.find(name) if name else []) > 1:
            numbers = " or ".join(str(i + 1) for i in found)
            raise UsageError(f'{self._file}: several columns are named "{name}". Give its number: {numbers}.')
        return found[0] if found else None

    def present(self, wanted: Iterable[str]) -> list[int]:
        return list(dict.fromkeys(i for name in wanted for i in self.matching(name)))

    def fit(self, layout: Layout) -> tuple[bool, bool]:
        """Whether the table has all of the layout's text columns, and all of its label columns."""
        return all(map(self.matching, layout.text)), all(map(self.matching, layout.labels))

    def remembered(self, name: str | None, has_same_text: bool) -> str | None:
        """The choice of no column, or of one by its number, holds only for a table of the same kind."""
        if name and not name.isdecimal():
            return name if len(self.matching(name)) == 1 else None
        return name if has_same_text and int(name or 0) <= len(self._header) else None

    def guess_id(self, free: list[int]) -> int | None:
        """Rows under one id replace each other, so a column that repeats is not guessed."""
        found = self._named(names.ID, free)
        # A bare count starts again in the next file.
        counts = [i for i in free if self.names[i] == "number" and "".join(self._values[i]).isdecimal()]
        texts = self._named(names.TEXT, free)
        is_remark = texts and not any(names.names_a_document(self.names[i]) for i in texts)
        if not is_remark:  # a review has its product's SKU, and none of its own
            found += [i for i in self._named(names.PERHAPS_ID, free) if self._values[i] and i not in counts]
        found = [i for i in found if self._distinct(i) == len(self._values[i]) or self.has_variants(i, texts)]
        return min(found, key=lambda i: self.names[i] != "id", default=None)

    def has_variants(self, key: int, text: list[int]) -> bool:
        """Whether the key repeats, but only on rows with no text, as the sizes of a product do."""
        filled: list[str] = []
        blank: list[str] = []
        for row in self._rows:
            (filled if any(cell_text(row[i]).strip() for i in text) else blank).append(cell_text(row[key]))
        keys = set(filled)
        return len(keys) == len(filled) > 5 and "" not in keys and sum(map(keys.__contains__, blank)) > 1

    def has_prose(self, free: list[int]) -> bool:
        return any(is_prose(self._values[i]) for i in free)

    def guess_text(self, free: list[int]) -> list[int]:
        values = self._values
        prose = [i for i in free if is_prose(values[i]) and not names.LABEL.fullmatch(self.names[i])]
        markup = {i: self.names[i].removesuffix(" html") for i in free if self.names[i].endswith(" html")}
        twinless = [i for i, name in markup.items() if names.TEXT.fullmatch(name) and name not in self.names]
        named = sorted(self._named(names.TEXT, free) + twinless)
        named = [i for i in named if not values[i] or any(map(str.isalpha, "".join(values[i][:50])))]
        if set(named) & set(prose):
            return [i for i in named if not self._is_yes_or_no(i)]
        # "Ticket description", but not when there is a column of exactly such a name: "Answer text" may leak.
        suffixed = [i for i in prose if names.TEXT.fullmatch(last_word(self.names[i]))]
        return sorted({*named, *suffixed}) or (prose if len(prose) == 1 else [])

    def guess_labels(self, free: list[int], must_exist: bool = True) -> list[int]:
        """If labels `must_exist`, the only column that is left is taken for them, whatever its name."""
        answers = [i for i in free if self._is_yes_or_no(i)]
        prefixed = [i for i in answers if indicated(self._header[i]) != self._header[i]]
        found = self._named(names.LABEL, free)
        if set(found) <= set(prefixed) and self.are_indicators(prefixed):
            return prefixed
        found = found or [i for i in free if names.LABEL.fullmatch(last_word(self.names[i]))]
        found = found or self._named(names.PERHAPS_LABEL, free)
        found = found or [i for i in free if any(map(_CHOICES.match, self._values[i]))]
        found = [i for i in found if self._values[i]] or found[:1]
        if not found:
            if must_exist and len({self._header[i] for i in free}) == 1:
                return free if self._distinct(free[0]) < len(self._values[free[0]]) else []
            rivals = {i for i in free if 1 < self._distinct(i) <= 0.8 * len(self._values[i])}
            return answers if len(answers) > 1 and rivals.issubset(answers) else []
        more = self.continuing(found)
        levels = [i for i in found if i not in more]
        stems = {re.sub(r"^(sub ?|unter)*| ?[0-9]$", "", self.names[i]) for i in levels}
        if len(stems) == 1 and any(re.match("sub|unter", self.names[i]) for i in levels):
            levels.sort(key=lambda i: len(self.names[i]))
        else:
            levels.sort(key=self._distinct)
            if not all(self._nests(coarse, fine) for coarse, fine in pairwise(levels)):
                chosen = [i for i in levels if self.names[i] in ("label", "labels")][:1]
                return chosen + self.continuing([*chosen, *more]) if chosen else []
        coarse = self._named(names.COARSE, free)
        above = [i for i in coarse if self._nests(i, levels[0]) or self._is_department(i, levels)]
        above.sort(key=self._distinct)
        is_chain = all(self._nests(coarse, fine) for coarse, fine in pairwise(above))
        return above * is_chain + levels + more

    def guess_separator(self, column: int, remembered: str | None) -> str:
        """The remembered one holds if the cells have it, but not a space that only follows a comma."""
        cells = [cell.strip() for row in self._rows if isinstance(cell := row[column], str) and cell.strip()]
        if remembered is not None and any(remembered in re.sub(r"\s*([,;|])\s*", r"\1", c) for c in cells):
            return remembered
        is_plural = bool(names.PLURAL.fullmatch(self.names[column]))
        place = f'{self._file}, column "{self._header[column]}"'
        return guess_separator(place, cells, is_plural=is_plural) or remembered or ""

    def guess_answer(self, free: list[int]) -> int | None:
        """The column that says whether the label is right. In a quiz, such a column is about the question."""
        for i in free:
            name, words = self.names[i], set(map(str.lower, self._values[i]))
            is_verdict = len(words) < 8 and not words.isdisjoint(("accept", "reject"))
            is_quiz = "question" in self.names and (name == "answer" or "label" not in " ".join(self.names))
            is_yes_or_no = self._is_yes_or_no(i) and not is_quiz
            if is_verdict and (name == "answer" or "ignore" in words):
                return i
            if is_yes_or_no and names.ABOUT_THE_LABEL.fullmatch(name):
                return i
            if is_yes_or_no and words & NO and (is_verdict or names.ANSWER.fullmatch(name)):
                raise UsageError(
                    f'{self._file}: "{self._header[i]}" holds a yes or a no. If it says whether the '
                    f"label is right, add --answer-column '{self._header[i]}'. "
                    "If not, add --answer-column ''."
                )
        return None

    def are_indicators(self, labels: list[int]) -> bool:
        """Whether each column is named for a label, and says whether it holds."""
        is_named_so = len(labels) > 1 or any(
            "." in self._header[i] != indicated(self._header[i]) for i in labels
        )
        filled = [i for i in labels if self._values[i]]
        # Scores are not read, and must not be taken for the levels of a taxonomy.
        others = [i for i in filled if not self._is_yes_or_no(i)]
        return is_named_so and bool(filled) and all(all(map(_SCORE.match, self._values[i])) for i in others)

    def continuing(self, labels: list[int]) -> list[int]:
        """The columns that only hold a row's further labels: "Labels" again, or "Tag 2" after "Tag 1"."""
        first: dict[str, int] = {}
        more: list[int] = []
        for i in labels:
            stem = re.sub(r" ?[0-9]+$", "", self.names[i])
            j = first.setdefault(stem, i)
            if j == i or not stem or re.search(r"\bl$|level", stem):
                continue
            own = set(self._values[i])
            is_shared = len(own.intersection(self._values[j])) > len(own) / 2
            is_level = any(a == b for a, b in self._pairs(j, i)) if is_shared else self._nests(j, i)
            is_repeated = self.names[i] == self.names[j] or bool(names.PLURAL.fullmatch(stem))
            if (is_repeated and (is_shared or not is_level)) or (is_shared and not is_level) or more:
                more.append(i)
        return more

    def _named(self, pattern: re.Pattern[str], columns: list[int]) -> list[int]:
        return [i for i in columns if pattern.fullmatch(self.names[i])]

    def _distinct(self, column: int) -> int:
        return len(set(self._values[column]))

    def _is_yes_or_no(self, column: int) -> bool:
        """A few other cells are slips, which become bad rows."""
        words = list(map(str.lower, self._values[column]))
        slips = sum(word not in _ANSWERS for word in words)
        return slips <= len(words) / 10 and not (YES | NO).isdisjoint(words)

    def _pairs(self, a: int, b: int) -> list[tuple[str, str]]:
        pairs = ((cell_text(row[a]).strip(), cell_text(row[b]).strip()) for row in self._rows)
        return list(filter(all, pairs))

    def _parents(self, coarse: int, fine: int) -> list[set[str]]:
        """For each value of `fine`, the values of `coarse` that stand beside it."""
        parents = defaultdict(set)
        for parent, child in self._pairs(coarse, fine):
            parents[child].add(parent)
        return list(parents.values())

    def _nests(self, coarse: int, fine: int) -> bool:
        parents = self._parents(coarse, fine)
        alone = sum(len(above) == 1 for above in parents)
        return alone >= 0.8 * len(parents) and 1 < len(set().union(*parents)) < len(parents)

    def _is_department(self, column: int, levels: list[int]) -> bool:
        """A shop's departments share categories, such as Shoes. A requester's says nothing of the label."""
        if len(levels) < 2 or not names.DEPARTMENT.fullmatch(self.names[column]):
            return False
        parents = self._parents(column, levels[-1])
        alone = sum(len(above) == 1 for above in parents)
        return bool(parents) and (alone >= 0.7 * len(parents) or "sku" in self.names)
