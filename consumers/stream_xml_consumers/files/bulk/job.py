"""Which parts of a dataset are still to be tagged. Beside the predictions, the output holds:

_stream-xml/plan.json   the input, the model and the options, which a later run must share
_stream-xml/done/       an empty file for each finished part: its receipt, its documents and its bad rows
_SUCCESS                once every part is finished
"""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from pathlib import PurePosixPath
from typing import Any

import msgspec

from stream_xml._arrays.parts import MODEL_PREFIX
from stream_xml.errors import FileError, UsageError
from stream_xml.learner.model import Model
from stream_xml.readers.folder import is_marker
from stream_xml_consumers.files.bulk.folders import Folder, open_folder
from stream_xml_consumers.files.bulk.tagger import PLAN, RECEIPTS, Columns, Part, Tagged, Tagger, kind_of

_SUCCESS = "_SUCCESS"
_SUFFIXES = {"json": ".jsonl", "csv": ".csv", "xlsx": ".xlsx", "parquet": ".parquet"}
_ELSEWHERE = "Give another --output, or delete that folder."


class Plan(msgspec.Struct):
    input: str
    version: str
    model: str  # a digest, since another store has versions of the same names
    options: dict[str, Any]
    columns: dict[str, Columns | None] = {}  # by the kind of file


class Job:
    """Nothing is written before `run`. `only` names one file of the source, in place of all."""

    def __init__(self, tagger: Tagger, only: str | None, store: str) -> None:
        self._tagger, self._target = tagger, tagger.target
        self.parts = _parts(tagger, only, open_folder(store))
        self._found, self._plan = self._target.entries(), _plan_of(tagger)
        self._check_target()
        receipts = {
            receipt: Tagged(int(documents), int(skipped), [])
            for name in self._found
            if name.startswith(RECEIPTS) and name.count("-") == RECEIPTS.count("-") + 2
            for receipt, documents, skipped in [name.removeprefix(RECEIPTS).split("-")]
        }
        tagger.plan = msgspec.json.encode(msgspec.structs.replace(self._plan, columns={}), order="sorted")
        self.done = {
            part.name: tagged
            for part in self.parts
            if (written := self._found.get(part.output))
            and (tagged := receipts.get(part.receipt(tagger.plan, written)))
        }
        # The largest come first, so that none of them is left to run alone at the end.
        self.waiting = sorted((p for p in self.parts if p.name not in self.done), key=lambda p: -p.entry.size)

    def choose_columns(self, model: Model, say: Callable[[str], object]) -> None:
        for part in self.waiting:
            if kind_of(part.name) not in self._plan.columns:
                with self._tagger.opened(part, model) as file:
                    self._plan.columns[kind_of(part.name)] = Columns.of(file.table) if file.table else None
                    if file.guess:
                        say(file.guess)

    def run(self, executor: Executor) -> Iterator[tuple[Part, Tagged]]:
        """Gives each waiting part as it is finished. The first that fails stops the run."""
        self._target.tidy()
        for name in _SUCCESS, *(part.output for part in self.waiting):
            if name in self._found:
                self._target.delete(name)
        self._tagger.plan_file = msgspec.json.encode(self._plan)
        with self._target.writing(PLAN) as file:
            file.write(self._tagger.plan_file)
        running = {
            executor.submit(self._tagger, part._replace(columns=self._plan.columns[kind_of(part.name)])): part
            for part in self.waiting
        }
        for future in as_completed(running):
            part = running.pop(future)
            self.done[part.name] = future.result()
            yield part, self.done[part.name]

    def finish(self) -> None:
        with self._target.writing(_SUCCESS):
            pass
        self._target.tidy()

    def _check_target(self) -> None:
        """A folder never mixes two models' predictions, and nobody's own files are overwritten."""
        where, plan = self._target.location, self._plan
        names = [name for name, entry in self._found.items() if entry.size and not is_marker(name)]
        if not names:
            return
        if PLAN not in self._found:
            raise UsageError(
                f"{where} holds other files, such as {min(names)}. Give a new folder to --output."
            )
        try:
            with self._target.fetched(PLAN) as path:
                earlier = msgspec.json.decode(path.read_bytes(), type=Plan)
        except msgspec.DecodeError:
            raise FileError(f"{where}/{PLAN} is damaged. {_ELSEWHERE}") from None
        if earlier.input != plan.input:
            raise UsageError(f"{where} holds the predictions for {earlier.input}. {_ELSEWHERE}")
        if earlier.model != plan.model or earlier.version != plan.version:
            hint = f" To go on with that one, add --model-version {earlier.version}."
            raise UsageError(
                f"{where} holds the predictions of another model, version {earlier.version}. {_ELSEWHERE}"
                + hint * (earlier.version != plan.version)
            )
        for name, value in plan.options.items():
            if (old := earlier.options.get(name)) != value:
                flag, shown = name.replace("_", "-").removesuffix("s"), msgspec.json.encode(old).decode()
                raise UsageError(f"{where} was begun with another --{flag} ({shown}). {_ELSEWHERE}")
        if strays := set(names) - {part.output for part in self.parts}:
            raise UsageError(
                f"{where} holds files that belong to no part of the input: {len(strays):,}, such as "
                f"{min(strays)}. Delete them, or give another --output."
            )
        plan.columns = earlier.columns


def _parts(tagger: Tagger, only: str | None, store: Folder) -> list[Part]:
    source, target, suffix = tagger.source, tagger.target, _SUFFIXES[tagger.format]
    if f"{source.location}/".startswith(f"{target.location}/"):
        raise UsageError(f"The input is in {target.location}. Give a new folder to --output.")
    entries = {only: entry} if only and (entry := source.entry(only)) else source.entries()
    others = [f"{source.location}/{name.removesuffix(PLAN)}" for name in entries if name.endswith(f"/{PLAN}")]
    left_out = (f"{target.location}/", f"{store.location}/", *others)  # predictions are not tagged again
    parts: dict[str, Part] = {}
    for name, entry in sorted(entries.items()):
        if entry.size and (only or not (is_marker(name) or f"{source.location}/{name}".startswith(left_out))):
            output = name.lstrip("._") if only else name
            part = Part(name, entry, output if PurePosixPath(name).suffix == suffix else output + suffix)
            if (other := parts.setdefault(part.output, part)) is not part:
                raise UsageError(
                    f"{other.name} and {name} would both be written to {part.output}. Rename one."
                )
    if not parts:
        raise FileError(f"{source.location}: there are no files to read.")
    return list(parts.values())


def _plan_of(tagger: Tagger) -> Plan:
    manifest = tagger.manifest
    sums = sorted(part.sha256 for name, part in manifest.parts.items() if name.startswith(MODEL_PREFIX))
    options = {**msgspec.structs.asdict(tagger.request), **tagger.options._asdict(), "format": tagger.format}
    return Plan(
        tagger.source.location,
        manifest.version,
        hashlib.sha256("".join(sums).encode()).hexdigest(),
        msgspec.json.decode(msgspec.json.encode(options)),
    )
