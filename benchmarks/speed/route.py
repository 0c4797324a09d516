"""What each tool does in the speed benchmark: from raw texts in memory to ranked labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

TOP = 5
Labels = list[str]  # empty for a document without any


class Setting(NamedTuple):
    labels: list[str]
    is_multi: bool
    scratch: Path
    seed: int


class Route(ABC):
    """One way to use a tool. Only `learn` and `predict` are timed."""

    most: ClassVar[int | None] = None  # documents, for a route too slow for all of them

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.numbers = {label: number for number, label in enumerate(setting.labels)}

    @abstractmethod
    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None: ...

    def fixed_cost(self, texts: Sequence[str], labels: Sequence[Labels]) -> tuple[int, float]:
        """A count of documents and the seconds that they take, which are to be left out of `learn`'s."""
        return 0, 0.0

    def load(self) -> None:  # noqa: B027
        """Whatever starting a predictor takes."""

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> Any:
        """In the tool's own form."""

    @abstractmethod
    def firsts(self, predictions: Any) -> list[str | None]:
        """Each document's best label."""
