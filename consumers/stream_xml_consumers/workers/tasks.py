"""What a worker does with a task. Function, arguments and outcome all travel as pickles."""

import hashlib
import pickle
import platform
import threading
import traceback
import weakref
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import stream_xml
from stream_xml.errors import StreamXmlError

_functions: dict[tuple[int, int], Callable[..., Any]] = {}  # by the identity of its pickle, and by thread


@cache
def release() -> str:
    """All that must be the same on two machines, for one to read the other's arrays and get its results."""
    digest = hashlib.sha256()
    for package in Path(stream_xml.__file__).parent, Path(__file__).parents[1]:
        for source in sorted(package.rglob("*.py")):
            digest.update(source.read_bytes())
    others = {"Python": platform.python_version(), "NumPy": version("numpy"), "numba": version("numba")}
    minors = ", ".join(f"{name} {'.'.join(number.split('.')[:2])}" for name, number in others.items())
    return f"stream-xml {version('stream-xml')} (source {digest.hexdigest()[:8]}, {minors})"


def run(wanted: str, function: memoryview, arguments: bytes) -> bytes | str:
    """The outcome, or this worker's release if it is not the one wanted. Every release keeps this form."""
    if wanted != release():
        return release()
    try:
        return pickled((_loaded(function)(*pickle.loads(arguments)), None))
    except Exception as error:  # Dask would log it with the arguments, which hold documents
        if not isinstance(error, StreamXmlError):
            error.add_note(traceback.format_exc())
        return pickled((None, error))


def pickled(value: object) -> bytes:
    return pickle.dumps(value, protocol=5)


def result_of(outcome: bytes) -> Any:
    result, error = pickle.loads(outcome)
    if error:
        raise error
    return result


def _loaded(function: memoryview) -> Callable[..., Any]:
    """Once for each thread. It is kept only as long as its pickle is, since it may hold documents."""
    key = id(function), threading.get_ident()
    if key not in _functions:
        _functions[key] = pickle.loads(function)
        weakref.finalize(function, _functions.pop, key)
    return _functions[key]
