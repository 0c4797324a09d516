"""`predict --output`: a dataset is tagged part by part, on this machine's cores or on a cluster."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from stream_xml_consumers.cli.flags import add_cluster_argument, positive
from stream_xml_consumers.cli.inputs import reading_options
from stream_xml_consumers.terminal import progress, say

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from stream_xml.events.predictions import Request
    from stream_xml.learner.model import Model
    from stream_xml.snapshots import Snapshot
    from stream_xml_consumers.files.bulk.job import Job

_MOST_WARNINGS = 20


def add_bulk_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "datasets", "With --output, EVENTS may be on S3. The same command goes on where it stopped."
    )
    group.add_argument(
        "--output",
        metavar="FOLDER",
        help="write a file for each file of EVENTS into this folder, or s3://bucket/prefix",
    )
    where = group.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=positive, metavar="N", help="how many processes to run (default: one for each core)"
    )
    add_cluster_argument(where, "tag the files")


def tag_in_bulk(arguments: argparse.Namespace, snapshot: Snapshot, model: Model, request: Request) -> None:
    from stream_xml.snapshots.packing import pack
    from stream_xml_consumers.files.bulk.folders import open_folder, open_source
    from stream_xml_consumers.files.bulk.job import Job
    from stream_xml_consumers.files.bulk.tagger import Tagger

    (source, only), target = open_source(arguments.events), open_folder(arguments.output)
    options = reading_options(arguments, "wanted" if request.conditioned else "ignored")
    options = options._replace(every_row=True, store=None)
    packed = {name: pack(part) for name, part in snapshot.parts.items()}
    tagger = Tagger(
        source, target, snapshot.manifest, packed, request, options, arguments.format, arguments.skip_bad
    )
    job = Job(tagger, only, arguments.model)
    if job.done:
        say(f"Parts that an earlier run has finished: {len(job.done):,} of {len(job.parts):,}.")
    if job.waiting:
        job.choose_columns(model, say)
        with _executor(arguments, len(job.waiting)) as executor:
            _run(job, executor)
    job.finish()
    documents, parts = sum(tagged.documents for tagged in job.done.values()), len(job.parts)
    say(f"{arguments.output} has {documents:,} predictions, in {parts:,} part{'s' * (parts > 1)}.")
    if skipped := sum(tagged.skipped for tagged in job.done.values()):
        say(f"warning: it lacks {skipped:,} bad row{'s' * (skipped > 1)}.")


def _executor(arguments: argparse.Namespace, parts: int) -> Executor:
    from stream_xml.cores import usable_cores
    from stream_xml_consumers.workers.cluster import Cluster
    from stream_xml_consumers.workers.pool import Pool

    if arguments.cluster:
        return Cluster(arguments.cluster)
    return Pool(min(arguments.workers or usable_cores(), parts))


def _run(job: Job, executor: Executor) -> None:
    total = sum(part.entry.size for part in job.parts)
    finished = total - sum(part.entry.size for part in job.waiting)
    documents, warnings = sum(tagged.documents for tagged in job.done.values()), 0
    with progress("Predicting", "documents") as update:
        update(documents, finished / total)
        for part, tagged in job.run(executor):
            for warning in tagged.warnings[: max(_MOST_WARNINGS - warnings, 0)]:
                say(f"warning: {warning if part.name in warning else f'{part.name}: {warning}'}")
            warnings += len(tagged.warnings)
            documents, finished = documents + tagged.documents, finished + part.entry.size
            update(documents, finished / total)
    if warnings > _MOST_WARNINGS:
        say(f"Warnings left out: {warnings - _MOST_WARNINGS:,}.")
