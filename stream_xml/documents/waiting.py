"""Feedback whose document has not come yet, or is no longer retained, and that waits for it."""

import math
from collections import OrderedDict
from collections.abc import Iterable
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

import msgspec

from stream_xml._arrays.parts import Part
from stream_xml.events.types import DocumentId, Event

MOST_WAITING = 100_000
MOST_WAITING_BYTES = 64 << 20


class EarlyFeedback(NamedTuple):
    encoded: bytes
    origin: Any
    since: float
    reason: str = "did not arrive, or is no longer retained"  # why its document is not there

    @property
    def event(self) -> Event:
        return msgspec.msgpack.decode(self.encoded, type=Event)

    @property
    def size(self) -> int:
        """An origin may hold the whole message, of which the event is a small part."""
        return len(self.encoded) + _size_of(self.origin)


def _size_of(origin: Any) -> int:
    if isinstance(origin, list | tuple):
        return sum(map(_size_of, origin))
    return len(origin) if isinstance(origin, bytes | str) else 1


class WaitingFeedback:
    """Each has a number, which rises in the order of their arrival. The numbers are not saved."""

    def __init__(self, part: Part | None = None) -> None:
        self._queue: OrderedDict[int, EarlyFeedback] = OrderedDict()
        self._by_id: dict[str, list[int]] = {}
        self._last_number = self._last_spared = self._bytes = 0
        for early in msgspec.convert(part["waiting"], list[EarlyFeedback]) if part else ():
            self._enter(early)

    def __len__(self) -> int:
        return len(self._queue)

    def __contains__(self, identity: str) -> bool:
        return identity in self._by_id

    def ids(self) -> Iterable[str]:
        return self._by_id.keys()

    def holds(self, number: int) -> bool:
        """False once its document or a tombstone has come, or it has been given up."""
        return number in self._queue

    def after(self, number: int) -> dict[int, str]:
        """The id of each later one, by its number, oldest first."""
        later = [*takewhile(number.__lt__, reversed(self._queue))]
        return {own: str(self._queue[own].event.id) for own in reversed(later)}

    def is_crowding(self, number: int) -> bool:
        """Whether more feedback might soon push that one out."""
        return self._last_number - number >= MOST_WAITING / 2 or self._bytes >= MOST_WAITING_BYTES / 2

    def explain(self, number: int, reason: str) -> None:
        self._queue[number] = self._queue[number]._replace(reason=reason)

    def add(self, event: Event, origin: Any, now: float) -> list[EarlyFeedback]:
        """Returns the feedback that this pushes out."""
        self._enter(EarlyFeedback(msgspec.msgpack.encode(event), origin, now))
        given_up = []
        while len(self._queue) > MOST_WAITING or self._bytes > MOST_WAITING_BYTES:
            given_up.append(self._give_up(next(iter(self._queue))))
        return given_up

    def take(self, identity: DocumentId) -> Iterable[EarlyFeedback]:
        numbers = self._by_id.pop(str(identity), None)
        return list(map(self._leave, numbers)) if numbers else ()

    def expire(self, deadline: float, before: float = math.inf) -> list[EarlyFeedback]:
        """Only those whose numbers are `before` that."""
        numbers = dropwhile(self._last_spared.__ge__, self._queue)
        due = [*takewhile(lambda own: own < before and self._queue[own].since <= deadline, numbers)]
        return list(map(self._give_up, due))

    def spare(self) -> None:
        """What waits now does not expire until it has been saved and loaded."""
        self._last_spared = self._last_number

    def to_part(self) -> Part:
        return {"waiting": [list(early[:3]) for early in self._queue.values()]}

    def _enter(self, early: EarlyFeedback) -> None:
        self._last_number += 1
        self._queue[self._last_number] = early
        self._by_id.setdefault(str(early.event.id), []).append(self._last_number)
        self._bytes += early.size

    def _leave(self, number: int) -> EarlyFeedback:
        early = self._queue.pop(number)
        self._bytes -= early.size
        return early

    def _give_up(self, number: int) -> EarlyFeedback:
        early = self._leave(number)
        identity = str(early.event.id)
        self._by_id[identity].remove(number)
        if not self._by_id[identity]:
            del self._by_id[identity]
        return early
