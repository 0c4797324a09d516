"""Documents as the rebuilt scorers see them."""

from typing import NamedTuple

import numpy as np

from stream_xml._arrays.csr import HOLDS, OR, Lists, SparseRows
from stream_xml._arrays.types import Bools, Floats, Ints, Longs
from stream_xml.features._kernels.hashing import DENSE
from stream_xml.features.extract import Documents
from stream_xml.labels.tree import Tree
from stream_xml.scorers.sparse import owners_of, take_rows

_STARTS, _KEYS = np.zeros(1, np.int64), np.zeros(0, np.int32)
NO_DOCUMENTS = Documents(SparseRows(_STARTS, _KEYS, np.zeros(0, np.float32)), Lists(_STARTS, _KEYS))


class Corpus(NamedTuple):
    """What a rebuild learns from: the retained documents, oldest first."""

    is_multi: bool  # whether a document may have several labels
    tree: Tree
    documents: Documents
    evidence: Lists  # as `_arrays.csr` encodes it; empty for an unlabelled document
    weights: Floats
    shares: Floats  # by node: the expected share of documents
    names: Documents  # by node: its name and description, as a document. Empty for a mere code
    titles: Documents | None = None  # the same, of the name alone

    def examples(self) -> int:
        """How often a leaf is said to hold."""
        nodes = self.evidence.items[self.evidence.items & 3 == HOLDS] >> 2
        return int(np.count_nonzero(self.tree.end[nodes] - self.tree.first[nodes] == 1))

    def has_sparse_features(self) -> bool:
        return bool(np.bitwise_and.reduce(self.documents.features.columns) & DENSE != DENSE)


def take_documents(documents: Documents, rows: Longs) -> Documents:
    return Documents(take_rows(documents.features, rows), take_rows(documents.words, rows))


def hold_alone(entries: Ints) -> Bools:
    """By entry of evidence: whether its node holds, and is not just the first of several candidates."""
    return np.asarray((entries & 3 == HOLDS) & (np.append(entries[1:], 0)[: len(entries)] & 3 != OR))


def named_leaves(corpus: Corpus) -> tuple[Longs, Ints]:
    """Each leaf that is said to hold, after its document."""
    tree, (starts, entries) = corpus.tree, corpus.evidence
    nodes = entries >> 2
    places = np.flatnonzero(hold_alone(entries) & (tree.end[nodes] - tree.first[nodes] == 1))
    return owners_of(starts)[places], tree.leaves[tree.first[nodes[places]]]
