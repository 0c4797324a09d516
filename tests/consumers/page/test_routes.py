"""The page's routes, on one server with tokens. The tests go on from each other, as a person would."""

import csv
import io
from collections import Counter

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from stream_xml.events.types import Event
from stream_xml_consumers.page import jobs
from tests.consumers.page.site import topic_of
from tests.consumers.rig import until
from tests.library.topics import labelled as examples
from tests.library.topics import taught

pytestmark = pytest.mark.slow
TOKEN, PREDICT_TOKEN = "full-secret", "lesser-secret"
FOR_PREDICTING = {"/v1/predict", "/v1/huggingface", "/v1/labels", "/v1/model"}


@pytest.fixture(scope="module")
def site(start_site):
    return start_site(STREAM_XML_API__TOKEN=TOKEN, STREAM_XML_API__PREDICT_TOKEN=PREDICT_TOKEN)


@pytest.fixture(scope="module")
def described(site):
    return site.ask("/openapi.json").body


@pytest.fixture(scope="module")
def ask(site, described):
    """Every request succeeds, and it and its answer fit the description."""

    def fits(value, message):
        schema = message["content"]["application/json"]["schema"]
        Draft202012Validator({**schema, "components": described["components"]}).validate(value)

    def asking(route, body=None):
        status, answer = site.ask(route, body, TOKEN)
        operation = described["paths"][route.partition("?")[0]]["get" if body is None else "post"]
        assert status < 300, answer
        if not isinstance(answer, str):
            fits(answer, operation["responses"][str(status)])
        if body:
            fits(body, operation["requestBody"])
        return answer

    return asking


@pytest.fixture(scope="module")
def labelled(ask):
    """Ana labels 70 documents, and one of them wrongly. Gives that one."""
    cards = ask("/v1/questions", {"source": "Ana", "count": 70, "random": True})["documents"]
    events = [{"id": card["id"], "labels": topic_of(card["text"]), "source": "Ana"} for card in cards]
    events[-1]["labels"] = "late" if events[-1]["labels"] != "late" else "refund"
    ask("/v1/events", events)
    until(lambda: ask("/v1/overview")["labelled"] == 70 and not ask("/v1/quality")["is_updating"])
    return cards[-1] | events[-1]


def test_no_document_reaches_someone_who_may_only_predict_or_a_page_on_another_site(site, described):
    routes = [(path, way) for path, ways in described["paths"].items() for way in ways]
    assert len(routes) > 20
    for path, way in routes:
        body = {"source": "Eve"} if way == "post" else None
        assert site.ask(path, body).status == 401
        assert site.ask(path, body, TOKEN, Origin="http://elsewhere.example").status == 403
        assert path in FOR_PREDICTING or site.ask(path, body, PREDICT_TOKEN).status == 403
    assert "<title>" in site.ask("/").body


@pytest.mark.parametrize(
    ("route", "body", "said"),
    [
        ("/v1/questions", {"source": ""}, "source"),
        ("/v1/questions", b"[" * 5000, "cannot be read"),
        ("/v1/batch", {"source": "Ana", "label": "nothing"}, 'no label "nothing"'),
        ("/v1/batch", {"source": "Ana", "group": 7}, "no such group"),
        ("/v1/quality?precision=2", None, "precision"),
        ("/v1/taxonomy?serch=a", None, "serch"),
        ("/v1/taxonomy", {"change": {"action": "rename"}}, "must list one"),
        ("/v1/taxonomy/undo", {"change": "none"}, "change"),
        ("/v1/tagged", {"file": 1}, "no such file"),
    ],
)
def test_a_bad_request_is_told_why(site, route, body, said):
    status, answer = site.ask(route, body, TOKEN)
    assert (status, said in answer["error"]) == (400, True), answer


def test_batches_come_by_label_and_by_search(ask, labelled):
    batch = until(
        lambda: (own := ask("/v1/batch", {"source": "Ben", "label": "access"}))["documents"] and own
    )
    assert Counter(topic_of(card["text"]) for card in batch["documents"]).most_common(1)[0][0] == "access"
    found = ask("/v1/batch", {"source": "Ben", "search": "COURIER late"})["documents"]
    assert found
    assert all({"courier", "late"} <= set(card["text"].split()) and not card["known"] for card in found)


def test_it_measures_the_model_and_the_audit_finds_the_slip(ask, labelled):
    assert ask("/v1/quality")["accuracy"]["value"] > 0.7
    ask("/v1/suspects", {})
    until(lambda: ask("/v1/suspects")["state"] != "running")
    first = ask("/v1/suspects")["suspects"][0]
    assert (first["document"]["id"], first["suggested"]) == (labelled["id"], [topic_of(labelled["text"])])


def test_the_tagged_file_is_the_users_own_and_a_persons_answer_stands(site, ask, labelled):
    ask("/v1/tagged", {"file": 0})
    until(lambda: ask("/v1/tagged")["state"] != "running")
    rows = list(csv.DictReader(io.StringIO(ask("/v1/tagged/file", {}))))
    assert [(row["Status"], row["Message"]) for row in rows] == [("'=open", text) for text in site.texts]
    differing = [
        (row["Message"], row["predicted"]) for row in rows if row["predicted"] != topic_of(row["Message"])
    ]
    assert differing == [(labelled["text"], labelled["labels"])]
    assert site.ask("/v1/tagged/file", {}, TOKEN).status == 409


def test_the_taxonomy_is_changed_and_a_source_is_undone(ask, labelled):
    def top():
        return {node["label"]: node["documents"] for node in ask("/v1/taxonomy")["nodes"]}

    before, change = top(), {"action": "move", "labels": ["late", "refund"], "names": ["Orders"]}
    assert "+ Orders" in ask("/v1/taxonomy", {"change": change, "dry_run": True})["effects"]
    assert top() == before
    ask("/v1/taxonomy", {"change": change})
    assert top() == {"access": before["access"], "Orders": before["late"] + before["refund"]}
    ask("/v1/taxonomy/undo", ask("/v1/taxonomy/undo"))
    assert top() == before
    assert ask("/v1/answers", {"action": "undo", "source": "Ana"}) == {"answers": 70}
    assert [(each["counts"], each["undone"]) for each in ask("/v1/sources")["sources"]] == [(0, 70)]


def test_without_a_file_the_retained_documents_are_tagged():
    learner = taught([*(replace(each, labels=None) for each in examples(5, 1)), *examples(200)[5:]])
    learner.process([Event(0, labels="t9", source="Ana")])
    file = jobs.tagged(jobs.Files(), None, "csv", None, learner)
    rows = list(csv.DictReader(io.StringIO(file.data.decode("utf-8-sig"))))
    assert (file.name, len(rows)) == ("documents-tagged.csv", 200)
    assert [row["predicted"] for row in rows[:5]] == ["t9", *(each.labels for each in examples(5, 1)[1:])]
