"""Writes this release's model with a reranker, whose inputs and their order are a part of the format.

python -m tests.library.formats.reranked

The stores of make.py have too few labels for one. This has only the parts that a predictor loads.
"""

import json
import re
import tempfile
from pathlib import Path
from unittest.mock import patch

import msgspec
from msgspec.structs import replace

from stream_xml.rebuild.stacking import Stacker
from stream_xml.scorers.registry import REBUILT
from stream_xml.snapshots import Store, Writer
from tests.library.formats.make import LEDGER, archive
from tests.library.rebuild.streams import NAMES, mentions, rebuilt

SCORERS = ["dismec", "names", "centroids", "knn"]


def events(count, seed=0):
    """With vectors, and with few different words, so that the model is small."""
    return [
        replace(
            event,
            text=re.sub(r"n\d+", "the", event.text),
            vector=[1.0, NAMES.index(event.labels[0]) % 5 - 2.0],
        )
        for event in mentions(count, seed, NAMES[:16])
    ]


PROBES = events(8, seed=1)


def main():
    always = {"suits": classmethod(lambda cls, corpus: True)}
    kinds = {name: type(name, (REBUILT[name],), always) for name in SCORERS}
    keep_all = patch.object(
        Stacker, "select", lambda self, threads: self._stack(self._names, self._fit(self._names))
    )
    with patch.dict(REBUILT, kinds, clear=True), keep_all:
        model = rebuilt(events(1600), task="multi").model
    assert model.last_rebuild.reranked
    with tempfile.TemporaryDirectory() as scratch:
        with Writer(Store(Path(scratch) / "store")) as writer:
            writer.publish(model.to_parts(), LEDGER.to_part())
        (Path(scratch) / "expected.json").write_text(json.dumps(msgspec.to_builtins(model.predict(PROBES))))
        archive(scratch, "reranked")


if __name__ == "__main__":
    main()
