"""Compiles every kernel into the cache, by doing a little of everything that the service does.

numba compiles a kernel once for each set of argument types, and an array from a snapshot is read-only, which
is another type. So each model is used both as it was learned and as it is loaded. It fails if it has missed
a kernel, which an image would otherwise compile at every start.
"""

import ast
import importlib
import pickle
import pkgutil
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

import stream_xml
from stream_xml.archive.ids import Joined, hashes_of_numbered, skim_keys, skim_values
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, Tombstone
from stream_xml.features.extract import Features
from stream_xml.features.term_table import Rows, TermTable
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.learner.revising import relearn
from stream_xml.rebuild.result import Rebuilt
from stream_xml.settings import SCORERS, Settings
from stream_xml.snapshots import Store, Writer

DOCUMENTS = 700  # enough for a rebuild to be judged
REQUESTS = (Request(), Request(precision=0.9, conditioned=True), Request(explain=True))
LEAVES = [(f"branch{leaf % 3}", f"leaf{leaf}") for leaf in range(12)]
RARE_LEAVES = [(f"rare{leaf % 50}", f"rare leaf {leaf}") for leaf in range(2500)]


def documents(task, dense):
    chance = random.Random(0)
    for number in range(DOCUMENTS):
        branch, leaf = chance.choice(LEAVES)
        words = [f"{leaf}x{chance.randrange(30)}", f"{branch}x{chance.randrange(30)}", "Über", "料理"]
        if task == "sequence":
            tags = [f"B-{branch}", chance.choice([f"I-{branch}", None, ["O", f"I-{branch}"]]), "O", "O"]
            yield Event(id=number, tokens=words, tags=tags)
            continue
        event = Event(id=number, text=" ".join(words))
        match number % 8:
            case 0:
                event.features = {"size": 2.0, "plan": branch}
                event.vector = [chance.random(), 1.0] if dense else None
            case 1:
                event.labels = branch
            case 2:
                event.not_labels = chance.choice([other for _, other in LEAVES if other != leaf])
            case 3:
                event.candidates = [leaf, chance.choice(LEAVES)[1]]
            case _:
                event.labels, event.complete = leaf, task == "multi" and number % 8 > 4
        yield event


def work(learner, events):
    """Ends with feedback, a tombstone, and more documents than are retained."""
    for request in REQUESTS:
        learner.process(events[:3], request=request)
    learner.process(events, request=Request())
    feedback = [Event(id=event.id, labels=event.labels, tags=event.tags) for event in events[-8:]]
    learner.process([*feedback, Tombstone(events[-1].id)])
    learner.reliabilities()


def predict(model, events):
    model.warm_up()
    for request in REQUESTS:
        model.predict(events[:8], request)


def stored(learner):
    with tempfile.TemporaryDirectory() as folder, Writer(Store(folder)) as writer:
        writer.publish(learner.to_parts(), {})
        return Store(folder).load().parts


def rebuilt_apart(learner):
    """As the service does it, in another process."""
    rebuilt = Rebuilt.run(pickle.loads(pickle.dumps(learner.rebuild_input(), protocol=5)), 1)
    rebuilt.warm_up()
    rebuilt = Rebuilt.from_parts(pickle.loads(pickle.dumps(rebuilt.to_parts(), protocol=5)))
    rebuilt.warm_up()
    return rebuilt


def exercise(task, scorer="auto", *, dense=False, leaves=LEAVES):
    events = list(documents(task, dense))
    settings = Settings(task=task, scorer=scorer, retained_documents=DOCUMENTS - 50)
    if task == "sequence":
        learner = Learner(settings, None, Prior({"O": 0.5}))
    else:
        learner = Learner(settings, Taxonomy(leaves), Prior({"leaf0": 0.1}))
    learner.warm_up()
    work(learner, events)
    if learner.rebuilds:
        for rebuild in Learner.rebuild, rebuilt_apart:
            learner.adopt(rebuild(learner))
            work(learner, events)
            predict(learner.model, events)
    parts = stored(learner)
    predict(Model.from_parts(parts), events)
    learner = Learner.from_parts(parts)
    work(learner, events)
    predict(learner.model, events)
    relearn(learner)


def rerank():
    """Enough held-out labels for a second stage."""
    chance, learner = random.Random(0), Learner(Settings(task="multi", replay=0))
    topics = [
        chance.sample([f"topic{letter}" for letter in "abcdefghijklmnopqrstuvwx"], 4) for _ in range(1500)
    ]
    events = [Event(text=" ".join(own[1:]), labels=[*own, f"{own[1]} too"], complete=True) for own in topics]
    learner.process(events)
    learner.adopt(rebuilt_apart(learner))
    predict(learner.model, events)
    predict(Model.from_parts(stored(learner)), events)


def drift():
    """A steady stream, in which first the labels change their meaning, and then the words change."""
    chance, learner = random.Random(0), Learner(Settings(replay=0))
    for shift, stem in (0, "old"), (1, "old"), (1, "new"):
        topics = chance.choices(range(4), k=4000)
        events = [
            Event(text=f"{stem}{topic} {stem}{topic}x{chance.randrange(9)}", labels=(topic + shift) % 4)
            for topic in topics
        ]
        learner.process(events, request=Request())
        learner = Learner.from_parts(stored(learner))


def look_up():
    rows = Rows(np.int32([4]), np.float16([[1, 0]]))
    Features([Event(text="word")], TermTable(rows, rows, 1)).terms()


def erase():
    """A deleted document whose label is beyond the dense weights, in a model that overrules a source."""
    learner = Learner(Settings(scorer="linear", source_weights={"rule": 0.5}), Taxonomy(RARE_LEAVES))
    learner.process([Event(id=1, text="unique", labels=RARE_LEAVES[-1][1]), Tombstone(1)])
    learner.erase(learner.traces)


def label_a_batch():
    """As a person does on the page: one label for several documents at once."""
    learner = Learner()
    learner.process([Event(id=number, text="word") for number in range(20)])
    learner.process([Event(id=number, labels="leaf", source="person", ts=1.0) for number in range(8)])


def skim():
    """The ids of the unlabelled documents that a learner passes over."""
    skim_values(Joined.of([b'{"text": "word"}']))
    skim_keys(Joined.of([b"key"]))
    hashes_of_numbered("topic:", np.zeros(1, np.int64), np.zeros(1, np.int64))


def missed():
    """The kernels that the library's Python names, and that have not run.

    A kernel that only other kernels call is compiled into them.
    """
    for found in pkgutil.walk_packages(stream_xml.__path__, "stream_xml."):
        try:
            module = importlib.import_module(found.name)
        except ModuleNotFoundError:  # it needs an extra that this image lacks, and so cannot run there
            continue
        kernels = {name: value for name, value in vars(module).items() if isinstance(value, Dispatcher)}
        statements = ast.parse(Path(module.__file__).read_bytes()).body
        python = [each for each in statements if getattr(each, "name", None) not in kernels]
        named = {node.id for each in python for node in ast.walk(each) if isinstance(node, ast.Name)}
        for name in sorted(named & kernels.keys()):
            if not kernels[name].signatures:
                yield f"{kernels[name].__module__}.{name}, in {found.name}"


if __name__ == "__main__":
    drift()
    look_up()
    rerank()
    erase()
    label_a_batch()
    skim()
    exercise("sequence")
    for task in "single", "multi":
        for scorer in SCORERS:
            exercise(task, scorer)
        exercise(task, dense=True)
        exercise(task, "centroids", dense=True)
        exercise(task, leaves=[*RARE_LEAVES, *LEAVES])
    if names := "\n  ".join(missed()):
        sys.exit(f"{sys.argv[0]} must be extended to run these kernels:\n  {names}")
