"""Choosing the recent labels that a rebuild is judged on, and reading what they say."""

from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import COMPLETE, FAILS
from stream_xml._arrays.types import Bools, Doubles, Ints, Longs
from stream_xml.labels.tree import ROOT
from stream_xml.rebuild.bursts import is_surplus
from stream_xml.scorers.corpus import Corpus, named_leaves, take_documents
from stream_xml.scorers.sparse import owners_of, take_rows

_ENOUGH, _MOST = 600, 4000  # documents


class Holdout(NamedTuple):
    rows: Longs
    weights: Doubles
    labels: int  # what its yeses are worth

    @classmethod
    def of(cls, corpus: Corpus, judgeable: Bools) -> Self:
        """The newest fifth of the labelled documents, or down to a tenth of many.

        Under a single label, only a leaf counts as a label.
        """
        owners, leaves = named_leaves(corpus)
        single = not corpus.is_multi
        labelled = np.unique(owners) if single else np.flatnonzero(np.diff(corpus.evidence.starts))
        count = min(len(labelled) // 5, max(len(labelled) // 10, _ENOUGH) if single else _MOST, _MOST)
        is_fit = judgeable.copy()
        is_fit[owners[is_surplus(leaves, count / max(len(labelled), 1))]] = False
        rows = labelled[is_fit[labelled]][::-1][:count][::-1]
        weights = np.ones(len(corpus.weights))
        if single:
            weights[owners] = _fair_weights(leaves, corpus)
        return cls(rows, weights[rows], int(weights[owners[np.isin(owners, rows)]].sum()))


def subset(corpus: Corpus, rows: Longs) -> Corpus:
    documents, evidence = take_documents(corpus.documents, rows), take_rows(corpus.evidence, rows)
    return corpus._replace(documents=documents, evidence=evidence, weights=corpus.weights[rows])


def truth_of(corpus: Corpus, candidates: Ints) -> tuple[Bools, Bools]:
    """Which of each document's candidates are known to hold, and which not to. Each has some evidence."""
    tree, (starts, entries) = corpus.tree, corpus.evidence
    owners, leaves = named_leaves(corpus)
    yes = np.zeros(candidates.shape, dtype=np.bool_)
    np.logical_or.at(yes, owners, candidates[owners] == leaves[:, None])
    if not corpus.is_multi:
        yes[:, 0] = ~yes.any(axis=1)
        return yes, ~yes
    ranks, nodes = tree.first[candidates][owners_of(starts)], entries[:, None] >> 2
    covers = (tree.first[nodes] <= ranks) & (ranks < tree.end[nodes])
    closes, fails = entries == ROOT << 2 | COMPLETE, entries & 3 == FAILS
    closed, failed, opened = (
        np.logical_or.reduceat(covers & kind[:, None], starts[:-1])
        for kind in (closes, fails, ~closes & ~fails)
    )
    return yes, failed | (closed & ~opened)


def _fair_weights(leaves: Ints, corpus: Corpus) -> Doubles:
    """A leaf that is labelled far more often than its share says must not outvote the others."""
    counts = fair = np.bincount(leaves, minlength=len(corpus.shares)).astype(np.float64)
    for _ in range(5):
        fair = np.minimum(counts, 2 * corpus.shares * fair.sum() + 3)
    return np.asarray(fair[leaves] / counts[leaves])
