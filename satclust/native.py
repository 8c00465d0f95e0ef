"""What every compiled loop shares: the Numba settings, the stop flag and the array types."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic
from numpy.typing import ArrayLike, NDArray

from satclust import clock

Ints = NDArray[Any]
Floats = NDArray[Any]
Bools = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract"},  # lets sums vectorise, and keeps infinities meaningful
}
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


def kernel(function: F) -> F:
    """Compile a loop for Python to call. One that can run long polls a `stop` flag."""
    compiled = _compile(function)

    @wraps(function)
    def call(*args: Any) -> Any:
        try:
            return compiled(*args)
        except SystemError as error:
            # Numba garbles a Ctrl-C that arrives while it hands back a result.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause or error from None

    return cast(F, call)


def inner(function: F) -> F:
    """Compile a loop that only other kernels call. It needs no Python wrapper, which saves time."""
    return _compile(function, no_cpython_wrapper=True)


def leaf(function: F) -> F:
    """Like `inner`, for one that makes no array. Without reference counts it is much quicker."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def inlined(function: F) -> F:
    """Compile a step of a hot loop into its callers."""
    return _compile(function, inline="always")


def _read_flag(typing_context: Any, flag: Any) -> Any:
    """An atomic read, which the optimiser may not lift out of a loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        return builder.load_atomic(array.data, "monotonic", 4)

    return numba.int32(flag), generate


stopped: Any = intrinsic(_read_flag)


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


@kernel
def start_numba() -> None:
    """The first kernel that a process calls takes most of a second. Call this outside a limit."""


def ints(values: ArrayLike) -> Ints:
    """The one integer layout that kernels take, so that each is compiled once."""
    array = np.ascontiguousarray(values, np.int32)
    return array if array.flags.writeable else array.copy()


def pairs(values: ArrayLike = ()) -> Ints:
    """`ints` of shape (m, 2)."""
    return ints(values).reshape(-1, 2)


def read_only(array: Ints) -> Ints:
    """A view that a user's code cannot change."""
    view = array.view()
    view.flags.writeable = False
    return view


def frozen(values: ArrayLike) -> Floats:
    """A read-only view in single or double precision, whether or not the values are mapped."""
    single = getattr(values, "dtype", None) == np.float32
    return read_only(np.ascontiguousarray(values, np.float32 if single else np.float64))


class _PauseWhileCompiling(event.Listener):
    def on_start(self, event: Any) -> None:
        clock.stopwatch.pause()

    def on_end(self, event: Any) -> None:
        clock.stopwatch.resume()


event.register("numba:compile", _PauseWhileCompiling())
