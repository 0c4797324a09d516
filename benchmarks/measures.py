"""Scores predictions against the truth, in percent, with none of the product's code."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.datasets import Row


def precision_at(cut: int, truth: list[Row], predictions: list[Row]) -> float:
    pairs = zip(truth, predictions, strict=True)
    hits = sum(entry["label"] in row["labels"] for row, guess in pairs for entry in guess["labels"][:cut])
    return 100 * hits / (cut * len(truth))


def propensity_scored_precision_at(
    cut: int, train: list[Row], truth: list[Row], predictions: list[Row]
) -> float:
    """By Jain, Prabhu and Varma's formula (2016), as a share of the best possible."""
    counts, gained, possible = Counter(label for row in train for label in row["labels"]), 0.0, 0.0
    for row, guess in zip(truth, predictions, strict=True):
        worth = {
            own: 1 + (np.log(len(train)) - 1) * (2.5 / (counts[own] + 1.5)) ** 0.55 for own in row["labels"]
        }
        gained += sum(worth.get(entry["label"], 0) for entry in guess["labels"][:cut])
        possible += sum(sorted(worth.values())[-cut:])
    return 100 * gained / possible


def micro_f1(truth: list[Row], predictions: list[Row]) -> float:
    true, assigned = _cells(truth, "labels"), _cells(predictions, "assigned")
    return 200 * len(true & assigned) / (len(true) + len(assigned))


def calibration_error(truth: list[Row], predictions: list[Row]) -> float:
    """Of the top label, in ten bins."""
    tops = [(row, guess["labels"][0]) for row, guess in zip(truth, predictions, strict=True)]
    scores, is_right = np.array([(top["score"], top["label"] in row["labels"]) for row, top in tops]).T
    bins = np.minimum(scores * 10, 9).astype(int)
    return 100 * float(np.abs(np.bincount(bins, scores - is_right)).sum()) / len(scores)


def _cells(rows: list[Row], field: str) -> set[tuple[int, str]]:
    return {(number, label) for number, row in enumerate(rows) for label in row[field]}


MEASURES: dict[str, Callable[[list[Row], list[Row]], float]] = {
    **{f"p@{cut}": partial(precision_at, cut) for cut in (1, 3, 5)},
    "micro-F1": micro_f1,
    "calibration error": calibration_error,
}
