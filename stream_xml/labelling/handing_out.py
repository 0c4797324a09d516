"""Hands documents out to people, one at a time or in batches, so that no two are asked about the same."""

import math
import time
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import islice

from msgspec import Struct

from stream_xml.labelling.cards import Card, Suggestion, card_of, suggesting
from stream_xml.labelling.ids import id_of
from stream_xml.labelling.pool import Candidate, Pool, best_first
from stream_xml.labelling.retained import Census, Turn, by_serial
from stream_xml.labels.changes import find
from stream_xml.labels.evidence import Evidence, Logic
from stream_xml.learner.join import Document
from stream_xml.learner.learner import Learner

LEASE_SECONDS = 600.0  # for which a document stays with the person who was shown it
_MOST_LEASES = 50_000
_COMPARED = 300  # documents, for a batch
_SLICE = 32  # documents that are tested in one turn

Test = Callable[[Learner, Document], bool]


class Batch(Struct):
    label: Suggestion | None  # that they seem to have
    documents: list[Card]


class HandingOut:
    """Any thread may call it. Its own state changes only within a turn."""

    def __init__(self, turn: Turn, people: Container[str], now: Callable[[], float] = time.monotonic) -> None:
        """What one of the `people` has answered is not asked again, even if it was only a branch."""
        self.pool = Pool()
        self._turn, self._people, self._now = turn, people, now
        self._leases: dict[str, tuple[str, float]] = {}  # by id: who has it, and until when. Oldest first
        self._offered: dict[str, float] = {}  # by label: until when its batch may still be answered
        self._held: dict[str, int] = {}  # by id: the serial number of a leased document

    def questions(
        self, person: str, count: int, keep: Sequence[str], skip: Container[str], at_random: bool
    ) -> list[Card]:
        """Those to `keep` come first, with fresh suggestions, unless they have been answered meanwhile."""
        pool = self.pool
        with self._turn():
            kept = [self._held[identity] for identity in keep if identity in self._held]
        candidates = pool.at_random if at_random else pool.best_first
        serials = dict.fromkeys(kept) | {each.serial: each.answers for each in candidates}

        def is_due(learner: Learner, document: Document) -> bool:
            """After a new answer, such as a no, it waits until the pool has rated it again."""
            is_unchanged = document.serial in kept or serials.get(document.serial) == len(document.answers)
            return is_unchanged and self._lacks_label(learner, document)

        cards = []
        for document in self._lease(person, serials, count, skip, is_due):
            with self._turn() as learner:
                cards += suggesting(learner, [document])
        return cards

    def batch_under(self, person: str, label: str | None, count: int, skip: Container[str]) -> Batch:
        """Without a label, it takes the one whose batch would teach the most."""
        by_label = self.pool.by_label
        for name in [label] if label else self._most_wanted(count):
            with self._turn() as learner:
                taxonomy = learner.model.taxonomy
                node = find(taxonomy, name)
                shown, leaves = Suggestion.of(taxonomy, node), {*map(taxonomy.label, taxonomy.leaves(node))}
            under = {
                each.serial: _worth_in(leaves, each) for leaf in leaves for each in by_label.get(leaf, ())
            }
            under = dict(sorted(under.items(), key=lambda item: -item[1])[:_COMPARED])
            documents = self._lease(
                person, best_first(self._turn, under, 2 * count), count, skip, _is_open(shown.label)
            )
            if label or len(documents) > min(count, len(under)) / 2:
                self._offered[shown.label] = self._now() + LEASE_SECONDS
                return Batch(shown, sorted(self._cards(documents), key=lambda card: -_chance(card, leaves)))
        return Batch(None, [])

    def batch_of(self, person: str, serials: Iterable[int], count: int, skip: Container[str]) -> Batch:
        """Of documents that were found in another way."""

        def is_wanted(learner: Learner, document: Document) -> bool:
            is_multi = learner.model.predictor.is_multi
            return not _is_complete(document) if is_multi else not _is_labelled(learner, document)

        return Batch(None, self._cards(self._lease(person, serials, count, skip, is_wanted)))

    def _most_wanted(self, count: int) -> list[str]:
        """Under a single label, a batch makes the model favour its label, so the least asked about go first.

        Where labels are independent, those are rare ones that the model can only guess at.
        """
        by_label = self.pool.by_label
        with self._turn() as learner:
            mentions, is_multi = Census.of(learner).mentions, learner.model.predictor.is_multi
            nodes = {name: node for name in by_label if (node := learner.model.taxonomy.find(name))}
        asked = {name: 0 if is_multi else int(mentions[node]) for name, node in nodes.items()}
        worths = {
            name: sum(_worth_in({name}, each) if is_multi else each.doubt for each in by_label[name][:count])
            for name in nodes
        }
        for name, until in [*self._offered.items()]:
            if name in asked and until > self._now():
                asked[name] += count
        return sorted(asked, key=lambda name: -worths[name] / (asked[name] + count / 2))

    def _cards(self, documents: Sequence[Document]) -> list[Card]:
        with self._turn() as learner:
            if len(learner.model.taxonomy) == 1:
                return [card_of(learner, document) for document in documents]
            return suggesting(learner, documents, explain=False)

    def _lease(
        self, person: str, serials: Iterable[int], count: int, skip: Container[str], is_wanted: Test
    ) -> list[Document]:
        found: dict[str, Document] = {}
        rest = iter(serials)  # which may take turns of its own
        while len(found) < count and (some := list(islice(rest, _SLICE))):
            with self._turn() as learner:
                self._expire()
                for document in filter(None, (by_serial(learner, serial) for serial in some)):
                    identity = id_of(document)
                    is_free = self._leases.get(identity, (person,))[0] == person
                    if is_free and identity not in skip and is_wanted(learner, document):
                        self._leases.pop(identity, None)
                        self._leases[identity] = person, self._now() + LEASE_SECONDS
                        self._held[identity], found[identity] = document.serial, document
                    if len(found) == count:
                        break
        return [*found.values()]

    def _expire(self) -> None:
        while self._leases:
            identity, (_, until) = next(iter(self._leases.items()))
            if until > self._now() and len(self._leases) < _MOST_LEASES:
                return
            del self._leases[identity], self._held[identity]

    def _lacks_label(self, learner: Learner, document: Document) -> bool:
        model = learner.model
        if _is_labelled(learner, document):
            return False
        own = [
            each
            for each in document.answers
            if each.source in self._people and each.status in ("counts", "held")
        ]
        said = Evidence.decoded(model.predictor.reader.merge(own, document.event) if own else ())
        return not said.clauses and len(said.fails) < 3


def _logic(learner: Learner) -> Logic:
    return Logic(learner.model.taxonomy, learner.model.predictor.is_multi)


def _is_labelled(learner: Learner, document: Document) -> bool:
    sure = _logic(learner).sure_nodes(Evidence.decoded(document.entries))
    return _is_complete(document) or any(node and learner.model.taxonomy.is_leaf(node) for node in sure)


def _is_complete(document: Document) -> bool:
    return Evidence.decoded(document.entries).complete


def _is_open(label: str) -> Test:
    """Whether nothing says yet that the label holds, or that it does not."""

    def test(learner: Learner, document: Document) -> bool:
        taxonomy, logic, known = learner.model.taxonomy, _logic(learner), Evidence.decoded(document.entries)
        node = find(taxonomy, label)
        is_held = any(answer.status == "held" for answer in document.answers)
        is_sure = any(taxonomy.is_within(sure, node) for sure in logic.sure_nodes(known))
        return not (is_held or is_sure) and logic.is_possible(node, known)

    return test


def _worth_in(leaves: Container[str], candidate: Candidate) -> float:
    """A yes teaches more than a no, and is less work to give."""
    return candidate.doubt * math.sqrt(
        sum(each.score for each in candidate.likeliest if each.label in leaves)
    )


def _chance(card: Card, leaves: Container[str]) -> float:
    return sum(each.score or 0 for each in card.suggestions if each.label in leaves)
