"""Who has answered, how reliably, and which answers the quarantine holds."""

from collections import Counter, defaultdict
from collections.abc import Container

from msgspec import Struct

from stream_xml._arrays.csr import COMPLETE
from stream_xml.documents.answers import Answer, Wording
from stream_xml.labelling.cards import Card, card_of
from stream_xml.labelling.retained import Turn, by_serial
from stream_xml.learner.selection import Listed
from stream_xml.learner.wording import wording_of

_MOST_SOURCES, _MOST_HELD = 200, 50


class Source(Struct):
    """It counts one answer for each document."""

    source: str  # "" for the answers that name none
    counts: int
    held: int
    undone: int
    reliability: float | None  # the estimated share of its recent answers that are right


class HeldAnswer(Struct):
    arrival: int
    source: str
    says: Wording
    document: Card


class Sources(Struct):
    sources: list[Source]  # the busiest
    held: list[HeldAnswer]  # the newest


def logged_answers(turn: Turn) -> list[Listed]:
    """Without their words or their documents' ids, which would take a long turn to read."""
    with turn() as learner:
        log = dict(learner.store.log)
    return [
        Listed(each.arrival, serial, None, {}, each.source, each.time, each.origin, each.status)
        for serial, answers in log.items()
        for each in answers
    ]


def answers_since(turn: Turn, arrival: int, sources: Container[str]) -> int:
    with turn() as learner:
        log = [*learner.store.log.values()]
    return sum(each.arrival > arrival and each.source in sources for answers in log for each in answers)


def sources_of(turn: Turn) -> Sources:
    with turn() as learner:
        log = dict(learner.store.log)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for answers in log.values():
        last = {(each.source or "", each.status): each for each in answers}
        for (source, status), answer in last.items():
            counts[source][status] += not _only_retracts(answer)
    newest = sorted(
        (each.arrival, serial) for serial, own in log.items() for each in own if each.status == "held"
    )
    held = []
    with turn() as learner:
        rated = learner.reliabilities()
        for arrival, serial in newest[-_MOST_HELD:]:
            if document := by_serial(learner, serial):
                for own in (each for each in document.answers if each.arrival == arrival):
                    says = wording_of(own.entries, learner.model.taxonomy.label)
                    held.append(HeldAnswer(arrival, own.source or "", says, card_of(learner, document)))
    sources = [
        Source(name, own["counts"], own["held"], own["undone"], rated.get(name or None))
        for name, own in sorted(counts.items(), key=lambda item: -item[1].total())[:_MOST_SOURCES]
    ]
    return Sources(sources, held[::-1])


def _only_retracts(answer: Answer) -> bool:
    """Then the source has taken back what it said."""
    return bool(answer.entries) and all(entry & 3 == COMPLETE != entry for entry in answer.entries)
