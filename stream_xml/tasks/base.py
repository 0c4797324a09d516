"""What a task provides. The learner does everything that tasks share, and calls only these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, ClassVar, NamedTuple, Protocol
from weakref import WeakMethod

from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Bools, Ints, Longs
from stream_xml.documents.answers import Answer, Entries
from stream_xml.documents.sought import Sought
from stream_xml.documents.store import DocumentStore
from stream_xml.documents.traces import Trace
from stream_xml.errors import EventError
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.features._kernels.idf import Vocabulary
from stream_xml.features.extract import Features
from stream_xml.features.featurizer import Featurizer
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Path, Taxonomy
from stream_xml.precision.calibration_set import CalibrationSet
from stream_xml.precision.cuts import Cuts
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.corpus import Corpus
from stream_xml.settings import Settings
from stream_xml.tasks._kernels import Screened
from stream_xml.tasks.judgements import Judged
from stream_xml.tasks.plan import Plan

Scores = Any  # a task's own arrays, from which its predictor decides


class EvidenceReader(Protocol):
    """Translates between an event's fields and the task's entries."""

    def merge(self, answers: Sequence[Answer], document: Event) -> Entries:
        """What is known after all the answers, oldest first."""

    def write(self, entries: Entries, document: Event) -> Event:
        """The document, with what is known as its own evidence."""

    def is_sound(self, answers: Set[Entries]) -> bool:
        """Whether kernels may be given these stored answers."""


class Targeting(Protocol):
    """How a predictor keeps to precision targets."""

    # Of a calibration set that is out of date, run when it is next read. A strong reference would be a cycle.
    renewal: WeakMethod[Callable[[], None]] | None

    @property
    def known(self) -> CalibrationSet: ...

    def rest_on(self, known: CalibrationSet) -> None: ...

    def cuts(self, request: Request, depth: int = 0) -> Cuts: ...


class Predictor(ABC):
    """The online model. A snapshot's `model/` parts hold it."""

    ranks_labels: ClassVar[bool]  # for a whole document. Explanations, reviews and rebuilds need that
    is_multi = False  # whether several of those labels may hold
    reader: EvidenceReader
    guarantee: Targeting | None = None  # None if a target is only a cut on its own probabilities

    @abstractmethod
    def __init__(self, settings: Settings, taxonomy: Taxonomy, part: Part | None = None) -> None: ...

    @property
    def goes_by_names(self) -> bool:
        """Whether the labels' names are all the evidence that it has had."""
        return False

    @abstractmethod
    def validate(
        self, events: Sequence[Event], request: Request
    ) -> tuple[list[Entries], dict[int, EventError]]:
        """The evidence that each fit event is conditioned on, if any is, and by place what is unfit."""

    @abstractmethod
    def vetter(self, settings: Settings) -> Callable[[Event], None]:
        """What raises EventError for each event in turn that a trainer would refuse. It changes nothing.

        It cannot tell whether feedback fits its document.
        """

    @abstractmethod
    def rank(self, features: Features, given: Sequence[Entries], request: Request) -> Scores: ...

    @abstractmethod
    def decide(
        self, events: Sequence[Event], scores: Scores, request: Request, version: str
    ) -> list[Prediction]: ...

    def explain(self, features: Features, prediction: Prediction) -> None:  # noqa: B027
        """Fills in the words that drove each of one document's ranked labels."""

    def tf_idf(self, features: Features) -> SparseRows:
        """Only a predictor that ranks labels keeps the frequencies that this needs."""
        raise NotImplementedError

    def has_learned(self, leaves: Longs) -> bool:
        """Whether any of them has had enough examples for its score to mean something."""
        raise NotImplementedError

    def assign(self, text: str) -> list[str] | None:
        """What a plain request would assign to one text, or None if `rank` must be asked."""
        return None

    @abstractmethod
    def feature_keys(self, features: Features) -> Longs:
        """The hashes of the documents' features, in any order."""

    def locator(self, trainer: Callable[[], Part]) -> Callable[[Longs], Longs]:
        """What turns such keys into those that `erase` takes. It may fetch the trainer's part for that."""
        return lambda keys: keys

    @abstractmethod
    def erase(self, traces: Sequence[Trace]) -> None:
        """Afterwards their features count as if they had never been seen."""

    @abstractmethod
    def to_part(self) -> Part: ...


class Adaptation(Protocol):
    """What a trainer can do about a drift."""

    def likeliest_leaves(self, newest: int) -> tuple[SparseRows, Longs, Ints] | None:
        """The terms, rows and likeliest leaves of the newest documents. None before the first label."""

    def count_unfamiliar(self) -> tuple[int, int]:
        """How many documents have ever been found unfamiliar, and how many were tested."""

    def boost_rate(self, recent: int) -> None:
        """Lengthens the steps, and lets replay revisit only so many recent documents."""

    def replay_all(self) -> None: ...

    def open_rows(self, newest: int) -> tuple[Longs, Bools]:
        """Of so many rows, those with no sure leaf, and whether each has no weight."""

    def examples(self, newest: int) -> dict[int, list[int]]:
        """By row: the leaves that are said to hold."""

    def first_guess(self, row: int) -> int:
        """The leaf that was predicted for it when it came."""

    def chance_of_same_label(self) -> float:
        """For two documents, by the labels' shares."""

    def reread(self, first: int, blocks: Iterable[Features]) -> None:
        """Gives all rows from `first` on other features."""

    def shift_prior(self, growth: Mapping[int, tuple[float, float]]) -> None:
        """Follows a change of some nodes' shares, each given as before and after."""

    def relabel(self, contradicted: Mapping[int, Sequence[int]], is_old: Bools) -> list[int]:
        """Unlearns leaves whose meaning has changed, and returns the old rows that no longer teach.

        Each leaf comes with the rows that it was predicted for since the change.
        """


class Screening(Protocol):
    """The tests that a trainer puts each new answer to, before it learns from it."""

    def recent(self) -> Screened:
        """The last few thousand answers, oldest first."""

    def states(self) -> Longs:
        """Only the states of those."""

    def mark(self, where: Bools, state: int) -> None:
        """Changes the state of some of those."""

    def lower(self, run: int) -> None:
        """Ends a run, so that its test starts afresh."""

    def exempt(self, nodes: Longs, until: int) -> None:
        """Lets the answers that name these nodes pass, up to an arrival."""

    def is_sorted(self) -> bool:
        """Whether the stream has lately been sorted by label."""

    def answered(self, number: int) -> float:
        """About how many of a source's last thousand answers there have been."""

    def reliabilities(self) -> dict[str | None, float]:
        """By source, once it has given enough: the estimated share of its recent answers that are right."""


class RebuildSource(Protocol):
    """What a rebuild needs of a trainer."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    def fingerprints(self, rows: Longs) -> Ints:
        """Equal for copies of a document."""

    def answered_rows(self) -> Longs:
        """Those whose evidence teaches."""

    def evidence(self, rows: Longs) -> Lists: ...

    def verified_evidence(self, rows: Longs, documents: DocumentStore) -> Lists:
        """Without what a language model has said. Only this may judge a prediction."""

    def may_have_met(self, source: str) -> bool:
        """If not, no answer is from it."""

    def corpus(self, rows: Longs, features: Features) -> Corpus:
        """Without the labels' names."""

    def discount(self, sought: Mapping[int, Sought]) -> None:
        """Takes those nodes' surplus examples out of the labels' shares, unless they are out already."""

    def guesses(self, rows: Longs) -> Ranking:
        """What the online model predicted for each, before it learned from it."""

    def note_published(self, plan: Plan, scores: Scores) -> None:
        """Keeps the blend's top label for each of the plan's documents, to judge it by later answers."""


class Vitals(NamedTuple):
    """A running classifier's state in a few numbers."""

    documents: int  # the recent ones, which `predicted` is over
    predicted: dict[int, float]  # by top branch: its share of the predictions
    expected: Callable[[int], float]  # a branch's share by the prior. Multi-label: its labels to a document
    losses: dict[str, tuple[float, float]]  # by term: a running sum in nats, and the documents in it
    correlation: float | None  # the mean multiplier of the pairs that were predicted lately
    is_positive_only: bool  # answers name what holds and deny nothing, so no prediction can be shown wrong


class Trainer(ABC):
    """Teaches a predictor. It keeps a row of arrays for each row of the document store."""

    @abstractmethod
    def __init__(self, predictor: Any, settings: Settings, taxonomy: Taxonomy) -> None: ...

    @property
    def adaptation(self) -> Adaptation | None:
        """None if a drift can only be reported."""
        return None

    @property
    def screening(self) -> Screening | None:
        """None if every answer is learned as it comes."""
        return None

    @property
    def rebuild_source(self) -> RebuildSource | None:
        """None if the online model is all that the task has."""
        return None

    @abstractmethod
    def configure(self, settings: Settings, prior: Prior | None, featurizer: Featurizer) -> None:
        """Called before the first plan, and whenever one of them changes."""

    @abstractmethod
    def read(self, event: Event, document: Event) -> Entries:
        """What `event` says of `document`, which is the event itself unless it is feedback.

        Adds new labels to the taxonomy. Raises EventError, having changed nothing, if either is unfit.
        """

    def read_known(self, document: Event) -> Entries | None:
        """What a document says of itself, if reading that changes nothing and cannot fail."""
        return None

    def new_paths(self, event: Event) -> list[Path]:
        """The event's new labels that change the tree's shape, which no planned step may still rely on."""
        return []

    @abstractmethod
    def run(self, plan: Plan, features: Features, request: Request | None) -> tuple[Scores, Judged | None]:
        """Takes the plan's steps. Given a request, it scores each new document before it learns from it.

        A task judges its predictions either here or in `judge`.
        """

    def judge(self, answers: Sequence[Answer], rows: Longs, serials: Longs) -> Judged | None:
        """Judges the earlier predictions for some rows by new answers, which `run` has learned."""
        return None

    def meet_labels(self) -> None:  # noqa: B027
        """Readies the predictor for labels that no step has brought."""

    def compact(self) -> None:  # noqa: B027
        """Rounds the weights of a large model, so that it takes less room in a store."""

    def inherit_trust(self, other: Any) -> None:  # noqa: B027
        """Before its first plan, takes over what another trainer has found out about the sources."""

    def reset_trust(self, sources: Set[str | None]) -> None:  # noqa: B027
        """Treats these sources as new."""

    def vitals(self) -> Vitals | None:
        return None

    @abstractmethod
    def newest_terms(self, documents: Sequence[Event]) -> tuple[SparseRows, int]:
        """The terms of the documents that were run last, and the row of the first among them."""

    @abstractmethod
    def groups(self) -> Longs:
        """By row: -1 if unlabelled, else its rarest label. The largest groups are thinned first."""

    @abstractmethod
    def keep(self, rows: Longs) -> None:
        """Evicts the other rows, and numbers these from 0."""

    @abstractmethod
    def to_part(self) -> Part:
        """Without the documents' content, so that a dropped document leaves the store."""

    @abstractmethod
    def restore(self, part: Part, documents: Iterable[Features], nodes: int) -> None:
        """`documents` gives every row, in blocks. An empty row has an event with no content.

        `nodes` is how many the predictor was saved with: fewer than the taxonomy's, after a rollback.
        """
