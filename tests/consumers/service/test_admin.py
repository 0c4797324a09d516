import msgspec

from stream_xml.settings import Settings
from stream_xml_consumers.service.admin import carry_out
from tests.library.quarantine.test_quarantine import stream
from tests.library.topics import taught


def test_a_requests_answers_do_not_wait_in_the_quarantine_for_more_events(monkeypatch):
    learner, reviewed = taught(stream(100, 0), Settings(scorer="linear")), []
    monkeypatch.setattr(learner, "review_quarantine", lambda: reviewed.append(learner.arrivals))
    request = {"kind": "events", "events": msgspec.to_builtins(stream(12, 1))}
    list(carry_out(learner, "", request, None))
    assert reviewed == [112]
