"""Passes a named tuple to a kernel as one pointer.

numba would pass seven numbers for each of its arrays, which makes hundreds of arguments in each call.
Its `structref` counts references at each use of an array, which made a trial three times as slow.
The arrays are borrowed from the caller, so a kernel must not return one, nor a view of one.
"""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, lower_builtin, lower_getattr_generic, models, register_model, unbox

_WORD = 8  # bytes
_OWNERS = ("meminfo", "parent")  # an array's fields that are left empty when it is borrowed


class Reference(types.NamedTuple):  # type: ignore[misc]
    """Typed as the named tuple is. It points to a copy, with inner tuples laid out in place."""

    def __init__(self, plain: Any) -> None:
        super().__init__([by_reference(member) for member in plain.types], plain.instance_class)
        spelled_out = f"{plain.instance_class.__module__} {self.fields} {self.name}"
        self.name: str = (
            f"{plain.instance_class.__name__}_{hashlib.sha256(spelled_out.encode()).hexdigest()[:12]}"
        )

    @property
    def key(self) -> str:
        return self.name


def by_reference(kind: Any) -> Any:
    is_plain = isinstance(kind, types.BaseNamedTuple) and not isinstance(kind, Reference)
    return Reference(kind) if is_plain else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        members = [(member, manager.lookup(member).get_value_type()) for member in kind.types]
        layout = [held.pointee if isinstance(member, Reference) else held for member, held in members]
        super().__init__(manager, kind, ir.LiteralStructType(layout).as_pointer())

    def from_argument(self, builder: Any, pointer: Any) -> Any:
        """Lets LLVM load a member ahead of a loop that uses it only under a condition."""
        numbers = _numbers_in(self.be_type.pointee)
        words = sum(number.is_pointer or number in (ir.IntType(64), ir.DoubleType()) for number in numbers)
        pointer.attributes.align, pointer.attributes.dereferenceable = _WORD, _WORD * words
        return pointer


def _numbers_in(layout: Any) -> list[Any]:
    if isinstance(layout, ir.Aggregate):
        return [number for element in layout.elements for number in _numbers_in(element)]
    return [layout]


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox(kind: Reference, given: Any, call: Any) -> Any:
    """It checks nothing, because this version of the kernel was chosen by the arguments' types."""
    builder, python = call.builder, call.context.subtarget(enable_nrt=False).get_python_api(call.builder)

    def copy(kind: Any, source: Any, target: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            for place, member in enumerate(kind.types):
                slot = cgutils.gep_inbounds(builder, target, 0, place)
                copy(member, python.tuple_getitem(source, place), slot)
        elif isinstance(kind, types.Array):
            python.numba_array_adaptor(source, builder.bitcast(target, cgutils.voidptr_t))
        else:
            builder.store(call.unbox(kind, source).value, target)

    with builder.goto_entry_block():
        room = builder.alloca(call.context.get_value_type(kind).pointee)
        room.align = _WORD
    copy(kind, given, room)
    return NativeValue(room)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _by_name(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    return _member(context, builder, kind, pointer, kind.fields.index(name))


@lower_builtin("static_getitem", Reference, types.IntegerLiteral)  # type: ignore[untyped-decorator]
def _by_place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _member(context, builder, signature.args[0], arguments[0], arguments[1] % len(signature.args[0]))


def _member(context: Any, builder: Any, kind: Reference, pointer: Any, place: int) -> Any:
    slot, member = cgutils.gep_inbounds(builder, pointer, 0, place), kind.types[place]
    if isinstance(member, Reference):
        return slot
    return _load(builder, slot, len(_OWNERS) if isinstance(member, types.Array) else 0)


def _load(builder: Any, pointer: Any, first: int = 0) -> Any:
    """Loads one number at a time, because only then does LLVM assume that no store changes it."""
    held = pointer.type.pointee
    if not isinstance(held, ir.Aggregate):
        value = builder.load(pointer)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    value = held(None)
    for place in range(first, len(held.elements)):
        value = builder.insert_value(
            value, _load(builder, cgutils.gep_inbounds(builder, pointer, 0, place)), place
        )
    return value
