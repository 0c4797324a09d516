"""Tasks, in a module that a worker can import."""

import os
import signal
import tempfile
import time
from pathlib import Path

from stream_xml.errors import FileError


class Counted:
    """Notes in a file each time that it is sent or received. A call waits until two workers have it."""

    def __init__(self, file):
        self.file = file

    def __getstate__(self):
        note(self.file, "sent")
        return vars(self)

    def __setstate__(self, state):
        vars(self).update(state)
        note(self.file, "received")

    def __call__(self, number):
        deadline = time.monotonic() + 60
        while self.file.read_text().count("received") < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return number, os.getpid()


def note(file, word):
    with Path(file).open("a") as notes:
        print(word, file=notes)


def die_once(file, number):
    """The worker that is first given number 2 is killed."""
    note(file, number)
    if number == 2 and Path(file).read_text().split().count("2") == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def leave_a_file():
    with tempfile.NamedTemporaryFile(delete=False) as file:
        return Path(file.name)


def refuse(text):
    raise FileError(f"line {len(text)} is bad")
