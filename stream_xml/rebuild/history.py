"""What rebuilds have come to, as a snapshot keeps it."""

from typing import Literal, NamedTuple, get_args

from msgspec import Struct

Verdict = Literal["accepted", "rejected", "unjudged", "skipped"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_LONGEST_REST = 8  # rebuilds


class Figures(Struct, frozen=True):
    accuracy: float  # of the best label
    loss: float  # the negative log likelihood of a document's labels

    def __str__(self) -> str:
        return f"{self.accuracy:.1%} (loss {self.loss:.3f})"


class Report(Struct, frozen=True):
    """Prints as one line, for the log."""

    verdict: Verdict
    documents: int
    weights: dict[str, float] = {}  # of the members that now serve; "linear" is the online learner
    dropped: list[str] = []  # built, and of no help
    labels: int = 0  # that it was judged on
    online: Figures | None = None
    blended: Figures | None = None
    reranked: bool = False

    def __str__(self) -> str:
        start = f"Rebuilt from {self.documents:,} documents"
        blend = " + ".join(f"{weight:.2f} {name}" for name, weight in self.weights.items())
        blend += ", reranked" * self.reranked
        if self.verdict == "skipped":
            return f"Nothing is worth rebuilding from {self.documents:,} documents."
        if self.verdict == "rejected":
            return (
                f"{start}, but {' and '.join(self.dropped)} did not help on {self.labels:,} unseen labels. "
                "The online learner predicts alone."
            )
        if self.online is None or self.blended is None:
            return f"{start}. There are too few labels to judge it, so the blend is fixed: {blend}."
        return (
            f"{start}: {blend}. On {self.labels:,} unseen labels it scored {self.blended}; "
            f"the online learner alone, {self.online}."
        )


class Progress(NamedTuple):
    """How far the learner had come when a rebuild began."""

    labels: int
    serial: int  # of the newest document
    requests: int


class History(Struct):
    labels: int = 0  # documents and feedback that have brought evidence
    labels_rebuilt: int = 0  # of those, how many the last rebuild had
    serial: int = 0  # of the newest document that it had
    requests: int = 0  # for a rebuild, whatever the schedule says
    requests_met: int = 0
    verdicts: dict[str, int] = {}
    failures: dict[str, int] = {}  # by scorer: how many times in a row it was of no help
    rests: dict[str, int] = {}  # by scorer: how many more rebuilds go without it
    resent: list[int] = []  # the newest documents that came again: scorers may know their labels already

    @property
    def is_wanted(self) -> bool:
        """A request that comes while a rebuild runs is not met by that one."""
        return self.requests > self.requests_met

    def ask(self) -> None:
        """For a rebuild at once, in which every scorer has a new chance."""
        self.requests, self.rests = self.requests + 1, {}

    def record(self, report: Report, progress: Progress) -> None:
        """A scorer that does not help sits out no rebuild the first time, then 1, 3, 7 and 8."""
        self.labels_rebuilt, self.serial, self.requests_met = progress
        self.verdicts[report.verdict] = self.verdicts.get(report.verdict, 0) + 1
        self.rests = {name: left - 1 for name, left in self.rests.items() if left > 1}
        for name in report.weights:
            self.failures.pop(name, None)
        for name in report.dropped:
            if (failures := self.failures.get(name, 0)) and not self.is_wanted:
                self.rests[name] = min(2**failures - 1, _LONGEST_REST)
            self.failures[name] = failures + 1
