"""The way back from a change of the taxonomy, for a tree that may have grown since."""

from collections.abc import Iterable, Set
from contextlib import suppress

from stream_xml.errors import EventError
from stream_xml.labels.changes import Restructuring
from stream_xml.labels.taxonomy import SEPARATOR, Taxonomy
from stream_xml.labels.translation import Translation, inverse
from stream_xml.labels.tree import ROOT


def reversal(plan: Restructuring, today: Taxonomy, given: Set[int]) -> Translation:
    """From today's taxonomy to the one before the plan, with its numbering, and with the labels since.

    A label that the plan added stays only if answers name it: those nodes are `given`.
    """
    restored = plan.old.copy()
    by_path = {_written(today, node): node for node in range(1, len(today))}  # ids may have changed
    ids = {new: by_path.get(_written(plan.new, new)) for new in range(1, len(plan.new))}
    successors = {own: old for new, old in inverse(plan.successors).items() if (own := ids[new])}
    places = {own: old for new, old in plan.sources.items() if (own := ids[new])}
    planned = set(ids.values())
    for node in today.walk(ROOT):
        if node == ROOT or node in successors or node in places:
            continue
        if node in planned and given.isdisjoint(own for own in today.walk(node) if own not in successors):
            continue
        parent = today.parent(node)
        above = _common_ancestor(restored, successors.get(parent) or places.get(parent) or [ROOT])
        if not all(map(plan.new.is_leaf, plan.places.get(above, ()))):
            above = restored.parent(above)  # it was split, and is to be a leaf again
        own = _retired(plan, _written(today, node)) or restored.add_path(
            (*restored.path(above), today.name(node))
        )
        if own >= len(plan.old):
            restored.is_brought[own] = today.is_brought[node]
            restored.describe(own, today.description(node))
        successors[node] = places[node] = [own]
    # A node may have become a leaf since, or have ceased to be one.
    places = {leaf: places.get(leaf) or successors.get(leaf, []) for leaf in today.leaves()}
    back = Translation(today, restored, successors, places)
    _inherit_names(back, plan)
    return back


def _inherit_names(back: Translation, plan: Restructuring) -> None:
    """The names since go on being understood where they mean one label, unless the plan gave an alias."""
    today, restored = back.old, back.new
    taken_back = {name for change in plan.changes if change.action == "alias" for name in change.names}
    names = {
        text: node for node in range(1, len(today)) for text in (today.label(node), _written(today, node))
    }
    for text, node in (today.aliases | names).items():
        own = back.successors.get(node) or back.holds(node)
        if len(own) == 1 and text.removeprefix(SEPARATOR) not in taken_back:
            with suppress(EventError):  # it names several labels
                if restored.find(text) is None:
                    restored.aliases[text] = min(own)


def _retired(plan: Restructuring, path: str) -> int | None:
    """The label that the plan retired, if events have brought it back under this name."""
    with suppress(EventError):
        if (node := plan.old.find(path)) and node not in plan.successors:
            return node
    return None


def _common_ancestor(taxonomy: Taxonomy, nodes: Iterable[int]) -> int:
    first, *others = nodes
    shared = (up for up in taxonomy.lineage(first) if all(taxonomy.is_within(node, up) for node in others))
    return next(shared, ROOT)


def _written(taxonomy: Taxonomy, node: int) -> str:
    return SEPARATOR.join(taxonomy.path(node))
