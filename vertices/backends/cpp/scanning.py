"""Asks the preprocessor what a file holds, without the system's headers. That is quick, and needs no build."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vertices.backends.cpp.build import OUR_HEADERS
from vertices.backends.cpp.rewriting.outline import VERTEX_BASES, Outline, Sort
from vertices.backends.cpp.source import Preprocessed
from vertices.errors import UsageError
from vertices.toolchain.compiler import CompileError, Compiler

_OF_THE_HOST = re.compile(r"poplar/(Graph|Engine|Program|Device|DeviceManager|IPUModel|Tensor)\.hpp|popart/.*")


class Scan(NamedTuple):
    files: list[str]  # the user's own that were read
    missing: list[str]  # the names of the headers that were not read, the system's among them
    is_host_code: bool  # no codelet's compiler would take it
    lacking: Sequence[str] = ()  # those of the missing that the system does not have either
    classes: Sequence[str] = ()  # of vertices, instantiated or not
    functions: Sequence[str] = ()  # that it defines
    words: Sequence[str] = ()
    may_have_vertices: bool = False
    has_own_code: bool = False  # it defines functions, and has no sign of a vertex that a header declares


def scan(path: str, include_dirs: Sequence[str], macros: Sequence[str]) -> Scan:
    try:
        if b"\0" in Path(path).read_bytes():
            raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    compiler, failure = Compiler.find(), f"{path} does not compile"
    flags = ["-std=c++17", "-w", "-nostdinc", *(f"-I{each}" for each in include_dirs), *OUR_HEADERS, "-D__POPC__"]
    flags += [*(f"-D{each}" for each in macros), "-x", "c++", path]
    names = _headers_of(compiler, flags, failure)
    missing = [each for each in names if not os.path.isabs(each)]
    if any(map(_OF_THE_HOST.fullmatch, missing)):
        return Scan(
            [each for each in names if os.path.isabs(each)],
            [each for each in missing if _OF_THE_HOST.fullmatch(each)],
            True,
        )
    with tempfile.TemporaryDirectory() as folder:
        blanks = Path(folder, *"down" * 2)  # so that a name with `..` stays within the folder
        for name in missing:
            if (blank := Path(os.path.normpath(blanks / name))).is_relative_to(folder):
                blank.parent.mkdir(parents=True, exist_ok=True)
                blank.touch()
        blanks.mkdir(parents=True, exist_ok=True)
        text = _despite_errors(compiler, ["-E", "-isystem", str(blanks), *flags], failure)
    source = Preprocessed.of(Path(path), text)
    outline = Outline(tokens := source.tokens())
    words = {each.text for each in tokens if each.text.isidentifier()}
    words.update(word for each in tokens if each.text.startswith('"') for word in re.findall(r"\w+", each.text))
    has_our_base = any(each.endswith("Vertex.hpp") for each in source.our_headers)
    may_have_vertices = bool(outline.vertex_classes) or (has_our_base and not words.isdisjoint(VERTEX_BASES))
    own = {name for each in outline.passages if each.sort is Sort.CLASS for name in each.names}
    instantiations = [each for each in outline.passages if each.is_an_instantiation]
    may_be_of_vertices = any(own.isdisjoint(each.words) for each in instantiations) or "compute" in outline.functions
    return Scan(
        source.files,
        missing,
        "main" in outline.functions and not may_have_vertices,
        [each for each in missing if not any(Path(folder, each).exists() for folder in compiler.system_folders)],
        outline.vertex_classes,
        sorted(outline.functions),
        sorted(words),
        may_have_vertices,
        bool(outline.functions) and not may_be_of_vertices,
    )


def _headers_of(compiler: Compiler, flags: Sequence[str], failure: str) -> list[str]:
    """One that is missing is named as it is written."""
    rule = _despite_errors(compiler, ["-M", "-MG", "-MT", "target", *flags], failure).replace("\\\n", " ")
    words = re.findall(r"(?:\\ |\S)+", rule)[1:]
    return [re.sub(r"\\([ #])", r"\1", each).replace("$$", "$") for each in words]


def _despite_errors(compiler: Compiler, arguments: Sequence[str], failure: str) -> str:
    """An `#error`, or a macro of a header that was left out, does not stop the preprocessor."""
    try:
        return compiler.run(*arguments, failure=failure)
    except CompileError as error:
        if not error.output:
            raise
        return error.output
