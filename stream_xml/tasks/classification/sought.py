"""Examples that were sought out for one label, and so say nothing of how common that label is.

Counted as a fair sample, a few batches would make self-training give their labels to every document.
"""

from collections import defaultdict
from copy import deepcopy

from stream_xml._arrays.csr import HOLDS
from stream_xml._arrays.types import Floats
from stream_xml.documents.store import DocumentStore
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.tasks.classification._kernels.label_prior import LabelPrior, estimate_shares

_SMALLEST = 5  # answers in a batch
_MOST_ANSWERED = 20_000  # documents, beside which people's batches are too few to matter


def fair_shares(shares: LabelPrior, documents: DocumentStore, taxonomy: Taxonomy) -> Floats | None:
    """Under a single label: the shares if each batch counts as one example. None if there is no batch.

    A batch is all that a source said at one moment, if it was all about one label.
    """
    if len(documents.log) > _MOST_ANSWERED:
        return None
    said: dict[tuple[str, float], list[int]] = defaultdict(list)
    for answers in documents.log.values():
        for each in answers:
            if each.source and each.time is not None and each.status == "counts":
                said[each.source, each.time] += each.entries
    batches = [own for own in said.values() if len(own) >= _SMALLEST and min(own) >> 2 == max(own) >> 2]
    if not batches:
        return None
    fair, tree = deepcopy(shares), taxonomy.tree()
    unanswered = 1 - len(documents.log) / len(documents)  # once all are labelled, the counts are the truth
    for own in batches:
        nodes = [*taxonomy.lineage(own[0] >> 2)]
        surplus = max(sum(entry & 3 == HOLDS for entry in own) - 1, 0) * min(2 * unanswered, 1)
        fair.yes[nodes] = (fair.yes[nodes] - surplus).clip(min=0)
    estimate_shares(fair, False, tree, tree.leaves)
    return fair.expected[: len(taxonomy)]
