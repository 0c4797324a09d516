"""The online linear model."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from stream_xml._arrays.copies import copied
from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import COUNTS, Count, require, stored_like
from stream_xml._arrays.types import Doubles, Longs
from stream_xml._jit.compiler import typed_once
from stream_xml.documents.answers import Entries
from stream_xml.documents.traces import Trace
from stream_xml.errors import Cause, EventError
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.features._kernels.idf import Vocabulary
from stream_xml.features.extract import Features, empty_vocabulary, longest_row
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT
from stream_xml.scorers.base import Ranking
from stream_xml.settings import Settings
from stream_xml.tasks.base import Predictor
from stream_xml.tasks.classification._kernels.calibration import Calibration, uncalibrated
from stream_xml.tasks.classification._kernels.novelty import empty_room, rate_rows
from stream_xml.tasks.classification._kernels.ranking import OnlineModel, Rankings, rank_rows
from stream_xml.tasks.classification.decisions import decide, empty_rankings, restricted
from stream_xml.tasks.classification.erasing import erase
from stream_xml.tasks.classification.explain import explain
from stream_xml.tasks.classification.guarantee import Guarantee
from stream_xml.tasks.classification.novelty import (
    NO_OTHER,
    empty_familiarity,
    erase_familiarity,
    familiarity_from_part,
    familiarity_to_part,
    has_examples,
    novelty_limit,
    other_leaf,
)
from stream_xml.tasks.classification.reading import Reader
from stream_xml.tasks.classification.replay import GUESSES
from stream_xml.tasks.classification.single_text import assign_text
from stream_xml.tasks.classification.weights import (
    empty_weights,
    roomy_weights,
    weights_from_part,
    weights_to_part,
)
from stream_xml.tasks.classification.workspace import workspace

_rank_rows, _rate_rows = typed_once(rank_rows), typed_once(rate_rows)


class Ranked(NamedTuple):
    model: OnlineModel
    rankings: Rankings
    novelty: Doubles
    unrestricted: Ranking | None = None  # the best of all leaves, if the request leaves some out


class ClassificationPredictor(Predictor):
    ranks_labels = True
    reader: Reader
    guarantee: Guarantee

    def __init__(self, settings: Settings, taxonomy: Taxonomy, part: Part | None = None) -> None:
        self.taxonomy, self._settings = taxonomy, settings
        self.is_multi = settings.task == "multi"
        self.vocabulary = empty_vocabulary()
        self.weights = empty_weights()
        self.calibration = uncalibrated()
        self.familiarity, self.other = empty_familiarity(), NO_OTHER
        self.taught, self.named = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self.dimensions = 0  # of `vector`, once one has come
        self.reader = Reader(taxonomy, self.is_multi)
        self.guarantee = Guarantee(taxonomy, self.is_multi)
        self._online: OnlineModel | None = None
        if part is not None:
            self._restore(part)

    @property
    def goes_by_names(self) -> bool:
        return bool(self.named[0] and not self.taught[0])

    def validate(
        self, events: Sequence[Event], request: Request
    ) -> tuple[list[Entries], dict[int, EventError]]:
        errors: dict[int, EventError] = {}
        given: list[Entries] = []
        for place, event in enumerate(events):
            if request.conditioned or event.text is None or event.vector:
                try:
                    self.check(event)
                    given += [self.reader.read(event)] if request.conditioned else []
                except EventError as error:
                    errors[place] = error
        return given, errors

    def check(self, document: Event) -> None:
        if document.text is None and document.features is None and document.vector is None:
            raise EventError(
                Cause.INVALID, 'This model needs "text", "features" or "vector" to tag a document.'
            )
        if document.vector and self.dimensions not in (0, len(document.vector)):
            sizes = f"{len(document.vector):,} numbers, but earlier ones had {self.dimensions:,}"
            raise EventError(Cause.INVALID, f'"vector" has {sizes}.')

    def check_event(self, event: Event, document: Event) -> None:
        """All but its labels."""
        if document.text is None or document.vector:
            self.check(document)
        if event.tags or event.spans:
            raise EventError(
                Cause.INVALID, '"tags" and "spans" need the task "sequence". This model takes "labels".'
            )

    def vetter(self, settings: Settings) -> Callable[[Event], None]:
        @cache
        def spare() -> tuple[Taxonomy, Reader]:
            copy = Taxonomy.from_part(self.taxonomy.to_part())
            return copy, Reader(copy, self.is_multi, settings.max_labels, True, settings.closed_labels)

        sizes: set[int] = set()  # of the vectors, for a model that has met none

        def vet(event: Event) -> None:
            self.check_event(event, event if event.has_content else Event(text=""))
            sizes.update([len(event.vector)] if event.vector else [])
            if len(sizes) > 1:
                raise EventError(Cause.INVALID, '"vector" is not as long as the earlier ones.')
            if self.reader.read_known(event) is None:
                taxonomy, reader = spare()
                taxonomy.extend(reader.new_paths(event))
                reader.read(event)

        return vet

    def rank(self, features: Features, given: Sequence[Entries], request: Request) -> Ranked:
        model, terms, count = self.online(), features.terms(), len(features.events)
        starts = np.cumsum([0, *map(len, given)]) if given else np.zeros(count + 1, np.int64)
        evidence = Lists(starts, np.fromiter(chain.from_iterable(given), np.int32))
        rankings = self.empty_rankings(count, request)
        _rank_rows(model, terms, evidence, workspace(len(self.taxonomy), longest_row(terms)), rankings)
        if len(evidence.items) or request.is_restricted:  # novelty is the document's, whatever is asked
            free = self.rank(features, [], Request(top_k=GUESSES))
            best = Ranking(free.rankings.leaves, free.rankings.probabilities).best(GUESSES)
            return Ranked(model, rankings, free.novelty, best if request.is_restricted else None)
        novelty = np.empty(count)
        _rate_rows(
            self.familiarity,
            self.other,
            terms,
            rankings.leaves,
            rankings.probabilities,
            empty_room(),
            novelty,
        )
        return Ranked(model, rankings, novelty)

    def empty_rankings(self, documents: int, request: Request) -> Rankings:
        rankings = empty_rankings(documents, request, self.is_multi, len(self.taxonomy.tree().leaves))
        return restricted(rankings, self.taxonomy, request)

    def decide(
        self, events: Sequence[Event], scores: Ranked, request: Request, version: str
    ) -> list[Prediction]:
        rankings = scores.rankings
        novelty = np.where(rankings.is_familiar, scores.novelty.round(4), 1.0)
        predictions = decide(events, rankings, novelty, self.taxonomy, self.is_multi, request.top_k, version)
        if request.has_target:
            self.guarantee.assign(events, predictions, rankings, request)
        self._abstain(events, predictions, rankings, novelty, request)
        return predictions

    def _abstain(
        self,
        events: Sequence[Event],
        predictions: list[Prediction],
        rankings: Rankings,
        novelty: Doubles,
        request: Request,
    ) -> None:
        """Each label has the limit of its own target. `other` has none: it is right for what is foreign."""
        targets = self.guarantee.targets(request)

        def limit(label: str) -> float:
            node = self.taxonomy.find(label) or ROOT
            own = next(filter(None, map(targets.get, self.taxonomy.lineage(node))), request.precision)
            return np.inf if node == self.other else novelty_limit(own)

        for row in (novelty >= novelty_limit(max(targets.values(), default=None))).nonzero()[0].tolist():
            is_given = request.conditioned and events[row].has_evidence
            if not is_given and has_examples(self.familiarity, rankings.leaves.item(row, 0)):
                assigned = predictions[row].assigned
                predictions[row].assigned = [label for label in assigned if novelty[row] < limit(label)]

    def explain(self, features: Features, prediction: Prediction) -> None:
        explain(self.online(), self.taxonomy, features, prediction)

    def tf_idf(self, features: Features) -> SparseRows:
        return features.documents(self.vocabulary).features

    def has_learned(self, leaves: Longs) -> bool:
        is_uncounted = self.taught[0] and not self.familiarity.examples.any()  # as in format 1
        return bool(is_uncounted) or any(has_examples(self.familiarity, leaf) for leaf in leaves.tolist())

    def assign(self, text: str) -> list[str] | None:
        leaves = assign_text(self.online(), self.familiarity, self.other, text)
        return None if leaves is None else list(map(self.taxonomy.label, leaves))

    def feature_keys(self, features: Features) -> Longs:
        return features.terms().columns.astype(np.int64)

    def erase(self, traces: Sequence[Trace]) -> None:
        erase(self.vocabulary, self.weights, self.taxonomy, traces)
        erase_familiarity(self.familiarity, self.taxonomy, traces, self.vocabulary.slots[::2])

    def online(self) -> OnlineModel:
        model, tree = self._online, self.taxonomy.tree()
        if model is None or model.tree is not tree:
            known = len(model.tree.parent) if model else 1
            # With many labels, reading every name whenever one is added would take longer than learning.
            first = known if known < len(self.taxonomy) and self.other == NO_OTHER else 1
            self.weights = roomy_weights(self.weights, len(self.taxonomy))
            model = OnlineModel(
                self.is_multi, tree, self.vocabulary, self.weights, self.calibration, self.taught, self.named
            )
            self._online, self.other = model, other_leaf(self.taxonomy, first)
        return model

    def to_part(self) -> Part:
        def arrays(group: str, own: Vocabulary | Calibration) -> Part:
            return {f"{group}.{name}": copied(array) for name, array in own._asdict().items()}

        return {
            **arrays("vocabulary", self.vocabulary),
            **arrays("calibration", self.calibration),
            **weights_to_part(self.weights),
            **familiarity_to_part(self.familiarity),
            "taught": self.taught.copy(),
            "named": int(self.named[0]),
            "dimensions": self.dimensions,
        }

    def _restore(self, part: Part) -> None:
        def arrays(group: str, like: Vocabulary | Calibration) -> list[np.ndarray]:
            return [stored_like(part, f"{group}.{name}", array) for name, array in like._asdict().items()]

        slots, *others = arrays("vocabulary", self.vocabulary)
        self.vocabulary.slots[:] = slots  # in place, since its buckets lie on cache lines
        self.vocabulary = Vocabulary(self.vocabulary.slots, *others)
        counts = self.vocabulary.slots[1::2]  # they set the width of a feature's window in the index
        require(min(counts.min(), self.vocabulary.documents[0]) >= 0, "vocabulary has a negative count")
        self.calibration = Calibration(*arrays("calibration", self.calibration))
        self.weights = weights_from_part(part, len(self.taxonomy))
        self.familiarity = familiarity_from_part(part)
        self.taught = stored_like(part, "taught", self.taught, below=COUNTS)
        self.named[0] = msgspec.convert(part.get("named", 0), Count)  # format 1 had none
        self.dimensions = msgspec.convert(part["dimensions"], Count)
