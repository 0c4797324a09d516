"""The one observer that the core sees. It passes everything on to each group of metrics."""

from collections.abc import Callable, Sequence
from importlib.metadata import version

from prometheus_client import Info, ProcessCollector, disable_created_metrics

from stream_xml.events.codec import EventDecoder
from stream_xml.events.predictions import Prediction, Request
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.outcome import Outcome, Rejection, Shed
from stream_xml.rebuild.history import Report
from stream_xml_consumers.config.schema import Role
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.ports import Observer, Poll
from stream_xml_consumers.metrics.aggregation import Aggregator
from stream_xml_consumers.metrics.flow import LearnerFlow, PredictionFlow
from stream_xml_consumers.metrics.model import LearnerState, ModelState
from stream_xml_consumers.metrics.precision import Precision
from stream_xml_consumers.metrics.rebuilds import Rebuilds
from stream_xml_consumers.metrics.registry import Registry
from stream_xml_consumers.metrics.requests import Requests


class Metrics(Observer):
    def __init__(
        self, role: Role, health: Health, decoder: EventDecoder, request: Request = Request()
    ) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = Registry()
        ProcessCollector(namespace="stream_xml", registry=registry)
        build = Info("stream_xml_build", "This release, and the process's role.", registry=registry)
        build.info({"version": version("stream-xml"), "role": role})
        ready = registry.gauge("ready", "1 while /readyz answers 200.")
        ready.set_function(lambda: not health.why_not_ready())
        self._groups: list[Observer] = [ModelState(registry), Precision(registry, request)]
        if role != "predictor":
            self._groups += [
                LearnerFlow(registry, decoder),
                LearnerState(registry),
                Rebuilds(registry),
                Aggregator(registry),
            ]
        if role != "learner":
            self._groups.append(PredictionFlow(registry))

    def show_size(self, of_snapshot: Callable[[], float]) -> None:
        meaning = "The last snapshot that was published."
        self.registry.gauge("snapshot_size_bytes", meaning).set_function(of_snapshot)

    def show_damage(self, found: Callable[[], float]) -> None:
        meaning = "How often this process has found a damaged or missing file in the store."
        self.registry.gauge("store_damage_found", meaning).set_function(found)

    def show_requests(self) -> Observer:
        """Returns what the server tells of each."""
        return Requests(self.registry)

    def show_predictor_lag(self, lag: Callable[[], float]) -> None:
        """It is worked out at each scrape, so that it still grows when the predictor is stuck."""
        meaning = "Offsets that a predictor has yet to read in its own partitions. NaN if unknown."
        self.registry.gauge("predictor_lag_messages", meaning).set_function(lag)

    def learned(self, poll: Poll, outcome: Outcome, learner: Learner, shed: Shed) -> None:
        for group in self._groups:
            group.learned(poll, outcome, learner, shed)

    def predicted(self, poll: Poll, predictions: Sequence[Prediction | None], model: Model) -> None:
        for group in self._groups:
            group.predicted(poll, predictions, model)

    def rejected(self, rejections: Sequence[Rejection]) -> None:
        for group in self._groups:
            group.rejected(rejections)

    def recalled(self, documents: int, sought: int, archive_bytes: int) -> None:
        for group in self._groups:
            group.recalled(documents, sought, archive_bytes)

    def checkpointed(self, version: str, seconds: float) -> None:
        for group in self._groups:
            group.checkpointed(version, seconds)

    def checkpoint_failed(self, error: BaseException) -> None:
        for group in self._groups:
            group.checkpoint_failed(error)

    def rebuilt(self, report: Report | None, seconds: float) -> None:
        for group in self._groups:
            group.rebuilt(report, seconds)
