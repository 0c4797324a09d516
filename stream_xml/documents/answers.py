"""The log of answers: who said what about which document, when, and whether it counts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import Count
from stream_xml.events.types import Event

MOST_ANSWERS = 256  # distinct ones, on one document
LLM = "llm:"  # how the source of a language model's answers begins

# Evidence in the task's own code, by node id. Empty when nothing is known.
Entries = tuple[int, ...]
Wording = dict[str, Any]  # evidence as an event's fields give it
Status = Literal[
    "counts",
    "held",  # by the quarantine
    "superseded",  # its source has said the same again since
    "undone",  # the user has withdrawn it
    "set_aside",  # its label has changed its meaning, as the drift response found
]


class Answer(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What one event said about a document."""

    entries: Entries
    source: str | None = None
    time: float | None = None
    weight: Annotated[float, msgspec.Meta(ge=0)] | None = None
    arrival: Count = 0  # its place in the log
    origin: str | None = None  # the message or the row that it came in
    status: Status = "counts"
    causes: tuple[Count, ...] = ()  # if it is set aside: the arrivals of some answers that contradicted it
    wording: Wording | None = None  # in place of its entries, if it is undone and its label went with it
    given: Wording | None = None  # if its entries say less: after a merge, or a move out of its branch

    @property
    def is_in_words(self) -> bool:
        return bool(self.wording) and not self.entries and self.status == "undone"

    @property
    def claim(self) -> tuple[Entries, str | None]:
        return self.entries, self.source


Answers = tuple[Answer, ...]  # of one document, in the order that `place_of` gives
Merge = Callable[[Sequence[Answer], Event], Entries]


class AnswerLog(dict[int, Answers]):
    """By document's serial number. An answer stays as long as its document does, and only its status changes.

    What is known of a document is worked out from its answers, by `aggregate`, and is stored nowhere else.
    """

    arrivals = 0  # how many answers have ever come

    def appended(
        self,
        answers: Answers,
        entries: Entries,
        event: Event,
        origin: str | None,
        given: Wording | None = None,
    ) -> Answers:
        """A document's answers, with what the event says. A mere copy of one of them adds nothing."""
        new = Answer(entries, event.source, event.ts, event.weight, self.arrivals + 1, origin, given=given)
        if answers and _is_copy(new, answers):
            return answers
        self.arrivals = new.arrival
        return _inserted(new, answers) if answers else (new,)

    def segment(self, serials: range) -> Part | None:
        answered = [(serial, self[serial]) for serial in serials if serial in self]
        return {"answers": msgspec.msgpack.encode(answered)} if answered else None

    def load(self, segment: Part) -> None:
        self.update(msgspec.msgpack.decode(segment["answers"], type=list[tuple[int, Answers]]))


def is_llm(source: str | None) -> bool:
    return source is not None and source.startswith(LLM)


def verified(answers: Answers) -> Answers:
    """Without those that are model-labelled, which may teach but cannot judge."""
    return tuple(answer for answer in answers if not is_llm(answer.source))


def with_status(answers: Answers, old: Status, new: Status) -> Answers:
    return tuple(replace(answer, status=new) if answer.status == old else answer for answer in answers)


def aggregate(
    answers: Answers, document: Event, merge: Merge, source_weights: Mapping[str, float]
) -> tuple[Entries, float]:
    """What is known of the document, and its weight: that of its last answer, times that of the source.

    A heavier answer that says all that is known counts instead, since agreeing with it takes nothing away.
    """
    own = 1.0 if document.weight is None else document.weight
    counted: list[Answer] = []
    weight, before = 0.0, []
    for answer in answers:
        factor = source_weights.get(answer.source or "", 1.0) if source_weights else 1.0
        if factor and answer.status == "counts":
            if counted:
                before.append((weight, counted[-1]))
            counted.append(answer)
            weight = factor * (own if answer.weight is None else answer.weight)
    if not (counted and (entries := merge(counted, document))):
        # The model would guess the old label for a document that was set aside, so it is left out.
        return (), 0.0 if answers and any(answer.status == "set_aside" for answer in answers) else own
    for earlier, answer in before:
        if earlier > weight and merge([answer], document) == entries:
            weight = earlier
    return entries, weight


def is_overruled(answer: Answer, counted: Sequence[Answer], document: Event, merge: Merge) -> bool:
    """Whether it adds nothing to the answers that count, though it would if it were the last of them."""
    if answer not in counted[:-1]:
        return False
    others, known = [each for each in counted if each is not answer], merge(counted, document)
    return merge(others, document) == known != merge([*others, answer], document)


def only_repeats(entries: Entries, document: Event, answers: Answers, merge: Merge) -> bool:
    """Whether a document that comes again only repeats what its source still says, at no time of its own.

    Such as a row of an unchanged file. It must not overrule what others have answered since.
    """
    counted = [answer for answer in answers if answer.status == "counts"]
    own = [answer for answer in counted if answer.source == document.source]
    if document.ts is not None or len(own) == len(counted):
        return False
    said = [answer for answer in own if (answer.entries, answer.weight) == (entries, document.weight)]
    return bool(said) and merge([*own, said[-1]], document) == merge(own, document)


def place_of(new: Answer, answers: Sequence[Answer]) -> int:
    """Oldest first: by time, else by arrival. A language model's come before all others, and so yield."""
    labelled = sum(is_llm(answer.source) for answer in answers)
    first, place = (0, labelled) if is_llm(new.source) else (labelled, len(answers))
    while place > first and new.time is not None:
        before = answers[place - 1]
        if before.status != "superseded" and (before.time is None or before.time <= new.time):
            break
        place -= 1
    return place


def _is_copy(new: Answer, answers: Answers) -> bool:
    """Whether the same was said at a later time, or is the last word already."""
    last = answers[place_of(replace(new, time=None), answers) - 1]
    if (last.claim, last.time, last.weight, last.status) == (new.claim, new.time, new.weight, "counts"):
        return new.given in (None, last.given)
    later = answers[place_of(new, answers) :]
    return any(answer.claim == new.claim and answer.status != "superseded" for answer in later)


def _inserted(new: Answer, answers: Answers) -> Answers:
    """Of a repeated claim only the first and the last are kept, or a change log would fill the memory."""
    first = next((answer for answer in answers if answer.claim == new.claim), None)
    place = place_of(new, answers)
    return tuple(
        replace(answer, status="superseded") if answer is first and answer.status == "counts" else answer
        for answer in (*answers[:place], new, *answers[place:])
        if answer is first or answer is new or answer.claim != new.claim
    )
