"""A real `stream-xml web` for the tests of its page."""

import csv
import os
import random
import shutil
import signal

from tests.consumers.rig import Served, free_ports

WORDS = {
    "refund": "money back refund charged repay",
    "late": "parcel late delivery courier tracking",
    "access": "login password locked account reset",
}
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp;'


def topic_of(text):
    return next(topic for topic, words in WORDS.items() if set(words.split()) & set(text.split()))


class Site:
    """`stream-xml web` on an export with no ids and no labels, which can be killed and started again."""

    def __init__(self, folder, *flags, rows=150, ending="thanks", **environment):
        draw, self.port, self.store = random.Random(0), free_ports(1), folder / "model"
        self.texts = [
            " ".join([*draw.sample(words.split(), 3), f"no{number}", ending])
            for number, words in enumerate([*WORDS.values()] * (rows // 3))
        ]
        with (folder / "export.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("Status", "Message"), *(("=open", text) for text in self.texts)])
        shared = (
            "web",
            folder / "export.csv",
            "--model",
            self.store,
            "--port",
            self.port,
            "--scorer",
            "linear",
        )
        self._start = os.environ | environment, [*map(str, (*shared, *flags))]
        self.start()

    def start(self):
        self.served = Served(*self._start)
        self.ask = self.served.ask
        assert self.served.api_port == self.port

    def close(self):
        self.served.end(signal.SIGKILL)

    def replace_model(self):
        """Another model at the same address, whose documents have the same ids."""
        self.close()
        other = shutil.copytree(self.store, self.store.with_name("other"))
        self._start[1][self._start[1].index(str(self.store))] = str(other)
        self.start()
