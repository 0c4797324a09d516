"""Learns the chain from the learner's plans."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from stream_xml._arrays.copies import copied
from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.storage import Count
from stream_xml._arrays.types import Longs
from stream_xml._jit.random import seeded
from stream_xml.documents.answers import Entries
from stream_xml.errors import EventError, UsageError
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.features.extract import Features
from stream_xml.features.featurizer import Featurizer
from stream_xml.labels.prior import Prior
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.settings import Settings
from stream_xml.tasks._kernels import GLANCE, Steps, Trials
from stream_xml.tasks.base import Trainer
from stream_xml.tasks.judgements import Judged, Judgements, Verdict
from stream_xml.tasks.plan import Plan
from stream_xml.tasks.sequence._kernels.label_prior import LabelPrior
from stream_xml.tasks.sequence._kernels.loop import Report, run_steps
from stream_xml.tasks.sequence._kernels.objective import Options, State
from stream_xml.tasks.sequence._kernels.scoring import MAX_TAGS
from stream_xml.tasks.sequence.predictor import (
    SequencePredictor,
    Tagged,
    empty_tagging,
    empty_weights,
    fill,
)
from stream_xml.tasks.sequence.reading import Reader
from stream_xml.tasks.sequence.replay import Replay
from stream_xml.tasks.sequence.scheme import Scheme
from stream_xml.tasks.sequence.tokens import tokens_of

_TRIAL_SPACING = 11  # a sequence's tokens are right or wrong together, so the drift watch hears of only a few


class SequenceTrainer(Trainer):
    def __init__(self, predictor: SequencePredictor, settings: Settings, taxonomy: Taxonomy) -> None:
        self._predictor, self._taxonomy = predictor, taxonomy
        self._replay = Replay()
        self._tokens = 0  # that have been judged
        prior, known, marked, imputed = np.zeros((4, MAX_TAGS))
        shares = LabelPrior(prior, np.zeros(MAX_TAGS, np.int32), known, marked, imputed, np.zeros(1))
        self._state = State(*empty_weights(), shares, seeded(settings.seed))

    def configure(self, settings: Settings, prior: Prior | None, featurizer: Featurizer) -> None:
        reader = Reader(self._taxonomy, settings.max_labels, is_closed=settings.closed_labels)
        given = prior.shares if prior else {}
        try:
            for label in given:
                reader.meant(label)
        except EventError as error:
            raise UsageError(f"The prior does not fit the model. {error}") from None
        self._settings, self._reader, self._prior = settings, reader, given
        self._prior_fits: Scheme | None = None

    def read(self, event: Event, document: Event) -> Entries:
        return self._reader.read(event, document)

    def run(self, plan: Plan, features: Features, request: Request | None) -> tuple[list[Tagged], Judged]:
        rows, tokens = self._replay, list(map(tokens_of, plan.documents))
        steps, arrived = plan.steps(rows.mark_count), rows.count
        rows.append(tokens, plan.entries())
        earlier = self._earlier_spans(steps)
        is_new, is_marked = steps.actions <= GLANCE, steps.spans[:, 1] > steps.spans[:, 0]
        is_tagged = is_marked | (is_new & (request is not None))
        lengths = rows.lengths[steps.rows] * is_tagged
        firsts, size = lengths.cumsum() - lengths, lengths.sum()
        is_conditioned = request is not None and request.conditioned
        report = Report(
            np.where(is_tagged, firsts, -1), empty_tagging(size), empty_tagging(size * is_conditioned)
        )
        teaches = is_marked & (steps.weights > 0)
        results: list[Tagged] = []
        for first, end, scheme in self._stretches(plan, steps, teaches):
            self._predictor.is_taught |= bool(first % 2 and teaches[first // 2])
            options = self._options(scheme, plan.may_replay)
            wanted = report if self._predictor.is_taught else report._replace(firsts=np.full_like(firsts, -1))
            count = max(arrived, int(steps.rows[: first // 2].max(initial=-1)) + 1)
            run_steps(
                self._predictor.chain(scheme),
                self._state,
                options,
                rows.buffer,
                count,
                steps,
                (first, end),
                wanted,
            )
            if request:
                own = np.flatnonzero(is_new)
                own = own[(first <= 2 * own + is_conditioned) & (2 * own + is_conditioned < end)]
                places = (steps.rows[own] - arrived).tolist()
                tagging = report.conditioned if is_conditioned else report.blind
                results.append(
                    Tagged([tokens[place] for place in places], firsts[own].tolist(), tagging, scheme)
                )
        judgements = self._judgements(steps, earlier, report)
        return results, Judged(judgements, self._trials(judgements))

    def newest_terms(self, documents: Sequence[Event]) -> tuple[SparseRows, int]:
        texts = [Event(text=each.text or " ".join(each.tokens or ())) for each in documents]
        return Features(texts).terms(), 0

    def groups(self) -> Longs:
        return self._replay.groups()

    def keep(self, rows: Longs) -> None:
        self._replay.keep(rows)

    def to_part(self) -> Part:
        arrays = {name: copied(array) for name, array in self._arrays().items()}
        return {**arrays, **self._replay.to_part(), "tokens": self._tokens}

    def restore(self, part: Part, documents: Iterable[Features], nodes: int) -> None:
        fill(self._arrays(), part, below=np.inf)  # sums and counts: a negative one would turn weights to NaN
        tokens = [tokens_of(each) if each.has_content else [] for block in documents for each in block.events]
        self._tokens = msgspec.convert(part["tokens"], Count)
        self._replay.restore(part, tokens, len(self._taxonomy) - 1)

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {**self._state._asdict(), **self._state.shares._asdict()}
        return {name: array for name, array in arrays.items() if name not in ("shares", "prior", "kin")}

    def _stretches(self, plan: Plan, steps: Steps, teaches: np.ndarray) -> list[tuple[int, int, Scheme]]:
        """Runs of half steps (see `run_steps`) cut where a tag is added, and at the first that teaches."""
        changes = np.flatnonzero(np.diff(steps.nodes, prepend=plan.nodes))
        if not self._predictor.is_taught:
            changes = np.union1d(changes, np.flatnonzero(teaches)[:1])
        edges = [0, *(2 * changes + 1).tolist(), 2 * len(steps.actions)]
        schemes = map(self._predictor.scheme, [plan.nodes, *steps.nodes[changes].tolist()])
        return list(zip(edges[:-1], edges[1:], schemes, strict=True))

    def _options(self, scheme: Scheme, may_replay: bool) -> Options:
        if self._prior_fits is not scheme:
            self._lay_out_prior(scheme)
        settings, prior = self._settings, self._state.shares.prior
        background = scheme.outside if scheme.is_bio or prior.max() <= 0.5 else int(prior.argmax())
        regularizers = settings.regularizers if self._predictor.is_taught else ()
        return Options(settings.replay * may_replay, "er" in regularizers, "ldr" in regularizers, background)

    def _lay_out_prior(self, scheme: Scheme) -> None:
        """It adds no tag: only the events can tell whether "city" is a tag or the label of spans."""
        prior, kin = self._state.shares.prior, self._state.shares.kin
        prior[:], kin[:], self._prior_fits = -1, np.arange(MAX_TAGS), scheme
        named = [
            ([tag for tag in self._reader.meant(label) if tag < len(scheme.names)], share)
            for label, share in self._prior.items()
        ]
        taken = np.zeros(MAX_TAGS)
        # What a label's share leaves goes to those of its tags that have none of their own.
        for tags, share in sorted(named, key=lambda entry: len(entry[0])):
            if others := [tag for tag in tags if prior[tag] < 0]:
                prior[others], kin[others] = max(share - taken[tags].sum(), 0), np.roll(others, 1)
                taken[others[0]] = prior[others[0]]

    def _earlier_spans(self, steps: Steps) -> Longs:
        """By step: where its row's marks lay before it."""
        earlier = self._replay.buffer.mark_spans[steps.rows]
        order = np.argsort(steps.rows, kind="stable")
        repeats = np.flatnonzero(np.diff(steps.rows[order]) == 0)
        earlier[order[repeats + 1]] = steps.spans[order[repeats]]
        return earlier

    def _judgements(self, steps: Steps, earlier: Longs, report: Report) -> Judgements:
        """One for each token that a step gives its first evidence, if that is a single tag."""
        owners, marks = self._replay.marks(steps.spans)
        tokens = report.firsts[owners] + marks // MAX_TAGS
        is_judged = (np.bincount(tokens)[tokens] == 1) & (report.blind.tags[tokens] >= 0)
        owners, known = self._replay.marks(earlier * (report.firsts >= 0)[:, None])
        if len(known):
            is_judged &= ~np.isin(tokens, report.firsts[owners] + known // MAX_TAGS)
        guesses, scores = report.blind.tags[tokens[is_judged]], report.blind.probabilities[tokens[is_judged]]
        verdicts = np.where(guesses == marks[is_judged] % MAX_TAGS, Verdict.RIGHT, Verdict.WRONG)
        return Judgements(guesses + 1, scores, verdicts.astype(np.int8))

    def _trials(self, judgements: Judgements) -> Trials:
        numbers = self._tokens + np.arange(1, len(judgements.leaves) + 1)
        self._tokens += len(numbers)
        counts = numbers % _TRIAL_SPACING == 0
        leaves, scores, verdicts = (array[counts] for array in judgements)
        strata = np.zeros(len(leaves), np.int64)
        return Trials(
            numbers[counts], leaves.astype(np.int32), scores, verdicts == Verdict.WRONG, strata > 0, strata
        )
