"""Finds a language model's answer about a document that has no id, which is a labelled copy of it."""

from stream_xml.documents.answers import is_llm, verified
from stream_xml.documents.store import DocumentStore
from stream_xml.events.types import Event
from stream_xml.features.near_duplicates import content_key


class ModelLabelledCopies:
    """The next answer about the same content joins that copy, as under an id, and so can overrule it."""

    def __init__(self, documents: DocumentStore) -> None:
        self._documents = documents
        self._serials = self._index()

    def find(self, event: Event) -> int | None:
        """The copy's row, unless another source has answered there already."""
        if not (self._serials and event.id is None and event.has_evidence):
            return None
        row = self._documents.row_of(self._serials.get(content_key(event), -1))
        return None if row is None or verified(self._documents.answers(row)) else row

    def concerns(self, event: Event) -> bool:
        if event.id is not None or not (self._serials or event.source):
            return False
        return is_llm(event.source) or self.find(event) is not None

    def note(self, event: Event, row: int) -> None:
        if event.id is None and is_llm(event.source) and self._documents.answers(row):
            self._serials[content_key(event)] = self._documents.serials[row]
            if len(self._serials) > 2 * len(self._documents):
                self._serials = self._index()

    def _index(self) -> dict[bytes, int]:
        documents = self._documents
        serials = sorted(serial for serial, answers in documents.log.items() if is_llm(answers[0].source))
        events = (
            (documents.event(row), each) for each in serials if (row := documents.row_of(each)) is not None
        )
        return {content_key(event): serial for event, serial in events if event.id is None}
