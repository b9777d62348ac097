"""From a user's C++ files to kernels: build, load, and match each class with its variant."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from vertices.assembler.assembly import assemble, assemble_lines
from vertices.assembler.linked import Linked
from vertices.assembler.linker import LIBRARY, Program, undefined_in
from vertices.assembler.symbols import PREFIX, nearest_hint, symbol_of, vertex_in
from vertices.assembler.unit import Unit
from vertices.backends.cpp import reflection
from vertices.backends.cpp.build import Recipe, build_ahead, library_for, preprocessed
from vertices.backends.cpp.called_assembly import CalledAssembly, lines_of, starts_workers
from vertices.backends.cpp.classes import vertex_of
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.reflection import ClassInfo, Member
from vertices.backends.cpp.rewriting.outline import VERTEX_BASES, Outline
from vertices.backends.cpp.runtime import Runtime
from vertices.backends.cpp.source import Preprocessed
from vertices.backends.digests import digest_of
from vertices.backends.protocol import Kernel, Loaded, Refused, Traits, Wanted
from vertices.errors import FAMILY_HINT, BrokenSide, NoFamily, UsageError
from vertices.isa.execution import bundles_within
from vertices.isa.native import FIRST_CLASS
from vertices.machine.launch import Padding
from vertices.machine.placement import Demands
from vertices.model import names
from vertices.model.fields import InOut, Scratch
from vertices.model.signature import Signature, look_up
from vertices.text import some_of
from vertices.toolchain.cache import Facts
from vertices.toolchain.compiler import CompileError, Compiler

MOST_WARNINGS = 10
_OF_A_SUPERVISOR = re.compile(r"(?:__builtin_ipu_)?(get_scount_[lu]|get_tile_id)")


@dataclass
class SharedObject:
    runtime: Runtime | None = None
    kernels: dict[str, CppKernel] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # vertex classes that are no known variant
    program: Program = field(default_factory=lambda: Program([]))  # the assembly that is linked with it
    assembly_for: Callable[[Sequence[str]], CalledAssembly] | None = (
        None  # for these entries, if it uses builtins or assembly
    )
    digest: str = ""  # of all its code
    unknown: dict[str, Signature] = field(default_factory=dict)  # classes that are taken as they are declared
    refused: dict[str, Refused] = field(default_factory=dict)

    def loaded(self, kernels: Mapping[str, Kernel], wanted: Wanted, unused: Sequence[str] = ()) -> Loaded:
        """With these kernels. `unused` are the symbols that no class has taken."""
        kernels = {**kernels, **self.refused}
        portable = {name: each.portable for name, each in self.kernels.items()}
        unchecked = [f"classes that are not in the table: {some_of(self.strangers)}"] if self.strangers else []
        is_on_a_device = wanted.device.simulator and "__IPU__" not in wanted.undefines
        for name, kernel in kernels.items():
            symbol = kernel.traits.symbol
            if kernel.traits.external and is_on_a_device:  # its C++ never runs there, and cannot stand in
                why = f"no file defines {symbol}{nearest_hint(symbol, unused, 0.3)}"
                if not wanted.infers:
                    why += "; add its assembly, or test its plain side with -U__IPU__"
                kernels[name] = Refused(why, symbol, external=True)
        unknown = {name: (signature, self.kernels[name]) for name, signature in self.unknown.items()}
        classes = [*self.kernels, *self.refused]
        return Loaded([*kernels.items()], dict(portable), classes, unknown, notes=self.notes, unchecked=unchecked)


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    library = load_library(paths, wanted)
    if not (library.kernels or wanted.infers):
        for name in library.strangers:
            if any(vertex_of(name) == signature.vertex for signature in wanted.known.values()):
                look_up(name, wanted.known)
        raise NoFamily(
            f"{', '.join(map(str, paths))}: no class is a known variant "
            f"(the classes: {', '.join(library.strangers) or 'none'}). "
            "Instantiate a template with `template class Name<...>;`, "
            f"or name a class with --bind 'Class<...>=VARIANT'. {FAMILY_HINT}"
        )
    return library.loaded(library.kernels, wanted)


def macros_for(wanted: Wanted) -> list[str]:
    """Those of the device, unless its portable side is asked for; and the user's."""
    defined = {define.partition("=")[0] for define in wanted.defines}
    on_device = (wanted.device.simulator or "__IPU__" in defined) and "__IPU__" not in wanted.undefines
    ours = [macro for macro in wanted.device.macros if on_device and macro.partition("=")[0] not in defined]
    return [macro for macro in (*ours, *wanted.defines) if macro.partition("=")[0] not in wanted.undefines]


def load_library(paths: Sequence[Path], wanted: Wanted, units: Sequence[Unit] = ()) -> SharedObject:
    """The side that the device would run."""
    recipe = _recipe(paths, wanted, units)
    has_sides = recipe.assembly is not None and (_branches(recipe) or any("__IPU_" in each for each in wanted.defines))
    return _load(recipe, wanted, units, _plain_side(paths, wanted, units) if has_sides else None)


def _plain_side(paths: Sequence[Path], wanted: Wanted, units: Sequence[Unit]) -> Callable[[], SharedObject]:
    """Its files are read now, so that they are known. It is loaded when it is first asked for."""
    failure: CompileError | None = None
    try:
        recipe = _recipe(paths, replace(wanted, undefines=(*wanted.undefines, "__IPU__")), units)
        if wanted.builds_ahead:
            build_ahead(recipe)
    except CompileError as error:
        failure = error

    @cache
    def loaded() -> SharedObject:
        nonlocal failure
        if not failure:
            try:
                return _load(recipe, replace(wanted, builds_ahead=False), units, None)
            except CompileError as error:
                failure = error
        why = str(failure)
        if called := [name for name in failure.undefined if any(name in unit.exported for unit in units)]:
            why = f"it calls {some_of(called)}, which only assembly defines; give it plain C++ under #ifndef __IPU__"
        raise BrokenSide(f"its plain side, without __IPU__, does not build: {why}")

    return loaded


def _recipe(paths: Sequence[Path], wanted: Wanted, units: Sequence[Unit]) -> Recipe:
    macros, narrows = macros_for(wanted), wanted.device.simulator
    on_device = any(macro.partition("=")[0] == "__IPU__" for macro in macros)
    sources = preprocessed(paths, wanted.include_dirs, [*macros, "VERTEX_TESTS_NARROW"] if narrows else macros)
    is_open = not any(each.startswith("__SUPERVISOR__") for each in (*macros, *wanted.undefines))
    if on_device and is_open and any(map(_is_for_a_supervisor, sources)):
        return _recipe(paths, replace(wanted, defines=(*wanted.defines, "__SUPERVISOR__")), units)
    for each in sources:
        wanted.reading.add_sources(each.files)
        wanted.reading.add_system_files([*each.system_headers, *each.our_headers, Compiler.find().command[0]])
    exported = sorted({name for unit in units for name in unit.exported if name in unit.symbols})
    with_assembly = [vertex_in(each) for each in exported if wanted.infers and each.startswith(PREFIX)]
    with_assembly += map(vertex_in, _started(sources, units))
    return Recipe(
        sources,
        sorted({*(signature.vertex for signature in wanted.known.values()), *with_assembly}),
        [binding(text, wanted.known) for text in dict.fromkeys(wanted.bind)],
        is_called=bool(units),
        narrows=narrows,
        assembly=exported if on_device else None,
        describes_all=wanted.infers,
    )


def _is_for_a_supervisor(source: Preprocessed) -> bool:
    """It asks whether it is, and has no class for workers."""
    if not any(b"__SUPERVISOR__" in Path(file).read_bytes() for file in source.files):
        return False
    return VERTEX_BASES & {each.text for each in source.tokens()} == {"SupervisorVertex"}


def _check_builtins(outline: Outline, vertex: str) -> None:
    """For a worker. A function that chooses at compile time may never have the call."""
    for passage in outline.reached_by(vertex):
        calls = [(one, word) for one, word in pairwise(passage.words) if _OF_A_SUPERVISOR.fullmatch(word)]
        builtins = [word for before, word in calls if before == "::" or word.startswith("__builtin")]
        if builtins and "constexpr" not in passage.words:
            file, first, last = passage.first.file, passage.first.line, passage.last.line
            lines = Path(file).read_text(errors="replace").split("\n")[first - 1 : last]
            line = next((at for at, text in enumerate(lines, first) if builtins[0] in text), first)
            raise UsageError(f"{file}:{line}: only a supervisor can call {builtins[0]}, and {vertex} is a worker")


def _started(sources: Sequence[Preprocessed], units: Sequence[Unit]) -> set[str]:
    """The symbols of classes on which some code may start workers."""
    named = {symbol for each in sources for symbol in re.findall(rf"{PREFIX}\w+", re.sub(r'"[ \t]*"', "", each.text))}
    named |= {symbol for unit in units for symbol in undefined_in(unit) if symbol.startswith(PREFIX)}
    return named.difference(*(unit.symbols for unit in units))


def _branches(recipe: Recipe) -> list[tuple[str, int]]:
    return list(dict.fromkeys(branch for each in recipe.sources for branch in each.branches))


def _other_side(recipe: Recipe, facts: Facts, vertex: str) -> tuple[str, ...]:
    """Of the branches that lie in no other vertex's class."""
    others = [(file, range(first, last + 1)) for name, file, first, last in facts["class_lines"] if name != vertex]
    branches = [
        f"{Path(file).name}:{line}"
        for file, line in _branches(recipe)
        if not any(file == other and line in lines for other, lines in others)
    ]
    which = (
        "the __IPU__ side (which a simulator runs)"
        if recipe.assembly is None
        else "the portable side (-U__IPU__ runs it)"
    )
    return (f"{which} of the branches at {some_of(branches)}",) if branches else ()


def binding(text: str, known: Mapping[str, Signature]) -> tuple[str, str]:
    spelling, _, variant = text.rpartition("=")
    if not spelling.strip():
        raise UsageError(
            f"--bind takes CLASS=VARIANT, such as 'my::Axpy<half>=ScaledAdd2D<half,half,half,false>', not {text!r}"
        )
    return " ".join(spelling.split()), look_up(variant, known).name


def _load(
    recipe: Recipe,
    wanted: Wanted,
    units: Sequence[Unit],
    portable: Callable[[], SharedObject] | None,
    traced: Facts | None = None,
) -> SharedObject:
    """`traced` is what the first build of these files has found out."""
    runtime, facts = library_for(recipe, wanted.watch, wanted.timeout)
    facts = (traced or {}) | facts
    if wanted.builds_ahead and not traced and not all(info.external for info in runtime.classes()):
        build_ahead(replace(recipe, mode="optimised", surveyed=facts["surveyed"]))

    @cache
    def rebuilt(mode: str) -> dict[str, CppKernel]:
        if mode == "fastest" and wanted.device.rounding_seed is not None:  # F16C only rounds to nearest
            return rebuilt("optimised")
        return _load(replace(recipe, mode=mode, surveyed=facts["surveyed"]), wanted, units, portable, facts).kernels

    def other_side(name: str) -> CppKernel | None:
        if not portable:
            return None
        for key, each in portable().refused.items():
            if each.traits.is_broken and name not in portable().kernels and vertex_of(key) == vertex_of(name):
                raise BrokenSide(f"its plain side, without __IPU__, does not build: {each.traits.refusal}")
        return portable().kernels.get(name)

    @cache
    def outline() -> Outline:
        return Outline(*(each.tokens() for each in recipe.sources))

    @cache
    def paddings_of(vertex: str) -> list[Padding]:
        """Of the structs that it can reach."""
        words = {word for each in outline().reached_by(vertex) for word in each.words} if facts["paddings"] else ()
        return [Padding(size, tuple(offsets)) for name, (size, offsets) in facts["paddings"] if name in words]

    started = _started(recipe.sources, units)
    symbols = (symbol_of(reflection.type_name(info.name)) for info in runtime.classes())
    workers = {symbol: FIRST_CLASS + index for index, symbol in enumerate(symbols) if symbol in started}
    library = _with_assembly(runtime, facts, units, wanted, workers)
    library.notes += facts["warnings"][:MOST_WARNINGS]
    called = library.assembly_for([]) if library.assembly_for else None
    assembled = [file.read_bytes() for unit in units for file in unit.files] if called else []
    library.digest = digest_of(facts["digests"][""], assembled)
    known, bound = wanted.known, {variant for _, variant in recipe.bindings}
    bound_classes = {info.name for info in runtime.classes() if info.bound_to}
    classes = {info.name: names.canonical(reflection.type_name(info.name)) for info in runtime.classes()}
    # A family may say `char` for `signed char`, or the reverse, if the files have no class of the very name.
    variants = {each.class_name: name for name, each in known.items()}
    lacking = {names.merged(spelled): name for spelled, name in variants.items() if spelled not in classes.values()}

    def kernel_of(info: ClassInfo, name: str) -> CppKernel:
        class_name = reflection.type_name(info.name)
        if name in known:
            signature, members = known[name], reflection.members(info, known[name])
        else:
            signature, members = reflection.as_declared(info, name, str(recipe.sources[0].path))
            library.unknown[name] = signature
        traits, vertex = _traits(info, signature, members, wanted, library.notes), vertex_of(class_name)
        if facts["names_a_counter"] and recipe.assembly is not None and not info.is_supervisor:
            _check_builtins(outline(), vertex)
        apart = () if signature.is_built_in else tuple(map(tuple, facts["constraints"].get(vertex, ())))
        demands = replace(traits.demands, apart=apart, reserved=called.linked.image.state if called else 0)
        own = facts["digests"].get(vertex, library.digest)
        traits = replace(
            traits,
            demands=demands,
            digest=digest_of(own, assembled),
            unchecked=_other_side(recipe, facts, vertex) if name in known else (),
            symbol=symbol_of(class_name),
            has_arrays=facts["has_arrays"],
            supervises=bool(info.is_supervisor) and starts_workers(facts["statements"]),
        )
        return CppKernel(
            runtime,
            info,
            members,
            traits,
            lambda mode: rebuilt(mode)[name],
            called,
            partial(other_side, name),
            own,
            outline,
            paddings_of(vertex),
        )

    for info in runtime.classes():
        spelled = classes[info.name]
        name = info.bound_to.decode() or variants.get(spelled) or lacking.get(names.merged(spelled), spelled)
        if name not in known and symbol_of(reflection.type_name(info.name)) in workers:
            continue  # a part of the vertex that starts it
        if name == spelled and spelled not in variants and not info.bound_to and name in known and not wanted.infers:
            library.strangers.append(name)
            continue
        if not info.bound_to and (name in bound or info.name in bound_classes):
            continue
        if name not in known and name.replace("uchar", "quarter") in known:  # quarter moves as bytes
            name = name.replace("uchar", "quarter")
        if name not in known and not wanted.infers:
            library.strangers.append(name)
            continue
        try:
            if name in library.kernels:
                raise UsageError(f"{name} is defined twice; test one kernel for it at a time")
            library.kernels[name] = kernel_of(info, name)
        except UsageError as error:
            if not wanted.infers:
                raise
            library.unknown.pop(name, None)
            library.refused[name] = Refused(str(error), symbol_of(reflection.type_name(info.name)))

    for spelling, complaint in facts["left_out"]:
        name, why = names.canonical(spelling), f"it does not compile: {complaint}"
        library.refused[name] = Refused(why, symbol_of(name), is_broken=True)
    named = {*recipe.vertices, *(vertex_of(spelling) for spelling, _ in recipe.bindings)}
    others = [
        names.canonical(reflection.plainly(each))
        for each in facts["classes"]
        if vertex_of(each) not in named and not wanted.infers
    ]
    library.strangers = list(dict.fromkeys([*library.strangers, *others]))
    return library


def _with_assembly(
    runtime: Runtime, facts: Facts, units: Sequence[Unit], wanted: Wanted, workers: dict[str, int]
) -> SharedObject:
    outside = assemble_lines(line for each in facts["statements"] if "operands" not in each for line in lines_of(each))
    functions = {symbol: number for number, symbol in enumerate(facts["functions"])}
    program = Program([*units, outside, assemble(LIBRARY)], functions | workers)

    def assembly_for(entries: Sequence[str]) -> CalledAssembly:
        return CalledAssembly(
            Linked(program, entries, is_open=True),
            outside,
            wanted.device,
            bundles_within(wanted.timeout),
            runtime.external,
        )

    return SharedObject(runtime, program=program, assembly_for=assembly_for if facts["is_interpreted"] else None)


def _traits(
    info: ClassInfo, signature: Signature, members: dict[str, Member], wanted: Wanted, notes: list[str]
) -> Traits:
    if others := reflection.unconnected(info, members):
        notes.append(f"{signature.name}: the variant has no field {', '.join(others)}, so nothing is connected to it")
    for name, member in members.items():
        if (
            member.direction == "InOut"
            and member.size
            and not isinstance(declared := signature.fields[name], InOut | Scratch)
        ):
            notes.append(
                f"{signature.name}: {name} is declared InOut, and is judged as the variant's {type(declared).__name__}"
            )
    try:
        slots = reflection.slots(info, members, on_a_tile=wanted.device.simulator)
    except UsageError as error:
        return Traits(refusal=f"{signature.name}: {error}")
    return Traits(
        Demands(slots), external=bool(info.external), is_native=True, has_leftovers=True, unlogged_stores=True
    )
