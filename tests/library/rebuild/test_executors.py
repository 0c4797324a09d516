import pickle
from concurrent.futures import Executor, Future

import pytest

from stream_xml.executors import using
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings
from tests.library.rebuild.streams import stream


class Copying(Executor):
    """A task shares nothing with its caller, as in another process."""

    def __init__(self):
        self.ran = set()

    def submit(self, work, /, *arguments):
        self.ran.add(work.func.__name__)
        work, arguments = pickle.loads(pickle.dumps((work, arguments)))
        future = Future()
        with using(None):
            future.set_result(pickle.loads(pickle.dumps(work(*arguments))))
        return future


@pytest.mark.parametrize(("scorer", "task"), [("fastxml", "_grow_and_fill"), ("refit", "_fit_block")])
def test_a_rebuild_on_an_executor_equals_the_local_one(scorer, task):
    def predictions(executor):
        learner = Learner(Settings(replay=0, scorer=scorer))
        learner.process(stream(400))
        with using(executor):
            learner.adopt(learner.rebuild(2, cross_fits=False))
        return learner.model.predict(stream(100, seed=1))

    executor = Copying()
    assert predictions(executor) == predictions(None)
    assert executor.ran >= {"_documents_in", task}
