"""The fuzzer is run by hand. Its targets must still fit the code."""

from random import Random

import pytest

from fuzz.targets import TARGETS
from fuzz.values import with_odd_value


@pytest.mark.parametrize("name", sorted(TARGETS.keys() - {"stretched"}))
def test_a_target_finds_no_fault_in_its_seeds_or_with_odd_values_in_them(name):
    target, random = TARGETS[name], Random(0)
    seeds = target.seeds()
    assert seeds
    for seed in seeds:
        for data in filter(None, [seed, *(with_odd_value(seed, random) for _ in range(10))]):
            target.run(data)
