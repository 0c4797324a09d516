"""Writes this release's model stores, which every later release must open.

python -m tests.library.formats.make

Run it after each change to a format that is not yet released. Else raise `FORMAT` first: the old files stay.
"""

import json
import pickle
import tarfile
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stream_xml import Classifier, MultiLabelClassifier
from stream_xml.events.types import Event, Span, Tombstone
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.scorers.registry import REBUILT
from stream_xml.settings import Settings
from stream_xml.snapshots import Retention, Store, Writer
from stream_xml.snapshots.manifest import FORMAT
from stream_xml_consumers.core.ledger import Ledger

FOLDER = Path(__file__).parent
TASKS = {"single": "single", "multi": "multi", "sequence": "sequence", "many-labels": "multi"}  # by kind
ESTIMATORS = {"single": Classifier, "multi": MultiLabelClassifier}
# How each kind of content is cut up and hashed is a part of the format too.
CONTENTS = {
    "refund": {"text": "my money back, Straße 42 CAFÉ", "features": {"size": 200, "plan": "pro"}},
    "invoice": {"text": "my receipt 領収書を送って счёт", "vector": [1.0, -2.0]},
    "login": {"text": "my password isn't internationalization", "features": {"new": True}},
}
PROBES = [
    *(Event(**content) for content in CONTENTS.values()),
    *(Event(text=text) for text in ("back receipt", "STRASSE café", "領収書", "СЧЁТ", "internationally")),
    Event(text="", features={"size": 20, "new": True}),
    Event(text="", vector=[1.0, -1.0]),
]
LEDGER = Ledger(position={"events": {"0": 30}}, read=30, learned=29)


def evidence(task, label):
    return {"spans": [Span(3, 10, label)], "complete": True} if task == "sequence" else {"labels": label}


def trained(kind):
    """With something in every part that a learner has: it has evicted, and it watches for drift."""
    task, paths = TASKS[kind], [("billing", "refund"), ("billing", "invoice"), ("login",)]
    paths += [("a", str(number)) for number in range(1100 if kind == "many-labels" else 0)]
    learner = Learner(
        Settings(task=task, scorer="linear", retained_documents=200),
        None if task == "sequence" else Taxonomy(paths),
        Prior({"refund": 0.3, "login": 0.3}, [("refund", "login", 0.01)]),
    )
    labelled = [{**content, **evidence(task, label)} for label, content in CONTENTS.items()]
    events = [Event(**fields) for fields in labelled * (5 if kind == "many-labels" else 900)]
    events += [
        Event(id=n, event_id=f"e{n}", source="agent", ts=1e9 + n, **fields)
        for n, fields in enumerate(labelled * 3)
    ]
    events += [
        Event(id="unlabelled", text="my money"),
        Tombstone(0),
        Event(id="early", **evidence(task, "login")),
    ]
    assert not learner.process(events).rejections
    return learner


def write_store(kind, folder):
    """A version for each scorer."""
    learner, predictions = trained(kind), {}
    scorers = ["linear", *(REBUILT if kind in ("single", "multi") else ())]
    with Writer(Store(folder / "store"), keep=Retention(len(scorers))) as writer:
        for scorer in scorers:
            learner.reconfigure(replace(learner.model.settings, scorer=scorer))
            if learner.rebuilds:
                learner.adopt(learner.rebuild(threads=1))
                assert list(learner.model.blend.scorers) == [scorer]
            version = writer.publish(learner.to_parts(), LEDGER.to_part()).version
            predictions[version] = msgspec.to_builtins(learner.model.predict(PROBES))
    (folder / "expected.json").write_text(
        json.dumps({"predictions": predictions, "retained": learner.retained})
    )


def write_pickle(kind, folder):
    estimator = ESTIMATORS[kind](replay=2)
    for label, content in enumerate(CONTENTS.values()):
        estimator.learn_one(content["text"], label if kind == "single" else {label: True})
    (folder / "estimator.pickle").write_bytes(pickle.dumps(estimator))
    (folder / "estimator.json").write_text(chances_of(estimator))


def chances_of(estimator):
    return json.dumps(list(estimator.predict_proba_one("my receipt").items()))


def extract(name, folder):
    with tarfile.open(FOLDER / f"{name}.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def _anonymous(member):
    """Without the learner's heartbeats, which name its host."""
    member.uname = member.gname = ""
    return None if "epochs" in member.name else member


def archive(folder, kind):
    with tarfile.open(FOLDER / f"{FORMAT}-{kind}.tar.xz", "w:xz") as file:
        file.add(folder, ".", filter=_anonymous)


def main():
    for kind in TASKS:
        with tempfile.TemporaryDirectory() as scratch:
            write_store(kind, Path(scratch))
            if kind in ESTIMATORS:
                write_pickle(kind, Path(scratch))
            archive(scratch, kind)


if __name__ == "__main__":
    main()
