"""Which documents a round asks about, and the events that its replies become."""

from collections.abc import Sequence, Set

from msgspec.structs import replace

from stream_xml.evaluation.classification import ClassificationEvaluation
from stream_xml.evaluation.documents import known_documents
from stream_xml.evaluation.questions import questions
from stream_xml.evaluation.shortlists import Shortlist, shortlists
from stream_xml.events.types import Event, Label
from stream_xml.features.near_duplicates import content_key
from stream_xml.learner.learner import Learner
from stream_xml.snapshots.replies import Reply, digest

_ROUNDS, _SMALLEST = 10, 20


def round_size(budget: int) -> int:
    return max(-(-budget // _ROUNDS), _SMALLEST)


def key_of(document: Event) -> str:
    return content_key(document).hex() if document.id is None else digest(str(document.id))


def next_round(learner: Learner, source: str, count: int, tried: Set[str]) -> list[Shortlist]:
    """As `review` chooses, among the texts that the source has never been asked about."""
    model, retained, known = learner.model, learner.documents(), known_documents(learner)
    is_asked = [
        any(answer.source == source for answer in each.answers) or key_of(each.event) in tried
        for each in retained
    ]
    texts = {_words(event) for event, is_done in zip(known, is_asked, strict=True) if is_done} | {""}
    fresh = [event for event in known if _words(event) not in texts]
    # Those that it has labelled count as settled, so that others like them are less worth asking.
    judge = ClassificationEvaluation(model.taxonomy, model.settings.task)
    done = [
        replace(event, complete=True)
        for event in known
        if _words(event) in texts and judge.sure_leaves(judge.known(event))
    ]
    seed = model.settings.seed + sum(is_asked)
    chosen: dict[str, Event] = {}
    for document, _ in questions(model, [*fresh, *done], count, seed):
        chosen.setdefault(_words(document), document)
    return list(shortlists(model, list(chosen.values()), known, known_documents(learner, only_verified=True)))


def event_of(reply: Reply, document: Event) -> Event:
    """An answer about a document with no id is a copy of it."""

    def some(labels: Sequence[Label]) -> list[Label] | None:
        return list(labels) or None

    copy = Event(text=document.text, features=document.features, vector=document.vector)
    return replace(
        copy if document.id is None else Event(id=document.id),
        labels=some(reply.labels),
        not_labels=some(reply.not_labels),
        retract=some(reply.retract),
        source=reply.source,
        ts=reply.time,
    )


def unlearned(learner: Learner, replies: Sequence[Reply]) -> list[Event]:
    """Without what no longer fits: a document may have gone since, or a label."""
    documents, taxonomy = learner.documents() if replies else [], learner.model.taxonomy
    learned = {(answer.source, answer.time) for each in documents for answer in each.answers}
    by_key = {key_of(each.event): each.event for each in documents}
    events = []
    for reply in replies:
        if reply.document in by_key and (reply.source, reply.time) not in learned:
            said = {
                field: [label for label in getattr(reply, field) if taxonomy.find(label)]
                for field in ("labels", "not_labels", "retract")
            }
            events.append(event_of(replace(reply, **said), by_key[reply.document]))
    return [event for event in events if event.has_evidence]


def _words(document: Event) -> str:
    return " ".join((document.text or "").casefold().split())
