"""Judges each new answer against the prediction that was made before it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain

import numpy as np

from stream_xml._arrays.csr import COMPLETE, FAILS, Lists
from stream_xml._arrays.types import Ints, Longs
from stream_xml.documents.answers import Answer, is_llm
from stream_xml.labels.branches import top_branches
from stream_xml.labels.tree import ROOT, Tree
from stream_xml.tasks._kernels import Trials
from stream_xml.tasks.classification._kernels.replay import ReplayBuffer
from stream_xml.tasks.classification._kernels.verdicts import (
    BRANCH,
    DEPTHS,
    RIGHT,
    UNJUDGED,
    WRONG,
    Verdicts,
    judge_answers,
)
from stream_xml.tasks.judgements import Breakdown, Judged, Judgements

_EXACT, _COARSE, _POSITIVE_ONLY = range(3)  # strata: answers of these kinds miss at different rates


def judge(
    answers: Sequence[Answer],
    rows: Longs,
    serials: Longs,
    buffer: ReplayBuffer,
    tree: Tree,
    is_multi: bool,
    source_weights: Mapping[str, float],
) -> Judged:
    """Metrics judge what was published. The drift watch judges the online model, which no rebuild moves.

    A language model's answers judge neither. They show only how often their source agrees.
    """
    said = [answer.entries for answer in answers]
    starts = np.fromiter(accumulate(map(len, said), initial=0), np.int64, len(said) + 1)
    entries = np.fromiter(chain.from_iterable(said), np.int32, starts[-1])

    def verdicts_on(leaves: Ints) -> Verdicts:
        kinds, of_leaf, fits = np.empty((3, len(leaves)), np.int8)
        verdicts = Verdicts(kinds, of_leaf, np.empty((len(leaves), DEPTHS), np.int8), fits)
        judge_answers(tree, is_multi, Lists(starts, entries), leaves, verdicts)
        return verdicts

    leaves, scores = buffer.guessed_leaves[rows, 0], buffer.guessed_probabilities[rows, 0]
    verdicts, runner_up = verdicts_on(leaves), verdicts_on(buffer.guessed_leaves[rows, 1])
    # Any branch judges a leaf of the root exactly. Else its misses and its hits would be in two strata.
    is_decisive = (verdicts.kinds == BRANCH) & (tree.parent[leaves] == ROOT)
    strata = np.where((verdicts.kinds >= BRANCH) & ~is_decisive, _COARSE, _EXACT)
    if is_multi:
        strata[~np.logical_or.reduceat((entries & 3 == FAILS) | (entries == COMPLETE), starts[:-1])] = (
            _POSITIVE_ONLY
        )
    sources = np.array([answer.source for answer in answers], object)
    by_llm = np.zeros(len(sources), np.bool_)
    for source in filter(is_llm, set(sources.tolist())):
        by_llm |= sources == source
    counts = (verdicts.fits != UNJUDGED) & ~by_llm
    counts[_weightless(answers, source_weights)] = False
    trials = Trials(serials, leaves, scores, verdicts.fits == WRONG, runner_up.fits == RIGHT, strata)

    if (is_blended := buffer.published_leaves[rows] != ROOT).any():
        leaves = np.where(is_blended, buffer.published_leaves[rows], leaves)
        scores = np.where(is_blended, buffer.published_scores[rows], scores)
        verdicts = verdicts_on(leaves)
    verdicts.of_leaf[by_llm], verdicts.of_branches[by_llm] = UNJUDGED, -1
    return Judged(
        Judgements(leaves, scores, verdicts.of_leaf),
        Trials._make(column[counts] for column in trials),
        Breakdown(verdicts.kinds, sources, verdicts.fits, top_branches(tree, leaves), verdicts.of_branches),
    )


def _weightless(answers: Sequence[Answer], source_weights: Mapping[str, float]) -> list[int]:
    return [
        place
        for place, answer in enumerate(answers)
        if answer.weight == 0 or (source_weights and source_weights.get(answer.source or "") == 0)
    ]
