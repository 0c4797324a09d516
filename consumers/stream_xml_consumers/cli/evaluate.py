"""Measure quality, and how much can be tagged automatically.

With --model, that model is tested on the file. Without it, the file is split into five parts, and each is
tested by a model that learns from the other four. Nothing is stored.

examples:
  stream-xml evaluate tickets.csv --report report.html
  stream-xml evaluate test.jsonl --model model --json
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_xml.errors import UsageError
from stream_xml_consumers.cli.flags import add_precision_arguments
from stream_xml_consumers.cli.inputs import EVENTS_HELP, add_file_arguments, open_events
from stream_xml_consumers.cli.learning import (
    add_learning_arguments,
    refuse_learning_arguments,
    trial_of,
    use_one_blas_thread,
)
from stream_xml_consumers.cli.stored import add_model_argument, open_store, restore
from stream_xml_consumers.terminal import progress, say

if TYPE_CHECKING:
    from stream_xml.learner.model import Model
    from stream_xml.snapshots import Snapshot
    from stream_xml_consumers.report.summary import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", metavar="EVENTS", help=EVENTS_HELP)
    add_model_argument(parser, required=False)
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")
    parser.add_argument(
        "--report", metavar="FILE.html", type=Path, help="also write a web page with the details"
    )
    parser.add_argument(
        "--group-column",
        metavar="NAME",
        help="keep rows with the same value in it, such as a product or a customer, in one part. "
        "Near-duplicates always are",
    )
    add_precision_arguments(parser, "measure what predict does with this target, such as 0.95")
    parser.add_argument(
        "--conditioned",
        action="store_true",
        help="tell the model each document's top-level branch, and judge only what it adds",
    )
    add_learning_arguments(parser, "learning, without --model")
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    use_one_blas_thread()
    report = arguments.report
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise UsageError(f"--report needs a file in a folder that exists, not {report}.")
    if report and report.resolve() == Path(arguments.events).resolve():
        raise UsageError(f"--report would overwrite {arguments.events}.")
    if arguments.group_column and arguments.model:
        raise UsageError("--group-column says how to split the file, and with --model it is not split.")
    result = _measure(arguments)

    from stream_xml_consumers.report.page import render
    from stream_xml_consumers.report.summary import as_json, as_text

    print(json.dumps(as_json(result)) if arguments.json else as_text(result))
    if report:
        report.write_text(render(result), "utf-8", errors="replace")
        say(f"Wrote {report}.")


def _measure(arguments: argparse.Namespace) -> Result:
    from stream_xml.evaluation.documents import training_record
    from stream_xml.events.predictions import Request
    from stream_xml_consumers.core.restoring import model_of
    from stream_xml_consumers.files.bad_rows import BadRows
    from stream_xml_consumers.files.row_notes import RowNotes
    from stream_xml_consumers.report.measuring import measure_file, measure_model

    name = "standard input" if arguments.events == "-" else Path(arguments.events).name
    request = Request(
        precision=arguments.precision,
        label_precision=dict(arguments.label_precision),
        conditioned=arguments.conditioned,
    )
    in_depth = arguments.report is not None
    if arguments.model is None:
        notes = RowNotes(arguments.group_column)
        trial = trial_of([arguments.events], arguments, "needed", notes, only_verified=True)
        with progress("Learning and testing") as trial.on_progress:
            return measure_file(trial, name, request, in_depth=in_depth)

    def opened(snapshot: Snapshot) -> tuple[Model, Any]:
        model = model_of(snapshot)
        return model, training_record(snapshot.parts, model.settings.task)

    model, learned = restore(open_store(arguments.model), opened)
    refuse_learning_arguments(arguments, model)
    with (
        open_events(arguments.events, arguments, "needed", model.taxonomy, model.settings.layouts) as file,
        progress("Testing", "documents") as update,
    ):
        bad_rows = BadRows(skip=arguments.skip_bad)
        return measure_model(
            file,
            name,
            model,
            learned,
            bad_rows,
            update,
            request,
            complete=arguments.complete,
            in_depth=in_depth,
        )
