"""The peers' routes. Each reads single words, with settings chosen for speed."""

import os
import string
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from napkinxc.models import PLT
from omikuji import Model
from river import feature_extraction, linear_model
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from vowpalwabbit import Workspace

from benchmarks.speed.route import TOP, Labels, Route, Setting

BATCH = 1000
_BREAKS = (string.punctuation.replace("_", "") + string.whitespace).encode()
_FOLDED = bytes.maketrans(
    string.ascii_uppercase.encode() + _BREAKS, string.ascii_lowercase.encode() + b" " * len(_BREAKS)
)


def words(text: str) -> str:
    """Lower case, with spaces for punctuation. Several times faster than a regular expression."""
    return text.encode().translate(_FOLDED).decode()


def distinct_words(text: str) -> str:
    """Vowpal Wabbit learns faster and better without the repeats."""
    return " ".join(dict.fromkeys(words(text).split()))


class VowpalWabbit(Route):
    """One against all, by a Python call for each document. With one label, it ranks only the best."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.model = self._start(*self._reduction())

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        for line in self._examples(texts, labels):
            self.model.learn(line)

    def predict(self, texts: Sequence[str]) -> Any:
        return [self.model.predict(f"| {distinct_words(text)}") for text in texts]

    def firsts(self, predictions: Any) -> list[str | None]:
        if self.setting.is_multi:
            names = dict(enumerate(self.setting.labels))  # the tree has spare leaves
            return [names.get(ranked[0]) for ranked in predictions]
        return [self.setting.labels[number - 1] for number in predictions]

    def _reduction(self) -> list[str]:
        """With several labels its label tree, which is faster there than one against all."""
        count = str(len(self.numbers))
        tree = ["--plt", count, "--kary_tree", "16", "--top_k", str(TOP)]
        return [*(tree if self.setting.is_multi else ["--oaa", count]), "-b", "22"]

    def _start(self, *flags: str) -> Any:
        return Workspace(arg_list=["--quiet", "--loss_function", "logistic", *flags])

    def _examples(self, texts: Sequence[str], labels: Sequence[Labels]) -> Iterator[str]:
        written = {label: str(number + (not self.setting.is_multi)) for label, number in self.numbers.items()}
        for text, own in zip(texts, labels, strict=True):
            yield f"{','.join(map(written.__getitem__, own))} | {distinct_words(text)}"


class VowpalWabbitTurns(VowpalWabbit):
    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        for line in self._examples(texts, labels):
            self.model.predict(line[line.index("|") :])
            self.model.learn(line)


class VowpalWabbitFile(VowpalWabbit):
    """Writing the file is timed, and starting is not."""

    def __init__(self, setting: Setting) -> None:
        Route.__init__(self, setting)
        self.input, self.output, self.saved = (setting.scratch / name for name in ("in", "out", "model"))
        self.model = self._reading(*self._reduction())

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        self._run(self._examples(texts, labels))

    def load(self) -> None:
        self.model.save(str(self.saved))
        ranking = ["--top_k", str(TOP)] * self.setting.is_multi
        self.model = self._reading("-t", "-i", str(self.saved), "-p", str(self.output), *ranking)

    def predict(self, texts: Sequence[str]) -> Any:
        self._run(f"| {distinct_words(text)}" for text in texts)

    def firsts(self, predictions: Any) -> list[str | None]:
        self.model.finish()
        ranked = [list(map(int, line.split(","))) for line in self.output.read_text().split()]
        return super().firsts(ranked if self.setting.is_multi else [own[0] for own in ranked])

    def _reading(self, *flags: str) -> Any:
        self.input.write_text("")
        return self._start(str(self.input), *flags)  # without "-d", it waits to be run

    def _run(self, lines: Iterator[str]) -> None:
        self.input.write_text("\n".join(lines) + "\n")
        self.model.run_parser()


class FastText(Route):
    """A whole run of one epoch, with its file and its dictionary."""

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        written = {label: f"__label__{number} " for label, number in self.numbers.items()}
        lines = (
            "".join(map(written.get, own)) + words(text) for text, own in zip(texts, labels, strict=True)
        )
        (file := self.setting.scratch / "in").write_text("\n".join(lines) + "\n")
        self.model = fasttext.train_supervised(
            str(file), dim=50, lr=0.5, epoch=1, loss=self._loss(), thread=1, verbose=0
        )

    def predict(self, texts: Sequence[str]) -> Any:
        return self.model.predict(list(map(words, texts)), k=TOP)[0]

    def firsts(self, predictions: Any) -> list[str | None]:
        return [
            self.setting.labels[int(ranked[0].removeprefix("__label__"))] if ranked else None
            for ranked in predictions
        ]

    def _loss(self) -> str:
        return "ova" if self.setting.is_multi else "softmax"


class FastTextTree(FastText):
    """With a hierarchical softmax."""

    def _loss(self) -> str:
        return "hs"


class ScikitLearn(Route):
    """Logistic SGD on hashed words, in batches. It takes each document's first label only."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.vectorizer = HashingVectorizer(n_features=2**16, analyzer=lambda text: words(text).split())
        self.model = SGDClassifier(loss="log_loss", alpha=1e-5, random_state=0)

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        for first in range(0, len(texts), BATCH):
            numbers = [self.numbers[own[0]] for own in labels[first : first + BATCH]]
            matrix = self.vectorizer.transform(texts[first : first + BATCH])
            self.model.partial_fit(matrix, numbers, classes=range(len(self.numbers)))

    def load(self) -> None:
        self.model.coef_ = np.asfortranarray(self.model.coef_)  # or each call copies it

    def predict(self, texts: Sequence[str]) -> Any:
        return np.argsort(-self.model.decision_function(self.vectorizer.transform(texts)))[:, :TOP]

    def firsts(self, predictions: Any) -> list[str | None]:
        return [self.setting.labels[number] for number in predictions[:, 0]]


class River(Route):
    """Softmax regression on TF-IDF, by each document's first label. It slows as its vocabulary grows."""

    most = 500

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.model = feature_extraction.TFIDF() | linear_model.SoftmaxRegression()

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        for text, own in zip(texts, labels, strict=True):
            self.model.learn_one(text, own[0])

    def predict(self, texts: Sequence[str]) -> Any:
        return list(map(self.model.predict_one, texts))

    def firsts(self, predictions: Any) -> list[str | None]:
        return list(predictions)


class _LabelTrees(Route):
    """Batch learners, on TF-IDF. Making it is timed."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.vectorizer = TfidfVectorizer(sublinear_tf=True, analyzer=lambda text: words(text).split())

    @abstractmethod
    def rankings(self, predictions: Any) -> list[Labels]: ...

    @abstractmethod
    def saved(self) -> Path:
        """The folder of its model."""

    def firsts(self, predictions: Any) -> list[str | None]:
        return [ranked[0] for ranked in self.rankings(predictions)]

    def _file(self, texts: Sequence[str], labels: Sequence[Labels]) -> str:
        matrix = self.vectorizer.fit_transform(texts)
        lines = [f"{len(texts)} {matrix.shape[1]} {len(self.numbers)}"]
        for row, own in zip(_rows(matrix), labels, strict=True):
            numbers = ",".join(str(self.numbers[label]) for label in own)
            lines.append(" ".join([numbers, *(f"{column}:{value:.4f}" for column, value in row)]))
        (file := self.setting.scratch / "in").write_text("\n".join(lines) + "\n")
        return str(file)


class Omikuji(_LabelTrees):
    trees = 1

    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        settings = Model.default_hyper_param()
        settings.n_trees = self.trees
        with _silenced():
            self.model = Model.train_on_data(self._file(texts, labels), settings, n_threads=1)

    def load(self) -> None:
        self.model.init_prediction_thread_pool(1)

    def predict(self, texts: Sequence[str]) -> Any:
        return [self.model.predict(row, top_k=TOP) for row in _rows(self.vectorizer.transform(texts))]

    def rankings(self, predictions: Any) -> list[Labels]:
        return [[self.setting.labels[number] for number, _ in ranked] for ranked in predictions]

    def saved(self) -> Path:
        with _silenced():
            self.model.save(str(self.setting.scratch / "trees"))
        return self.setting.scratch / "trees"


class OmikujiDefault(Omikuji):
    trees = 3


class NapkinXC(_LabelTrees):
    def learn(self, texts: Sequence[str], labels: Sequence[Labels]) -> None:
        self.model = PLT(str(self.setting.scratch / "plt"), threads=1, seed=0)
        self.model.fit_on_file(self._file(texts, labels))

    def load(self) -> None:
        self.model.load()

    def predict(self, texts: Sequence[str]) -> Any:
        return self.model.predict(self.vectorizer.transform(texts), top_k=TOP)

    def rankings(self, predictions: Any) -> list[Labels]:
        return [[self.setting.labels[number] for number in ranked] for ranked in predictions]

    def saved(self) -> Path:
        return self.setting.scratch / "plt"


def _rows(matrix: Any) -> Iterator[list[tuple[int, float]]]:
    matrix = matrix.sorted_indices()
    for first, end in zip(matrix.indptr, matrix.indptr[1:], strict=False):
        yield list(zip(matrix.indices[first:end].tolist(), matrix.data[first:end].tolist(), strict=True))


@contextmanager
def _silenced() -> Iterator[None]:
    """Omikuji draws a progress bar that would bury the tables, and does not write through Python."""
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for descriptor in kept:
                os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)
            os.close(copy)
