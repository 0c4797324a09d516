import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from stream_xml.errors import FileError, StreamXmlError
from stream_xml_consumers.workers.pool import Pool
from tests.consumers.rig import ROOT, until
from tests.consumers.workers.work import Counted, die_once, leave_a_file, refuse


def test_each_process_gets_a_function_once_and_outlives_its_errors(tmp_path):
    with Pool(2) as pool:
        numbers, processes = zip(*pool.map(Counted(tmp_path / "notes"), range(6)), strict=True)
        with pytest.raises(FileError, match="line 3 is bad"):
            pool.submit(refuse, "abc").result()
        assert pool.submit(os.getpid).result() in processes
    assert numbers == tuple(range(6))
    assert (tmp_path / "notes").read_text().count("received") == len(set(processes)) == 2


def test_a_process_that_dies_costs_only_its_task(tmp_path):
    with Pool(2) as pool:
        assert list(pool.map(partial(die_once, tmp_path / "notes"), range(5))) == [0, 1, 4, 9, 16]
        with pytest.raises(StreamXmlError, match="3 processes died on one task"):
            pool.submit(os._exit, 1).result()
    assert sorted((tmp_path / "notes").read_text().split()) == [*"012234"]


def test_leaving_ends_a_task_that_is_under_way_and_removes_its_temporary_files():
    with Pool(1) as pool:
        assert (file := pool.submit(leave_a_file).result()).exists()
        process, _ = pool.submit(os.getpid).result(), pool.submit(time.sleep, 3600)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
    assert not file.exists()


def test_a_command_that_is_killed_leaves_no_temporary_files():
    script = """
import os
from stream_xml_consumers.workers.pool import Pool
from tests.consumers.workers.work import leave_a_file
pool = Pool(1)
print(pool.submit(leave_a_file).result(), end="", flush=True)
os._exit(0)
"""
    file = Path(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True))
    until(lambda: not file.exists())
