"""Finds labels in a taxonomy that may be far too large to show whole."""

import heapq
import re
import threading

from msgspec import Struct

from stream_xml.labelling.retained import Census, Turn
from stream_xml.labels.changes import find
from stream_xml.labels.tree import ROOT

_SPACES = re.compile(r"[\s_>-]+")


class Node(Struct):
    label: str
    path: tuple[str, ...]
    description: str
    children: int
    documents: int  # that name it, or a label below it


class Nodes(Struct):
    nodes: list[Node]
    total: int  # of which these are the first


class Browsing:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._indexing = turn, threading.Lock()
        self._index: tuple[object, list[str], list[str]] = (None, [], [])  # by node: its name, and its path

    def children(self, branch: str | None, count: int) -> Nodes:
        with self._turn() as learner:
            taxonomy = learner.model.taxonomy
            nodes = [*taxonomy.children(ROOT if branch is None else find(taxonomy, branch))]
        return self._described(heapq.nsmallest(count, nodes, self._indexed()[0].__getitem__), len(nodes))

    def matching(self, query: str, count: int) -> Nodes:
        """Each word must be in the label's path or description. The closest names come first."""
        (names, texts), wanted = self._indexed(), _plain(query)
        nodes: range | list[int] = range(1, len(texts))
        for word in wanted.split():
            nodes = [node for node in nodes if word in texts[node]]

        def distance(node: int) -> tuple[bool, bool, bool, int]:
            name = names[node]
            return not name.startswith(wanted), f" {wanted}" not in f" {name}", wanted not in name, len(name)

        return self._described(heapq.nsmallest(count, nodes, distance), len(nodes))

    def _indexed(self) -> tuple[list[str], list[str]]:
        with self._indexing:  # each letter that is typed brings a search, and one of them does the work
            with self._turn() as learner:
                taxonomy, (stamp, names, texts) = learner.model.taxonomy, self._index
                size, own = len(taxonomy), (taxonomy, tuple(learner.change_log))
            names, texts = (names[:size], texts[:size]) if stamp == own else ([], [])
            for node in range(len(names), size):  # a node's name and parent can be read outside a turn
                names.append(_plain(taxonomy.name(node)))
                texts.append(_plain(" ".join([*taxonomy.path(node), taxonomy.description(node)])))
            self._index = own, names, texts
            return names, texts

    def _described(self, nodes: list[int], total: int) -> Nodes:
        with self._turn() as learner:
            taxonomy, examples = learner.model.taxonomy, Census.of(learner).examples
            described = [
                Node(
                    taxonomy.label(node),
                    taxonomy.path(node),
                    taxonomy.description(node),
                    len(taxonomy.children(node)),
                    int(examples[[*taxonomy.walk(node)]].sum()),
                )
                for node in nodes
                if node < len(taxonomy)
            ]
        return Nodes(described, total)


def _plain(text: str) -> str:
    return _SPACES.sub(" ", text.casefold()).strip()
