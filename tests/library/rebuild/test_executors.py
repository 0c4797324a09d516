import pickle
from concurrent.futures import Executor, Future
from itertools import product

import pytest

from stream_xml.executors import using
from stream_xml.learner.learner import Learner
from stream_xml.scorers.registry import REBUILT
from stream_xml.settings import Settings
from tests.library.rebuild.streams import stream

WHOLE = [name for name, kind in REBUILT.items() if not kind.has_tasks]


class Copying(Executor):
    """A task shares nothing with its caller, as in another process."""

    def __init__(self):
        self.ran = set()

    def submit(self, work, /, *arguments):
        self.ran.add(work.func.__name__)
        work, arguments = pickle.loads(pickle.dumps((work, arguments), 5))
        future = Future()
        with using(None):
            future.set_result(pickle.loads(pickle.dumps(work(*arguments))))
        return future


@pytest.mark.parametrize(
    ("scorer", "task"),
    [
        ("fastxml", "_grow_and_fill"),
        ("refit", "_fit_block"),
        ("dismec", "_fit_shard"),
        *product(WHOLE, ["_build"]),
    ],
)
def test_a_rebuild_on_an_executor_equals_the_local_one(scorer, task):
    def predictions(executor):
        learner = Learner(Settings(replay=0, scorer=scorer))
        learner.process(stream(400))
        with using(executor):
            learner.adopt(learner.rebuild(2, cross_fits=False))
        return learner.model.predict(stream(100, seed=1))

    executor = Copying()
    assert predictions(executor) == predictions(None)
    assert executor.ran >= {"_names_in", "_documents_in", task}
