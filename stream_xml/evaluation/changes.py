"""What a change of the taxonomy would do, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from stream_xml.errors import EventError
from stream_xml.labels.changes import Change
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.taxonomy import SEPARATOR, Taxonomy
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import plan_change


def describe(learner: Learner, *changes: Change) -> Iterator[str]:
    plan = plan_change(learner, *changes)
    old, new = plan.old, plan.new
    successors = {node: min(own) for node, own in plan.successors.items()}
    labelled = Counter(
        clause[0]
        for document in learner.documents()
        for clause in Evidence.decoded(document.entries).clauses
        if len(clause) == 1
    )
    for node in sorted(range(1, len(old)), key=old.path):
        path, successor = SEPARATOR.join(old.path(node)), successors.get(node)
        documents = f"{labelled[node]:,} retained document{'s' * (labelled[node] != 1)}"
        if successor is None:
            fate = "named it" if plan.holds(node) else "will lose this label"
            yield f"- {path}: {documents} {fate}"
        elif old.is_leaf(node) and not new.is_leaf(successor):
            yield f"~ {path}: {documents} will be coarse evidence for {SEPARATOR.join(new.path(successor))}"
        elif old.path(node) != new.path(successor):
            yield f"~ {path} becomes {SEPARATOR.join(new.path(successor))}: {documents}"
    for node in sorted({*range(1, len(new))} - {*successors.values()}, key=new.path):
        yield f"+ {SEPARATOR.join(new.path(node))}"
    if aliases := sum(len(change.names) for change in changes if change.action == "alias"):
        yield f"= {aliases:,} alias{'es' * (aliases != 1)}"
    for node, successor in successors.items():
        if _meaning(old.label(node), new) != successor:
            yield f'! Events that say "{old.label(node)}" will have to say "{new.label(successor)}".'
    if not plan.relearns:
        yield "The model keeps all that it has learned."
    else:
        yield f"The model relearns from its {learner.retained:,} retained documents, and forgets any others."


def describe_undoing(changes: Sequence[Change], before: Taxonomy, after: Taxonomy) -> Iterator[str]:
    old, new = ({SEPARATOR.join(own.path(node)) for node in range(1, len(own))} for own in (before, after))
    yield from (f"- {path}" for path in sorted(old - new))
    yield from (f"+ {path}" for path in sorted(new - old))
    added = [(change.under, name) for change in changes if change.action == "add" for name in change.names]
    for label in (SEPARATOR.join(filter(None, steps)) for steps in added):
        if _meaning(label, after):
            yield f"= {label} stays, since answers name it. `retire` removes it."
    for node in sorted(range(1, len(before)), key=before.path):
        if _meaning(label := before.label(node), after) is None:
            yield f'! Events should no longer say "{label}".'


def _meaning(label: str, taxonomy: Taxonomy) -> int | None:
    try:
        return taxonomy.find(label)
    except EventError:  # it names several
        return None
