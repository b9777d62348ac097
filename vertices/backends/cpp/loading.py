"""From a user's C++ files to kernels: build, load, and match each class with its variant."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from vertices.assembler.assembly import assemble, assemble_lines
from vertices.assembler.linked import Linked
from vertices.assembler.linker import LIBRARY, Program
from vertices.assembler.symbols import symbol_of
from vertices.assembler.unit import Unit
from vertices.backends.cpp import reflection
from vertices.backends.cpp.build import Recipe, library_for, preprocessed
from vertices.backends.cpp.called_assembly import CalledAssembly, lines_of, may_lack
from vertices.backends.cpp.classes import vertex_of
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.reflection import ClassInfo, Member
from vertices.backends.cpp.runtime import Runtime
from vertices.backends.digests import digest_of
from vertices.backends.protocol import Loaded, Traits, Wanted
from vertices.errors import FAMILY_HINT, UsageError
from vertices.isa.execution import bundles_within
from vertices.machine.placement import Demands
from vertices.model import names
from vertices.model.fields import InOut, Scratch
from vertices.model.signature import Signature, look_up
from vertices.text import TurnedOff, some_of
from vertices.toolchain.cache import Facts
from vertices.toolchain.compiler import CompileError, Compiler

MOST_WARNINGS = 10


@dataclass
class Library:
    runtime: Runtime | None = None
    kernels: dict[str, CppKernel] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # vertex classes that are no known variant
    left_out: list[str] = field(default_factory=list)  # of the files' code
    program: Program = field(default_factory=lambda: Program([]))  # the assembly that is linked with it
    assembly_for: Callable[[Sequence[str]], CalledAssembly] | None = (
        None  # for these entries, if it uses builtins or assembly
    )
    digest: str = ""  # of all its code

    def without_assembly(self, names: Iterable[str]) -> dict[str, CppKernel]:
        """An external class's C++ only ever runs off the device, so its portable side is the one to test."""
        kernels = {name: self.kernels[name] for name in names}
        for name, kernel in kernels.items():
            if kernel.traits.external and (portable := kernel.portable()):
                kernels[name] = replace(
                    portable,
                    traits=replace(kernel.traits, digest=portable.traits.digest, unchecked=portable.traits.unchecked),
                )
        return kernels

    def unchecked(self, run: Mapping[str, CppKernel], why_no_assembly: Callable[[CppKernel], str]) -> list[str]:
        """If these of its kernels are run."""
        lines = [f"classes that are not in the table: {some_of(self.strangers)}"] * bool(self.strangers)
        if external := [f"for {name}, {why_no_assembly(each)}" for name, each in run.items() if each.traits.external]:
            lines.append(
                TurnedOff(
                    "the simulator's rules, for C++ that never runs on a device because isExternalCodelet is true. "
                    f"It is judged by the IpuModel rules: {some_of(external, 8, '; ')}"
                )
            )
        return [*lines, *self.left_out]


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    library = load_library(paths, wanted)
    if not library.kernels:
        for name in library.strangers:
            if any(vertex_of(name) == signature.vertex for signature in wanted.known.values()):
                look_up(name, wanted.known)
        raise UsageError(
            f"{', '.join(map(str, paths))}: no class is a known variant "
            f"(the classes: {', '.join(library.strangers) or 'none'}). "
            "Instantiate a template with `template class Name<...>;`, "
            f"or name a class with --bind 'Class<...>=VARIANT'. {FAMILY_HINT}"
        )
    unchecked = library.unchecked(library.kernels, lambda kernel: f"no file defines {symbol_of(kernel.class_name)}")
    kernels = library.without_assembly(library.kernels)
    return Loaded(
        [*kernels.items()],
        {name: kernel.portable for name, kernel in kernels.items()},
        notes=library.notes,
        unchecked=unchecked,
    )


def macros_for(wanted: Wanted) -> list[str]:
    """Those of the device, unless its portable side is asked for; and the user's."""
    defined = {define.partition("=")[0] for define in wanted.defines}
    on_device = (wanted.device.simulator or "__IPU__" in defined) and "__IPU__" not in wanted.undefines
    ours = [macro for macro in wanted.device.macros if on_device and macro.partition("=")[0] not in defined]
    return [macro for macro in (*ours, *wanted.defines) if macro.partition("=")[0] not in wanted.undefines]


def load_library(paths: Sequence[Path], wanted: Wanted, units: Sequence[Unit] = ()) -> Library:
    """The side that the device would run; or the portable side, if the other needs something that we lack."""

    @cache
    def portable() -> Library | None:
        with suppress(UsageError):
            return _load(
                _recipe(paths, replace(wanted, undefines=(*wanted.undefines, "__IPU__")), units), wanted, units, None
            )
        return None

    try:
        recipe = _recipe(paths, wanted, units)
        has_sides = recipe.assembly is not None and bool(_branches(recipe))
        return _load(recipe, wanted, units, portable if has_sides else None)
    except CompileError as error:
        if not (error.lacking and (library := portable())):
            raise
        library.left_out = [
            TurnedOff(f"the __IPU__ side, which needs what we lack; the portable side ran: {error.lacking[-300:]}")
        ]
        return library


def classes_of(paths: Sequence[Path], wanted: Wanted) -> list[ClassInfo]:
    """Every vertex class that the files complete."""
    return list(library_for(replace(_recipe(paths, wanted, ()), vertices=None), wanted.watch)[0].classes())


def _recipe(paths: Sequence[Path], wanted: Wanted, units: Sequence[Unit]) -> Recipe:
    macros, narrows = macros_for(wanted), wanted.device.simulator
    on_device = any(macro.partition("=")[0] == "__IPU__" for macro in macros)
    sources = preprocessed(paths, wanted.include_dirs, [*macros, *["VERTEX_TESTS_NARROW"] * narrows])
    for each in sources:
        wanted.reading.add_sources(each.files)
        wanted.reading.add_system_files([*each.system_headers, *each.our_headers, Compiler.find().command[0]])
    return Recipe(
        sources,
        sorted({signature.vertex for signature in wanted.known.values()}),
        [binding(text, wanted.known) for text in dict.fromkeys(wanted.bind)],
        is_called=bool(units),
        narrows=narrows,
        assembly=sorted({name for unit in units for name in unit.exported if name in unit.symbols})
        if on_device
        else None,
    )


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
    return (f"{which} of the branches at {some_of(branches)}",) * bool(branches)


def binding(text: str, known: Mapping[str, Signature]) -> tuple[str, str]:
    spelling, _, variant = text.rpartition("=")
    if not spelling.strip():
        raise UsageError(
            f"--bind takes CLASS=VARIANT, such as 'my::Axpy<half>=ScaledAdd2D<half,half,half,false>', not {text!r}"
        )
    return " ".join(spelling.split()), look_up(variant, known).name


def _load(
    recipe: Recipe, wanted: Wanted, units: Sequence[Unit], portable: Callable[[], Library | None] | None
) -> Library:
    runtime, facts = library_for(recipe, wanted.watch)

    @cache
    def optimised() -> dict[str, CppKernel]:
        # F16C's conversions are far faster than ours, but only round to nearest.
        mode = "fastest" if wanted.device.rounding_seed is None else "optimised"
        return _load(replace(recipe, mode=mode), wanted, units, portable).kernels

    def other_side(name: str) -> CppKernel | None:
        other = portable and portable()
        return other.kernels.get(name) if other else None

    library = _with_assembly(runtime, facts, units, wanted)
    library.notes += facts["warnings"][:MOST_WARNINGS]
    called = library.assembly_for([]) if library.assembly_for else None
    may_change_sides = bool(portable and called and may_lack(facts["statements"], units))
    if portable and may_change_sides:
        portable()  # built now, because a launch is timed
    assembled = [file.read_bytes() for unit in units for file in unit.files] if called else []
    library.digest = digest_of(facts["digests"][""], assembled)
    known, bound = wanted.known, {variant for _, variant in recipe.bindings}
    bound_classes = {info.name for info in runtime.classes() if info.bound_to}
    classes = {info.name: names.canonical(reflection.type_name(info.name)) for info in runtime.classes()}
    # A family may say `char` for `signed char`, or the reverse, if the files have no class of the very name.
    variants = {each.class_name: name for name, each in known.items()}
    lacking = {names.merged(spelled): name for spelled, name in variants.items() if spelled not in classes.values()}
    for info in runtime.classes():
        spelled = classes[info.name]
        name = info.bound_to.decode() or variants.get(spelled) or lacking.get(names.merged(spelled), spelled)
        if name == spelled and spelled not in variants and not info.bound_to and name in known:
            library.strangers.append(name)
            continue
        if not info.bound_to and (name in bound or info.name in bound_classes):
            continue
        if name not in known and name.replace("uchar", "quarter") in known:  # quarter moves as bytes
            name = name.replace("uchar", "quarter")
        if name not in known:
            library.strangers.append(name)
        elif name not in library.kernels:
            members, traits = _connected(info, known[name], wanted, library.notes)
            if not known[name].is_built_in:  # a built-in variant has its own say
                apart = tuple(map(tuple, facts["constraints"].get(vertex_of(reflection.type_name(info.name)), ())))
                traits = replace(traits, demands=replace(traits.demands, apart=apart))
            if called:
                traits = replace(traits, demands=replace(traits.demands, reserved=called.linked.image.state))
            if not may_change_sides:
                own = facts["digests"].get(vertex_of(reflection.type_name(info.name)), library.digest)
                traits = replace(traits, digest=digest_of(own, assembled))
            traits = replace(traits, unchecked=_other_side(recipe, facts, vertex_of(reflection.type_name(info.name))))
            fast = partial(lambda name: optimised()[name], name)
            library.kernels[name] = CppKernel(runtime, info, members, traits, fast, called, partial(other_side, name))
        else:
            raise UsageError(f"{name} is defined twice; test one kernel for it at a time")

    named = {*(recipe.vertices or ()), *(vertex_of(spelling) for spelling, _ in recipe.bindings)}
    others = [names.canonical(each) for each in facts["classes"] if vertex_of(each) not in named]
    library.strangers = list(dict.fromkeys([*library.strangers, *others]))
    return library


def _with_assembly(runtime: Runtime, facts: Facts, units: Sequence[Unit], wanted: Wanted) -> Library:
    outside = assemble_lines(line for each in facts["statements"] if "operands" not in each for line in lines_of(each))
    functions = {symbol: number for number, symbol in enumerate(facts["functions"])}
    program = Program([*units, outside, assemble(LIBRARY)], functions)

    def assembly_for(entries: Sequence[str]) -> CalledAssembly:
        return CalledAssembly(
            Linked(program, entries, is_open=True), outside, bundles_within(wanted.timeout), runtime.external
        )

    return Library(runtime, program=program, assembly_for=assembly_for if facts["is_interpreted"] else None)


def _connected(
    info: ClassInfo, signature: Signature, wanted: Wanted, notes: list[str]
) -> tuple[dict[str, Member], Traits]:
    members = reflection.members(info, signature)
    if others := reflection.unconnected(info, members):
        notes.append(f"{signature.name}: the variant has no field {', '.join(others)}, so nothing is connected to it")
    for name, member in members.items():
        if member.direction == "InOut" and not isinstance(declared := signature.fields[name], InOut | Scratch):
            notes.append(
                f"{signature.name}: {name} is declared InOut, and is judged as the variant's {type(declared).__name__}"
            )
    try:
        slots = reflection.slots(info, members, on_a_tile=wanted.device.simulator)
    except UsageError as error:
        return members, Traits(refusal=f"{signature.name}: {error}")
    return members, Traits(
        Demands(slots), external=bool(info.external), is_native=True, has_leftovers=True, unlogged_stores=True
    )
