"""Turns documents and labels' names into features: words, numbers, and a sentence model's vector."""

import copy
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

from msgspec.structs import replace

from stream_xml.errors import UsageError
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.boilerplate import Passage, stripped, without_boilerplate
from stream_xml.features.columns import with_columns
from stream_xml.features.encoder import Encoder, Identity
from stream_xml.features.extract import Features
from stream_xml.features.label_text import label_document, label_text
from stream_xml.features.mail import as_written, own_text
from stream_xml.features.term_table import TermTable
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.settings import FeatureColumn

Message = TypeVar("Message", bound=Event | Tombstone)


class Featurizer:
    """It can be pickled, since it holds only the name of its sentence model, which is loaded on demand."""

    def __init__(self, encoder: str | None, cleans_text: bool, distills: bool = False) -> None:
        """`cleans_text` leaves markup and quoted mail out. If it `distills`, its table gives the vectors."""
        self._name, self._cleans_text, self._distills = encoder, cleans_text, distills
        self.table: TermTable | None = None  # until one is fitted, texts get no vector
        self.boilerplate: tuple[Passage, ...] = ()
        self.columns: Sequence[FeatureColumn] = ()
        self.identity: Identity | None = None  # of the sentence model that has been learned with

    def __call__(self, documents: Sequence[Event]) -> Features:
        """They have been through `embed`."""
        documents = as_written(documents) if self._cleans_text else documents
        documents = with_columns(documents, self.columns) if self.columns else documents
        if self.boilerplate:
            documents = [without_boilerplate(document, self.boilerplate) for document in documents]
        return Features(documents, self.table)

    def with_table(self, table: TermTable | None) -> Self:
        other = copy.copy(self)
        other.table = table
        return other

    def as_written(self, text: str) -> str:
        return own_text(text) if self._cleans_text else text

    def clean(self, text: str) -> str:
        return stripped(self.as_written(text), self.boilerplate)[0]

    def load_encoder(self) -> Encoder | None:
        if self._name is None:
            return None
        encoder = Encoder.named(self._name, self.identity)
        self.identity = encoder.identity
        return encoder

    def embed(
        self, events: Sequence[Message], known: Callable[[Event], list[float] | None] = lambda _: None
    ) -> Sequence[Message]:
        """Gives each text the sentence model's vector, unless it brings its own or one is `known`.

        This is a step of its own because it is slow: a document is retained with its vector.
        """
        if self._distills or (encoder := self.load_encoder()) is None:
            return events
        embedded = list(events)
        texts = {}
        for place, event in enumerate(events):
            if isinstance(event, Event) and event.vector is None and event.text and not event.text.isspace():
                if vector := known(event):
                    embedded[place] = replace(events[place], vector=vector)
                else:
                    texts[place] = self.clean(event.text)
        for place, vector in zip(texts, encoder.encode([*texts.values()]).tolist(), strict=True):
            embedded[place] = replace(events[place], vector=vector)
        return embedded

    def label_documents(self, taxonomy: Taxonomy, with_vectors: bool) -> Sequence[Event]:
        """One for each node."""
        nodes = range(len(taxonomy))
        if self._name is None or not with_vectors:
            return [label_document(taxonomy, node) for node in nodes]
        return self.embed([Event(text=label_text(taxonomy, node).replace("_", " ")) for node in nodes])

    def use_encoder(self, name: str | None) -> None:
        """A sentence model may move to another folder, but what was learned from it fits no other."""
        if name and self._name and name != self._name:
            self._name, self.identity = name, Encoder.named(name, self.identity).identity
        elif name != self._name:
            has = f'the encoder "{self._name}"' if self._name else "no encoder"
            raise UsageError(f"The model learned with {has}, and cannot change that. Train a new model.")
