"""Documents for each CPU-second, by each tool's routes."""

import gc
import random
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from benchmarks.datasets import DataSet
from benchmarks.speed import ours, peers
from benchmarks.speed.route import Route, Setting

FEW, TREE = "stream-xml, default, few:10", "fastText, hierarchical"
ROUTES: dict[str, type[Route]] = {
    "stream-xml": ours.Batches,
    "stream-xml, default": ours.Default,
    FEW: ours.Default,
    "stream-xml, calls": ours.Calls,
    "stream-xml, turns": ours.Turns,
    "Vowpal Wabbit, file": peers.VowpalWabbitFile,
    "Vowpal Wabbit, calls": peers.VowpalWabbit,
    "Vowpal Wabbit, turns": peers.VowpalWabbitTurns,
    "fastText": peers.FastText,
    TREE: peers.FastTextTree,
    "scikit-learn": peers.ScikitLearn,
    "river": peers.River,
    "Omikuji": peers.Omikuji,
    "napkinXC": peers.NapkinXC,
}
SLOW = ("scikit-learn", "river", "Omikuji", "napkinXC")  # are run once
WABBIT = ("Vowpal Wabbit, file", "Vowpal Wabbit, calls")


class Result(NamedTuple):
    learned: float  # documents a second
    predicted: float
    precision: float  # of the best label


class Ratio(NamedTuple):
    """Ours against the fastest of some peers."""

    title: str
    rate: str
    own: str
    others: tuple[str, ...]


RATIOS = [
    Ratio("learning, against Vowpal Wabbit", "learned", "stream-xml", WABBIT),
    Ratio("learning, against fastText", "learned", "stream-xml", ("fastText",)),
    Ratio("the same, against its hierarchical softmax", "learned", "stream-xml", (TREE,)),
    Ratio("predicting, against the faster of the two", "predicted", "stream-xml", (*WABBIT, "fastText")),
    Ratio("the same, with that softmax too", "predicted", "stream-xml", (*WABBIT, "fastText", TREE)),
    Ratio("`learn_one`, against Vowpal Wabbit's call", "learned", "stream-xml, calls", WABBIT[1:]),
    Ratio("`predict_one`, against Vowpal Wabbit's call", "predicted", "stream-xml, calls", WABBIT[1:]),
    Ratio("the two in turns, against the same", "learned", "stream-xml, turns", ("Vowpal Wabbit, turns",)),
    Ratio("`learn_one`, against river", "learned", "stream-xml, calls", ("river",)),
    Ratio("`predict_one`, against river", "predicted", "stream-xml, calls", ("river",)),
    Ratio("default learning, against Vowpal Wabbit", "learned", "stream-xml, default", WABBIT),
    Ratio("the same at few:10", "learned", FEW, WABBIT),
]

data_set = cache(DataSet)


def measure(folder: Path, name: str) -> Result:
    data, kind, draws = data_set(folder), ROUTES[name], random.Random(0)
    train, test = data.train[: kind.most], data.test[: kind.most]
    texts, questions = ([row["text"] for row in rows] for rows in (train, test))
    labels = [row["labels"] * (name != FEW or draws.random() < 0.1) for row in train]
    with tempfile.TemporaryDirectory() as scratch:
        route = kind(Setting(list(data.shares), data.task == "multi", Path(scratch)))
        gc.freeze()  # or each route would pay for collections that walk the data sets
        start = time.process_time()
        route.learn(texts, labels)
        learning = time.process_time() - start
        route.load()
        start = time.process_time()
        predictions = route.predict(questions)
        predicting = time.process_time() - start
        firsts = route.firsts(predictions)
    hits = (first in row["labels"] for first, row in zip(firsts, test, strict=True))
    return Result(len(train) / learning, len(test) / predicting, 100 * mean(hits))


def race(folder: Path, names: list[str], repeats: int) -> dict[str, Result]:
    """In turns, so that a change in the machine's speed falls on all alike."""
    runs: dict[str, list[Result]] = {name: [] for name in names}
    for repeat in range(repeats):
        for name in names:
            if not (repeat and name in SLOW):
                runs[name].append(measure(folder, name))
    return {name: Result(*map(median, zip(*results, strict=True))) for name, results in runs.items()}
