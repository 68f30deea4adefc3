"""Turns kernels into machine code for a level of processor, and sooner than numba would.

numba makes machine code and a wrapper for each function that a kernel calls, even `np.empty`, and
then makes the code again as part of the kernel. Here only the whole kernel becomes machine code.

This leans on numba's private classes, which is why pyproject.toml bounds numba. The program's
other numba functions are compiled as usual.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from spark_anchor.runtime.processors import Level

_PYTHON_WRAPPER = "_ZN7cpython"


class _Library(JITCodeLibrary):
    """The code of one function. It is a mere part of others unless Python can call it."""

    _is_part = False

    def _optimize_functions(self, ll_module: Any) -> None:
        """Pass over what is only declared, for which numba would also set up an optimiser."""
        ll_module.data_layout = self._codegen._data_layout
        defined = [function for function in ll_module.functions if not function.is_declaration]
        super()._optimize_functions(_Functions(ll_module, defined))

    def finalize(self) -> None:
        names = (function.name for function in self._final_module.functions)
        self._is_part = not any(name.startswith(_PYTHON_WRAPPER) for name in names)
        super().finalize()

    def _finalize_final_module(self) -> None:
        if self._is_part:
            self._finalize_dynamic_globals()
            self._finalized = True
        else:
            super()._finalize_final_module()


class _Functions:
    """Stands in for a module that has only these functions."""

    def __init__(self, module: Any, functions: list[Any]):
        self._module = module
        self.functions = functions

    def __getattr__(self, name: str) -> Any:
        """Older releases of numba also hand the module itself to LLVM."""
        return getattr(self._module, name)


class _Codegen(JITCPUCodegen):
    _library_class = _Library

    def __init__(self, level: Level):
        self._level = level
        super().__init__("spark_anchor")

    def _get_host_cpu_name(self) -> str:
        return self._level.processor

    def _get_host_cpu_features(self) -> str:
        return self._level.features

    def _function_pass_manager(self, *module: Any, **options: Any) -> Any:
        """A light pass lets numba drop its counts of references. A full one follows."""
        return super()._function_pass_manager(*module, **options | {"opt": 1})

    def set_env(self, env_name: str, env: Any) -> None:
        if self._engine.get_global_value_address(env_name):  # A part has no address.
            super().set_env(env_name, env)


@contextmanager
def generating_for(level: Level) -> Iterator[None]:
    """Have numba compile and load for `level`. Other threads wait to do either."""
    context = cpu_target.target_context
    with global_compiler_lock, _collecting_no_garbage():
        rtsys.initialize(context)
        usual = context._internal_codegen
        context._internal_codegen = _make_codegen(level)
        context.create_cfunc_wrapper = _make_no_wrapper
        try:
            yield
        finally:
            context._internal_codegen = usual
            if not isinstance(usual, _Codegen):
                del context.create_cfunc_wrapper


def _make_no_wrapper(*_: object) -> None:
    """numba would make each function callable from C, even its own `max`."""


@cache
def _make_codegen(level: Level) -> _Codegen:
    return _Codegen(level)


@contextmanager
def _collecting_no_garbage() -> Iterator[None]:
    """The compiler makes many objects, and each collection would walk through all of them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
