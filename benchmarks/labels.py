"""Quality, time and size with many labels, beside Omikuji and napkinXC. Each run has a process of its own."""

import gc
import random
import resource
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.datasets import DataSet, Row
from benchmarks.measures import precision_at, propensity_scored_precision_at
from benchmarks.reporting import parser_for, print_table, rounded, with_spread
from benchmarks.running import Model, apart

OURS, OMIKUJI, NAPKIN = "stream-xml", "Omikuji, three trees", "napkinXC"
_BATCH = 1000  # as in `predict`


class Run(NamedTuple):
    learning: float  # CPU-seconds
    predicting: float
    loaded: int  # bytes
    stored: int
    predictions: list[Row]


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def ours(train: list[Row], test: list[Row], seed: int, flags: Sequence[str]) -> Run:
    """The whole `train` command. As with the other tools, the model is loaded before predicting is timed."""
    from stream_xml._arrays.parts import MODEL_PREFIX
    from stream_xml.events.predictions import Request
    from stream_xml.events.types import Event
    from stream_xml.learner.model import Model as Predictor
    from stream_xml.snapshots import Store

    flags = ["--task", "multi", "--complete", "--seed", str(seed), *flags]
    with Model() as spare:  # imports the library
        spare.train(({"text": word, "labels": word} for word in ("hot", "cold") * 200), *flags)
    with Model() as model:
        file, start = model.file("events.jsonl", train), time.process_time()
        model.run("train", file, *flags)
        learning, store = time.process_time() - start, Store(model.store)
        predictor = Predictor.from_parts(store.load(model_only=True).parts)
        predictor.warm_up()
        start, answers = time.process_time(), []
        for first in range(0, len(test), _BATCH):
            events = [
                Event(text=row.get("text"), features=row.get("features")) for row in test[first:][:_BATCH]
            ]
            answers += predictor.predict(events, Request(top_k=5))
        predicting, parts = time.process_time() - start, store.manifest(store.numbers()[-1]).parts
        loaded = sum(part.size for name, part in parts.items() if name.startswith(MODEL_PREFIX))
        ranked = [{"labels": [{"label": own.label} for own in answer.labels]} for answer in answers]
        return Run(learning, predicting, loaded, size_of(model.store), ranked)


def peer(name: str, train: list[Row], test: list[Row], seed: int) -> Run:
    """Counts of words are given to it as a text."""
    from benchmarks.speed import peers
    from benchmarks.speed.route import Setting

    texts, questions = (
        [
            row.get("text") or "".join(f"{word} " * count for word, count in row["features"].items())
            for row in rows
        ]
        for rows in (train, test)
    )
    labels = sorted({label for row in train for label in row["labels"]})
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(labels, True, Path(scratch), seed)
        route, start = (
            (peers.OmikujiDefault if name == OMIKUJI else peers.NapkinXC)(setting),
            time.process_time(),
        )
        route.learn(texts, [row["labels"] for row in train])
        learning = time.process_time() - start
        size = size_of(route.saved())
        route.load()
        start = time.process_time()
        answers = route.predict(questions)
        predicting = time.process_time() - start
    ranked = [{"labels": [{"label": label} for label in own]} for own in route.rankings(answers)]
    return Run(learning, predicting, size, size, ranked)


def measure(folder: Path, name: str, seed: int, scrambles: bool, flags: Sequence[str]) -> list[float]:
    data = DataSet(folder)
    if scrambles:
        labels = sorted({label for row in data.train + data.test for label in row["labels"]})
        others = dict(zip(labels, random.Random(0).sample(labels, len(labels)), strict=True))
        for row in data.train + data.test:
            row["labels"] = [others[label] for label in row["labels"]]
    train, test = data.train, data.test
    gc.freeze()  # or each tool would pay for collections that walk the data set
    run = ours(train, test, seed, flags) if name == OURS else peer(name, train, test, seed)
    return [
        *(precision_at(cut, test, run.predictions) for cut in (1, 3, 5)),
        propensity_scored_precision_at(5, train, test, run.predictions),
        run.learning,
        len(test) / run.predicting,
        run.loaded / 1e6,
        run.stored / 1e6,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    ]


def main() -> None:
    parser = parser_for(f"{__doc__}\nAny other flags go to `train`.")
    parser.add_argument(
        "--set", default="wordnet", help="a set with several labels to a document (default: wordnet)"
    )
    parser.add_argument("--scramble", action="store_true", help="give each label the name of another")
    parser.add_argument("--alone", action="store_true", help="leave the other tools out")
    arguments, flags = parser.parse_known_args()

    def row(name: str) -> list[str]:
        folder, seeds = arguments.data / arguments.set, range(arguments.seeds)
        runs = (apart(measure, folder, name, seed, arguments.scramble, flags) for seed in seeds)
        *figures, peaks = zip(*runs, strict=True)
        return [
            name,
            *map(with_spread, figures[:4]),
            *(rounded(mean(own)) for own in figures[4:]),
            f"{max(peaks):.1f}",
        ]

    quality = ["p@1", "p@3", "p@5", "propensity-scored p@5"]
    costs = [
        "CPU-seconds to learn",
        "predictions a CPU-second",
        "MB to load",
        "MB stored",
        "peak memory, GiB",
    ]
    print_table(
        [arguments.set, *quality, *costs], map(row, [OURS] if arguments.alone else [OURS, OMIKUJI, NAPKIN])
    )


if __name__ == "__main__":
    main()
