"""The schema as a flat table of keys, and one key's value checked against it."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from stream_xml.errors import UsageError
from stream_xml.events.predictions import Request
from stream_xml.executors import CLUSTER_ADDRESS
from stream_xml.settings import Settings
from stream_xml_consumers.config.schema import Config

PREFIX = "STREAM_XML_"
# The library's own values, whose fields are keys of a section
SPLICED: dict[str, type[msgspec.Struct]] = {"model.settings": Settings, "predictions.request": Request}


class Key(NamedTuple):
    name: str
    annotation: Any
    default: Any
    path: tuple[str, ...]  # of its value in `Config`

    @property
    def variable(self) -> str:
        return PREFIX + self.name.upper().replace(".", "__")

    @property
    def type(self) -> inspect.Type:
        return _bare(inspect.type_info(self.annotation))

    def read(self, value: Any, place: str) -> Any:
        """`value` is from TOML, or is the text of a variable. The error never quotes it: it may be secret."""
        try:
            return msgspec.convert(_shape(value, self.type), self.annotation, strict=False)
        except ValueError as error:
            limit = str(error).partition("Expected `")[2].partition("` ")[2]
            detail = f" ({limit.partition(' - at ')[0]})" if limit[:1] in tuple("<>om") else ""
            raise UsageError(f"{place}: {self.name} must be {describe(self.type)}{detail}.") from None


@cache
def keys() -> dict[str, Key]:
    return {key.name: key for key in _walk(Config, "", ())}


def describe(kind: inspect.Type) -> str:
    match kind := _bare(kind):
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
        case inspect.UnionType():
            return " or ".join(
                describe(each) for each in kind.types if not isinstance(each, inspect.NoneType)
            )
        case inspect.VarTupleType():
            return f"a list, each {describe(kind.item_type)}"
        case inspect.DictType():
            return "a table"
        case inspect.StrType(pattern=str(pattern)) if CLUSTER_ADDRESS in pattern:
            return "tcp://HOST:PORT or tls://HOST:PORT"
        case inspect.StrType(pattern=str()):
            return "a topic's name"
    names = {
        inspect.BoolType: "true or false",
        inspect.IntType: "a whole number",
        inspect.FloatType: "a number",
    }
    return names.get(type(kind), "text")


def _walk(struct: type[msgspec.Struct], section: str, path: tuple[str, ...]) -> Iterator[Key]:
    for field in msgspec.structs.fields(struct):
        name, inner = section + field.name, (*path, field.name)
        if name in ("model.layouts", "model.estimator"):  # what is recorded is not configured
            continue
        if name in SPLICED:
            yield from _walk(SPLICED[name], section, inner)
        elif isinstance(field.type, type) and issubclass(field.type, msgspec.Struct):
            yield from _walk(field.type, f"{name}.", inner)
        else:
            default = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
            yield Key(name, field.type, default, inner)


def _bare(kind: inspect.Type) -> inspect.Type:
    return _bare(kind.type) if isinstance(kind, inspect.Metadata) else kind


def _shape(value: Any, kind: inspect.Type) -> Any:
    """Accept the forms that people write: a list with commas, a choice in any case, a table as JSON."""
    kind = _bare(kind)
    match kind, value:
        case (inspect.VarTupleType() | inspect.DictType(), str()) if value.lstrip().startswith(("[", "{")):
            return _shape(json.loads(value), kind)
        case (inspect.VarTupleType(item_type=inspect.LiteralType()), "none"):
            return []
        case (inspect.VarTupleType(), str()):
            return _shape([item.strip() for item in value.split(",") if item.strip()], kind)
        case (inspect.VarTupleType(item_type=item), list()):
            return [_shape(each, item) for each in value]
        case (inspect.DictType(value_type=item), dict()):
            return {name: _shape(each, item) for name, each in _flatten(value)}
        case (inspect.LiteralType(values=choices), str()):
            return next((each for each in choices if str(each).lower() == value.lower()), value)
    return value


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `linger.ms` as two tables."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
