"""What the page's routes take and give, beyond the library's own types."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from stream_xml.labelling.cards import Card
from stream_xml.labelling.quality import Automation, Estimate, WeakLabel
from stream_xml.labels.changes import Change
from stream_xml_consumers.files.revising import Action
from stream_xml_consumers.page.jobs import Format
from stream_xml_consumers.page.updating import Point

_Person = Annotated[
    str, Meta(min_length=1, max_length=100, description="The source of the person's answers.")
]
_Ids = Annotated[list[str], Meta(max_length=2000)]
_Words = Annotated[str, Meta(max_length=1000)]
_Precision = Annotated[float, Meta(ge=0.5, lt=1)]
_Some = Annotated[int, Meta(ge=1, le=100)]
_Place = Annotated[int, Meta(ge=0)]


class _Asked(Struct, forbid_unknown_fields=True):
    pass


class Overview(Struct):
    """`store` tells one model from another that is later served at the same address."""

    store: str
    name: str
    task: str
    documents: int
    labelled: int
    labels: int
    has_closed_labels: bool
    files: list[str]
    time: float  # in epoch seconds, by which a client can date the answers that it has to keep for a while


class QuestionsRequest(_Asked):
    """`keep` and `skip` are ids: of the questions that are in hand, and of those that are not wanted."""

    source: _Person
    count: _Some = 5
    keep: _Ids = []
    skip: _Ids = []
    random: bool = False


class Questions(Struct):
    documents: list[Card]


class BatchRequest(_Asked):
    """Give one of `label`, `search` and `group`, or else the model chooses a label."""

    source: _Person
    label: str | None = None
    search: _Words | None = None
    group: _Place | None = None
    count: _Some = 20
    skip: _Ids = []


class TaxonomyQuery(_Asked):
    search: _Words | None = None
    under: str | None = None
    count: Annotated[int, Meta(ge=1, le=5000)] = 100


class ChangeRequest(_Asked):
    change: Change
    dry_run: bool = False


class UndoRequest(_Asked):
    """`change` is the last one, as GET /v1/taxonomy/undo words it, so that nobody else's is undone."""

    change: str


class Effects(Struct):
    effects: list[str]


class LastChange(Struct):
    change: str | None


class QualityQuery(_Asked):
    precision: _Precision = 0.95


class Assessment(Struct):
    """While it `is_updating`, the figures may lack the last answers."""

    judged: int
    accuracy: Estimate | None
    automation: Automation
    curve: list[Point]
    weak_labels: list[WeakLabel]
    is_updating: bool


class AnswersChange(_Asked):
    """It takes the answers with these `arrivals`, or else those of the `source` that have the `status`."""

    action: Action
    arrivals: Annotated[list[int], Meta(max_length=10_000)] = []
    source: str | None = None
    status: Literal["counts", "held", "undone"] = "counts"


class Changed(Struct):
    answers: int


class TaggingRequest(_Asked):
    """`file` is a place in the overview's `files`. Without it, the retained documents are tagged."""

    file: _Place | None = None
    format: Format = "csv"
    precision: _Precision | None = None


class Progress(Struct):
    state: Literal["idle", "running", "done", "failed"]
    error: str | None


class Suspect(Struct):
    document: Card
    labels: list[str]
    suggested: list[str]
    score: float
    why: str


class Suspects(Progress):
    suspects: list[Suspect]


class Group(Struct):
    group: int
    words: list[str]
    documents: int  # that still lack a label


class Groups(Progress):
    groups: list[Group]
