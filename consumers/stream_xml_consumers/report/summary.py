"""An evaluation's result, and its short forms for a terminal and for a program."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from stream_xml.evaluation.audit import Suspect
from stream_xml.evaluation.crossvalidation import Kind, Point
from stream_xml.evaluation.findings import Automation, Band, Findings
from stream_xml.evaluation.intervals import Proportion
from stream_xml.evaluation.rankings import CUTS

Rows = list[list[str]]  # a header, then the rest; or nothing

AUTOMATION = (
    "At each target, predict --precision tags this share of the documents and leaves the rest to a person. "
    "The ranges are 95% confidence intervals."
)
RANKING = (
    "Precision is the share of the best-ranked labels that are right, and recall the share of the true "
    "labels that are among them. nDCG also rewards ranking them first. "
    "The propensity-scored figures give more weight to rare labels."
)
_NO_FAIR_EVIDENCE = "No document is labelled fully enough, so accuracy and precision cannot be measured."
_POSITIVES_ONLY = (
    "Most rows say only which labels hold, so precision cannot be measured on them. In the ranking, a label "
    "that a row leaves out counts as wrong. If your rows list all of their labels, add --complete."
)
_RANKING_NAMES = {
    "p": "precision",
    "r": "recall",
    "ndcg": "nDCG",
    "psp": "propensity-scored precision",
    "psndcg": "propensity-scored nDCG",
}
_FIGURES = {
    "accuracy": ("accuracy", "how often the top label is right"),
    "precision": ("precision", "assigned labels that are right"),
    "recall": ("recall", "true labels that are assigned"),
    "micro_f1": ("micro-F1", "precision and recall in one figure"),
    "span_precision": ("span precision", "predicted spans that are exactly right"),
    "span_recall": ("span recall", "true spans that are found"),
    "span_f1": ("span F1", "those two in one figure"),
    "coverage": ("coverage", "{}s that are assigned any label"),
    "unfamiliar": ("unfamiliar", "documents unlike the labelled ones; about 1% is usual"),
    "calibration_error": ("calibration error", "mean gap between a score and how often it is right"),
}
_WIDTH = 100


class Result(NamedTuple):
    name: str  # of the file
    method: str
    figures: Mapping[str, float | int | None]
    top_label: Proportion  # the counts behind accuracy, or precision at 1
    findings: Findings | None  # None for sequences
    curve: Sequence[Point] = ()
    gains: Mapping[Kind, Point] = {}
    suspects: Sequence[Suspect] | None = None  # None if they were not looked for

    @property
    def unit(self) -> str:
        return "document" if self.findings else "token"


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"


def with_interval(share: Proportion, interval: tuple[float, float] | None = None) -> str:
    low, high = interval or share.interval
    return "unknown" if share.value is None else f"{share.value:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def falls_short(level: Automation) -> bool:
    return level.precision.total > 0 and level.precision.interval[1] < level.target


def named_figures(result: Result) -> Iterator[list[str]]:
    """The name, value and meaning of each figure that could be measured, except those of the ranking."""
    for key, (name, meaning) in _FIGURES.items():
        if (value := result.figures.get(key)) is not None:
            yield [name, percent(value), meaning.format(result.unit)]


def verdict(result: Result) -> str:
    """Gives the very counts that accuracy is computed from, so that the two agree."""
    right, judged, units = result.top_label.hits, result.top_label.total, f"{result.unit}s"
    if not judged:
        return ""
    said = f"The top label was right for {'at least ' * _is_bound(result)}{right:,} of "
    if others := int(result.figures[units] or 0) - judged:
        return (
            f"{said}the {judged:,} {units} that could be judged.\n"
            f"The other {others:,} are not labelled fully enough to tell."
        )
    return f"{said}{judged:,} {units}."


def ranking_table(result: Result) -> Rows:
    rows = [
        [name, *(percent(result.figures[f"{measure}@{cut}"]) for cut in CUTS)]
        for measure, name in _RANKING_NAMES.items()
        if result.figures.get(f"{measure}@1") is not None
    ]
    if rows and _is_bound(result):
        rows[0][0] += ", at least"
    return rows and [["Ranking", *(f"Top {cut}" for cut in CUTS)], *rows]


def frequency_table(result: Result) -> Rows:
    rows = [
        [
            (f"{least:,}–{10 * least - 1:,}" if least else "none") + f" ({_group(least)})",
            f"{len(band.leaves):,}",
            f"{band.recall.total:,}",
            percent(band.precision.value),
            percent(band.recall.value),
            percent(band.ranked.value),
        ]
        for least, band in _bands(result)
    ]
    header = ["Examples to learn from", "Labels", "Test cases", "Precision", "Recall", "In the top 5"]
    return [header, *rows] if len(rows) > 1 else []


def caveat(result: Result) -> str | None:
    if result.findings is None:
        return None
    if _is_bound(result):
        return _POSITIVES_ONLY
    judged = result.top_label.total
    if not judged:
        return _NO_FAIR_EVIDENCE
    return f"Only {judged} documents could be judged, so these figures are rough." if judged < 200 else None


def suspects_found(result: Result) -> str:
    if result.suspects is None:
        return "`stream-xml audit` lists the labels that are probably wrong." * bool(result.findings)
    if not (count := len(result.suspects)):
        return "No label is suspect."
    return (
        f"{count:,} {'labels are' if count > 1 else 'label is'} suspect. "
        "`stream-xml audit` lists them all, in a sheet that can be corrected and trained on."
    )


def as_text(result: Result) -> str:
    figures = list(named_figures(result))
    lines = _aligned([row[:2] for row in figures]).splitlines()
    blocks = [
        result.method,
        _wrapped(caveat(result) or ""),
        verdict(result),
        "\n".join(f"{line}  {row[2]}" for line, row in zip(lines, figures, strict=True)),
        _explained(RANKING, ranking_table(result)),
        _explained(
            "This is how well labels are learned, by their number of examples.", frequency_table(result)
        ),
        _explained(AUTOMATION, _automation_table(result.findings) if result.findings else []),
        _wrapped(suspects_found(result)),
    ]
    return "\n\n".join(filter(None, blocks)).replace("–", "-")


def as_json(result: Result) -> dict[str, Any]:
    if result.findings is None:
        return dict(result.figures)
    automation = [
        {
            "target": level.target,
            "tagged": level.leaf.value,
            "tagged_interval": level.interval,
            "coarse": level.coarse.value,
            "precision": level.precision.value,
            "precision_interval": level.precision.interval,
            "expected_precision": level.promised,
            "labels_needed": level.needed,
        }
        for level in result.findings.automation
    ]
    by_frequency = [
        {
            "group": _group(least),
            "least_examples": least,
            "labels": len(band.leaves),
            "tested": band.recall.total,
            "precision": band.precision.value,
            "recall": band.recall.value,
            "r@5": band.ranked.value,
        }
        for least, band in _bands(result)
    ]
    suspects = {} if result.suspects is None else {"suspects": len(result.suspects)}
    return {**result.figures, "automation": automation, "by_frequency": by_frequency, **suspects}


def _is_bound(result: Result) -> bool:
    return bool(result.figures.get("positives_only"))


def _group(least_examples: int) -> str:
    return "head" if least_examples >= 10 else "tail" if least_examples else "unseen"


def _bands(result: Result) -> list[tuple[int, Band]]:
    return sorted(result.findings.bands.items()) if result.findings else []


def _automation_table(findings: Findings) -> Rows:
    tagged = "Given a label" if findings.taxonomy.is_flat else "Given a leaf"
    rows = [["Precision target", tagged, "Given only a branch", "Of those, right", ""]]
    for level in findings.automation:
        shares = (
            with_interval(level.leaf, level.interval),
            percent(level.coarse.value),
            with_interval(level.precision),
        )
        note = (
            "short of the target"
            if falls_short(level)
            else f"needs {level.needed:,} more labels" * (level.needed > 0)
        )
        rows.append([f"{100 * level.target:g}%", *shares, note])
    return [row[:2] + row[3:] for row in rows] if findings.taxonomy.is_flat else rows


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _explained(explanation: str, rows: Rows) -> str:
    return f"{_wrapped(explanation)}\n\n{_aligned(rows)}" if rows else ""


def _aligned(rows: Rows) -> str:
    if not rows:
        return ""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (["", name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)
