"""Which unlabelled documents a learner takes while it passes over the others."""

import numpy as np

from stream_xml._arrays.types import Bools, Longs
from stream_xml.archive.ids import hashes_of
from stream_xml.learner.learner import Learner

ONE_IN = 256
_CELLS_PER_ID = 16  # at least, so that few other ids pass for known ones
_SPARE_IDS = 1 << 17  # beside those that are retained, before the filter is made anew
_SHIFTS = 0, 16, 32


class Sample:
    """It goes by the hashes of ids, so it favours no time, partition or content.

    A Bloom filter adds the documents that replace a retained one, or that feedback waits for.
    """

    def __init__(self) -> None:
        self.is_on = False
        self._known = np.zeros(0, np.bool_)
        self._room = 0  # ids that the filter can still take

    def switch(self, is_on: bool, learner: Learner) -> None:
        """Call it between any two polls."""
        if is_on and not (self.is_on and self._room > 0):
            ids = learner.known_ids()
            self._room = max(len(ids), learner.model.settings.retained_documents) + _SPARE_IDS
            self._known = np.zeros(1 << (_CELLS_PER_ID * 2 * self._room).bit_length(), np.bool_)
            self._room += len(ids)
            self.add(hashes_of(ids))
        elif self.is_on and not is_on:
            self._known = np.zeros(0, np.bool_)
        self.is_on = is_on

    def add(self, hashes: Longs) -> None:
        """The ids of events that the learner takes."""
        self._room -= len(hashes)
        for shift in _SHIFTS:
            self._known[hashes >> shift & len(self._known) - 1] = True

    def takes(self, hashes: Longs) -> Bools:
        """Of unlabelled documents. Add the ids of the other events in their poll first."""
        rows, is_taken = np.arange(len(hashes)), is_drawn(hashes)
        for shift in _SHIFTS:
            rows = rows[self._known[hashes[rows] >> shift & len(self._known) - 1]]
        is_taken[rows] = True
        self.add(hashes[is_taken])
        return is_taken


def is_drawn(hashes: Longs) -> Bools:
    return hashes.view(np.uint64) < 2**64 // ONE_IN
