"""The learner's side of rebuilds: what it gives one, and what is done with new labels between two."""

import sys
from collections.abc import Sequence
from itertools import islice
from weakref import WeakMethod

import msgspec
import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import Count
from stream_xml._arrays.types import Longs
from stream_xml.events.types import Event
from stream_xml.learner.calibrating import calibration_set, is_due, seen_documents
from stream_xml.learner.join import Joiner
from stream_xml.learner.model import Model
from stream_xml.precision.held_out import NOTHING, HeldOut
from stream_xml.rebuild.history import History
from stream_xml.rebuild.inputs import RebuildInput, are_audited
from stream_xml.rebuild.result import Rebuilt
from stream_xml.tasks.base import RebuildSource

UPDATE_EVERY = 256  # labelled documents that the rebuilt scorers learn at a time
_MOST_MISSED = 4096  # of those that came during a rebuild: learning them holds up the stream


class Rebuilds:
    """`source` is None in a task that has no rebuilds."""

    def __init__(self, model: Model, joiner: Joiner, source: RebuildSource | None, history: History) -> None:
        self.history = history
        self.pending: list[int] = []  # by serial number: labelled, and not yet learned by the scorers
        self._erased: tuple[Longs, Longs] | None = None  # what was erased since a rebuild began, if one has
        self._model, self._joiner, self._source = model, joiner, source

    @property
    def are_on(self) -> bool:
        return self._source is not None and self._model.settings.scorer != "linear"

    def input(self) -> RebuildInput:
        model = self._model
        assert self._source
        self._erased = np.zeros(0, np.int64), np.zeros(0, np.int64)
        return RebuildInput.of(
            model.settings,
            model.taxonomy,
            model.featurizer,
            model.blend,
            self._source,
            self._joiner.documents,
            self.history,
        )

    def adopt(self, rebuilt: Rebuilt) -> None:
        self._model.blend, self._model.last_rebuild, self.pending = rebuilt.blend, rebuilt.report, []
        erased, self._erased = self._erased, None
        if erased and any(map(len, erased)):
            self.erase(*erased)
        self.history.record(rebuilt.report, rebuilt.progress)
        self._model.corrections.keep_since(rebuilt.progress.labels)
        missed: list[int] = []
        if self._model.blend:
            rows = self._joiner.documents.rows()
            since = rows[self._joiner.documents.serials_of(rows) > rebuilt.progress.serial]
            missed += islice(filter(self._teaches, since[::-1].tolist()), _MOST_MISSED)
            assert self._source
            self._model.blend.note_evidence(self._source.evidence(np.array(missed, np.int64)).items)
        self._calibrate(
            rebuilt.held_out, [self._joiner.documents.serials[row] for row in missed[:UPDATE_EVERY]]
        )
        self._teach(missed[::-1])
        self.note_seen()

    def note_seen(self) -> None:
        if self._source and self._model.predictor.guarantee:
            self._model.seen = seen_documents(self._model, self._joiner.documents, self._source)

    def calibrate(self, at_once: bool = False, may_wait: bool = False) -> None:
        """Makes the calibration set again, if enough has come since it was made.

        If it `may_wait`, that is left until a target is asked for. A blend's predictions cannot wait.
        """
        if not (guarantee := self._model.predictor.guarantee) or (guarantee.renewal and may_wait):
            return
        at_once, guarantee.renewal = at_once or guarantee.renewal is not None, None
        known = guarantee.known
        if self._model.blend and not known.is_blended:  # of format 1: only a rebuild can test its blend anew
            return
        if not (at_once or is_due(known, self.history.labels, self._joiner.documents.last_serial)):
            return
        if may_wait and not self._model.blend:
            guarantee.renewal = WeakMethod(self.calibrate)
        else:
            self._calibrate(known.held_out.take(known.is_rebuilt), self.pending)

    def erase(self, keys: Longs, examples: Longs) -> None:
        """A rebuild that is under way goes on, since a stream of deletions would never let one finish."""
        if self._model.blend:
            self._model.blend.erase(keys, examples)
        if self._erased is not None:
            self._erased = np.union1d(self._erased[0], keys), np.append(self._erased[1], examples)

    def discard_blend(self) -> None:
        self._model.blend, self.pending = None, []
        self.history.ask()
        self._calibrate(NOTHING, [])

    def note(self, labels: int, labelled: Sequence[int]) -> None:
        """So many answers have changed what is known, and these rows have their first."""
        self.history.labels += labels
        if self._model.blend:
            self.pending += map(self._joiner.documents.serials.__getitem__, labelled)

    def note_resent(self, rows: Sequence[int]) -> None:
        if self.are_on:
            serials = map(self._joiner.documents.serials.__getitem__, rows)
            self.history.resent = [*self.history.resent, *serials][-UPDATE_EVERY:]

    def note_corrections(self, documents: Sequence[Event]) -> None:
        if self.are_on:
            self._model.corrections.add(self._model.featurizer(documents), self.history.labels)

    def room(self) -> int:
        """How many more labelled documents may come before `update_scorers` is due."""
        return UPDATE_EVERY - len(self.pending) if self._model.blend else sys.maxsize

    def update_scorers(self) -> None:
        assert self._source
        documents = self._joiner.documents
        rows = [row for row in map(documents.row_of, dict.fromkeys(self.pending)) if row is not None]
        # Once they are learned, they cannot be predicted fairly. No answer of an audit sample is to be lost.
        self.calibrate(at_once=bool(are_audited(documents, self._source, np.array(rows, np.int64)).any()))
        self.pending = []
        self._teach(rows)

    def to_part(self) -> Part:
        return {"history": msgspec.json.encode(self.history), "pending": list(self.pending)}

    def restore(self, part: Part) -> None:
        self.history = msgspec.json.decode(part["history"], type=History)
        self.pending = msgspec.convert(part["pending"], list[Count])

    def _calibrate(self, rebuilt: HeldOut, unlearned: Sequence[int]) -> None:
        if self._source and (guarantee := self._model.predictor.guarantee):
            documents, unlearned = self._joiner.documents, [*{*unlearned}.difference(self.history.resent)]
            known = calibration_set(self._model, documents, self._source, rebuilt, unlearned)
            guarantee.rest_on(known._replace(labels=self.history.labels, serial=documents.last_serial))

    def _teaches(self, row: int) -> bool:
        if not self._joiner.documents.answers(row):
            return False
        document = self._joiner.document(row)
        return bool(document.entries and document.weight)

    def _teach(self, rows: list[int]) -> None:
        if rows and self._model.blend and self._model.blend.learns and self._source:
            features = self._model.featurizer(self._joiner.documents.events(rows))
            self._model.blend.learn(self._source.corpus(np.array(rows, np.int64), features))
