"""Times whole commands by the clock: `--help`, a first run that compiles, and a model's first prediction.

python -m benchmarks.start DATA
python -m benchmarks.start DATA --sets clinc150 --models FOLDER  # keeps the models, to spare training again
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.datasets import DataSet, without_labels
from benchmarks.quality import print_row, write_rows

TICKETS = Path(__file__).parents[1] / "examples/tickets.csv"
COMMAND = Path(sys.executable).with_name("stream-xml")
IN_PYTHON = (
    "import sys, stream_xml; getattr(stream_xml, sys.argv[1]).load(sys.argv[2]).predict_one(sys.argv[3])"
)
ESTIMATORS = {"single": "Classifier", "multi": "MultiLabelClassifier"}
RUNS = 5


def seconds(*command: object, **environment: str) -> float:
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}  # an install has bytecode
    start = time.perf_counter()
    ran = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return time.perf_counter() - start


def warm(*command: object) -> str:
    """The median, after a run that may compile."""
    seconds(*command)
    return f"{median(seconds(*command) for _ in range(RUNS)):.2f}"


def first_runs(scratch: Path) -> None:
    for name in "train", "predict":
        taken = seconds(
            COMMAND, name, TICKETS, "--model", scratch / "tickets", NUMBA_CACHE_DIR=f"{scratch}/kernels"
        )
        print_row([f"the first `{name}` after an install, on {TICKETS.name}", f"{taken:.1f}"])


def first_predictions(data: DataSet, models: Path, scratch: Path) -> None:
    name, events = data.folder.name, scratch / "events.jsonl"
    if not (models / name).exists():
        write_rows(events, data.events("full", 0))
        seconds(COMMAND, "train", events, "--model", models / name, "--task", data.task)
    write_rows(events, [without_labels(data.test[0])])
    print_row(
        [f"{name}: `predict`, one document", warm(COMMAND, "predict", events, "--model", models / name)]
    )
    in_python = sys.executable, "-c", IN_PYTHON, ESTIMATORS[data.task], models / name, data.test[0]["text"]
    print_row([f"{name}: import, `load` and `predict_one`", warm(*in_python)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--sets", nargs="*", default=["news20", "dblp", "clinc150", "cooking"])
    parser.add_argument("--models", type=Path, help="a folder to keep the trained models in")
    parser.add_argument("--warm", action="store_true", help="leave out the runs that compile")
    arguments = parser.parse_args()
    print("| command | seconds |\n|---|---|")
    print_row(["`--help`", warm(COMMAND, "--help")])
    with tempfile.TemporaryDirectory() as folder:
        if not arguments.warm:
            first_runs(Path(folder))
        for name in arguments.sets:
            first_predictions(DataSet(arguments.data / name), arguments.models or Path(folder), Path(folder))


if __name__ == "__main__":
    main()
