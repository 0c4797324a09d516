"""A request to undo or restore answers, with the kept version from which the model can learn again."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec.structs import replace

from stream_xml._arrays.parts import Parts
from stream_xml.documents.answers import AnswerLog, Status
from stream_xml.documents.undoing import Restore, Revision, Undo
from stream_xml.errors import SnapshotError
from stream_xml.labels.changes import is_same_numbering
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.model import reading_parts
from stream_xml.learner.selection import Listed
from stream_xml.snapshots import Manifest, Store

Action = Literal["undo", "restore"]


class AnswersRequest(msgspec.Struct):
    """It names each answer by its arrival, so carrying it out twice does no harm."""

    action: Action
    arrivals: set[int]
    earlier: set[int] = set()  # those that were undone before
    version: str | None = None  # to start from, for the sake of documents that are no longer retained

    @property
    def revision(self) -> Revision:
        return Undo(self.arrivals, self.earlier) if self.action == "undo" else Restore(self.arrivals)


def answers_request(
    action: Action,
    listed: Sequence[Listed],
    chosen: Sequence[Listed],
    store: Store,
    taxonomy: Taxonomy | None,
) -> AnswersRequest:
    """Given the model's `taxonomy`, it names a version to start from. Without, the model learns afresh."""
    undone = [answer for answer in listed if answer.status == "undone"]
    arrivals, earlier = ({answer.arrival for answer in own} for own in (chosen, undone))
    unwanted = [*chosen, *undone] if action == "undo" else []
    return AnswersRequest(
        action, arrivals, earlier, newest_untaught(store, taxonomy, unwanted) if taxonomy else None
    )


def newest_untaught(store: Store, taxonomy: Taxonomy, answers: Sequence[Listed]) -> str | None:
    """The newest version that has learned none of the answers, and whose weights fit the taxonomy."""
    for version, manifest in store.history():
        with suppress(SnapshotError), reading_parts():
            if manifest and not _is_taught(store, manifest, answers):
                own = Taxonomy.from_part(_read(store, manifest, "learner")["learner"]["taxonomy"])
                if is_same_numbering(own, taxonomy):
                    return version
    return None


def _statuses_in(store: Store, manifest: Manifest) -> dict[int, Status]:
    """By arrival. It reads no documents."""
    log = AnswerLog()
    for segment in _read(store, manifest, "answers/").values():
        log.load(segment)
    return {answer.arrival: answer.status for answers in log.values() for answer in answers}


def _is_taught(store: Store, manifest: Manifest, answers: Sequence[Listed]) -> bool:
    if "retained" in manifest.parts:  # format 1 numbered only the documents
        last = _read(store, manifest, "retained")["retained"]["serial"]
        return any(answer.serial <= last for answer in answers)
    statuses = _statuses_in(store, manifest)
    return any(statuses.get(answer.arrival, "undone") not in ("undone", "held") for answer in answers)


def _read(store: Store, manifest: Manifest, prefix: str) -> Parts:
    parts = {name: part for name, part in manifest.parts.items() if name.startswith(prefix)}
    return store.read(replace(manifest, parts=parts)).parts
