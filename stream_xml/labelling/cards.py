"""A document as a person sees it: with what is known of it, and what the model suggests."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from stream_xml.documents.answers import Wording
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.labelling.ids import id_of
from stream_xml.labelling.retained import with_evidence
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.join import Document
from stream_xml.learner.learner import Learner
from stream_xml.learner.wording import wording_of

SUGGESTIONS = 6
_LONGEST = 20_000  # characters of a text that are shown
_MOST_FEATURES = 30
_FEWEST_TO_SCORE = 20  # answers. Before that, a score says more than the model knows


class Suggestion(Struct):
    label: str
    path: tuple[str, ...]
    branches: list[str]  # that it lies in, from the top, as events write them
    description: str
    score: float | None = None
    words: list[str] = []

    @classmethod
    def of(cls, taxonomy: Taxonomy, node: int) -> "Suggestion":
        branches = [*map(taxonomy.label, taxonomy.lineage(taxonomy.parent(node)))][::-1]
        return cls(taxonomy.label(node), taxonomy.path(node), branches, taxonomy.description(node))


class Card(Struct):
    """To answer it, post an event with its `id`, the fields of its `content`, and the evidence."""

    id: str
    text: str
    is_cut: bool
    features: dict[str, float | str | bool | None]
    known: Wording
    content: Event | None  # only if the document was retained without an id
    suggestions: list[Suggestion] = []
    assigned: list[str] = []


def card_of(learner: Learner, document: Document) -> Card:
    event, model = document.event, learner.model
    vector = None if event.text and model.settings.encoder else event.vector
    return Card(
        id_of(document),
        (event.text or "")[:_LONGEST],
        len(event.text or "") > _LONGEST,
        dict([*(event.features or {}).items()][:_MOST_FEATURES]),
        wording_of(document.entries, model.taxonomy.label),
        Event(None, event.text, event.features, vector) if event.id is None else None,
    )


def suggesting(
    learner: Learner, documents: Sequence[Document], count: int = SUGGESTIONS, explain: bool = True
) -> list[Card]:
    """The suggestions keep to what is known."""
    model, cards = learner.model, [card_of(learner, document) for document in documents]
    # The words are sought in what is shown. The vector, if there is one, is that of the whole text.
    events = [
        replace(with_evidence(learner, document), text=document.event.text and card.text)
        for document, card in zip(documents, cards, strict=True)
    ]
    request = Request(top_k=count, conditioned=True, explain=explain)
    has_scores = learner.arrivals >= _FEWEST_TO_SCORE
    for card, result in zip(cards, model.predict(events, request) if events else (), strict=True):
        if isinstance(result, Prediction):
            card.assigned = result.assigned
            card.suggestions = [
                replace(
                    Suggestion.of(model.taxonomy, model.taxonomy.find(entry.label) or 0),
                    score=entry.score if has_scores else None,
                    words=entry.words or [],
                )
                for entry in result.labels
                if entry.label not in card.known.get("not_labels", ())
            ]
    return cards
