"""Notes of the ids that a user has had forgotten. They hold for whichever version a learner resumes from."""

from collections.abc import Iterable, Iterator

import numpy as np

from stream_xml._arrays.types import Longs
from stream_xml.archive.ids import hashes_of
from stream_xml.snapshots.buckets import Bucket, numbers_in

_FOLDER = "forgotten"


def note_forgotten(bucket: Bucket, ids: Iterable[str], last: int) -> None:
    """It writes only their hashes. `last` is the last note that a version knows, which a backup may lack."""
    data = hashes_of(ids).astype("<i8").tobytes()
    number = max([last, *numbers_in(bucket, _FOLDER)]) + 1
    while not bucket.create(f"{_FOLDER}/{number:06}", data):
        number += 1


def forgotten_after(bucket: Bucket, last: int) -> Iterator[tuple[int, Longs]]:
    """Each later note's number and hashes."""
    for number in numbers_in(bucket, _FOLDER):
        if number > last:
            data = bucket.read(f"{_FOLDER}/{number:06}") or b""
            yield number, np.frombuffer(data, "<i8", len(data) // 8)
