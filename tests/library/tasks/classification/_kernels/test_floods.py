import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml.features._kernels.hashing import PHRASE, WORD
from stream_xml.features._kernels.idf import Vector
from stream_xml.tasks.classification._kernels import floods


def twins(earlier, vector, share):
    is_phrase = vector.keys & 3 == PHRASE
    keys, counts = vector.keys[is_phrase], vector.counts[is_phrase]
    together = np.bincount(counts.astype(int), minlength=3)[2 : floods.NEW + 1]
    has_passage = together.max() >= 12 or together[4:].max(initial=0) >= 6
    limit = next(own for own in floods.RARE * 2 ** np.arange(20) if np.mean(counts <= own) >= 0.25)
    copies = (earlier[-floods.WINDOW :] == keys[np.argmax(counts * (counts <= limit))]).sum()
    return has_passage, limit > floods.RARE and copies > floods.SLACK + floods.EXCESS * share * floods.WINDOW


def test_the_kernels_agree_with_their_twins():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(200):
        keys = (np.arange(1, 61) << 2 | rng.choice([PHRASE, PHRASE, WORD], 60)).astype(np.int32)
        counts = rng.choice(rng.choice([1, 2, 5, 32, 33, 70, 200, 900], 4), 60).astype(np.float32)
        vector, share = Vector(keys, counts, counts, np.array([60, 60])), rng.random() / 10
        earlier = rng.choice(keys, (300, 5))
        terms = SparseRows(np.arange(301) * 5, earlier.ravel(), np.ones(1500, np.float32))
        found = floods.has_new_passage(vector), floods.is_flooding(terms, 300, vector, share)
        assert found == twins(earlier, vector, share)
        seen.add(found)
    assert seen >= {(False, False), (False, True), (True, False)}
