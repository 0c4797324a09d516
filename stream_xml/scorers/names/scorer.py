"""Finds the labels whose names are in a document, and learns which such matches mean that a label holds.

A logistic model weighs how much of the name matches, where in the text, between which words, and whose it is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import require
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.features.extract import Documents
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus, take_documents
from stream_xml.scorers.dense import best_of
from stream_xml.scorers.feature_map import FeatureMap
from stream_xml.scorers.inverted import index_of, top_of
from stream_xml.scorers.names._kernels import compare, descend, find_runs
from stream_xml.scorers.scratch import borrowed_zeros
from stream_xml.scorers.sparse import keep_entries, look_up, owners_of, take_rows
from stream_xml.scorers.stored import stored_array, stored_rows
from stream_xml.scorers.targets import targets_of
from stream_xml.scorers.threads import cut

_FEWEST_EXAMPLES, _FEWEST_NAMES = 2000, 30
_CANDIDATES = 24
_READ = 128  # names at most, of those that have a word
_LEAST_SHARE = 0.05  # of a name, that makes a match
_MOST_DOCUMENTS = 100_000  # the newest, which it learns from
_BLOCK = 2048  # documents
_LEAST_USES, _MOST_CONTEXTS = 5, 1 << 15  # of the words that get weights for standing near a match
_PLACES = 32  # classes of position in a text
_NUMBERS, _POSITIONS, _NEIGHBOURS = 10, 3, 4  # features of a match, of each sort
_FLOOR = 0.004  # what a blend makes of a leaf that is not listed. A match is worth no less


class Matches(NamedTuple):
    rows: Longs
    places: Longs  # among the row's candidates
    leaves: Ints
    columns: Ints  # by feature and match: which weight
    values: Floats


@dataclass(frozen=True, eq=False)
class Names(Scorer):
    feature_map: FeatureMap  # common words, and then the names' other features
    contexts: int  # how many of those are common words
    vectors: SparseRows  # by node: its name and description, of unit length
    titles: Lists  # by node: the columns of its name's words, in order
    weights: Floats
    progress: tuple[Floats, int] | None = None  # AdaGrad's sums, and how many documents it has learned

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """With fewer examples or names, the online learner and `refit` make enough of the names."""
        named = int(np.count_nonzero(np.diff(corpus.names.features.starts)))
        return corpus.examples() >= _FEWEST_EXAMPLES and named >= _FEWEST_NAMES

    @classmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        """Given itself without the newest documents, it goes on with those."""
        targets, titles, nodes = targets_of(corpus), corpus.titles or corpus.names, len(corpus.shares)
        rows = np.flatnonzero((corpus.weights > 0) & (np.diff(corpus.evidence.starts) > 0))
        sample = take_documents(corpus.documents, rows[-10 * _BLOCK :])
        if previous and previous.progress:
            common, weights = previous.feature_map.keys[: previous.contexts], previous.weights.copy()
            squares, learned = previous.progress[0].copy(), previous.progress[1]
        else:
            common = FeatureMap.frequent(sample.words.items, _LEAST_USES, _MOST_CONTEXTS).keys
            weights = np.zeros(_size(nodes, len(common)), np.float32)
            weights[:2] = -4, 3  # the constant, and the share of the name
            squares, learned = np.ones_like(weights), 0
        vectors = _vectors(corpus, titles.features, sample.features)
        feature_map = FeatureMap(
            np.append(common, np.setdiff1d(np.append(vectors.columns, titles.words.items), common))
        )
        words = Lists(titles.words.starts, feature_map.find(titles.words.items))
        vectors = feature_map.select(vectors, normalize=True)
        scorer = cls(feature_map, len(common), vectors, words, weights, (squares, len(rows)))

        # If people name only the labels that hold, those that they leave out have to count as noes.
        has_noes = targets.closed[rows].any() or (targets.cells.values == 0).any()
        usual, rows = corpus.weights[rows].mean() if len(rows) else 1, rows[learned:][-_MOST_DOCUMENTS:]
        for block in cut(len(rows), len(rows) // _BLOCK + 1):
            own = rows[block.start : block.stop]
            matches = scorer._matches(take_documents(corpus.documents, own))
            truths = look_up(take_rows(targets.cells, own), matches.rows, matches.leaves)
            is_known = ~np.isnan(truths) | targets.closed[own][matches.rows] | (not has_noes)
            costs = (corpus.weights[own][matches.rows] / usual).clip(max=10).astype(np.float32) * is_known
            descend(matches.columns, matches.values, np.nan_to_num(truths), costs, weights, squares)
        return scorer

    def rank(self, documents: Documents, top: int) -> Ranking:
        matches = self._matches(documents)
        shape = len(documents.features.starts) - 1, max(top, _CANDIDATES)
        leaves, chances = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        scores = sum(self.weights[matches.columns] * matches.values, np.float32(0))
        leaves[matches.rows, matches.places] = matches.leaves
        chances[matches.rows, matches.places] = _FLOOR + (1 - _FLOOR) / (1 + np.exp(-scores.clip(-30, 30)))
        best = np.arange(len(leaves))[:, None], best_of(chances, top)
        return Ranking(leaves[best], chances[best])

    def describe(self, documents: Documents, candidates: Ints) -> Floats:
        """How much of the name the document has, and their cosine."""
        return self._compare(self.feature_map.select(documents.features), candidates)

    def to_part(self) -> Part:
        titles = SparseRows(*self.titles, np.zeros(len(self.titles.items), np.float32))
        tables = {"vectors": self.vectors._asdict(), "titles": titles._asdict()}
        sizes = {"nodes": self._nodes, "contexts": self.contexts}
        return {"keys": self.feature_map.keys, "weights": self.weights, **sizes, **tables}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        keys, weights = stored_array(part, "keys", np.int32, 1), stored_array(part, "weights", np.float32, 1)
        nodes, contexts = part.get("nodes", 0), part.get("contexts", 0)
        are_counts = type(nodes) is type(contexts) is int and nodes > 0 and contexts >= 0
        require(
            are_counts and len(weights) == _size(nodes, contexts), "weights of names do not fit the names"
        )
        vectors, titles = (stored_rows(part.get(name), nodes, len(keys)) for name in ("vectors", "titles"))
        return cls(FeatureMap(keys), contexts, vectors, Lists(titles.starts, titles.columns), weights)

    @property
    def _nodes(self) -> int:
        return len(self.vectors.starts) - 1

    @cached_property
    def _index(self) -> SparseRows:
        return index_of(self.vectors._replace(values=self.vectors.values**2), len(self.feature_map), 1)

    def _compare(self, rows: SparseRows, candidates: Ints) -> Floats:
        out = np.empty((*candidates.shape, 2), np.float32)
        zeros = borrowed_zeros(len(self.feature_map)).view(np.float32)
        compare(rows, self.vectors, candidates * (candidates < self._nodes), zeros, out)
        return out

    def _matches(self, documents: Documents) -> Matches:
        features = self.feature_map.select(documents.features)
        present = features._replace(values=np.ones_like(features.values))
        candidates, found = top_of(present, self._index, self._nodes, _READ, _CANDIDATES)
        rows, places = np.nonzero(found > _LEAST_SHARE)
        leaves, (shares, cosines) = (
            candidates[rows, places],
            self._compare(features, candidates)[rows, places].T,
        )

        texts = Lists(documents.words.starts, self.feature_map.find(documents.words.items))
        sizes, firsts, lasts, ends_name = runs = np.zeros((4, len(rows)), np.int32)
        find_runs(texts, self.titles, rows, leaves, runs)
        lengths, has_run = np.diff(texts.starts)[rows], sizes > 0
        matched = sizes / (self.titles.starts[leaves + 1] - self.titles.starts[leaves]).clip(min=1)
        is_whole = matched == 1

        columns = np.empty((_NUMBERS + 1 + _POSITIONS + _NEIGHBOURS, len(rows)), np.int32)
        values = np.ones(columns.shape, np.float32)
        columns[:_NUMBERS] = np.arange(_NUMBERS)[:, None]
        values[1:6] = shares, shares**2, cosines, np.log1p(places) / 3, matched
        values[6:_NUMBERS] = is_whole, is_whole & (sizes > 1), lasts > firsts, ends_name
        values[_NUMBERS + 1 :] = has_run
        classes = [(2 * self._nodes, 2 * leaves + (is_whole | (shares > 0.6)))]
        for position in firsts, lasts, lengths - lasts - sizes:
            rough = (3 * np.log2(1 + position, dtype=np.float32)).astype(np.int32).clip(max=_PLACES - 1)
            classes.append((3 * _PLACES, 3 * rough + is_whole + (is_whole | ends_name)))
        words = np.append(np.where(texts.items < self.contexts, texts.items, -1) + 2, 0)
        for position in lasts - 2, lasts - 1, lasts + sizes - 1, lasts + sizes:
            word = words[np.where((position >= 0) & (position < lengths), texts.starts[rows] + position, -1)]
            classes.append((2 * (self.contexts + 2), 2 * word + is_whole))
        first = _NUMBERS
        for feature, (count, own) in enumerate(classes, _NUMBERS):
            columns[feature], first = first + own, first + count
        return Matches(rows, places, leaves, columns, values)


def _size(nodes: int, contexts: int) -> int:
    return _NUMBERS + 2 * nodes + _POSITIONS * 3 * _PLACES + _NEIGHBOURS * 2 * (contexts + 2)


def _vectors(corpus: Corpus, titles: SparseRows, sample: SparseRows) -> SparseRows:
    """By node, for the leaves. A name weighs at least as much as its description, however long that is."""
    is_leaf = np.zeros(len(corpus.shares), np.bool_)
    is_leaf[corpus.tree.leaves] = True
    # A name comes both as a text and as named features, and documents may bring only one of the two.
    is_used = (np.bincount(sample.columns & 3, minlength=4) > 0) | (not len(sample.columns))
    is_used[DENSE] = False
    cells, squares = [], []
    for rows in titles, corpus.names.features:
        rows = keep_entries(rows, is_used[rows.columns & 3] & is_leaf[owners_of(rows.starts)])
        owners = owners_of(rows.starts)
        cells.append(owners << 32 | rows.columns)
        squares.append(rows.values**2 / np.bincount(owners, rows.values**2)[owners])
    distinct, places = np.unique(np.concatenate(cells), return_inverse=True)
    values = np.sqrt(np.bincount(places, np.concatenate(squares))).astype(np.float32)
    starts = np.searchsorted(distinct >> 32, np.arange(len(is_leaf) + 1))
    return SparseRows(starts, distinct.astype(np.int32), values)
