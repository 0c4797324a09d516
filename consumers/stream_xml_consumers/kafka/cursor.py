"""A learner's offsets in one topic."""

import logging
from collections.abc import Sequence

from stream_xml._arrays.parts import Part
from stream_xml.errors import StreamXmlError
from stream_xml_consumers.kafka.client import Consumer, Message, Messages, Offsets, Topic

log = logging.getLogger(__name__)


class Gap(StreamXmlError):
    """Events between the stored offset and what the topic holds can never be read."""

    def __init__(self, gap: str) -> None:
        super().__init__(
            f"{gap} To accept the gap, and go on from the earliest offset, set kafka.accept_gaps = true "
            "(STREAM_XML_KAFKA__ACCEPT_GAPS)."
        )


class Cursor:
    """Reads every partition without joining a group, so that no rebalance can move or pause it."""

    def __init__(self, name: str, stored: Part | None, consumer: Consumer, *, accept_gaps: bool) -> None:
        self.name = name
        self.consumer = consumer
        self.reached = 0  # the time of the last message read, in milliseconds
        self.id: str = stored["id"] if stored else ""
        self._offsets: list[int] = list(stored["offsets"]) if stored else []  # by partition: the next to read
        self._accept_gaps = accept_gaps
        self.unread: Sequence[Message] = ()  # polled and put back

    def to_part(self) -> Part:
        return {"id": self.id, "offsets": list(self._offsets)}

    @property
    def progress(self) -> int:
        return sum(self._offsets)

    def lag(self, topic: Topic) -> int:
        return sum(max(0, topic.end.get(number, 0) - offset) for number, offset in enumerate(self._offsets))

    def fits(self, topic: Topic) -> bool:
        return len(topic.end) <= len(self._offsets) and not self._is_recreated(topic)

    def place(self, topic: Topic) -> None:
        """Starts to read at the stored offsets, or raises Gap. `topic` must be newer than the last read."""
        if self._is_recreated(topic) or len(topic.end) < len(self._offsets):
            self._accept(
                f'Topic "{self.name}" was made anew since the model read it up to offsets {self._offsets}.'
            )
            self._offsets = []
        self.id = topic.id or self.id
        self._offsets += [topic.first[number] for number in range(len(self._offsets), len(topic.end))]
        for number, offset in enumerate(self._offsets):
            first, end, where = topic.first[number], topic.end[number], f'partition {number} of "{self.name}"'
            if offset < first:
                self._accept(
                    f"Offsets {offset} to {first - 1} of {where} were deleted before they were read."
                )
            elif offset > end:
                self._accept(f"The model has read {where} up to offset {offset}, but it now ends at {end}.")
            else:
                continue
            self._offsets[number] = first
        self.unread = ()
        self.consumer.assign(offsets_of(self.name, self.to_part()))

    def read(self, limit: int, timeout: float) -> Sequence[Message]:
        messages, self.unread = self.unread or self.consumer.poll(limit, timeout), ()
        if messages:
            messages = Messages.of(messages)
            for number, offset in messages.last_offsets().items():
                self._offsets[number] = offset + 1
            self.reached = messages[-1].milliseconds
        return messages

    def put_back(self, messages: Sequence[Message]) -> None:
        """Undoes the last `read`."""
        self.unread = messages
        for message in reversed(messages):
            self._offsets[message.partition] = message.offset

    def pass_markers(self) -> None:
        """Moves past transactions' markers, which would count as lag, and as a gap once they are deleted."""
        if self.unread:
            return
        for (_, number), offset in self.consumer.positions().items():
            self._offsets[number] = max(self._offsets[number], offset)

    def _is_recreated(self, topic: Topic) -> bool:
        return bool(self.id and topic.id and self.id != topic.id)

    def _accept(self, gap: str) -> None:
        if not self._accept_gaps:
            raise Gap(gap)
        log.warning("%s Going on from the earliest offset, as kafka.accept_gaps allows.", gap)


def offsets_of(name: str, stored: Part) -> Offsets:
    return {(name, number): offset for number, offset in enumerate(stored["offsets"])}
