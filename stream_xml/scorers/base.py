"""The interface of a scorer."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml.features.extract import Documents
from stream_xml.scorers.corpus import Corpus


class Ranking(NamedTuple):
    """One row for each document, best first. A short row is padded with the root, at probability 0."""

    leaves: Ints  # node ids
    probabilities: Floats

    def best(self, top: int) -> "Ranking":
        return Ranking(self.leaves[:, :top], self.probabilities[:, :top])


class Scorer(ABC):
    starts_warm: ClassVar[bool] = False  # whether `build` has a use for `previous`
    has_tasks: ClassVar[bool] = False  # whether most of `build` goes through `map_tasks`

    @classmethod
    @abstractmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Whether `--scorer auto` should try it on this corpus. One that is named is always built."""

    @classmethod
    @abstractmethod
    def build(cls, corpus: Corpus, seed: int, threads: int, previous: Self | None) -> Self:
        """`previous` may serve as a warm start, and must not be changed. It may have had another taxonomy."""

    @abstractmethod
    def rank(self, documents: Documents, top: int) -> Ranking:
        """The `top` likeliest leaves. A document's row does not depend on the other documents."""

    def describe(self, documents: Documents, candidates: Ints) -> Floats:
        """Further numbers for the reranker, by document and candidate. No document's labels may sway them."""
        return np.zeros((*candidates.shape, 0), np.float32)

    def learn(self, corpus: Corpus) -> bool:
        """Learns from a few more labelled documents without a rebuild. Returns False if it cannot."""
        return False

    @classmethod
    def learns(cls) -> bool:
        return cls.learn is not Scorer.learn

    @classmethod
    def erased(cls, part: Part, keys: Longs, examples: Longs) -> Part:
        """Its part without some deleted documents, or that very part if it holds nothing of them.

        `keys` are the features that only they had, and `examples` has a node for each of their labels.
        Every scorer finds its columns by their keys, and no feature has a negative one.
        """
        is_erased = np.isin(part["keys"], keys)
        return {**part, "keys": np.where(is_erased, np.int32(-1), part["keys"])} if is_erased.any() else part

    @abstractmethod
    def to_part(self) -> Part:
        """It must share no array that `learn` changes. Its "keys" are those of the features that it knows."""

    @classmethod
    @abstractmethod
    def from_part(cls, part: Part) -> Self:
        """The part's arrays may be read-only."""
