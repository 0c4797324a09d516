import threading
import weakref

import numpy as np
import pytest

from stream_xml.scorers.threads import cores, map_shards


def test_shards_within_shards_keep_their_order_and_share_the_threads():
    used = set()

    def product(row, column):
        used.add(threading.get_ident())
        return row * column

    table = map_shards(lambda row: map_shards(lambda column: product(row, column), range(9), 2), range(7), 2)
    assert table == [[row * column for column in range(9)] for row in range(7)]
    assert len(used) <= 2


def test_a_thread_with_nothing_left_takes_up_the_inner_shards_of_another():
    both = threading.Barrier(2, timeout=60)
    met = map_shards(lambda count: map_shards(lambda _: both.wait(), range(count), 2), [0, 2], 2)
    assert sorted(met[1]) == [0, 1]


def test_finished_inner_shards_keep_no_array_alive_while_every_thread_is_busy():
    both = threading.Barrier(2, timeout=60)

    def is_freed(_):
        both.wait()
        array = np.zeros(3)
        reference = weakref.ref(array)
        map_shards(array.__getitem__, range(3), 2)
        del array
        freed = reference() is None
        both.wait()
        return freed

    assert map_shards(is_freed, range(2), 2) == [True, True]


def test_an_inner_failure_comes_out():
    with pytest.raises(ZeroDivisionError):
        map_shards(lambda row: map_shards(lambda column: row / column, [2, 1, 0], 2), [1, 2, 3], 2)


@pytest.mark.parametrize(("value", "threads"), [("2", 2), ("64", 3), ("", 3), ("auto", 3), ("0", 3)])
def test_numbas_variable_limits_the_threads_if_it_is_a_count(monkeypatch, value, threads):
    monkeypatch.setattr("stream_xml.scorers.threads.usable_cores", lambda: 3)
    monkeypatch.setenv("NUMBA_NUM_THREADS", value)
    assert cores() == threads
