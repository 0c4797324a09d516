"""From ranked probabilities to predictions."""

from collections.abc import Sequence
from itertools import repeat
from typing import TypeVar

import numpy as np

from stream_xml._arrays.csr import HOLDS
from stream_xml._arrays.types import Bools, Doubles
from stream_xml.events.predictions import Prediction, Request, ScoredLabel
from stream_xml.events.types import Event
from stream_xml.labels.restriction import allowed_nodes, known_nodes
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT
from stream_xml.precision.held_out import WIDTH
from stream_xml.tasks.classification._kernels.ranking import UNRESTRICTED, Rankings

MOST_ASSIGNED = 64
Item = TypeVar("Item")


def empty_rankings(documents: int, request: Request, is_multi: bool, leaves: int) -> Rankings:
    width = max(request.top_k, request.candidates, MOST_ASSIGNED * is_multi, WIDTH * request.has_target)
    shape = documents, max(min(width, leaves), 1)
    return Rankings(
        np.zeros(shape, np.int32),
        np.zeros(shape, np.float32),
        np.zeros(documents, np.float32),
        np.zeros(documents, np.bool_),
        shape[1] if request.candidates or request.has_target else min(max(request.top_k, 1), shape[1]),
        *UNRESTRICTED,
    )


def restricted(rankings: Rankings, taxonomy: Taxonomy, request: Request) -> Rankings:
    if not request.is_restricted:
        return rankings
    sought = known_nodes(taxonomy, request.only) << 2 | HOLDS
    return rankings._replace(allowed=allowed_nodes(taxonomy, request), sought=sought)


def decide(
    events: Sequence[Event],
    rankings: Rankings,
    novelty: Doubles,
    taxonomy: Taxonomy,
    is_multi: bool,
    top_k: int,
    version: str,
) -> list[Prediction]:
    most = MOST_ASSIGNED if is_multi else 1
    is_listed = rankings.leaves != ROOT
    is_assigned = is_listed[:, :most] & (rankings.probabilities[:, :most] >= rankings.thresholds[:, None])
    is_assigned &= rankings.is_familiar[:, None]
    is_shown = is_listed[:, :top_k]
    names = taxonomy.labels(rankings.leaves[:, :top_k][is_shown])
    scores = rankings.probabilities[:, :top_k][is_shown].astype(np.float64).round(6).tolist()
    labels = _by_row(list(map(ScoredLabel, names, scores)), is_shown)
    assigned = _by_row(taxonomy.labels(rankings.leaves[:, :most][is_assigned]), is_assigned)
    ids = [event.id for event in events]
    return list(map(Prediction, ids, labels, assigned, repeat(version), novelty.tolist()))


def _by_row(items: list[Item], cells: Bools) -> list[list[Item]]:
    """The items are those of the true cells."""
    ends = cells.sum(axis=1).cumsum().tolist()
    return list(map(items.__getitem__, map(slice, [0, *ends], ends)))
