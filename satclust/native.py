"""What every compiled loop shares: the Numba settings, the stop flag and the array types."""

import hashlib
import inspect
import re
import sys
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, is_jitted
from numpy.typing import ArrayLike, NDArray

from satclust import clock
from satclust.references import Calls, Packed, call_each

Ints = NDArray[Any]
Floats = NDArray[Any]
Bools = NDArray[Any]
int32: Any = np.int32  # casts that keep a kernel from being compiled for a second kind of integer
int64: Any = np.int64
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

#: Compiling a kernel takes about a second. Until it has been compiled once, its small calls run as
#: plain Python, for this many seconds in all. Both ways do the same arithmetic in the same order.
INTERPRETED_SECONDS = 1.0
_SMALL_CALL = 50_000  # numbers in the arguments
_SMALL_WORK = clock.BRIEF
_VECTORISED = 8  # columns from which a compiled sum takes another order
_MAKING_TWINS = threading.RLock()
_POINTED_TO: list[Any] = []  # the code behind each address, which must stay loaded
_IMPORT = re.compile(r"^from (satclust\S*) import (.+)", re.MULTILINE)


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module's source, and of all the satclust modules that it imports."""
    source = inspect.getsource(sys.modules[module])
    imported = {
        name
        for parent, names in _IMPORT.findall(source)
        for name in (parent, *(f"{parent}.{each}" for each in names.split(", ")))
        if name in sys.modules
    }
    whole = source + "".join(map(_fingerprint, sorted(imported)))
    return hashlib.sha256(whole.encode()).hexdigest()[:12]


def _compile(function: F, **options: Any) -> F:
    # Numba checks a cached function against its own file only, though its callees are compiled
    # into it. The name of the cache file comes from this name, so a change in any of them shows.
    function.__qualname__ += f"_{_fingerprint(function.__module__)}"
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)


def _twin(function: Any) -> Any:
    """The plain Python version of a compiled function, which calls those of its callees."""
    with _MAKING_TWINS:
        if function not in _TWINS:
            plain, names = function.py_func, dict(function.py_func.__globals__)
            _TWINS[function] = FunctionType(plain.__code__, names)
            for name in set(plain.__code__.co_names) & set(names):
                callee = names[name]
                if is_jitted(callee) or (isinstance(callee, Hashable) and callee in _TWINS):
                    names[name] = _twin(callee)
        return _TWINS[function]


def _size(argument: Any) -> float:
    """The numbers in an argument. Wide coordinates count as too many."""
    if isinstance(argument, tuple):
        return sum(map(_size, argument))
    if not isinstance(argument, np.ndarray):
        return 0
    coordinates = argument.ndim == 2 and argument.dtype.kind == "f" and not argument.flags.writeable
    return np.inf if coordinates and argument.shape[1] >= _VECTORISED else argument.size


@cache
def _address_of(function: Any, argument_types: tuple[Any, ...]) -> int:
    """Where a compiled function that returns nothing can be called for such arguments."""
    options: Any = {"error_model": "numpy", "_nrt": False, "cache": bool(function.stats.cache_path)}
    with clock.stopwatch.paused():
        _POINTED_TO.append(numba.cfunc(numba.void(*argument_types), **options)(function.py_func))
    return _POINTED_TO[-1].address


def kernel(function: F, by_reference: bool = False, **options: Any) -> F:
    """Compile a loop for Python to call. One that can run long polls a `stop` flag.

    With `by_reference`, its first argument is a named tuple, which may hold `Calls`.
    """
    compiled: Any = _compile(function, **options)
    folder = compiled.stats.cache_path
    spent = np.inf if folder and any(Path(folder).glob(f"*.{function.__qualname__}-*.nbi")) else 0.0

    @wraps(function)
    def call(*args: Any, work: float = 0) -> Any:
        nonlocal spent
        if spent < INTERPRETED_SECONDS and work < _SMALL_WORK and _size(args) < _SMALL_CALL:
            started = time.perf_counter()
            with clock.stopwatch.paused(), np.errstate(all="ignore"):
                result = _twin(compiled)(*args)
            spent += time.perf_counter() - started
            return result
        spent = np.inf
        _start_numba()
        if by_reference:
            args = Packed(args[0], _address_of), *args[1:]
        try:
            return compiled(*args)
        except SystemError as error:
            # Numba garbles a Ctrl-C that arrives while it hands back a result.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause or error from None

    return cast(F, call)


def scan(function: F) -> F:
    """Like `kernel`, for one that makes no array. Without reference counts it is much quicker."""
    return kernel(function, _nrt=False)


def referring(function: F) -> F:
    """Like `scan`, for one whose first argument is passed by reference."""
    return kernel(function, by_reference=True, _nrt=False)


def inner(function: F) -> F:
    """Compile a loop that only other kernels call. It needs no Python wrapper, which saves time."""
    return _compile(function, no_cpython_wrapper=True)


def leaf(function: F) -> F:
    """Like `inner`, for one that makes no array."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def summing(function: F) -> F:
    """Like `leaf`, for a sum over columns. Its terms may be reordered, so that it vectorises."""
    return _compile(
        function, no_cpython_wrapper=True, _nrt=False, fastmath={"reassoc"}, forceinline=True
    )


def step(function: F) -> F:
    """Like `leaf`, for a small function that takes many arrays, which a call would have to copy."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)


def inlined(function: F) -> F:
    """Compile a step of a hot loop into its callers."""
    return _compile(function, inline="always")


def _read_flag(typing_context: Any, flag: Any) -> Any:
    """An atomic read, which the optimiser may not lift out of a loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        return builder.load_atomic(array.data, "monotonic", 4)

    return numba.int32(flag), generate


def _call_twins(calls: Calls, arguments: tuple[Any, ...]) -> None:
    for function, first in calls.entries:
        _twin(function)(first, *arguments)


stopped: Any = intrinsic(_read_flag)
trailing_zeros: Any = numbers.trailing_zeros
_TWINS: dict[Any, Any] = {
    call_each: _call_twins,
    stopped: lambda flag: flag[0],
    trailing_zeros: lambda bits: (int(bits) & -int(bits)).bit_length() - 1,
}


@leaf
def root(parent: Ints, v: int) -> int:
    """The root of v in a union-find forest, halving the path on the way."""
    while parent[v] != v:
        parent[v] = parent[parent[v]]
        v = parent[v]
    return v


@leaf
def draw(state: Ints) -> float:
    """A random number from 0 up to 1 (Park and Miller). `state[0]` is from 1 to 2**31 - 2."""
    state[0] = state[0] * 48_271 % 2_147_483_647
    return state[0] / 2_147_483_647


@_compile
def _nothing() -> None:
    pass


@cache
def _start_numba() -> None:
    """The first compiled call in a process takes most of a second, which no time limit counts."""
    with clock.stopwatch.paused():
        _nothing()


def ints(values: ArrayLike) -> Ints:
    """The one integer layout that kernels take, so that each is compiled once."""
    array = np.ascontiguousarray(values, np.int32)
    return array if array.flags.writeable else array.copy()


def pairs(values: ArrayLike = ()) -> Ints:
    """`ints` of shape (m, 2)."""
    return ints(values).reshape(-1, 2)


def totals(labels: Ints, weights: Floats | None = None, k: int = 0) -> Floats:
    """The rows, or their weight, under each label from 0. Those labelled -1 are passed over."""
    if labels.min(initial=0) >= 0:
        return np.bincount(labels, weights, k)
    return np.bincount(np.maximum(labels, -1) + 1, weights, k + 1)[1:]


def shared(labels: Ints, ends: Ints) -> Bools:
    """Whether each pair of rows is in one cluster. Two rows labelled -1 are not."""
    taken = labels.take(ends)
    return (taken[:, 0] == taken[:, 1]) & (taken[:, 0] >= 0)


def read_only(array: Ints) -> Ints:
    """A view that a user's code cannot change."""
    view = array.view()
    view.flags.writeable = False
    return view


def frozen(values: ArrayLike) -> Floats:
    """A read-only view in single or double precision, whether or not the values are mapped."""
    single = getattr(values, "dtype", None) == np.float32
    array = np.ascontiguousarray(values, np.float32 if single else np.float64)
    return read_only(array) if array.flags.writeable else array


class _PauseWhileCompiling(event.Listener):
    def on_start(self, event: Any) -> None:
        clock.stopwatch.pause()

    def on_end(self, event: Any) -> None:
        clock.stopwatch.resume()


event.register("numba:compile", _PauseWhileCompiling())
