"""Speed beside the peers: the same raw text, one core, tokenising included.

python -m benchmarks.speed DATA
python -m benchmarks.speed DATA race --sets dblp --only stream-xml "Vowpal Wabbit" --repeats 1
"""

import argparse
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.speed.growth import EVENTS, LONG_EVENTS, TIMES, cost
from benchmarks.speed.stages import stages


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, with one thread."""
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for cells in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def print_race(data: Path, sets: list[str], only: list[str], repeats: int) -> None:
    from benchmarks.speed.race import RATIOS, ROUTES, race  # only this table needs the peers

    def rounded(rate: float) -> str:
        return f"{float(f'{rate:.3g}'):,.0f}"

    names = [name for name in ROUTES if name.startswith(tuple(only))]
    results = [apart(race, data / name, names, repeats) for name in sets]
    rates = [
        [
            name,
            *(
                f"{rounded(a)} / {rounded(b)}, {right:.1f}"
                for a, b, right in (each[name] for each in results)
            ),
        ]
        for name in names
    ]
    print_table(["learned / predicted, p@1", *sets], rates)
    rows = []
    for title, rate, own, others in RATIOS:
        if {own, *others} <= set(names):
            ratios = [
                getattr(each[own], rate) / max(getattr(each[other], rate) for other in others)
                for each in results
            ]
            rows.append([title, *(f"{ratio:.1f}" for ratio in [*ratios, geometric_mean(ratios)])])
    print_table(["times as fast", *sets, "geometric mean"], rows)


def print_stages(data: Path, sets: list[str], _: list[str], repeats: int) -> None:
    results = [apart(stages, data / name, repeats) for name in sets]
    print_table(
        ["µs a document", *sets], [[name, *(f"{own[name]:.1f}" for own in results)] for name in results[0]]
    )


def print_growth(data: Path, sets: list[str], *_: Any) -> None:
    rows = []
    for name in sets:
        sizes = (EVENTS, 1), (TIMES * EVENTS, 1), (LONG_EVENTS, 1), (LONG_EVENTS, TIMES)
        few, many, short, long = (apart(cost, data / name, *size) for size in sizes)
        rows.append(
            [name, f"{many[0] / few[0]:.1f}", f"{long[0] / short[0]:.1f}", f"{max(many[1], long[1]):,.0f}"]
        )
    print_table(["set", "time for ten times the events", "for ten times the length", "most MiB added"], rows)


TABLES = {"race": print_race, "stages": print_stages, "growth": print_growth}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("tables", nargs="*", help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--sets", nargs="+", default=["news20", "dblp", "clinc150", "cooking"])
    parser.add_argument("--only", nargs="+", default=[""], help="the routes whose names start so")
    parser.add_argument("--repeats", type=int, default=5, help="to take the median of (default: 5)")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        sys.exit(f"There is no table {min(unknown)}. Choose from: {', '.join(TABLES)}.")
    for name in arguments.tables or TABLES:
        TABLES[name](arguments.data, arguments.sets, arguments.only, arguments.repeats)


if __name__ == "__main__":
    main()
