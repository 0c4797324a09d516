import math
import re
import shutil
import subprocess

import pytest
from msgspec.structs import replace
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from stream_xml.events.codec import EventDecoder
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.labels.changes import Change
from stream_xml.learner.learner import Learner
from stream_xml.learner.outcome import Shed
from stream_xml.learner.restructuring import change_taxonomy
from stream_xml.settings import Settings
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.ports import Poll
from stream_xml_consumers.demo.tickets import tickets
from stream_xml_consumers.metrics import Metrics, aggregation
from tests.library.topics import MULTI, SINGLE, TREE, labelled

ON_T1 = "01t 11t 21t 31t"


class Watched:
    def __init__(self, settings=SINGLE, taxonomy=None):
        self.learner, self.metrics = Learner(settings, taxonomy), Metrics("all", Health(), EventDecoder())

    def feed(self, events):
        batch, outcome = (
            Poll(events, sent_at=[1.0] * len(events)),
            self.learner.process(events, request=Request()),
        )
        self.metrics.rejected([*outcome.rejections, *self.learner.expire(1e9)])
        self.metrics.learned(batch, outcome, self.learner, Shed.NOTHING)
        self.metrics.predicted(batch, outcome.predictions, self.learner.model)
        return self

    @property
    def text(self):
        return generate_latest(self.metrics.registry).decode()

    def series(self, name):
        """Those that are not 0, by their labels' values in the order of the labels' names."""
        samples = (each for family in text_string_to_metric_families(self.text) for each in family.samples)
        return {
            " ".join(value for _, value in sorted(each.labels.items())): each.value
            for each in samples
            if each.name == f"stream_xml_{name}" and each.value
        }


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(aggregation, "INTERVAL_SECONDS", 0)


def test_answers_are_counted_by_kind_depth_branch_score_and_source():
    watched = Watched(taxonomy=TREE)
    watched.learner.process(labelled(400))
    watched.feed(
        [
            Event(id="late", text=ON_T1, ts=0),
            Event(text=ON_T1, labels="t1", source="a"),
            Event(text=ON_T1, labels="north", source="a"),
            Event(id="late", labels="t2", source="b", ts=30),
            Event(id="unknown", labels="t2"),
            Event(text=""),
        ]
    )
    assert watched.series("evidence_events_total") == {"leaf": 2, "branch": 1, "none": 2}
    assert watched.series("judgements_total") == {
        "leaf right": 1,
        "leaf wrong": 1,
        "leaf unjudged": 1,
        "1 right": 3,
    }
    assert watched.series("branch_judgements_total") == {
        "north right": 1,
        "north wrong": 1,
        "north unjudged": 1,
    }
    assert watched.series("score_judgements_total") == {"0.9 right": 1, "0.9 wrong": 1}
    assert watched.series("judged_scores_total") == {"0.9": pytest.approx(2, abs=0.1)}
    assert watched.series("source_answers_total") == {"agreed a": 2, "disagreed b": 1}
    assert watched.series("feedback_events_total") == {"joined": 1, "missed": 1}
    assert watched.series("feedback_delay_seconds_sum") == {"": 30}
    assert (watched.series("predictions_total"), watched.series("assigned_predictions_total")) == (
        {"": 4},
        {"": 3},
    )
    for name in "predicted_share", "expected_share":
        assert watched.series(name) == pytest.approx({"north": 0.5, "south": 0.5}, abs=0.07)


def test_answers_that_only_ever_say_yes_leave_accuracy_unknown():
    watched = Watched(MULTI, TREE).feed(labelled(300))
    assert set(watched.series("judgements_total")) == {"leaf unjudged", "1 unjudged"}
    assert watched.series("source_answers_total")["agreed (none)"] > 250
    assert set(watched.series("objective_samples_total")) == {
        "likelihood",
        "entropy",
        "distribution",
        "correlation",
    }


def test_series_are_bounded_however_many_labels_and_sources_come():
    watched, sizes = Watched(Settings(replay=0)), []
    for turn in range(8):
        names = [f"{turn}-{number % 10}" if number % 4 else f"rare {turn} {number}" for number in range(500)]
        watched.feed([Event(text=name.replace("-", "x"), labels=name, source=name) for name in names])
        sizes.append(len(watched.text.splitlines()))
    assert len(watched.series("predicted_share")) <= 31
    assert len({name.split(" ", 1)[1] for name in watched.series("source_answers_total")}) <= 21
    assert max(sizes) < 700


def test_a_held_run_is_counted_and_names_its_source_however_many_came_before():
    rows = [(event.text, truth) for event, truth, _ in tickets(2000) if truth]
    good = [Event(text=text, labels=truth, source=f"team {n % 22}") for n, (text, truth) in enumerate(rows)]
    watched = Watched().feed(good[:1400])
    assert not watched.series("held_answers_total")
    watched.feed([Event(text=text, labels="late", source="macro") for text, _ in rows[1400:]])
    held, released = (watched.series(f"{name}_answers_total").get("", 0) for name in ("held", "released"))
    assert held - released == watched.learner.held_answers() > 400
    assert watched.series("quarantines_total") == {"macro": 1}
    assert list(watched.series("last_quarantine_timestamp_seconds")) == ["late macro"]
    reliabilities = watched.series("source_reliability_ratio")
    assert len(reliabilities) == 20
    assert reliabilities.pop("macro") < min(reliabilities.values())


def test_a_change_of_the_taxonomy_leaves_no_stale_branch():
    watched = Watched(taxonomy=TREE).feed(labelled(300))
    change_taxonomy(watched.learner, Change("move", ["north"], under="south"))
    assert watched.feed(labelled(50, seed=1)).series("predicted_share") == {"south": pytest.approx(1)}


def test_sequences_count_tokens():
    sentences = [Event(tokens=["Ann", "ran"], tags=["name", "verb"])] * 20
    watched = Watched(Settings(task="sequence")).feed(sentences)
    assert watched.series("evidence_events_total") == {"tags": 20}
    assert watched.series("judgements_total")["leaf right"] > 30


def test_any_name_stays_text_and_promtool_finds_no_fault():
    odd = 'a "b"\\\n{c} 料理'
    events = [
        Event(text=text, labels=label, source=odd) for text, label in [("x", odd), ("y", "z" * 200)] * 200
    ]
    watched = Watched().feed(events)
    assert set(watched.series("predicted_share")) == {odd, "z" * 100}
    if not shutil.which("promtool"):
        pytest.skip("Left out: promtool's check of the metrics. It needs Prometheus on the PATH.")
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=watched.text, capture_output=True, text=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


def test_a_process_with_no_model_yet_has_no_version_and_no_age():
    watched = Watched()
    for name in "model_version", "model_timestamp_seconds", "model_labels":
        assert math.isnan(watched.series(name)[""])


def test_each_score_has_its_series_from_the_start_in_order():
    shown = re.findall(r'judged_scores_total{score="(.*)"} 0.0', Watched().text)
    assert shown == [f"0.{tenth}" for tenth in range(10)]


def test_a_target_shows_what_it_needs_and_then_its_precision_with_an_interval(caplog):
    watched = Watched()
    watched.metrics = Metrics("all", Health(), EventDecoder(), Request(precision=0.9))
    assert watched.feed(labelled(10)).series("precision_answers_needed") == {"(all)": 100}
    assert "cannot support a precision of 90% yet" in caplog.text
    watched.feed([replace(event, source="audit-sample") for event in labelled(1000)[10:]])
    assert watched.series("precision_answers_needed") == {}
    shown, audited = watched.series("precision_ratio"), watched.series("audited_precision_ratio")
    assert 0.9 < shown["lower (all)"] < shown["estimate (all)"] <= shown["upper (all)"] <= 1
    assert 0.9 < audited["lower"] < audited["estimate"] <= audited["upper"] <= 1
