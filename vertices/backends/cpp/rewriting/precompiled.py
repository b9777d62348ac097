"""Our headers come first in every file, and are most of its text. g++ compiles them once, and then reads the result."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from vertices.toolchain import cache
from vertices.toolchain.compiler import CompileError, Compiler

FORCED_HEADER = Path(__file__).parent.parent / "include/vertex_tests/reflection.hpp"

_BACK_FROM_IT = '\n# 0 "<command-line>" 2\n'


def with_headers(text: str, compiler: Compiler, flags: Sequence[str]) -> str:
    """The preprocessed text, with a pragma in place of our headers."""
    start = text.find(f'# 1 "{FORCED_HEADER}" 1\n')
    if compiler.is_clang or start < 0 or _BACK_FROM_IT not in text[start:]:
        return text
    end = text.index(_BACK_FROM_IT, start) + len(_BACK_FROM_IT)
    headers = f'# 0 "<command-line>"\n{text[start:end]}'

    def build(product: Path) -> cache.Facts:
        (source := product.with_suffix(".h")).write_bytes(os.fsencode(headers))
        compiler.run(*flags, "-x", "c++-header", "-fpreprocessed", source, "-o", product, failure="")
        return {}

    try:
        path = cache.built((headers, flags, compiler.identity), build, lambda made, _: str(made), is_ours=True)
    except CompileError:  # a macro of the user's has broken them, which the whole text will show
        return text
    return f"{text[:start]}#pragma GCC pch_preprocess {json.dumps(path, ensure_ascii=False)}\n{text[end:]}"
