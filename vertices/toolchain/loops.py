"""Our own native code, compiled on first use."""

import ctypes
import functools
import os
import platform
import shlex
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from vertices.errors import UsageError
from vertices.toolchain import cache
from vertices.toolchain.compiler import OUR_SOURCES, Compiler

T = TypeVar("T")


def compiled_library(path: Path, *flags: str) -> ctypes.CDLL:
    return _compiled(path, ["-O2", "-shared", *flags, *half_conversion_flags()], lambda built: ctypes.CDLL(str(built)))


def compiled_loop(path: Path) -> ctypes.CDLL | None:
    """None where there is no compiler or no room, and NumPy has to do."""
    try:
        return compiled_library(path, "-fvisibility=default")
    except (UsageError, OSError):
        return None


def compiled_object(path: Path, copy: Path, *flags: str) -> Path:
    """A copy of its object file, to be linked with a user's code."""
    return _compiled(path, ["-c", *flags], lambda built: shutil.copyfile(built, copy))


def _compiled(path: Path, flags: list[str], use: Callable[[Path], T]) -> T:
    compiler, flags = Compiler.find(), [*flags, *shlex.split(os.environ.get("VERTEX_TESTS_NATIVE_FLAGS", ""))]
    language = [flag for flag in compiler.language if flag not in ("-w", "-fpermissive")]

    def build(product: Path) -> cache.Facts:
        arguments: list[str | Path] = [*language, f"-I{OUR_SOURCES}", *flags, path, "-o", product]
        replace(compiler, scratch=product.parent).run(*arguments, failure=f"{path} does not compile")
        return {}

    sources = [each.read_bytes() for each in (path, *sorted(path.parent.glob("*.hpp")))]
    recipe = (sources, path, flags, compiler.identity)
    return cache.built(recipe, build, lambda product, _: use(product), is_ours=True)


@functools.cache
def half_conversion_flags() -> list[str]:
    processor = Path("/proc/cpuinfo")
    if platform.machine() != "x86_64":  # an emulator may show its own host's processor
        return []
    return ["-mf16c"] if processor.exists() and " f16c" in processor.read_text() else []
