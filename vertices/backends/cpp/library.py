"""From a user's C++ files to kernels: build, load, and match each class with its variant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vertices.backends.cpp import reflection, source
from vertices.backends.cpp.build import Recipe, library_for
from vertices.backends.cpp.reflection import ClassInfo
from vertices.backends.cpp.runtime import Runtime
from vertices.backends.cpp.tracing import NativeKernel
from vertices.backends.python.kernels import Traits
from vertices.errors import UsageError
from vertices.model import names
from vertices.model.fields import InOut
from vertices.model.signature import Signature, look_up


@dataclass
class Library:
    kernels: dict[str, NativeKernel] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def load_library(
    paths: Sequence[Path],
    known: Mapping[str, Signature],
    bind: Sequence[str],
    include_dirs: Sequence[str],
    defines: Sequence[str],
    mode: str,
) -> Library:
    bindings = [_binding(text, known) for text in dict.fromkeys(bind)]
    fields: dict[str, list[str]] = {variant: list(known[variant].fields) for _, variant in bindings}
    for signature in known.values():
        fields[signature.vertex] = sorted({*fields.get(signature.vertex, ()), *signature.fields})
    path, facts = library_for(Recipe(paths, fields, bindings, include_dirs, defines, mode))
    runtime = Runtime(path, facts["files"])

    library, strangers = Library(), []
    bound = {variant for _, variant in bindings}
    bound_classes = {info.name for info in runtime.classes() if info.bound_to}
    for info in runtime.classes():
        name = info.bound_to.decode() or names.canonical(reflection.type_name(info.name))
        if not info.bound_to and (name in bound or info.name in bound_classes):
            continue
        if name not in known and name.replace("uchar", "quarter") in known:  # quarter moves as bytes
            name = name.replace("uchar", "quarter")
        if name not in known:
            strangers.append(name)
        elif name in library.kernels:
            if "signed char" not in reflection.type_name(info.name):  # C++ tells it from char, and we do not
                raise UsageError(f"{name} is defined twice; test one kernel for it at a time")
        else:
            library.kernels[name] = _kernel(runtime, info, known[name], library.notes)

    if not library.kernels:
        if strangers:
            look_up(strangers[0], known)
        raise UsageError(
            f"{', '.join(map(str, paths))}: no class is a known variant "
            f"(the classes: {', '.join(facts['classes']) or 'none'}). "
            "Instantiate a template with `template class Name<...>;`, or name a class with --bind 'Class<...>=VARIANT'"
        )
    if strangers:
        library.unchecked.append(f"classes that are not in the table: {', '.join(dict.fromkeys(strangers))}")
    if external := [name for name, kernel in library.kernels.items() if kernel.traits.external]:
        some = ", ".join(external[:3]) + f" and {len(external) - 3} more" * (len(external) > 3)
        library.unchecked.append(
            f"the simulator's rules for {some}: isExternalCodelet is true, so the C++ never runs on a device "
            "and is judged by the IpuModel rules"
        )
    if branches := source.ipu_branches(facts["files"]):
        on_device = any(define.partition("=")[0] == "__IPU__" for define in defines)
        which = "the host's side of the __IPU__ branches" if on_device else "the __IPU__ branches (try -D__IPU__)"
        library.unchecked.append(f"{which}, not compiled: {', '.join(branches)}")
    return library


def _binding(text: str, known: Mapping[str, Signature]) -> tuple[str, str]:
    spelling, _, variant = text.rpartition("=")
    if not spelling.strip():
        raise UsageError(
            f"--bind takes CLASS=VARIANT, such as 'my::Axpy<half>=ScaledAdd2D<half,half,half,false>', not {text!r}"
        )
    return " ".join(spelling.split()), look_up(variant, known).name


def _kernel(runtime: Runtime, info: ClassInfo, signature: Signature, notes: list[str]) -> NativeKernel:
    members = reflection.members(info, signature)
    if reflection.has_other_fields(info, members):
        notes.append(
            f"{signature.name}: the class has other members than {', '.join(members)}; nothing is connected to them"
        )
    operands = {name: member for name, member in members.items() if member.shape != "value"}
    for name, member in operands.items():
        if member.direction == "InOut" and not isinstance(declared := signature.fields[name], InOut):
            notes.append(
                f"{signature.name}: {name} is declared InOut, and is judged as the variant's {type(declared).__name__}"
            )
    alignments = {name: member.alignment for name, member in operands.items()}
    return NativeKernel(runtime, info, members, Traits(alignments, bool(info.external), unlogged_stores=True))
