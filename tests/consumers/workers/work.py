"""Tasks, in a module that a worker can import."""

import os
import signal
import time
from pathlib import Path

from stream_xml.errors import FileError


class Counted:
    """Notes in a file each time that it is sent or received."""

    def __init__(self, file):
        self.file = file

    def __getstate__(self):
        note(self.file, "sent")
        return vars(self)

    def __setstate__(self, state):
        vars(self).update(state)
        note(self.file, "received")

    def __call__(self, number):
        time.sleep(0.2)
        return number, os.getpid()


def note(file, word):
    with Path(file).open("a") as notes:
        print(word, file=notes)


def die_once(file, number):
    """The worker that is first given number 2 is killed."""
    note(file, number)
    if number == 2 and Path(file).read_text().split().count("2") == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.1)
    return number * number


def refuse(text):
    raise FileError(f"line {len(text)} is bad")
