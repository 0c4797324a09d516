"""A sample of the documents that lack a label, in the order in which they are worth asking about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml.evaluation.questions import online_only, question_about
from stream_xml.evaluation.selection import informativeness, most_representative
from stream_xml.events.predictions import Prediction, Request, ScoredLabel
from stream_xml.features.near_duplicates import content_key
from stream_xml.labelling.retained import Census, Turn, in_slices, with_evidence
from stream_xml.learner.join import Document
from stream_xml.learner.learner import Learner

_RATED, _COMPARED, _LABELLED = 8000, 4000, 2000  # documents
_CHOSEN = 120  # by how well they stand for others. The pool is made again long before they are used up
_WORTH_A_LOOK = 0.15  # the least chance of a label, for a document to be shown under it
_STEEPNESS = 8  # novelty is a share of familiar documents, so only the highest means much

Stamp = tuple[object, ...]


class Candidate(NamedTuple):
    serial: int
    answers: int  # that it had
    doubt: float  # of the model as it predicts, from 0 to 1
    worth: float  # of asking about it alone, from 0 to 1
    likeliest: list[ScoredLabel]


class Pool(NamedTuple):
    """It holds no content, so nothing of a deleted document stays in it."""

    stamp: Stamp = ()
    best_first: Sequence[Candidate] = ()
    at_random: Sequence[Candidate] = ()
    by_label: Mapping[str, list[Candidate]] = {}  # best first

    @classmethod
    def of(cls, turn: Turn) -> Self:
        with turn() as learner:
            stamp, census = stamp_of(learner), Census.of(learner)
            draw = np.random.default_rng([learner.model.settings.seed, learner.arrivals])
            is_multi = learner.model.predictor.is_multi
        unlabelled, partly = (
            draw.permutation(np.setdiff1d(own, others, assume_unique=True))
            for own, others in ((census.documents, census.labelled), (census.labelled, census.complete))
        )
        sample = np.append(np.setdiff1d(unlabelled, census.complete, assume_unique=True), partly)[:_RATED]
        rated = in_slices(turn, sample.tolist(), partial(_rated, set()))
        has_label = np.isin([each.serial for each in rated], census.labelled).tolist()
        open_ = [each for each, own in zip(rated, has_label, strict=True) if not own]
        by_label = defaultdict(list)
        for each in sorted(rated, key=lambda each: -each.doubt):
            for place, entry in enumerate(each.likeliest):
                if entry.score >= _WORTH_A_LOOK if place or is_multi else True:
                    by_label[entry.label].append(each)
        by_serial, worths = (
            {each.serial: each for each in open_},
            {each.serial: each.worth for each in open_},
        )
        order = best_first(turn, worths, _CHOSEN, draw.permutation(census.labelled)[:_LABELLED].tolist())
        return cls(stamp, [by_serial[serial] for serial in order], open_, dict(by_label))


def stamp_of(learner: Learner) -> Stamp:
    """It changes whenever a pool would."""
    model = learner.model
    return (
        learner.arrivals,
        learner.store.last_serial,
        len(model.taxonomy),
        len(learner.change_log),
        model.last_rebuild,
        id(model),
    )


def _rated(seen: set[bytes], learner: Learner, documents: list[Document]) -> Iterator[Candidate]:
    """Of copies, only the first."""
    model, events = learner.model, [with_evidence(learner, each) for each in documents]
    is_multi = model.predictor.is_multi
    request = Request(top_k=6 if is_multi else 3, conditioned=True)
    results = model.predict(events, request)
    online = online_only(model).predict(events, request) if model.blend else results
    for document, event, result, own in zip(documents, events, results, online, strict=True):
        says_something = (event.text or "").strip() or event.features
        if isinstance(result, Prediction) and isinstance(own, Prediction) and says_something:
            if (key := content_key(event)) in seen:
                continue
            seen.add(key)
            doubt, worth = (question_about(event, each, each.labels, is_multi)[1] for each in (result, own))
            worth = max(worth, (result.novelty or 0) ** _STEEPNESS)
            likeliest = result.labels if result.assigned or is_multi else []
            yield Candidate(document.serial, len(document.answers), doubt, worth, likeliest)


def best_first(
    turn: Turn, worths: Mapping[int, float], count: int, labelled: Sequence[int] = ()
) -> list[int]:
    """Of serial numbers. The first `count` stand for the most others, and are unlike those `labelled`."""
    found: list[int] = []

    def noted(learner: Learner, documents: list[Document]) -> list[SparseRows]:
        documents = [each for each in documents if each.serial in worths]
        found.extend(each.serial for each in documents)
        return _features(learner, documents)

    blocks, chosen = in_slices(turn, [*worths][:_COMPARED], noted), []
    if found:
        features = _stacked(blocks + in_slices(turn, labelled, _features))
        own = np.array([worths[each] for each in found], np.float32) * informativeness(features)[: len(found)]
        chosen = [found[place] for place in most_representative(features, own, min(count, len(found)))]
    return [*dict.fromkeys([*chosen, *sorted(worths, key=worths.__getitem__, reverse=True)])]


def _features(learner: Learner, documents: Sequence[Document]) -> list[SparseRows]:
    model = learner.model
    return [model.predictor.tf_idf(model.featurizer([each.event for each in documents]))]


def _stacked(blocks: Sequence[SparseRows]) -> SparseRows:
    starts = np.append(0, np.cumsum(np.concatenate([np.diff(block.starts) for block in blocks])))
    return SparseRows(
        starts,
        np.concatenate([block.columns[: block.starts[-1]] for block in blocks]),
        np.concatenate([block.values[: block.starts[-1]] for block in blocks]),
    )
