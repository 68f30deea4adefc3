"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from spark_anchor.runtime.kernel import Compiled, Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_REORDERING = {"reassoc", "contract", "arcp", "nsz"}
_NO_WRAPPER: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile with exact floating-point semantics."""
    return _cached(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Compile with leave to reorder sums, which SIMD needs. Infinity and NaN keep their meaning."""
    return _cached(function, fastmath=_REORDERING)


def inner(function: Function) -> Function:
    """As `kernel`, for one that only kernels call. Calling it from Python crashes the process.

    Leaving out the wrapper for Python's arguments saves much of the time to compile. The callers'
    files hold this code.
    """
    return _compiled(function, fastmath=False, **_NO_WRAPPER)


def vector_inner(function: Function) -> Function:
    """As `inner`, with the freedom of `vector_kernel`."""
    return _compiled(function, fastmath=_REORDERING, **_NO_WRAPPER)


def borrowing(function: Function) -> Function:
    """As `inner`, for one that allocates nothing and so need not count references to arrays.

    Counting references to slices took a third of the time to cut a text.
    """
    return _compiled(function, fastmath=False, _nrt=False, **_NO_WRAPPER)


def _cached(function: Function, **flags: Any) -> Function:
    return _compiled(function, Kernel, nogil=True, **flags)


def _compiled(function: Function, kind: type[Compiled] = Compiled, **flags: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    options = {"nopython": True, "boundscheck": None, "error_model": "numpy"}
    return cast(Function, kind(function, options | flags))
