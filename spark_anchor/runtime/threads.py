"""Work on the driver's cores, a chunk of rows at a time."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numba
import numpy as np

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


_limit = 0


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS, within any limit."""
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return min(cores, _limit or cores)


def limit_threads(most: int) -> None:
    """A driver in a container sees all of its machine's cores, and owns only some. 0 lifts it."""
    global _limit
    _limit = most


def chunks(rows: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def in_threads(work: Callable[[slice], Result], rows: int, step: int) -> Iterator[Result]:
    """The results of `work` on each chunk of rows, in order. It should release the GIL."""
    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(work, chunks(rows, step))


def filled(work: Callable[[slice], np.ndarray], shape: tuple[int, int], step: int) -> np.ndarray:
    """The float32 rows that `work` gives for each chunk, without ever holding them twice."""
    result = np.empty(shape, np.float32)
    list(in_threads(lambda rows: np.copyto(result[rows], work(rows)), len(result), step))
    return result


def single_threaded_blas() -> AbstractContextManager[object]:
    """BLAS's threads wait by spinning, which is very slow beside a busy JVM or our own threads."""
    return _find_blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")


@cache
def _find_blas(has_scipy_linalg: bool) -> "ThreadpoolController":
    """Search the process's libraries, which takes as long as a small pass.

    SciPy has a BLAS of its own, so the search is made again once that is loaded.
    """
    from threadpoolctl import ThreadpoolController  # Executors do not need it.

    return ThreadpoolController()
