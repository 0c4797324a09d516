"""Predict labels for a file of documents, in input order. The model is not changed.

examples:
  stream-xml predict new.jsonl --model model > predictions.jsonl
  stream-xml predict tickets.csv --model model --precision 0.95 --format csv > tagged.csv
  stream-xml predict products.xlsx --model model --format xlsx > tagged.xlsx
  stream-xml predict s3://bucket/dataset --model model --output s3://bucket/tagged
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from typing import TYPE_CHECKING

from stream_xml.errors import UsageError
from stream_xml_consumers.cli.bulk import add_bulk_arguments, tag_in_bulk
from stream_xml_consumers.cli.flags import add_format_argument, add_precision_arguments, positive, showable
from stream_xml_consumers.cli.inputs import EVENTS_HELP, add_file_arguments, open_events, refuse_new_features
from stream_xml_consumers.cli.stored import add_model_argument, learner_behind, load_snapshot
from stream_xml_consumers.terminal import progress, say, write_data

if TYPE_CHECKING:
    from stream_xml.events.predictions import Request
    from stream_xml.learner.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", metavar="EVENTS", help=EVENTS_HELP)
    add_model_argument(parser)
    parser.add_argument(
        "--model-version", metavar="VERSION", help="a version that the store keeps (default: the newest)"
    )
    parser.add_argument(
        "--top-k", type=positive, default=5, metavar="K", help="how many labels to rank (default: 5)"
    )
    add_precision_arguments(
        parser, "keep to this share of right labels, such as 0.95. Where unsure, assign a branch or nothing"
    )
    parser.add_argument(
        "--explain", action="store_true", help="add the words that raised each label's score most"
    )
    parser.add_argument(
        "--conditioned",
        action="store_true",
        help="use the labels that a row has as a hint, and mark those that its text disputes",
    )
    for flag, meaning in ("--only", "keep to this branch or label"), ("--exclude", "leave this one out"):
        parser.add_argument(
            flag, action="append", default=[], metavar="LABEL", help=f"{meaning}. It may be repeated"
        )
    add_format_argument(
        parser, "your rows back, with more columns", ("csv", "xlsx", "parquet"), is_printed=False
    )
    parser.add_argument(
        "--fill",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="whether a sheet's blank labels are filled in, as they are by default. With --output none is",
    )
    add_bulk_arguments(parser)
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.output is None:
        _check_printing(arguments)
    snapshot, model = load_snapshot(arguments.model, arguments.model_version)

    from stream_xml.events.predictions import Request
    from stream_xml_consumers.files.bad_rows import BadRows
    from stream_xml_consumers.files.outputs import open_output
    from stream_xml_consumers.files.predictions import predicted_rows

    request = Request(
        top_k=arguments.top_k,
        precision=arguments.precision,
        label_precision=dict(arguments.label_precision),
        conditioned=arguments.conditioned,
        explain=arguments.explain,
        only=tuple(arguments.only),
        exclude=tuple(arguments.exclude),
    )
    model.check(request, "--")
    refuse_new_features(arguments, model)
    fills = arguments.fill and arguments.format != "json" and arguments.output is None
    _tell_support(model, request, fills=fills)
    if arguments.output is not None:
        tag_in_bulk(arguments, snapshot, model, request)
        return
    with (
        open_events(
            arguments.events,
            arguments,
            "wanted" if request.conditioned else "ignored",
            model.taxonomy,
            model.settings.layouts,
            every_row=True,
        ) as file,
        progress("Predicting", "documents", hidden=sys.stdout.isatty()) as update,
        open_output(
            write_data,
            arguments.format,
            file,
            model,
            request,
            partial(learner_behind, arguments.model, arguments.model_version) if fills else None,
        ) as write,
    ):
        count = 0
        for batch in predicted_rows(file, model, request, BadRows(skip=arguments.skip_bad)):
            write(batch)
            count += len(batch)
            update(count, file.source.fraction)


def _check_printing(arguments: argparse.Namespace) -> None:
    if arguments.cluster or arguments.workers:
        raise UsageError("--cluster and --workers share out the parts of a folder. Add --output FOLDER.")
    try:
        showable(arguments.format)
    except argparse.ArgumentTypeError as error:
        raise UsageError(f"--format: {error}.") from None


def _tell_support(model: Model, request: Request, *, fills: bool) -> None:
    from stream_xml.precision.wording import REMEDY, describe

    if not (request.has_target and model.predictor.guarantee):
        return
    is_hinted = (request.conditioned or fills) and model.takes_hints and not model.taxonomy.is_flat
    for depth in range(1 + is_hinted):
        for support in model.predictor.guarantee.cuts(request, depth).supports:
            said = describe(support, model.taxonomy)
            if depth:
                said = f"Where a row gives its top-level branch, {said[0].lower()}{said[1:]}"
            say(said if support.precision else f"warning: {said} {REMEDY * (depth == is_hinted)}".rstrip())
