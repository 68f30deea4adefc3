"""One way to compile a hot loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with exact floating-point semantics."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Compile with leave to reorder sums, which SIMD needs. Infinity and NaN keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compile(function: Function, **flags: Any) -> Function:
    flags.update(nogil=True, error_model="numpy")
    try:
        return cast(Function, numba.njit(cache=True, **flags)(function))
    except (RuntimeError, OSError):
        # No writable cache folder, as on a locked-down executor: compile in each process.
        return cast(Function, numba.njit(**flags)(function))
