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
    live = np.flatnonzero(sizes > 0)[::-1]
    costs, groups = np.maximum(1 / documents, sizes[live] / size), groups[live]
    is_huge = costs > _AFTER_EVICTION - _PROTECTED  # it would push all the others out
    is_older = ((costs * ~is_huge).cumsum() > _PROTECTED) & ~is_huge
    labelled = np.flatnonzero(groups >= 0)
    labelled = labelled[np.argsort(_rank_in_group(groups[labelled]), kind="stable")]
    newest, unlabelled, huge = map(np.flatnonzero, (~is_older & ~is_huge, is_older & (groups < 0), is_huge))
    order = np.concatenate([newest, labelled[is_older[labelled]], unlabelled, huge])
    is_kept = np.zeros(len(sizes), np.bool_)
    is_kept[live[order[: np.searchsorted(costs[order].cumsum(), _AFTER_EVICTION, "right")]]] = True
    return np.flatnonzero(is_kept)


def _rank_in_group(groups: Longs) -> Longs:
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
