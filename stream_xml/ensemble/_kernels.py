"""Puts several rankings of a document side by side, and reranks its candidates."""

import numpy as np

from stream_xml._arrays.csr import SparseRows
from stream_xml._arrays.types import Floats, Ints
from stream_xml._jit.compiler import tight_kernel
from stream_xml._jit.intrinsics import fast_log
from stream_xml.labels.tree import ROOT, Tree

LEAST = np.float32(1e-6)
_SILENCE = np.float32(0.004)  # the most that is made of a leaf which a member had room for, and left out


@tight_kernel
def align_rankings(
    leaves: Ints, chances: Floats, tree: Tree, single: bool, places: Ints, candidates: Ints, scores: Floats
) -> None:
    """From `leaves` and `chances`, by member, row and rank, to each row's candidates and their `scores`.

    A score is the logarithm of a member's chance, or with several labels its logit. Place 0 stands for all
    the leaves that no member lists. `places`, by node, is scratch. It and the results come filled with 0.
    """
    members, rows, width = leaves.shape
    one = np.float32(1)
    for row in range(rows):
        count = 1
        for member in range(members):
            for leaf in leaves[member, row]:
                if ROOT < leaf < len(places) and not places[leaf] and tree.leaves[tree.first[leaf]] == leaf:
                    places[leaf], candidates[row, count] = count, leaf
                    count += 1
        for member in range(members):
            rest, last, out = one, one, scores[member, row]
            for rank in range(width):
                leaf, chance = leaves[member, row, rank], chances[member, row, rank]
                if ROOT < leaf < len(places) and places[leaf]:
                    out[places[leaf]], rest, last = max(chance, LEAST), rest - chance, chance
            if not chances[member, row, width - 1]:
                last = min(last, _SILENCE)
            unlisted = np.float32(0.5) * (min(last, rest) if single else last)
            out[0] = max(rest, LEAST)
            for place in range(count):
                chance = out[place] or max(unlisted, LEAST)
                out[place] = fast_log(chance if single else chance / max(one - chance, LEAST))
        for place in range(count):
            places[candidates[row, place]] = 0


@tight_kernel
def find_places(candidates: Ints, leaves: Ints, out: Ints) -> None:
    """Where each of a row's leaves first stands among its candidates, or 0."""
    for row in range(len(leaves)):
        for rank in range(leaves.shape[1]):
            place, leaf = 0, leaves[row, rank]
            while place < candidates.shape[1] and candidates[row, place] != leaf:
                place += 1
            out[row, rank] = place % candidates.shape[1]


@tight_kernel
def weigh_company(
    together: SparseRows, counts: Floats, leaves: Ints, chances: Floats, places: Ints, out: Floats
) -> None:
    """How much a row's other candidates speak for each, by the share of their examples that have it too.

    `out`, by row and candidate, gets the sum and the largest of those shares, each times the other's chance.
    Then come the same two for the shares of its own examples. It and `places`, by node, come filled with 0.
    """
    one = np.float32(1)
    for row in range(len(leaves)):
        for place in range(leaves.shape[1]):
            places[leaves[row, place]] = (place + 1) * (leaves[row, place] != ROOT)
        for place in range(leaves.shape[1]):
            other = leaves[row, place]
            for entry in range(together.starts[other], together.starts[other + 1]):
                found = places[together.columns[entry]]
                if found:
                    both, own = chances[row, place] * together.values[entry], out[row, found - 1]
                    given, giving = (
                        both / (counts[other] + one),
                        both / (counts[together.columns[entry]] + one),
                    )
                    own[0], own[1] = own[0] + given, max(own[1], given)
                    own[2], own[3] = own[2] + giving, max(own[3], giving)
        for leaf in leaves[row]:
            places[leaf] = 0


@tight_kernel
def run_network(inputs: Floats, hidden: Floats, output: Floats, units: Floats, out: Floats) -> None:
    """out = max(inputs @ hidden, 0) @ output. Unlike BLAS, it rounds a row the same in any batch."""
    for row in range(len(inputs)):
        for unit in range(len(units)):
            units[unit] = 0
        for feature in range(inputs.shape[1]):
            value = inputs[row, feature]
            for unit in range(len(units)):
                units[unit] += value * hidden[feature, unit]
        total = np.float32(0)
        for unit in range(len(units)):
            total += max(units[unit], np.float32(0)) * output[unit]
        out[row] = total
