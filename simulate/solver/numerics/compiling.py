"""How numba compiles the solver's inner loops.

A `kernel` is called from Python; a `subroutine`, `inlined` or `pasted` function only from compiled code. None of them
allocates an array: callers pass workspaces in. So they run without numba's reference counting, which would cost more
than the arithmetic.

Two habits in compiled code are for speed. An index is made unsigned where it can be, since a signed one is tested
for being negative. And a call passes np.int64(0) or np.bool_(False), since a bare constant has its callee compiled
a second time.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

from ...version import kernels_id

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # in compiled code: one element of a structured array, whose fields read as attributes

_OPTIONS: dict[str, Any] = {
    "nogil": True,  # threads solve blocks side by side
    "error_model": "numpy",  # dividing by 0 gives inf or NaN
    "fastmath": {"contract", "nsz"},  # fused multiply-adds, and no sign on 0; NaN keeps its meaning
    "_nrt": False,  # no reference counting
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. Other compiled code may call it too."""
    # numba would miss an edit to a function that this one calls in another file, and go on with the stale code.
    function.__qualname__ += f"_{kernels_id()[:8]}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    if is_jitted(compiled):  # it is not, with NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # neither the install nor the user's cache can be written: compile each time
            compiled.enable_caching()
    return cast(Function, compiled)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile once for each set of argument types, however many kernels call it."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


@cache
def for_simd(plain_kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The same source, to be compiled for SIMD vectors. Python cannot pass those, so it becomes a subroutine."""
    return subroutine(getattr(plain_kernel, "py_func", plain_kernel))


def summing(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `subroutine` whose sums may be added up in any order, so that they can be vectorised."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "fastmath": _OPTIONS["fastmath"] | {"reassoc"}}
    return numba.njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile into each caller, so that a call costs nothing."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)


def pasted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Copy into each caller before compiling. That compiles sooner, for a function that does little but call others."""
    return numba.njit(**_OPTIONS, inline="always")(function)
