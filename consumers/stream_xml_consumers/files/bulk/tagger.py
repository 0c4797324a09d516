"""Tags one part of a dataset. A worker is sent a `Tagger` once, and calls it for each of its parts."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from stream_xml.errors import FileError, UsageError
from stream_xml.events.predictions import Request
from stream_xml.learner.model import Model
from stream_xml.readers.file import EventFile
from stream_xml.readers.folder import columns_of
from stream_xml.readers.rows import Options
from stream_xml.readers.tables import TableReader
from stream_xml.snapshots import Manifest, Snapshot
from stream_xml.snapshots.packing import unpack
from stream_xml_consumers.core.restoring import model_of
from stream_xml_consumers.files.bad_rows import BadRows
from stream_xml_consumers.files.bulk.folders import RECORDS, Entry, Folder
from stream_xml_consumers.files.outputs import open_output
from stream_xml_consumers.files.predictions import predicted_rows

PLAN = f"{RECORDS}/plan.json"
RECEIPTS = f"{RECORDS}/done/"


class Columns(NamedTuple):
    """Guessed once for all the tables of a kind, since a small part could suggest others."""

    text: list[str]
    id: str | None

    @classmethod
    def of(cls, table: TableReader) -> "Columns":
        """A column that is named "id" may give the ids though it was not chosen, since it repeats."""
        header, chosen = table.header, table.columns
        unchosen = None if "id" in header else ""
        return cls([header[i] for i in chosen.text], unchosen if chosen.id is None else header[chosen.id])


class Part(NamedTuple):
    name: str
    entry: Entry
    output: str  # the name of its predictions
    columns: Columns | None = None

    def receipt(self, plan: bytes, written: Entry) -> str:
        """It no longer matches once the plan, the part or its predictions have changed."""
        facts = repr((plan, self.name, self.entry.stamp, written.stamp))
        return hashlib.sha256(facts.encode()).hexdigest()[:32]


class Tagged(NamedTuple):
    documents: int
    skipped: int  # bad rows
    warnings: list[str]


@dataclass(eq=False)
class Tagger:
    source: Folder
    target: Folder
    manifest: Manifest
    packed: dict[str, bytes]  # the model's parts, which are far smaller so
    request: Request
    options: Options  # without what the model adds to them
    format: str
    skips_bad: bool
    plan: bytes = b""  # without the columns, to which a later run may add
    plan_file: bytes = b""  # as this run wrote it into the target

    def __call__(self, part: Part) -> Tagged:
        if not (self.target.entry(PLAN) and self.source.entry(part.name)):
            raise FileError(
                f"A worker cannot see both {self.source.location}/{part.name} and {self.target.location}. "
                "A cluster needs them on S3, or on a disk that every worker has at the same path."
            )
        documents, bad_rows, model = 0, BadRows(skip=self.skips_bad), self._model
        with (
            _warnings() as warnings,
            self.opened(part, model) as file,
            self.target.writing(part.output) as output,
            # A reader of the output takes these columns from the folders' names, and refuses them twice.
            open_output(
                output.write, self.format, file, model, self.request, None, columns_of(part.name)
            ) as write,
        ):
            for batch in predicted_rows(file, model, self.request, bad_rows, part.name):
                write(batch)
                documents += len(batch)
            self._check_plan()
        if written := self.target.entry(part.output):
            with self.target.writing(
                f"{RECEIPTS}{part.receipt(self.plan, written)}-{documents}-{len(bad_rows)}"
            ):
                pass
        return Tagged(documents, len(bad_rows), warnings)

    @contextmanager
    def opened(self, part: Part, model: Model) -> Iterator[EventFile]:
        own = self.options._replace(taxonomy=model.taxonomy, layouts=model.settings.layouts)
        shared = own
        if part.columns:
            id_column = part.columns.id if own.id_column is None else own.id_column
            shared = own._replace(text_columns=own.text_columns or part.columns.text, id_column=id_column)
        place = f"{self.source.location}/{part.name}"
        with self.source.fetched(part.name) as path:
            try:
                file = EventFile(str(path), shared, place, columns_of(part.name))
            except UsageError:  # the dataset's columns have changed over time
                file = EventFile(str(path), own, place, columns_of(part.name))
                logging.getLogger(__name__).warning(
                    "Its columns differ from other parts'. %s", file.guess or place
                )
            with file:
                yield file

    def _check_plan(self) -> None:
        """Until a part is finished the target looks unused, and a task on a cluster can outlive its run."""
        with self.target.fetched(PLAN) as path:
            if path.read_bytes() != self.plan_file:
                raise FileError(
                    f"Another run has begun to write to {self.target.location}, so this one stops."
                )

    @cached_property
    def _model(self) -> Model:
        model = model_of(Snapshot(self.manifest, {name: unpack(part) for name, part in self.packed.items()}))
        self.packed.clear()  # only now, so that a failure has the same cause for every part
        return model


def kind_of(name: str) -> str:
    """
    >>> kind_of("2026/a.snappy.parquet"), kind_of("b.JSONL.gz")
    ('.parquet', '.jsonl')
    """
    suffixes = [each for each in PurePosixPath(name.lower()).suffixes if each not in (".gz", ".bz2", ".xz")]
    return "".join(suffixes[-1:])


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Those of this thread, which are for the user and not for the worker's log."""
    found: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and record.name != "stream_xml.compiling":
                found.append(record.getMessage())

    logging.getLogger().addHandler(collector := Collector(logging.WARNING))
    try:
        yield found
    finally:
        logging.getLogger().removeHandler(collector)
