"""Runs stream-xml's commands as a user would, but in this process, so that it starts only once."""

import contextlib
import io
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.datasets import Row, without_labels
from stream_xml_consumers.cli import main as stream_xml


class Model(contextlib.AbstractContextManager):
    """One model, in a temporary folder."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.store = Path(self._folder.name, "model")

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def train(self, events: Iterable[Row], *flags: object) -> None:
        self.run("train", self.file("events.jsonl", events), *flags)

    def predict(self, rows: Iterable[Row], *flags: object) -> list[Row]:
        return self.run("predict", self.file("test.jsonl", map(without_labels, rows)), *flags)

    def run(self, *words: object) -> list[Row]:
        return run(*words, "--model", self.store)

    def file(self, name: str, rows: Iterable[Row]) -> Path:
        path = self.store.with_name(name)
        path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
        return path


def run(*words: object) -> list[Row]:
    """Returns the JSON lines that the command printed."""
    output, errors = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        if stream_xml(list(map(str, words))):
            raise RuntimeError(errors.getvalue())
    output.seek(0)
    return [json.loads(line) for line in output if line.startswith("{")]


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function in a new process, whose numerical libraries use one thread."""
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()
