"""The promises that can be read from the code's declarations. Each is one line."""

import argparse
import importlib
import inspect
import json
import tomllib
from typing import get_args

import yaml

import stream_xml
from stream_xml.drift.report import Signal
from stream_xml.errors import Cause
from stream_xml.events.schema import event_schema, prediction_schema
from stream_xml.snapshots.manifest import FORMAT
from stream_xml_consumers.cli import commands
from stream_xml_consumers.config.keys import describe, keys
from stream_xml_consumers.llm.client import KEY
from tests.consumers.rig import ROOT

# Their defaults follow measurements, and may change.
TUNED = ("replay", "model.replay", "model.retained_", "learner.", "rebuild.")


def python():
    for name in stream_xml.__all__:
        public = getattr(stream_xml, name)
        if issubclass(public, Exception):
            yield name
            continue
        yield from signature(name, public)
        for attribute, value in inspect.getmembers(public, inspect.isroutine):
            if not attribute.startswith("_") and value.__module__.startswith("stream_xml"):
                yield from signature(f"{name}.{attribute}", value)


def signature(name, function):
    """What is required stands in the first line, so that requiring more reads as a removal."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"{name}({', '.join(each.name for each in named if each.default is each.empty)})"
    for place, each in enumerate(named, 1):
        if each.default is not each.empty:
            default = "..." if each.name.startswith(TUNED) else repr(each.default)
            yield f"{name}: {each.name}={default}" + f", argument {place}" * (each.kind != each.KEYWORD_ONLY)


def extras():
    yield from tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def parser_of(name):
    parser = argparse.ArgumentParser(prog=name, add_help=False, allow_abbrev=False)
    importlib.import_module(f"stream_xml_consumers.cli.{name.replace('-', '_')}").add_arguments(parser)
    return parser


def command_line():
    for name in commands.COMMANDS:
        yield from _command(name, parser_of(name))


def _command(name, parser):
    own = [action for action in parser._actions if action.dest != "help"]
    if own and isinstance(own[0], argparse._SubParsersAction):
        for action, inner in own[0].choices.items():
            yield from _command(f"{name} {action}", inner)
        return
    shapes = {None: "{}", 1: "{}", "+": "{}...", "?": "[{}]", "*": "[{}...]"}
    words = [shapes[action.nargs].format(action.metavar) for action in own if not action.option_strings]
    required = [action.option_strings[0] for action in own if action.option_strings and action.required]
    yield " ".join([name, *words, *required])
    for action in own:
        for flag in action.option_strings * (not action.required):
            if action.choices:
                yield from (
                    f"{name} {flag} {c}" + " (default)" * (c == action.default) for c in action.choices
                )
            else:
                value = "" if action.nargs == 0 else " VALUE"
                notes = " (repeatable)" * isinstance(action, argparse._AppendAction)
                yield f"{name} {flag}{value}{notes}" + f" (default {action.default})" * bool(action.default)


def exit_statuses():
    for name in "DONE", "FAILED", "WRONG_USE", "INTERRUPTED":
        yield f"{getattr(commands, name)} {name.lower().replace('_', ' ')}"


def configuration():
    for key in keys().values():
        choices = getattr(getattr(key.type, "item_type", key.type), "values", ())
        is_promised = key.default not in (None, (), {}) and not key.name.startswith(TUNED)
        kind = (
            describe(key.type).replace(", ".join(choices), "those below") if choices else describe(key.type)
        )
        yield f"{key.name} or {key.variable}: {kind}" + f", default {json.dumps(key.default)}" * is_promised
        yield from (f"{key.name} = {choice}" for choice in choices)
    yield f"{KEY}: the key that ask sends"


def events():
    return _fields(event_schema())


def predictions():
    return _fields(prediction_schema())


def causes():
    return [cause.value for cause in Cause]


def drift_signals():
    return get_args(Signal)


def chart_values():
    schema = json.loads((ROOT / "helm/values.schema.json").read_text())
    schema["properties"]["config"] = {}  # the keys of the configuration
    return _fields(schema)


def _fields(schema):
    def walk(node, path):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        for inner in node.get("anyOf", ()):
            yield from walk(inner, path)
        if isinstance(node.get("items"), dict):
            yield from walk(node["items"], path)
        yield from (f"{path} = {choice}" for choice in node.get("enum", ()))
        for name, inner in node.get("properties", {}).items():
            yield (own := f"{path}.{name}".lstrip("."))
            yield from walk(inner, own)

    return walk(schema, "")


def alerts():
    for group in yaml.safe_load((ROOT / "grafana/rules.yaml").read_text("utf-8"))["groups"]:
        yield from (rule["alert"] for rule in group["rules"] if "alert" in rule)


def snapshot_formats():
    return [f"format {number}" for number in range(1, FORMAT + 1)]
