"""The OpenAPI description, made from the types that check the requests and that the responses are."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from stream_xml.events.predictions import Prediction, ScoredLabel
from stream_xml.events.schema import WrittenEvent, event_schema
from stream_xml_consumers.web.descriptions import Accepted, Labels, ModelFacts
from stream_xml_consumers.web.endpoints import Endpoint
from stream_xml_consumers.web.huggingface import Inference
from stream_xml_consumers.web.parsing import Query
from stream_xml_consumers.web.responses import Error

_REFERENCE = "#/components/schemas/{name}"
_TYPES = (WrittenEvent, Prediction, ScoredLabel, Inference, Accepted, Labels, ModelFacts, Error, Query)


def description(endpoints: Sequence[Endpoint] = ()) -> dict[str, Any]:
    kinds = [*_TYPES, *{kind: 0 for each in endpoints for kind in (each.takes, each.gives) if kind}]
    references, schemas = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    event, prediction, scored, inference, accepted, labels, facts, error, *_ = references
    reference = dict(zip(kinds, references, strict=True))
    own = schemas["WrittenEvent"]
    del own["additionalProperties"]  # they are ignored, not refused
    for name, described in event_schema()["properties"].items():
        own["properties"][name]["description"] = described["description"]

    def parameters(kind: type) -> list[dict[str, Any]]:
        fields = schemas.pop(kind.__name__)["properties"]
        return [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]

    def operation(name: str, summary: str, takes: Any, gives: Any, status: str = "200") -> dict[str, Any]:
        responses = {
            status: {"description": "It is done.", **_json(gives)},
            "default": {"description": "It is refused. After 429 or 503, try again.", **_json(error)},
        }
        body = {"requestBody": {"required": True, **_json(takes)}} if takes else {}
        return {"operationId": name, "summary": summary, **body, "responses": responses}

    events, rankings = _one_or_list(event), _one_or_list({"type": "array", "items": scored})
    predict = operation("predict", "Predict. Nothing is learned or kept.", events, _one_or_list(prediction))
    further: dict[str, dict[str, Any]] = {}
    for each in endpoints:
        takes = reference.get(each.takes) if each.method == "POST" else None
        described = operation(each.handle.__name__, each.summary, takes, reference.get(each.gives))
        if each.takes and not takes:
            described["parameters"] = parameters(each.takes)
        if not each.gives:
            described["responses"]["200"]["content"] = {"application/octet-stream": {}}
        further.setdefault(each.path, {})[each.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "stream-xml", "version": version("stream-xml")},
        "paths": {
            "/v1/predict": {"post": {**predict, "parameters": parameters(Query)}},
            "/v1/events": {"post": operation("teach", "Teach the model.", events, accepted, "202")},
            "/v1/huggingface": {
                "post": operation("infer", "Classify by Hugging Face's protocol.", inference, rankings)
            },
            "/v1/labels": {"get": operation("labels", "List the taxonomy.", None, labels)},
            "/v1/model": {"get": operation("model", "Show the model's version and quality.", None, facts)},
            **further,
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}, {}],
    }


def _one_or_list(schema: Any) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}


def _json(schema: Any) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
