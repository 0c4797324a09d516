import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from huggingface_hub import InferenceClient
from huggingface_hub.errors import BadRequestError
from jsonschema import Draft202012Validator
from msgspec import to_builtins

from stream_xml.errors import StreamXmlError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml_consumers.web.parsing import Query
from tests.consumers.rig import documents

MONEY = {"id": 7, "text": "money back, the parcel"}


@pytest.mark.parametrize(
    ("query", "asked"),
    [
        ("", Request()),
        ("top_k=1&explain=True", Request(top_k=1, explain=True)),
        ("precision=.999", Request(precision=0.999)),
        ("label_precision=refund=.999", Request(label_precision={"refund": 0.999})),
        ("only=Account&only=Orders+%3E+late", Request(only=("access", "late"))),
        ("exclude=refund", Request(exclude=("refund",))),
    ],
)
def test_the_answer_is_the_models_own(server, query, asked):
    (expected,) = to_builtins(server.model.predict([Event(**MONEY)], asked))
    assert server.ask(f"/v1/predict?{query}", MONEY) == (200, expected)
    assert server.ask(f"/v1/predict?{query}", msgspec.msgpack.encode([MONEY])) == (200, [expected])
    assert server.posted == []


def test_the_query_has_every_field_of_a_request():
    assert set(Query.__struct_fields__) == set(Request.__struct_fields__)


def test_clients_at_once_each_get_their_own_answers(server):
    def is_right(n):
        events, top_k = documents(n * n, 1000 * n), 1 + n % 2
        expected = server.model.predict([Event(**each) for each in events], Request(top_k=top_k))
        return server.ask(f"/v1/predict?top_k={top_k}", events).body == to_builtins(expected)

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(is_right, range(32)))


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("/v1/predict", b"", 400, "no bytes"),
        ("/v1/predict", b'{"text": ', 400, "not valid JSON"),
        ("/v1/predict", b'[{"text": "\xff"}]', 400, "UTF-8"),
        ("/v1/predict", b'[{"text": "a"}', 400, "cannot be read"),
        pytest.param("/v1/predict", b"[" * 100_000, 400, "cannot be read", id="deep"),
        ("/v1/predict", [MONEY, {"text": 5}], 400, 'Event 2 of the list: "text" must be a string'),
        ("/v1/predict", {"id": 7, "labels": "late"}, 400, 'needs "text"'),
        ("/v1/predict", [MONEY] * 10_001, 413, "10,000"),
        ("/v1/predict", {"text": "a" * 2**20}, 413, "1 MiB"),
        ("/v1/predict?top_k=1000", [MONEY] * 251, 413, '"top_k"'),
        ("/v1/predict?top_k=0", MONEY, 400, '"top_k" must be a whole number'),
        ("/v1/predict?label_precision=refund=95", MONEY, 400, "such as fraud=0.99"),
        ("/v1/predict?precision=nan", MONEY, 400, '"precision" must be'),
        ("/v1/predict?topk=1", MONEY, 400, 'no parameter "topk"'),
        ("/v1/predict?only=refnud", MONEY, 400, 'only: the model has no label "refnud"'),
        ("/v1/events", [MONEY, {"labels": "late"}], 400, 'Event 2 of the list: Feedback needs the "id"'),
        ("/v1/events", [MONEY, {**MONEY, "labels": "late", "not_labels": "Orders"}], 400, "contradicts"),
        ("/v1/events", [{"vector": [1]}, {"vector": [1, 2]}], 400, 'Event 2 of the list: "vector"'),
        ("/v1/huggingface", {"inputs": 5}, 400, "$.inputs"),
        ("/v1/huggingface", {"inputs": "a", "parameters": {"candidate_labels": []}}, 400, "candidate_labels"),
        ("/v1/predict", None, 405, "POST"),
        ("/predict", MONEY, 404, "/v1/predict"),
    ],
)
def test_a_bad_request_is_told_why_and_nothing_is_kept(server, route, body, status, words):
    answer = server.ask(route, body)
    assert (answer.status, server.posted) == (status, [])
    assert words in answer.body["error"]


def test_events_are_acknowledged_only_once_they_are_written(start):
    server = start()
    assert server.ask("/v1/events", [MONEY], traceparent="00-ab", Cookie="a=b") == (202, {"accepted": 1})
    assert server.posted == [([Event(**MONEY)], [("traceparent", b"00-ab")])]
    server.failure = StreamXmlError("The disk is full.")
    status, body = server.ask("/v1/events", MONEY)
    assert (status, body["error"].endswith("The disk is full.")) == (503, True)


def test_a_sequence_model_tags_and_refuses_what_needs_a_ranking(start):
    server = start("sequence")
    assert len(server.ask("/v1/predict", {"tokens": ["a", "b"]}).body["tags"]) == 2
    assert server.ask("/v1/events", {"tokens": ["a"], "tags": ["late"]}).status == 202
    assert "not on sequences" in server.ask("/v1/predict?only=late", MONEY).body["error"]
    assert server.ask("/v1/huggingface", {"inputs": "a"}).status == 400


def test_the_model_and_its_labels_are_described(server):
    assert server.ask("/v1/model").body == {
        "version": "000000",
        "task": "single",
        "labels": 3,
        "quality": None,
    }
    listed = [
        (each["label"], each["parent"], each["leaf"]) for each in server.ask("/v1/labels").body["labels"]
    ]
    assert listed[:2] == [("Account", None, False), ("access", "Account", True)]
    assert len(listed) == 5


def test_every_route_takes_and_gives_what_the_description_says(start):
    server = start()
    described = server.ask("/openapi.json").body
    bodies = {"/v1/predict": [MONEY], "/v1/events": MONEY, "/v1/huggingface": {"inputs": "money"}}

    def fits(value, message):
        schema = message["content"]["application/json"]["schema"]
        return Draft202012Validator({**schema, "components": described["components"]}).is_valid(value)

    assert set(described["paths"]) == set(re.findall(r"/v1/\w+", server.ask("/nowhere").body["error"]))
    for route, operations in described["paths"].items():
        (operation,), (status, body) = operations.values(), server.ask(route, bodies.get(route))
        assert fits(body, operation["responses"][str(status)]), route
        if route in bodies:
            assert fits(bodies[route], operation["requestBody"])
            assert not fits({"text": 5}, operation["requestBody"])
            assert fits(server.ask(route, {"text": 5}).body, operation["responses"]["default"])


@pytest.mark.parametrize("task", ["single", "multi"])
def test_hugging_faces_client_works_unchanged(start, task):
    server, text = start(task, predict_token="secret"), "money back please"
    client = InferenceClient(model=f"http://127.0.0.1:{server.port}/v1/huggingface", token="secret")
    own = {each.label: each.score for each in server.model.predict([Event(text=text)])[0].labels}

    def scores(ranking):
        return {each.label: each.score for each in ranking}

    assert list(scores(client.text_classification(text, top_k=2)).items()) == list(own.items())[:2]
    chosen = scores(client.zero_shot_classification(text, ["access", "Orders"]))
    assert (list(chosen), sum(chosen.values())) == (["Orders", "access"], pytest.approx(1, abs=1e-5))
    in_words = scores(client.zero_shot_classification(text, ["Access ", "orders"]))
    assert in_words == {"orders": chosen["Orders"], "Access ": chosen["access"]}
    each = scores(client.zero_shot_classification(text, ["access", "late"], multi_label=True))
    assert each == {label: own[label] for label in ("access", "late")}
    with pytest.raises(BadRequestError, match='no label "sport"'):
        client.zero_shot_classification(text, ["late", "sport"])
    several = server.ask("/v1/huggingface", {"inputs": [text, "log in"]}, "secret").body
    assert [ranking[0]["label"] for ranking in several] == ["refund", "access"]
