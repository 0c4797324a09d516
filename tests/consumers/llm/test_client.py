import socket
import time
from email.utils import formatdate

import pytest

from stream_xml.errors import UsageError
from stream_xml_consumers.llm import client
from stream_xml_consumers.llm.client import KEY, Client, Declined, Unavailable, Unusable
from tests.consumers.fake_llm import FakeLlm, completion, error

PROMPT = {"messages": [], "response_format": {"type": "json_schema"}}


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setenv(KEY, "sk-secret\n")
    with FakeLlm(completion("fine")) as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(client, "_wait", lambda seconds, *_: waited.append(seconds))
    return waited


def complete(url, timeout=30):
    return Client(url, "small", timeout).complete(PROMPT, lambda: False)


def test_a_busy_server_is_asked_again_when_it_says(llm, waits):
    later = formatdate(time.time() + 60, usegmt=True)
    llm.script = [
        error(429, retry_after=7),
        error(429, retry_after=1, retry_after_ms=250),
        error(503, retry_after=later),
        error(529, retry_after="soon"),
    ]
    assert complete(llm.url) == "fine"
    assert waits == [7, 0.25, pytest.approx(50, abs=10), 8]
    assert set(llm.keys) == {"Bearer sk-secret"}


def test_a_server_that_is_down_is_given_up_after_a_while(waits):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="Cannot reach"):
            complete(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
    assert waits == [1, 2, 4, 8, 16, 32, 64]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, "Incorrect API key provided: sk-secret."), r"provided: \[key\]\. The key is read from"),
        (error(429, "Pay up.", "insufficient_quota"), "Pay up"),
        (error(429, retry_after=86_400), "a wait of 86,400 seconds"),
        (error(404), "ends in /v1"),
    ],
)
def test_what_no_retry_can_mend_ends_the_run(llm, response, message):
    llm.script = [response]
    with pytest.raises(Unavailable, match=message):
        complete(llm.url)
    assert len(llm.bodies) == 1


@pytest.mark.parametrize(
    "response",
    [
        None,
        error(504),
        error(500),
        error(500, "The structured output worker has crashed."),
        (200, {}, b"<html>"),
        (200, {}, b"[" * 100_000),
        (200, {}, b" " * 5_000_000),
        (200, {"Content-Length": 999}, b'{"choices": ['),
        (200, {}, {"choices": []}),
        completion(None, refusal="I cannot help."),
        completion("", "content_filter"),
        completion('{"label": "ref', "length"),
        lambda body: time.sleep(1),
    ],
    ids=range(13),
)
def test_a_request_that_may_have_been_charged_is_never_sent_again(llm, response):
    llm.script = [response]
    with pytest.raises(Unusable):
        complete(llm.url, timeout=0.3 if callable(response) else 30)
    assert len(llm.bodies) <= 1


def test_the_parameters_that_a_server_rejects_are_left_out_from_then_on(llm):
    llm.script = [
        error(400, "Unsupported value: 'temperature' does not support 0 with this model."),
        error(422, "Extra inputs are not permitted: max_completion_tokens"),
        error(400, "Bad request."),
    ]
    own = Client(llm.url, "small", 30)
    assert [own.complete(PROMPT, lambda: False) for _ in range(2)] == ["fine", "fine"]
    assert [set(body) for body in llm.bodies[3:]] == [{"model", "messages", "max_tokens"}] * 2


def test_one_rejected_document_does_not_cost_the_others_their_schema(llm):
    llm.script, own = [error(400, "The context is too long.")] * 2, Client(llm.url, "small", 30)
    with pytest.raises(Declined, match="too long"):
        own.complete(PROMPT, lambda: False)
    assert "response_format" in own.body(PROMPT)


def test_thoughts_are_no_part_of_the_reply(llm):
    parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "late"}]
    llm.script = [completion("late", reasoning_content="Hm."), completion(parts)]
    assert [complete(llm.url), complete(llm.url)] == ["late", "late"]


@pytest.mark.parametrize("status", [302, 307])
def test_neither_a_redirect_nor_a_proxy_gets_the_key(llm, monkeypatch, status):
    with FakeLlm(completion("other")) as other:
        for name in "http_proxy", "https_proxy", "all_proxy":
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        llm.script = [error(status, location=f"{other.url}/chat/completions")]
        with pytest.raises(Unavailable, match="redirect is not followed"):
            complete(llm.url)
    assert (len(llm.keys), other.keys) == (1, [])


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("localhost:8080/v1", ""),
        ("http://localhost:port/v1", ""),
        ("http://me:secret@localhost/v1", ""),
        ("http://localhost/v1?key=secret", ""),
        ("http://llm.invalid/v1", "secret"),
        ("http://localhost/v1", "secret\nX: y"),
    ],
)
def test_an_unfit_address_or_key_is_refused_without_being_shown(monkeypatch, url, key):
    monkeypatch.setenv(KEY, key)
    with pytest.raises(UsageError) as refused:
        Client(url, "small", 30)
    assert "secret" not in str(refused.value)


@pytest.mark.parametrize("body", [rb'{"detail": "sk-se\/cret"}', rb'{"error": {"message": "sk-se\/cret"}}'])
def test_a_key_that_the_server_repeats_is_not_shown(llm, monkeypatch, body):
    monkeypatch.setenv(KEY, "sk-se/cret")
    llm.script = [(401, {}, body)]
    with pytest.raises(Unavailable, match=r"\[key\]"):
        complete(llm.url)
