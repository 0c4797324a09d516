"""Drives the online classifier's kernels."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain

import numpy as np

from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.rounding import round_weights
from stream_xml._arrays.types import Ints, Longs
from stream_xml._jit.compiler import typed_once
from stream_xml.documents.answers import Answer, Answers, Entries, aggregate, is_llm, verified
from stream_xml.documents.sought import Sought
from stream_xml.documents.store import DocumentStore
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.features._kernels.idf import Vocabulary
from stream_xml.features.extract import Features
from stream_xml.features.featurizer import Featurizer
from stream_xml.features.label_text import label_document
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Path, Taxonomy
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.corpus import Corpus
from stream_xml.settings import Settings
from stream_xml.tasks.base import Trainer, Vitals
from stream_xml.tasks.classification._kernels.label_prior import estimate_shares
from stream_xml.tasks.classification._kernels.label_text import Names, count_names
from stream_xml.tasks.classification._kernels.linear import DENSE_NODES
from stream_xml.tasks.classification._kernels.loop import count_rows, meet_nodes, run_steps
from stream_xml.tasks.classification._kernels.novelty import empty_room, rate_steps
from stream_xml.tasks.classification._kernels.screening import ALARM, HOLD
from stream_xml.tasks.classification._kernels.state import (
    CONFIRMS,
    ESTIMATED,
    FRESH,
    LABELLED,
    NODES,
    REPLACES,
    RESENDS,
    ROWS,
    STEPS,
    Options,
    StepNotes,
)
from stream_xml.tasks.classification._kernels.trust import SOURCES, reweigh
from stream_xml.tasks.classification.adapting import Adapting
from stream_xml.tasks.classification.decisions import empty_rankings
from stream_xml.tasks.classification.name_evidence import learn_names, name_words
from stream_xml.tasks.classification.predictor import ClassificationPredictor, Ranked
from stream_xml.tasks.classification.prequential import judge
from stream_xml.tasks.classification.priors import named_shares, set_cooccurrence, spread
from stream_xml.tasks.classification.reading import Reader
from stream_xml.tasks.classification.replay import Replay
from stream_xml.tasks.classification.screening import Screening
from stream_xml.tasks.classification.state import empty_state, roomy_state, state_from_part, state_to_part
from stream_xml.tasks.classification.vitals import vitals_of
from stream_xml.tasks.classification.workspace import workspace
from stream_xml.tasks.judgements import Judged
from stream_xml.tasks.plan import Plan

_NO_NAMES = Names(SparseRows(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32)), 1)
_NO_RANKINGS = empty_rankings(0, Request(), False, 0)
_run_steps, _rate_steps = typed_once(run_steps), typed_once(rate_steps)

_NEGLIGIBLE_SUM = 0.04  # of the damping that AdaGrad adds to it, so it shortens a step by 2%


class ClassificationTrainer(Trainer):
    def __init__(self, predictor: ClassificationPredictor, settings: Settings, taxonomy: Taxonomy) -> None:
        self._predictor, self._taxonomy, self._settings = predictor, taxonomy, settings
        self._replay, self._state = Replay(), empty_state(settings)
        self._screening = Screening()

    @property
    def adaptation(self) -> Adapting:
        return Adapting(
            self._predictor, self._state, self._replay, lambda plan: self.run(plan, Features([]), None)
        )

    @property
    def rebuild_source(self) -> "ClassificationTrainer":
        return self

    @property
    def screening(self) -> Screening:
        return self._screening

    def configure(self, settings: Settings, prior: Prior | None, featurizer: Featurizer) -> None:
        given, is_multi = named_shares(prior, self._taxonomy) if prior else {}, self._predictor.is_multi
        self._settings, self._featurizer = settings, featurizer
        self._reader = Reader(self._taxonomy, is_multi, settings.max_labels, is_closed=settings.closed_labels)
        self._screening.overrule(settings.source_weights)
        if settings.source_weights:
            reweigh(self._screening.screen.trust, self._replay.buffer, self._replay.count)
        self._make_room()
        if prior or not self._state.counters[ROWS]:
            shares = spread(given, self._taxonomy, is_multi)
            self._state.shares.prior[: len(shares)] = shares
        if prior and prior.pairs is not None and is_multi:
            set_cooccurrence(self._state.cooccurrence, prior, self._taxonomy)
        self._state = self._state._replace(name_words=name_words(self._taxonomy))
        self.meet_labels()

    def read(self, event: Event, document: Event) -> Entries:
        self._predictor.check_event(event, document)
        entries = self._reader.read(event)
        if document.vector:
            self._predictor.dimensions = len(document.vector)
        return entries

    def read_known(self, document: Event) -> Entries | None:
        has_content = document.text is not None or document.features is not None
        if len(document.vector) != self._predictor.dimensions if document.vector else not has_content:
            return None
        return self._reader.read_known(document)

    def new_paths(self, event: Event) -> list[Path]:
        return self._reader.new_paths(event)

    def run(self, plan: Plan, features: Features, request: Request | None) -> tuple[Ranked, None]:
        replay, steps = self._replay, plan.steps(self._replay.entry_count)
        replay.append(features, plan.entries())
        model, nodes, met = self._predictor.online(), len(self._taxonomy), int(self._state.counters[NODES])
        names = _NO_NAMES
        if met < nodes:
            self._make_room()
            names = self._names(met, nodes)
        if plan.nodes > met:
            self._meet(names, plan.nodes)
        options, work = self._options(plan, request), workspace(nodes, replay.longest)
        rankings = self._predictor.empty_rankings(len(plan.documents), request) if request else _NO_RANKINGS
        notes, screen = self._notes(plan, steps.rows), self._screening.screen
        _run_steps(model, self._state, replay.buffer, steps, notes, screen, names, options, work, rankings)
        predictor, novelty = self._predictor, np.empty(len(plan.documents))
        _rate_steps(
            predictor.familiarity,
            predictor.other,
            model.tree,
            replay.buffer,
            steps,
            notes,
            empty_room(),
            novelty,
        )
        if plan.replacing:
            replay.inherit_published(plan.replacements())
        plan.held = {
            step: notes.verdicts[step] == ALARM for step in (notes.verdicts >= HOLD).nonzero()[0].tolist()
        }
        if request and request.is_restricted:
            rows = np.arange(replay.count - len(plan.documents), replay.count)
            return Ranked(model, rankings, novelty, self.guesses(rows)), None
        return Ranked(model, rankings, novelty), None

    def judge(self, answers: Sequence[Answer], rows: Longs, serials: Longs) -> Judged:
        self._screening.meet(sorted(filter(is_llm, {answer.source or "" for answer in answers})))
        is_multi, weights = self._predictor.is_multi, self._settings.source_weights
        return judge(answers, rows, serials, self._replay.buffer, self._taxonomy.tree(), is_multi, weights)

    def meet_labels(self) -> None:
        """Until then a label has no name to go by, and even odds. The first ones wait for the first plan."""
        met, nodes = int(self._state.counters[NODES]), len(self._taxonomy)
        if 1 < met < nodes:
            self._make_room()
            self._meet(self._names(met, nodes), nodes)

    def compact(self) -> None:
        if len(self._taxonomy) > DENSE_NODES:
            weights, sums = self._predictor.weights, self._state.accumulators
            sums.cells[(sums.cells > 0) & (sums.cells < _NEGLIGIBLE_SUM * self._state.tuning.damping)] = 0
            for array in weights.cells, weights.sparse.weights, sums.cells, sums.slots:
                round_weights(array)

    def inherit_trust(self, other: "ClassificationTrainer") -> None:
        self._screening.numbers.update(other._screening.numbers)
        own, theirs = self._screening.screen.trust, other._screening.screen.trust
        own.tallies[:], own.weights[:] = theirs.tallies, theirs.weights

    def reset_trust(self, sources: Set[str | None]) -> None:
        trust, buffer = self._screening.screen.trust, self._replay.buffer
        for number in map(self._screening.numbers.__getitem__, sorted(sources, key=str)):
            buffer.weights[buffer.sources == number] /= trust.weights[number]
            trust.tallies[number], trust.weights[number] = 0, 1

    def vitals(self) -> Vitals:
        return vitals_of(self._predictor.online(), self._state, self._replay)

    def newest_terms(self, documents: Sequence[Event]) -> tuple[SparseRows, int]:
        return self._replay.buffer.terms, self._replay.count - len(documents)

    def groups(self) -> Longs:
        return self._replay.groups()

    def keep(self, rows: Longs) -> None:
        state, replay, counted = self._state, self._replay, self._state.labeller.rows[0]
        is_gone = np.ones(replay.count, np.bool_)
        is_gone[rows] = False
        count_rows(state, replay.buffer, np.flatnonzero(is_gone[:counted]), -1)
        state.counters[LABELLED] = replay.keep(rows)
        state.counters[ROWS] = len(rows)
        state.counters[FRESH] = np.searchsorted(rows, state.counters[FRESH])
        state.labeller.rows[:] = np.searchsorted(rows, state.labeller.rows)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._predictor.vocabulary

    def fingerprints(self, rows: Longs) -> Ints:
        return self._replay.fingerprints(rows)

    def answered_rows(self) -> Longs:
        spans, weights = (
            column[: self._replay.count]
            for column in (self._replay.buffer.spans, self._replay.buffer.weights)
        )
        return np.flatnonzero((spans[:, 0] < spans[:, 1]) & (weights > 0))

    def evidence(self, rows: Longs) -> Lists:
        return self._replay.evidence(rows)

    def verified_evidence(self, rows: Longs, documents: DocumentStore) -> Lists:
        evidence = self.evidence(rows)
        if not self._screening.llms() and len(self._screening.numbers) < SOURCES:
            return evidence
        merge, weights, own = self._reader.merge, self._settings.source_weights, {}
        for place in np.flatnonzero(np.diff(evidence.starts)).tolist():
            if (answers := documents.answers(rows[place])) and is_llm(answers[0].source):
                own[place] = aggregate(verified(answers), Event(), merge, weights)[0]
        return _with_rows(evidence, own)

    def may_have_met(self, source: str) -> bool:
        return source in self._screening.numbers or len(self._screening.numbers) == SOURCES

    def corpus(self, rows: Longs, features: Features) -> Corpus:
        return Corpus(
            self._predictor.is_multi,
            self._taxonomy.tree(),
            features.documents(self.vocabulary),
            self.evidence(rows),
            self._replay.buffer.weights[rows],
            self._state.shares.expected[: len(self._taxonomy)].copy(),
            Features([]).documents(self.vocabulary),
        )

    def discount(self, sought: Mapping[int, Sought]) -> None:
        if self._predictor.is_multi or not sought:
            return
        shares, counters, tree = self._state.shares, self._state.counters, self._taxonomy.tree()
        for node, own in sought.items():
            lineage = [*self._taxonomy.lineage(node)]
            excess = np.clip(shares.yes[node] - own.fair, 0, own.surplus)
            shares.yes[lineage] = (shares.yes[lineage] - excess).clip(min=0)
        estimate_shares(shares, False, tree, tree.leaves)
        counters[ESTIMATED] = counters[STEPS]  # so that the next falls after the next batch

    def guesses(self, rows: Longs) -> Ranking:
        buffer = self._replay.buffer
        return Ranking(
            buffer.guessed_leaves.take(rows, axis=0), buffer.guessed_probabilities.take(rows, axis=0)
        )

    def note_published(self, plan: Plan, scores: Ranked) -> None:
        buffer, rows = (
            self._replay.buffer,
            slice(self._replay.count - len(plan.documents), self._replay.count),
        )
        buffer.published_leaves[rows] = scores.rankings.leaves[:, 0]
        buffer.published_scores[rows] = scores.rankings.probabilities[:, 0]
        self._replay.inherit_published(plan.replacements())

    def to_part(self) -> Part:
        return {
            **state_to_part(self._state),
            "rows": self._replay.to_part(self._state.counters[LABELLED]),
            "screen": self._screening.to_part(),
        }

    def restore(self, part: Part, documents: Iterable[Features], nodes: int) -> None:
        self._state = state = state_from_part(part, self._settings, len(self._taxonomy))
        state.counters[NODES] = met = int(min(state.counters[NODES], max(nodes, 1)))
        state.counters[LABELLED] = self._replay.restore(part["rows"], documents, len(self._taxonomy))
        state.counters[ROWS] = self._replay.count
        self._screening = Screening(part.get("screen"))
        self._make_room()
        if not self._predictor.is_multi:
            count_names(self._state, self._taxonomy.tree(), self._names(1, met), 1, met)

    def _meet(self, names: Names, end: int) -> None:
        model, taxonomy, new = self._predictor.online(), self._taxonomy, range(names.first, end)
        self._follow_splits(new.start)
        meet_nodes(model, self._state, names, end)
        if new.start < DENSE_NODES and not all(taxonomy.is_brought[new.start : end]):
            self._state = self._state._replace(name_words=name_words(taxonomy))
            learn_names(model, self._state, taxonomy, self._featurizer, new)

    def _names(self, first: int, end: int) -> Names:
        return Names(
            Features([label_document(self._taxonomy, node) for node in range(first, end)]).terms(), first
        )

    def _notes(self, plan: Plan, rows: Longs) -> StepNotes:
        sources, arrivals, kinds, verdicts = np.zeros((4, len(plan)), np.int64)
        top = np.zeros((len(plan), 1), np.int32), np.zeros((len(plan), 1), np.float32)
        notes, number = (
            StepNotes(sources, arrivals, kinds, verdicts, *top),
            self._screening.numbers.__getitem__,
        )
        notes.sources[:] = [number(own[-1].source) if own else -1 for own in plan.answers]
        notes.arrivals[:] = [_arrival_of(own, plan.screened) if own else 0 for own in plan.answers]
        for step, is_same in plan.replacing.items():
            notes.kinds[step] = RESENDS if is_same else REPLACES
        for step in plan.confirming:
            notes.kinds[step] = CONFIRMS
        if llms := self._screening.llms():  # the model has learned what they said, so it is no fair judge
            earlier = rows[np.arange(len(rows)) - np.isin(notes.kinds, (REPLACES, RESENDS))]
            notes.arrivals[np.isin(self._replay.buffer.sources[earlier], llms)] = 0
        return notes

    def _options(self, plan: Plan, request: Request | None) -> Options:
        regularizers = self._settings.regularizers
        return Options(
            replay=self._settings.replay if plan.may_replay else 0,
            entropy="er" in regularizers,
            distribution="ldr" in regularizers,
            correlation="lcr" in regularizers,
            conditioned=request is not None and request.conditioned,
            quarantine=plan.may_hold,
        )

    def _follow_splits(self, met: int) -> None:
        """Where the first `met` nodes have gained children or parents, what was counted for them is stale."""
        taxonomy, state = self._taxonomy, self._state
        branches = {taxonomy.parent(node) for node in range(met, len(taxonomy))}
        split = [node for node in branches if 0 < node < met <= taxonomy.children(node)[0]]
        adopts = any(min(taxonomy.children(node), default=met) < met for node in range(met, len(taxonomy)))
        if not (split or adopts):
            return
        state.counters[LABELLED] = self._replay.unlist(split, state.counters[LABELLED])
        if not self._predictor.is_multi:
            for node in taxonomy.tree().inner[:0:-1].tolist():
                below = state.shares.yes[list(taxonomy.children(node))].sum()
                state.shares.yes[node] = max(state.shares.yes[node], below)
            for counts in state.labeller:  # it counts the documents again when it is next asked
                counts[:] = 0
            count_names(state, taxonomy.tree(), self._names(1, met), 1, met)

    def _make_room(self) -> None:
        self._state = roomy_state(self._state, len(self._taxonomy), self._predictor.is_multi)


def _with_rows(lists: Lists, rows: Mapping[int, Entries]) -> Lists:
    """With some rows replaced. They are given in rising order."""
    sizes, is_new = np.diff(lists.starts), np.isin(np.arange(len(lists.starts) - 1), list(rows))
    kept = lists.items[~is_new.repeat(sizes)]
    sizes[is_new] = list(map(len, rows.values()))
    items = np.empty(sizes.sum(), np.int32)
    items[is_new.repeat(sizes)], items[~is_new.repeat(sizes)] = list(chain(*rows.values())), kept
    return Lists(np.append(0, sizes.cumsum()), items)


def _arrival_of(answers: Answers, screened: int) -> int:
    """0 if they are not to be screened: they have been, or are of several sources, which no one test fits."""
    last = answers[-1]
    is_mixed = len(answers) > 1 and any(answer.source != last.source for answer in answers)
    return 0 if is_mixed or last.arrival <= screened else last.arrival
