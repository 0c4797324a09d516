"""Documents for each CPU-second, beside the peers: the same raw text, one core, tokenising included.

python -m benchmarks.speed DATA
python -m benchmarks.speed DATA --sets dblp --only stream-xml "Vowpal Wabbit" --repeats 1
"""

import argparse
import gc
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import NamedTuple

from benchmarks.datasets import DataSet
from benchmarks.speed import ours, peers
from benchmarks.speed.route import Route, Setting

FEW = "stream-xml, default, few:10"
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
    Ratio("predicting, against the faster of the two", "predicted", "stream-xml", (*WABBIT, "fastText")),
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


def measure_all(folder: Path, names: list[str], repeats: int) -> dict[str, Result]:
    """In turns, so that a change in the machine's speed falls on all alike."""
    runs: dict[str, list[Result]] = {name: [] for name in names}
    for repeat in range(repeats):
        for name in names:
            if not (repeat and name in SLOW):
                runs[name].append(measure(folder, name))
    return {name: Result(*map(median, zip(*results, strict=True))) for name, results in runs.items()}


def print_tables(results: dict[str, dict[str, Result]], names: list[str]) -> None:
    def print_row(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |")

    print_row("learned / predicted, p@1", *results)
    print_row(*["---"] * (len(results) + 1))
    for name in names:
        rows = (own[name] for own in results.values())
        print_row(name, *(f"{_round(a)} / {_round(b)}, {precision:.1f}" for a, b, precision in rows))
    print()
    print_row("times as fast", *results, "geometric mean")
    print_row(*["---"] * (len(results) + 2))
    for title, rate, own, others in RATIOS:
        if {own, *others} <= set(names):
            ratios = [
                getattr(each[own], rate) / max(getattr(each[other], rate) for other in others)
                for each in results.values()
            ]
            print_row(title, *(f"{ratio:.1f}" for ratio in [*ratios, geometric_mean(ratios)]))


def _round(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--sets", nargs="+", default=["news20", "dblp", "clinc150", "cooking"])
    parser.add_argument("--only", nargs="+", default=[""], help="routes whose names start so")
    parser.add_argument("--repeats", type=int, default=5, help="to take the median of (default: 5)")
    arguments = parser.parse_args()
    names = [name for name in ROUTES if name.startswith(tuple(arguments.only))]
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        results = {
            name: fresh.submit(measure_all, arguments.data / name, names, arguments.repeats).result()
            for name in arguments.sets
        }
    print_tables(results, names)
