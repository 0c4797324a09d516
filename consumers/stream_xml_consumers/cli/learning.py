"""Flags and steps shared by the commands that learn from files."""

from __future__ import annotations

import argparse
import os
import shlex
from typing import TYPE_CHECKING, Any, Literal

from stream_xml.errors import UsageError
from stream_xml.settings import REGULARIZERS, SCORERS, TASKS, Settings, encoder_name
from stream_xml_consumers.cli.flags import add_complete_argument
from stream_xml_consumers.cli.inputs import refuse_new_features, taken_in
from stream_xml_consumers.terminal import progress, say

if TYPE_CHECKING:
    from stream_xml.labels.prior import Prior
    from stream_xml.labels.taxonomy import Taxonomy
    from stream_xml.learner.learner import Learner
    from stream_xml.learner.model import Model
    from stream_xml_consumers.files.intake import Intake
    from stream_xml_consumers.files.row_notes import RowNotes
    from stream_xml_consumers.files.trial import Trial

_SETTINGS = ("task", "seed", "replay", "regularizers", "scorer", "encoder", "distill", "quarantine")


def add_learning_arguments(parser: argparse.ArgumentParser, title: str = "learning") -> None:
    defaults = Settings()
    group = parser.add_argument_group(title)
    group.add_argument(
        "--task",
        choices=TASKS,
        help="one label for a document, several, or a tag for each token (default: inferred from the data)",
    )
    group.add_argument(
        "--taxonomy", metavar="FILE", help="the tree of labels, as lines such as: Billing > Refund"
    )
    group.add_argument(
        "--prior", metavar="FILE", help="a JSON object with each label's share of the documents"
    )
    group.add_argument(
        "--seed",
        type=int,
        metavar="N",
        help=f"fixes the shuffle and every other random choice (default: {defaults.seed})",
    )
    group.add_argument(
        "--replay",
        type=int,
        metavar="N",
        help=f"how many earlier documents may be learned again for each new event; 0 makes a single pass "
        f"(default: {defaults.replay})",
    )
    group.add_argument(
        "--regularizers",
        type=lambda text: () if text == "none" else tuple(name.strip() for name in text.split(",")),
        metavar="LIST",
        help="how to learn from missing labels: none, or some of ldr (label distribution), er (entropy) "
        "and lcr (label correlation), with commas between them (default: all)",
    )
    group.add_argument(
        "--scorer",
        choices=SCORERS,
        help="auto (the default) blends the scorers that help, and linear is the online learner with no "
        "rebuild. Any other name gives that scorer alone",
    )
    group.add_argument(
        "--encoder",
        type=encoder_name,
        metavar="MODEL",
        help="a sentence model, which knows what words mean. auto downloads a small one for English (90 MB). "
        "Or give the folder or the Hugging Face id of one in ONNX (default: none)",
    )
    group.add_argument(
        "--distill",
        action="store_true",
        default=None,
        help="with --encoder: run it only on a sample of the documents, and fit a table of words that takes "
        "its place. That is far faster, and a little less accurate",
    )
    group.add_argument(
        "--quarantine",
        action=argparse.BooleanOptionalAction,
        help="whether to hold a run of answers that contradicts the model. The model keeps this choice "
        "(default: on)",
    )
    add_complete_argument(parser)  # it also bears on a test of a stored model


def use_one_blas_thread() -> None:
    """Before NumPy loads. Rebuilds have threads of their own, and BLAS's spin whenever a core is shared."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def chosen_settings(arguments: argparse.Namespace, base: Settings | None = None) -> Settings:
    from msgspec.structs import asdict

    return Settings(**{**asdict(base or Settings()), **given_settings(arguments)})


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    chosen: dict[str, Any] = {name: getattr(arguments, name) for name in _SETTINGS}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if "regularizers" in chosen and set(chosen["regularizers"]) <= set(REGULARIZERS):
        chosen["regularizers"] = tuple(name for name in REGULARIZERS if name in chosen["regularizers"])
    return chosen


def side_information(arguments: argparse.Namespace) -> tuple[Taxonomy | None, Prior | None]:
    from stream_xml.readers.prior import read_prior
    from stream_xml.readers.taxonomy import read_taxonomy

    taxonomy = read_taxonomy(arguments.taxonomy, arguments.encoding) if arguments.taxonomy else None
    return taxonomy, read_prior(arguments.prior, arguments.encoding) if arguments.prior else None


def settings_for_new_model(
    arguments: argparse.Namespace, intake: Intake, taxonomy: Taxonomy | None
) -> Settings:
    if arguments.task is None:
        arguments.task, reason = intake.scan.task(taxonomy)
        say(f"Task: {arguments.task}, because {reason}. (--task chooses another.)")
    if arguments.task == "multi" and not intake.scan.has_a_no:
        say("A label that a row leaves out counts as unknown. If rows list all their labels, add --complete.")
    settings = chosen_settings(arguments, Settings(layouts=intake.layouts))
    if settings.encoder:
        from stream_xml.features.encoder import Encoder

        Encoder.named(settings.encoder)  # now, so that its download has the terminal to itself
    return settings


def trial_of(
    paths: list[str],
    arguments: argparse.Namespace,
    labels: Literal["needed", "wanted"],
    notes: RowNotes | None = None,
    *,
    only_verified: bool = False,
) -> Trial:
    from stream_xml_consumers.files.trial import Trial

    seed = chosen_settings(arguments).seed
    taxonomy, prior = side_information(arguments)
    with taken_in(paths, arguments, taxonomy, seed, labels, notes=notes) as intake:
        taxonomy = taxonomy or intake.taxonomy()
        intake.check_prior(prior, taxonomy)
        settings = settings_for_new_model(arguments, intake, taxonomy)
        return Trial.of(intake, settings, taxonomy, prior, only_verified=only_verified)


def refuse_learning_arguments(arguments: argparse.Namespace, model: Model) -> None:
    for name in (*_SETTINGS, "taxonomy", "prior"):
        if getattr(arguments, name) not in (None, getattr(model.settings, name, None)):
            raise UsageError(f"--{name} is for learning, and cannot change the model that --model names.")
    refuse_new_features(arguments, model)


def rebuild(learner: Learner) -> None:
    learner.calibrate()
    if not learner.rebuilds:
        return
    learner.trainer.compact()
    try:
        with progress("Rebuilding", "documents") as update:
            update(learner.retained, None)
            rebuilt = learner.rebuild()
    except MemoryError:
        say("warning: the rebuild ran out of memory. The model is saved without it.")
        return
    learner.adopt(rebuilt)
    if rebuilt.report.verdict != "skipped":
        say(str(rebuilt.report))


def report_held_answers(learner: Learner, store: str) -> None:
    if held := learner.held_answers():
        flags = f"--status held --model {shlex.quote(store)}"
        say(
            f"warning: the model holds {held:,} answer{'s' * (held > 1)} that it has not learned, from a run "
            "that contradicts what is well established.",
        )
        say(f"  To see them:   stream-xml answers list {flags}")
        say(f"  To learn them: stream-xml answers restore {flags}")
