import tracemalloc

import msgspec
import numpy as np
import pytest

from stream_xml.errors import SnapshotError
from stream_xml.snapshots.packing import pack, unpack


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i4", "u8", "?"])
@pytest.mark.parametrize("filled", [0, 0.001, 0.3, 1])
@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (301, 211)])
def test_an_array_comes_back_the_same_and_writable(dtype, filled, shape):
    rng = np.random.default_rng(0)
    array = np.array(rng.uniform(1, 100, shape) * (rng.random(shape) < filled)).astype(dtype).T
    part = unpack(pack({"nested": {"array": array}, "listed": [{"array": array}]}))
    for back in part["nested"]["array"], part["listed"][0]["array"]:
        np.testing.assert_array_equal(back, array, strict=True)
        assert back.flags.writeable
        assert back.flags.c_contiguous


def test_packing_takes_little_more_room_than_its_result():
    part = {name: np.full(1 << 20, 0.1, np.float32) for name in "abc"}
    tracemalloc.start()
    size = len(pack(part))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.2 * size


def test_negative_zero_and_nan_keep_their_bits():
    array = np.zeros(10_000, np.float32)
    array[:2] = -0.0, np.nan
    assert unpack(pack({"a": array}))["a"].tobytes() == array.tobytes()


def test_zeros_take_almost_no_room():
    array = np.zeros(1 << 22, np.float32)
    array[::4096] = 1
    assert len(pack({"a": array})) < 16 * 1024


@pytest.mark.parametrize(
    ("array", "size"),
    [
        (np.arange(1, 70_001), 3),
        (np.arange(1, 10_001, dtype=">i4"), 2),
        (np.full(10_000, -1.5, np.float32), 2),
    ],
)
def test_bytes_that_are_zero_in_every_value_are_left_out(array, size):
    packed = pack({"a": array})
    assert len(packed) < size * len(array) + 100
    assert np.array_equal(unpack(packed)["a"], array)


def test_plain_values_come_back():
    part = {"a": None, "b": b"\x00", "c": [1, -2.5, "料理", True], "d": 2**64 - 1, "e": float("inf")}
    assert unpack(pack(part)) == part


def test_objects_are_never_stored():
    with pytest.raises(TypeError):
        pack({"a": np.array([object()])})


def test_a_part_that_is_cut_short_is_a_snapshot_error():
    with pytest.raises(SnapshotError):
        unpack(pack({"a": np.ones(9)})[:-3])


@pytest.mark.parametrize(
    "array",
    [
        ["<f4", [2**40], b"", ["|u1", [1], b"\0"]],
        ["<f4", [8], b"1234", ["|u1", [1], b"\3"]],
        ["<f4", [-1], b"1234"],
        ["<f4", [1], b"12", None, [3, 5]],
        ["<f4", [1], b"123", None, [2, 4]],
        ["(,)f4", [1], b"1234"],
        ["|O8", [1], b"12345678"],
    ],
)
def test_an_array_that_lies_about_itself_is_a_snapshot_error(array):
    with pytest.raises(SnapshotError):
        unpack(msgspec.msgpack.encode({"a": msgspec.msgpack.Ext(1, msgspec.msgpack.encode(array))}))
