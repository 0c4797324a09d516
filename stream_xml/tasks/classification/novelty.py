"""What the model keeps of the familiar documents, and from what novelty it abstains."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stream_xml._arrays.copies import copied
from stream_xml._arrays.csr import HOLDS
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import COUNTS, stored_like
from stream_xml._arrays.types import Ints
from stream_xml.documents.traces import Trace
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT
from stream_xml.tasks.classification._kernels.novelty import FILLED, Familiarity
from stream_xml.tasks.novelty import UNFAMILIAR

NO_OTHER = -1
_FEWEST_EXAMPLES = 5  # of a leaf, before a document can be unlike them
_OTHER = re.compile(
    r"others?|misc(ellaneous)?|oos|out.of.(scope|domain)|off.?topic|none.of.the.above|unrelated|irrelevant",
    re.I,
)


def empty_familiarity() -> Familiarity:
    return Familiarity(
        np.zeros(1 << 22, np.uint16),
        np.zeros(1 << 16, np.int64),
        np.zeros((1024, 1024), np.float32),
        np.zeros(3),
        np.zeros(288),
        np.zeros(8, np.int64),
    )


def other_leaf(taxonomy: Taxonomy, first: int = 1) -> int:
    """The top-level label for documents that fit no other, if there is one from that node on."""
    named = (node for node in range(first, len(taxonomy)) if _OTHER.fullmatch(taxonomy.name(node)))
    return next(
        (node for node in named if taxonomy.parent(node) == ROOT and taxonomy.is_leaf(node)), NO_OTHER
    )


def other_label(taxonomy: Taxonomy) -> str | None:
    leaf = other_leaf(taxonomy)
    return None if leaf == NO_OTHER else taxonomy.label(leaf)


@lru_cache
def novelty_limit(precision: float | None) -> float:
    """The novelty from which the model abstains.

    >>> [round(novelty_limit(precision), 3) for precision in (None, 0.8, 0.9, 0.95, 0.99)]
    [0.99, 0.99, 0.95, 0.9, 0.9]
    """
    return float(np.interp(precision or 0, (0.8, 0.9, 0.95), (UNFAMILIAR, 0.95, 0.9)))


def has_examples(known: Familiarity, leaf: int) -> bool:
    return bool(known.examples[leaf & len(known.examples) - 1] >= _FEWEST_EXAMPLES)


def erase_familiarity(
    known: Familiarity, taxonomy: Taxonomy, traces: Sequence[Trace], kept_keys: Ints
) -> None:
    """A centroid of few vectors would tell of each, so it goes too.

    Terms share cells. Those of `kept_keys` stay, and so does a count that is too high to be an erased term's.
    """
    before, last = known.counts.copy(), len(known.counts) - 1
    for trace in traces:
        labels = {entry >> 2 for entry in trace.entries if entry & 3 == HOLDS and entry >> 2 < len(taxonomy)}
        most = before[trace.keys >> 2 & last].clip(min=1).astype(np.int64) * max(len(labels), 1)
        for node in {ROOT, *labels, *(leaf for label in labels for leaf in taxonomy.leaves(label))}:
            cells = (trace.keys >> 2) + node & last
            known.counts[cells[before[cells] <= most]] = 0
            if node != ROOT and not has_examples(known, node):
                known.centroids[node & len(known.centroids) - 1] = 0
    known.counts[kept_keys >> 2 & last] = before[kept_keys >> 2 & last]
    known.counters[FILLED] = np.count_nonzero(known.counts)


def familiarity_to_part(known: Familiarity) -> Part:
    return {f"familiarity.{name}": copied(array) for name, array in known._asdict().items()}


def familiarity_from_part(part: Part) -> Familiarity:
    empty = empty_familiarity()
    if "familiarity.counts" not in part:  # format 1 had none
        return empty
    bounds = dict.fromkeys(("examples", "below", "counters"), COUNTS)
    known = Familiarity._make(
        stored_like(part, f"familiarity.{name}", like, bounds.get(name))
        for name, like in empty._asdict().items()
    )
    known.counters[FILLED] = np.count_nonzero(known.counts)  # a kernel's loop ends by it
    return known
