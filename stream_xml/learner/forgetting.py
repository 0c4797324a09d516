"""Erases deleted documents from every version of a store, a part at a time.

A learner keeps a trace of each document that it deletes. `Erasure.plan` finds the features that no other
document has, and notes them in the store, so that an erasure can go on after a crash. The learner then erases
them and publishes. Last, each older version and the archive are rewritten, and the note is removed.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Longs
from stream_xml.archive.blocks import archived, erase_archived
from stream_xml.documents.contents import SEGMENT, packed, records_in, segment_of, unpacked
from stream_xml.documents.traces import (
    TRACES,
    Deleted,
    Trace,
    examples_of,
    keys_of,
    traces_from_part,
    traces_to_part,
)
from stream_xml.documents.waiting import WaitingFeedback
from stream_xml.ensemble.blend import SCORER
from stream_xml.errors import SnapshotError
from stream_xml.events.types import Event
from stream_xml.features.term_table import TermTable
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.migration import first_format_events, stored_settings, with_first_format_events
from stream_xml.learner.model import (
    BOILERPLATE,
    ONLINE,
    SEEN,
    SETTINGS,
    TAXONOMY,
    TERM_TABLE,
    Model,
    reading_parts,
)
from stream_xml.scorers.base import Scorer
from stream_xml.scorers.registry import REBUILT
from stream_xml.snapshots import Editing, Manifest, Store, Writer
from stream_xml.snapshots.packing import pack, unpack
from stream_xml.snapshots.replies import Replies
from stream_xml.tasks.sequence.tokens import tokens_of

log = logging.getLogger(__name__)

_NOTE = "erasures/unfinished"
_BLOCK = 1024  # documents that are featurized at a time


class Erasure:
    def __init__(self, store: Store, traces: list[Trace]) -> None:
        self.traces = traces
        self.deleted = Deleted(traces)
        self._store = store
        self._editing = Editing(self._wants, self._edit, {})

    @classmethod
    def plan(cls, store: Store, newest: Manifest, traces: Sequence[Trace]) -> Self:
        """Of the traces, and of an erasure that did not finish. Only the store's writer may call it."""
        with reading_parts():
            planned = _only_theirs(store, newest, [*traces, *_older_texts(store, newest, Deleted(traces))])
        erasure = cls(store, [*unfinished_erasure(store), *planned])
        store.bucket.write(_NOTE, pack(traces_to_part(erasure.traces)))
        return erasure

    def rewrite(self, writer: Writer, number: int) -> None:
        if not writer.rewrite(number, self._editing):
            log.warning("Version %06d is removed: it is damaged, and may hold a deleted document.", number)

    def finish(self) -> None:
        erase_archived(self._store.bucket, self.deleted.serials.keys())
        Replies(self._store).forget(self.deleted.serials)
        self._store.bucket.delete(_NOTE)

    def _wants(self, name: str) -> bool:
        if name.startswith(SCORER):
            return any(trace.packed_keys or trace.entries for trace in self.traces)
        if name in (ONLINE, TERM_TABLE):
            return any(trace.packed_keys for trace in self.traces)
        return name in (TRACES, SEEN, BOILERPLATE, "learner") or name.startswith(SEGMENT)

    def _edit(self, manifest: Manifest, name: str, part: Part) -> Part | None:
        with reading_parts():
            if name == TRACES:
                left = self.deleted.others(traces_from_part(part))
                return traces_to_part(left) if left else None
            if name in (SEEN, BOILERPLATE):  # a hash of each unlabelled document, and passages of some
                return None
            if name == "learner":
                waiting = WaitingFeedback(part)
                taken = [early for identity in self.deleted.serials for early in waiting.take(identity)]
                return {**part, **waiting.to_part()} if taken else part
            if name.startswith(SCORER):
                kind = REBUILT.get(name.removeprefix(SCORER), Scorer)
                return kind.erased(part, keys_of(self.traces), examples_of(self.traces))
            if name == TERM_TABLE:
                return TermTable.from_part(part).without(keys_of(self.traces)).to_part()
            if name == ONLINE:
                predictor = _model(self._store, manifest, part).predictor
                predictor.erase(self.traces)
                return predictor.to_part()
            return self._blanked(part, self._store.part(manifest, SETTINGS)["task"] == "sequence")

    def _blanked(self, segment: Part, is_sequence: bool) -> Part:
        """A document keeps its row, without its id and content, so the version's other parts still fit."""
        blanks = {
            row: Event(tokens=["_"] * len(tokens_of(event))) if is_sequence else Event(text="")
            for row, (serial, event) in enumerate(_documents(segment))
            if self.deleted.has(event.id, serial)
        }
        if not blanks:
            return segment
        if "serials" not in segment:
            return with_first_format_events(segment, blanks)
        records = records_in(segment)
        for row, record in zip(blanks, packed(blanks.values()), strict=True):
            records[row] = record
        return segment_of(segment["serials"], records)


def unfinished_erasure(store: Store) -> list[Trace]:
    try:
        with reading_parts():
            return traces_from_part(unpack(data)) if (data := store.bucket.read(_NOTE)) is not None else []
    except SnapshotError:
        log.error("%s in %s is DAMAGED. Run `model forget` on the ids deleted last.", _NOTE, store.location)
        store.bucket.delete(_NOTE)
        return []


def holders(store: Store, ids: Set[str]) -> dict[tuple[str, int], list[str]]:
    """By a document's id and serial number: the versions that hold it, oldest first."""
    found: dict[tuple[str, int], list[str]] = defaultdict(list)
    for versions, segment in _segments(store, _manifests(store)):
        for serial, event in segment:
            if event.id is not None and str(event.id) in ids:
                found[str(event.id), serial] += versions
    return {document: sorted(versions) for document, versions in found.items()}


def _older_texts(store: Store, newest: Manifest, deleted: Deleted) -> Iterator[Trace]:
    """The learner knew nothing of a text that was replaced or evicted, but the store may."""
    model, seen = _reading_model(store, newest), set()
    for _, segment in _segments(store, _manifests(store)):
        for serial, event in segment:
            if deleted.has(event.id, serial) and serial not in seen:
                seen.add(serial)
                yield Trace(str(event.id), serial).with_keys(model.feature_keys([event]))
    for event in archived(store.bucket, deleted.serials.keys()):
        yield Trace(str(event.id), deleted.serials[str(event.id)]).with_keys(model.feature_keys([event]))


def _only_theirs(store: Store, newest: Manifest, traces: list[Trace]) -> list[Trace]:
    """Leaves out the features that a retained document or a label's name has too."""
    model, deleted, keys = _reading_model(store, newest), Deleted(traces), keys_of(traces)

    def without(keys: Longs, events: Sequence[Event]) -> Longs:
        for first in range(0, len(events) * bool(len(keys)), _BLOCK):
            keys = keys[~np.isin(keys, model.feature_keys(events[first : first + _BLOCK]))]
        return keys

    for _, segment in _segments(store, [newest] if len(keys) else []):
        keys = without(keys, [event for serial, event in segment if not deleted.has(event.id, serial)])
    if len(keys) and model.predictor.ranks_labels:
        keys = without(keys, model.featurizer.label_documents(model.taxonomy, with_vectors=False))
    is_theirs, locate = (
        set(keys.tolist()).__contains__,
        model.predictor.locator(partial(store.part, newest, "trainer")),
    )
    return [
        trace.with_keys(locate(np.fromiter(filter(is_theirs, trace.keys.tolist()), np.int64)))
        for trace in traces
    ]


def _model(store: Store, manifest: Manifest, online: Part | None = None) -> Model:
    settings, taxonomy = (store.part(manifest, name) for name in (SETTINGS, TAXONOMY))
    return Model(stored_settings(settings), Taxonomy.from_part(taxonomy), online)


def _reading_model(store: Store, manifest: Manifest) -> Model:
    """One that has learned nothing, but reads texts as that version does."""
    model = _model(store, manifest)
    if BOILERPLATE in manifest.parts:
        model.restore_boilerplate(store.part(manifest, BOILERPLATE))
    return model


def _manifests(store: Store) -> list[Manifest]:
    return [manifest for _, manifest in store.history() if manifest]


def _segments(
    store: Store, manifests: Iterable[Manifest]
) -> Iterator[tuple[list[str], list[tuple[int, Event]]]]:
    """Each different one that can be read, with the versions that have it."""
    places = defaultdict(list)
    for manifest in manifests:
        for name, part in manifest.parts.items():
            if name.startswith(SEGMENT):
                places[part.sha256].append((manifest, name))
    for own in places.values():
        for manifest, name in own:
            with suppress(SnapshotError), reading_parts():
                yield [each.version for each, _ in own], _documents(store.part(manifest, name))
                break


def _documents(segment: Part) -> list[tuple[int, Event]]:
    """With their serial numbers."""
    if "serials" not in segment:
        return first_format_events(segment)
    return list(zip(segment["serials"].tolist(), map(unpacked, records_in(segment)), strict=True))
