"""Everything that a user may choose about learning, as one validated value."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from stream_xml.errors import UsageError

Task = Literal["single", "multi", "sequence"]
Regularizer = Literal["ldr", "er", "lcr"]
Scorer = Literal["auto", "linear", "fastxml", "leml", "pte", "refit", "knn", "dismec", "names", "centroids"]
Reaction = Literal["respond", "report", "off"]

TASKS: tuple[Task, ...] = get_args(Task)
REGULARIZERS: tuple[Regularizer, ...] = get_args(Regularizer)
SCORERS: tuple[Scorer, ...] = get_args(Scorer)
_MAX_LAYOUTS = 8


class FeatureColumn(Struct, frozen=True, kw_only=True):
    """A column that a model reads beside the text."""

    name: str
    cuts: tuple[float, ...] | None = None  # near the quantiles of a number; None for a category
    decimal: str = "."  # the mark that its numbers were written with


class Levels(Struct, frozen=True, kw_only=True):
    """The columns in which a table writes a label, from coarse to fine."""

    names: tuple[str, ...] = ()
    skipped: int = 0  # top levels of the taxonomy that have no column
    has_paths: bool = False  # whether the last column's cells go on as paths


class Layout(Struct, frozen=True, kw_only=True):
    """The columns of a table that a model was trained with. None leaves a choice to the guess."""

    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # by the user's flags, so that no later guess adds them
    id: str | None = None
    answer: str | None = None
    separator: str | None = None
    levels: Levels = Levels()
    features: tuple[FeatureColumn, ...] = ()  # of this table and of all before it


def with_layout(layouts: Sequence[Layout], new: Layout | None) -> tuple[Layout, ...]:
    """The new one comes first, in place of any that has the same text."""
    others = [old for old in layouts if not new or old.text != new.text]
    return (new, *others)[:_MAX_LAYOUTS] if new else tuple(others)


def feature_columns(layouts: Sequence[Layout]) -> tuple[FeatureColumn, ...]:
    return layouts[0].features if layouts else ()


class EstimatorOptions(Struct, frozen=True, kw_only=True):
    """The parameters of a Python estimator that bear on no command."""

    precision: float | None = None
    label_precision: dict[str, float] | None = None
    text: str | None = "text"


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    task: Task = "single"
    seed: int = 0
    replay: int = 8  # at most this many revisits of retained documents for each new event
    regularizers: tuple[Regularizer, ...] = REGULARIZERS
    scorer: Scorer = "auto"
    drift: Reaction = "respond"
    quarantine: bool = True  # whether a run of answers that contradicts the model is held
    encoder: str | None = None  # a sentence model: "auto", its folder, or its id on the Hugging Face Hub
    distill: bool = False  # whether a table of terms, fitted to the sentence model, takes its place
    featurizer: int = 2  # a model keeps its own. 1 reads markup and quoted mail as words
    closed_labels: bool = False  # whether an unknown label is refused, instead of added
    max_labels: int = 2_000_000
    retained_documents: int = 200_000
    retained_megabytes: int = 1024
    feedback_wait: float = 600.0  # seconds that feedback waits for its document
    source_weights: dict[str, float] = {}  # 0 mutes a source; one left out weighs 1
    layouts: tuple[Layout, ...] = ()  # the newest first; `train` records them, and no user sets them
    estimator: EstimatorOptions = EstimatorOptions()  # `save` records them

    def __post_init__(self) -> None:
        _check_choice("task", self.task, TASKS)
        _check_choice("scorer", self.scorer, SCORERS)
        _check_choice("drift", self.drift, get_args(Reaction))
        if self.task == "sequence" and (self.scorer not in ("auto", "linear") or self.encoder):
            raise UsageError(
                'The task "sequence" has only the online learner: no other scorer, and no encoder.'
            )
        for regularizer in self.regularizers:
            _check_choice("regularizers", regularizer, REGULARIZERS)
        for name in (
            "seed",
            "replay",
            "featurizer",
            "max_labels",
            "retained_documents",
            "retained_megabytes",
        ):
            if type(value := getattr(self, name)) is not int:
                raise UsageError(f"{name} must be a whole number, not {value!r}.")
        _check_range("seed", self.seed, 0, 2**63 - 1)
        _check_range("replay", self.replay, 0, 1000)
        _check_range("featurizer", self.featurizer, 1, 2)
        _check_range("max_labels", self.max_labels, 1, 10_000_000)
        _check_range("retained_documents", self.retained_documents, 10, 100_000_000)
        _check_range("retained_megabytes", self.retained_megabytes, 1, 1_000_000)
        _check_range("feedback_wait", self.feedback_wait, 0, 30 * 86_400)
        for source, weight in self.source_weights.items():
            _check_range(f'the weight of source "{source}"', weight, 0, 1000)


def encoder_name(given: str) -> str:
    """A folder's is made absolute, so that a stored model finds it from anywhere."""
    return str(Path(given).absolute()) if given != "auto" and Path(given).is_dir() else given


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f'{name} cannot be "{value}". Choose from: {", ".join(choices)}.')


def _check_range(name: str, value: float, low: int, high: int) -> None:
    if not low <= value <= high:
        raise UsageError(f"{name} must be between {low:,} and {high:,}, not {value}.")
