"""An estimator puts its work off. That must not show, whatever happens between two calls."""

import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from stream_xml import Classifier, MultiLabelClassifier, StreamXmlError
from stream_xml.estimators.interrupts import uninterrupted
from stream_xml.snapshots import Store
from stream_xml.tasks.classification.trainer import ClassificationTrainer

QUESTIONS = [f"word{number}" for number in range(7)]


def teach(model, numbers):
    for number in numbers:
        model.learn_one(f"word{number % 7} other{number % 11}", f"label{number % 7}")
    return model


def answers(model):
    return pickle.loads(pickle.dumps(model)).predict_proba_many(QUESTIONS)


def test_one_thread_may_predict_while_another_learns():
    model = Classifier()
    with ThreadPoolExecutor(1) as other:
        learning = other.submit(teach, model, range(5000))
        while not learning.done():
            model.predict_one("word1")
    assert answers(learning.result()) == answers(teach(Classifier(), range(5000)))


def interrupt_each_step(monkeypatch, times, stop=signal.SIGINT):
    run = ClassificationTrainer.run

    def interrupted(*arguments):
        result = run(*arguments)
        for _ in range(times):
            signal.raise_signal(stop)
        return result

    monkeypatch.setattr(ClassificationTrainer, "run", interrupted)


def test_after_ctrl_c_it_goes_on_and_has_lost_nothing(monkeypatch):
    model = teach(Classifier(), range(100))
    interrupt_each_step(monkeypatch, times=1)
    with pytest.raises(KeyboardInterrupt):
        model.predict_one("word1")
    monkeypatch.undo()
    assert answers(teach(model, range(100, 700))) == answers(teach(Classifier(), range(700)))


def test_a_second_ctrl_c_stops_it_at_once_and_the_torn_model_is_refused(monkeypatch):
    model = teach(Classifier(), range(100))
    interrupt_each_step(monkeypatch, times=2)
    with pytest.raises(KeyboardInterrupt):
        model.predict_one("word1")
    monkeypatch.undo()
    for use in (lambda: teach(model, [1]), lambda: model.predict_one("a"), lambda: pickle.dumps(model)):
        with pytest.raises(StreamXmlError, match="in the middle of a step"):
            use()


@pytest.fixture
def handle():
    earlier = {}
    yield lambda stop, handler: earlier.setdefault(stop, signal.signal(stop, handler))
    for stop, handler in earlier.items():
        signal.signal(stop, handler)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_handler_may_save_the_model(monkeypatch, handle, stop):
    model, saved = teach(Classifier(), range(100)), []
    handle(stop, lambda *_: saved.append(pickle.dumps(model)))
    interrupt_each_step(monkeypatch, times=1, stop=stop)
    model.predict_one("word1")
    monkeypatch.undo()
    assert answers(pickle.loads(saved[0])) == answers(teach(Classifier(), range(100)))


def test_a_handler_may_save_where_a_save_was_under_way(monkeypatch, handle, tmp_path):
    model = teach(Classifier(), range(100))
    handle(signal.SIGTERM, lambda *_: model.save(tmp_path))
    interrupt_each_step(monkeypatch, times=1, stop=signal.SIGTERM)
    model.save(tmp_path)
    assert Store(tmp_path).load().version == "000002"


def test_a_held_signal_comes_though_the_work_fails(handle):
    came = []
    handle(signal.SIGTERM, lambda stop, _: came.append(stop))
    with suppress(ValueError), uninterrupted():
        signal.raise_signal(signal.SIGTERM)
        assert not came
        raise ValueError
    assert came == [signal.SIGTERM]


def test_the_handler_of_another_signal_cannot_save_half_a_step(monkeypatch, handle):
    model = teach(Classifier(), range(100))
    handle(signal.SIGUSR1, lambda *_: pickle.dumps(model))
    interrupt_each_step(monkeypatch, times=1, stop=signal.SIGUSR1)
    for _ in range(2):
        with pytest.raises(StreamXmlError, match="in the middle of a step"):
            model.predict_one("word1")
        monkeypatch.undo()


def test_a_batch_among_many_labels_makes_no_table_of_them_all():
    model, texts = MultiLabelClassifier([f"label{number}" for number in range(20_000)]), ["word"] * 500
    teach(model, range(10)).predict_many(texts[:1])
    tracemalloc.start()
    model.predict_many(texts)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500 * 20_000 * 4


def test_a_clone_with_its_attributes_has_learned_the_same():
    model = teach(Classifier(), range(50))
    assert answers(model.clone(include_attributes=True)) == answers(model)


def test_labels_keep_their_type_though_a_prediction_came_before_them():
    model = MultiLabelClassifier(prior={0: 0.5, 1: 0.5})
    for text, label in [("hot", 0), ("cold", 1)] * 10:
        model.predict_one(text)
        model.learn_one(text, [label], complete=True)
    assert model.predict_one("hot") == {0: True, 1: False}


@pytest.mark.parametrize("name", ["replay", "seed"])
def test_a_count_is_a_whole_number(name):
    assert answers(teach(Classifier(**{name: np.int64(3)}), range(20)))
    for value in (False, 4.0):
        with pytest.raises(StreamXmlError, match=f"{name} must be a whole number"):
            Classifier(**{name: value})
