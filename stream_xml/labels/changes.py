"""Changes to a taxonomy under a model, and where each old label goes."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from stream_xml.errors import EventError, UsageError
from stream_xml.events.schema import MAX_NAME_LENGTH
from stream_xml.labels.spelling import Spelling
from stream_xml.labels.taxonomy import SEPARATOR, Path, Taxonomy
from stream_xml.labels.translation import Translation
from stream_xml.labels.tree import ROOT

log = logging.getLogger(__name__)

_MOST_LISTED = 10
FIXED_TAGS = "The tags of a sequence model cannot be changed. Train a new model."


Action = Literal["add", "rename", "move", "merge", "split", "retire", "alias"]
_TAKES = {  # how many labels, and how many names
    "add": ("none", "some"),
    "rename": ("one", "one"),
    "move": ("some", "at most one"),
    "merge": ("some", "one"),
    "split": ("one", "some"),
    "retire": ("some", "none"),
    "alias": ("one", "some"),
}


class Change(Struct, frozen=True):
    action: Action
    labels: list[str] = []  # that exist
    names: list[str] = []  # that are new. `merge` may name a label that exists, and `move` a new branch
    under: str | None = None  # for `add` and `move`; None is the top
    place: str = ""  # where it was written, for an error

    @property
    def relearns(self) -> bool:
        """Whether the nodes are numbered anew, so that the model must relearn from its retained documents."""
        return self.action not in ("add", "rename", "alias")

    def check(self) -> None:
        """Raises UsageError if it has too few or too many labels or names for its action."""
        for field, own, wanted in zip(
            ("labels", "names"), (self.labels, self.names), _TAKES[self.action], strict=True
        ):
            if not {"none": not own, "one": len(own) == 1, "some": bool(own), "at most one": len(own) < 2}[
                wanted
            ]:
                raise UsageError(f'To {self.action}, "{field}" must list {wanted}.')

    def __str__(self) -> str:
        joint = {"rename": "to", "merge": "into", "split": "into", "alias": "as"}.get(self.action, "")
        joint = "into the new branch" if self.action == "move" and self.names else joint
        under = f'under "{self.under}"' if self.under else ""
        return " ".join(filter(None, [self.action, _listed(self.labels), joint, _listed(self.names), under]))


class Restructuring(Translation):
    """Plans some changes, each on the result of those before it.

    It leaves the old taxonomy as it is, and raises UsageError if a change does not fit.
    """

    def __init__(self, old: Taxonomy, changes: Sequence[Change]) -> None:
        self.changes = changes
        self.relearns = any(change.relearns for change in changes)
        # A pair that a prior leaves out never holds, so it cannot keep some of them.
        self.keeps_pairs = all(change.action not in ("merge", "split") for change in changes)
        new, successors = old.copy(), {node: {node} for node in range(1, len(old))}
        places = {leaf: {leaf} for leaf in old.leaves()}
        for change in changes:
            try:
                edit = _Edit(new, change)
                if not change.relearns:
                    edit.apply_in_place()
                    continue
                new, ids, added = edit.rebuilt()
            except UsageError as error:
                raise UsageError(f"{change.place}: {error}" if change.place else str(error)) from None
            for relation, children in (successors, []), (places, added):
                for node, own in relation.items():  # the children of a split may be moved away later
                    relation[node] = {ids[each] for each in own if each in ids}
                    relation[node].update(children if edit.nodes[0] in own else ())
        super().__init__(old, new, {node: own for node, own in successors.items() if own}, places)


class _Edit:
    """One change."""

    def __init__(self, old: Taxonomy, change: Change) -> None:
        self.old, self.change = old, change
        self.nodes = [find(old, label) for label in change.labels]
        self.parent = ROOT if change.under is None else find(old, change.under)
        self._claimed: set[Path] = set()
        self._paths = {node: old.path(node) for node in range(1, len(old) if change.relearns else 1)}
        if old.is_leaf(self.parent):
            raise UsageError(f'"{old.label(self.parent)}" is a leaf. Use split to give it children.')

    def apply_in_place(self) -> None:
        old, action = self.old, self.change.action
        for name in self.change.names:
            if action == "add":
                old.is_brought[old.add(self._claim(self.parent, name)[-1], self.parent)] = False
            elif action == "rename":
                old.rename(self.nodes[0], self._claim(old.parent(self.nodes[0]), name)[-1])
            else:
                self._alias(name, self.nodes[0])

    def rebuilt(self) -> tuple[Taxonomy, dict[int, int], list[int]]:
        """The new taxonomy, each old node's id in it, and the leaves that a split adds."""
        old, added = self.old, self._edit()
        descriptions = {
            path: old.description(node) for node, path in self._paths.items() if old.description(node)
        }
        leaves = [*(path for node, path in self._paths.items() if old.is_leaf(node)), *added]
        kept = {path[: depth + 1] for path in leaves for depth in range(len(path))}  # an emptied branch goes
        new = Taxonomy(leaves, {path: text for path, text in descriptions.items() if path in kept})
        ids = {new.path(node): node for node in range(1, len(new))}
        successors = {node: ids[path] for node, path in self._paths.items() if path in kept}
        new.inherit_names(old, successors)
        return new, successors, [ids[path] for path in added]

    def _edit(self) -> list[Path]:
        """Rewrites the old nodes' paths, and returns those of new leaves."""
        old, action, names, nodes = self.old, self.change.action, self.change.names, self.nodes
        if action == "split":
            if not old.is_leaf(nodes[0]) or len(names) < 2:
                raise UsageError("A split takes a leaf, and two or more new names.")
            return [self._claim(nodes[0], name) for name in names]
        if action == "merge":
            self._merge(nodes, names[0])
        branch = self._claim(self.parent, names[0]) if action == "move" and names else ()
        for node in nodes if action in ("move", "retire") else ():
            if action == "move" and old.is_within(self.parent, node):
                raise UsageError(f'"{old.label(node)}" cannot move under itself.')
            if action == "retire":
                self._relocate(node, None)
            else:
                self._relocate(
                    node, (*branch, old.name(node)) if branch else self._claim(self.parent, old.name(node))
                )
        return []

    def _merge(self, nodes: list[int], name: str) -> None:
        old = self.old
        exists = any(old.name(node) == name for node in range(len(old))) or SEPARATOR in name
        merged = {*nodes, find(old, name)} if exists else set(nodes)
        if len(merged) < 2 or any(a != b and old.is_within(a, b) for a in merged for b in merged):
            raise UsageError("A merge takes two or more labels, none of them below another.")
        target = old.path(find(old, name)) if exists else self._claim(old.parent(nodes[0]), name)
        for node in merged:
            self._relocate(node, target)

    def _alias(self, name: str, node: int) -> None:
        old = self.old
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise UsageError(f"An alias has 1 to {MAX_NAME_LENGTH:,} characters.")
        old.add_alias(name, node)
        if not old.is_alias(name) and (own := find(old, name)) != node:
            raise UsageError(
                f'"{name}" cannot stand for "{old.label(node)}": it is the label '
                f'"{SEPARATOR.join(old.path(own))}". Give the alias as a whole path, or rename that label.'
            )

    def _relocate(self, top: int, target: Path | None) -> None:
        depth = len(self.old.path(top))
        for node in [node for node in self.old.walk(top) if node in self._paths]:
            if target is None:
                del self._paths[node]
            else:
                self._paths[node] = target + self.old.path(node)[depth:]

    def _claim(self, parent: int, name: str) -> Path:
        """The path for a new name, which must be valid and not yet taken."""
        fits_a_file = SEPARATOR not in name and name == name.strip() and not re.search(r"[\t\r\n]", name)
        if not (0 < len(name) <= MAX_NAME_LENGTH and fits_a_file):
            raise UsageError(
                f"A name has 1 to {MAX_NAME_LENGTH:,} characters, no space at either end, and no tab, "
                f'line break or "{SEPARATOR}": "{name}".'
            )
        path = (*self.old.path(parent), name)
        if path in self._claimed or name in map(self.old.name, self.old.children(parent)):
            raise UsageError(f'"{SEPARATOR.join(path)}" exists already.')
        self._claimed.add(path)
        return path


def take_up(taxonomy: Taxonomy, given: Taxonomy, is_fixed: bool) -> None:
    """Gives a model's taxonomy what a file adds to it. Raises UsageError if the file needs a `Change`."""
    size = len(taxonomy)
    if is_fixed:
        trial = taxonomy.copy()
        trial.grow_to(given)
        if len(trial) > size:
            raise UsageError(f'The file adds "{trial.label(size)}". {FIXED_TAGS}')
        return
    taxonomy.grow_to(given)
    new = range(size, len(taxonomy))
    if new:
        log.warning("The taxonomy file adds %s to the model.", _listed(map(taxonomy.label, new)))
    shared = {taxonomy.name(node) for node in new if taxonomy.label(node) != taxonomy.name(node)}
    if shared and not taxonomy.writes_paths:
        log.warning("Events must give a path for a name that several labels have: %s.", _listed(shared))


def _listed(labels: Iterable[str]) -> str:
    quoted = [f'"{label}"' for label in sorted(labels)]
    more = len(quoted) - _MOST_LISTED
    return ", ".join(quoted[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def find(taxonomy: Taxonomy, label: str) -> int:
    try:
        node = taxonomy.find(label)
    except EventError as error:
        raise UsageError(str(error)) from None
    if node is None:
        hint = Spelling(taxonomy).hint(label)
        raise UsageError(f'The model has no label "{label}".{hint} `stream-xml taxonomy show` lists them.')
    return node


def is_same_numbering(earlier: Taxonomy, later: Taxonomy) -> bool:
    """Whether weights that were learned under the earlier taxonomy still mean the same."""

    def is_same(node: int) -> bool:
        if (earlier.parent(node), earlier.is_leaf(node)) != (later.parent(node), later.is_leaf(node)):
            return False
        return (
            earlier.name(node) == later.name(node) or later.find(SEPARATOR.join(earlier.path(node))) == node
        )

    return len(earlier) <= len(later) and all(map(is_same, range(1, len(earlier))))
