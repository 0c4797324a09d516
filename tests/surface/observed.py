"""The promises that show only in what the code writes, so it is run on small inputs."""

import contextlib
import csv
import io
import json
import logging
import re
import tempfile
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import Mock

from prometheus_client import CollectorRegistry

from stream_xml.drift.report import Drift, Move
from stream_xml.events.codec import EventDecoder
from stream_xml_consumers.cli import dead_letters, main
from stream_xml_consumers.config.schema import Config, Http, Topics
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.kafka.client import Message
from stream_xml_consumers.kafka.dead_letters import DeadLetter
from stream_xml_consumers.kafka.outbox import KafkaOutbox
from stream_xml_consumers.metrics import Metrics
from stream_xml_consumers.page.routes import Labelling
from stream_xml_consumers.service import logs
from stream_xml_consumers.web.openapi import description
from stream_xml_consumers.web.probes import serve_probes
from tests.consumers.rig import documents

# They hold the keys of [model], a note for people, and users' own names.
_OPAQUE = ("settings", "rebuild", "offsets", "features")


def paths(value, path=""):
    """Of every field in a JSON value."""
    for item in value if isinstance(value, list) else ():
        yield from paths(item, path)
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield path + name
        if path + name not in _OPAQUE:
            yield from paths(inner, f"{path}{name}.")


def own_flags():
    return [flag for flag in ("--help", "--version") if "stream-xml" in _run(flag)]


def outputs():
    rows = documents(30)
    files = {
        "single": [*rows, {"id": 1, "text": "my money", "features": {"age": 3}, "vector": [1, 0]}],
        "multi": [{**row, "labels": [row["labels"], "ticket"], "complete": True} for row in rows],
        "sequence": [{"tokens": ["ask", row["id"]], "tags": ["O", "B-name"]} for row in rows],
    }
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for task, events in files.items():
            Path(task).write_text("".join(json.dumps(event) + "\n" for event in events))
            _run(f"train {task} --model {task}.model --scorer linear")
            figures = json.loads(_run(f"evaluate {task} --model {task}.model --json"))
            yield from (f"evaluate --json, {task}: {path}" for path in paths(figures))
        for name, rest in ("model show --json", ""), ("review", "--count 1"):
            shown = json.loads(_run(f"{name} {rest} --model single.model"))
            yield from (f"{name}: {path}" for path in paths(shown))
        for name, rest in ("predict", "single --explain"), ("review", ""):
            header = next(csv.reader(io.StringIO(_run(f"{name} {rest} --model single.model --format csv"))))
            yield from (f"{name} --format csv: {column}" for column in header)
    for data in b"text", b"\xff":
        letter = json.loads(dead_letters._as_json(_dead_letter(data), {"key": 1, "value": 1}))
        yield from (f"dead-letters list --json: {path}" for path in paths(letter))
    line = json.loads(logs._Json().format(logging.makeLogRecord({"levelname": "INFO"})))
    yield from (f"serve's log: {path}" for path in paths(line))


def _run(line):
    output, errors = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        assert main(line.split()) == 0, errors.getvalue()
    return output.buffer.getvalue().decode("utf-8-sig")


def _dead_letter(data):
    return DeadLetter(Message("topic", 0, 0, 0, data, data, []), "invalid", "Why.", is_truncated=True)


def dead_letter_headers():
    return [name for name, _ in _dead_letter(b"").headers()]


def drifts():
    producer = Mock()
    outbox = KafkaOutbox(Config(topics=Topics(drift="drift")), producer, Health())
    outbox.announce(Drift("shares", [Move("late", 0.1, 0.3)]), "000001")
    return paths(json.loads(producer.send.call_args.args[2]))


def routes():
    """Those that the server lists for an unknown one, and answers. Then those that OpenAPI describes."""

    def get(route):
        with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", route)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    with serve_probes(Http(port=0), Health(), CollectorRegistry()) as port:
        probes = [route for route in re.findall(r"/\w+", get("/")[1]) if get(route)[0] != 404]
    described = description(Labelling(Config(), SharedModel()).endpoints())
    operations = [
        (f"{way.upper()} {path}", own)
        for path, ways in described["paths"].items()
        for way, own in ways.items()
    ]
    query = [f"{name}?{each['name']}" for name, own in operations for each in own.get("parameters", ())]
    schemas = described["components"]["schemas"]
    answers = ("Accepted", "Error", "Label", "Labels", "ModelFacts", "Quality")
    fields = [f"{name}: {field}" for name in answers for field in schemas[name]["properties"]]
    return [*probes, "GET /openapi.json", *dict(operations), *query, *fields]


def metrics():
    """With the values of their labels that exist from the start, which users' names are not."""
    observer = Metrics("all", Health(), EventDecoder())
    observer.show_requests()
    observer.show_size(lambda: 0)
    observer.show_damage(lambda: 0)
    observer.show_predictor_lag(lambda: 0)
    for collector in observer.registry._collector_to_names:
        labels = getattr(collector, "_labelnames", None) or getattr(collector, "_labels", ())
        for family in collector.collect():
            if family.name.startswith("stream_xml_process_"):  # the client library's, which vary by system
                continue
            name = family.name + {"counter": "_total", "info": "_info"}.get(family.type, "")
            yield f"{name}: {family.type}"
            yield from (f"{name}{{{label}}}" for label in labels)
            for sample in family.samples:
                for label, value in sample.labels.items():
                    if label not in ("le", "score"):  # buckets
                        yield (
                            f"{name}{{{label}}}" if family.type == "info" else f'{name}{{{label}="{value}"}}'
                        )
