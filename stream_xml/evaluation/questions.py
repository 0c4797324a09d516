"""The documents most worth labelling, each with the cheapest question that is likely to settle it."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from stream_xml.errors import EventError
from stream_xml.evaluation.classification import ClassificationEvaluation
from stream_xml.evaluation.selection import informativeness, most_representative
from stream_xml.events.predictions import Prediction, Request, ScoredLabel
from stream_xml.events.types import Event, as_list
from stream_xml.learner.model import Model
from stream_xml.readers.review_sheet import Key
from stream_xml.tasks.judgements import Verdict

_POOL = 8000  # documents that are compared with each other
_LIKELY = 0.85  # the least chance that a question's options hold the answer, since a no teaches little
_WORTH_ASKING = 0.15  # multi-label: the least chance of a yes


class Question(NamedTuple):
    document: Event
    key: Key


class _Candidate(NamedTuple):
    question: Question
    size: float  # 0 to 1


def questions(
    model: Model, documents: Sequence[Event], count: int, seed: int = 0, only: Sequence[str] = ()
) -> list[Question]:
    """Best first. A good one says something, is in doubt, is like others in doubt and unlike the labelled.

    With `only`, they are about the documents that are likely to belong to those branches or labels.
    """
    judge = ClassificationEvaluation(model.taxonomy, model.settings.task)
    unsettled, settled = _shuffled(model, documents, judge, seed)
    if only:
        unsettled = _likeliest_within(model, unsettled, only, count, judge)
    doubts = list(_doubts(online_only(model), unsettled[: max(_POOL, count)], judge, only))
    if not doubts:
        return []
    events = [doubt.question.document for doubt in doubts] + settled[:_POOL]
    features = model.predictor.tf_idf(model.featurizer(events))
    sizes = np.array([doubt.size for doubt in doubts], np.float32) * informativeness(features)[: len(doubts)]
    if len(doubts) <= count or count > _POOL:
        return [doubts[place].question for place in np.argsort(-sizes, kind="stable")[:count]]
    return [doubts[place].question for place in most_representative(features, sizes, count)]


def audit_sample(
    model: Model, documents: Sequence[Event], count: int, seed: int = 0, only: Sequence[str] = ()
) -> list[Question]:
    """Drawn at random. The questions are open, so that the answers can judge any later model too."""
    judge = ClassificationEvaluation(model.taxonomy, model.settings.task)
    unsettled = [
        each
        for each in _shuffled(model, documents, judge, seed)[0]
        if each.text or each.features or each.vector
    ]
    if only:  # then they are no sample of the whole
        unsettled = _likeliest_within(model, unsettled, only, count, judge)
    is_multi = model.predictor.is_multi
    return [
        Question(each, Key("open", id=each.id, multi=is_multi, audit=not only)) for each in unsettled[:count]
    ]


def _shuffled(
    model: Model, documents: Sequence[Event], judge: ClassificationEvaluation, seed: int
) -> tuple[list[Event], list[Event]]:
    """Those that are not fully labelled, and those that are."""
    unsettled: list[Event] = []
    settled: list[Event] = []
    for place in np.random.default_rng(seed).permutation(len(documents)).tolist():
        known = judge.known(event := documents[place])
        is_settled = known.complete if model.predictor.is_multi else judge.sure_leaves(known)
        (settled if is_settled else unsettled).append(event)
    return _without_duplicates(unsettled, settled), settled


def _without_duplicates(unsettled: list[Event], settled: list[Event]) -> list[Event]:
    """An answer on a document with no id comes back as a copy of it. Keeps the copy with most evidence."""

    def key(event: Event) -> str | int:
        is_copyable = event.id is None and event.text
        return " ".join((event.text or "")[:4000].lstrip("'").split())[:2000] if is_copyable else id(event)

    def said(event: Event) -> tuple[int, int]:
        return len(as_list(event.not_labels)), len(as_list(event.labels))

    done = set(map(key, settled))
    kept: dict[str | int, Event] = {}
    for event in unsettled:
        if (own := key(event)) not in done:
            kept[own] = max(kept.get(own, event), event, key=said)
    return list(kept.values())


def _likeliest_within(
    model: Model, events: list[Event], only: Sequence[str], count: int, judge: ClassificationEvaluation
) -> list[Event]:
    """Those that are probably in the branches. If they are too few, then also the next that may be."""
    nodes, chances = list(map(judge.node, only)), []
    events = [
        each
        for each in events
        if any(judge.verdict(label, judge.known(each)) != Verdict.WRONG for label in only)
    ]
    for start in range(0, len(events), _POOL):
        for result in model.predict(events[start : start + _POOL], Request(top_k=20, conditioned=True)):
            ranked = [] if isinstance(result, EventError) else _within(result.labels, nodes, judge)
            chances.append(sum(entry.score for entry in ranked))
    best = np.argsort(-np.array(chances), kind="stable")[: max(count, sum(each >= 0.5 for each in chances))]
    return [events[place] for place in sorted(best.tolist())]


def _within(
    ranked: list[ScoredLabel], nodes: list[int], judge: ClassificationEvaluation
) -> list[ScoredLabel]:
    return [
        each for each in ranked if any(judge.taxonomy.is_within(judge.node(each.label), n) for n in nodes)
    ]


def online_only(model: Model) -> Model:
    """Rebuilt scorers were fitted to their own guesses on these documents, which hides their doubt."""
    online = copy(model)
    online.blend = None
    return online


def _doubts(
    model: Model, events: Sequence[Event], judge: ClassificationEvaluation, only: Sequence[str]
) -> Iterator[_Candidate]:
    is_multi = model.predictor.is_multi
    results = model.predict(events, Request(top_k=20 if is_multi or only else 3, conditioned=True))
    for event, result in zip(events, results, strict=True):
        if not isinstance(result, EventError) and (event.text or event.features or event.vector):
            known = judge.known(event)
            open_ = [
                entry for entry in result.labels if judge.verdict(entry.label, known) == Verdict.UNJUDGED
            ]
            if only:
                open_ = _within(open_, list(map(judge.node, only)), judge)[: None if is_multi else 3]
            key, size = question_about(event, result, open_, is_multi)
            if model.predictor.goes_by_names:  # its scores are not yet calibrated, and a no teaches little
                key = Key("open", multi=is_multi)
            key.id = event.id
            yield _Candidate(Question(event, key), size)


def question_about(
    event: Event, prediction: Prediction, likeliest: list[ScoredLabel], is_multi: bool
) -> tuple[Key, float]:
    """The cheapest question, and how much the document is in doubt, from 0 to 1."""
    return _about_many(likeliest, event) if is_multi else _about_one(likeliest, prediction)


def _about_one(likeliest: list[ScoredLabel], prediction: Prediction) -> tuple[Key, float]:
    labels, scores = [entry.label for entry in likeliest], [*(entry.score for entry in likeliest), 0, 0]
    if len(labels) < 2 or not prediction.assigned:
        return Key("open"), 1.0
    doubt = 1 - scores[0] + scores[1]
    if scores[0] >= _LIKELY or len(labels) == 2:
        return Key("yes_no", labels[:1]), doubt
    return Key("choice", labels) if sum(scores) >= _LIKELY else Key("open"), doubt


def _about_many(likeliest: list[ScoredLabel], event: Event) -> tuple[Key, float]:
    close = [entry for entry in likeliest if entry.score >= _WORTH_ASKING]
    close = sorted(close, key=lambda entry: abs(entry.score - 0.5))[:3]
    if not close:
        return Key("open", multi=True), 0.0 if event.labels else 1.0
    doubt = sum(4 * entry.score * (1 - entry.score) for entry in close) / 3
    return Key("yes_no" if len(close) == 1 else "choice", [entry.label for entry in close], multi=True), doubt
