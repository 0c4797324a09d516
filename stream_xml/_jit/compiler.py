"""The decorators that make a function a kernel: one that numba compiles to machine code."""

import gc
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from stream_xml._jit.cache import Cache, cache_folder
from stream_xml._jit.calls import Pipeline, inner_call
from stream_xml._jit.fingerprint import hash_types, is_covered
from stream_xml._jit.references import by_reference

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},  # True would delete the checks for NaN and infinity
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_COLLECT_EVERY = 100_000  # new objects. At Python's 700, collecting takes a tenth of the time to compile


def kernel(function: Function) -> Function:
    """Compiles on first use. Kernels release the GIL, so that a Kafka client's heartbeat goes on."""
    return _compiled(function, _nrt=True)


def tight_kernel(function: Function) -> Function:
    """A kernel that makes no array and returns none, so it counts no references to those it is given.

    That counting would cost more than the arithmetic of a short document.
    """
    return _compiled(function, _nrt=False)


def typed_once(compiled: Function) -> Function:
    """For a kernel that is called for single documents, where numba's reading of types outlasts the work.

    numba is asked only the first time that the arguments have a given combination of types.
    """
    dispatcher: Any = compiled
    versions: dict[int, Callable[..., Any]] = {}
    array_type = id(np.ndarray)

    def call(*arguments: Any) -> Any:
        fingerprint = _compiled_fingerprint()(id(arguments), array_type)
        if (version := versions.get(fingerprint)) is None:
            version = dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
            if is_covered(arguments):
                versions[fingerprint] = version
        return version(*arguments)

    return cast(Function, call)


def _fingerprint(address: int, array_type: int) -> Any:
    return hash_types(address, array_type)


@cache
def _compiled_fingerprint() -> Any:
    dispatcher: Any = _compiled(_fingerprint, _nrt=False, nogil=False)  # too short to give up the GIL for
    return dispatcher.compile((numba.int64, numba.int64))


def _compiled(function: Function, **options: bool) -> Function:
    compiled = _Kernel(function, targetoptions=_OPTIONS | options, pipeline_class=Pipeline)
    if cache_folder() is not None:
        compiled._cache = Cache(function)
    return cast(Function, compiled)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """These overrides only save time. If numba stops calling one, kernels still compile, in its own way."""

    def typeof_pyval(self, value: Any) -> Any:
        return by_reference(super().typeof_pyval(value))

    @cached_property
    def _numba_type_(self) -> Any:
        return inner_call(self.py_func, self.targetoptions)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            thresholds = gc.get_threshold()
            gc.set_threshold(_COLLECT_EVERY)
            try:
                return super().compile(signature)
            finally:
                gc.set_threshold(*thresholds)
