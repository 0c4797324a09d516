"""Reads the documents of a learner that goes on learning meanwhile."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Self, TypeVar

import numpy as np

from stream_xml._arrays.csr import COMPLETE, HOLDS, OR
from stream_xml._arrays.types import Longs
from stream_xml.events.types import Event
from stream_xml.labelling.ids import id_of
from stream_xml.learner.join import Document
from stream_xml.learner.learner import Learner
from stream_xml.scorers.sparse import owners_of

# Lends the learner for a moment. Each turn is kept short, since learning and predicting wait for it.
Turn = Callable[[], AbstractContextManager[Learner]]

_T = TypeVar("_T")
_SLICE, _SEARCHED = 64, 2000  # documents that are read in one turn: whole, and only their texts


class Census(NamedTuple):
    """Documents are given by their serial numbers."""

    documents: Longs
    labelled: Longs  # those that have a leaf
    complete: Longs  # those of which all is known
    examples: Longs  # by node: the documents that have it
    mentions: Longs  # by node: those, and the documents that deny it

    @classmethod
    def of(cls, learner: Learner) -> Self:
        source, store, tree = learner.trainer.rebuild_source, learner.store, learner.model.taxonomy.tree()
        assert source
        answered = source.answered_rows()
        starts, entries = source.evidence(answered)
        nodes, serials = entries >> 2, store.serials_of(answered)[owners_of(starts)]
        holds = (entries & 3 == HOLDS) & (np.append(entries[1:], 0)[: len(entries)] & 3 != OR)
        labelled = _distinct(serials[holds & (tree.end[nodes] - tree.first[nodes] == 1)])
        complete = _distinct(serials[entries == COMPLETE]) if learner.model.predictor.is_multi else labelled
        examples, mentions = (np.bincount(own, minlength=len(tree.parent)) for own in (nodes[holds], nodes))
        return cls(store.serials_of(store.rows()), labelled, complete, examples, mentions)

    def count_unlabelled(self, serials: Sequence[int]) -> int:
        return int((np.isin(serials, self.documents) & ~np.isin(serials, self.labelled)).sum())


def by_id(learner: Learner, identity: str) -> Document | None:
    row = learner.store.find(identity)
    return None if row is None else learner.document(row)


def by_serial(learner: Learner, serial: int) -> Document | None:
    """A document without an id is answered on a copy that has one, which then stands for it."""
    if (row := learner.store.row_of(serial)) is None:
        return None
    document = learner.document(row)
    return document if document.event.id is not None else by_id(learner, id_of(document)) or document


def with_evidence(learner: Learner, document: Document) -> Event:
    return learner.model.predictor.reader.write(document.entries, document.event)


def in_slices(
    turn: Turn, serials: Sequence[int], read: Callable[[Learner, list[Document]], Iterable[_T]]
) -> list[_T]:
    """What `read` makes of those that are still retained. It is called within a turn."""
    results: list[_T] = []
    for first in range(0, len(serials), _SLICE):
        with turn() as learner:
            found = (by_serial(learner, serial) for serial in serials[first : first + _SLICE])
            if documents := [document for document in found if document]:
                results += read(learner, documents)
    return results


def search(turn: Turn, query: str) -> Iterator[int]:
    """The serial numbers of the documents that hold each of its words, the newest first."""
    words = query.casefold().split()
    with turn() as learner:
        serials = learner.store.serials_of(learner.store.rows())[::-1].tolist()
    for first in range(0, len(serials), _SEARCHED):
        with turn() as learner:
            texts = learner.store.texts(some := serials[first : first + _SEARCHED])
        for serial, text in zip(some, texts, strict=True):
            if text and all(map(text.casefold().__contains__, words)):
                yield serial


def _distinct(rising: Longs) -> Longs:
    return np.asarray(rising[np.diff(rising, prepend=-1) > 0])
