"""Counts the messages that come in, what becomes of them, and how quickly."""

import math
import time
from collections.abc import Sequence

import numpy as np

from stream_xml.errors import Cause
from stream_xml.events.codec import EventDecoder
from stream_xml.events.predictions import Prediction
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.tasks.novelty import UNFAMILIAR
from stream_xml_consumers.core.ports import Observer, Poll
from stream_xml_consumers.metrics.registry import BatchHistogram, Registry

LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600)


class LearnerFlow(Observer):
    def __init__(self, registry: Registry, decoder: EventDecoder) -> None:
        events = registry.counter("events_total", "Messages, by what became of them.", ["outcome"])
        self._learned, self._duplicates, self._shed, self._dead = (
            events.labels(outcome) for outcome in ("learned", "duplicate", "shed", "dead_letter")
        )
        causes = registry.counter("dead_letters_total", "Refused events, by cause.", ["cause"])
        self._causes = {cause: causes.labels(cause.value) for cause in Cause}
        self._unknown = registry.counter("unknown_fields_total", "Fields of events that were ignored.")
        self._lag = registry.gauge(
            "lag_messages", "Offsets that the learner has yet to read. NaN if unknown."
        )
        self._lag.set(math.nan)
        self._level = registry.gauge(
            "shedding_level", "0: nothing is shed. 1: replay. 2: unlabelled learning too."
        )
        self._recalled = registry.counter("recalled_documents_total", "Those brought back for late feedback.")
        self._sought = registry.gauge(
            "sought_feedback_events", "Waiting feedback whose document is being searched for."
        )
        self._archive = registry.gauge("archive_size_bytes", "The archive, as of the last snapshot.")
        self._decoder = decoder
        self._unknown_seen = 0

    def learned(self, poll: Poll, outcome: Outcome, learner: Learner, shed: Shed) -> None:
        self._learned.inc(outcome.learned)
        self._duplicates.inc(outcome.duplicates + poll.unchanged)
        self._shed.inc(outcome.shed + poll.passed_over)
        self._unknown.inc(self._decoder.unknown_fields - self._unknown_seen)
        self._unknown_seen = self._decoder.unknown_fields
        self._lag.set(math.nan if poll.lag is None else poll.lag)
        self._level.set(shed)

    def recalled(self, documents: int, sought: int, archive_bytes: int) -> None:
        self._recalled.inc(documents)
        self._sought.set(sought)
        self._archive.set(archive_bytes)

    def rejected(self, rejections: Sequence[Rejection]) -> None:
        self._dead.inc(len(rejections))
        for rejection in rejections:
            self._causes[rejection.error.cause].inc()


class PredictionFlow(Observer):
    def __init__(self, registry: Registry) -> None:
        self._sent = registry.counter("predictions_total", "Predictions handed to Kafka.")
        self._assigned = registry.counter("assigned_predictions_total", "Those that assign a label or a tag.")
        self._unfamiliar = registry.counter(
            "unfamiliar_predictions_total", f"Those with a novelty of {UNFAMILIAR} or more."
        )
        self._latency = BatchHistogram(
            "prediction_latency_seconds",
            "From a document's message time until its prediction is handed to Kafka.",
            LATENCY_BOUNDS,
            registry,
        )

    def predicted(self, poll: Poll, predictions: Sequence[Prediction | None], model: Model) -> None:
        times = [
            sent
            for sent, prediction in zip(poll.sent_at, predictions, strict=False)
            if prediction is not None
        ]
        if times:
            self._sent.inc(len(times))
            self._assigned.inc(
                sum([bool(each.assigned or any(each.tags or ())) for each in predictions if each])
            )
            self._unfamiliar.inc(sum([(each.novelty or 0) >= UNFAMILIAR for each in predictions if each]))
            known = np.array(times)
            self._latency.observe(np.maximum(time.time() - known[known > 0], 0.0))
