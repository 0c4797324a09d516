"""Work that a request starts, and need not wait for."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from typing import Generic, TypeVar

from stream_xml.errors import StreamXmlError
from stream_xml_consumers.web.responses import Refusal

log = logging.getLogger(__name__)
_T = TypeVar("_T")


class Background(Generic[_T]):
    """It runs once at a time, in a thread that does not keep the process from ending."""

    def __init__(self, name: str, rest: float = 0) -> None:
        """Unless it is urgent, it starts again only after `rest` times as long as it took."""
        self.result: _T | None = None  # of the last run that ended well
        self.error: str | None = None  # of the last run
        self._name, self._rest, self._rested = name, rest, 0.0
        self._starting, self._idle = threading.Lock(), threading.Event()
        self._idle.set()

    @property
    def is_running(self) -> bool:
        return not self._idle.is_set()

    def start(self, work: Callable[[], _T], *, is_urgent: bool = True) -> bool:
        with self._starting:
            if self.is_running or not (is_urgent or time.monotonic() >= self._rested):
                return False
            self._idle.clear()
            self.error = None
        threading.Thread(target=self._run, args=(work,), name=self._name, daemon=True).start()
        return True

    def wait(self, seconds: float | None = None) -> bool:
        return self._idle.wait(seconds)

    def _run(self, work: Callable[[], _T]) -> None:
        started = time.monotonic()
        try:
            self.result = work()
        except StreamXmlError as error:
            self.error = str(error)
        except Refusal as refusal:
            self.error = refusal.body.error
        except Exception as error:  # not its message, which may quote a document
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error(
                "The page's %s failed with %s, which is a bug.\n%s", self._name, type(error).__name__, where
            )
            self.error = "The server has failed. Its log says where."
        finally:
            self._rested = (now := time.monotonic()) + self._rest * (now - started)
            self._idle.set()
