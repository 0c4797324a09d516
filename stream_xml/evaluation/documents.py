"""A learner's retained documents as events again, each with all that is known of it."""

from typing import NamedTuple

from msgspec.structs import replace

from stream_xml._arrays.parts import Parts
from stream_xml.documents.answers import aggregate, is_llm, verified
from stream_xml.evaluation.frequencies import Frequencies
from stream_xml.events.types import Event
from stream_xml.features.near_duplicates import content_key
from stream_xml.labels.evidence import Evidence
from stream_xml.learner.join import Document
from stream_xml.learner.learner import Learner, stored_documents
from stream_xml.settings import Task
from stream_xml.tasks.registry import ranks_labels


def known_documents(learner: Learner, *, only_verified: bool = False) -> list[Event]:
    return [known_document(learner, each, only_verified=only_verified) for each in learner.documents()]


def known_document(learner: Learner, document: Document, *, only_verified: bool = False) -> Event:
    """`only_verified` leaves out what a language model has said."""
    reader, weights = learner.model.predictor.reader, learner.model.settings.source_weights
    _, event, answers, entries, weight = document
    if only_verified and answers and is_llm(answers[0].source):
        entries, weight = aggregate(verified(answers), event, reader.merge, weights)
    return replace(reader.write(entries, event), weight=weight)


class TrainingRecord(NamedTuple):
    """What a stored model has learned from, as far as it retains it."""

    frequencies: Frequencies | None  # None for sequences
    contents: set[bytes]  # of labelled documents


def training_record(parts: Parts, task: Task) -> TrainingRecord:
    labelled = [document for document in stored_documents(parts) if document.entries]
    known = (Evidence.decoded(document.entries) for document in labelled)
    frequencies = Frequencies(known) if ranks_labels(task) else None
    return TrainingRecord(frequencies, {content_key(document.event) for document in labelled})


def excerpt(event: Event, length: int = 240) -> str:
    content = event.text or ", ".join(event.features or ())
    text = " ".join(content[: 4 * length].split())
    return text if len(text) <= length else f"{text[: length - 1]}…"
