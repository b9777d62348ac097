"""Our own native code, compiled on first use."""

import ctypes
from pathlib import Path

from vertices.errors import UsageError
from vertices.toolchain import cache
from vertices.toolchain.compiler import OUR_SOURCES, Compiler


def compiled_library(path: Path, *flags: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(_compiled(path, ["-O2", "-shared", *flags, *half_conversion_flags()], ".so")))


def compiled_loop(path: Path) -> ctypes.CDLL | None:
    """None where there is no compiler, and NumPy has to do."""
    try:
        return compiled_library(path, "-fvisibility=default")
    except UsageError:
        return None


def compiled_object(path: Path, *flags: str) -> Path:
    """To be linked with a user's code."""
    return _compiled(path, ["-c", *flags], ".o")


def _compiled(path: Path, flags: list[str], suffix: str) -> Path:
    compiler = Compiler.find()

    def build(product: Path) -> cache.Facts:
        language = [*compiler.language, f"-I{OUR_SOURCES}"]
        compiler.run(*language, *flags, path, "-o", product, failure=f"{path} does not compile")
        return {}

    return cache.built((path.read_bytes(), path, flags, compiler.identity), build, suffix, is_ours=True)[0]


def half_conversion_flags() -> list[str]:
    processor = Path("/proc/cpuinfo")
    return ["-mf16c"] if processor.exists() and " f16c" in processor.read_text() else []
