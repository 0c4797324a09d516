"""`stream-xml audit`, for the rows of a data frame or a list."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from stream_xml.errors import EventError, UsageError
from stream_xml.estimators.inputs import paired
from stream_xml.evaluation.audit import FEWEST_LABELLED, Audit, Suspect
from stream_xml.events.types import Event
from stream_xml.learner.fitting import fit
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model

_COLUMNS = ["labels", "suggested", "score", "why"]


def read_rows(X: Iterable[Any], y: Iterable[Any], read: Callable[[Any, Any], Event]) -> list[Event]:
    events = []
    for place, (x, labels) in enumerate(paired(X, y)):
        try:
            events.append(read(x, labels))
        except EventError as error:
            raise EventError(error.cause, f"Row {place}: {error}") from None
    return events


def suspects_among(events: Sequence[Event], like: Model, count: int | None) -> list[Suspect]:
    """They are judged by new models, which have only the settings and the labels of `like`."""
    if count is not None and count < 1:
        raise UsageError(f"count is a whole number above 0, not {count}.")
    if (labelled := sum(event.has_evidence for event in events)) < FEWEST_LABELLED:
        raise UsageError(f"There are {labelled} labelled rows. An audit takes {FEWEST_LABELLED}.")
    settings, events = replace(like.settings, scorer="auto", quarantine=False), like.featurizer.embed(events)
    checker = Learner(replace(settings, replay=0, regularizers=()), like.taxonomy)
    for place, error in checker.process(events, range(len(events))).rejections:
        raise EventError(error.cause, f"Row {place}: {error}")

    def learn(events: Sequence[Event], *, rebuild: bool) -> Model:
        return fit(Learner(settings, checker.model.taxonomy), events, rebuild=rebuild)

    audit = Audit(events, checker.model.taxonomy, settings.task)
    audit.cross_validate(learn, settings.seed)
    return audit.suspects(count)


def as_table(suspects: list[Suspect], X: Any, values: Callable[[list[str]], Any]) -> Any:
    """A data frame with the rows' own index if `X` came from pandas. Otherwise dicts, each with its `row`."""
    rows = [[values(each.labels), values(each.suggested), each.score, each.why] for each in suspects]
    places = [each.place for each in suspects]
    if not hasattr(X, "iloc"):
        return [
            {"row": at, **dict(zip(_COLUMNS, row, strict=True))} for at, row in zip(places, rows, strict=True)
        ]
    import pandas

    return pandas.DataFrame(rows, X.index[places], _COLUMNS)
