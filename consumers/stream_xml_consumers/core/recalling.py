"""Brings back the documents that late feedback waits for.

The feedback waits in the learner, and so in its snapshots. A search changes nothing until its document is
learned, so after a crash it is simply made again.
"""

import logging
import math
import sys
from collections import OrderedDict, deque
from concurrent.futures import Future

import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml.archive.ids import hashes_of
from stream_xml.archive.runs import DROPPED
from stream_xml.errors import StreamXmlError
from stream_xml.events.types import DocumentId, Event, Tombstone
from stream_xml.learner.learner import Learner
from stream_xml.learner.outcome import Outcome
from stream_xml_consumers.core.ports import Archives, Found, Observer, Poll, Sightings

log = logging.getLogger(__name__)

FEWEST, MOST = 32, 1000  # documents that are learned between two polls
RATE = 4000  # a second, at least, as long as the loop keeps up with its polls
_MISSES = 20  # cost about as much as one document
_UNSENT = 5000  # ids that are gathered before the archive gets them

Sighting = tuple[DocumentId, int, int]  # an id, a partition and an offset


class Recall:
    def __init__(self, learner: Learner, archive: Archives, observer: Observer | None = None) -> None:
        self._learner, self._archive, self._observer = learner, archive, observer or Observer()
        self._topic = ("", "")
        self._unsent: list[Sighting] = []  # in that topic
        self._last_number = 0  # of the waiting feedback that has been seen
        self._open: OrderedDict[int, str] = OrderedDict()  # its id by its number, until its search has ended
        self._search: tuple[list[tuple[int, str]], Future[Found]] | None = None
        self._ended: deque[tuple[int, str]] = deque()
        self._found: Found = {}  # for those
        self._problem = ""
        after, up_to = archive.from_topics
        self._after = after if up_to == learner.last_serial else learner.last_serial
        learner.hand_over_evicted(self._after if archive.reads_topics else sys.maxsize)
        self._note_waiting()
        if archive.reads_topics:
            hashes_of(["warm"])  # or its kernel would be compiled in mid-stream

    @property
    def first_open(self) -> float:
        """The number of the oldest feedback whose document may yet be found."""
        return next(iter(self._open), math.inf)

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    @property
    def is_full(self) -> bool:
        """Nothing more should be read, or it could push out feedback whose document may yet be found."""
        return self.is_busy and self._learner.waiting_feedback.is_crowding(next(iter(self._open)))

    def sightings(self, poll: Poll) -> list[Sighting]:
        """Of its documents and tombstones. Call it before they are learned, and give the result to `note`."""
        sightings: list[Sighting] = []
        event_ids = set()
        for event, place in zip(poll.events, poll.places, strict=False):
            if isinstance(event, Tombstone):
                sightings += [(each, place.partition, DROPPED) for each in (event.id, *event.other_ids)]
            elif event.id is not None and event.has_content:
                if event.event_id is not None:  # a repeat replaces nothing, and undoes no tombstone
                    if (key := (event.event_id, event.source)) in event_ids or self._learner.is_repeat(event):
                        continue
                    event_ids.add(key)
                sightings.append((event.id, place.partition, place.offset))
        return sightings

    def note(self, poll: Poll, sightings: list[Sighting]) -> None:
        """After the learner has taken the poll. What that evicted is older than what the poll brought."""
        self._archive_evicted()
        if poll.passed or (sightings and poll.topic != self._topic) or len(self._unsent) >= _UNSENT:
            self._send()
        if poll.passed:
            self._archive.add_offsets(*poll.topic, poll.passed)
        if sightings:
            self._topic = poll.topic
            self._unsent += sightings
        self._note_waiting()

    def documents(self, seconds: float) -> list[Event]:
        """Some that feedback still waits for, `seconds` after the last call. It never waits for a search."""
        if self._open and not (self._search or self._ended):
            self._send()
            self._search = [*self._open.items()], self._archive.search([*set(self._open.values())])
        if self._search and self._search[1].done():
            self._end_search(*self._search)
        waiting, room = self._learner.waiting_feedback, min(max(FEWEST, RATE * seconds), MOST)
        documents: dict[str, Event] = {}
        while self._ended and room > 0:
            number, identity = self._ended.popleft()
            room -= 1 / _MISSES
            is_waiting = waiting.holds(number)  # or else a newer document or a tombstone may have come
            if is_waiting and identity not in self._found:  # the search has left it for the next
                continue
            del self._open[number]
            found = self._found[identity] if is_waiting else None
            if isinstance(found, Event):
                documents[identity] = found
                room -= 1
            elif found:
                waiting.explain(number, found)
        if not self._ended:
            self._found = {}
        self._observer.recalled(len(documents), len(self._open), self._archive.size)
        return [*documents.values()]

    def seal(self) -> Future[Part]:
        """What a snapshot of the learner as it stands must hold of the archive."""
        self._archive_evicted()
        self._send()
        last = self._learner.last_serial
        return self._archive.seal((self._after if self._archive.reads_topics else last, last))

    def prune(self) -> None:
        self._archive.prune()

    def _end_search(self, asked: list[tuple[int, str]], search: Future[Found]) -> None:
        self._search = None
        try:
            self._found, self._ended, self._problem = search.result(), deque(asked), ""
        except StreamXmlError as error:
            if not self._problem:
                log.warning("Late labels wait until their documents can be fetched. %s", error)
            self._problem = str(error)

    def _note_waiting(self) -> None:
        if new := self._learner.waiting_feedback.after(self._last_number):
            self._open.update(new)
            self._last_number = next(reversed(new))

    def _archive_evicted(self) -> None:
        if evicted := self._learner.take_evicted():
            self._send()
            self._archive.add_documents(evicted)

    def _send(self) -> None:
        if self._unsent:
            (ids, partitions, offsets), self._unsent = zip(*self._unsent, strict=True), []
            sightings = Sightings(hashes_of(ids), np.array(partitions), np.array(offsets))
            self._archive.add_offsets(*self._topic, sightings)


def without_documents(outcome: Outcome, count: int) -> Outcome:
    """Of documents that came back, with no origins. They were counted when they were read."""
    rejections = [each for each in outcome.rejections if each.origin is not None]
    taken = count - (len(outcome.rejections) - len(rejections))
    learned = outcome.learned + outcome.shed - taken
    return outcome._replace(rejections=rejections, learned=learned, shed=0, unlabelled=0)
