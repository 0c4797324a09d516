"""Predictions for documents that a model has learned without their leaf, by models that have not met them.

A model learns from its own guess at such a document's leaf. Asked again, it is right no more often than on
a new document, but it is far surer.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Protocol
from zlib import crc32

from msgspec.structs import replace

from stream_xml.errors import EventError
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event, as_list
from stream_xml.labels.reliability import Reliability
from stream_xml.labels.tree import ROOT
from stream_xml.learner.fitting import fit
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model

log = logging.getLogger(__name__)

OpenLearner = Callable[[], Learner | None]  # None if it has not made the model
_FOLDS = 3
_LEAST_SHARE = 0.05  # of a batch. A few texts that merely recur are not worth a model


class Predict(Protocol):
    def __call__(
        self, events: Sequence[Event], request: Request, reliability: Reliability | None = None
    ) -> Sequence[Prediction | EventError]: ...


class CrossFitting:
    """Each fold's model is learned when it is first needed, from all retained documents but the fold's."""

    def __init__(self, open_learner: OpenLearner, tell: Callable[[str], object] = log.info) -> None:
        self._open_learner, self._tell = open_learner, tell
        self.model = cache(self._model)

    def predict(
        self,
        usual: Predict,
        events: Sequence[Event],
        request: Request,
        reliability: Reliability | None = None,
    ) -> list[Prediction | EventError]:
        """`usual` predicts the documents that the model itself can be asked about."""
        keys = [_key(event) for event in events]
        is_worth = sum(key in self._guessed for key in keys) >= _LEAST_SHARE * len(events)
        folds = [key % _FOLDS if is_worth and key in self._guessed else None for key in keys]
        results: dict[int, Prediction | EventError] = {}
        for fold in dict.fromkeys(folds):
            predict = usual if fold is None else self.model(fold).predict
            places = [place for place, own in enumerate(folds) if own == fold]
            results |= zip(
                places, predict([events[place] for place in places], request, reliability), strict=True
            )
        return [results[place] for place in range(len(events))]

    def has_guessed(self, event: Event) -> bool:
        return _key(event) in self._guessed

    @cached_property
    def _learner(self) -> Learner | None:
        return self._open_learner()

    @cached_property
    def _documents(self) -> list[Event]:
        """None at all if the model has forgotten much, or has no label: they could not stand in for it."""
        learner = self._learner
        if not learner or not learner.retains_nearly_all or learner.model.predictor.goes_by_names:
            return []
        write = learner.model.predictor.reader.write
        return [replace(write(each.entries, each.event), weight=each.weight) for each in learner.documents()]

    @cached_property
    def _guessed(self) -> set[int]:
        return {_key(event) for event in self._documents if not self._has_leaf(event)}

    def _has_leaf(self, event: Event) -> bool:
        assert self._learner
        taxonomy = self._learner.model.taxonomy
        with suppress(EventError):
            return any(taxonomy.is_leaf(taxonomy.find(label) or ROOT) for label in as_list(event.labels))
        return False

    def _model(self, fold: int) -> Model:
        if not self.model.cache_info().currsize:
            self._tell(
                "The model has met these rows, so it would be too sure of them. "
                f"Training up to {_FOLDS} models that have not."
            )
        events = [each for each in self._documents if _key(each) % _FOLDS != fold or self._has_leaf(each)]
        own = self._learner
        assert own
        learner = Learner(replace(own.model.settings, quarantine=False), own.model.taxonomy, own.prior)
        model = fit(learner, events)
        if model.predictor.guarantee and own.model.predictor.guarantee:  # it has had the same leaves
            model.predictor.guarantee.rest_on(own.model.predictor.guarantee.known)
        model.version = own.model.version
        return model


def _key(event: Event) -> int:
    return crc32((event.text or repr(event.features)).encode(errors="replace"))
