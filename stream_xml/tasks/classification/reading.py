"""Reads an event's labels as evidence on the taxonomy's nodes."""

import logging
from collections.abc import Sequence, Set

from msgspec.structs import replace

from stream_xml._arrays.csr import COMPLETE, HOLDS, OR
from stream_xml.documents.answers import Answer, Entries
from stream_xml.errors import Cause, EventError
from stream_xml.events.types import Event, Label, as_list
from stream_xml.labels.evidence import Clause, Evidence, Logic
from stream_xml.labels.spelling import Spelling
from stream_xml.labels.taxonomy import SEPARATOR, Path, Taxonomy

_MOST_WARNINGS = 20

log = logging.getLogger(__name__)


class Reader:
    def __init__(
        self,
        taxonomy: Taxonomy,
        is_multi: bool,
        max_labels: int = 0,
        quiet: bool = False,
        is_closed: bool = False,
    ) -> None:
        """With no room for labels, as when predicting, unknown ones are passed over."""
        self.logic = Logic(taxonomy, is_multi)
        self._taxonomy = taxonomy
        self._is_multi = is_multi
        self._max_labels = max_labels
        self._closed = Spelling(taxonomy) if is_closed else None
        self._warnings = _MOST_WARNINGS if quiet else 0
        self._is_full = False

    def read_known(self, event: Event) -> Entries | None:
        """For an event that only names known labels, which can neither contradict nor add one. Else None."""
        if event.not_labels is not None or event.candidates or event.retract or event.tags or event.spans:
            return None
        labels, start = event.labels, (COMPLETE,) if event.complete and self._is_multi else ()
        if labels is None:
            return start
        try:
            if not isinstance(labels, list) or len(labels) == 1:
                node = self._taxonomy.find(labels[0] if isinstance(labels, list) else labels)
                return (*start, node << 2 | HOLDS) if node else None
            nodes = set(map(self._taxonomy.find, labels))
        except EventError:  # a name that several labels have
            return None
        if None in nodes or (len(nodes) > 1 and not self._is_multi):
            return None
        return (*start, *sorted([node << 2 | HOLDS for node in nodes if node]))

    def read(self, event: Event) -> Entries:
        """Raises EventError, having changed nothing, if the event is unfit."""
        if (entries := self.read_known(event)) is not None:
            return entries
        size = len(self._taxonomy)
        try:
            entries = self._evidence(event).encoded()
        except EventError:
            self._taxonomy.truncate(size)
            raise
        for node in () if self._taxonomy.is_flat else range(size, len(self._taxonomy)):
            self._warn(
                f"{self._taxonomy.name(node)!r} is not in the taxonomy, so it now hangs from the root."
            )
        return entries

    def new_paths(self, event: Event) -> list[Path]:
        """Near the limit on labels there are none, and `read` refuses what does not fit."""
        if self._closed or self.read_known(event) is not None:
            return []
        labels = [*as_list(event.labels), *as_list(event.not_labels), *(event.candidates or ())]
        paths = self._taxonomy.new_paths(labels)
        if len(self._taxonomy) + sum(map(len, paths)) > self._max_labels:
            return []
        for path in paths:
            self._warn(f"{SEPARATOR.join(path)!r} is not in the taxonomy, so it is added there.")
        return paths

    def merge(self, answers: Sequence[Answer], document: Event) -> Entries:
        entries = answers[0].entries
        first = entries[1] if entries[0] == COMPLETE and len(entries) > 1 else entries[0]
        if len(answers) == 1 and (first == COMPLETE or first & 3 != COMPLETE):  # and it retracts nothing
            return entries
        return self.logic.settle(
            [(each.source, Evidence.decoded(each.entries)) for each in answers]
        ).encoded()

    def write(self, entries: Entries, document: Event) -> Event:
        def named(nodes: tuple[int, ...]) -> list[Label] | None:
            return [self._taxonomy.label(node) for node in nodes] or None

        known = Evidence.decoded(entries)
        choices = [clause for clause in known.clauses if len(clause) > 1]
        return replace(
            document,
            labels=named(tuple(clause[0] for clause in known.clauses if len(clause) == 1)),
            not_labels=named(known.fails),
            # An event holds one set of candidates, and cannot except a label from being complete.
            candidates=named(min(choices, key=len, default=())),
            complete=(known.complete and len(choices) < 2 and not known.retracted) or None,
        )

    def is_sound(self, answers: Set[Entries]) -> bool:
        end = len(self._taxonomy) << 2
        return all(min(own) >= 0 and max(own) < end and own[0] & 3 != OR for own in answers)

    def _evidence(self, event: Event) -> Evidence:
        clauses: list[Clause] = [(node,) for node in self._nodes(as_list(event.labels))]
        if event.candidates and (candidates := self._nodes(event.candidates)):
            clauses.append(self.logic.outermost(candidates))
        fails = self._nodes(as_list(event.not_labels), hold=False)
        if (fails or not self._is_multi) and not self.logic.is_consistent(clauses, fails):
            raise EventError(Cause.CONTRADICTION, self._contradiction(clauses, fails))
        retracted = tuple(filter(None, map(self._taxonomy.find, event.retract or ())))
        return Evidence(tuple(clauses), fails, self._is_multi and bool(event.complete), retracted)

    def _nodes(self, labels: list[Label], hold: bool = True) -> tuple[int, ...]:
        """If a path that cannot be added holds, then so does the known branch that it lies in."""
        find, find_above = self._taxonomy.find, self._taxonomy.find_above
        nodes = {find(label) or self._add(label) or (find_above(label) if hold else None) for label in labels}
        return tuple(sorted(filter(None, nodes)))

    def _add(self, label: Label) -> int | None:
        if self._closed:
            raise self._closed.refusal(str(label))
        if not self._max_labels:
            return None
        if len(self._taxonomy) <= self._max_labels:
            return self._taxonomy.add(label)
        message = f'"{label}" would be one label too many: model.max_labels is {self._max_labels:,}.'
        if not self._is_full:
            log.warning("Events with new labels are refused from now on. %s", message)
        self._is_full = True
        raise EventError(Cause.TOO_MANY_LABELS, message)

    def _contradiction(self, clauses: list[Clause], fails: tuple[int, ...]) -> str:
        def listed(nodes: tuple[int, ...], word: str) -> str:
            return f" {word} ".join(f'"{self._taxonomy.label(node)}"' for node in nodes[:10])

        claims = ", and ".join(listed(clause, "or") for clause in clauses[:10])
        if self.logic.is_consistent(clauses, ()):
            return f"The event contradicts itself: it says {claims}, but not {listed(fails, 'or')}."
        return f'A single-label document cannot be {claims}. Several labels need the task "multi".'

    def _warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS and not self._taxonomy.writes_paths:  # then none was given
            is_last = self._warnings == _MOST_WARNINGS
            log.warning("%s%s", message, " Further new labels are not reported." * is_last)
