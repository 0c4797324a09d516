"""What is remembered of a deleted document, until the model and the store's versions have forgotten it."""

from collections.abc import Iterable

import msgspec
import numpy as np

from stream_xml._arrays.csr import HOLDS
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Longs
from stream_xml.documents.answers import Entries

TRACES = "traces"  # the name of their part


class Trace(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """It holds none of the text."""

    id: str
    serial: int  # a document that has this id and a later serial number is a new one
    packed_keys: bytes = b""
    entries: Entries = ()  # of all its answers

    @property
    def keys(self) -> Longs:
        """The hashes of its features."""
        return np.frombuffer(self.packed_keys, "<i8")

    def with_keys(self, keys: Longs) -> "Trace":
        return msgspec.structs.replace(self, packed_keys=keys.astype("<i8").tobytes())


class Deleted:
    """Tells which documents some traces stand for."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        self.serials = {trace.id: trace.serial for trace in sorted(traces, key=lambda trace: trace.serial)}

    def has(self, identity: object, serial: int) -> bool:
        return identity is not None and serial <= self.serials.get(str(identity), -1)

    def others(self, traces: Iterable[Trace]) -> list[Trace]:
        return [trace for trace in traces if not self.has(trace.id, trace.serial)]


def keys_of(traces: Iterable[Trace]) -> Longs:
    """Sorted, and each once."""
    return np.unique(np.frombuffer(b"".join(trace.packed_keys for trace in traces), "<i8"))


def examples_of(traces: Iterable[Trace]) -> Longs:
    """Each node as often as one of the documents was said to have it."""
    entries = np.array([entry for trace in traces for entry in set(trace.entries)], np.int64)
    return np.asarray(entries[entries & 3 == HOLDS] >> 2)


def traces_to_part(traces: list[Trace]) -> Part:
    return {"traces": msgspec.msgpack.encode(traces)}


def traces_from_part(part: Part | None) -> list[Trace]:
    traces = msgspec.msgpack.decode(part["traces"], type=list[Trace]) if part else []
    keys_of(traces)  # so that damage shows now
    return traces
