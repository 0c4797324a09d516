"""The speed of the working tree as a ratio to that of a commit, to show a regression."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.reporting import parser_for, print_table

ROUTES = "stream-xml, one pass", "stream-xml, with replay, 10% labelled"
_MEASURE = """
import json, pathlib, sys
from benchmarks.speed.race import measure
print(json.dumps([measure(pathlib.Path(sys.argv[1]), name, 0)[:2] for name in sys.argv[2:]]))
"""


def rates(tree: Path, folder: Path) -> list[float]:
    """Each route's rates of learning and of predicting, by that tree's own code."""
    paths = {"PYTHONPATH": os.pathsep.join([str(tree), str(tree / "consumers")]), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _MEASURE, str(folder), *ROUTES]
    printed = subprocess.check_output(command, cwd=tree, env=os.environ | paths)
    return [rate for pair in json.loads(printed) for rate in pair]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("commit", nargs="?", default="HEAD~")
    parser.add_argument("--sets", nargs="+", default=["dblp", "cooking"])
    parser.add_argument(
        "--least", type=float, default=0.85, help="a lower ratio is a failure (default: 0.85)"
    )
    arguments, here, ratios = parser.parse_args(), Path(__file__).parents[2], {}
    with tempfile.TemporaryDirectory() as there:
        archive = subprocess.check_output(["git", "archive", "--end-of-options", arguments.commit], cwd=here)
        subprocess.run(["tar", "-x", "-C", there], input=archive, check=True)
        for name in arguments.sets:
            # They take turns, and the best run counts, since the machine's noise only ever slows one down.
            runs = [rates(tree, arguments.data / name) for tree in [here, Path(there)] * arguments.seeds]
            now, before = (map(max, zip(*own, strict=True)) for own in (runs[::2], runs[1::2]))
            ratios[name] = [new / old for new, old in zip(now, before, strict=True)]
    headings = [
        f"{route.partition(', ')[2]}: {rate}" for route in ROUTES for rate in ("learning", "predicting")
    ]
    print_table(
        ["times as fast", *headings], ([name, *map("{:.2f}".format, own)] for name, own in ratios.items())
    )
    if min(map(min, ratios.values())) < arguments.least:
        sys.exit(f"It is slower than {arguments.commit}.")


if __name__ == "__main__":
    main()
