"""Keeps the replay buffer: appends to it, compacts it, saves it and restores it."""

from collections.abc import Iterable, Sequence

import numpy as np

from stream_xml._arrays.compaction import close_up, close_up_rows
from stream_xml._arrays.copies import copied
from stream_xml._arrays.csr import HOLDS, OR, Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import COUNTS, gathered, require, stored, with_room
from stream_xml._arrays.types import Ints, Longs
from stream_xml.documents.answers import Entries
from stream_xml.features.extract import Features
from stream_xml.precision.held_out import short_fingerprints
from stream_xml.tasks.classification._kernels.replay import ReplayBuffer
from stream_xml.tasks.classification._kernels.trust import SOURCES

PSEUDO_LABELS, GUESSES = 3, 8
_BY_ROW = (
    "spans",
    "weights",
    "pseudo_leaves",
    "pseudo_weights",
    "guessed_leaves",
    "guessed_probabilities",
    "published_leaves",
    "published_scores",
    "sources",
)


class Replay:
    def __init__(self) -> None:
        self.count = self.entry_count = self.longest = 0
        self._prints = np.zeros(0, np.int32)  # of the first rows: each is made when it is first needed
        self.buffer = ReplayBuffer(
            SparseRows(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32)),
            np.zeros(0, np.int32),
            np.zeros((0, 2), np.int64),
            np.zeros(0, np.float32),
            np.zeros((0, PSEUDO_LABELS), np.int32),
            np.zeros((0, PSEUDO_LABELS), np.float32),
            np.zeros((0, GUESSES), np.int32),
            np.zeros((0, GUESSES), np.float32),
            np.zeros(0, np.int32),
            np.zeros(0, np.float32),
            np.zeros(0, np.int32),
            np.zeros(0, np.int64),
            np.full(0, -1, np.int64),
        )

    def append(self, features: Features, entries: Ints) -> None:
        buffer, count = self.buffer, self.count + len(features.events)
        end = int(buffer.terms.starts[self.count]) + features.most_terms
        entry_count = self.entry_count + len(entries)
        if (
            count >= len(buffer.terms.starts)
            or end > len(buffer.terms.columns)
            or entry_count > len(buffer.entries)
        ):
            buffer = self.buffer = self._with_room(count, end, entry_count)
        self.longest = max(self.longest, features.extract(buffer.terms, self.count))
        buffer.entries[self.entry_count : entry_count] = entries
        self.count, self.entry_count = count, entry_count

    def inherit_published(self, replacements: Iterable[tuple[int, int]]) -> None:
        """A document that is sent again is judged by what was published before its label was learned."""
        for old, new in replacements:
            for column in self.buffer.published_leaves, self.buffer.published_scores:
                column[new] = column[old]

    def entries(self, row: int) -> Entries:
        return tuple(self.buffer.entries[slice(*self.buffer.spans[row])].tolist())

    def evidence(self, rows: Longs) -> Lists:
        starts, places = gathered(*self.buffer.spans.take(rows, axis=0).T)
        return Lists(starts, self.buffer.entries[places])

    def fingerprints(self, rows: Longs) -> Ints:
        new = np.arange(len(self._prints), self.count)
        self._prints = np.append(self._prints, short_fingerprints(self.buffer.terms, new))
        return self._prints[rows]

    def groups(self) -> Longs:
        spans, groups = self.buffer.spans[: self.count], np.full(self.count, -1)
        answered = np.flatnonzero(spans[:, 0] < spans[:, 1])
        starts, entries = self.evidence(answered)
        holds = entries & 3 == HOLDS
        nodes, rows = entries[holds] >> 2, answered.repeat(np.diff(starts))[holds]
        groups[answered] = 0
        rarest = np.zeros(self.count, np.int64)  # by row: the least count of a label, above that label
        np.minimum.at(rarest, rows, np.bincount(nodes)[nodes] - 2**31 << 32 | nodes)
        groups[rows] = rarest[rows] & 2**32 - 1
        return groups

    def keep(self, rows: Longs) -> int:
        """In place, since it holds up the stream. Returns how many of them are labelled."""
        buffer, evidence, count = self.buffer, self.evidence(rows), len(rows)
        is_labelled = buffer.labelled_places[rows] >= 0
        close_up(buffer.terms, rows)
        for name in _BY_ROW:
            array = getattr(buffer, name)
            close_up_rows(array, rows)
            array[count : self.count] = 0
        self._prints = self._prints[rows[: np.searchsorted(rows, len(self._prints))]]
        buffer.spans[:count, 0], buffer.spans[:count, 1] = evidence.starts[:-1], evidence.starts[1:]
        self.count, self.entry_count = count, len(evidence.items)
        buffer.entries[: self.entry_count] = evidence.items
        self._list_labelled(np.flatnonzero(is_labelled))
        return int(is_labelled.sum())

    def unlist(self, nodes: Sequence[int], labelled: int) -> int:
        """Rows that name these nodes no longer have a sure leaf. Returns how many rows still do."""
        rows = self.buffer.labelled[:labelled]
        starts, entries = self.evidence(rows)
        is_named = (entries & 3 == HOLDS) & np.isin(entries >> 2, nodes)
        rows = np.delete(rows, np.repeat(np.arange(labelled), np.diff(starts))[is_named])
        self._list_labelled(rows)
        return len(rows)

    def to_part(self, labelled: int) -> Part:
        by_row = {name: copied(getattr(self.buffer, name)[: self.count]) for name in _BY_ROW}
        return {
            **by_row,
            "entries": self.buffer.entries[: self.entry_count].copy(),
            "labelled": self.buffer.labelled[:labelled].copy(),
        }

    def restore(self, part: Part, documents: Iterable[Features], nodes: int) -> int:
        """Returns how many rows are labelled."""
        entries = stored(part, "entries", self.buffer.entries, below=nodes << 2)
        for features in documents:
            self.append(features, entries[:0])
        self.append(Features([]), entries)
        bounds = {"spans": len(entries) + 1, "pseudo_leaves": nodes, "guessed_leaves": nodes}
        bounds |= {"weights": COUNTS, "pseudo_weights": COUNTS, "guessed_probabilities": 2}
        bounds |= {"published_leaves": nodes, "published_scores": 2, "sources": SOURCES}
        by_row = {
            name: stored(part, name, getattr(self.buffer, name), self.count, bounds.get(name))
            for name in _BY_ROW
        }
        labelled = stored(part, "labelled", self.buffer.labelled, 0, self.count)
        require(len(np.unique(labelled)) == len(labelled), "list of labelled documents repeats one")
        firsts, ends = by_row["spans"].T
        is_sound = (firsts <= ends).all() and not (entries[firsts[firsts < ends]] & 3 == OR).any()
        require(is_sound and (ends - firsts).sum() <= len(entries), "evidence does not fit its documents")
        for name, array in by_row.items():
            getattr(self.buffer, name)[: self.count] = array[: self.count]
        self._list_labelled(labelled)
        return len(labelled)

    def _list_labelled(self, rows: Longs) -> None:
        room = len(self.buffer.weights)
        labelled, places = np.zeros(room, np.int64), np.full(room, -1, np.int64)
        labelled[: len(rows)], places[rows] = rows, np.arange(len(rows))
        self.buffer = self.buffer._replace(labelled=labelled, labelled_places=places)

    def _with_room(self, rows: int, terms: int, entries: int) -> ReplayBuffer:
        buffer = self.buffer
        starts = with_room(buffer.terms.starts, rows + 1)
        rows = len(starts) - 1
        return buffer._replace(
            terms=SparseRows(
                starts, with_room(buffer.terms.columns, terms), with_room(buffer.terms.values, terms)
            ),
            entries=with_room(buffer.entries, entries),
            labelled_places=with_room(buffer.labelled_places, rows, fill=-1),
            **{name: with_room(getattr(buffer, name), rows) for name in (*_BY_ROW, "labelled")},
        )
