"""Fits the reranker's networks side by side, by Adam on the likelihood of the held-out labels."""

import numpy as np

from stream_xml._arrays.types import Bools, Floats, Longs
from stream_xml.ensemble.reranker import FOLDS, Network, Pairs, corrected
from stream_xml.labels.tree import ROOT

_UNITS = 32  # of each network
_EPOCHS = 8
_BATCH = 24  # documents
_RATE, _DECAY = 0.01, 5e-5


def fit_network(pairs: Pairs, yes: Bools, weights: Floats, folds: Longs, seed: int) -> Network:
    """`yes` and `weights` are by document and candidate. A network never sees the documents of its fold."""
    rng, real = np.random.default_rng(seed), pairs.inputs[pairs.leaves != ROOT]
    bounds, means, spreads = (
        np.array([real.min(axis=0), real.max(axis=0)]),
        real.mean(axis=0),
        real.std(axis=0),
    )
    means[0], spreads = 0, np.where(spreads > 1e-3, spreads, np.float32(1))  # the first input is constant
    inputs = (pairs.inputs.clip(*bounds) - means) / spreads
    features, seen = len(means), (np.arange(FOLDS)[:, None] != folds)[..., None]

    hidden = rng.standard_normal((FOLDS, features, _UNITS), np.float32) / np.float32(features**0.5)
    output = np.zeros((FOLDS, _UNITS, 1), np.float32)
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in (hidden, output)]
    count = len(inputs) // _BATCH + 1
    batches = [rows for _ in range(_EPOCHS) for rows in np.array_split(rng.permutation(len(inputs)), count)]
    for step, rows in enumerate(batches):
        own = inputs[rows].reshape(-1, features)
        units = np.maximum(own @ hidden, 0)
        chances = corrected(pairs.chances[rows], (units @ output).reshape(FOLDS, len(rows), -1), pairs.single)
        misses = ((chances - yes[rows]) * weights[rows] * seen[:, rows]).reshape(FOLDS, 1, -1) / len(own)
        gradients = (
            (own.T * misses) @ np.sign(units) * output.transpose(0, 2, 1),
            (misses @ units).transpose(0, 2, 1),
        )
        rate = _RATE * (1 - step / len(batches)) * (1 - 0.99 ** (step + 1)) ** 0.5
        for layer, gradient, (mean, square) in zip((hidden, output), gradients, moments, strict=True):
            gradient += _DECAY * layer
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-9)

    joined = np.hstack(list(hidden)) / spreads[:, None]
    joined[0] -= means @ joined
    return Network(bounds, joined, output.ravel() / np.float32(FOLDS))
