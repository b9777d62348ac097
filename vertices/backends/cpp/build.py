"""Compiles a user's files, unmodified, into one traced library."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from vertices.backends.cpp import source
from vertices.backends.cpp.source import HEADERS, Found, Source
from vertices.errors import UsageError
from vertices.toolchain import cache
from vertices.toolchain.compiler import Compiler
from vertices.toolchain.loops import half_conversion_flags

_RUNTIME = [Path(__file__).with_name(name) for name in ("runtime.cpp", "conversions.cpp")]
_WRAPPED = ("memcpy", "memmove", "memset")
# Without optimisation every access stays as written: -O1 already deletes a store of the same value.
_TRACED = ["-O0", "-fsanitize=thread", "-fno-omit-frame-pointer", *(f"-fno-builtin-{name}" for name in _WRAPPED)]
_LINE_TABLES = ["-g", "-gdwarf-4"]  # addr2line 2.40 mixes up the files of version 5
_AS_ON_THE_DEVICE = ["-fwrapv", "-fno-strict-aliasing", "-fno-access-control"]


@dataclass(frozen=True)
class Recipe:
    paths: Sequence[Path]
    fields: Mapping[str, Sequence[str]]  # for each vertex or variant, the fields to look for
    bindings: Sequence[tuple[str, str]]  # a C++ class, and the variant that it is judged as
    include_dirs: Sequence[str]
    defines: Sequence[str]
    mode: str  # traced; or for a sweep optimised, or fastest: with the processor's half conversions too


def library_for(recipe: Recipe) -> tuple[Path, cache.Facts]:
    compiler = Compiler.find()
    return cache.built(
        (recipe, compiler.identity, half_conversion_flags()), lambda scratch: _build(recipe, compiler, scratch)
    )


def _build(recipe: Recipe, compiler: Compiler, scratch: Path) -> cache.Facts:
    language = [*compiler.language, f"-I{HEADERS}"]
    options = [*(f"-I{folder}" for folder in recipe.include_dirs), *(f"-D{define}" for define in recipe.defines)]

    def preprocessed(path: Path) -> Source:
        prelude = ["-D__POPC__", "-U_FORTIFY_SOURCE", "-include", f"{HEADERS}/vertex_tests/reflection.hpp"]
        return source.read(
            compiler.run(*language, *prelude, *options, "-E", "-x", "c++", path, failure=f"{path} does not compile")
        )

    def compiled(path: Path, flags: Sequence[str], origin: Path) -> Path:
        output = scratch / f"{path.name}.o"
        compiler.run(*language, *flags, "-c", path, "-o", output, failure=f"{origin} does not compile")
        return output

    traced = [*_TRACED, *(["-mllvm", "-tsan-instrument-read-before-write"] * compiler.is_clang)]
    flags = {"traced": traced, "optimised": ["-O2"], "fastest": ["-O2", *half_conversion_flags()]}[recipe.mode]
    flags += [*_LINE_TABLES, *_AS_ON_THE_DEVICE]
    with ThreadPoolExecutor() as pool:
        plain = ["-O2", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-U_FORTIFY_SOURCE"]
        objects = [pool.submit(compiled, path, plain, path) for path in _RUNTIME]
        sources = list(pool.map(preprocessed, recipe.paths))
        for index, (path, text) in enumerate(zip(recipe.paths, _with_descriptions(recipe, sources), strict=True)):
            (scratch / f"{index}.ii").write_text(text, encoding="utf-8")
            objects.insert(index, pool.submit(compiled, scratch / f"{index}.ii", flags, path))
        linking = ["-Wl,--no-undefined,--gc-sections", *(f"-Wl,--wrap={name}" for name in _WRAPPED)]
        inputs = [made.result() for made in objects]
    compiler.run("-shared", *inputs, *linking, "-o", scratch / "library.so", failure="the codelets do not link")
    return {
        "files": list(dict.fromkeys(file for each in sources for file in each.files)),
        "classes": sorted({name for each in sources for name in each.defined}),
    }


def _with_descriptions(recipe: Recipe, sources: Sequence[Source]) -> list[str]:
    """Each file's text, followed by code that describes its classes."""
    wanted = [
        [(found, "") for found in dict.fromkeys(each.classes) if found.vertex in recipe.fields] for each in sources
    ]
    for spelling, variant in recipe.bindings:
        homes = [
            index
            for index, each in enumerate(sources)
            if source.vertex_of(spelling) in each.defined | each.global_types
        ]
        if not homes:
            classes = ", ".join(sorted({name for each in sources for name in each.defined})) or "none"
            raise UsageError(f"--bind: the files define no class {source.vertex_of(spelling)}; they define: {classes}")
        wanted[homes[0]].append((Found(spelling, ()), variant))
    return [
        each.for_the_host()
        + "".join(
            _description(index, found, variant, recipe.fields[variant or found.vertex])
            for index, (found, variant) in enumerate(classes)
        )
        for each, classes in zip(sources, wanted, strict=True)
    ]


def _description(index: int, found: Found, variant: str, fields: Sequence[str]) -> str:
    name = f"VertexUnderTest{index}"
    members = "".join(
        f', ::vertex_tests::field<{name}>("{field}", [](auto *v) -> decltype(&v->{field}) {{ return &v->{field}; }})'
        for field in fields
    )
    origin = f"--bind {found.spelling}" if variant else f"class {found.spelling}"
    return (
        f"\n# 1 {json.dumps(origin)}\n"
        + "".join(f"{namespace} {{ " for namespace in found.namespaces)
        + f"using {name} = {found.spelling}; "
        + f'static const bool described{index} = ::vertex_tests::describe<{name}>("{variant}"{members});'
        + " }" * len(found.namespaces)
        + "\n"
    )
