"""What predicts: the part of a learner that a separate predictor loads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
import numpy as np

from stream_xml._arrays.parts import MODEL_PREFIX, Part, Parts
from stream_xml._arrays.types import Longs
from stream_xml.ensemble.blend import BLEND, Blend, BlendRequest
from stream_xml.ensemble.corrections import Corrections
from stream_xml.errors import EventError, SnapshotError, UsageError
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.features.boilerplate import Passage, stripped
from stream_xml.features.encoder import Identity
from stream_xml.features.extract import Features
from stream_xml.features.featurizer import Featurizer
from stream_xml.features.term_table import TermTable
from stream_xml.labels.reliability import Reliability
from stream_xml.labels.restriction import check_restriction, node_of
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.migration import first_format_calibration, stored_settings
from stream_xml.precision.calibration_set import CalibrationSet
from stream_xml.precision.seen import Seen
from stream_xml.rebuild.history import Report
from stream_xml.scorers.base import Ranking
from stream_xml.settings import Settings, feature_columns
from stream_xml.tasks.base import Scores
from stream_xml.tasks.classification.hints import BLIND, Hints
from stream_xml.tasks.registry import classes_of

SETTINGS, TAXONOMY, ONLINE = (f"{MODEL_PREFIX}{name}" for name in ("settings", "taxonomy", "online"))
ENCODER, REBUILD, CORRECTIONS = (f"{MODEL_PREFIX}{name}" for name in ("encoder", "rebuild", "corrections"))
TERM_TABLE, CALIBRATION = f"{MODEL_PREFIX}term-table", f"{MODEL_PREFIX}calibration"
SEEN, BOILERPLATE = f"{MODEL_PREFIX}seen", f"{MODEL_PREFIX}boilerplate"


class Model:
    def __init__(self, settings: Settings, taxonomy: Taxonomy, online: Part | None = None) -> None:
        self.settings = settings
        self.taxonomy = taxonomy
        self.version = "000000"
        self.predictor = classes_of(settings.task).predictor(settings, taxonomy, online)
        # A tag for each token needs the text as it came.
        self.featurizer = Featurizer(
            settings.encoder, settings.featurizer > 1 and self.predictor.ranks_labels, settings.distill
        )
        self.featurizer.columns = feature_columns(settings.layouts)
        self.blend: Blend | None = None  # of the last rebuild
        self.corrections, self.seen = Corrections(), Seen()
        self.last_rebuild: Report | None = None

    def predict(
        self, events: Sequence[Event], request: Request = Request(), reliability: Reliability | None = None
    ) -> list[Prediction | EventError]:
        """Featurizes, ranks, blends, reranks, weighs hints and decides. It changes nothing of the model.

        Without a `reliability` to learn how often they are wrong, hints are obeyed.
        """
        events, request = self.featurizer.embed(events), self.widened(request)
        given, errors = self.predictor.validate(events, request)
        fit = [event for place, event in enumerate(events) if place not in errors] if errors else events

        features = self.featurizer(fit)
        scores = self.predictor.rank(features, given, request)
        scores = self.blended(features, scores, request)
        hints = None
        if self.takes_hints and any(given):
            has_learned = self.predictor.has_learned if reliability else None
            hints = Hints(given, self.blind_ranking(features), scores.novelty, self.taxonomy, has_learned)
        if hints and reliability:
            scores = scores._replace(rankings=hints.weigh(scores.rankings, fit, reliability))
        predictions = self.predictor.decide(fit, scores, request, self.version)
        if hints:
            hints.mark(predictions, request)

        for event, prediction in zip(fit, predictions, strict=True) if request.explain else ():
            self.predictor.explain(self.featurizer([event]), prediction)
        results: list[Prediction | EventError] = [*predictions]
        for place, error in errors.items():
            results.insert(place, error)
        return results

    def check(self, request: Request, prefix: str = "") -> None:
        """Raises UsageError if the request does not fit. `prefix` goes before the name of its field."""
        for field in () if self.predictor.ranks_labels else ("explain", "only", "exclude", "label_precision"):
            if getattr(request, field):
                raise UsageError(
                    f"{_named(prefix, field)} works on single-label and multi-label models, not on sequences."
                )
        check_restriction(self.taxonomy, request, prefix)
        for label in request.label_precision:
            node_of(self.taxonomy, label, _named(prefix, "label_precision"))

    def assign(self, text: str) -> list[str] | None:
        """What `predict` would assign to one text, without making a batch. None if it needs a later stage."""
        if self.blend or self.settings.encoder:
            return None
        text, passages = self.featurizer.as_written(text), self.featurizer.boilerplate
        return None if passages and stripped(text, passages)[1] else self.predictor.assign(text)

    def widened(self, request: Request) -> Request:
        """A blend needs more of the online model's ranking than is shown."""
        return BlendRequest(**msgspec.structs.asdict(request)) if self.blend else request

    def blended(self, features: Features, scores: Scores, request: Request) -> Scores:
        if self.blend and features.events:
            candidates = self.blend.combine(features, scores)
            corrected = self.corrections.among(features) if self.corrections else None
            scores = self.blend.rerank(candidates, features.events, scores, request, corrected)
        if request.has_target and len(self.seen.prints) and features.events:
            fair = self.seen.deflated(features.terms(), scores.rankings.probabilities)
            scores = scores._replace(rankings=scores.rankings._replace(probabilities=fair))
        return scores

    @property
    def takes_hints(self) -> bool:
        """Other tasks take an event's evidence as given."""
        return self.settings.task == "single"

    def blind_ranking(self, features: Features) -> Ranking:
        request = self.widened(BLIND)
        rankings = self.blended(features, self.predictor.rank(features, [], request), request).rankings
        return Ranking(rankings.leaves[:, : BLIND.top_k], rankings.probabilities[:, : BLIND.top_k])

    def feature_keys(self, documents: Sequence[Event]) -> Longs:
        """Of what the documents themselves hold, so not of the vectors that a table gives them."""
        featurizer = self.featurizer.with_table(None)
        keys = self.predictor.feature_keys(featurizer(documents))
        if featurizer.boilerplate:  # they may have been learned before it was found
            featurizer.boilerplate = ()
            keys = np.append(keys, self.predictor.feature_keys(featurizer(documents)))
        return np.unique(keys)

    def warm_up(self) -> None:
        self.predict([Event(text="warm")])

    def to_parts(self) -> Parts:
        settings = msgspec.json.decode(msgspec.json.encode(self.settings))
        parts = {SETTINGS: settings, TAXONOMY: self.taxonomy.to_part(), ONLINE: self.predictor.to_part()}
        if self.last_rebuild:
            parts[REBUILD] = msgspec.to_builtins(self.last_rebuild)
        if self.corrections:
            parts[CORRECTIONS] = self.corrections.to_part()
        if len(self.seen.prints):
            parts[SEEN] = self.seen._asdict()
        if self.predictor.guarantee:
            parts[CALIBRATION] = self.predictor.guarantee.known.to_part()
        if self.featurizer.identity:
            parts[ENCODER] = msgspec.to_builtins(self.featurizer.identity)
        if self.featurizer.boilerplate:
            parts[BOILERPLATE] = {"passages": list(map(list, self.featurizer.boilerplate))}
        if self.featurizer.table:
            parts[TERM_TABLE] = self.featurizer.table.to_part()
        return {**parts, **(self.blend.to_parts() if self.blend else {})}

    def restore_boilerplate(self, part: Part) -> None:
        self.featurizer.boilerplate = msgspec.convert(part["passages"], tuple[Passage, ...])

    @classmethod
    def from_parts(cls, parts: Parts) -> "Model":
        with reading_parts():
            model = cls(stored_settings(parts[SETTINGS]), Taxonomy.from_part(parts[TAXONOMY]), parts[ONLINE])
            model.featurizer.identity = msgspec.convert(parts.get(ENCODER), Identity | None)
            model.featurizer.table = TermTable.from_part(parts[TERM_TABLE]) if TERM_TABLE in parts else None
            if BOILERPLATE in parts:
                model.restore_boilerplate(parts[BOILERPLATE])
            model.blend = Blend.from_parts(parts) if BLEND in parts else None
            model.corrections = Corrections(parts.get(CORRECTIONS))
            model.last_rebuild = msgspec.convert(parts.get(REBUILD), Report | None)
            if model.predictor.guarantee:
                model.seen = Seen.from_part(parts[SEEN]) if SEEN in parts else Seen()
                known = parts.get(CALIBRATION) or first_format_calibration(
                    parts[ONLINE], parts.get(BLEND), model.taxonomy
                )
                model.predictor.guarantee.rest_on(CalibrationSet.from_part(known, len(model.taxonomy)))
        return model


def _named(prefix: str, field: str) -> str:
    return prefix + (field.replace("_", "-") if prefix == "--" else field)


@contextmanager
def reading_parts() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise SnapshotError(f"The snapshot does not hold what a model needs: {error!r}") from error
