"""Which instructions a kernel may use.

numba compiles for one model of processor. Kernels are compiled for a level of the architecture
instead, so that they can be shipped: every processor that has the level can run them.
"""

import hashlib
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm
from numba.core import config
from numba.core.codegen import get_host_cpu_features


class Level(NamedTuple):
    """A processor as LLVM names it, with any features beyond those that the name implies."""

    processor: str
    features: str = ""

    @property
    def name(self) -> str:
        """A name that can be part of a file's."""
        if not self.features:
            return self.processor
        return f"{self.processor}-{hashlib.sha256(self.features.encode()).hexdigest()[:8]}"


_X86 = Level("x86-64")
_X86_WITH_AVX2 = Level("x86-64-v3")
_ARM = Level("generic")  # This includes NEON.
_FEATURES_OF_V3 = {
    *("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"),
    *("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
}


def list_levels(triple: str) -> list[Level]:
    """Return the levels that between them serve every processor of an architecture, best first."""
    architecture = triple.partition("-")[0]
    if architecture == "x86_64":
        return [_X86_WITH_AVX2, _X86]
    if architecture in ("aarch64", "arm64"):
        return [_ARM]
    return []


def choose_level(triple: str, processor: Level) -> Level:
    """Return the best level that a processor has. On a rare architecture, that is its own."""
    present = {name[1:] for name in processor.features.split(",") if name.startswith("+")}
    for level in list_levels(triple):
        if level != _X86_WITH_AVX2 or present >= _FEATURES_OF_V3:
            return level
    return processor


@cache
def find_own_level() -> Level:
    """Return this machine's level, or the level or the features that numba's variables ask for."""
    name = config.CPU_NAME  # type: ignore[attr-defined]
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    if features is not None:
        return Level(name or llvm.get_host_cpu_name(), features)
    processor = Level(name or llvm.get_host_cpu_name(), get_host_cpu_features())
    # The name of a model, with the host's own features, is served by the level that it has.
    names_a_level = bool(name) and name.startswith(_X86.processor)
    return processor if names_a_level else choose_level(llvm.get_process_triple(), processor)
