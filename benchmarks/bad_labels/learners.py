"""stream-xml and its peers, behind the few calls that the cases need."""

import pickle
import re
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from stream_xml.documents.undoing import Undo
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.revising import relearn
from stream_xml.settings import Settings


class Example(NamedTuple):
    text: str
    labels: Sequence[str]
    source: str | None = None


class Online:
    """A learner with no guard against bad labels, and no way to undo them."""

    alerts = 0

    def __init__(self, task: str, labels: Sequence[str], seed: int) -> None:
        self.task, self.labels = task, labels

    def learn(self, examples: Sequence[Example]) -> None:
        raise NotImplementedError

    def tops(self, texts: Sequence[str]) -> list[str | None]:
        raise NotImplementedError

    def copy(self) -> Self:
        return pickle.loads(pickle.dumps(self))

    def guard(self, is_on: bool) -> None:
        pass

    def undo(self, source: str) -> None:
        pass


class StreamXml(Online):
    def __init__(self, task: str, labels: Sequence[str], seed: int) -> None:
        self._learner = Learner(Settings(task=task, seed=seed, scorer="linear"))

    def learn(self, examples: Sequence[Example]) -> None:
        complete = self._learner.model.settings.task == "multi" or None
        events = [
            Event(text=text, labels=list(labels), source=source, complete=complete)
            for text, labels, source in examples
        ]
        self.alerts += len(self._learner.process(events).quarantines)

    def tops(self, texts: Sequence[str]) -> list[str | None]:
        predictions = self._learner.model.predict([Event(text=text) for text in texts], Request(top_k=1))
        return [each.labels[0].label if each.labels else None for each in predictions]

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin._learner = Learner.from_parts(self._learner.to_parts())
        return twin

    def guard(self, is_on: bool) -> None:
        self._learner.reconfigure(replace(self._learner.model.settings, quarantine=is_on))

    def undo(self, source: str) -> None:
        answers = (answer for document in self._learner.documents() for answer in document.answers)
        relearn(self._learner, Undo({answer.arrival for answer in answers if answer.source == source}))


@cache
def _words(text: str) -> str:
    return " ".join(dict.fromkeys(re.findall(r"\w+", text.lower())))


class VowpalWabbit(Online):
    """One against all, or with several labels its label tree."""

    def __init__(self, task: str, labels: Sequence[str], seed: int) -> None:
        super().__init__(task, labels, seed)
        self._numbers = {label: str(number) for number, label in enumerate(labels, task == "single")}
        self._names = {int(number): label for label, number in self._numbers.items()}
        self._start(
            f"-b 22 --oaa {len(labels)}" if task == "single" else f"-b 22 --plt {len(labels)} --kary_tree 16"
        )

    def _start(self, flags: str) -> None:
        from vowpalwabbit import Workspace

        ranking = " --top_k 1" * (self.task == "multi")
        self._model = Workspace(f"--quiet --loss_function logistic {flags}{ranking}")

    def learn(self, examples: Sequence[Example]) -> None:
        for text, labels, _ in examples:
            self._model.learn(f"{','.join(map(self._numbers.get, labels))} | {_words(text)}")

    def tops(self, texts: Sequence[str]) -> list[str | None]:
        found = (self._model.predict(f"| {_words(text)}") for text in texts)
        return [self._names.get(each if self.task == "single" else each[0]) for each in found]

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        with tempfile.TemporaryDirectory() as folder:
            self._model.save(file := str(Path(folder, "model")))
            twin._start(f"-i {file}")
        return twin


class River(Online):
    """Multinomial naive Bayes, which learns each of a document's labels in turn."""

    def __init__(self, task: str, labels: Sequence[str], seed: int) -> None:
        from river.naive_bayes import MultinomialNB

        self._model = MultinomialNB(alpha=0.1)

    def learn(self, examples: Sequence[Example]) -> None:
        for text, labels, _ in examples:
            for label in labels:
                self._model.learn_one(dict.fromkeys(_words(text).split(), 1), label)

    def tops(self, texts: Sequence[str]) -> list[str | None]:
        """By river's formula from river's counts, but for all texts at once: its own calls take minutes."""
        model, (words, bags) = self._model, _bags(tuple(texts))
        columns = {label: column for column, label in enumerate(model.class_counts)}
        cells = [
            (count, row, columns[label])
            for row, word in enumerate(words)
            for label, count in model.feature_counts.get(word, {}).items()
        ]
        counts, *places = np.array(cells).T
        gains = sparse.csr_array((np.log1p(counts / model.alpha), places), (len(words), len(columns)))
        totals = np.array([model.class_totals[label] for label in columns])
        of_unseen = np.log(model.alpha / (totals + model.alpha * model.n_terms))
        scores = (bags @ gains).toarray() + np.outer(bags.sum(axis=1), of_unseen)
        scores += np.log(list(model.class_counts.values()))
        own = model.joint_log_likelihood(dict.fromkeys(_words(texts[0]).split(), 1))
        assert np.isclose(scores[0].max() - np.log(model.class_counts.total()), max(own.values()))
        return list(map(list(columns).__getitem__, scores.argmax(axis=1)))


@cache
def _bags(texts: tuple[str, ...]) -> tuple[Sequence[str], sparse.csr_array]:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=lambda text: _words(text).split())
    bags = sparse.csr_array(counter.fit_transform(texts))
    return list(counter.get_feature_names_out()), bags


LEARNERS: dict[str, type[Online]] = {"stream-xml": StreamXml, "Vowpal Wabbit": VowpalWabbit, "river": River}
