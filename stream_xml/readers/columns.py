"""Which columns of a table hold the text, the labels and the id."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from stream_xml.errors import UsageError
from stream_xml.readers.cells import cell_text, labels_in
from stream_xml.readers.rows import Options

_TEXT = re.compile(
    "text|body|description|subject|title|message|content|summary|review|comment|question|sentence|utterance|"
    "abstract|tweet|query|request|headline|narrative|document|details|"
    "betreff|beschreibung|nachricht|titel|texte|sujet|objet|titre|texto|asunto|descripción|mensaje|título"
)
_LABEL = re.compile(
    "(sub ?)*(labels?|categor(y|ies)|cat|class(es|ification)?|tags?|topics?|intents?|target|sentiment|"
    "kategorie|unterkategorie|catégorie|categor[ií]a)( ?(l|level ?)?[0-9])?|(l|level ?)[0-9]"
)
_COARSE = re.compile("group|department|domain|queue|team|section|area|type|gruppe")
_ID = re.compile(
    "((ticket|case|issue|incident|doc|document|record|row|item|article|message|review|post) ?)?(id|uuid|key)|"
    "(ticket|case|incident) ?(number|no|nr)"
)
_LISTS = re.compile("labels|tags|categories|topics|classes|intents")
_REMARK = re.compile("comment|question|review|details|message")  # which feedback may have too
_TICKS = frozenset(["0", "1", "0.0", "1.0", "true", "false", "yes", "no", "x"])


class Columns(NamedTuple):
    text: list[int]
    labels: list[int]  # coarse to fine
    id: int | None
    separator: str  # between several labels in the finest column


def is_known_name(name: str, options: Options) -> bool:
    if not (0 < len(name) < 100 and (plain := _plain(name))):
        return False
    asked = [*options.text_columns, *options.label_columns, options.id_column or ""]
    return plain in map(_plain, asked) or any(names.fullmatch(plain) for names in (_TEXT, _LABEL, _ID))


def names_a_document(name: str) -> bool:
    plain = _plain(name).rpartition(" ")[2]
    return bool(_TEXT.fullmatch(plain)) and not _REMARK.fullmatch(plain)


def choose_columns(
    file: str,
    header: list[str],
    sample: Sequence[Sequence[Any]],
    options: Options,
    *,
    needs_text: bool = True,
) -> Columns:
    """What the user named, and a guess at the rest where that is plain."""
    values = [[cell for row in sample if (cell := cell_text(row[i]).strip())] for i in range(len(header))]
    text = [_find(file, header, name) for name in options.text_columns]
    labels = [_find(file, header, name) for name in options.label_columns]
    if both := set(text) & set(labels):
        raise UsageError(f'{file}: "{header[min(both)]}" cannot be both the text and the label.')
    id_ = _find(file, header, options.id_column) if options.id_column else None
    free = {i: _plain(name) for i, name in enumerate(header) if i not in (*text, *labels, id_)}
    if options.id_column is None:
        id_ = _guess_id(free, values)
        free = {i: name for i, name in free.items() if i != id_}
    if not text and needs_text:
        text = _guess_text(free, values)
    if not labels and options.labels != "ignored":
        labels = _guess_labels({i: name for i, name in free.items() if i not in text}, values, sample)
    if len(labels) > 1 and all(values[i] and set(map(str.lower, values[i])) <= _TICKS for i in labels):
        raise UsageError(
            f"{file}: several label columns run from coarse to fine, but these hold a yes or a no each. "
            "Write each row's labels in one cell, with ; between them."
        )
    others = [name for i, name in free.items() if name and i not in labels]
    is_feedback = options.labels == "wanted" and id_ is not None and labels and not others
    missing = ["text"] * (needs_text and not text and not is_feedback)
    missing += ["labels"] * (not labels and options.labels == "needed")
    if missing:
        raise UsageError(
            f"{file}: it is not plain which columns hold the {' and the '.join(missing)}. {_listed(header)}\n"
            "Name them with --text-column NAME and --label-column NAME (repeat it, coarse to fine, for a "
            "taxonomy). --id-column NAME and --label-separator CHARACTER are optional."
        )
    separator = options.label_separator
    if separator is None:
        separator = _guess_separator(_plain(header[labels[-1]]), values[labels[-1]]) if labels else ""
    return Columns(text, labels, id_, separator)


def _plain(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _listed(header: list[str]) -> str:
    return "Its columns: " + ", ".join(f'"{name[:60]}"' for name in header[:100]) + "."


def _find(file: str, header: list[str], name: str) -> int:
    found = [i for i, column in enumerate(header) if column == name]
    found = found or [i for i, column in enumerate(header) if _plain(column) == _plain(name) != ""]
    if len(found) > 1:
        numbers = " or ".join(str(i + 1) for i in found)
        raise UsageError(f'{file}: several columns are named "{name}". Give its number instead: {numbers}.')
    if found:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    raise UsageError(f'{file}: there is no column "{name}". {_listed(header)}')


def _guess_id(names: dict[int, str], values: list[list[str]]) -> int | None:
    """Rows under one id replace each other, so a column that repeats is never guessed."""
    found = [i for i, name in names.items() if _ID.fullmatch(name) and len(set(values[i])) == len(values[i])]
    return min(found, key=lambda i: names[i] != "id", default=None)


def is_prose(values: list[str]) -> bool:
    words = sum(len(re.findall(r"[^\W\d_]{2,}|[\u0e00-\u9fff]", value[:200])) for value in values)
    long_unspaced = sum(len(value) >= 8 and not value.isascii() for value in values) > len(values) / 2
    is_spaced = sum(" " in value for value in values) > len(values) / 2
    return len(set(values)) > len(values) / 2 and (long_unspaced or (is_spaced and words >= 3 * len(values)))


def _guess_text(names: dict[int, str], values: list[list[str]]) -> list[int]:
    prose = [i for i in names if is_prose(values[i]) and not _LABEL.fullmatch(names[i])]
    named = [i for i, name in names.items() if _TEXT.fullmatch(name)]
    named = [i for i in named if not values[i] or any(map(str.isalpha, "".join(values[i][:50])))]
    # "Ticket description", but not when there is a column of exactly such a name: "Answer text" may leak.
    suffixed = [i for i in prose if _TEXT.fullmatch(names[i].rpartition(" ")[2])]
    return (
        named
        if set(named) & set(prose)
        else sorted({*named, *suffixed}) or (prose if len(prose) == 1 else [])
    )


def _guess_labels(
    names: dict[int, str], values: list[list[str]], sample: Sequence[Sequence[Any]]
) -> list[int]:
    found = [i for i, name in names.items() if _LABEL.fullmatch(name)]
    found = found or [i for i, name in names.items() if _LABEL.fullmatch(name.rpartition(" ")[2])]
    found = [i for i in found if values[i]] or found[:1]
    if not found:
        repeats = [i for i in names if len(set(values[i])) < len(values[i])]
        return repeats if len(names) == 1 else []
    stems = {re.sub(r"^(sub ?|unter)*| ?[0-9]$", "", names[i]) for i in found}
    if len(stems) == 1 and any(re.match("sub|unter", names[i]) for i in found):
        return sorted(found, key=lambda i: len(names[i]))
    found.sort(key=lambda i: len(set(values[i])))
    if not all(_nests(coarse, fine, sample) for coarse, fine in pairwise(found)):
        return [i for i in found if names[i] in ("label", "labels")][:1]
    above = [i for i, name in names.items() if _COARSE.fullmatch(name) and _nests(i, found[0], sample)]
    return above + found if len(above) == 1 else found


def _nests(coarse: int, fine: int, sample: Sequence[Sequence[Any]]) -> bool:
    parents = defaultdict(set)
    for row in sample:
        if (parent := cell_text(row[coarse]).strip()) and (child := cell_text(row[fine]).strip()):
            parents[child].add(parent)
    alone = sum(len(above) == 1 for above in parents.values())
    return alone >= 0.8 * len(parents) and 1 < len(set().union(*parents.values())) < len(parents)


def _guess_separator(name: str, values: list[str]) -> str:
    """A label may have a comma in it, so cells are split only when their pieces are seen to recombine."""
    cells = set(values)
    for separator in ";|,\n":
        pieces = Counter(piece for cell in cells for piece in set(labels_in(cell, separator)))
        joined = sum(separator in cell for cell in cells)
        shared = sum(count > 1 for count in pieces.values())
        if joined and (len(pieces) < len(cells) or (_LISTS.fullmatch(name) and shared)):
            return separator
    return ""
