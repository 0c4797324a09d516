"""The page's slow work. Each job runs in a process of its own, on the store's newest version."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from stream_xml.errors import StreamXmlError, UsageError
from stream_xml.evaluation.audit import FEWEST_LABELLED, Audit
from stream_xml.evaluation.discovery import discover
from stream_xml.evaluation.documents import known_documents
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.labelling.answered_sheet import AnsweredSheet
from stream_xml.labelling.ids import ContentIds
from stream_xml.labelling.retained import with_evidence
from stream_xml.learner.learner import Learner
from stream_xml.readers.file import EventFile
from stream_xml.readers.rows import BATCH, Options, Row
from stream_xml.sheets.cross_fitting import CrossFitting
from stream_xml.sheets.filling import Predicted
from stream_xml.sheets.tagging import TaggedSheet
from stream_xml.snapshots import Store
from stream_xml_consumers.core.restoring import checkpoint_of
from stream_xml_consumers.files.bad_rows import BadRows
from stream_xml_consumers.files.outputs import open_output
from stream_xml_consumers.files.predictions import predicted_rows
from stream_xml_consumers.files.sheets import open_sheet
from stream_xml_consumers.files.trial import Trial
from stream_xml_consumers.web.endpoints import Download

Format = Literal["csv", "xlsx", "parquet"]
_MOST_SUSPECTS, _MOST_GROUPS = 200, 30


class Files(NamedTuple):
    """Those that `web` was started with, and how they were read."""

    paths: Sequence[str] = ()
    options: Options = Options()
    skips_bad: bool = False


class Doubt(NamedTuple):
    serial: int
    answers: int  # that its document had
    labels: list[str]
    suggested: list[str]
    score: float
    why: str


class Cluster(NamedTuple):
    words: list[str]
    serials: list[int]


class OnNewest(NamedTuple):
    location: str
    work: Callable[[Learner], object]

    def run(self) -> object:
        try:
            with redirect_stderr(io.StringIO()):  # what a command would say is no part of the server's log
                checkpoint = Store(self.location).restore(checkpoint_of)
                assert checkpoint
                return self.work(checkpoint.learner)
        except StreamXmlError as error:
            return str(error)


def suspects(learner: Learner) -> list[Doubt]:
    documents, model = [each for each in learner.documents() if each.entries and each.weight], learner.model
    if len(documents) < FEWEST_LABELLED:
        raise UsageError(f"It takes {FEWEST_LABELLED} labelled documents, and there are {len(documents)}.")
    trial = Trial([with_evidence(learner, each) for each in documents], model.settings, model.taxonomy, None)
    audit = Audit(trial.documents, model.taxonomy, model.settings.task)
    audit.cross_validate(trial.learn, model.settings.seed)
    return [
        Doubt(own.serial, len(own.answers), each.labels, each.suggested, each.score, each.why)
        for each in audit.suspects()[:_MOST_SUSPECTS]
        for own in [documents[each.place]]
    ]


def clusters(learner: Learner) -> list[Cluster]:
    groups = discover(learner.model, learner.documents())[:_MOST_GROUPS]
    return [Cluster(group.words, [each.serial for each in group.documents]) for group in groups]


def tagged(
    files: Files, path: str | None, format: Format, precision: float | None, learner: Learner
) -> Download:
    """The file as `predict` fills it in, but with people's answers. With no file, the retained documents."""
    data, request = io.BytesIO(), Request(precision=precision, conditioned=True)
    if path is None:
        _write_retained(data, format, request, learner)
    else:
        _write_file(data, files, path, format, request, learner)
    stem = Path(path or "documents").name.partition(".")[0]
    return Download(f"{stem}-tagged.{format}", data.getvalue())


def _write_file(
    data: io.BytesIO, files: Files, path: str, format: Format, request: Request, learner: Learner
) -> None:
    model = learner.model
    options = files.options._replace(taxonomy=model.taxonomy, layouts=model.settings.layouts, every_row=True)
    with (
        EventFile(path, options) as file,
        open_output(data.write, format, file, model, request, lambda: learner) as write,
    ):
        answered = AnsweredSheet(learner, file.table)
        file.batches = _answered(file.batches, answered)
        for batch in predicted_rows(file, model, request, BadRows(skip=files.skips_bad)):
            write([each._replace(prediction=answered.prediction(*each[1:])) for each in batch])


def _answered(batches: Iterator[list[Row]], answered: AnsweredSheet) -> Iterator[list[Row]]:
    ids = ContentIds()
    for rows in batches:
        for row in rows:
            if isinstance(event := row.event, Event):
                own = event.id
                ids.give(event)
                row.event = replace(answered.event(event), id=own)
                row.cells = row.cells and answered.cells(row.event, row.cells)
        yield rows


def _write_retained(data: io.BytesIO, format: Format, request: Request, learner: Learner) -> None:
    model, answered = learner.model, AnsweredSheet(learner, None)
    events = known_documents(learner, only_verified=True)
    sheet = TaggedSheet(None, model, model.predict, request, CrossFitting(lambda: learner))
    with open_sheet(data.write, format, sheet.header, types=sheet.types) as write:
        for start in range(0, len(events), BATCH):
            pairs = zip(some := events[start : start + BATCH], model.predict(some, request), strict=True)
            rows = [
                Predicted((), event, answered.prediction(event, result))
                for event, result in pairs
                if isinstance(result, Prediction)
            ]
            write(sheet.rows(rows))
