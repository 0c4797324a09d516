"""A snapshot may pass its checksums and still be wrong. Kernels check no index, so loading must."""

from random import Random

import numpy as np
import pytest

from tests.library.formats.damage import cases, is_refused, snapshots_of
from tests.library.formats.make import TASKS


def last(prefix, parts):
    return max(name for name in parts if name.startswith(prefix))


@pytest.mark.parametrize("kind", TASKS)
def test_damage_is_refused_or_does_no_harm(kind):
    found = cases(kind)
    chosen = Random(0).sample(sorted(found), 4 if kind == "many-labels" else 15)
    assert any([is_refused(*found[name]) for name in chosen])  # noqa: C419


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        (("model/online", "vocabulary.slots"), lambda slots: -slots),
        (("model/online", "cells"), lambda cells: cells[:-1]),
        (("model/online", "cells"), lambda cells: cells.astype(np.float16)),
        (("model/online", "biases"), lambda biases: biases * np.nan),
        (("model/online", "calibration.information"), lambda table: table[:, :2]),
        (("learner", "taxonomy", "former"), lambda _: {"old name": 1000}),
        (("learner", "taxonomy", "parents"), lambda parents: parents + 1),
        (("trainer", "counters"), lambda counters: -counters),
        (("trainer", "shares", "expected"), lambda shares: shares[:2]),
        (("trainer", "rows", "spans"), lambda spans: spans[:, ::-1]),
        (("trainer", "rows", "entries"), lambda entries: entries + 4000),
        (("trainer", "rows", "guessed_probabilities"), lambda chances: -chances),
        (("trainer", "rows", "published_leaves"), lambda leaves: leaves + 1000),
        (("drift", "quality", "episode"), lambda _: [1, 2**40]),
        (("drift", "references", 0, "weights"), lambda weights: weights + 1),
        (("documents", "serial"), lambda _: 1),
    ],
    ids=lambda value: ".".join(map(str, value)) if isinstance(value, tuple) else "",
)
def test_what_a_kernel_trusts_is_checked(place, damage):
    assert is_refused(snapshots_of("single")[0], place, damage)


@pytest.mark.parametrize(
    ("number", "prefix", "place", "value"),
    [
        pytest.param(2, "answers/", ("answers", -2, 1, 0, 0), [4001], id="an answer"),
        pytest.param(2, "answers/", ("answers", -2, 1, 0, 0), [], id="an empty answer"),
        pytest.param(2, "answers/", ("answers", -2, 0), 10**6, id="an answer about nothing"),
        pytest.param(2, "documents/", ("starts", -2), 1, id="a record"),
        pytest.param(2, "documents/", ("starts", -1), 1, id="the last record"),
        pytest.param(2, "documents/", ("serials", -1), 10**5, id="another segment's document"),
        pytest.param(1, "documents/", ("documents", -2, 2, 0, 0), [4001], id="an answer of format 1"),
        pytest.param(1, "documents/", ("documents", -2, 6), [1000, 0.5], id="what format 1 published"),
    ],
)
def test_so_is_a_retained_document(number, prefix, place, value):
    parts = snapshots_of("single", number)[0]
    assert is_refused(parts, (last(prefix, parts), *place), lambda _: value)


@pytest.mark.parametrize("kind", TASKS)
def test_a_whole_snapshot_is_not_refused(kind):
    assert not is_refused(snapshots_of(kind)[-1], ("documents", "serial"), lambda serial: serial)
