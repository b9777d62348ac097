"""Compiles a user's files, unmodified, into one library."""

import json
import os
import re
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from vertices.backends.cpp import functions, paddings
from vertices.backends.cpp.classes import PROBE, Found, classes_in, described, vertex_of, with_vectors
from vertices.backends.cpp.functions import Function
from vertices.backends.cpp.rewriting import callers, lanes, precompiled
from vertices.backends.cpp.rewriting.inline import Statement
from vertices.backends.cpp.runtime import Runtime
from vertices.backends.cpp.source import HEADERS, Preprocessed, class_lines, constraints_in, digests
from vertices.backends.protocol import Activity, Watch
from vertices.errors import UsageError
from vertices.isa import native
from vertices.machine.launch import Padding
from vertices.toolchain import cache
from vertices.toolchain.compiler import CompileError, Compiler
from vertices.toolchain.loops import compiled_object, half_conversion_flags

_RUNTIME = [Path(__file__).parent / "native" / name for name in ("runtime.cpp", "conversions.cpp")]
_MARKS = _RUNTIME[0].with_name("marks.cpp")
OUR_HEADERS = [f"-I{HEADERS}", f"-I{native.HEADERS}", f"-I{native.HEADERS}/poplar"]
_WARNS = "-Wuninitialized"
_WRAPPED = ("memcpy", "memmove", "memset")
_TO_NEAREST_EVEN = ("rintf", "nearbyintf", "lrintf", "llrintf", "rint", "nearbyint", "lrint", "llrint")
_COMPARING = ("fmaxf", "fminf", "roundf", *_TO_NEAREST_EVEN)
_NO_BUILTINS = [f"-fno-builtin-{name}" for name in (*_WRAPPED, *_COMPARING)]
_SHADOW_OFFSET = 0x1C2000  # as in `locals.hpp`
# Without optimisation every access stays as written: -O1 already deletes a store of the same value.
_TRACED = [
    "-O0",
    "-fsanitize=thread,alignment,float-cast-overflow,shift-exponent,bounds",
    *_NO_BUILTINS,
]
_UNTRACED = [
    "-O2",
    "-fno-omit-frame-pointer",
    "-fno-optimize-sibling-calls",
    "-fno-strict-aliasing",
    "-U_FORTIFY_SOURCE",
]
_DEBUG_INFORMATION = ["-g", "-gdwarf-4"]  # addr2line 2.40 mixes up the files of version 5
_AS_ON_THE_DEVICE = ["-fno-strict-aliasing", "-fno-access-control", "-fsigned-char"]
_WATCHED = [
    "-fsanitize=integer-divide-by-zero,return",
    "-fstack-clash-protection",
    "-fstack-protector-strong",
    "-fno-omit-frame-pointer",
]
_INTERPRETED = ("_ZN12vertex_tests5issue", "_ZN12vertex_tests9runInline", "_ZN12vertex_tests9beginCall")

T = TypeVar("T")


class _Surveyed(NamedTuple):
    source: Preprocessed  # as amended
    refusals: Sequence[str]  # the compiler's, which led to the amendments
    descriptions: str  # the code that tells the runtime of its classes
    functions: Sequence[Function]  # that assembly may call
    classes: Sequence[Found] = ()
    paddings: Sequence[tuple[str, Padding]] = ()


@dataclass(frozen=True)
class Recipe:
    sources: Sequence[Preprocessed]
    vertices: Collection[str]  # the names of the classes to describe
    bindings: Sequence[tuple[str, str]]  # a C++ class, and the variant that it is judged as
    is_called: bool = False  # by assembly
    narrows: bool = False  # `long` and `size_t`, to 32 bits
    assembly: Sequence[str] | None = None  # on the device's side: the symbols that .S files define
    describes_all: bool = False  # and any other class that is no base of one
    mode: str = "traced"  # or optimised; fastest, with the processor's half conversions too; or watched
    surveyed: Sequence[Any] = ()  # by the traced build: each source's refusals, descriptions and functions


def preprocessed(paths: Sequence[Path], include_dirs: Sequence[str], defines: Sequence[str]) -> list[Preprocessed]:
    compiler = Compiler.find()
    flags = [*compiler.language, *(f"-I{folder}" for folder in include_dirs), *OUR_HEADERS]
    flags += ["-D__POPC__", "-U_FORTIFY_SOURCE", *(f"-D{define}" for define in defines)]
    flags += ["-include", str(precompiled.FORCED_HEADER), "-E", "-x", "c++"]
    return [Preprocessed.of(path, compiler.run(*flags, path, failure=f"{path} does not compile")) for path in paths]


def library_for(recipe: Recipe, watch: Watch, timeout: float) -> tuple[Runtime, cache.Facts]:
    """The library, loaded; and what its build has found out."""

    def load(product: Path, facts: cache.Facts) -> tuple[Runtime, cache.Facts]:
        with watch(
            f"a static initialiser of {', '.join(each.path.name for each in recipe.sources)}", Activity.INITIALISER
        ):
            system_headers = [header for each in recipe.sources for header in each.system_headers]
            return Runtime(product, system_headers, timeout), facts

    return _built(recipe, load)


def build_ahead(recipe: Recipe) -> None:
    """Into the cache, while this process goes on."""

    def build() -> None:
        with suppress(UsageError, OSError):  # whoever asks for the library meets it again
            _built(recipe, lambda product, facts: None)

    threading.Thread(target=build, daemon=True).start()


def _built(recipe: Recipe, use: Callable[[Path, cache.Facts], T]) -> T:
    compiler = Compiler.find()

    def build(product: Path) -> cache.Facts:
        own = replace(compiler, scratch=product.parent)
        try:
            return _Build(recipe, own, marks_branches=recipe.mode == "traced").make(product)
        except _MarkedError:  # such as a condition that declares a variable in braces, or a bit-field as an operand
            return _Build(recipe, own, marks_branches=False).make(product)

    return cache.built((recipe, compiler.identity, compiler.macros, half_conversion_flags()), build, use)


class _MarkedError(Exception):
    """A file that is sound as it was written does not build with its branches and its asm's variables marked."""


@dataclass(frozen=True)
class _Build:
    recipe: Recipe
    compiler: Compiler
    marks_branches: bool
    warnings: list[str] = field(default_factory=list)
    statements: dict[Path, list[Statement]] = field(default_factory=dict)  # of inline assembly, in each file

    def make(self, product: Path) -> cache.Facts:
        stems = [product.parent / str(index) for index in range(len(self.recipe.sources))]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            ours = [
                pool.submit(compiled_object, path, product.with_name(f"{path.stem}.o"), *_UNTRACED, *OUR_HEADERS)
                for path in _RUNTIME
            ]
            sources = self.recipe.sources
            surveyed = [
                _Surveyed(
                    reduce(self._amended, refusals, source),
                    refusals,
                    descriptions,
                    [Function(*each) for each in own],
                )
                for source, (refusals, descriptions, own) in zip(sources, self.recipe.surveyed, strict=False)
            ] or list(pool.map(self._survey, stems, sources, self._bound_in_each(product.parent)))
            try:
                theirs = list(pool.map(self._object, stems, surveyed))
                offered = [each for one in surveyed for each in one.functions]
                facts = self._link(product, theirs, [made.result() for made in ours], offered)
            except CompileError as error:
                lacks_only_functions = error.undefined and all("(" in each for each in error.undefined)
                if self.marks_branches and not lacks_only_functions:
                    raise _MarkedError from None
                raise
        if self.recipe.surveyed:
            return facts
        own = tuple(file for source in self.recipe.sources for file in source.files)
        vertices = {each.vertex for one in surveyed for each in one.classes if not each.is_a_base}
        return facts | {
            "surveyed": [[one.refusals, one.descriptions, one.functions] for one in surveyed],
            "classes": [each.spelling for one in surveyed for each in one.classes if not each.is_a_base],
            "statements": [each for source in self.recipe.sources for each in self.statements[source.path]],
            "warnings": sorted(
                {each for each in self.warnings if each.endswith("uninitialized]") and each.startswith(own)}
            ),
            "digests": digests(self.recipe.sources, sorted({*self.recipe.vertices, *vertices})),
            "class_lines": [
                span
                for one in surveyed
                for span in class_lines(one.source, {each.vertex for each in one.classes if not each.is_a_base})
            ],
            "paddings": sorted({each for one in surveyed for each in one.paddings}),
            "left_out": [each for one in surveyed for each in one.source.left_out],
            "names_a_counter": any(
                each.text.endswith(("get_scount_l", "get_scount_u", "get_tile_id"))
                for source in self.recipe.sources
                for each in source.tokens()
            ),
            "has_arrays": any(source.has_arrays() for source in self.recipe.sources),
            "constraints": constraints_in("".join(source.text for source in self.recipe.sources)),
        }

    def _object(self, stem: Path, surveyed: _Surveyed) -> Path:
        return self._compile(stem, surveyed.source, surveyed.descriptions, self._flags)

    @property
    def _flags(self) -> list[str]:
        return {
            "traced": [*_TRACED, "-fwrapv", "-fsanitize-coverage=trace-pc,trace-cmp"],
            "optimised": ["-O3", "-fno-wrapv", "-g1"],
            "fastest": ["-O2", "-fwrapv", *half_conversion_flags()],
            "watched": ["-O0", *_NO_BUILTINS, "-fsanitize=signed-integer-overflow,kernel-address", *self._shadow_flags],
        }[self.recipe.mode]

    @property
    def _shadow_flags(self) -> list[str]:
        shared = ["asan-stack=1", "asan-globals=1", "asan-instrumentation-with-call-threshold=0"]
        if self.compiler.is_clang:
            return [
                word for each in (*shared, f"asan-mapping-offset={_SHADOW_OFFSET}") for word in ("-mllvm", f"-{each}")
            ]
        return [f"-fasan-shadow-offset={_SHADOW_OFFSET}", *(f"--param={each}" for each in shared)]

    def _link(self, product: Path, theirs_made: list[Path], ours: list[Path], offered: list[Function]) -> cache.Facts:
        defined, undefined = functions.symbols_in(theirs_made)
        called = list({each.symbol: each for each in offered if each.symbol in defined}.values())
        (callees := product.with_name("callees.cpp")).write_text(functions.table_of(called))
        # A class whose work is done in assembly may only declare its `compute`.
        aliases = dict.fromkeys(filter(functions.is_a_compute, undefined), "vertex_no_body")
        aliases |= callers.aliases(defined, undefined, self.recipe.assembly or ())
        first, last = (
            compiled_object(
                _MARKS, product.with_name(f"{end}.o"), f"-DDATA_MARK=vertex_data_{end}", f"-DBSS_MARK=vertex_bss_{end}"
            )
            for end in ("start", "end")
        )
        objects = [first, *theirs_made, last, *ours]
        if called:
            objects.append(callees)
        linking = [
            "-Wl,--no-undefined,--gc-sections",
            *(f"-Wl,--wrap={name}" for name in (*_WRAPPED, *_COMPARING, "exit", "__stack_chk_fail")),
        ]
        linking += [f"-Wl,--defsym={symbol}={alias}" for symbol, alias in aliases.items()]
        linking += [*self.compiler.language, *OUR_HEADERS, "-O1", "-shared", "-o", str(product)]
        self.compiler.run(*objects, *linking, failure="the codelets do not link")
        return {
            "functions": [functions.on_the_device(each.symbol) for each in called],
            "is_interpreted": any(symbol.startswith(_INTERPRETED) for symbol in undefined),
        }

    def _compile(self, stem: Path, source: Preprocessed, more: str, flags: Sequence[str]) -> Path:
        text, output = stem.with_suffix(".ii"), stem.with_suffix(".o")
        compiler, failure, is_traced = self.compiler, f"{source.path} does not compile", _TRACED[1] in flags
        rewritten, self.statements[source.path] = source.rewritten(
            narrows=self.recipe.narrows,
            assembly=self.recipe.assembly,
            by_clang=compiler.is_clang,
            marks_branches=self.marks_branches and is_traced,
        )
        shared = [*compiler.language, *compiler.for_codelets, *_DEBUG_INFORMATION, *_AS_ON_THE_DEVICE, *_WATCHED]
        # A survey's code is never run, so it can do with the headers of the build that follows it.
        rewritten = precompiled.with_headers(rewritten, compiler, [*shared, *self._flags])
        text.write_bytes(os.fsencode(rewritten + more))
        flags = [*shared, *flags]
        if compiler.is_clang:
            flags.append("-flax-vector-conversions=none")
        if is_traced and not compiler.is_clang:
            flags += ["--param=tsan-instrument-func-entry-exit=0", "-fsanitize=bounds-strict"]
        elif is_traced:
            code = compiler.run(
                *flags, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", text, "-o-", failure=failure
            )
            text = stem.with_suffix(".ll")
            text.write_bytes(os.fsencode(lanes.by_lane(code)))
            flags += ["-mllvm", "-tsan-instrument-read-before-write", "-mllvm", "-tsan-instrument-func-entry-exit=0"]
        if _WARNS in flags:
            flags.remove("-w")
        compiler.run(*flags, "-c", text, "-o", output, failure=failure, warnings=self.warnings)
        return output

    def _bound_in_each(self, scratch: Path) -> list[list[tuple[str, str]]]:
        """Each binding goes to the first file that defines its class."""
        sources = self.recipe.sources
        bound: list[list[tuple[str, str]]] = [[] for _ in sources]
        for spelling, variant in self.recipe.bindings:
            name = re.compile(rf"\b{re.escape(vertex_of(spelling))}\b")
            homes = [index for index, source in enumerate(sources) if name.search(source.text)]
            if not homes:
                raise UsageError(f"--bind: the files define no class {vertex_of(spelling)}")
            home = next((index for index in homes[:-1] if self._defines(scratch, sources[index], spelling)), homes[-1])
            bound[home].append((spelling, variant))
        return bound

    def _defines(self, scratch: Path, source: Preprocessed, spelling: str) -> bool:
        try:
            self._compile(scratch / "probe", source, f"\nstatic_assert(sizeof({spelling}));\n", ["-fsyntax-only"])
        except CompileError:
            return False
        return True

    def _survey(self, stem: Path, source: Preprocessed, bound: list[tuple[str, str]]) -> _Surveyed:
        """Compiles a file once just to ask what it holds. A bound class is the member of a probe."""
        probes = "".join(
            f"\n# 1 {json.dumps(f'--bind {spelling}')}\nstruct {PROBE}{index} {{ {spelling} bound; }};\n"
            for index, (spelling, _) in enumerate(bound)
        )
        flags = [_WARNS, "-fno-eliminate-unused-debug-types"]
        if self.compiler.is_clang:
            flags.append("-fstandalone-debug")
        try:
            made = self._compile(stem, source, probes, flags)
        except CompileError as error:
            if (amended := self._amended(source, error.diagnostics)) == source:
                raise
            try:
                later = self._survey(stem, amended, bound)
                return later._replace(refusals=[error.diagnostics, *later.refusals])
            except CompileError as remaining:
                # A guess at `long` or at `const` that has not helped may have brought errors of its own.
                raise (remaining if source.is_forgiven(error.diagnostics, remaining.diagnostics) else error) from None
        linking = ["-shared", "-nostdlib", "-Wl,--noinhibit-exec", "-o", library := f"{stem}.so"]
        self.compiler.run(made, *linking, failure=f"{source.path} does not link")
        with described(Path(library)) as top:
            (classes, probed), offered = classes_in(top), functions.functions_in(top) if self.recipe.is_called else []
            gaps = paddings.of_structs(top, {each.text for each in source.tokens()})
        found = [(Found(spelling, (), probed[index]), variant) for index, (spelling, variant) in enumerate(bound)]
        return _Surveyed(source, [], self._descriptions(classes, found), offered, classes, gaps)

    def _amended(self, source: Preprocessed, diagnostics: str) -> Preprocessed:
        """Where each class gets a verdict of its own, the last resort is to leave out those that are in error."""
        amended = source.amended(diagnostics)
        return (
            source.without_broken_classes(diagnostics) if amended == source and self.recipe.describes_all else amended
        )

    def _descriptions(self, classes: Sequence[Found], bound: Sequence[tuple[Found, str]]) -> str:
        names, all_ = self.recipe.vertices, self.recipe.describes_all
        wanted = [
            *((each, "") for each in classes if each.vertex in names or (all_ and not each.is_a_base)),
            *bound,
        ]
        return "".join(_description(index, *each) for index, each in enumerate(wanted))


def _description(index: int, found: Found, variant: str) -> str:
    """Code that tells the runtime of a class, and of each member's type and place."""
    name, count = f"VertexUnderTest{index}", len(found.members)
    fields = "".join(
        f'::vertex_tests::field<decltype({name}::{each})>("{each}", __builtin_offsetof({name}, {each})), '
        for each in found.members
    )
    origin = f"--bind {found.spelling}" if variant else f"class {found.spelling}"
    return (
        f"\n# 1 {json.dumps(origin)}\n"
        + "".join(f"namespace {scope} {{ " for scope in found.scopes)
        + f"using {name} = {with_vectors(found.spelling, '::vertex_tests::VectorOf<{}, {}>::type'.format)}; "
        + f"static constexpr ::vertex_tests::Field {name}Fields[] = {{{fields}{{}}}}; "
        + f'static constexpr auto {name}Class = ::vertex_tests::describe<{name}>("{variant}", {name}Fields, {count}); '
        + f"static const bool {name}IsAdded = ::vertex_tests::add({name}Class);"
        + " }" * len(found.scopes)
        + "\n"
    )
