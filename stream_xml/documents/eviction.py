"""Which documents to give up when the store is full."""

import numpy as np

from stream_xml._arrays.types import Longs

_AFTER_EVICTION = 0.85  # of the bounds, so that evicting is rare
_PROTECTED = 0.25  # of the bounds: the newest documents stay whatever they are, since feedback may yet come


def rows_to_keep(sizes: Longs, groups: Longs, documents: int, size: int) -> Longs:
    """Unlabelled documents go first, and then the oldest of the commonest labels.

    Both arrays are by row. An empty row has the size 0, and an unlabelled one the group -1.
    The store holds at most so many `documents`, of that `size` in all.
    """
    sizes, groups = sizes[::-1], groups[::-1]  # newest first
    costs, is_live = np.maximum(1 / documents, sizes / size), sizes > 0
    is_huge = is_live & (costs > _AFTER_EVICTION - _PROTECTED)  # it would push all the others out
    is_plain, is_labelled = is_live & ~is_huge, is_live & (groups >= 0)
    is_older = is_plain & (np.where(is_plain, costs, 0).cumsum() > _PROTECTED)
    labelled = np.flatnonzero(is_labelled)
    labelled = labelled[np.argsort(_rank_in_group(groups[labelled]), kind="stable")]
    newest, unlabelled, huge = map(np.flatnonzero, (is_plain & ~is_older, is_older & ~is_labelled, is_huge))
    order = np.concatenate([newest, labelled[is_older[labelled]], unlabelled, huge])
    is_kept = np.zeros(len(sizes), np.bool_)
    is_kept[order[: np.searchsorted(costs[order].cumsum(), _AFTER_EVICTION, "right")]] = True
    return np.flatnonzero(is_kept[::-1])


def _rank_in_group(groups: Longs) -> Longs:
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
