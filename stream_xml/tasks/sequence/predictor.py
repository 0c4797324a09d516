"""The chain's weights, and the predictions that they make."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from stream_xml._arrays.copies import copied
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import require, stored_like
from stream_xml._arrays.types import Floats, Longs
from stream_xml._jit.intrinsics import aligned_zeros
from stream_xml.documents.answers import Entries
from stream_xml.documents.traces import Trace, keys_of
from stream_xml.errors import EventError
from stream_xml.events.predictions import Prediction, Request, ScoredSpan
from stream_xml.events.types import Event
from stream_xml.features.extract import Features
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.settings import Settings
from stream_xml.tasks.base import Predictor
from stream_xml.tasks.novelty import FAMILIAR
from stream_xml.tasks.sequence._kernels.decoding import Tagging, tag_texts
from stream_xml.tasks.sequence._kernels.lexicon import empty_lexicon
from stream_xml.tasks.sequence._kernels.scoring import MAX_TAGS, WEIGHTS, Chain
from stream_xml.tasks.sequence.erasing import erase, feature_keys, located
from stream_xml.tasks.sequence.reading import Reader
from stream_xml.tasks.sequence.scheme import Scheme, spans_in
from stream_xml.tasks.sequence.tokens import MAX_TOKENS, encode, letters, offsets_of, tokens_of


class Tagged(NamedTuple):
    """Consecutive documents that were tagged under one set of tags."""

    tokens: list[list[str]]
    firsts: list[int]  # the places of their first tokens in the tagging
    tagging: Tagging
    scheme: Scheme


class SequencePredictor(Predictor):
    ranks_labels = False
    reader: Reader

    def __init__(self, settings: Settings, taxonomy: Taxonomy, part: Part | None = None) -> None:
        tags = len(taxonomy) - 1
        require(part is None or tags <= MAX_TAGS, f"taxonomy has more than {MAX_TAGS} tags")
        self._taxonomy = taxonomy
        self._scheme = Scheme(taxonomy, len(taxonomy))
        self._weights, self._link_weights = empty_weights()
        self._lexicon = empty_lexicon()
        self.reader = Reader(taxonomy)
        self.is_taught = False
        if part is not None:
            fill(self._arrays(), part)
            self.is_taught = bool(part["is_taught"])
            require(tags or not self.is_taught, "model has learned, but has no tags")

    def validate(
        self, events: Sequence[Event], request: Request
    ) -> tuple[list[Entries], dict[int, EventError]]:
        errors: dict[int, EventError] = {}
        given: list[Entries] = []
        for place, event in enumerate(events):
            try:
                if event.tokens is not None or event.text is None or len(event.text) > MAX_TOKENS:
                    tokens_of(event)
                given.append(self.reader.marks(event) if request.conditioned else ())
            except EventError as error:
                errors[place] = error
        return given, errors

    def vetter(self, settings: Settings) -> Callable[[Event], None]:
        copy = Taxonomy.from_part(self._taxonomy.to_part())
        reader = Reader(copy, settings.max_labels, True, settings.closed_labels)

        def vet(event: Event) -> None:
            if event.has_content:
                reader.read(event, event)
            elif not (event.tags or event.spans):  # which only their document can be checked against
                reader.read(event, Event(text=""))

        return vet

    def rank(self, features: Features, given: Sequence[Entries], request: Request) -> list[Tagged]:
        tokens = list(map(tokens_of, features.events))
        texts = list(map(encode, tokens))
        starts = np.zeros((len(tokens) + 1, 3), np.int64)
        starts[1:] = np.cumsum([list(map(len, column)) for column in (texts, given, tokens)], axis=1).T
        scheme, tagging = self.scheme(len(self._taxonomy)), empty_tagging(starts[-1, 2])
        text, marks = np.frombuffer(bytearray().join(texts), np.uint8), np.fromiter(chain(*given), np.int32)
        # Called even with nothing to tag, so that warming up an empty model compiles it.
        tag_texts(self.chain(scheme), text, marks, starts if self.is_taught else starts[:1], tagging)
        return [Tagged(tokens, starts[:-1, 2].tolist(), tagging, scheme)]

    def decide(
        self, events: Sequence[Event], scores: list[Tagged], request: Request, version: str
    ) -> list[Prediction]:
        found: list[Prediction] = []
        for tagged in scores:
            found += _predictions(
                events[len(found) : len(found) + len(tagged.tokens)], tagged, request, version
            )
        return found

    def feature_keys(self, features: Features) -> Longs:
        return feature_keys(features.events)

    def locator(self, trainer: Callable[[], Part]) -> Callable[[Longs], Longs]:
        squares = stored_like(trainer(), "squares", self._weights)
        return lambda keys: located(keys, squares, len(self._taxonomy) - 1)

    def erase(self, traces: Sequence[Trace]) -> None:
        erase(self._weights, self._lexicon, keys_of(traces), len(self._taxonomy) - 1)

    def scheme(self, nodes: int) -> Scheme:
        if self._scheme.nodes != nodes:
            self._scheme = Scheme(self._taxonomy, nodes)
        return self._scheme

    def chain(self, scheme: Scheme) -> Chain:
        rules = scheme.tag_rules, scheme.link_rules, scheme.insides
        return Chain(self._weights, self._link_weights, self._lexicon, letters(), *rules)

    def to_part(self) -> Part:
        return {
            **{name: copied(array) for name, array in self._arrays().items()},
            "is_taught": self.is_taught,
        }

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self._weights, "link_weights": self._link_weights, **self._lexicon._asdict()}


def empty_weights() -> tuple[Floats, Floats]:
    """By feature and by link."""
    return aligned_zeros(WEIGHTS), aligned_zeros(MAX_TAGS * MAX_TAGS)


def fill(arrays: dict[str, np.ndarray], part: Part, below: float | None = None) -> None:
    """In place, so that they stay aligned."""
    for name, array in arrays.items():
        array[:] = stored_like(part, name, array, below)


def empty_tagging(tokens: int) -> Tagging:
    """A tag stays -1 where the model abstains."""
    return Tagging(np.full(tokens, -1, np.int32), np.zeros(tokens, np.float32), np.zeros(tokens, np.float32))


def _predictions(
    documents: Sequence[Event], tagged: Tagged, request: Request, version: str
) -> Iterator[Prediction]:
    tokens, firsts, tagging, scheme = tagged
    if not documents:
        return
    start, end = firsts[0], firsts[-1] + len(tokens[-1])
    all_tags = np.array([*scheme.names, None], object)[tagging.tags[start:end]].tolist()
    all_scores = tagging.probabilities[start:end].astype(np.float64).round(6).tolist()
    least = request.precision or 0.0
    for document, own, first in zip(documents, tokens, firsts, strict=True):
        place = slice(first - start, first - start + len(own))
        tags, scores = all_tags[place], all_scores[place]
        # A tagger keeps no record of what is familiar, so its doubt stands in.
        novelty = round(FAMILIAR * max(1 - sum(scores) / len(scores), 0), 4) if any(tags) else 1.0
        prediction = Prediction(document.id, [], [], version, novelty, tags=tags, scores=scores)
        if document.tokens is None:
            prediction.tokens = own
        if scheme.is_bio:
            found = _spans(document, tags, tagging.span_probabilities[first:]) if None not in tags else []
            prediction.spans = [span for span in found if span.score >= least]
        if least:
            prediction.tags = [
                tag if score >= least else None for tag, score in zip(tags, scores, strict=True)
            ]
        prediction.assigned = list(filter(None, dict.fromkeys(prediction.tags or ())))
        yield prediction


def _spans(document: Event, tags: list[str], probabilities: Floats) -> list[ScoredSpan]:
    """By character where the document has a text, else by token."""
    spans = [ScoredSpan(*span, round(float(probabilities[span[0]]), 6)) for span in spans_in(tags)]
    if spans and (offsets := offsets_of(document)):
        for span in spans:
            span.start, span.end = offsets[span.start][0], offsets[span.end - 1][1]
    return spans
