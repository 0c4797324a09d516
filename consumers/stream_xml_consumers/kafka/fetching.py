"""Fetches the documents of late labels from their topics again."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from threading import Lock

from stream_xml.archive.archive import Lead, Offset
from stream_xml.archive.contents import Partition
from stream_xml.errors import EventError
from stream_xml.events.types import Event
from stream_xml_consumers.core.ports import Found
from stream_xml_consumers.kafka.client import (
    BrokerError,
    Client,
    Consumer,
    Message,
    Messages,
    OffsetLost,
    Offsets,
    Topic,
)
from stream_xml_consumers.kafka.decoding import MessageReader
from stream_xml_consumers.kafka.topic_watch import TopicWatch

MOST_BYTES = 32 << 20  # of the messages that one search brings
STALLED_SECONDS = 5.0
NEAR_BYTES = 1 << 18  # reading on for so many costs about as much as a seek
_OVERHEAD = 200  # what a message costs beside its bytes
_POLL_MESSAGES, _POLL_SECONDS = 1000, 0.1

HAS_AGED_OUT = 'has aged out of topic "{}"'
WAS_COMPACTED = 'is no longer in topic "{}", which was compacted or cut short'
WAS_RECREATED = 'was in topic "{}" before that was made anew'
IS_NOT_READ = 'is in topic "{}", which is not in topics.events'


class Fetcher:
    """It has a consumer and a reader of its own, since it runs beside the loop."""

    def __init__(
        self, topics: Collection[str], client: Client, watch: TopicWatch, reader: MessageReader
    ) -> None:
        self._topics, self._client, self._watch, self._reader = topics, client, watch, reader
        self._consumer: Consumer | None = None
        self._is_closed = False
        self._in_use = Lock()

    def __call__(self, leads: Mapping[str, Sequence[Lead]]) -> Found:
        """An id is left out if there was no room for it, or its partition did not answer."""
        found: dict[str, Event | str | None] = {}
        with self._in_use:
            try:
                while leads:
                    leads = self._follow_first(leads, found)
            except BrokerError:
                if not found:  # or else the next search, which has only the rest, reports it
                    raise
        return found

    def close(self) -> None:
        self._is_closed = True
        with self._in_use:
            if self._consumer:
                self._consumer.close()

    def _follow_first(
        self, leads: Mapping[str, Sequence[Lead]], found: dict[str, Event | str | None]
    ) -> dict[str, Sequence[Lead]]:
        """Returns the other leads of the ids whose first was wrong."""
        wanted: dict[Offset, list[str]] = defaultdict(list)
        for identity, own in leads.items():
            if own and isinstance(own[0], Offset):
                wanted[own[0]].append(identity)
            else:
                found[identity] = own[0] if own else None  # type: ignore[assignment]
        rest = {}
        for place, message in self._messages(wanted) if wanted else ():
            document = message if isinstance(message, str) else self._document(message)
            for identity in wanted[place]:
                if isinstance(document, str) or (document and str(document.id) == identity):
                    found[identity] = document
                else:
                    rest[identity] = leads[identity][1:]
        return rest

    def _document(self, message: Message) -> Event | None:
        """Without the evidence that it came with, which was learned then."""
        self._reader.prepare([message])
        try:
            event = self._reader.event(message)
        except EventError:
            return None
        if not (isinstance(event, Event) and event.has_content):
            return None
        return Event(
            event.id, event.text, event.features, event.vector, event.tokens, weight=event.weight, ts=event.ts
        )

    def _messages(self, places: Collection[Offset]) -> Iterator[tuple[Offset, Message | str]]:
        """Or why one is gone."""
        topics = self._watch.topics
        if topics and any(_is_beyond(topics, place) for place in places):
            topics = self._watch.look()  # the last look may be older than the message
        if topics is None or self._is_closed:
            raise BrokerError("The topics cannot be reached.")
        offsets: dict[Partition, list[int]] = defaultdict(list)
        for place in sorted(places, reverse=True):
            name, topic_id, number = place.partition
            if name not in self._topics:
                yield place, IS_NOT_READ.format(name)
            elif number not in topics[name].first or len({topic_id, topics[name].id} - {""}) > 1:
                yield place, WAS_RECREATED.format(name)
            elif place.offset < topics[name].first[number]:
                yield place, HAS_AGED_OUT.format(name)
            elif _is_beyond(topics, place):
                yield place, WAS_COMPACTED.format(name)
            else:
                offsets[place.partition].append(place.offset)
        for name, topic_id in {partition[:2] for partition in offsets}:
            own = {each.number: offsets[each] for each in offsets if each[:2] == (name, topic_id)}
            for number, offset, message in self._read(name, own):
                yield Offset(Partition(name, topic_id, number), offset), message or WAS_COMPACTED.format(name)

    def _read(self, topic: str, wanted: dict[int, list[int]]) -> Iterator[tuple[int, int, Message | None]]:
        """`wanted` has the offsets in each partition, from the last to the first."""
        consumer = self._consumer = self._consumer or self._client.consumer(None, seeks=True)
        room, stalled = MOST_BYTES, time.monotonic() + STALLED_SECONDS
        gaps: dict[int, int] = {}  # by partition: the messages up to the next one that is wanted
        try:
            consumer.assign(_next_of(topic, wanted))
            while wanted and room > 0 and not self._is_closed:
                limit = min(max(gaps.values(), default=1), _POLL_MESSAGES)
                if not (messages := Messages.of(consumer.poll(limit, _POLL_SECONDS))):
                    if time.monotonic() > stalled:
                        yield from _passed(topic, wanted, consumer.positions())
                        return
                    continue
                far, near = {}, NEAR_BYTES / (_OVERHEAD + len(messages[0].value or b""))
                for number, last in messages.last_offsets().items():
                    own = wanted.get(number, [])
                    while own and own[-1] <= last:
                        message = messages.at(number, offset := own.pop())
                        room -= len(message.value or b"") if message else 0
                        yield number, offset, message
                    gaps[number] = own[-1] - last if own else 1
                    if gaps[number] > near:
                        far[number], gaps[number] = own, 1
                if not all(wanted.values()):
                    wanted, gaps = {number: own for number, own in wanted.items() if own}, {}
                    consumer.assign(_next_of(topic, wanted))
                elif far:
                    consumer.seek(_next_of(topic, far))
                stalled = time.monotonic() + STALLED_SECONDS
        except OffsetLost:  # the next search sees why
            self._watch.look()
        finally:
            consumer.assign({})


def _passed(topic: str, wanted: Mapping[int, list[int]], positions: Offsets) -> list[tuple[int, int, None]]:
    """No message shows that an offset is gone if only transactions' markers follow it."""
    passed = [
        (number, offset, None)
        for number, offsets in wanted.items()
        for offset in offsets
        if offset < positions.get((topic, number), 0)
    ]
    if not passed:
        raise BrokerError(f'Partition {min(wanted)} of topic "{topic}" does not answer.')
    return passed


def _is_beyond(topics: Mapping[str, Topic], place: Offset) -> bool:
    name, topic_id, number = place.partition
    topic = topics.get(name)
    return topic is not None and topic.id == topic_id and place.offset >= topic.end.get(number, 0)


def _next_of(topic: str, wanted: Mapping[int, list[int]]) -> Offsets:
    return {(topic, number): offsets[-1] for number, offsets in wanted.items()}
