"""Our own inner loops, compiled on first use."""

import ctypes
from pathlib import Path

from vertices.errors import UsageError
from vertices.toolchain import cache
from vertices.toolchain.compiler import Compiler


def compiled_loop(path: Path) -> ctypes.CDLL | None:
    """None where there is no compiler, and NumPy has to do."""

    def build(scratch: Path) -> cache.Facts:
        flags = ["-O2", "-shared", "-fPIC", "-ffp-contract=off", *half_conversion_flags()]
        compiler.run(*flags, path, "-o", scratch / "library.so", failure=f"{path} does not compile")
        return {"files": [str(path)]}

    try:
        compiler = Compiler.find()
        return ctypes.CDLL(str(cache.built((path, compiler.identity, half_conversion_flags()), build)[0]))
    except UsageError:
        return None


def half_conversion_flags() -> list[str]:
    processor = Path("/proc/cpuinfo")
    return ["-mf16c"] if processor.exists() and " f16c" in processor.read_text() else []
