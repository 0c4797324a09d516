"""A rebuild after a backfill or an incident."""

import numpy as np
import pytest
from msgspec.structs import replace

from stream_xml.rebuild.bursts import burst_weights
from stream_xml.rebuild.holdout import Holdout
from stream_xml.scorers.corpus import named_leaves
from tests.library.rebuild.streams import TOPICS, rebuilt, stream

USUAL = np.random.default_rng(0).choice(np.arange(1, 7, dtype=np.int32), 3000, p=[0.5, *[0.1] * 5])


def weights_of(leaves):
    return burst_weights(np.arange(len(leaves)), leaves, len(leaves))


@pytest.mark.parametrize("leaves", [USUAL, np.sort(USUAL), USUAL[:0]], ids=["mixed", "sorted", "empty"])
def test_without_a_burst_every_document_keeps_its_weight(leaves):
    assert (weights_of(leaves) == 1).all()


@pytest.mark.parametrize(("leaf", "place"), [(2, 3000), (2, 1000), (7, 3000)])
def test_a_burst_weighs_as_an_average_leaf_does(leaf, place):
    leaves = np.insert(USUAL, place, [leaf] * 1300)
    weights = weights_of(leaves)
    assert 500 < weights[leaves == leaf].sum() < 800
    assert (weights[leaves != leaf] == 1).all()


@pytest.mark.parametrize("task", ["single", "multi"])
def test_the_scorers_are_judged_on_all_labels_and_have_seen_the_new_one(task):
    flood = [replace(each, labels=["new"]) for each in stream(4000, seed=1) if each.labels == TOPICS[:1]]
    usual = [each for each in stream(1200) if each.labels != TOPICS[:1]]
    corpus = rebuilt(usual + flood, task=task, quarantine=False).rebuild_input().read(1)[0].corpus
    owners, leaves = named_leaves(corpus)
    held = leaves[np.isin(owners, Holdout.of(corpus, np.ones(len(owners), np.bool_)).rows)]
    assert len(set(held)) == len(TOPICS)
    assert 0 < (held == leaves[-1]).sum() < len(held) / 10
