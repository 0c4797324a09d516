"""Searches some of the clusters into which vectors have been sorted."""

import numpy as np

from stream_xml._arrays.topk import insert
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml._jit.compiler import tight_kernel


@tight_kernel
def search_clusters(
    queries: Floats, clusters: Ints, starts: Longs, vectors: Floats, best: Ints, scores: Floats
) -> None:
    """Each query's largest products with the vectors of its `clusters`. `scores` comes with a lower bound."""
    last = best.shape[1] - 1
    for row in range(len(queries) if last >= 0 else 0):
        offered = 0
        for probe in range(clusters.shape[1]):
            for item in range(starts[clusters[row, probe]], starts[clusters[row, probe] + 1]):
                score = np.float32(0)
                for k in range(queries.shape[1]):
                    score += queries[row, k] * vectors[np.uint64(item), k]
                if score > scores[row, last]:
                    insert(best, scores, row, offered, item, score)
                    offered += 1
