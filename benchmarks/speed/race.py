"""Documents for each CPU-second, by each tool's routes."""

import gc
import random
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import DataSet
from benchmarks.speed import ours, peers
from benchmarks.speed.route import Route, Setting

OURS, OUR_CALLS, OUR_TURNS = (f"stream-xml, {route}" for route in ("one pass", "calls", "turns"))
WABBIT, WABBIT_CALLS, WABBIT_TURNS = (f"Vowpal Wabbit, {route}" for route in ("file", "calls", "turns"))
FEW, TREE = "stream-xml, with replay, 10% labelled", "fastText, hierarchical"
TRAIN = "stream-xml, `train` in one pass"
ROUTES: dict[str, type[Route]] = {
    OURS: ours.Batches,
    TRAIN: ours.Train,
    "stream-xml, with replay": ours.Default,
    FEW: ours.Default,
    OUR_CALLS: ours.Calls,
    OUR_TURNS: ours.Turns,
    WABBIT: peers.VowpalWabbitFile,
    WABBIT_CALLS: peers.VowpalWabbit,
    WABBIT_TURNS: peers.VowpalWabbitTurns,
    "fastText": peers.FastText,
    TREE: peers.FastTextTree,
}
COMMANDS, OMIKUJI = "stream-xml, `train` and `predict`", "Omikuji, three trees"
SLOW_ROUTES: dict[str, type[Route]] = {
    COMMANDS: ours.Commands,
    "scikit-learn": peers.ScikitLearn,
    "river": peers.River,
    "Omikuji, one tree": peers.Omikuji,
    OMIKUJI: peers.OmikujiDefault,
    "napkinXC": peers.NapkinXC,
}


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
    Ratio("learning in one pass, against Vowpal Wabbit", "learned", OURS, (WABBIT, WABBIT_CALLS)),
    Ratio("the same by `train`, for each further document", "learned", TRAIN, (WABBIT, WABBIT_CALLS)),
    Ratio("learning in one pass, against one epoch of fastText", "learned", OURS, ("fastText",)),
    Ratio("learning in one pass, against fastText's hierarchical softmax", "learned", OURS, (TREE,)),
    Ratio(
        "learning with replay and 10% labelled, against Vowpal Wabbit", "learned", FEW, (WABBIT, WABBIT_CALLS)
    ),
    Ratio("predicting, against Vowpal Wabbit", "predicted", OURS, (WABBIT, WABBIT_CALLS)),
    Ratio("predicting, against the faster fastText", "predicted", OURS, ("fastText", TREE)),
    Ratio("`learn_one`, against Vowpal Wabbit's call", "learned", OUR_CALLS, (WABBIT_CALLS,)),
    Ratio("`predict_one`, against Vowpal Wabbit's call", "predicted", OUR_CALLS, (WABBIT_CALLS,)),
    Ratio("the two in turns, against Vowpal Wabbit's calls", "learned", OUR_TURNS, (WABBIT_TURNS,)),
]

data_set = cache(DataSet)


def measure(folder: Path, name: str, seed: int) -> Result:
    data, kind, draws = data_set(folder), (ROUTES | SLOW_ROUTES)[name], random.Random(seed)
    train, test = data.train[: kind.most], data.test[: kind.most]
    texts, questions = ([row["text"] for row in rows] for rows in (train, test))
    labels = [row["labels"] * (name != FEW or draws.random() < 0.1) for row in train]
    with tempfile.TemporaryDirectory() as scratch:
        route = kind(Setting(list(data.shares), data.task == "multi", Path(scratch), seed))
        gc.freeze()  # or each route would pay for collections that walk the data sets
        _touch_free_memory()
        count, seconds = route.fixed_cost(texts, labels)
        _touch_free_memory()
        start = time.process_time()
        route.learn(texts, labels)
        learning = time.process_time() - start
        route.load()
        _touch_free_memory()
        start = time.process_time()
        predictions = route.predict(questions)
        predicting = time.process_time() - start
        firsts = route.firsts(predictions)
    hits = (first in row["labels"] for first, row in zip(firsts, test, strict=True))
    return Result((len(train) - count) / (learning - seconds), len(test) / predicting, 100 * mean(hits))


def _touch_free_memory() -> None:
    """A virtual machine gives idle pages back to its host, and whichever route next needs them would pay."""
    np.ones(512 << 20, np.uint8)


def race(folder: Path, names: list[str], seeds: int) -> dict[str, Result]:
    """The routes take turns, so that a change in the machine's speed falls on all alike."""
    rounds = [[measure(folder, name, seed) for name in names] for seed in range(seeds)]
    by_route = zip(names, zip(*rounds, strict=True), strict=True)
    return {name: Result(*map(median, zip(*results, strict=True))) for name, results in by_route}
