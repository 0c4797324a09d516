"""Compares documents with names, and fits a logistic model to the matches."""

import numpy as np

from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.types import Floats, Ints, Longs
from stream_xml._jit.compiler import tight_kernel

_LONGEST = 2000  # words of a text, among which a name's are sought


@tight_kernel
def compare(rows: SparseRows, names: SparseRows, candidates: Ints, zeros: Floats, out: Floats) -> None:
    """By row and candidate: the share of the name's squares that the row has, and their product.

    `zeros` is scratch, by column.
    """
    for row in range(len(candidates)):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            zeros[rows.columns[entry]] = rows.values[entry]
        for place in range(candidates.shape[1]):
            name, share, product = candidates[row, place], np.float32(0), np.float32(0)
            for entry in range(names.starts[name], names.starts[name + 1]):
                own, value = zeros[names.columns[entry]], names.values[entry]
                share += value * value * (own != 0)
                product += value * own
            out[row, place, 0], out[row, place, 1] = share, product
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            zeros[rows.columns[entry]] = 0


@tight_kernel
def find_runs(texts: Lists, names: Lists, rows: Longs, candidates: Ints, out: Ints) -> None:
    """For each pair of a text and a name, the longest run of words that they share.

    `out` comes filled with 0. Its rows get the run's length, where the text has it first and last, and
    whether it ends the name.
    """
    for pair in range(len(rows)):
        text = texts.items[texts.starts[rows[pair]] : texts.starts[rows[pair] + 1]][:_LONGEST]
        name = names.items[names.starts[candidates[pair]] : names.starts[candidates[pair] + 1]]
        for start in range(len(text)):
            for word in range(len(name)):
                size, most = 0, min(len(text) - start, len(name) - word)
                while size < most and text[start + size] == name[word + size]:
                    size += 1
                if size > out[0, pair]:
                    out[0, pair], out[1, pair], out[3, pair] = size, start, word + size == len(name)
                if size and size == out[0, pair]:
                    out[2, pair] = start


@tight_kernel
def descend(
    columns: Ints, values: Floats, truths: Floats, costs: Floats, weights: Floats, squares: Floats
) -> None:
    """A pass of AdaGrad on the logistic loss. `columns` and `values` are by feature and example."""
    for example in range(len(truths)):
        score = np.float32(0)
        for feature in range(len(columns)):
            score += weights[columns[feature, example]] * values[feature, example]
        miss = costs[example] * (np.float32(1) / (np.float32(1) + np.exp(-score)) - truths[example])
        for feature in range(len(columns)):
            column, gradient = columns[feature, example], miss * values[feature, example]
            squares[column] += gradient * gradient
            weights[column] -= np.float32(0.5) * gradient / np.sqrt(squares[column])
