"""Has the model learn afresh as people's answers add up, and notes how good it was each time.

The learner takes a step for each answer at once. But an answer that comes after its document has missed the
replay that would have spread it to the others, and the held-out predictions date from before it.
"""

import math
import threading
import time
from contextlib import suppress

import msgspec

from stream_xml.errors import DECODING_ERRORS
from stream_xml.labelling.quality import Estimate, accuracy
from stream_xml.labelling.retained import Census, Turn
from stream_xml.labelling.sources import answers_since
from stream_xml.precision.held_out import AUDIT
from stream_xml.snapshots import AdminQueue, Store, StoreError
from stream_xml_consumers.page.background import Background

FILE = "page.json"
GROWTH, FEWEST = 0.2, 10  # of the labelled documents, and in number: the new answers that are worth an update
LEAST_GROWTH = 0.02  # when somebody looks at the result
REBUILD_SECONDS, LOOK_SECONDS = 900.0, 0.2
_MOST_PEOPLE, _MOST_POINTS = 1000, 200


class Point(msgspec.Struct):
    labelled: int
    accuracy: Estimate


class Notes(msgspec.Struct):
    """What the page keeps in the store. It holds nothing of any document, and labelling can do without it."""

    people: list[str] = []
    arrival: int = 0  # of the last answer that an update has had
    curve: list[Point] = []


class Updating:
    def __init__(self, store: Store, turn: Turn) -> None:
        self._store, self._turn = store, turn
        self._notes: Notes | None = None
        self._changing = threading.RLock()
        self._work = Background[None]("update")
        self._deadline = math.inf  # for the rebuild that is wanted
        self.is_updating = False
        self.people = {AUDIT}

    @property
    def notes(self) -> Notes:
        with self._changing:
            if self._notes is None:
                data, self._notes = self._store.bucket.read(FILE), Notes()
                with suppress(*DECODING_ERRORS):
                    self._notes = msgspec.json.decode(data or b"", type=Notes)
                self.people.update(self._notes.people)
            return self._notes

    def meet(self, person: str) -> None:
        with self._changing:
            if person not in self.notes.people and len(self.people) < _MOST_PEOPLE:
                self.people.add(person)
                self.notes.people.append(person)
                self._save()

    def keep_up(self) -> None:
        self._work.start(lambda: self._update() if self._is_due(GROWTH, FEWEST) else None)

    def catch_up(self) -> bool:
        """Returns whether an update is under way."""
        if not self.is_updating and self._is_due(LEAST_GROWTH, 1):
            self._work.start(self._update)
            return True
        return self.is_updating or self._is_rebuilding()

    def finish(self) -> None:
        """Waits until the model has had the answers so far."""
        for _ in range(2):  # the one that is under way may lack the last
            self.catch_up()
            self._work.wait()
        self._await_rebuild()  # such as the first, which the page does not wait for

    def _is_due(self, growth: float, fewest: int) -> bool:
        with self._turn() as learner:
            labelled, arrivals = len(Census.of(learner).labelled), learner.arrivals
        # A version that was lost may have had more.
        since = self.notes.arrival if self.notes.arrival <= arrivals else 0
        enough = max(fewest, growth * labelled)
        return arrivals - since >= enough and answers_since(self._turn, since, self.people) >= enough

    def _update(self) -> None:
        self.is_updating = True
        try:
            with self._turn() as learner:
                arrival, kind = learner.arrivals, "refresh" if learner.retains_nearly_all else "rebuild"
                labelled = len(Census.of(learner).labelled)
            self.notes.arrival = arrival
            AdminQueue(self._store).ask(kind)
            self._await_rebuild()
            with self._turn() as learner:
                estimate = accuracy(learner.model)
            with self._changing:
                earlier = [point for point in self.notes.curve if point.labelled < labelled]
                self.notes.curve = earlier[-_MOST_POINTS:] + ([Point(labelled, estimate)] if estimate else [])
                self._save()
        finally:
            self.is_updating = False

    def _await_rebuild(self) -> None:
        while self._is_rebuilding():
            time.sleep(LOOK_SECONDS)

    def _is_rebuilding(self) -> bool:
        """One that keeps failing is not waited for again."""
        with self._turn() as learner:
            now, is_wanted = time.monotonic(), learner.rebuilds and learner.history.is_wanted
            self._deadline = min(self._deadline, now + REBUILD_SECONDS) if is_wanted else math.inf
            return is_wanted and now < self._deadline

    def _save(self) -> None:
        with suppress(StoreError):  # the learner reports a store that cannot be written
            self._store.bucket.write(FILE, msgspec.json.encode(self._notes))
