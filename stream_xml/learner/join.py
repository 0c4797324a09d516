"""Joins events to their documents, and turns what they change into steps for the task."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, count
from typing import Any, NamedTuple

from stream_xml._arrays.parts import Part
from stream_xml.documents.answers import (
    MOST_ANSWERS,
    Answer,
    Answers,
    Entries,
    Merge,
    Wording,
    aggregate,
    only_repeats,
)
from stream_xml.documents.copies import ModelLabelledCopies
from stream_xml.documents.duplicates import RecentIds
from stream_xml.documents.store import DocumentStore
from stream_xml.documents.traces import Trace
from stream_xml.documents.waiting import EarlyFeedback, WaitingFeedback
from stream_xml.errors import Cause, EventError
from stream_xml.events.types import Event, Tombstone
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.learner.outcome import Rejection, Shed
from stream_xml.learner.wording import labels_in, wording_in
from stream_xml.tasks._kernels import ARRIVE, DROP, GLANCE, REVISE, SKIP_STEP
from stream_xml.tasks.base import Trainer
from stream_xml.tasks.plan import Plan


class Document(NamedTuple):
    """A retained document, for those who read them one by one."""

    serial: int
    event: Event  # its id, content, weight and time
    answers: Answers
    entries: Entries  # what the answers come to
    weight: float

    @classmethod
    def at(cls, row: int, store: DocumentStore, merge: Merge, weights: Mapping[str, float]) -> "Document":
        event, answers = store.event(row), store.answers(row)
        return cls(store.serials[row], event, answers, *aggregate(answers, event, merge, weights))


class BatchState:
    """What has become of a batch's events so far."""

    def __init__(self, nodes: int, shed: Shed = Shed.NOTHING, may_hold: bool = False) -> None:
        self.plan = Plan(nodes, shed == Shed.NOTHING, may_hold)
        self.sheds_unlabelled = shed >= Shed.UNLABELLED
        self.origins: Sequence[Any] | None = None
        self.place = 0  # of the event at hand, among those that are being taken
        self.learned = self.duplicates = self.shed = self.unlabelled = 0
        self.rejections: list[Rejection] = []
        self.delays: list[float | None] = []  # of each feedback that was joined
        self.tombstones: list[bool] = []
        self.start_judging()

    def origin(self) -> Any:
        return self.place if self.origins is None else self.origins[self.place]

    def start_judging(self) -> None:
        """These gather until the predictions are judged and the drift watch is told."""
        self.repeats: list[int] = []  # the rows of duplicates, and of documents that are sent again
        self.answers: list[Answer] = []  # the new ones
        self.answered: list[int] = []  # their rows
        self.labelled: list[int] = []  # the rows that have their first evidence
        self.labels = 0  # documents and feedback that have changed what is known

    def note_answers(self, first_row: int, answers: Sequence[Answers]) -> None:
        """The new answers of some consecutive rows."""
        self.answers += chain.from_iterable(answers)
        self.answered += [row for row, own in enumerate(answers, first_row) for _ in own]


class Joiner:
    """Keeps the retained documents, the feedback that waits for one, and the event ids seen lately."""

    def __init__(self, documents: DocumentStore, part: Part | None = None) -> None:
        self.documents = documents
        self.keeps_aliases = False  # whether an answer that uses one is kept in its own words too
        self.deleted: list[tuple[Trace, Event | None]] = []  # by tombstones, until the learner takes them
        self.waiting, self._recent = WaitingFeedback(part), RecentIds(part)
        self._copies = ModelLabelledCopies(documents)

    def configure(
        self, trainer: Trainer, merge: Merge, taxonomy: Taxonomy, source_weights: Mapping[str, float]
    ) -> None:
        self._read, self._read_known, self._merge = trainer.read, trainer.read_known, merge
        self._screens = trainer.screening is not None
        self._taxonomy, self._source_weights = taxonomy, source_weights

    def document(self, row: int) -> Document:
        return Document.at(row, self.documents, self._merge, self._source_weights)

    def is_repeat(self, event: Event) -> bool:
        return event in self._recent

    def has_answers_after(self, event: Event, arrival: int) -> bool:
        """Whether the event's document has."""
        row = None if event.id is None else self.documents.find(event.id)
        return row is not None and any(answer.arrival > arrival for answer in self.documents.answers(row))

    def take_documents(self, event: Event, following: Iterable[Event | Tombstone], state: BatchState) -> int:
        """Joins a document, and with it those that follow for as long as they need no joining.

        They are added a column at a time, which is several times quicker. Returns how many there are.
        """
        documents, plan = self.documents, state.plan
        if event in self._recent:
            return self._take_repeat(event, state)
        earlier = self._copies.find(event) if event.id is None else documents.find(event.id)
        known = () if earlier is None else _with_room(documents.answers(earlier), event)
        own = self._answers_of(event, known, state)
        replaced = None if earlier is None else self._drop(earlier, plan)
        entries, weight = aggregate(own, event, self._merge, self._source_weights)
        if replaced and _has_same_content(replaced.event, event):
            state.repeats.append(len(documents.serials))
        if replaced and replaced.entries:
            plan.replacing[len(plan)] = is_sent_again(replaced, event, entries)
            plan.corrected += [event] * (not set(entries).issuperset(replaced.entries))

        block, evidence = self._block_from(event, entries, following)
        row, answers = len(documents.serials), [own, *self._first_answers(block, evidence, state)]
        size = documents.extend(block, answers)
        self._copies.note(event, row)
        del block[size:], evidence[size:], answers[size:]
        for document in [each for each in block[1:] if each.event_id is not None]:
            self._recent.add(document)
        unlabelled = answers[1:].count(())
        documents.log.arrivals += size - 1 - unlabelled
        state.unlabelled += unlabelled

        idle = SKIP_STEP if state.sheds_unlabelled else ARRIVE
        actions = [ARRIVE if said else idle for said in answers]
        new = [_newly_counting(own, known), *answers[1:]]
        self.arrive(row, block, evidence, [weight, *[1.0] * (size - 1)], new, state, actions)
        state.shed += (shed := actions.count(SKIP_STEP))
        state.learned += size - shed
        state.note_answers(row, [_new_among(own, known), *answers[1:]])
        return size

    def take_feedback(self, event: Event, state: BatchState, now: float) -> None:
        if not event.has_evidence:
            raise EventError(Cause.EMPTY, "The event has neither content nor evidence.")
        if event.id is None:
            raise EventError(Cause.INVALID, 'Evidence without content needs the "id" of its document.')
        if event in self._recent:
            state.duplicates += 1
            return
        origin, row = state.origin(), self.documents.find(event.id)
        if row is None:
            self._recent.add(event)
            state.rejections += self._given_up(self.waiting.add(event, origin, now))
            return
        known, document = _with_room(self.documents.answers(row), event), self.document(row)
        if entries := self._read(event, document.event):
            answers = self._appended(known, entries, event, origin)
            state.note_answers(row, [_new_among(answers, known)])
            self.revise(row, document, answers, state)
        self._recent.add(event)
        state.learned += 1
        state.delays.append(_delay(document.event, event))

    def take_tombstone(self, tombstone: Tombstone, state: BatchState) -> None:
        ids, serial = (tombstone.id, *tombstone.other_ids), self.documents.last_serial
        row = next((row for row in map(self.documents.find, ids) if row is not None), None)
        state.tombstones.append(row is not None)
        if row is None:
            self.deleted += [(Trace(str(each), serial), None) for each in ids]  # an old version may have it
            state.rejections += self._given_up([early for each in ids for early in self.waiting.take(each)])
            state.duplicates += 1
        else:
            _, event, answers, *_ = self._drop(row, state.plan)
            entries = tuple({entry for answer in answers for entry in answer.entries})
            self.deleted.append((Trace(str(event.id), serial, entries=entries), event))
            state.learned += 1

    def arrive(
        self,
        first_row: int,
        events: Sequence[Event],
        evidence: Sequence[Entries],
        weights: Sequence[float],
        answers: Sequence[Answers],
        state: BatchState,
        actions: Sequence[int] | None = None,
    ) -> None:
        """Plans the first step on each of some consecutive rows."""
        state.plan.documents += events
        state.plan.add(
            actions or [ARRIVE] * len(events), first_row, len(self._taxonomy), evidence, weights, answers
        )
        state.labelled += (labelled := list(compress(count(first_row), evidence)))
        state.labels += len(labelled)

    def revise(self, row: int, before: Document, answers: Answers, state: BatchState) -> None:
        """Gives a row new answers, and plans a step if they change what is known."""
        entries, weight = aggregate(answers, before.event, self._merge, self._source_weights)
        if (entries, weight) != (before.entries, before.weight):
            new = _newly_counting(answers, before.answers)
            state.plan.add([REVISE], row, len(self._taxonomy), [entries], [weight], [new])
            state.plan.corrected += [before.event] * (not set(entries).issuperset(before.entries))
            state.labels += 1
            if not before.entries:
                state.labelled.append(row)
        elif answers == before.answers:
            return
        elif self._screens and (new := _new_among(answers, before.answers)) and new[-1].entries == entries:
            state.plan.confirming.append(len(state.plan))
            state.plan.add([REVISE], row, len(self._taxonomy), [entries], [weight], [new])
        self.documents.revise(row, answers)

    def expire(self, deadline: float, before: float) -> list[Rejection]:
        return self._given_up(self.waiting.expire(deadline, before))

    def to_part(self) -> Part:
        """All but the documents."""
        return {**self.waiting.to_part(), **self._recent.to_part()}

    def _take_repeat(self, event: Event, state: BatchState) -> int:
        """It is predicted, and nothing more."""
        self._read(Event(), event)
        state.repeats.append(row := self.documents.add_empty(event))
        self.arrive(row, [event], [()], [0.0], [()], state, [GLANCE])
        state.duplicates += 1
        return 1

    def _answers_of(self, event: Event, answers: Answers, state: BatchState) -> Answers:
        """A document's earlier answers, then the feedback that has waited for it, and then its own."""
        entries = self._read(event, event)
        self._recent.add(event)
        for early in () if event.id is None else self.waiting.take(event.id):
            answers = self._with_early(answers, early, event, state)
        if not entries:
            state.unlabelled += 1
            return answers
        entries = self._as_meant(entries, event, answers)
        if answers and only_repeats(entries, event, answers, self._merge):
            return answers
        return self._appended(answers, entries, event, state.origin())

    def _as_meant(self, entries: Entries, document: Event, answers: Answers) -> Entries:
        """A branch that a source sends again still allows the labels that have since moved out of it."""
        for answer in reversed(answers):
            if (
                answer.given
                and answer.source == document.source
                and _nodes_of(entries) < _nodes_of(answer.entries)
                and self._read_known(Event(text="", **answer.given)) == entries
            ):
                return answer.entries
        return entries

    def _appended(self, answers: Answers, entries: Entries, event: Event, origin: Any) -> Answers:
        return self.documents.log.appended(answers, entries, event, _place(origin), self._given(event))

    def _given(self, event: Event) -> Wording | None:
        wording = wording_in(event) if self.keeps_aliases else None
        return wording if wording and any(map(self._taxonomy.is_alias, labels_in(wording))) else None

    def _block_from(
        self, first: Event, entries: Entries, following: Iterable[Event | Tombstone]
    ) -> tuple[list[Event], list[Entries]]:
        """Goes on while documents are new, weigh 1 and name only known labels. Gives their evidence too."""
        block, evidence, ids, event_ids = [first], [entries], {str(first.id)}, set()
        read, weighed = self._read_known, self._source_weights
        if self._copies.concerns(first):
            return block, evidence
        for event in following:
            if isinstance(event, Tombstone) or event.weight is not None or (said := read(event)) is None:
                break
            if weighed and (event.source or "") in weighed:
                break
            if self.keeps_aliases and self._given(event):
                break
            if event.id is not None:
                if (
                    (key := str(event.id)) in ids
                    or key in self.waiting
                    or self.documents.find(key) is not None
                ):
                    break
                ids.add(key)
            elif said and self._copies.concerns(event):
                break
            if event.event_id is not None:
                if event.event_id in event_ids or event in self._recent:
                    break
                event_ids.add(event.event_id)
            block.append(event)
            evidence.append(said)
        return block, evidence

    def _first_answers(self, block: list[Event], evidence: list[Entries], state: BatchState) -> list[Answers]:
        """Of all but the block's first document."""
        arrivals, origins = count(self.documents.log.arrivals + 1), state.origins
        return [
            (
                Answer(
                    said,
                    event.source,
                    event.ts,
                    None,
                    next(arrivals),
                    _place(origins[place]) if origins else None,
                ),
            )
            if said
            else ()
            for place, event, said in zip(count(state.place + 1), block[1:], evidence[1:])
        ]

    def _with_early(
        self, answers: Answers, early: EarlyFeedback, document: Event, state: BatchState
    ) -> Answers:
        feedback = early.event
        try:
            _with_room(answers, feedback)
            entries = self._read(feedback, document)
        except EventError as error:
            self._recent.discard(feedback)
            state.rejections.append(Rejection(early.origin, error))
            return answers
        state.learned += 1
        state.delays.append(_delay(document, feedback) or 0.0)
        if not entries:
            return answers
        return self._appended(answers, entries, feedback, early.origin)

    def _drop(self, row: int, plan: Plan) -> Document:
        document = self.document(row)
        self.documents.drop(row)
        plan.add([DROP], row, len(self._taxonomy), [()], [0.0])
        return document

    def _given_up(self, waited: Iterable[EarlyFeedback]) -> list[Rejection]:
        rejections = []
        for early in waited:
            self._recent.discard(event := early.event)
            message = f'document not found: "{event.id}" {early.reason}.'
            rejections.append(Rejection(early.origin, EventError(Cause.DOCUMENT_NOT_FOUND, message)))
        return rejections


def _delay(document: Event, feedback: Event) -> float | None:
    return None if document.ts is None or feedback.ts is None else max(feedback.ts - document.ts, 0.0)


def _newly_counting(answers: Answers, known: Answers) -> Answers:
    if not known:
        return answers
    counted = {answer.arrival for answer in known if answer.status == "counts"}
    return tuple(each for each in answers if each.status == "counts" and each.arrival not in counted)


def _new_among(answers: Answers, known: Answers) -> Answers:
    """What a source has said before is not new, whatever its time."""
    said = {answer.claim for answer in known}
    return tuple(answer for answer in answers if answer.status == "counts" and answer.claim not in said)


def _with_room(answers: Answers, event: Event) -> Answers:
    """Raises EventError if they cannot take the event's."""
    is_full = len(answers) >= MOST_ANSWERS and len({answer.claim for answer in answers}) >= MOST_ANSWERS
    if is_full and event.has_evidence:
        raise EventError(Cause.TOO_LARGE, f"The document already has {MOST_ANSWERS} different answers.")
    return answers


def _place(origin: Any) -> str | None:
    """A file gives its place as text, and a topic a list that starts with its name, partition and offset."""
    if isinstance(origin, list):
        return f"{origin[0]}:{origin[1]}:{origin[2]}"
    return origin if isinstance(origin, str) else None


def is_sent_again(earlier: Document, new: Event, entries: Entries) -> bool:
    """Whether the model may have learned the new document's labels from the one that it replaces."""
    return _has_same_content(earlier.event, new) or entries == earlier.entries


def _has_same_content(old: Event, new: Event) -> bool:
    return (new.text, new.features, new.vector) == (old.text, old.features, old.vector)


def _nodes_of(entries: Entries) -> set[int]:
    return {entry >> 2 for entry in entries}
