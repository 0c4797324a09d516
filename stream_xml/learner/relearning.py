"""Teaches a second model the retained documents, a slice at a time, while the first goes on serving."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

import numpy as np
from msgspec.structs import replace

from stream_xml.documents.answers import Answer, Answers, Entries, Wording, aggregate
from stream_xml.documents.sought import sought_labels
from stream_xml.documents.store import DocumentStore
from stream_xml.documents.undoing import Revision
from stream_xml.errors import EventError
from stream_xml.events.types import Event
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import SEPARATOR, Taxonomy
from stream_xml.learner.join import Document, is_sent_again
from stream_xml.learner.model import Model
from stream_xml.learner.wording import wording_of
from stream_xml.tasks._kernels import ARRIVE, DROP, GLANCE, REVISE, SKIP_STEP
from stream_xml.tasks.base import Trainer
from stream_xml.tasks.plan import Plan

SLICE = 512  # documents
_MOST_SOUGHT = 4  # examples from batches, that are learned before they are discounted
_MOST_SLICES = 500  # for the sake of that
_JUDGED_ON = 1000  # about so many of a source's answers give its reliability


def orphaned_labels(answers: Iterable[Answer], taxonomy: Taxonomy) -> set[int]:
    """The nodes that events have brought, and that only undone answers name."""
    undone: set[Entries] = set()
    others: set[Entries] = set()
    for answer in answers:
        (undone if answer.status == "undone" else others).add(answer.entries)
    orphans = {node for node in _with_ancestors(undone, taxonomy) if taxonomy.is_brought[node]}
    orphans -= _with_ancestors(others, taxonomy)
    return {node for node in orphans if orphans.issuperset(taxonomy.leaves(node))}


def misjudged_sources(before: Sequence[Answer], after: Sequence[Answer]) -> set[str | None]:
    """Those whose reliability rests for a large part on answers that change their status."""
    counts = Counter(answer.source for answer in before)
    changed = Counter(old.source for old, new in zip(before, after, strict=True) if old.status != new.status)
    return {source for source, count in changed.items() if 3 * count >= min(counts[source], _JUDGED_ON)}


def _with_ancestors(said: Set[Entries], taxonomy: Taxonomy) -> set[int]:
    return {step for node in {entry >> 2 for own in said for entry in own} for step in taxonomy.lineage(node)}


class Relearning:
    """It changes nothing in `documents` until `finish`, and they may change between two slices."""

    def __init__(
        self,
        documents: DocumentStore,
        taxonomy: Taxonomy,
        revision: Revision,
        model: Model,
        trainer: Trainer,
        nodes: Mapping[int, int],
        known: Sequence[Document],
        takes_steps: bool,
    ) -> None:
        """`model` and `trainer` are the second ones, which have learned the documents `known`.

        `nodes` maps the documents' `taxonomy` to theirs. Without `takes_steps`, new documents only get rows.
        """
        self.labels = 0  # documents that have brought evidence
        self._documents, self._taxonomy, self._revision = documents, taxonomy, revision
        self._model, self._trainer, self._takes_steps = model, trainer, takes_steps
        self._nodes, self._size = dict(nodes), len(taxonomy)
        self._is_renumbered = len(nodes) < len(taxonomy)
        self._serials = [document.serial for document in known]  # this and the next two are by row
        self._learned = [(document.entries, document.weight) for document in known]
        self._seen: list[Answers | None] = [None] * len(known)  # as they were in `documents`
        self._revised: dict[int, Answers] = {}  # by serial number, where that differs
        sought = sought_labels(documents, revision) if trainer.rebuild_source else {}
        self._sought = {nodes[node]: own for node, own in sought.items() if node in nodes}
        # By id: the row of each known document that has been replaced. It goes as its successor comes.
        self._replaced = {
            str(each.event.id): (own, each)
            for own, each in enumerate(known if takes_steps else ())
            if each.event.id is not None
            and documents.row_of(each.serial) is None
            and documents.find(each.event.id) is not None
        }

    def run(self) -> Iterator[None]:
        """Yields between slices, until it has caught up. No document may come between that and `finish`."""
        documents = self._documents
        rows = sorted({*range(len(self._serials))} - {own for own, _ in self._replaced.values()})
        for first in range(0, len(rows), SLICE):
            self._follow(rows[first : first + SLICE])
            yield
        reached, newest = self._serials[-1] if self._serials else 0, documents.last_serial
        slices = min(sum(own.surplus for own in self._sought.values()) / _MOST_SOUGHT, _MOST_SLICES)
        size = min(math.ceil(len(documents) / slices), SLICE) if slices else SLICE
        while True:
            first = bisect_right(documents.serials, reached)
            end = first + size + documents.last_serial - newest  # so that it gains on any stream
            serials, newest = documents.serials[first:end], documents.last_serial
            self._arrive([row for row in map(documents.row_of, dict.fromkeys(serials)) if row is not None])
            if end >= len(documents.serials):
                break
            reached = serials[-1]
            yield

    def finish(self) -> None:
        """Follows the last changes, and revises the documents, whose rows are then the trainer's."""
        documents, log = self._documents, self._documents.log
        is_retained = np.isin(self._serials, documents.serials_of(documents.rows()))
        states = enumerate(zip(self._serials, self._seen, is_retained.tolist(), strict=True))
        self._follow(
            [row for row, (serial, seen, is_in) in states if log.get(serial, ()) is not seen or not is_in]
        )
        self._trainer.keep(np.flatnonzero(is_retained))
        self._trainer.meet_labels()
        for serial, answers in self._revised.items():
            if (row := documents.row_of(serial)) is not None:
                documents.revise(row, answers)
        documents.keep(documents.rows())

    def _arrive(self, rows: list[int]) -> None:
        if not rows:
            return
        self._meet_labels()
        serials, events, answers, evidence, weights = zip(*map(self._read, rows), strict=True)
        for event in events:
            self._trainer.read(Event(), event)
        actions = [ARRIVE if self._takes_steps else SKIP_STEP if said else GLANCE for said in evidence]
        plan = Plan(nodes := len(self._model.taxonomy))
        plan.documents += events
        for place, event in enumerate(events):
            if event.id is not None and (old := self._replaced.pop(str(event.id), None)):
                plan.add([DROP], old[0], nodes, [()], [0.0])
                self._learned[old[0]] = (), 0.0
                if old[1].entries:  # or a rebuild would test the model on a label that it has learned
                    plan.replacing[len(plan)] = is_sent_again(old[1], event, evidence[place])
            own = slice(place, place + 1)
            plan.add(
                actions[own], len(self._serials) + place, nodes, evidence[own], weights[own], answers[own]
            )
        self._trainer.run(plan, self._model.featurizer(events), None)
        if source := self._trainer.rebuild_source:
            source.discount(self._sought)
        self._serials += serials
        self._learned += zip(evidence, weights, strict=True)
        self._seen += map(self._documents.answers, rows)
        self.labels += sum(map(bool, evidence))

    def _follow(self, own_rows: Sequence[int]) -> None:
        """Takes a step for each of the trainer's rows whose document has changed or gone."""
        self._meet_labels()
        plan = Plan(len(self._model.taxonomy))
        answers: Answers
        entries: Entries
        for own in own_rows:
            if (row := self._documents.row_of(self._serials[own])) is None:
                action, answers, entries, weight = DROP, (), (), 0.0
            else:
                action, (_, _, answers, entries, weight) = REVISE, self._read(row)
                self._seen[own] = self._documents.answers(row)
            if (entries, weight) != self._learned[own]:
                self._learned[own] = entries, weight
                plan.add([action], own, len(self._model.taxonomy), [entries], [weight], [answers])
        if plan:
            plan.nodes = len(self._model.taxonomy)
            self._trainer.run(plan, self._model.featurizer([]), None)

    def _read(self, row: int) -> Document:
        """As it will be, but with only the answers that count."""
        documents, model = self._documents, self._model
        serial, event, before = documents.serials[row], documents.event(row), documents.answers(row)
        answers = self._revision(serial, event.id, before)
        if self._is_renumbered or any(answer.wording for answer in answers):
            answers = tuple(self._renumbered(answer, event) for answer in answers)
        if answers != before:
            self._revised[serial] = answers
        else:
            self._revised.pop(serial, None)
        known = aggregate(answers, event, model.predictor.reader.merge, model.settings.source_weights)
        return Document(serial, event, tuple(each for each in answers if each.status == "counts"), *known)

    def _meet_labels(self) -> None:
        """Those that the stream has brought meanwhile."""
        for node in range(self._size, len(self._taxonomy)):
            self._is_renumbered |= self._node(node) != node
        self._size = len(self._taxonomy)

    def _node(self, node: int) -> int:
        if node not in self._nodes:
            self._nodes[node] = self._model.taxonomy.add_path(self._taxonomy.path(node))
        return self._nodes[node]

    def _renumbered(self, answer: Answer, document: Event) -> Answer:
        """An undone answer whose label is gone is kept in words, from which a restore adds it again."""
        if answer.wording:
            return answer if answer.status == "undone" else self._reread(answer, answer.wording, document)
        if answer.status == "undone" and any(entry >> 2 not in self._nodes for entry in answer.entries):
            wording = wording_of(answer.entries, lambda node: SEPARATOR.join(self._taxonomy.path(node)))
            return replace(answer, entries=(), wording=wording)
        if all(self._node(entry >> 2) == entry >> 2 for entry in answer.entries):
            return answer

        def moved(nodes: Sequence[int]) -> tuple[int, ...]:
            return tuple(sorted(map(self._node, nodes)))

        clauses, fails, complete, retracted = Evidence.decoded(answer.entries)
        new = Evidence(tuple(sorted(map(moved, clauses))), moved(fails), complete, moved(retracted))
        return replace(answer, entries=new.encoded())

    def _reread(self, answer: Answer, wording: Wording, document: Event) -> Answer:
        event = Event(**wording)
        try:
            self._model.taxonomy.extend(self._trainer.new_paths(event))
            entries = self._trainer.read(event, document)
        except EventError:  # the taxonomy has changed, and it no longer fits
            entries = ()
        return replace(answer, entries=entries, wording=None) if entries else replace(answer, status="undone")
