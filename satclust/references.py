"""Named tuples by reference, and calls through function pointers, in compiled code.

Numba passes a tuple by value, and compiles every callee again into each caller. With references
and pointers, the annealer and each measure are compiled apart, and only if a model uses them.

A tuple is laid out in 64-bit words: a number in one, an array as its address and its shape, and an
inner tuple in place. The code that reads them may keep no reference counts.
"""

import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

_WORD = ir.IntType(64)


class Calls:
    """Compiled functions, each with its own first argument, for `call_each`.

    Their other arguments have the types of the `examples`.
    """

    def __init__(self, entries: Sequence[tuple[Any, tuple[Any, ...]]], *examples: Any) -> None:
        self.entries, self.examples = entries, examples


class Packed:
    """A named tuple as an argument for compiled code, which sees a `Reference` to it.

    `address_of` compiles a function in its `Calls` for some types of arguments.
    """

    def __init__(self, value: Any, address_of: Callable[[Any, tuple[Any, ...]], int]) -> None:
        self._address_of, self._alive = address_of, [value]
        self._words = np.fromiter(self._laid_out(value), np.int64)
        self.address, self._numba_type_ = self._words.ctypes.data, _type_of(value)

    def _laid_out(self, value: Any) -> Iterator[int]:
        if isinstance(value, tuple):
            for field in value:
                yield from self._laid_out(field)
        elif isinstance(value, Calls):
            yield from self._laid_out(self._table(value))
        elif isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            yield from (value.ctypes.data, *value.shape)
        elif isinstance(value, float):
            yield from struct.unpack("q", struct.pack("d", value))
        else:
            yield int(value)

    def _table(self, calls: Calls) -> np.ndarray:
        table = np.zeros((len(calls.entries), 2), np.int64)
        others = tuple(map(_type_of, calls.examples))
        for row, (function, first) in zip(table, calls.entries, strict=True):
            packed = Packed(first, self._address_of)
            row[:] = self._address_of(function, (packed._numba_type_, *others)), packed.address
            self._alive.append(packed)
        self._alive.append(table)
        return table


class Reference(types.Type):
    """The type of a packed named tuple."""

    def __init__(self, target: Any) -> None:
        self.target = target
        fields = zlib.crc32(str(target).encode())  # compiled functions are named after their types
        super().__init__(f"Reference({target.instance_class.__name__}, {fields})")

    @property
    def key(self) -> Any:
        return self.target


register_model(Reference)(models.OpaqueModel)


def _type_of(value: Any) -> Any:
    return _reference_or_value(_description(value))


@cache
def _reference_or_value(description: tuple[Any, ...]) -> Any:
    found = _described_type(description)
    return Reference(found) if isinstance(found, types.BaseNamedTuple) else found


def _description(value: Any) -> tuple[Any, ...]:
    """All that decides a value's type. `numba.typeof` takes milliseconds on so many arrays."""
    if isinstance(value, tuple):
        return type(value), *map(_description, value)
    if isinstance(value, Calls):
        return np.dtype(np.int64), 2  # a row has the addresses of a function and of its tuple
    return (value.dtype, value.ndim) if isinstance(value, np.ndarray) else (np.result_type(value),)


def _described_type(description: tuple[Any, ...]) -> Any:
    kind, *inner = description
    if not isinstance(kind, np.dtype):
        return types.BaseTuple.from_types(list(map(_described_type, inner)), kind)
    return types.Array(numba.from_dtype(kind), inner[0], "C") if inner else numba.from_dtype(kind)


def _width(kind: Any) -> int:
    if hasattr(kind, "fields"):  # a named tuple
        return sum(map(_width, kind.types))
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


@unbox(Reference)
def _unbox(reference: Reference, packed: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(packed, "address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(address)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        field = reference.target[reference.target.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    *before, kind = reference.target.types[: reference.target.fields.index(name) + 1]
    first = builder.gep(
        builder.bitcast(address, _WORD.as_pointer()), [_WORD(sum(map(_width, before)))]
    )

    def read(offset: int, as_type: Any = _WORD) -> Any:
        """The words never change, so the optimiser may keep them in registers."""
        word = builder.load(
            builder.bitcast(builder.gep(first, [_WORD(offset)]), as_type.as_pointer())
        )
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    if isinstance(kind, types.BaseNamedTuple):
        return builder.bitcast(first, cgutils.voidptr_t)
    if isinstance(kind, types.Float):
        return read(0, ir.DoubleType())
    if not isinstance(kind, types.Array):
        return context.cast(builder, read(0), types.int64, kind)
    item = context.get_data_type(kind.dtype)
    shape = [read(1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    layout = {"shape": shape, "strides": strides, "itemsize": strides[-1]}
    context.populate_array(array, data=read(0, item.as_pointer()), meminfo=None, **layout)
    return array._getvalue()


def _call_each(typing_context: Any, calls: Any, arguments: Any) -> Any:
    """Call each function of some `Calls`, with a tuple of further arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = context.make_array(calls)(context, builder, args[0])
        others = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(ir.VoidType(), [_WORD, *(each.type for each in others)])
        with cgutils.for_range(builder, builder.extract_value(table.shape, 0)) as loop:
            row = builder.gep(table.data, [builder.mul(loop.index, _WORD(2))])
            function = builder.inttoptr(builder.load(row), kind.as_pointer())
            builder.call(function, [builder.load(builder.gep(row, [_WORD(1)])), *others])
        return context.get_dummy_value()

    return types.none(calls, types.unliteral(arguments)), generate


call_each: Any = intrinsic(_call_each)
