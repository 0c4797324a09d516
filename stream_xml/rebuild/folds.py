"""Cross-fitting: which documents are held out, so that a precision target has predictions to rest on.

The gate holds out the newest labels anyway. Where those are too few, the older ones are dealt into folds,
and the model is learned again without each. Of the rest, a few that tell most are held out with the gate's.
"""

from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.types import Bools, Floats, Longs
from stream_xml.precision.held_out import are_exact, evenly, fingerprints, first_copies
from stream_xml.scorers.corpus import Corpus, named_leaves

_FEWEST = 20  # answered documents, that could support any target
_ENOUGH, _WANTED = 500, 1000  # labelled ones. If the gate holds out too few, further folds make up the rest
_FOLD_SHARE = 0.27  # of the labelled ones
_SAMPLE, _SAMPLED_AMONG = 1000, 10_000  # of the other documents, which show how common each score is
_SURE = 100  # tested documents that should score as high as the usual unlabelled one
_EXTRA_SHARE = 1 / 8  # of the labelled ones, that may be held out beside the gate's


class Folds(NamedTuple):
    tested: list[Longs]  # by fold. The first is the gate's, and may be empty
    prints: Longs  # by document; 0 for one whose answers cannot judge a leaf

    @classmethod
    def of(cls, corpus: Corpus, gate: Longs, is_audit: Bools, scores: Floats) -> Self:
        """`scores` has the online model's highest for each document, from before it was learned."""
        rows, (starts, entries) = np.arange(len(corpus.weights)), corpus.evidence
        is_exact = are_exact(corpus.evidence, corpus.tree, corpus.is_multi)
        prints = fingerprints(corpus.documents.features, rows) * is_exact
        exact = rows[is_exact][first_copies(prints[is_exact])]
        is_first = np.zeros(len(rows), np.bool_)
        if len(gate):  # it takes only those that name a leaf, but the noes of the same time belong to them
            noes = np.setdiff1d(exact[exact > gate[0]], named_leaves(corpus)[0])
            is_first[np.concatenate([gate, noes])] = True
        newest, older = exact[is_first[exact]], exact[~is_first[exact]]
        if np.count_nonzero(np.diff(starts)) < _FEWEST:
            return cls([newest], prints)

        dealt = older[len(newest) - _WANTED :] if len(newest) < _ENOUGH else older[:0]
        rest, others = older[: len(older) - len(dealt)], rows[~is_exact][-_SAMPLED_AMONG:]
        if len(gate):
            most = min(int(_EXTRA_SHARE * len(exact)), _WANTED)
            extra, tested = rest[is_audit[rest]][::-1][:most], np.append(newest, dealt)
            usual = np.median(scores[others[-_SAMPLE:]]) if len(others) >= _SURE else 0
            # Where people label only what was not assigned, just the older labels can judge high scores.
            if np.count_nonzero(scores[np.append(tested, extra)] >= usual) < _SURE:
                extra = np.append(extra, evenly(rest, most - len(extra)))
            newest = np.union1d(newest, extra)
        dealt = dealt[np.argsort(entries[starts[dealt + 1] - 1], kind="stable")]  # so each label is spread
        count = int(np.ceil(len(dealt) / (_FOLD_SHARE * len(exact) + 1))) or int(not len(gate))
        folds = [newest, *(dealt[fold::count] for fold in range(count))]
        others = evenly(others, min(_SAMPLE, len(others) // 5 + 1))
        sharing = range(0 if len(gate) else 1, len(folds))
        for place, fold in enumerate(sharing):
            folds[fold] = np.union1d(folds[fold], others[place :: len(sharing)])
        return cls(folds, prints)

    def hidden(self, fold: int) -> Longs:
        """With the labelled copies of its documents."""
        is_copy = np.isin(self.prints, self.prints[self.tested[fold]]) & (self.prints != 0)
        return np.union1d(np.flatnonzero(is_copy), self.tested[fold])
