"""stream-xml's routes."""

import time
from collections.abc import Sequence
from functools import partial
from shutil import rmtree
from typing import Any

from benchmarks.running import Model
from benchmarks.speed.route import TOP, Labels, Route, Setting
from stream_xml import Classifier, MultiLabelClassifier
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings

BATCH = 1000  # as in `train`


class Batches(Route):
    """The library's calls behind `train --replay 0 --scorer linear` and `predict`, on texts in memory."""

    replay = 0

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        task: Any = "multi" if setting.is_multi else "single"
        self.learner = Learner(Settings(task=task, replay=self.replay, scorer="linear", seed=setting.seed))
        self.learner.warm_up()

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        is_multi = self.setting.is_multi
        for first in range(0, len(texts), BATCH):
            pairs = zip(texts[first : first + BATCH], labels[first : first + BATCH], strict=True)
            events = [Event(text=text, labels=own, complete=is_multi and bool(own)) for text, own in pairs]
            self.learner.process(events)

    def predict(self, texts: Sequence[str]) -> Any:
        predictions, request = [], Request(top_k=TOP)
        for first in range(0, len(texts), BATCH):
            events = [Event(text=text) for text in texts[first : first + BATCH]]
            predictions += self.learner.model.predict(events, request)
        return predictions

    def firsts(self, predictions: Any) -> list[str | None]:
        return [prediction.labels[0].label for prediction in predictions]


class Default(Batches):
    replay = Settings().replay


class Commands(Route):
    """`train` and `predict` with their defaults. Files, the rebuild, saving and loading are all timed."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.flags = ["--task", "multi", "--complete"] if setting.is_multi else ["--task", "single"]
        self.model = Model()
        with Model() as spare:  # imports the library, and loads the kernels
            spare.train(({"text": word, "labels": word} for word in ("hot", "cold") * 200), *self.flags)
            spare.predict([{"text": "hot"}])

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        events = ({"text": text, "labels": own} for text, own in zip(texts, labels, strict=True))
        self.model.train(events, *self.flags, "--seed", self.setting.seed)

    def predict(self, texts: Sequence[str]) -> Any:
        return self.model.predict({"text": text} for text in texts)

    def firsts(self, predictions: Any) -> list[str | None]:
        with self.model:
            return [prediction["labels"][0]["label"] for prediction in predictions]


class Train(Commands):
    """`train --replay 0 --scorer linear` on JSON lines. Writing the file is timed, as it is for the peer."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.flags += ["--replay", "0", "--scorer", "linear"]

    def fixed_cost(self, texts: Sequence[str], labels: Sequence[Labels]) -> tuple[int, float]:
        count, start = len(texts) // 10, time.process_time()
        self.learn(texts[:count], labels[:count])
        seconds = time.process_time() - start
        rmtree(self.model.store)
        return count, seconds


class Calls(Route):
    """`learn_one` and `predict_one`."""

    in_turns = False

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        kind = MultiLabelClassifier if setting.is_multi else Classifier
        spare, self.model = kind(), kind(replay=0)
        for word in ("hot", "cold") * 1300:  # loads the kernels
            spare.learn_one(word, word)
            spare.predict_one(word)

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        learn_one = (
            partial(self.model.learn_one, complete=True) if self.setting.is_multi else self.model.learn_one
        )
        for text, own in zip(texts, labels, strict=True):
            if self.in_turns:
                self.model.predict_one(text)
            learn_one(text, own)
        self.model.predict_one("")  # nothing is left to learn after it

    def predict(self, texts: Sequence[str]) -> Any:
        self._texts = texts
        return list(map(self.model.predict_one, texts))

    def firsts(self, predictions: Any) -> list[str | None]:
        if not self.setting.is_multi:
            return list(predictions)
        return [max(scores, key=scores.get) for scores in self.model.predict_proba_many(self._texts)]


class Turns(Calls):
    """Predicts each document before it learns from it, as river's evaluation does."""

    in_turns = True
