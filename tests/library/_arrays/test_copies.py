import numpy as np
import pytest

from stream_xml._arrays import copies


@pytest.fixture(autouse=True)
def keeping(monkeypatch):
    monkeypatch.setattr(copies, "_spare", None)
    copies.keep_memory_of_copies()


def test_a_copy_that_was_let_go_lends_its_memory_to_the_next():
    address = copies.copied(np.ones((100_000, 3), np.float32)).ctypes.data
    longer = np.arange(330_000, dtype=np.int32).reshape(-1, 3)
    copy = copies.copied(longer)
    assert copy.ctypes.data == address
    np.testing.assert_array_equal(copy, longer, strict=True)


def test_a_view_keeps_its_copy_from_being_overwritten():
    view = copies.copied(np.ones(300_000))[5:].view(np.int64).data
    before = bytes(view)
    copies.copied(np.zeros(300_000))
    assert bytes(view) == before
