"""From a user's C++ files to kernels: build, load, and match each class with its variant."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from vertices.backends.cpp import reflection, source
from vertices.backends.cpp.build import Recipe, library_for, preprocessed
from vertices.backends.cpp.classes import vertex_of
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.reflection import ClassInfo, Member
from vertices.backends.cpp.runtime import Runtime
from vertices.backends.protocol import Loaded, Traits, Wanted
from vertices.errors import UsageError
from vertices.machine.placement import Demands
from vertices.model import names
from vertices.model.fields import InOut
from vertices.model.signature import Signature, look_up
from vertices.model.symbols import symbol_of


@dataclass
class Library:
    runtime: Runtime | None = None
    kernels: dict[str, CppKernel] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)  # that assembly may call: their numbers, by symbol
    notes: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # vertex classes that are no known variant
    left_out: list[str] = field(default_factory=list)  # of the files' code

    def unchecked(self, run: Mapping[str, CppKernel], why_no_assembly: Callable[[CppKernel], str]) -> list[str]:
        """If these of its kernels are run."""
        lines = [f"classes that are not in the table: {', '.join(self.strangers)}"] * bool(self.strangers)
        if external := [name for name, kernel in run.items() if kernel.traits.external]:
            some = "; ".join(f"for {name}, {why_no_assembly(run[name])}" for name in external[:8])
            lines.append(
                "the simulator's rules, for C++ that never runs on a device because isExternalCodelet is true. It is "
                f"judged by the IpuModel rules: {some}" + f"; and {len(external) - 8} more" * (len(external) > 8)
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
            "Instantiate a template with `template class Name<...>;`, or name a class with --bind 'Class<...>=VARIANT'"
        )
    unchecked = library.unchecked(library.kernels, lambda kernel: f"no file defines {symbol_of(kernel.class_name)}")
    return Loaded([*library.kernels.items()], notes=library.notes, unchecked=unchecked)


def load_library(paths: Sequence[Path], wanted: Wanted, *, is_called: bool = False) -> Library:
    bindings = [binding(text, wanted.known) for text in dict.fromkeys(wanted.bind)]
    vertices = sorted({signature.vertex for signature in wanted.known.values()})
    return _load(
        Recipe(preprocessed(paths, wanted.include_dirs, wanted.defines), vertices, bindings, is_called), wanted
    )


def binding(text: str, known: Mapping[str, Signature]) -> tuple[str, str]:
    spelling, _, variant = text.rpartition("=")
    if not spelling.strip():
        raise UsageError(
            f"--bind takes CLASS=VARIANT, such as 'my::Axpy<half>=ScaledAdd2D<half,half,half,false>', not {text!r}"
        )
    return " ".join(spelling.split()), look_up(variant, known).name


def _load(recipe: Recipe, wanted: Wanted) -> Library:
    path, facts = library_for(recipe)
    with wanted.watch(f"a static initialiser of {', '.join(each.path.name for each in recipe.sources)}"):
        runtime = Runtime(path, [header for each in recipe.sources for header in each.system_headers])

    @cache
    def untraced() -> dict[str, CppKernel]:
        # F16C's conversions are far faster than ours, but only round to nearest.
        mode = "fastest" if wanted.device.rounding_seed is None else "optimised"
        return _load(replace(recipe, mode=mode, is_called=False), wanted).kernels

    library = Library(runtime, functions={symbol: number for number, symbol in enumerate(facts["functions"])})
    known, bound = wanted.known, {variant for _, variant in recipe.bindings}
    bound_classes = {info.name for info in runtime.classes() if info.bound_to}
    for info in runtime.classes():
        name = info.bound_to.decode() or names.canonical(reflection.type_name(info.name))
        if not info.bound_to and (name in bound or info.name in bound_classes):
            continue
        if name not in known and name.replace("uchar", "quarter") in known:  # quarter moves as bytes
            name = name.replace("uchar", "quarter")
        if name not in known:
            library.strangers.append(name)
        elif name not in library.kernels:
            members, traits = _connected(info, known[name], wanted, library.notes)
            library.kernels[name] = CppKernel(
                runtime, info, members, traits, partial(lambda name: untraced()[name], name)
            )
        elif "signed char" not in reflection.type_name(info.name):  # C++ tells it from char, and we do not
            raise UsageError(f"{name} is defined twice; test one kernel for it at a time")

    named = {*recipe.vertices, *(vertex_of(spelling) for spelling, _ in recipe.bindings)}
    others = [names.canonical(each) for each in facts["classes"] if vertex_of(each) not in named]
    library.strangers = list(dict.fromkeys([*library.strangers, *others]))
    if branches := source.ipu_branches(dict.fromkeys(file for each in recipe.sources for file in each.files)):
        on_device = any(define.partition("=")[0] == "__IPU__" for define in wanted.defines)
        which = "the host's side of the __IPU__ branches" if on_device else "the __IPU__ branches (try -D__IPU__)"
        library.left_out.append(f"{which}, not compiled: {', '.join(branches)}")
    return library


def _connected(
    info: ClassInfo, signature: Signature, wanted: Wanted, notes: list[str]
) -> tuple[dict[str, Member], Traits]:
    members = reflection.members(info, signature)
    if others := reflection.unconnected(info, members):
        notes.append(f"{signature.name}: the variant has no field {', '.join(others)}, so nothing is connected to it")
    for name, member in members.items():
        if member.direction == "InOut" and not isinstance(declared := signature.fields[name], InOut):
            notes.append(
                f"{signature.name}: {name} is declared InOut, and is judged as the variant's {type(declared).__name__}"
            )
    try:
        slots = reflection.slots(info, members, on_a_tile=wanted.device.simulator)
    except UsageError as error:
        return members, Traits(refusal=f"{signature.name}: {error}")
    return members, Traits(Demands(slots), external=bool(info.external), unlogged_stores=True)
