"""What the service needs of a Kafka client. librdkafka and kafka-python each provide it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from stream_xml._arrays.types import Longs
from stream_xml.errors import StreamXmlError
from stream_xml_consumers.config.schema import Kafka

Partition = tuple[str, int]
Offsets = Mapping[Partition, int]
Headers = list[tuple[str, bytes | None]]

REQUEST_SECONDS = 5.0
KEY_SCHEMA, VALUE_SCHEMA = "__key_schema_id", "__value_schema_id"  # the headers of Confluent's serializers

_JOIN_ADVICE = {
    "inconsistentgroupprotocol": "Its other members assign partitions in another way. Give this service a "
    "kafka.group of its own.",
    "invalidsessiontimeout": "The broker does not allow the session timeout. Set session.timeout.ms in "
    "kafka.properties to a value that it allows.",
    "groupmaxsizereached": "It is full. Run fewer predictors, or raise the broker's group.max.size.",
}


class Message(Struct, gc=False):
    topic: str
    partition: int
    offset: int
    milliseconds: int  # since the epoch; negative if it has no time
    key: bytes | None
    value: bytes | None
    headers: Headers | None

    @property
    def place(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class Messages(Sequence[Message]):
    """What one poll brought, by row or by column. A client's own kind makes only the rows that are used."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self._rows = rows

    @staticmethod
    def of(messages: Sequence[Message]) -> "Messages":
        return messages if isinstance(messages, Messages) else Messages(messages)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __iter__(self) -> Iterator[Message]:
        return iter(self._rows)

    @cached_property
    def partitions(self) -> Longs:
        return np.fromiter(self._column("partition"), np.int64, len(self))

    @cached_property
    def offsets(self) -> Longs:
        return np.fromiter(self._column("offset"), np.int64, len(self))

    def keys(self) -> list[bytes | None]:
        return [*self._column("key")]

    def values(self) -> list[bytes | None]:
        return [*self._column("value")]

    def last_offsets(self) -> dict[int, int]:
        """By partition, where they are of one topic."""
        last = np.full(self.partitions.max(initial=0) + 1, -1)
        np.maximum.at(last, self.partitions, self.offsets)
        return {number: offset for number, offset in enumerate(last.tolist()) if offset >= 0}

    def at(self, partition: int, offset: int) -> Message | None:
        rows = np.flatnonzero((self.offsets == offset) & (self.partitions == partition))
        return self[rows[0]] if len(rows) else None

    def _column(self, name: str) -> Iterator[Any]:
        return map(attrgetter(name), self._rows)


class Topic(NamedTuple):
    id: str  # changes when the topic is made anew; empty if the broker does not say
    first: dict[int, int]  # by partition: the earliest offset
    end: dict[int, int]  # and the one after the last committed message
    allowed: frozenset[str] | None  # "READ", "WRITE" and so on, if the broker says


class BrokerError(StreamXmlError):
    """The cluster cannot be used as configured, for now."""

    def __init__(self, problem: str, detail: str = "") -> None:
        super().__init__(f"{problem} The client said: {detail}" if detail else problem)
        self.problem = problem  # stays the same from one try to the next, as the detail does not


class RegistryError(BrokerError):
    """The same of the schema registry."""


class OffsetLost(StreamXmlError):
    """A consumer's position is outside its partition, or a new leader has cut the partition short."""


class Refused(StreamXmlError):
    """A message will never be delivered."""

    def __init__(self, topic: str, reason: object) -> None:
        super().__init__(
            f'The broker refused a message for topic "{topic}": {reason}. Mend the topic or its permissions.'
        )


class Consumer(Protocol):
    """Reads only committed messages, and commits only when told."""

    def assign(self, offsets: Offsets) -> None: ...

    def seek(self, offsets: Offsets) -> None:
        """In some of the partitions that it has been assigned. The others go on."""

    def subscribe(self, topics: Sequence[str]) -> None:
        """Join the group. A partition with no committed offset starts at its earliest."""

    def poll(self, limit: int, timeout: float) -> Sequence[Message]:
        """Returns as soon as there is a message.

        Raises OffsetLost, BrokerError for a problem that may pass, or StreamXmlError for one that cannot.
        """

    def pause(self) -> None:
        """Polls keep it in its group, and bring nothing from the partitions that it has now."""

    def resume(self) -> None: ...

    def assignment(self) -> Offsets | None:
        """The partitions that the group gave it, each with its next offset, or 0 if that is not known.

        None while it is not a member of the group.
        """

    def positions(self) -> Offsets:
        """The next offset in each partition that it holds, where that is known.

        A position passes aborted messages and transactions' markers, which are never delivered.
        """

    def commit(self, offsets: Offsets) -> None:
        """Does not wait. It may fail silently, since the next commit replaces it."""

    def close(self) -> None: ...


class Producer(Protocol):
    """Idempotent, partitions as Java does, and retries for as long as the broker is away."""

    def prepare(self, topic: str) -> None:
        """Looks the topic up, which creates it on a broker that creates topics automatically."""

    def send(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers | None,
        milliseconds: int = 0,
    ) -> None:
        """Never waits. The message's time is now, unless it is given."""

    def check(self) -> None:
        """Raise Refused if any message has been."""

    def flush(self, timeout: float) -> bool:
        """Whether everything is acknowledged. Raises as `check` does."""

    def close(self) -> None:
        """Drops what is unsent."""


class Client(Protocol):
    def connect(self) -> None:
        """Raises BrokerError unless a broker accepts the connection and the credentials."""

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        """Describes the topics that exist, and never creates one. Raises BrokerError."""

    def check_group(self, group: str) -> None:
        """Raise BrokerError if the broker says that we may not use it."""

    def consumer(self, group: str | None, *, skip_gaps: bool = False, seeks: bool = False) -> Consumer:
        """One with no group can only be assigned partitions, and needs no permission for a group.

        One that `seeks` often fetches little ahead.
        """

    def producer(self) -> Producer: ...

    def close(self) -> None: ...


def open_client(config: Kafka) -> Client:
    """Checks the settings, and does not wait for a broker."""
    if config.client == "kafka-python":
        from stream_xml_consumers.kafka.kafka_python.client import KafkaPython

        return KafkaPython(config)
    from stream_xml_consumers.kafka.librdkafka.client import Librdkafka

    return Librdkafka(config)


def unreachable(config: Kafka, reason: str) -> BrokerError:
    """Turns either client's reason for a failed connection into advice."""
    words = reason.lower()
    if "certificate verify failed" in words:
        advice = "Its certificate is not trusted, or is for another host: check kafka.ca_file."
    elif "certificate" in words:
        advice = "It wants a client certificate that it trusts: check kafka.certificate_file."
    elif "authentication" in words and config.uses_tokens:
        advice = "It refused the token: check that its listener takes such tokens, and this user's access."
    elif "authentication" in words:
        advice = "It refused the credentials: check kafka.username, the password and kafka.sasl_mechanism."
    elif "refused" in words or "resolve" in words or "dns" in words:
        advice = "No broker answers there: check kafka.bootstrap_servers."
    else:
        advice = f"Check the address, and that its listener speaks {config.security_protocol}."
    return BrokerError(f"Cannot use Kafka at {config.address}. {advice}", reason)


def denied(what: str) -> BrokerError:
    return BrokerError(f"Kafka denies this user {what}: grant it in the broker's ACLs.")


def cannot_read(group: str | None, name: str, detail: str) -> BrokerError:
    """`name` is the error's, as either client spells it."""
    for words, advice in _JOIN_ADVICE.items():
        if words in name.lower().replace("_", ""):
            return BrokerError(f'Cannot join group "{group}". {advice}', detail)
    return BrokerError(f"Cannot read the events: {name}.", detail)


def fatal(detail: str) -> StreamXmlError:
    """The client cannot be used again, so the process must end."""
    advice = " Give each process its own group.instance.id, or none." * ("fenced" in detail.lower())
    return StreamXmlError(f"The Kafka consumer cannot go on: {detail}.{advice}")
