"""How often each leaf holds, and with which others."""

from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import stored
from stream_xml._arrays.types import Floats, Ints
from stream_xml.ensemble._kernels import weigh_company
from stream_xml.scorers.corpus import Corpus, named_leaves
from stream_xml.scorers.inverted import top_of
from stream_xml.scorers.scratch import borrowed_zeros
from stream_xml.scorers.sparse import even_rows, keep_entries, stacked, take_rows, transposed
from stream_xml.scorers.stored import stored_rows
from stream_xml.scorers.threads import cut

_PARTNERS = 32  # that are kept of a leaf
_BLOCK = 1 << 16  # nodes


class Cooccurrence(NamedTuple):
    counts: Floats  # by node: its examples
    rarities: Floats  # by node: the logarithm of its share of all examples
    together: SparseRows  # by node: its commonest partners, and how many examples it shares with each

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        (owners, leaves), nodes = named_leaves(corpus), len(corpus.shares)
        teaches = corpus.weights[owners] > 0
        owners, leaves = owners[teaches], leaves[teaches]
        starts = np.searchsorted(owners, np.arange(len(corpus.weights) + 1))
        by_document = SparseRows(starts, leaves.astype(np.int32), np.ones(len(leaves), np.float32))
        by_leaf, blocks = transposed(by_document, nodes), []
        for block in cut(nodes, nodes // _BLOCK + 1):
            own = np.array(block)
            partners, shared = top_of(take_rows(by_leaf, own), by_document, nodes, 1e30, _PARTNERS + 1)
            is_partner = (shared > 0) & (partners != own[:, None])
            blocks.append(keep_entries(even_rows(partners, shared), is_partner.ravel()))
        return cls._of_counts(np.diff(by_leaf.starts).astype(np.float32), stacked(blocks))

    def describe(self, leaves: Ints, chances: Floats) -> Floats:
        """By document and candidate: its rarity, and how much the other candidates speak for it."""
        leaves = leaves * (leaves < len(self.counts))  # a newer leaf has no examples, like the root
        company = np.zeros((*leaves.shape, 4), np.float32)
        weigh_company(self.together, self.counts, leaves, chances, borrowed_zeros(len(self.counts)), company)
        return np.dstack([self.rarities[leaves], np.sqrt(company)])

    def to_part(self) -> Part:
        return {"counts": self.counts, "together": self.together._asdict()}

    @classmethod
    def from_part(cls, part: Part) -> Self:
        counts = stored(part, "counts", np.zeros(1, np.float32), below=np.inf)
        together = stored_rows(part.get("together"), len(counts), len(counts))
        return cls._of_counts(counts, together._replace(values=np.abs(together.values)))

    @classmethod
    def _of_counts(cls, counts: Floats, together: SparseRows) -> Self:
        return cls(counts, np.log((counts + 0.5) / (counts.sum() + 1)), together)
