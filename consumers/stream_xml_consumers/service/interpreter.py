"""Settings for the whole process that shorten the loop's pauses. They change no result."""

import gc
import sys

from stream_xml._arrays.copies import keep_memory_of_copies
from stream_xml.learner.learner import Learner

_COLLECT_EVERY = 20_000  # new objects. By default, one batch sets off collections


def shorten_pauses() -> None:
    gc.set_threshold(_COLLECT_EVERY)
    # The loop lets go of the GIL at each kernel, and by default waits 5 ms to get it back from a thread.
    sys.setswitchinterval(0.0005)
    keep_memory_of_copies()


def warm_up(learner: Learner) -> None:
    """Does before the first event what would else hold up a later one."""
    learner.warm_up()
    if gc.get_threshold()[0] == _COLLECT_EVERY:  # the process is the service's own
        learner.to_parts()  # so that the first checkpoint finds memory for its copies
        gc.collect()
        gc.freeze()  # or a full collection would walk all of numba's objects
