"""Models that are learned only to be tested or asked, and never stored."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Self

from msgspec.structs import replace

from stream_xml.errors import UsageError
from stream_xml.evaluation.documents import known_documents
from stream_xml.events.types import Event
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.fitting import fit
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.settings import Settings
from stream_xml_consumers.files.intake import Intake
from stream_xml_consumers.files.row_notes import RowNotes, stand_in

log = logging.getLogger(__name__)

MOST_EVENTS = 100_000


class Trial:
    """Documents with all that is known of them, and the way to learn from some."""

    def __init__(
        self, documents: list[Event], settings: Settings, taxonomy: Taxonomy | None, prior: Prior | None
    ) -> None:
        self.documents, self.settings, self._taxonomy, self._prior = documents, settings, taxonomy, prior
        self.taxonomy = taxonomy or Taxonomy()
        self.shown_ids = [document.id for document in documents]  # a row without one has its number
        self.groups: list[str | None] = []  # by document, if a column names them
        self.on_progress: Callable[[int, float | None], None] = lambda count, fraction: None
        self.planned: int | None = None  # documents to learn in all
        self._learned = 0

    @classmethod
    def of(
        cls,
        intake: Intake,
        settings: Settings,
        taxonomy: Taxonomy | None,
        prior: Prior | None,
        *,
        only_verified: bool = False,
    ) -> Self:
        """A file's documents, with their feedback joined. A large file gives a random sample."""
        plain = replace(settings, replay=0, regularizers=(), scorer="linear", quarantine=False)
        joiner = Learner(plain, taxonomy)
        read = 0
        for entries in intake.spool.batches():
            places = list(map(intake.place, entries))
            for index, line, event in entries:
                if event.id is None and intake.notes and event.has_content:
                    event.id = stand_in(index, line)
            outcome = joiner.process([entry[2] for entry in entries], places)
            for place, error in outcome.rejections:
                intake.bad_rows.add(place, error)
            if (read := read + len(entries)) >= MOST_EVENTS:
                break
        else:
            for place, error in joiner.expire(math.inf):
                intake.bad_rows.add(place, error)
        intake.bad_rows.report()
        grown = joiner.model.taxonomy  # with every label of the file, so that all models write them alike
        trial = cls(known_documents(joiner, only_verified=only_verified), settings, taxonomy and grown, prior)
        trial.taxonomy = grown
        if intake.notes:
            trial._take_notes(intake.notes)
        if read < len(intake.spool):
            log.warning("Using a random sample of %s documents.", f"{len(trial.documents):,}")
        return trial

    def _take_notes(self, notes: RowNotes) -> None:
        keys = [str(document.id) for document in self.documents]
        self.groups = list(map(notes.groups.get, keys)) if notes.group_column else []
        if self.groups and not any(self.groups):
            raise UsageError(f'--group-column has nothing to go by: "{notes.group_column}" is empty.')
        for place, (document, key) in enumerate(zip(self.documents, keys, strict=True)):
            if key in notes.numbers:
                self.shown_ids[place], document.id = notes.numbers[key], None

    def learn(self, events: Sequence[Event], *, rebuild: bool = True, cross_fits: bool = False) -> Model:
        with _quiet() if self._learned else nullcontext():  # the first model warns of the prior
            learner = Learner(self.settings, self._taxonomy, self._prior)
        with _quiet():  # joining has given each warning once
            return fit(learner, events, rebuild=rebuild, cross_fits=cross_fits, on_learned=self._count)

    def _count(self, learned: int) -> None:
        self._learned += learned
        self.on_progress(self._learned, self.planned and min(self._learned / self.planned, 1))


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
