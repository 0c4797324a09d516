"""The details of an evaluation: quality by label, and confusions.

Its memory does not grow with the number of documents.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median, median_high
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from stream_xml.evaluation.classification import ClassificationEvaluation
from stream_xml.evaluation.documents import excerpt
from stream_xml.evaluation.frequencies import Frequencies
from stream_xml.evaluation.hinted import HintedModel
from stream_xml.evaluation.intervals import Proportion
from stream_xml.evaluation.rankings import CUTS
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.model import Model
from stream_xml.precision.cuts import Support
from stream_xml.settings import Task
from stream_xml.tasks.judgements import Verdict

TARGETS = (0.9, 0.95, 0.99)
_MAX_CONFUSIONS = 20_000


class Automation(Struct):
    """What `predict --precision target` does."""

    target: float
    leaf: Proportion = field(default_factory=Proportion)  # of documents: those that get a leaf
    coarse: Proportion = field(default_factory=Proportion)  # those that get only an inner node
    precision: Proportion = field(
        default_factory=Proportion
    )  # of the labels that were assigned and can be judged
    by_model: list[Proportion] = []  # `leaf`, for each model that was tested
    supports: list[Support] = []  # what each of those found by itself

    @property
    def promised(self) -> float | None:
        """The precision that the models expected of their leaves. None if most could promise nothing."""
        estimates = [support.precision[1] for support in self.supports if support.precision]
        return median(estimates) if 2 * len(estimates) > len(self.supports) else None

    @property
    def needed(self) -> int:
        """About how many more labelled documents it would then take."""
        counts = [support.needed for support in self.supports if support.needed]
        return median_high(counts) if counts and self.promised is None else 0

    @property
    def interval(self) -> tuple[float, float]:
        """The range of `leaf`, widened because each model chooses a threshold of its own."""
        shares = [*self.leaf.interval, *(share.value for share in self.by_model if share.value is not None)]
        return min(shares), max(shares)


class LabelQuality(Struct):
    precision: Proportion = field(default_factory=Proportion)
    recall: Proportion = field(default_factory=Proportion)


class Band(LabelQuality):
    """Leaves that were seen about equally often in learning."""

    leaves: set[int] = set()  # that some tested document has
    ranked: Proportion = field(default_factory=Proportion)  # of the true ones: among the best five


class Example(NamedTuple):
    id: str
    excerpt: str

    @classmethod
    def of(cls, event: Event) -> "Example":
        return cls("" if event.id is None else str(event.id), excerpt(event))


class Findings:
    def __init__(self, taxonomy: Taxonomy, task: Task, request: Request = Request()) -> None:
        self.task = task
        self.evaluation = ClassificationEvaluation(taxonomy, task)
        self.taxonomy = self.evaluation.taxonomy
        targets = sorted({*TARGETS, request.precision or TARGETS[0]})
        self.automation = [Automation(target) for target in targets]
        self._requests = [replace(request, top_k=1, precision=target) for target in targets]
        self.by_label: dict[int, LabelQuality] = defaultdict(LabelQuality)
        self.bands: dict[int, Band] = defaultdict(Band)  # by the least count
        self.confusions: Counter[tuple[str, str]] = Counter()  # the true label, then the predicted
        self.examples: dict[tuple[str, str], list[Example]] = defaultdict(list)

    def begin_model(self, learned: Frequencies | None, model: Model | None = None) -> None:
        """Starts on the predictions of another model. `learned` counts its examples of each label."""
        self.evaluation.learned = learned
        for level, request in zip(self.automation, self._requests, strict=True):
            level.by_model.append(Proportion())
            if model and model.predictor.guarantee:
                level.supports.append(
                    model.predictor.guarantee.cuts(request, isinstance(model, HintedModel)).supports[0]
                )

    def assigned_by_target(self, model: Model, events: Sequence[Event]) -> list[list[list[str]]]:
        """For each event, what the model assigns at each precision target."""
        results = (model.predict(events, request) for request in self._requests)
        return [
            [result.assigned if isinstance(result, Prediction) else [] for result in own]
            for own in zip(*results, strict=True)
        ]

    def add(self, event: Event, prediction: Prediction, assigned_by_target: Sequence[list[str]]) -> None:
        self.evaluation.add(event, prediction)
        known = self.evaluation.known(event)
        is_fair = self.evaluation.is_fair(known)
        for level, assigned in zip(self.automation, assigned_by_target, strict=True):
            has_leaf = any(self.taxonomy.is_leaf(self.evaluation.node(label)) for label in assigned)
            level.leaf.add(has_leaf)
            level.by_model[-1].add(has_leaf)
            level.coarse.add(bool(assigned) and not has_leaf)
            if is_fair:
                for label in assigned:
                    _count(level.precision, self.evaluation.verdict(label, known))
        true, decided = (
            self.evaluation.sure_leaves(known),
            set(map(self.evaluation.node, prediction.assigned)),
        )
        self._add_quality(known, true, decided, is_fair)
        self._add_confusions(event, known, prediction, true - decided)
        if learned := self.evaluation.learned:
            best = {self.evaluation.node(entry.label) for entry in prediction.labels[: max(CUTS)]}
            for node in true:
                self.bands[learned.band(node)].ranked.add(node in best)

    def _add_quality(self, known: Evidence, true: set[int], assigned: set[int], is_fair: bool) -> None:
        reached, learned = self._with_ancestors(assigned), self.evaluation.learned
        for node in self._with_ancestors(true):
            self.by_label[node].recall.add(node in reached)
            if learned and node in true:
                self.bands[learned.band(node)].recall.add(node in reached)
                self.bands[learned.band(node)].leaves.add(node)
        for node in reached if is_fair else ():
            verdict = self.evaluation.verdict(self.taxonomy.label(node), known)
            _count(self.by_label[node].precision, verdict)
            if learned and node in assigned:
                _count(self.bands[learned.band(node)].precision, verdict)

    def _add_confusions(
        self, event: Event, known: Evidence, prediction: Prediction, missed: set[int]
    ) -> None:
        for entry in prediction.labels:
            if (
                entry.label in prediction.assigned
                and self.evaluation.verdict(entry.label, known) == Verdict.WRONG
            ):
                for node in sorted(missed):
                    pair = (self.taxonomy.label(node), entry.label)
                    if pair in self.confusions or len(self.confusions) < _MAX_CONFUSIONS:
                        self.confusions[pair] += 1
                        if len(self.examples[pair]) < 2:
                            self.examples[pair].append(Example.of(event))

    def _with_ancestors(self, nodes: Iterable[int]) -> set[int]:
        return {step for node in nodes for step in self.taxonomy.lineage(node)}


def _count(share: Proportion, verdict: Verdict) -> None:
    if verdict != Verdict.UNJUDGED:
        share.add(verdict == Verdict.RIGHT)
