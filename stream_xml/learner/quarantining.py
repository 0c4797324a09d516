"""The learner's side of the quarantine: it gives answers their status, and reviews the runs that are held."""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from stream_xml._arrays.types import Bools
from stream_xml.documents.answers import Answers, Status
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.labels.tree import ROOT
from stream_xml.learner.join import BatchState, Joiner
from stream_xml.quarantine.report import Quarantine
from stream_xml.quarantine.verdict import is_catch_all, is_change, is_confirmed
from stream_xml.tasks._kernels import HELD, LEARNED, RELEASED, TO_HOLD, WAITING
from stream_xml.tasks.base import Screening

_EXEMPT_FOR = 2000  # answers after a release, in which its labels' new meaning is being learned
_MOST_LISTED = 5


class Quarantining:
    def __init__(self, screening: Screening, joiner: Joiner, taxonomy: Taxonomy) -> None:
        self._screening, self._joiner, self._taxonomy = screening, joiner, taxonomy

    def hold(self, held: Sequence[tuple[int, Answers, bool]]) -> list[Quarantine]:
        """Marks the answers that the trainer has passed over, by row. Returns the runs that they open."""
        documents, examples = self._joiner.documents, {}
        for row, answers, _ in held:
            arrivals = {answer.arrival for answer in answers}
            documents.restate(row, _changed(documents.answers(row), arrivals, "counts", "held"))
            identity = documents.event(row).id
            examples[answers[-1].arrival] = answers[-1].origin if identity is None else str(identity)
        recent, reports = self._screening.recent(), []
        for answer in (answers[-1] for _, answers, is_alarm in held if is_alarm):
            run = recent.runs[recent.arrivals == answer.arrival].max(initial=-1)
            own = (recent.runs == run) & (recent.states != LEARNED)
            named = Counter(node for node in recent.named[own].tolist() if ROOT < node < len(self._taxonomy))
            reports.append(
                Quarantine(
                    answer.source,
                    [self._taxonomy.label(node) for node, _ in named.most_common(_MOST_LISTED)],
                    [*filter(None, map(examples.get, recent.arrivals[own].tolist()))][:_MOST_LISTED],
                )
            )
        return reports

    def review(self, state: BatchState) -> tuple[int, int]:
        """Releases each run that has turned out to be a true change, and holds the others' first answers.

        Returns how many answers it has held, and how many released.
        """
        states = self._screening.states()
        if not ((states == HELD) | (states == TO_HOLD) | (states == WAITING)).any():
            return 0, 0
        screening, recent = self._screening, self._screening.recent()
        is_suspect, is_released = (
            np.isin(recent.states, (HELD, TO_HOLD)),
            np.zeros(len(recent.runs), np.bool_),
        )
        for run in np.unique(recent.runs[is_suspect]):
            if is_change(recent, own := is_suspect & (recent.runs == run), screening.answered):
                is_released |= own
                screening.lower(run)
        to_hold = (recent.states == TO_HOLD) & ~is_released
        screening.exempt(recent.named[is_released], self._joiner.documents.log.arrivals + _EXEMPT_FOR)
        screening.mark(is_released, RELEASED)
        screening.mark(to_hold, HELD)
        screening.mark(has_waited := recent.states == WAITING, LEARNED)
        self._change(recent.arrivals[has_waited].tolist(), "held", "counts", state)
        return (
            self._change(recent.arrivals[to_hold].tolist(), "counts", "held", state),
            self._change(recent.arrivals[is_released].tolist(), "held", "counts", state),
        )

    def is_holding(self) -> bool:
        """Whether the newest answers include held ones."""
        return bool((self._screening.states()[-500:] == HELD).any())

    def confirms(self, leaf: int, serials: Sequence[int]) -> bool:
        """Whether the answers on documents that the leaf was predicted for show that it has changed."""
        if self._screening.is_sorted():
            return False
        recent, log = self._screening.recent(), self._joiner.documents.log
        first = min((answer.arrival for serial in serials for answer in log.get(serial, ())[-1:]), default=0)
        concerns: Bools = (recent.predicted == leaf) & (recent.arrivals >= first)
        return not concerns.any() or (
            is_confirmed(recent, concerns, self._screening.answered) and not is_catch_all(recent, concerns)
        )

    def _change(self, arrivals: list[int], old: Status, new: Status, state: BatchState) -> int:
        documents, wanted, count = self._joiner.documents, set(arrivals), 0
        found = (
            serial
            for serial, own in reversed(documents.log.items())
            for each in own
            if each.arrival in wanted
        )
        for row in map(documents.row_of, sorted(set(islice(found, len(wanted))))):  # they are among the last
            assert row is not None
            before = self._joiner.document(row)
            # A source's answers that came in one step were screened as one, under the last one's arrival.
            sources = {each.source for each in before.answers if each.arrival in wanted}
            own = (
                {each.arrival for each in before.answers if each.source in sources}
                if old == "held"
                else wanted
            )
            answers = _changed(before.answers, own, old, new)
            count += sum(
                one.status != other.status for one, other in zip(answers, before.answers, strict=True)
            )
            self._joiner.revise(row, before, answers, state)
        return count


def _changed(answers: Answers, arrivals: Container[int], old: Status, new: Status) -> Answers:
    return tuple(
        replace(each, status=new) if each.arrival in arrivals and each.status == old else each
        for each in answers
    )
