"""What a table's cell says: its text, or the labels that it lists."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from stream_xml.errors import Cause, EventError

_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++(?=[\s,\]}])""")
# As JSON, Python or NumPy writes one. NumPy leaves out the commas.
_LIST = re.compile(rf"""(?:[\[{{]|\((?=['"]))\s*+(?:(?:{_ITEM.pattern})[\s,]*+)*+[\]}})]""")
_BRACKETED = re.compile(r"\[([^][]*)\]|\{([^{}]*)\}")


def cell_text(cell: Any) -> str:
    """As a spreadsheet shows it: 7.0 is 7, and a missing value is empty."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, list):
        return " ".join(map(cell_text, cell))
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def id_in(cell: Any) -> str | None:
    """Bytes that are no text, such as a UUID's, are written as a Kafka key would be, and so stay distinct."""
    if isinstance(cell, bytes):
        try:
            return cell.decode() or None
        except UnicodeError:
            return f"0x{cell.hex()}"
    return cell_text(cell).strip() or None


def labels_in(cell: Any, separator: str) -> list[str]:
    """
    >>> labels_in("['a' 'b']", ""), labels_in("{a,b}", ","), labels_in([{"name": "a"}], "")
    (['a', 'b'], ['a', 'b'], ['a'])
    """
    if isinstance(cell, str):
        cell = _pieces(cell.strip(), separator)
    pieces = cell if isinstance(cell, list) else [cell]
    return [name for piece in pieces if (name := _name(piece).strip())]


def _pieces(text: str, separator: str) -> list[Any]:
    if _LIST.fullmatch(text):
        with suppress(ValueError, SyntaxError):
            return list(map(_unquoted, _ITEM.findall(text)))
    if separator == "," and (inner := _BRACKETED.fullmatch(text)):  # such as PostgreSQL's {a,"b c"}
        return [piece.strip().strip('"') for piece in (inner[1] or inner[2] or "").split(",")]
    return text.split(separator) if separator else [text]


def _unquoted(item: str) -> Any:
    if item.startswith("'"):
        return ast.literal_eval(item)
    return json.loads(item, strict=False) if item.startswith('"') else item


def _name(piece: Any) -> str:
    """Trackers export a label as an object with a name."""
    name = piece.get("name", piece) if isinstance(piece, dict) else piece
    if isinstance(name, dict | list):
        raise EventError(Cause.INVALID, 'A label must be text, a number, or an object with a "name".')
    return cell_text(name)
