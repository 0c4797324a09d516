"""List the documents most worth labelling, each with the cheapest useful question.

The documents are those of EVENTS, or else those that the model has retained. Without --model, one is learned
from EVENTS first, and not stored.

example:
  stream-xml review --model model --format csv > questions.csv
  (fill in the "answer" column)
  stream-xml train questions.csv --model model
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from stream_xml.errors import UsageError
from stream_xml_consumers.cli.flags import add_format_argument, positive
from stream_xml_consumers.cli.inputs import EVENTS_HELP, add_file_arguments, taken_in
from stream_xml_consumers.cli.learning import (
    add_learning_arguments,
    refuse_learning_arguments,
    trial_of,
    use_one_blas_thread,
)
from stream_xml_consumers.cli.stored import add_model_argument, load_learner, load_model
from stream_xml_consumers.terminal import progress, say, write_data

if TYPE_CHECKING:
    from stream_xml.events.types import Event
    from stream_xml.learner.model import Model
    from stream_xml.settings import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", metavar="EVENTS", help=EVENTS_HELP)
    add_model_argument(parser, required=False)
    parser.add_argument(
        "--count", type=positive, default=50, metavar="N", help="how many questions to ask (default: 50)"
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="LABEL",
        help="ask about the documents that seem to belong to this branch or label. It may be repeated",
    )
    parser.add_argument(
        "--audit",
        action="store_true",
        help="draw the documents at random, so that the answers measure precision",
    )
    add_format_argument(parser, "a sheet that train and send read back", ("csv", "xlsx"))
    add_learning_arguments(parser, "learning, without --model")
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    use_one_blas_thread()
    if not arguments.events and not arguments.model:
        raise UsageError("review needs EVENTS, --model, or both. See `stream-xml review --help`.")
    model, documents = _from_files(arguments) if arguments.events else _from_store(arguments)

    from stream_xml.evaluation.questions import audit_sample, questions
    from stream_xml.events.predictions import Request
    from stream_xml_consumers.files.questions import write_json, write_sheet

    model.check(Request(only=tuple(arguments.only)), "--")

    # A seed that moves with the evidence lets each round look at other documents.
    seed = model.settings.seed + sum(event.has_evidence for event in documents)
    asked = (audit_sample if arguments.audit else questions)(
        model, documents, arguments.count, seed, arguments.only
    )
    if arguments.format == "json":
        write_json(write_data, asked)
    else:
        write_sheet(write_data, arguments.format, asked, model)
    if not asked:
        which = " that may belong there" * bool(arguments.only)
        say(f"There is nothing to ask: every document{which} is fully labelled.")


def _from_store(arguments: argparse.Namespace) -> tuple[Model, list[Event]]:
    from stream_xml.evaluation.documents import known_documents

    learner = load_learner(arguments.model)
    _check_task(learner.model.settings.task)
    refuse_learning_arguments(arguments, learner.model)
    return learner.model, known_documents(learner, only_verified=arguments.audit)


def _from_files(arguments: argparse.Namespace) -> tuple[Model, list[Event]]:
    from stream_xml_consumers.files.trial import Trial

    if arguments.model is None:
        trial = trial_of(arguments.events, arguments, "wanted", only_verified=arguments.audit)
        _check_task(trial.settings.task)
        with progress("Learning") as trial.on_progress:
            return trial.learn(trial.documents, rebuild=False), trial.documents
    model = load_model(arguments.model)
    _check_task(model.settings.task)
    refuse_learning_arguments(arguments, model)
    with taken_in(
        arguments.events,
        arguments,
        model.taxonomy,
        model.settings.seed,
        "wanted",
        layouts=model.settings.layouts,
    ) as intake:
        trial = Trial.of(intake, model.settings, model.taxonomy, None, only_verified=arguments.audit)
        return model, trial.documents


def _check_task(task: Task) -> None:
    from stream_xml.tasks.registry import ranks_labels

    if not ranks_labels(task):
        raise UsageError("review works on single-label and multi-label models, not on sequences.")
