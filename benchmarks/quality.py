"""Prints the quality tables of the docs. Each figure is a `train` and a `predict`, from an empty model.

python -m benchmarks.quality DATA                  # every table
python -m benchmarks.quality DATA one-pass partial --seeds 1
"""

import argparse
import contextlib
import io
import json
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

from benchmarks.datasets import DataSet, Row, without_labels
from benchmarks.measures import MEASURES
from benchmarks.tables import TABLES, Case, Variant
from stream_xml_consumers.cli import main as stream_xml

data_set = cache(DataSet)


def measure(folder: Path, case: Case, variant: Variant, seed: int) -> dict[str, float]:
    data = data_set(folder / case.data_set)
    with tempfile.TemporaryDirectory() as scratch:
        events, test, prior, model = (
            Path(scratch, name) for name in ("events.jsonl", "test.jsonl", "prior.json", "model")
        )
        write_rows(events, variant.stream(list(data.events(case.regime, seed)), data))
        write_rows(test, map(without_labels, data.test))
        flags = ["--task", data.task, *variant.train.split()]
        if data.taxonomy.exists():
            flags += ["--taxonomy", str(data.taxonomy)]
        if make_prior := variant.prior or case.prior:
            prior.write_text(json.dumps(make_prior(data)))
            flags += ["--prior", str(prior)]
        run_command("train", str(events), "--model", str(model), *flags)
        output = run_command("predict", str(test), "--model", str(model), *variant.predict.split())
    predictions = [json.loads(line) for line in output.splitlines()]
    return {name: MEASURES[name](data.test, predictions) for name in variant.measures or [case.measure]}


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def run_command(*arguments: str) -> bytes:
    output, errors = io.TextIOWrapper(buffer := io.BytesIO()), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        if stream_xml(arguments):
            raise RuntimeError(f"stream-xml {' '.join(arguments)} failed: {errors.getvalue()}")
    return buffer.getvalue()


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_table(
    name: str, folder: Path, seeds: int, wanted: Callable[[Case], bool], pool: ProcessPoolExecutor
) -> None:
    table = TABLES[name]
    cases = [case for case in table.cases if wanted(case)]
    runs = {
        (case, variant): [
            pool.submit(measure, folder, case, variant, seed)
            for seed in range(1 if case.regime == "full" else seeds)
        ]
        for case in cases
        for variant in table.variants
    }
    headings = [heading for variant in table.variants for heading in variant.measures or [variant.heading]]
    headings = ["set and regime", "measure", *headings, *table.references]
    print(f"\n{table.title}\n")
    print_row(headings)
    print_row("---" for _ in headings)
    for case in cases:
        figures = []
        for variant in table.variants:
            results = [run.result() for run in runs[case, variant]]
            figures += [f"{mean(result[name] for result in results):.1f}" for name in results[0]]
        references = ["" if figure is None else f"{figure:.1f}" for figure in case.references]
        print_row([case.title, case.measure, *figures, *references[: len(table.references)]])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("tables", nargs="*", help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--seeds", type=int, default=3, help="masks to average over (default: 3)")
    parser.add_argument("--only", default="", help="rows whose title holds this text")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        sys.exit(f"There is no table {min(unknown)}. Choose from: {', '.join(TABLES)}.")
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        for name in arguments.tables or TABLES:
            print_table(
                name, arguments.data, arguments.seeds, lambda case: arguments.only in case.title, pool
            )


if __name__ == "__main__":
    main()
