import sys

import pytest

from stream_xml.errors import UsageError
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings
from stream_xml_consumers.workers.process import ProcessRebuilder
from tests.consumers.rig import PATIENCE
from tests.library.rebuild.streams import stream


@pytest.fixture(scope="module")
def learner():
    made = Learner(Settings(replay=0))
    made.process(stream(600))
    return made


def test_another_process_builds_what_this_one_would(learner):
    rebuilt = ProcessRebuilder(1, 0).start(learner.rebuild_input()).result(5 * PATIENCE)
    assert rebuilt.report == learner.rebuild(1).report
    assert list(rebuilt.blend.scorers) == ["refit"]


def test_a_process_that_is_killed_is_a_failure(learner):
    rebuilder = ProcessRebuilder(1, 0)
    result = rebuilder.start(learner.rebuild_input())
    rebuilder.cancel()
    assert "was killed" in str(result.exception(PATIENCE))


@pytest.mark.skipif(sys.platform != "linux", reason="The limit needs Linux.")
def test_a_process_that_runs_out_of_memory_says_so(learner):
    assert "ran out of memory" in str(
        ProcessRebuilder(1, 20).start(learner.rebuild_input()).exception(PATIENCE)
    )


def test_a_cluster_without_its_extra_is_refused_at_the_start(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match=r"\[cluster\]"):
        ProcessRebuilder(1, 0, "tcp://127.0.0.1:8786")
