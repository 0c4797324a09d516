"""What a snapshot says about the stream that made it."""

from concurrent.futures import Future
from typing import Any, Self

import msgspec

from stream_xml._arrays.parts import Part
from stream_xml.archive.contents import ARCHIVE, Contents
from stream_xml.errors import SnapshotError
from stream_xml.learner.selection import Training

_MOST_TRAININGS = 2000


class Ledger(msgspec.Struct):
    """Every message before `position` is counted in `read`, and once more in one of the other counts.

    The one exception is feedback that still waits for its document, which the learner holds.
    """

    position: dict[str, Any] = {}
    read: int = 0
    learned: int = 0
    duplicates: int = 0
    shed: int = 0
    dead_letters: int = 0
    seconds: float = 0.0  # spent consuming. Feedback waits by this clock, so an outage costs it nothing
    trainings: list[Training] = []  # the newest few thousand, which date the answers that have no time
    archive: dict[str, Any] = {}  # as it was restored. A loop's checkpoint puts the present one in its place

    def archive_contents(self) -> Contents:
        return Contents.of({ARCHIVE: self.archive})

    def note_training(self, first: int, last: int, time: float) -> None:
        """`train` has learned the answers with those arrivals. The model never reads the time."""
        if first <= last:
            self.trainings = [*self.trainings[1 - _MOST_TRAININGS :], (first, last, time)]

    def to_part(self) -> Part:
        part: Part = msgspec.to_builtins(self)
        return part

    @classmethod
    def from_part(cls, part: Part) -> Self:
        try:
            Contents.of(part)
            return msgspec.convert(part, cls)
        except msgspec.ValidationError as error:
            raise SnapshotError(f"The snapshot's offsets and counts cannot be read: {error}.") from None


def with_archive(state: Part, archive: Future[Part] | None) -> Part:
    """It waits until the archive is written, and raises if it cannot be."""
    return {**state, ARCHIVE: archive.result()} if archive else state
