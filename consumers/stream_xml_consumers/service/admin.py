"""What an operator can ask of a learner."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from stream_xml.errors import UsageError
from stream_xml.events.types import Event, Tombstone
from stream_xml.labels.changes import Change
from stream_xml.learner.change_log import last_change
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import change_taxonomy, undo_change
from stream_xml.learner.revising import refreshing, relearning, rolling_back
from stream_xml_consumers.files.revising import AnswersRequest

log = logging.getLogger(__name__)


def carry_out(
    learner: Learner, name: str, request: Mapping[str, Any], earlier: Learner | None
) -> Iterator[None]:
    """Yields wherever events may be learned meanwhile. Raises UsageError if the request does not fit.

    `earlier` is the version that the request names.
    """
    match request.get("kind"):
        case "answers":
            yield from _revise_answers(learner, request, earlier)
        case "rollback" if earlier:
            yield from rolling_back(learner, earlier)
            log.warning("Rolled back to version %s. The answers since are undone.", learner.model.version)
        case "forget" if isinstance(ids := request.get("ids"), list):
            learner.process([Tombstone(str(identity)) for identity in ids])
        case "events":
            _learn(learner, request)
        case "taxonomy":
            _change_taxonomy(learner, name, request)
        case "taxonomy-undo" if earlier:
            if (last := last_change(learner.change_log)).version != request["version"]:
                raise UsageError("That change is no longer the last one. Run the command again.")
            undo_change(learner, earlier)
            log.warning("A change of the taxonomy is undone: %s.", last)
        case "relearn":
            yield from _relearn(learner)
        case "refresh":
            yield from refreshing(learner)
        case "rebuild":
            if not learner.rebuilds:
                log.warning("A rebuild was asked for, but this model has only the online learner.")
            learner.history.ask()
        case kind:
            raise UsageError(f"It is damaged, or this release does not know its kind ({kind}).")


def _revise_answers(learner: Learner, request: Mapping[str, Any], earlier: Learner | None) -> Iterator[None]:
    try:
        asked = msgspec.convert(request, AnswersRequest)
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None
    count, done = f"{len(asked.arrivals):,}", "undone" if asked.action == "undo" else "restored"
    log.warning("Relearning, to %s %s answers. Predictions go on meanwhile.", asked.action, count)
    yield from relearning(learner, asked.revision, earlier)
    log.warning("The relearned model now serves, with %s answers %s.", count, done)


def _learn(learner: Learner, request: Mapping[str, Any]) -> None:
    try:
        events = msgspec.convert(request.get("events"), list[Event])
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None
    learn_answers(learner, events)


def learn_answers(learner: Learner, events: Sequence[Event]) -> None:
    """Feedback on a document that was evicted meanwhile waits for it, as any late label does."""
    for _, error in learner.process(events).rejections:
        log.warning("An answer could not be learned. %s", error)
    learner.review_quarantine()  # as at the end of a file: no more events may come for a long time


def _relearn(learner: Learner) -> Iterator[None]:
    muted = sorted(name for name, weight in learner.model.settings.source_weights.items() if not weight)
    log.warning(
        "Relearning from %s retained documents. Muted sources: %s.",
        f"{learner.retained:,}",
        ", ".join(muted) or "none",
    )
    return relearning(learner)


def _change_taxonomy(learner: Learner, name: str, request: Mapping[str, Any]) -> None:
    try:
        changes = msgspec.convert(request.get("changes"), Annotated[list[Change], msgspec.Meta(min_length=1)])
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None
    if all(logged.request != name for logged in learner.change_log):
        change_taxonomy(learner, *changes, request=name)
        log.warning("The taxonomy has changed: %s.", learner.change_log[-1])
