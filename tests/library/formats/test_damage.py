"""A snapshot may pass its checksums and still be wrong. Kernels check no index, so loading must."""

from random import Random

import numpy as np
import pytest

from tests.library.formats.damage import cases, is_refused, snapshots_of
from tests.library.formats.make import TASKS


def last_document(parts):
    return max(name for name in parts if name.startswith("documents/")), "documents", -2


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
        (("drift", "quality", "episode"), lambda _: [1, 2**40]),
        (("drift", "references", 0, "weights"), lambda weights: weights + 1),
        (("retained", "serial"), lambda _: 1),
    ],
    ids=lambda value: ".".join(map(str, value)) if isinstance(value, tuple) else "",
)
def test_what_a_kernel_trusts_is_checked(place, damage):
    assert is_refused(snapshots_of("single")[0], place, damage)


@pytest.mark.parametrize(
    ("place", "value"),
    [((2, 0, 0), [4001]), ((2, 0, 0), []), ((3,), [-3]), ((6,), [1000, 0.5]), ((1, "id"), 1)],
    ids=["an answer", "an empty answer", "what is known", "the leaf that was served", "a second id"],
)
def test_so_is_a_retained_document(place, value):
    parts = snapshots_of("single")[0]
    assert is_refused(parts, (*last_document(parts), *place), lambda _: value)


@pytest.mark.parametrize("kind", TASKS)
def test_a_whole_snapshot_is_not_refused(kind):
    assert not is_refused(snapshots_of(kind)[-1], ("retained", "serial"), lambda serial: serial)
