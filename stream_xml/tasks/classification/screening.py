"""Keeps the state of the tests that each new answer must pass before it is learned."""

from collections.abc import Iterable, Mapping
from zlib import crc32

import msgspec
import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import COUNTS, require, stored_like
from stream_xml._arrays.types import Bools, Longs
from stream_xml.documents.answers import is_llm
from stream_xml.tasks._kernels import Screened
from stream_xml.tasks.classification._kernels.bursts import LABELS, empty_bursts
from stream_xml.tasks.classification._kernels.claims import Guess
from stream_xml.tasks.classification._kernels.screening import BURSTS, KEPT, TESTS, Screen, is_sorted
from stream_xml.tasks.classification._kernels.trust import ENOUGH, SOURCES, Trust, reliability
from stream_xml.tasks.classification.replay import GUESSES

_SAVED = ("nats", "onsets", "is_raised", "usual", "exempt_until", "total")


class _Numbers(dict[str | None, int]):
    """Numbers each source as it first comes."""

    def __missing__(self, source: str | None) -> int:
        if len(self) == SOURCES:
            return 1 + crc32((source or "").encode()) % (SOURCES - 1)
        return self.setdefault(source, len(self))


class Screening:
    def __init__(self, part: Part | None = None) -> None:
        self.numbers = _Numbers({None: 0})
        self.screen = Screen(
            nats=np.zeros(TESTS),
            onsets=np.zeros(TESTS, np.int64),
            is_raised=np.zeros(TESTS, np.bool_),
            usual=np.zeros((BURSTS + 1, 2)),
            exempt_until=np.zeros(LABELS, np.int64),
            bursts=empty_bursts(),
            trust=Trust(np.zeros((SOURCES, 3)), np.ones(SOURCES, np.float32), np.zeros(SOURCES, np.bool_)),
            guess=Guess(np.zeros(GUESSES, np.int32), np.zeros(GUESSES, np.float32)),
            kept=Screened._make(np.zeros(KEPT, np.int64) for _ in Screened._fields),
            total=np.zeros(1, np.int64),
        )
        self.screen.usual[LABELS:] = [[10, 100], [20, 100], [0, 100]]  # until the stream shows its own
        if part:
            self._restore(part)

    def overrule(self, source_weights: Mapping[str, float]) -> None:
        self.screen.trust.is_overruled[:] = False
        self.screen.trust.is_overruled[[self.numbers[source or None] for source in source_weights]] = True

    def meet(self, sources: Iterable[str | None]) -> None:
        for source in sources:
            self.numbers[source]

    def llms(self) -> list[int]:
        return [number for source, number in self.numbers.items() if is_llm(source)]

    def recent(self) -> Screened:
        order = self._order()
        return Screened._make(column[order] for column in self.screen.kept)

    def states(self) -> Longs:
        states, total = self.screen.kept.states, int(self.screen.total[0])
        return np.concatenate([states[total % KEPT : total], states[: total % KEPT]])

    def mark(self, where: Bools, state: int) -> None:
        self.screen.kept.states[self._order()[where]] = state

    def exempt(self, nodes: Longs, until: int) -> None:
        self.screen.exempt_until[nodes % LABELS] = until

    def lower(self, run: int) -> None:
        tests = self.screen.is_raised & (self.screen.onsets == run)
        self.screen.nats[tests], self.screen.is_raised[tests] = 0, False

    def is_sorted(self) -> bool:
        return is_sorted(self.screen)

    def answered(self, number: int) -> float:
        return float(self.screen.trust.tallies[number].sum())

    def reliabilities(self) -> dict[str | None, float]:
        tallies = self.screen.trust.tallies
        return {
            name: reliability(tallies[number])
            for name, number in self.numbers.items()
            if tallies[number].sum() >= ENOUGH
        }

    def to_part(self) -> Part:
        return {**{name: array.copy() for name, array in self._arrays()}, "names": list(self.numbers)}

    def _arrays(self) -> Iterable[tuple[str, np.ndarray]]:
        return [
            *((name, getattr(self.screen, name)) for name in _SAVED),
            *((f"burst_{name}", array) for name, array in self.screen.bursts._asdict().items()),
            *self.screen.kept._asdict().items(),
            ("tallies", self.screen.trust.tallies),
            ("weights", self.screen.trust.weights),
        ]

    def _order(self) -> Longs:
        total = int(self.screen.total[0])
        return np.arange(max(total - KEPT, 0), total) % KEPT

    def _restore(self, part: Part) -> None:
        names = msgspec.convert(part["names"], list[str | None])
        self.numbers = _Numbers({name: number for number, name in enumerate(names)})
        require(0 < len(self.numbers) == len(names) <= SOURCES, "list of sources is not sound")
        for name, array in self._arrays():
            array[:] = stored_like(part, name, array, below=len(names) if name == "sources" else COUNTS)
        require(self.screen.trust.weights.all(), "sources have no weight")
