"""Examples that were sought out for one label, and so say nothing of how common that label is.

Counted as a fair sample, a few batches would make self-training give their labels to every document.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from stream_xml._arrays.csr import HOLDS
from stream_xml.documents.answers import Answer
from stream_xml.documents.store import DocumentStore
from stream_xml.documents.undoing import Revision, unchanged

_SMALLEST = 5  # answers in a batch
_MOST_ANSWERED = 20_000  # documents, beside which people's batches are too few to matter


class Sought(NamedTuple):
    """The examples of one label."""

    fair: float  # if each batch counts as one
    surplus: float  # the rest


def sought_labels(
    documents: DocumentStore, revision: Revision = unchanged, among: Iterable[Answer] | None = None
) -> dict[int, Sought]:
    """By node, for those that have a batch. It is empty, at little cost, if none is `among` some answers."""
    log = documents.log
    if len(log) > _MOST_ANSWERED or (among is not None and not _surpluses(among)):
        return {}
    revised = [revision(serial, None, own) for serial, own in log.items()]
    if not (surpluses := _surpluses(chain.from_iterable(revised))):
        return {}
    examples = Counter(
        entry >> 2
        for own in revised
        for entry in {entry for each in own if each.status == "counts" for entry in each.entries}
        if entry & 3 == HOLDS
    )
    part = min(2 * (1 - len(log) / len(documents)), 1)  # once all are labelled, the counts are the truth
    return {
        node: Sought(max(examples[node] - part * surplus, 1), part * surplus)
        for node, surplus in surpluses.items()
    }


def _surpluses(answers: Iterable[Answer]) -> Counter[int]:
    """A batch is all that a source said at one moment, if it was all about one label."""
    said: dict[tuple[str, float], list[int]] = defaultdict(list)
    for each in answers:
        if each.source and each.time is not None and each.status == "counts":
            said[each.source, each.time] += each.entries
    surpluses = Counter[int]()
    for own in said.values():
        if len(own) >= _SMALLEST and min(own) >> 2 == max(own) >> 2:
            surpluses[own[0] >> 2] += max(sum(entry & 3 == HOLDS for entry in own) - 1, 0)
    return +surpluses
