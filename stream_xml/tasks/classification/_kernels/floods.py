"""Finds the unlabelled documents that repeat others, in ways that would mislead self-training."""

from stream_xml._arrays.csr import SparseRows
from stream_xml._jit.compiler import tight_kernel
from stream_xml.features._kernels.hashing import PHRASE
from stream_xml.features._kernels.idf import Vector

RARE = 32  # documents. One that has a quarter of its phrases in no more than these says something new
WINDOW, SLACK = 256, 8  # rows
EXCESS = 1.5  # times the label's share
NEW = 160  # documents
TOGETHER = 6  # phrases. Twice as many in fewer documents than this, where counts are often equal by chance


@tight_kernel
def has_new_passage(vector: Vector) -> bool:
    """Whether many of its phrases are in equally many documents, which are few.

    So it is with a new footer, until there are enough of them to tell whether it is boilerplate.
    """
    keys, counts = vector.keys[: vector.sizes[0]], vector.counts
    for first in range(len(keys)):
        phrases, count = 0, counts[first]
        if keys[first] & 3 == PHRASE and 2 <= count <= NEW:
            for place in range(len(keys)):
                phrases += (keys[place] & 3 == PHRASE) & (counts[place] == count)
            if phrases >= max(TOGETHER * (1 + (count < TOGETHER)), vector.sizes[1] // 12):
                return True
    return False


@tight_kernel
def is_flooding(terms: SparseRows, row: int, vector: Vector, share: float) -> bool:
    """Whether it has more recent near-copies than `share`, that of its likeliest label, can explain.

    Self-training holds each label to its share, so it would spread them over all the labels.
    """
    key = _telling_phrase(vector)
    if not key:
        return False
    copies = 0
    for other in terms.columns[terms.starts[max(row - WINDOW, 0)] : terms.starts[row]]:
        copies += other == key
    return copies > SLACK + EXCESS * share * WINDOW


@tight_kernel
def _telling_phrase(vector: Vector) -> int:
    """One at the lower quartile of frequency, so a few words may vary. It is 0 if that is rare."""
    limit = RARE
    while True:
        phrases = within = 0
        for place in range(vector.sizes[1]):
            is_phrase = vector.keys[place] & 3 == PHRASE
            phrases += is_phrase
            within += is_phrase & (vector.counts[place] <= limit)
        if 4 * within >= phrases:
            break
        limit *= 2
    key, most = 0, float(RARE)
    for place in range(vector.sizes[0] if limit > RARE else 0):
        if vector.keys[place] & 3 == PHRASE and most < vector.counts[place] <= limit:
            key, most = vector.keys[place], vector.counts[place]
    return key
