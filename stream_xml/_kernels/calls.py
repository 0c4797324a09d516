"""A kernel that another calls is only translated: it is optimised as part of the one that Python calls.

numba would optimise it and make machine code at every level of a chain of calls.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin


def inner_call(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """The type that `function` has inside other kernels."""

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        flags, context = compiler.Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, options)
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _Unfinished(context.codegen(), function.__name__)
        return compiler.compile_extra(
            cpu_target.typing_context, context, function, arguments, None, flags, {}, library
        )

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            parameters = inspect.signature(function)
            return translated(parameters.bind(*arguments, **keywords).args).signature.replace(
                pysig=parameters
            )

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    return types.Function(Call)


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """Should numba rename these steps, they run again: compiling is then slower, and no less right."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
