"""The loop's ports, for files: spooled rows in, bad rows out, and one snapshot at the end."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from stream_xml._arrays.parts import Part, Parts
from stream_xml.drift.report import Drift
from stream_xml.events.predictions import Prediction
from stream_xml.learner.outcome import Rejection
from stream_xml.snapshots import Writer
from stream_xml_consumers.core.ledger import with_archive
from stream_xml_consumers.core.ports import AdminRequest, Poll, Position
from stream_xml_consumers.files.bad_rows import BadRows
from stream_xml_consumers.files.intake import Intake
from stream_xml_consumers.files.spool import Entry

log = logging.getLogger(__name__)


class FileInbox:
    def __init__(self, intake: Intake, position: Position) -> None:
        self.polled = 0
        self._intake = intake
        self._batches = intake.spool.batches()
        self._position = position  # a topic's offsets, which a file leaves as they are

    def poll(self) -> Poll | None:
        entries = next(self._batches, None)
        if entries is None:
            return None
        self.polled += len(entries)
        return Poll([entry[2] for entry in entries], _Places(self._intake, entries))

    def position(self) -> Position:
        return self._position

    def commit(self, position: Position) -> None:
        pass


class _Places(Sequence[str]):
    """Spelled out only for the few rows that need one."""

    def __init__(self, intake: Intake, entries: list[Entry]) -> None:
        self._intake = intake
        self._entries = entries

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        return self._intake.place(self._entries[index])


class FileOutbox:
    is_full = False

    def __init__(self, bad_rows: BadRows) -> None:
        self._bad_rows = bad_rows

    def send(self, predictions: Sequence[Prediction | None], poll: Poll) -> None:
        pass

    def announce(self, drift: Drift, version: str) -> None:
        """The log has it."""

    def reject(self, rejections: Sequence[Rejection]) -> None:
        for origin, error in rejections:
            if isinstance(origin, str):
                self._bad_rows.add(origin, error)
            else:
                log.warning(
                    "Feedback from a topic was still waiting in this model, and is dropped: %s", error
                )

    def flush(self, timeout: float) -> bool:
        return True


class FileCheckpoints:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def publish(self, parts: Parts, state: Part, archive: Future[Part] | None = None) -> Future[str]:
        version: Future[str] = Future()
        version.set_result(self._writer.publish(parts, with_archive(state, archive)).version)
        return version

    def requests(self) -> Sequence[AdminRequest]:
        return ()

    def check(self) -> None:
        """The writer checks when it publishes."""
