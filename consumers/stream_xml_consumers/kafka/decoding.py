"""Turns messages into events, filling in the id, the time and the trace from the message itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from stream_xml.errors import Cause, EventError
from stream_xml.events.codec import EventDecoder, parse_object
from stream_xml.events.types import DocumentId, Event, Tombstone
from stream_xml.learner.outcome import Rejection
from stream_xml_consumers.config.schema import Events
from stream_xml_consumers.core.ports import Poll
from stream_xml_consumers.core.tracing import trace_of
from stream_xml_consumers.kafka.client import VALUE_SCHEMA, Headers, Message
from stream_xml_consumers.kafka.dead_letters import Origins, origin_of
from stream_xml_consumers.kafka.keys import KeyReader, checked_id
from stream_xml_consumers.kafka.mapping import HEADER, FieldMapping
from stream_xml_consumers.kafka.paths import paths_in
from stream_xml_consumers.kafka.placeholders import may_have_placeholder, unavailable

if TYPE_CHECKING:
    from stream_xml_consumers.kafka.registry.schemas import Schemas

Decoded = Event | Tombstone | EventError | None


class MessageReader:
    def __init__(self, config: Events, schemas: Schemas | None = None) -> None:
        self.decoder = EventDecoder()
        self._config = config
        self._mapping = FieldMapping(config)
        self._has_mapping = bool(config.fields or config.drop_when)
        self._keys: dict[str, KeyReader] = {}
        self._schemas = schemas
        self._has_typed_keys = config.id_from_key and config.key_format == "auto"

    def prepare(self, messages: Sequence[Message]) -> None:
        """Fetches the schemas that `read` needs for them. Raises RegistryError."""
        if self._schemas:
            self._schemas.fetch(messages, keys=self._has_typed_keys)

    def is_prepared(self, messages: Sequence[Message]) -> bool:
        """The same, but it waits only a moment: ask again until it is true."""
        if not (self._schemas and messages):
            return True
        return self._schemas.are_fetched(messages, keys=self._has_typed_keys)

    @property
    def reads_keys(self) -> bool:
        return self._config.id_from_key

    def reads_as_written(self, topic: str) -> bool:
        """Whether a JSON object there has an event's own fields."""
        return not (self._schemas or (self._has_mapping and self._is_mapped(topic)))

    def takes_plain_keys(self, topic: str) -> bool:
        """Whether a key of printable text is the id as it stands."""
        return self._config.key_format != "integer" and not (
            self._config.key_field and self._is_mapped(topic)
        )

    def read(self, messages: Sequence[Message], lag: int | None) -> Poll:
        return self.poll_of(zip(messages, map(self.decoded, messages), strict=True), lag)

    def decoded(self, message: Message) -> Decoded:
        try:
            return self.event(message)
        except EventError as error:
            return self._explained(error, message)

    def poll_of(self, messages: Iterable[tuple[Message, Decoded]], lag: int | None) -> Poll:
        events: list[Event | Tombstone] = []
        kept: list[Message] = []
        refused: list[Rejection] = []
        traces: dict[int, Headers] = {}
        unchanged = 0
        for message, event in messages:
            if event is None:
                unchanged += 1
            elif isinstance(event, EventError):
                refused.append(Rejection(origin_of(message), event))
            else:
                if message.headers and (trace := trace_of(message.headers)):
                    traces[len(kept)] = trace
                events.append(event)
                kept.append(message)
        sent_at = [each.milliseconds / 1000 for each in kept]
        return Poll(events, Origins(kept), refused, lag, sent_at, traces, unchanged, places=kept)

    def event(self, message: Message) -> Event | Tombstone | None:
        """None for an update that has a placeholder for its content, and no evidence."""
        if self._has_mapping and self._is_mapped(message.topic):
            event = self._mapped(message)
        elif message.value is None:
            return self._tombstone(message, None)
        elif self._schemas and (fields := self._schemas.fields(message)) is not None:
            event = self._convert(fields)
        elif may_have_placeholder(message.value):
            event = self._convert(parse_object(message.value))
        else:
            event = self.decoder.decode(message.value)
        if type(event) is not Event:
            return event
        if event.id is None:
            event.id = self.id_in_key(message)
        if event.id is None:
            if not event.has_content:
                raise EventError(Cause.INVALID, 'Feedback needs the "id" of its document.')
            event.id = message.place
        if event.ts is None and message.milliseconds > 0:
            event.ts = message.milliseconds / 1000
        return event

    def id_in_key(self, message: Message) -> DocumentId | None:
        if (key := self._typed_key(message)) is not None:
            return self._key_reader(message).typed_id(key)
        return self._key_reader(message).id(message.key) if message.key and self._config.id_from_key else None

    def _mapped(self, message: Message) -> Event | Tombstone | None:
        value = self._schemas.fields(message) if self._schemas else None
        if value is None:
            value = {} if message.value is None else parse_object(message.value)
        headers = {name: content for name, content in message.headers or () if content is not None}
        fields, drops = self._mapping.apply(value, headers)
        if drops or message.value is None:  # with no key either, it may be just an event that has no data
            return self._tombstone(message, fields.get("id") if drops or message.key else None)
        try:
            return self._convert(fields)
        except EventError as error:
            if error.cause != Cause.EMPTY:
                raise
        paths = chain(paths_in(value), (HEADER + name for name in headers))
        listed = ", ".join(path[:80] for path in islice(paths, 30)) or "none"
        reason = f"events.fields finds neither content nor evidence in the message. Its fields: {listed}."
        raise EventError(Cause.EMPTY, reason)

    def _convert(self, fields: Mapping[str, Any]) -> Event | None:
        missing = unavailable(fields)
        try:
            return self.decoder.convert(
                {name: value for name, value in fields.items() if name not in missing}
            )
        except EventError as error:
            if missing and error.cause == Cause.EMPTY:
                return None
            raise

    def _is_mapped(self, topic: str) -> bool:
        return not self._config.mapped_topics or topic in self._config.mapped_topics

    def _typed_key(self, message: Message) -> Any:
        return self._schemas.key(message) if self._schemas and self._has_typed_keys else None

    def _explained(self, error: EventError, message: Message) -> EventError:
        if (
            error.cause == Cause.UNREADABLE
            and not self._schemas
            and VALUE_SCHEMA in dict(message.headers or ())
        ):
            return EventError(
                error.cause, "A header names its schema. For Avro or Protobuf, set registry.url."
            )
        return error

    def _key_reader(self, message: Message) -> KeyReader:
        if message.topic not in self._keys:
            self._keys[message.topic] = KeyReader(self._config, is_mapped=self._is_mapped(message.topic))
        return self._keys[message.topic]

    def _tombstone(self, message: Message, mapped_id: Any) -> Tombstone:
        if mapped_id is not None:
            return Tombstone(checked_id(mapped_id, '"id"'))
        if (key := self._typed_key(message)) is not None:
            return self._key_reader(message).typed_tombstone(key)
        if message.key and self._config.id_from_key:
            return self._key_reader(message).tombstone(message.key)
        reason = "it has no key" if self._config.id_from_key else "events.id_from_key is off"
        raise EventError(Cause.EMPTY, f"The message would drop a document, but names none: {reason}.")
