"""Predictions that were made without their documents' own answers, and which documents may serve for them."""

from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import FAILS, HOLDS, Lists, SparseRows
from stream_xml._arrays.types import Bools, Floats, Ints, Longs
from stream_xml.labels.tree import Tree
from stream_xml.precision._kernels import hash_rows
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.sparse import owners_of

WIDTH = 8  # leaves that are kept of each
AUDIT = "audit-sample"  # the source of answers about documents that were drawn at random


class HeldOut(NamedTuple):
    serials: Longs  # of the documents, in rising order
    leaves: Ints
    probabilities: Floats

    @classmethod
    def of(cls, serials: Longs, ranking: Ranking) -> Self:
        """Of a document that comes twice, the first ranking counts."""
        serials, places = np.unique(serials, return_index=True)
        leaves, probabilities = of_width(ranking)
        return cls(serials, leaves[places], probabilities[places])

    def take(self, places: Longs | Bools) -> "HeldOut":
        return HeldOut._make(column[places] for column in self)

    def joined(self, other: "HeldOut") -> "HeldOut":
        leaves, chances = (
            np.vstack([self.leaves, other.leaves]),
            np.vstack([self.probabilities, other.probabilities]),
        )
        return HeldOut.of(np.append(self.serials, other.serials), Ranking(leaves, chances))


NOTHING = HeldOut(np.zeros(0, np.int64), np.zeros((0, WIDTH), np.int32), np.zeros((0, WIDTH), np.float32))


def of_width(ranking: Ranking) -> Ranking:
    leaves, chances = ranking.leaves[:, :WIDTH], ranking.probabilities[:, :WIDTH]
    padding = (0, 0), (0, WIDTH - leaves.shape[1])
    return Ranking(np.pad(leaves, padding).astype(np.int32), np.pad(chances, padding).astype(np.float32))


def are_exact(evidence: Lists, tree: Tree, is_multi: bool) -> Bools:
    """By document: whether its evidence can judge a leaf.

    A no counts. A question that names a leaf only if the model guessed it would otherwise show no error.
    """
    nodes, kinds = evidence.items >> 2, evidence.items & 3
    judges = is_multi | (kinds == FAILS) | ((kinds == HOLDS) & (tree.end[nodes] - tree.first[nodes] == 1))
    return np.bincount(owners_of(evidence.starts)[judges], minlength=len(evidence.starts) - 1) > 0


def fingerprints(terms: SparseRows, rows: Longs) -> Longs:
    """Equal for copies of a document, which would give each other's labels away. It reads a few terms."""
    prints = np.empty(len(rows), np.int64)
    hash_rows(terms.starts, terms.columns, terms.values.view(np.int32), np.ascontiguousarray(rows), prints)
    return prints


def short_fingerprints(terms: SparseRows, rows: Longs) -> Ints:
    return np.asarray(fingerprints(terms, rows) % (2**31 - 1), np.int32)


def first_copies(prints: Longs | Ints) -> Longs:
    return np.sort(np.unique(prints, return_index=True)[1])


def evenly(rows: Longs, most: int) -> Longs:
    """At most so many of them, evenly spaced, and the last among them."""
    return rows[:: -(len(rows) // (most + 1) + 1)][:most][::-1]
