"""The labelling page, on a real `stream-xml web`.

person   a simulated person labels banking77 from no labels, through the page's routes. It downloads MiniLM
keys     the time from a key press to the next document in Chromium, with 100,000 documents retained
"""

import os
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice

import numpy as np

from benchmarks.datasets import DataSet, Row, without_labels
from benchmarks.measures import precision_at
from benchmarks.reporting import parser_for, print_table
from benchmarks.running import Model
from tests.consumers.browser import opened_browser
from tests.consumers.rig import Served

ANSWERS, A_BATCH = 400, 5  # a batch of 20 counts as so many
WAYS = {"one at a time": ANSWERS, "100 one at a time, then batches": 100, "batches": 0}
IN_HAND = 5  # questions, as the page has
RETAINED, PRESSES = 100_000, 500


@contextmanager
def web(model: Model, *words: object) -> Iterator[Served]:
    served = Served(os.environ, [*map(str, ("web", "--model", model.store, "--port", 0, *words))])
    try:
        served.wait_for(lambda: '"url": ' in served.log, "its start", 1800)
        yield served
    finally:
        served.stop()


def ask(served: Served, route: str, body: object = None) -> Row:
    while (answer := served.ask(route, body)).status == 503:
        time.sleep(1)
    assert answer.status < 300, answer.body
    return answer.body


def label(served: Served, truth: dict[str, str], singly: int, seconds: float) -> int:
    """Returns how many of the batches' documents had to be unticked."""
    in_hand: list[str] = []
    unticked = 0
    for _ in range(singly):
        asked = ask(served, "/v1/questions", {"source": "person", "count": IN_HAND, "keep": in_hand})
        first, *in_hand = (card["id"] for card in asked["documents"])
        time.sleep(seconds)
        ask(served, "/v1/events", {"id": first, "labels": truth[first], "source": "person"})
    for _ in range((ANSWERS - singly) // A_BATCH):
        batch = ask(served, "/v1/batch", {"source": "person"})
        shown = batch["label"]["label"]
        about = {"source": "person", "ts": time.time()}
        events = [
            {"id": card["id"], "labels" if truth[card["id"]] == shown else "not_labels": shown, **about}
            for card in batch["documents"]
        ]
        unticked += sum("not_labels" in event for event in events)
        time.sleep(A_BATCH * seconds)
        ask(served, "/v1/events", events)
    return unticked


def person(data: DataSet, ways: list[str], seconds: float, seed: int) -> Iterator[list[str]]:
    truth = {row["id"]: row["labels"][0] for row in data.train}
    with Model() as start:
        flags = "--task", "single", "--taxonomy", data.taxonomy, "--encoder", "auto", "--seed", seed
        start.train(map(without_labels, data.train), *flags)
        for way in ways:
            with Model() as model:
                shutil.copytree(start.store, model.store)
                yield [way, *measured(model, data, truth, WAYS[way], seconds)]


def measured(model: Model, data: DataSet, truth: dict[str, str], singly: int, seconds: float) -> list[str]:
    with web(model) as served:
        unticked = label(served, truth, singly, seconds)
        while (quality := ask(served, "/v1/quality"))["is_updating"]:  # as the page does when it is looked at
            time.sleep(1)
        test = [*map(without_labels, data.test)]
        found = [
            each
            for at in range(0, len(test), 100)
            for each in ask(served, "/v1/predict", test[at : at + 100])
        ]
    low, value, high = (100 * share for share in quality["accuracy"].values())
    batches = (ANSWERS - singly) // A_BATCH
    return [
        f"{precision_at(1, data.test, found):.1f}",
        f"{value:.1f} ({low:.1f} to {high:.1f})",
        f"{unticked / batches:.1f}" if batches else "",
    ]


# It runs in the page, so the time is the person's: from the key to the frame that shows another document.
_TIMING = """() => {
  window.waits = [];
  const shown = () => document.querySelector("[data-document]")?.dataset.document;
  addEventListener("keydown", (event) => {
    const before = shown();
    const look = () => (shown() && shown() !== before
      ? setTimeout(() => waits.push(performance.now() - event.timeStamp)) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  }, true);
}"""


def keys(data: DataSet, seconds: float, presses: int) -> Iterator[list[str]]:
    """Each document joins two texts of the set. One in a hundred has a label."""
    draws = random.Random(0)
    rows = [
        {"id": number, "text": f"{row['text']} {draws.choice(data.train)['text']}"}
        | ({} if number % 100 else {"labels": row["labels"]})
        for number, row in enumerate(islice(cycle(data.train), RETAINED))
    ]
    with Model() as model, web(model, model.file("rows.jsonl", rows)) as served, opened_browser() as browser:
        page = browser.new_page(bypass_csp=True)
        page.goto(f"http://127.0.0.1:{served.api_port}/")
        page.get_by_label("Your name").fill("person")
        page.keyboard.press("Enter")
        page.wait_for_selector("[data-document]", timeout=120_000)
        page.evaluate(_TIMING)
        for number in range(1, presses + 1):
            time.sleep(seconds)
            page.keyboard.press("1")
            page.wait_for_function("count => waits.length >= count", arg=number, timeout=120_000)
        waits, updates = page.evaluate("waits"), served.log.count("Rebuilding")
    figures = (f"{each:.0f}" for each in np.percentile(waits, [50, 99, 100]))
    yield [f"{presses}", f"{seconds:g}", *figures, f"{updates}"]


def main() -> None:
    parser = parser_for(__doc__, ["person", "keys"], seeds=1)
    parser.add_argument("--seconds", type=float, default=0.5, help="that an answer takes (default: 0.5)")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=[*WAYS], metavar="WAY")
    parser.add_argument("--presses", type=int, default=PRESSES)
    arguments = parser.parse_args()
    data = DataSet(arguments.data / "banking77")
    if "person" in arguments.tables:
        rows = (
            row
            for seed in range(arguments.seeds)
            for row in person(data, arguments.ways, arguments.seconds, seed)
        )
        print_table([f"{ANSWERS} answers", "accuracy", "the page's estimate", "unticked in a batch"], rows)
    if "keys" in arguments.tables:
        headings = [
            "presses",
            "seconds apart",
            "median, ms",
            "99th percentile",
            "longest",
            "updates meanwhile",
        ]
        print_table(headings, keys(data, arguments.seconds, arguments.presses))


if __name__ == "__main__":
    main()
