"""Fits a new table of terms to a learner's texts, and has the learner take it up."""

from collections.abc import Iterable, Iterator
from itertools import chain
from random import Random
from typing import NamedTuple, Self

import numpy as np

from stream_xml.documents.store import DocumentStore
from stream_xml.events.types import Event
from stream_xml.features.distillation import Sample, distill, start_of
from stream_xml.features.featurizer import Featurizer
from stream_xml.features.label_text import label_text
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.revising import relearning

_CANDIDATES, _MOST_NAMES = 10_000, 500  # the texts from which the sample is chosen, and labels that join it


class Distillation(NamedTuple):
    """The fitting of one table. It shares nothing that the learner changes, and can be pickled."""

    featurizer: Featurizer
    sample: Sample

    @classmethod
    def of(cls, model: Model, documents: DocumentStore, coming: Iterable[Event], count: int) -> Self:
        """It draws from the retained documents, and from `count` events that are still to come."""
        total, random, taxonomy = len(documents) + count, Random(model.settings.seed), model.taxonomy

        def is_drawn(_: object) -> bool:
            return random.random() * total < _CANDIDATES

        retained = map(documents.event, filter(is_drawn, documents.rows().tolist()))
        events = chain(retained, filter(is_drawn, coming))
        texts = [start_of(model.featurizer.clean(event.text)) for event in events if event.text]
        nodes = random.sample(range(1, len(taxonomy)), min(len(taxonomy) - 1, _MOST_NAMES))
        names = [start_of(label_text(taxonomy, node).replace("_", " ")) for node in nodes]
        return cls(model.featurizer.with_table(None), Sample(texts, names, total, model.settings.seed))

    def run(self) -> Featurizer:
        encoder = self.featurizer.load_encoder()
        assert encoder
        return self.featurizer.with_table(distill(encoder, self.sample))


def distillation(learner: Learner, coming: Iterable[Event] = (), count: int = 0) -> Distillation:
    """All that the fitting of a table needs, for another process. `count` more events are to come."""
    learner.erased_terms = np.zeros(0, np.int64)
    return Distillation.of(learner.model, learner.store, coming, count)


def adopting_table(learner: Learner, distilled: Featurizer) -> Iterator[None]:
    """Relearns with the result of the last `distillation`. It yields between slices."""
    assert distilled.table
    assert learner.erased_terms is not None
    table, learner.erased_terms = distilled.table.without(learner.erased_terms), None
    yield from relearning(learner, featurizer=distilled.with_table(table))


def renew_table(learner: Learner, coming: Iterable[Event] = (), count: int = 0) -> None:
    """Fits and adopts a table at once, if one is needed."""
    if learner.needs_table(count):
        for _ in adopting_table(learner, distillation(learner, coming, count).run()):
            pass
