"""Ids for the documents that came without one, since an answer must name its document."""

from collections import Counter
from collections.abc import Iterable

from stream_xml.events.types import Event
from stream_xml.features.near_duplicates import content_key
from stream_xml.learner.join import Document
from stream_xml.learner.learner import Learner


class ContentIds:
    """Gives each row that has no id the same one, every time that the same files are read."""

    def __init__(self) -> None:
        self._copies = Counter[str]()

    def give(self, event: Event) -> None:
        if event.id is None and event.has_content:
            self._copies[first := _content_id(event)] += 1
            event.id = first if self._copies[first] == 1 else f"{first}-{self._copies[first]}"


def id_of(document: Document) -> str:
    return _content_id(document.event) if document.event.id is None else str(document.event.id)


def has_learned(learner: Learner, rows: Iterable[Event]) -> bool:
    """Whether it retains each row, and has had what the row says. The rows have been given ids."""
    documents = learner.documents()
    said: dict[str, set[object]] = {}
    for document in documents:
        said.setdefault(id_of(document), set()).update(answer.entries for answer in document.answers)
    contents = {_content_id(document.event) for document in documents}
    for row in rows:
        own = _content_id(row)
        known = said.get(str(row.id), said.get(own) if str(row.id).startswith(own) else None)
        if known is None or own not in contents:
            return False
        if row.has_evidence and learner.trainer.read_known(row) not in known:
            return False
    return True


def _content_id(event: Event) -> str:
    return f"#{content_key(event).hex()}"
