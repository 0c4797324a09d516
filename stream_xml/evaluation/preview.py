"""What a change of the taxonomy would do to quality, by models that are learned with it and without."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.features.near_duplicates import near_duplicate_groups
from stream_xml.labels.changes import Restructuring
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import SEPARATOR, Taxonomy
from stream_xml.learner.fitting import fit
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings
from stream_xml.tasks.classification.reading import Reader

ALL, OTHERS = "all labels", "the other labels"
_FOLDS = 5
_ENOUGH_TESTS = 2500
_MOST_DOCUMENTS = 30_000


class Effect(NamedTuple):
    label: str
    documents: int  # that were tested
    before: float  # the share of them whose best label is right
    after: float
    margin: float  # of the difference, at 95% confidence


def preview(learner: Learner, plan: Restructuring, on_progress: Callable[[int, float], None]) -> list[Effect]:
    """For each label that changes, most documents first, then for the others and for all.

    Both models learn the same retained documents, and are tested on the same others, which have a leaf.
    """
    settings, documents = learner.model.settings, learner.documents()
    order = np.random.default_rng(settings.seed).permutation(len(documents))[:_MOST_DOCUMENTS]
    documents = [documents[place] for place in order.tolist()]
    old, new = (Reader(own, learner.model.predictor.is_multi) for own in (plan.old, plan.new))
    events = [replace(each.event, weight=each.weight) for each in documents]
    before = [old.write(each.entries, event) for each, event in zip(documents, events, strict=True)]
    after = [
        new.write(plan.evidence(each.entries), event) for each, event in zip(documents, events, strict=True)
    ]
    sure = (old.logic.sure_nodes(Evidence.decoded(each.entries)) for each in documents)
    leaves = [[node for node in own if plan.old.is_leaf(node) and plan.holds(node)] for own in sure]
    moved = [[new for leaf in own for new in plan.holds(leaf)] for own in leaves]
    folds = (near_duplicate_groups(events) % _FOLDS).tolist()  # a copy would give the answer away

    outcomes: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    count = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_TESTS / max(sum(map(bool, leaves)), 1)))
    for fold in range(count):
        on_progress(len(outcomes[ALL]), fold / count)
        tested = [place for place, own in enumerate(folds) if own == fold and leaves[place]]
        if not tested:
            continue
        hits = []
        for taxonomy, known, right in (plan.old, before, leaves), (plan.new, after, moved):
            training = [event for event, own in zip(known, folds, strict=True) if own != fold]
            best = list(_best_leaves(settings, taxonomy, training, [events[place] for place in tested]))
            hits.append(
                [
                    any(taxonomy.is_within(leaf, node) for node in right[at])
                    for leaf, at in zip(best, tested, strict=True)
                ]
            )
        for place, pair in zip(tested, zip(*hits, strict=True), strict=True):
            for group in {*(_changed(plan, leaf) for leaf in leaves[place]), ALL}:
                outcomes[group].append(pair)
    effects = [_effect(group, pairs) for group, pairs in outcomes.items() if pairs]
    return sorted(
        effects, key=lambda each: (each.label == ALL, each.label == OTHERS, -each.documents, each.label)
    )


def _best_leaves(
    settings: Settings, taxonomy: Taxonomy, training: Sequence[Event], tested: Sequence[Event]
) -> Iterator[int]:
    model = fit(Learner(replace(settings, quarantine=False), taxonomy), training)
    for each in model.predict(tested, Request(top_k=1)):
        yield (isinstance(each, Prediction) and each.labels and taxonomy.find(each.labels[0].label)) or 0


def _changed(plan: Restructuring, leaf: int) -> str:
    """Where an old leaf's documents go, if it is moved, merged or split."""
    node, *more = plan.holds(leaf)
    is_same = not more and plan.new.is_leaf(node) and plan.sources[node] == [leaf]
    is_same &= plan.new.parent(node) in plan.successors.get(plan.old.parent(leaf), [0])
    return OTHERS if is_same else SEPARATOR.join(plan.new.path(node))


def _effect(label: str, pairs: list[tuple[bool, bool]]) -> Effect:
    before, after = np.array(pairs, float).T
    margin = 1.96 * math.sqrt(np.count_nonzero(before != after) + 1) / len(pairs)
    return Effect(label, len(pairs), float(before.mean()), float(after.mean()), margin)
