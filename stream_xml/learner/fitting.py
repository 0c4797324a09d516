"""Learns events that are all at hand, for a model that is used to judge others and then dropped."""

from collections.abc import Callable, Sequence

from stream_xml.events.types import Event
from stream_xml.learner.distilling import renew_table
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model

_BATCH = 512


def fit(
    learner: Learner,
    events: Sequence[Event],
    *,
    rebuild: bool = True,
    cross_fits: bool = False,
    on_learned: Callable[[int], None] = lambda count: None,
) -> Model:
    renew_table(learner, events, len(events))
    for start in range(0, len(events), _BATCH):
        on_learned(learner.process(events[start : start + _BATCH]).learned)
    if rebuild and learner.rebuilds:
        learner.adopt(learner.rebuild(cross_fits=cross_fits))  # which also calibrates
    else:
        learner.calibrate()
    return learner.model
