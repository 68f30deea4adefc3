"""A function that is compiled once on a machine, by whichever process first needs it.

This leans on numba's private `_reduce` and `_rebuild`, which is why pyproject.toml bounds numba.
"""

import hashlib
import logging
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, ClassVar, NamedTuple
from weakref import WeakSet

from numba.core import serialize, sigutils, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher

from spark_anchor.runtime.codegen import generating_for
from spark_anchor.runtime.kernel_cache import claim, is_stored, own_folder, read_copies, store
from spark_anchor.runtime.kernel_keys import describe_build, digest_kernel, read_source
from spark_anchor.runtime.processors import Level, find_own_level
from spark_anchor.runtime.progress import log

Signature = tuple[types.Type, ...]
# A process that has been stopped, as by Ctrl-Z, keeps its claim. No kernel takes so long.
PATIENCE_SECONDS = 60.0
_POLL_SECONDS = 0.02
_Dispatcher: Any = CPUDispatcher  # Its annotations leave out most of what it has.


class Variant(NamedTuple):
    """A kernel with the types of its arguments, which is the unit that is compiled and stored."""

    kernel: "Kernel"
    signature: Signature

    def name_file(self, level: Level) -> str:
        """Return the name under which the code for a level of processor is stored."""
        key = digest_kernel(self.kernel), self.signature, _list_fields(self.signature)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        function = self.kernel.py_func
        return f"{function.__module__}.{function.__name__}-{digest}-{level.name}"

    def prepare(self) -> bool:
        """Compile and store it if it is missing. Return False if another process is doing so."""
        name = self.name_file(Kernel.level)
        with generating_for(Kernel.level), claim(name) as is_ours:
            if is_ours and not is_stored(name):
                self.kernel.load_or_compile(self.signature)
            return is_ours


class Compiled(_Dispatcher):
    """A function that kernels can call."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]):
        read_source(function.__module__)  # By the time that it is compiled, the file may be edited.
        super().__init__(function, locals={}, targetoptions=options)

    def get_call_template(self, args: Signature, kws: dict[str, types.Type]) -> Any:
        """numba would compile again for each constant that is passed, or that starts a counter."""
        plain = [k.literal_type if isinstance(k, types.IntegerLiteral) else k for k in args]
        return super().get_call_template(tuple(plain), kws)


class Kernel(Compiled):
    """numba calls `compile` when it meets types of arguments that are new to this process."""

    # Only a process that runs no kernel may change this.
    level: ClassVar[Level] = find_own_level()
    # What this process will need soon. It compiles these rather than wait for another process.
    coming: ClassVar[list[Variant]] = []
    _all: ClassVar["WeakSet[Kernel]"] = WeakSet()
    _recorded: ClassVar[dict[Variant, None] | None] = None
    _depth: ClassVar[int] = 0  # of kernels that are being compiled, one for the other

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]):
        super().__init__(function, options)
        self._cache = _Files(self)
        Kernel._all.add(self)

    def compile(self, sig: Any) -> Any:
        signature = tuple(sigutils.normalize_signature(sig)[0])
        variant = Variant(self, signature)
        announce_helpers()
        with generating_for(self.level):
            if Kernel._recorded is not None and not Kernel._depth:
                Kernel._recorded[variant] = None
            name = variant.name_file(self.level)
            if signature in self.overloads or any(read_copies(name)):
                return self.load_or_compile(signature)
            _announce()
            with _taking_turn(name):
                return self.load_or_compile(signature)

    def load_or_compile(self, signature: Signature) -> Any:
        """Return the function for these types, with no regard for other processes' claims."""
        Kernel._depth += 1
        try:
            return super().compile(signature)
        finally:
            Kernel._depth -= 1
            if Kernel._recorded is not None:
                self._clear()  # It may have been compiled ahead of its first call.


@contextmanager
def recording() -> Iterator[dict[Variant, None]]:
    """Gather the variants that Python calls, in order, even those that are already loaded."""
    for kernel in Kernel._all:
        kernel._clear()  # Now each call goes through `compile`.
    Kernel._recorded = {}
    try:
        yield Kernel._recorded
    finally:
        Kernel._recorded = None
        for kernel in Kernel._all:
            kernel._clear()
            for result in list(kernel.overloads.values()):
                kernel.add_overload(result)


def announce_helpers() -> None:
    """Log that kernels are being compiled ahead, if they are. Call this once the work has begun."""
    if Kernel.coming:
        _announce()


def describe_machine() -> dict[str, object]:
    """Return, as plain data, what another process must know to supply this one with kernels."""
    return {"build": describe_build(), "level": Kernel.level, "folder": str(own_folder())}


def prepare_next() -> bool:
    """Compile the next of the coming variants, unless it is taken. Say whether there was one."""
    try:
        variant = Kernel.coming.pop(0)
    except IndexError:
        return False
    with suppress(Exception):  # If it is ever called, that call reports the fault.
        variant.prepare()
    return True


@contextmanager
def _taking_turn(name: str) -> Iterator[None]:
    """Wait until no other process is compiling this file, and keep the others from it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with claim(name) as is_ours:
            if is_ours or time.monotonic() > deadline:
                yield
                return
        if Kernel._depth or not prepare_next():
            time.sleep(_POLL_SECONDS)


class _Files(NullCache):
    def __init__(self, kernel: Kernel):
        self._kernel = kernel

    def load_overload(self, sig: Signature, target_context: Any) -> Any:
        """Unlike numba, this does not first import the whole compiler, which takes 0.4 s."""
        for content in read_copies(Variant(self._kernel, sig).name_file(Kernel.level)):
            with suppress(Exception):  # damaged: compile it
                return CompileResult._rebuild(target_context, *pickle.loads(content))
        log.debug("Compiling %s", self._kernel.py_func.__name__)
        return None

    def save_overload(self, sig: Signature, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses in this process
            return
        *parts, environments = cres._replace(type_annotation="")._reduce()
        # Loading an empty one would only import its module, which may be a large one of numba's.
        environments = tuple(each for each in environments if each.consts)
        content = serialize.dumps((*parts, environments))
        store(Variant(self._kernel, sig).name_file(Kernel.level), content)


def _list_fields(kinds: Signature) -> list[object]:
    """The name of a named tuple's type leaves out its fields, whose order the code depends on."""
    tuples: list[Any] = [kind for kind in kinds if isinstance(kind, types.BaseTuple)]
    return [(getattr(kind, "fields", ()), _list_fields(kind.types)) for kind in tuples]


@cache
def _announce() -> None:
    """Say once why the work is slow. An executor's log shows only warnings."""
    folder = own_folder()
    kept = f"They are kept in {folder}" if folder else "There is no private folder to keep them in"
    severity = logging.WARNING if "pyspark.worker" in sys.modules else logging.INFO
    log.log(severity, "Compiling kernels for this machine. %s", kept)
