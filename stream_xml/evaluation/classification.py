"""Judges a document's labels against whatever is known of them."""

import sys
from collections import Counter

from stream_xml.evaluation.calibration import Calibration
from stream_xml.evaluation.frequencies import Frequencies
from stream_xml.evaluation.intervals import Proportion, ratio
from stream_xml.evaluation.rankings import CUTS, RankingQuality
from stream_xml.events.predictions import Prediction
from stream_xml.events.types import Event
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT
from stream_xml.settings import Task
from stream_xml.tasks.classification.reading import Reader
from stream_xml.tasks.judgements import Verdict
from stream_xml.tasks.novelty import UNFAMILIAR
from stream_xml.tasks.registry import is_multi


class ClassificationEvaluation:
    """A coarse label can only prove a leaf wrong, and a list of positives can only prove one right.

    So precision and accuracy use only fair evidence, which can prove either. `right`, `wrong` and `unjudged`
    count every document, and recall every label that is known to hold. If most documents have only
    positives, the ranking is scored on those, as a lower bound.
    """

    def __init__(self, taxonomy: Taxonomy, task: Task) -> None:
        self.taxonomy = Taxonomy.from_part(taxonomy.to_part())  # labels that the model lacks join the copy
        self._is_multi = is_multi(task)
        self._reader = Reader(self.taxonomy, self._is_multi, sys.maxsize, quiet=True)
        self._logic = self._reader.logic
        self._counts: Counter[str] = Counter()
        self._fair, self._positives_only = RankingQuality(), RankingQuality()
        self.learned: Frequencies | None = None  # by the model that is being judged
        self.calibration = Calibration()  # of top labels

    def add(self, event: Event, prediction: Prediction) -> None:
        """Raises EventError if the event contradicts itself."""
        counts, known = self._counts, self.known(event)
        counts["documents"] += 1
        counts["covered"] += bool(prediction.assigned)
        counts["unfamiliar"] += (prediction.novelty or 0) >= UNFAMILIAR
        labels = [entry.label for entry in prediction.labels[: max(CUTS)]]
        verdicts = [self.verdict(label, known) for label in labels]
        counts[(verdicts[0] if verdicts else Verdict.UNJUDGED).name.lower()] += 1
        true, is_fair = self.sure_leaves(known), self.is_fair(known)
        counts["true"] += len(true)
        counts["found"] += (found := len(true.intersection(map(self.node, prediction.assigned))))
        if is_fair or true:
            ranking = self._fair if is_fair else self._positives_only
            hit = {Verdict.RIGHT: True, Verdict.WRONG: False, Verdict.UNJUDGED: None if is_fair else False}
            ranking.add_hits([hit[verdict] for verdict in verdicts])
            if self._is_multi and (known.complete or not is_fair):
                ranking.add_gains(list(map(self.node, labels)), true, self.learned)
        if not is_fair:
            return
        if verdicts and verdicts[0] != Verdict.UNJUDGED:
            self.calibration.add(prediction.labels[0].score, verdicts[0] == Verdict.RIGHT)
        assigned = [self.verdict(label, known) for label in prediction.assigned]
        counts["assigned right"] += assigned.count(Verdict.RIGHT)
        counts["assigned judged"] += len(assigned) - assigned.count(Verdict.UNJUDGED)
        counts["fairly true"] += len(true)
        counts["fairly found"] += found

    @property
    def top_label(self) -> Proportion:
        """The counts behind `accuracy`, or `p@1`."""
        return self._ranking.top_label

    @property
    def _ranking(self) -> RankingQuality:
        return max(self._fair, self._positives_only, key=lambda ranking: ranking.documents)

    def figures(self) -> dict[str, float | int | None]:
        """Shares are fractions, and None where nothing could be judged."""
        counts = self._counts
        figures: dict[str, float | int | None] = {
            name: counts[name] for name in ("documents", "right", "wrong", "unjudged")
        }
        if self._is_multi:
            figures["positives_only"] = self._ranking is self._positives_only
            figures |= self._ranking.figures()
            figures["micro_f1"] = ratio(
                2 * counts["fairly found"], counts["assigned judged"] + counts["fairly true"]
            )
        else:
            figures["accuracy"] = self.top_label.value
        return figures | {
            "coverage": ratio(counts["covered"], counts["documents"]),
            "unfamiliar": ratio(counts["unfamiliar"], counts["documents"]),
            "precision": ratio(counts["assigned right"], counts["assigned judged"]),
            "recall": ratio(counts["found"], counts["true"]),
            "calibration_error": self.calibration.error,
        }

    def known(self, event: Event) -> Evidence:
        return Evidence.decoded(self._reader.read(event))

    def node(self, label: str) -> int:
        return self.taxonomy.find(label) or self.taxonomy.add(label)

    def verdict(self, label: str, known: Evidence) -> Verdict:
        node = self.node(label)
        if not self._logic.is_possible(node, known):
            return Verdict.WRONG
        is_sure = any(self.taxonomy.is_within(sure, node) for sure in self._logic.sure_nodes(known))
        return Verdict.RIGHT if is_sure else Verdict.UNJUDGED

    def sure_leaves(self, known: Evidence) -> set[int]:
        return set(filter(self.taxonomy.is_leaf, self._logic.sure_nodes(known)))

    def sure_node(self, known: Evidence) -> int:
        """The deepest node that a single label must lie below."""
        return next(iter(self._logic.sure_nodes(known)), ROOT)

    def is_fair(self, known: Evidence) -> bool:
        """Whether the evidence is as able to prove a leaf right as wrong."""
        if self._is_multi:
            return known.complete or bool(known.fails)
        return bool(self.sure_leaves(known))
