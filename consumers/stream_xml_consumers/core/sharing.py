"""The model, shared between a loop and the thread that answers requests. They take turns with it."""

import threading
import time
from collections.abc import Callable, Iterator

from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml_consumers.core.ports import Poll

SHORT_SECONDS, LONG_SECONDS = 0.004, 0.05  # the bounds of a loop's turn
FEWEST_EVENTS = 4  # in one


class SharedModel:
    """A loop uses the model inside `with shared:`. Whoever waits for a turn gets the next one."""

    def __init__(self) -> None:
        self.current: Callable[[], Model | None] = lambda: None  # a loop may replace its model
        self.learner: Callable[[], Learner | None] = lambda: None  # a predictor has none
        self._turn = threading.Lock()
        self._next = threading.Lock()  # without it, one thread could take turn after turn
        self._asked_at: float | None = None  # when a request last tried for a turn
        self._lent = 0.0  # the seconds that requests have had since the loop's last slice began
        self._rate = FEWEST_EVENTS / SHORT_SECONDS  # the loop's events a second

    def __enter__(self) -> None:
        with self._next:
            self._turn.acquire()

    def __exit__(self, *_: object) -> None:
        self._turn.release()

    def acquire(self, timeout: float) -> bool:
        """Takes a turn for a request."""
        with self._next:
            is_taken = self._turn.acquire(timeout=timeout)
            self._asked_at = time.monotonic()
        return is_taken

    def release(self) -> None:
        self._lent += time.monotonic() - (self._asked_at or 0.0)
        self._turn.release()

    def in_turns(self, work: Iterator[None]) -> Iterator[None]:
        """Takes a turn for each of its steps."""
        while True:
            with self:
                if next(work, True):
                    return
            yield

    def slices(self, poll: Poll) -> Iterator[Poll]:
        """The poll in parts, each of which takes about one turn. It is whole if no request has ever come."""
        if self._asked_at is None or len(poll.events) <= FEWEST_EVENTS:
            yield poll
            return
        start, self._lent = 0, 0.0  # until now, the loop was not waiting
        while start < len(poll.events):
            # Short turns cost the loop more for each event, so they last only while requests are frequent.
            # Under overload it takes as long as the requests did, and so gets about half of the time.
            quiet = time.monotonic() - self._asked_at
            seconds, self._lent = min(max(SHORT_SECONDS, self._lent, quiet / 10), LONG_SECONDS), 0.0
            part = poll.slice(start, start + max(int(self._rate * seconds), FEWEST_EVENTS))
            before = time.thread_time()
            yield part
            start += len(part.events)
            if start < len(poll.events) or time.thread_time() - before > seconds:  # not by a short remainder
                self._rate += (len(part.events) / max(time.thread_time() - before, 1e-4) - self._rate) / 4
