"""Passes over the unlabelled documents that a learner will not take, without decoding them where it can."""

import numpy as np

from stream_xml._arrays.types import Bools, Longs
from stream_xml.archive.ids import Joined, hashes_of, hashes_of_numbered, skim_keys, skim_values
from stream_xml.events.types import Event, Tombstone
from stream_xml_consumers.core.ports import Poll, Sightings
from stream_xml_consumers.core.sampling import Sample, is_drawn
from stream_xml_consumers.kafka.client import Message, Messages
from stream_xml_consumers.kafka.decoding import Decoded, MessageReader
from stream_xml_consumers.kafka.placeholders import may_have_placeholder


def skim(reader: MessageReader, messages: Messages, sample: Sample, lag: int | None) -> Poll:
    """The messages are of one topic."""
    is_unlabelled, hashes = _unlabelled_documents(reader, messages)
    rows = np.flatnonzero(~is_unlabelled).tolist()
    decoded = {row: (message := messages[row], reader.decoded(message)) for row in rows}
    events = {row: event for row, (_, event) in decoded.items() if isinstance(event, Event | Tombstone)}
    hashes[[*events]] = hashes_of(str(event.id) for event in events.values())
    is_unlabelled[[row for row, event in events.items() if _is_unlabelled(event)]] = True

    others = [each for event in events.values() if isinstance(event, Tombstone) for each in event.other_ids]
    sample.add(np.append(hashes[~is_unlabelled], hashes_of(others)))
    is_passed = is_unlabelled.copy()
    is_passed[is_unlabelled] = ~sample.takes(hashes[is_unlabelled])

    rows = np.flatnonzero(~is_passed).tolist()
    taken: list[tuple[Message, Decoded]] = [
        decoded.get(row) or (message := messages[row], reader.decoded(message)) for row in rows
    ]
    is_event = [isinstance(event, Event | Tombstone) for _, event in taken]
    passed = Sightings(hashes[is_passed], messages.partitions[is_passed], messages.offsets[is_passed])
    return reader.poll_of(taken, lag)._replace(
        passed=passed if is_passed.any() else None,
        unsampled=set(np.flatnonzero(~is_drawn(hashes[rows][is_event])).tolist()),
    )


def _unlabelled_documents(reader: MessageReader, messages: Messages) -> tuple[Bools, Longs]:
    """Those that can be told from their bytes, and the hashes of their ids."""
    topic, values = messages[0].topic, None
    if reader.reads_as_written(topic):
        values = Joined.of(messages.values())
    if values is None or may_have_placeholder(values.data):
        return np.zeros(len(messages), np.bool_), np.zeros(len(messages), np.int64)
    is_named, is_unnamed, hashes = skim_values(values)
    if reader.reads_keys and is_unnamed.any():
        keys = skim_keys(Joined.of(messages.keys()))
        is_keyed = is_unnamed & keys.is_named & reader.takes_plain_keys(topic)
        is_named, is_unnamed = is_named | is_keyed, is_unnamed & keys.is_unnamed
        hashes = np.where(is_keyed, keys.hashes, hashes)
    if is_unnamed.any():
        places = messages.partitions[is_unnamed], messages.offsets[is_unnamed]
        hashes[is_unnamed] = hashes_of_numbered(f"{topic}:", *places)
    return is_named | is_unnamed, hashes


def _is_unlabelled(event: Event | Tombstone) -> bool:
    return isinstance(event, Event) and event.has_content and not event.has_evidence
