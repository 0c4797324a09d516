"""Adds what is new to docs/surface.txt: python -m tests.surface.promises

It never takes a line out, so renewing the list cannot hide a removal.
"""

from tests.consumers.rig import ROOT
from tests.surface import declared, observed

LIST = ROOT / "docs/surface.txt"
RENEW = "python -m tests.surface.promises"
SECTIONS = {
    "Python": declared.python,
    "Extras": declared.extras,
    "Commands": declared.command_line,
    "Flags without a command": observed.own_flags,
    "Exit statuses": declared.exit_statuses,
    "Configuration": declared.configuration,
    "Events": declared.events,
    "Predictions": declared.predictions,
    "Dead letters: headers": observed.dead_letter_headers,
    "Dead letters: causes": declared.causes,
    "Drifts": observed.drifts,
    "Drifts: signals": declared.drift_signals,
    "Outputs": observed.outputs,
    "Routes": observed.routes,
    "Metrics": observed.metrics,
    "Alerts": declared.alerts,
    "Chart values": declared.chart_values,
    "Snapshots": declared.snapshot_formats,
}
_HEADER = f"What stream-xml promises, one thing a line: see compatibility.md.\nTo add what is new: {RENEW}\n"


def promised():
    _, *sections = LIST.read_text("utf-8").split("\n## ")
    return {title: lines for title, *lines in map(str.splitlines, sections)}


def renewed(listed, offered):
    return list(dict.fromkeys([*offered, *listed]))


if __name__ == "__main__":
    earlier = promised()
    sections = {title: renewed(earlier.get(title, []), find()) for title, find in SECTIONS.items()}
    text = "".join("\n".join([f"\n## {title}", *lines, ""]) for title, lines in (earlier | sections).items())
    LIST.write_text(_HEADER + text, "utf-8")
