"""Assigns labels under a request's precision targets."""

from collections.abc import Callable, Sequence
from weakref import WeakMethod

import numpy as np

from stream_xml._arrays.csr import COMPLETE, FAILS, Lists
from stream_xml._arrays.types import Bools, Doubles, Longs
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event, as_list
from stream_xml.labels.restriction import known_nodes
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT, Tree
from stream_xml.precision.calibration_set import CalibrationSet
from stream_xml.precision.candidates import Candidates
from stream_xml.precision.conditioning import conditioned
from stream_xml.precision.cuts import Cuts, choose_cuts
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.sparse import owners_of
from stream_xml.tasks.classification._kernels.ranking import Rankings
from stream_xml.tasks.classification._kernels.verdicts import RIGHT, WRONG, judge_nodes

_REMEMBERED = 16  # sets of targets, those last used


class Guarantee:
    def __init__(self, taxonomy: Taxonomy, is_multi: bool) -> None:
        self._known, self._taxonomy, self._is_multi = CalibrationSet(), taxonomy, is_multi
        self.renewal: WeakMethod[Callable[[], None]] | None = None
        self._cuts: dict[tuple[int, frozenset[tuple[int, float]]], tuple[Tree, Cuts]] = {}

    @property
    def known(self) -> CalibrationSet:
        self._renew()
        return self._known

    def rest_on(self, known: CalibrationSet) -> None:
        self._known, self._cuts, self.renewal = known, {}, None

    def targets(self, request: Request) -> dict[int, float]:
        """By node. Each holds for all below it, up to where another begins."""
        targets = {ROOT: request.precision} if request.precision else {}
        for label, target in request.label_precision.items():
            targets |= dict.fromkeys(known_nodes(self._taxonomy, [label]).tolist(), target)
        return targets

    def cuts(self, request: Request, depth: int = 0) -> Cuts:
        """For documents whose branch of that `depth` is given."""
        self._renew()
        targets = self.targets(request)
        key, tree = (depth, frozenset(targets.items())), self._taxonomy.tree()
        old, cuts = self._cuts.pop(key, (tree, None))
        if cuts and old is not tree:
            cuts = cuts.grown(old, tree)
        if cuts is None:
            known = conditioned(self.known, tree, depth) if depth else self.known
            cuts = choose_cuts(known, tree, self._is_multi, targets, self.judge)
        self._cuts = dict([*self._cuts.items()][-_REMEMBERED:]) | {key: (tree, cuts)}
        return cuts

    def assign(
        self, events: Sequence[Event], predictions: Sequence[Prediction], rankings: Rankings, request: Request
    ) -> None:
        """Replaces what they were assigned. A label with no target is decided as it is without any."""
        tree, is_hinted = self._taxonomy.tree(), request.conditioned and not self._is_multi
        depths = np.array([*map(self._depth_given, events)] if is_hinted else [0] * len(events), np.int64)
        by_depth = {depth: self.cuts(request, depth).scores for depth in np.unique(depths).tolist()}
        leaves = rankings.leaves * rankings.is_familiar[:, None]
        candidates = Candidates.of(Ranking(leaves, rankings.probabilities), tree, self._is_multi)

        def cuts_of(places: Longs) -> Doubles:
            nodes, is_leaf = candidates.nodes[places], candidates.stages[places] == 0
            usual = np.where(is_leaf, rankings.thresholds[candidates.documents[places]], np.inf)
            own, given = np.empty(len(places)), depths[candidates.documents[places]]
            for depth, cuts in by_depth.items():
                own[given == depth] = cuts[nodes[given == depth]]
            own = np.where(np.isnan(own), usual, own)
            return np.where(rankings.allowed[nodes], own, np.inf) if len(rankings.allowed) else own

        chosen = candidates.assign(tree, self._is_multi, cuts_of)
        for prediction in predictions:
            prediction.assigned = []
        labels = self._taxonomy.labels(candidates.nodes[chosen].astype(np.int32))
        for document, label in zip(candidates.documents[chosen].tolist(), labels, strict=True):
            predictions[document].assigned.append(label)

    def _renew(self) -> None:
        if self.renewal and (renew := self.renewal()):
            renew()
        elif self.renewal:  # its learner is gone, and a set that is out of date guarantees nothing
            self.rest_on(CalibrationSet())

    def _depth_given(self, event: Event) -> int:
        taxonomy = self._taxonomy
        nodes = known_nodes(taxonomy, map(str, as_list(event.labels))).tolist() if event.labels else []
        return 0 if any(map(taxonomy.is_leaf, nodes)) else max(map(len, map(taxonomy.path, nodes)), default=0)

    def judge(self, documents: Longs, nodes: Longs) -> tuple[Bools, Bools]:
        evidence, verdicts = self.known.evidence, np.empty_like(nodes)
        evidence = _closed(evidence) if self._is_multi else evidence
        judge_nodes(self._taxonomy.tree(), self._is_multi, evidence, documents, nodes, verdicts)
        return verdicts == RIGHT, verdicts == WRONG


def _closed(evidence: Lists) -> Lists:
    """Yeses alone can show no error, so what they leave out counts as one. The true precision is no lower."""
    sizes, denies = np.diff(evidence.starts), (evidence.items & 3 == FAILS) | (evidence.items == COMPLETE)
    is_open = (sizes > 0) & (np.bincount(owners_of(evidence.starts)[denies], minlength=len(sizes)) == 0)
    items = np.insert(evidence.items, evidence.starts[:-1][is_open], COMPLETE)
    return Lists(np.append(0, np.cumsum(sizes + is_open)), items)
