"""What a kernel's machine code depends on, as a digest that is the same wherever the package lies.

That is the kernel's own source, the value of each constant that it names, and the same for each
function that it calls. numba's own cache misses a change in the last two.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

_PACKAGE = "spark_anchor"
_COMPILER = f"{_PACKAGE}.runtime.codegen"
# A kernel sees only its module's globals, so imports inside functions do not count.
_IMPORT = re.compile(r"^(?:from|import) (spark_anchor[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)
_STATEMENT = re.compile(r"[\w@]")


@cache
def describe_build() -> str:
    """Name all that two processes must have in common to share kernels, but for the processor."""
    python = ".".join(map(str, sys.version_info[:2]))
    return (
        f"Python {python}, NumPy {np.__version__}, numba {numba.__version__}, "
        f"llvmlite {llvmlite.__version__}, {llvm.get_process_triple()}"
    )


@cache
def digest_kernel(kernel: Callable[..., object]) -> str:
    """Return a digest that changes whenever the kernel's machine code could."""
    checks = numba.config.BOUNDSCHECK, int(numba.config.OPT)  # type: ignore[attr-defined]
    parts = [describe_build(), repr(checks), read_source(_COMPILER), *_describe(kernel, [], set())]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@cache
def read_source(module: str) -> str:
    """Return the source of a module as it was at the first call, even from a zip."""
    loaded: Any = sys.modules[module]
    return str(loaded.__loader__.get_data(loaded.__file__), "utf-8")


def _describe(value: Any, names: list[str], seen: set[object]) -> Iterator[str]:
    """Describe a value that is used by code in which `names` occur."""
    if isinstance(value, Dispatcher):
        yield from _describe_compiled(value, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.startswith(_PACKAGE):
            others = {name: each for name, each in vars(value).items() if each is not value}
            yield from _describe_named(others, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{type(value).__name__} {len(value)} {getattr(value, '_fields', '')}"
        for each in value:
            yield from _describe(each, names, seen)
    elif isinstance(value, type) and issubclass(value, tuple):
        yield f"{value.__qualname__} {getattr(value, '_fields', '')}"
    elif callable(value):
        yield from _describe_other_function(value)
    else:
        yield repr(value)


def _describe_compiled(dispatcher: Any, seen: set[object]) -> Iterator[str]:
    function = dispatcher.py_func
    yield f"{function.__module__}.{function.__qualname__}"
    if dispatcher in seen:
        return
    seen.add(dispatcher)
    for option, value in sorted(dispatcher.targetoptions.items()):
        yield f"{option}={sorted(value) if isinstance(value, set) else value}"
    yield _cut_source(function)
    names = [name for code in _list_code(function.__code__) for name in code.co_names]
    yield from _describe_named(function.__globals__, names, seen)
    enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield from _describe((function.__defaults__, enclosed), names, seen)


def _describe_named(values: dict[str, Any], names: list[str], seen: set[object]) -> Iterator[str]:
    for name in sorted(values.keys() & set(names)):
        yield name
        yield from _describe(values[name], names, seen)


def _describe_other_function(function: Callable[..., object]) -> Iterator[str]:
    """An intrinsic is Python that writes code, so anything that its module imports may count."""
    module = getattr(function, "__module__", None) or ""
    yield f"{module}.{getattr(function, '__name__', type(function).__name__)}"
    if module.startswith(_PACKAGE):
        yield from map(read_source, sorted(modules_behind(module)))


def _cut_source(function: FunctionType) -> str:
    """Return the lines from the start of a function to the next statement of its module."""
    lines = _read_lines(function.__module__)
    code = function.__code__
    end = max(line or 0 for each in _list_code(code) for _, _, line in each.co_lines())
    while end < len(lines) and not _STATEMENT.match(lines[end]):
        end += 1
    return "\n".join(lines[code.co_firstlineno - 1 : end]).strip()


@cache
def _read_lines(module: str) -> list[str]:
    return read_source(module).replace("\r\n", "\n").split("\n")


def _list_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_code(constant)


def modules_behind(module: str) -> set[str]:
    """This module, and those of the package that it imports, directly or not."""
    found = set()
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _imports(name)
    return found


@cache
def _imports(module: str) -> list[str]:
    names = []
    for parent, members in _IMPORT.findall(read_source(module)):
        names += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return [name for name in names if name in sys.modules]  # the rest are not modules
