"""The first pass over the files that a learner will learn from."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from stream_xml.errors import EventError
from stream_xml.events.types import Event, as_list
from stream_xml.labelling.ids import ContentIds
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Path, Taxonomy
from stream_xml.readers.file import EventFile
from stream_xml.settings import Layout, with_layout
from stream_xml_consumers.files.bad_rows import BadRows
from stream_xml_consumers.files.row_notes import RowNotes
from stream_xml_consumers.files.scan import Scan
from stream_xml_consumers.files.spool import Entry, Spool

log = logging.getLogger(__name__)

NO_LABELS_HINT = "If the labels are in another field or column, name it with --label-column."


def has_label(event: Event) -> bool:
    """Whether `--complete` applies to it."""
    return bool(as_list(event.labels) or event.spans or any(map(as_list, event.tags or ())))


class Intake:
    """Reads everything before anything is learned: a bad row is found early, and the task is known."""

    def __init__(
        self,
        spool: Spool,
        bad_rows: BadRows,
        layouts: Sequence[Layout] = (),
        notes: RowNotes | None = None,
        gives_ids: bool = False,
    ) -> None:
        self.spool = spool
        self.bad_rows = bad_rows
        self.scan = Scan()
        self.paths: set[Path] = set()  # from label columns
        self.layouts = tuple(layouts)  # for the model to remember, the newest first
        self.notes = notes
        self._gives_ids, self._has_table = gives_ids, False
        self._places: list[Callable[[int], str]] = []

    def read(
        self, file: EventFile, *, complete: bool, on_progress: Callable[[int, float | None], None]
    ) -> None:
        index, ids = len(self._places), ContentIds()
        self._places.append(file.place)
        for rows in file.batches:
            if self.notes:
                self.notes.add(file, index, rows)
            entries: list[Entry] = []
            for row in rows:
                if isinstance(event := row.event, EventError):
                    self.bad_rows.add(file.place(row.line), event)
                    continue
                if complete and has_label(event):
                    event.complete = True
                if self._gives_ids:
                    ids.give(event)
                entries.append((index, row.line, event))
            self.scan.add([entry[2] for entry in entries])
            self.spool.extend(entries)
            on_progress(len(self.spool), file.source.fraction)
        if file.table:
            self._has_table = True
            self.paths |= file.table.paths
            self.layouts = with_layout(self.layouts, file.table.layout)

    def place(self, entry: Entry) -> str:
        return self._places[entry[0]](entry[1])

    def taxonomy(self) -> Taxonomy | None:
        """The one that the label columns give, or labels that are paths."""
        self.extend(taxonomy := Taxonomy(self.paths))
        if taxonomy.is_flat:
            return None
        with suppress(EventError):
            taxonomy.extend([(label,) for label in self.scan.labels if taxonomy.find(label) is None])
        return taxonomy

    def extend(self, taxonomy: Taxonomy) -> None:
        """Adds the new paths before learning starts, so that each row is learned under the whole tree."""
        taxonomy.extend(self.paths)
        with suppress(EventError):  # the row with an ambiguous label is reported when it is learned
            taxonomy.extend(taxonomy.new_paths(self.scan.labels))

    def check_prior(self, prior: Prior | None, taxonomy: Taxonomy | None) -> None:
        """With no taxonomy, a new model takes the prior's labels before it has any to compare them with."""
        if prior and taxonomy is None:
            known = self.scan.labels
            prior.warn_of_unknown(prior.labels() - known, known)

    def point_out_oddities(self) -> None:
        if self.scan.blank > len(self.spool) / 4:
            log.warning("%s of %s rows have an empty text.", f"{self.scan.blank:,}", f"{len(self.spool):,}")
        if self.scan.replacing:
            log.warning(
                "%s rows have the id of a document with another text, and take its place and its labels. "
                "If they are different documents, add --id-column ''.",
                f"{self.scan.replacing:,}",
            )
        if self._has_table and self.scan.has_a_label_for_each_row and not self.scan.feedback:
            log.warning("Most rows have a label of their own. If cells list several, add --label-separator.")
        groups = self.scan.lookalikes()
        for group in groups[:10]:
            named = " and ".join(f'"{label}"' for label in group[:5])
            log.warning("%s differ only in case or spaces, and are learned as different labels.", named)
        if len(groups) > 10:
            log.warning("So do %s more groups of labels.", f"{len(groups) - 10:,}")
