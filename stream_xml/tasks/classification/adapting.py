"""How the online classifier adapts when the drift response asks it to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream_xml._arrays.csr import HOLDS, SparseRows
from stream_xml._arrays.types import Bools, Ints, Longs
from stream_xml.features.extract import Features
from stream_xml.tasks.classification._kernels.label_prior import COUNTED
from stream_xml.tasks.classification._kernels.loop import count_rows
from stream_xml.tasks.classification._kernels.novelty import FOREIGN, SEEN
from stream_xml.tasks.classification._kernels.state import FRESH, State
from stream_xml.tasks.classification.predictor import ClassificationPredictor
from stream_xml.tasks.classification.relabelling import Relabelling
from stream_xml.tasks.classification.replay import Replay
from stream_xml.tasks.plan import Plan

_ACCUMULATED_KEPT = 0.25  # which doubles the steps of weights that have had many
_LEAST_COUNTED = 500  # labels that the shares still rest on, after they have moved
_SMOOTHING = 0.005  # added to shares, so that a ratio of two small ones stays modest


class Adapting(NamedTuple):
    """A view of a trainer, good until the trainer meets a new label. `Adaptation` describes its methods."""

    predictor: ClassificationPredictor
    state: State
    replay: Replay
    run: Callable[[Plan], object]

    def likeliest_leaves(self, newest: int) -> tuple[SparseRows, Longs, Ints] | None:
        """From what is at hand: a leaf that was named, else the pseudo-label, else the first prediction."""
        if not self.predictor.taught[0]:
            return None
        buffer, tree = self.replay.buffer, self.predictor.taxonomy.tree()
        rows = np.arange(max(self.replay.count - newest, 0), self.replay.count)
        rows = rows[buffer.weights[rows] > 0]
        has_pseudo_label = buffer.pseudo_weights[rows, 0] > 0
        leaves = np.where(has_pseudo_label, buffer.pseudo_leaves[rows, 0], buffer.guessed_leaves[rows, 0])
        starts, entries = self.replay.evidence(rows)
        is_named = (entries & 3 == HOLDS) & (tree.end[entries >> 2] - tree.first[entries >> 2] == 1)
        leaves[np.repeat(np.arange(len(rows)), np.diff(starts))[is_named]] = entries[is_named] >> 2
        return buffer.terms, rows, leaves

    def count_unfamiliar(self) -> tuple[int, int]:
        counters = self.predictor.familiarity.counters
        return int(counters[FOREIGN]), int(counters[SEEN])

    def boost_rate(self, recent: int) -> None:
        for sums in self.state.accumulators:
            np.multiply(
                sums, _ACCUMULATED_KEPT, out=sums, where=sums > 0
            )  # pages never written stay unmapped
        self.state.counters[FRESH] = max(self.replay.count - recent, 0)

    def replay_all(self) -> None:
        self.state.counters[FRESH] = 0

    def open_rows(self, newest: int) -> tuple[Longs, Bools]:
        first = max(self.replay.count - newest, 0)
        rows = first + np.flatnonzero(self.replay.buffer.labelled_places[first : self.replay.count] < 0)
        return rows, self.replay.buffer.weights[rows] == 0

    def examples(self, newest: int) -> dict[int, list[int]]:
        tree = self.predictor.taxonomy.tree()
        rows = np.flatnonzero(self.replay.buffer.labelled_places[: self.replay.count] >= 0)[-newest:]
        starts, entries = self.replay.evidence(rows)
        is_named = (entries & 3 == HOLDS) & (tree.end[entries >> 2] - tree.first[entries >> 2] == 1)
        owners = rows.repeat(np.diff(starts))
        examples: dict[int, list[int]] = {}
        for row, leaf in zip(owners[is_named].tolist(), (entries[is_named] >> 2).tolist(), strict=True):
            examples.setdefault(row, []).append(leaf)
        return examples

    def first_guess(self, row: int) -> int:
        return int(self.replay.buffer.guessed_leaves[row, 0])

    def chance_of_same_label(self) -> float:
        leaves, expected = self.predictor.taxonomy.tree().leaves, self.state.shares.expected
        shares = expected[leaves[leaves < len(expected)]].astype(np.float64)
        return float(shares @ shares / max(shares.sum() ** 2, 1e-12))

    def reread(self, first: int, blocks: Iterable[Features]) -> None:
        replay, counted = self.replay, self.state.labeller.rows
        count_rows(self.state, replay.buffer, np.arange(first, replay.count), -1)
        counted[0], replay.count = min(counted[0], first), first
        for features in blocks:
            replay.append(features, replay.buffer.entries[:0])

    def shift_prior(self, growth: Mapping[int, tuple[float, float]]) -> None:
        """Moves the prior and the labels' counts, so that the regularizer stops pulling to the old shares."""
        tree, shares, is_multi = self.predictor.taxonomy.tree(), self.state.shares, self.predictor.is_multi
        old = shares.expected[tree.leaves].astype(np.float64) + 1e-9
        moved = old.copy()
        # Widest first, so that a leaf overrules its branch.
        for node in sorted(growth, key=lambda node: tree.first[node] - tree.end[node]):
            span, (earlier, now) = slice(tree.first[node], tree.end[node]), growth[node]
            moved[span] = old[span] * (now + _SMOOTHING) / (earlier + _SMOOTHING)
        before, after = np.append(0, old.cumsum()), np.append(0, moved.cumsum())
        factors = (after[tree.end] - after[tree.first]) / (before[tree.end] - before[tree.first])
        shares.yes[: len(factors)] *= factors
        prior = shares.prior[: len(factors)]
        prior[:] = (
            np.where(prior > 0, (prior * factors).clip(max=0.95), prior) if is_multi else prior * factors
        )
        if not is_multi:  # the factors are only an estimate, which labels should soon outweigh
            kept = min(max(_LEAST_COUNTED, 20 * len(tree.leaves)) / max(shares.totals[COUNTED], 1), 1)
            shares.yes[:] *= kept
            shares.totals[COUNTED] *= kept
        self.state.multipliers[:] = 0

    def relabel(self, contradicted: Mapping[int, Sequence[int]], is_old: Bools) -> list[int]:
        return Relabelling(*self, contradicted).unlearn(is_old)
