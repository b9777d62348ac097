"""From a user's C++ files to kernels: build, load, and match each class with its variant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from vertices.backends.cpp import reflection, source
from vertices.backends.cpp.build import Recipe, library_for, preprocessed
from vertices.backends.cpp.classes import vertex_of
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.reflection import ClassInfo, Member
from vertices.backends.cpp.runtime import Runtime
from vertices.backends.protocol import Loaded, Traits, Wanted
from vertices.errors import UsageError
from vertices.model import names
from vertices.model.fields import InOut
from vertices.model.signature import Signature, look_up


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    bindings = [_binding(text, wanted.known) for text in dict.fromkeys(wanted.bind)]
    vertices = sorted({signature.vertex for signature in wanted.known.values()})
    return _load(Recipe(preprocessed(paths, wanted.include_dirs, wanted.defines), vertices, bindings), wanted)


def _load(recipe: Recipe, wanted: Wanted) -> Loaded:
    known, bindings, paths = wanted.known, recipe.bindings, [each.path for each in recipe.sources]
    path, facts = library_for(recipe)
    with wanted.watch(f"a static initialiser of {', '.join(each.name for each in paths)}"):
        runtime = Runtime(path, [header for each in recipe.sources for header in each.system_headers])

    @cache
    def untraced() -> dict[str, Any]:
        # F16C's conversions are far faster than ours, but only round to nearest.
        mode = "fastest" if wanted.device.rounding_seed is None else "optimised"
        return dict(_load(replace(recipe, mode=mode), wanted).kernels)

    library, kernels, strangers = Loaded(), dict[str, CppKernel](), []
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
        elif name in kernels:
            if "signed char" not in reflection.type_name(info.name):  # C++ tells it from char, and we do not
                raise UsageError(f"{name} is defined twice; test one kernel for it at a time")
        else:
            members, traits = _connected(info, known[name], library.notes)
            kernels[name] = CppKernel(runtime, info, members, traits, partial(lambda name: untraced()[name], name))

    library.kernels += kernels.items()
    if not kernels:
        if strangers:
            look_up(strangers[0], known)
        raise UsageError(
            f"{', '.join(map(str, paths))}: no class is a known variant "
            f"(the classes: {', '.join(facts['classes']) or 'none'}). "
            "Instantiate a template with `template class Name<...>;`, or name a class with --bind 'Class<...>=VARIANT'"
        )
    named = {*recipe.vertices, *(vertex_of(spelling) for spelling, _ in bindings)}
    strangers += [names.canonical(each) for each in facts["classes"] if vertex_of(each) not in named]
    if strangers:
        library.unchecked.append(f"classes that are not in the table: {', '.join(dict.fromkeys(strangers))}")
    if external := [name for name, kernel in kernels.items() if kernel.traits.external]:
        some = ", ".join(external[:3]) + f" and {len(external) - 3} more" * (len(external) > 3)
        library.unchecked.append(
            f"the simulator's rules for {some}: isExternalCodelet is true, so the C++ never runs on a device "
            "and is judged by the IpuModel rules"
        )
    if branches := source.ipu_branches(dict.fromkeys(file for each in recipe.sources for file in each.files)):
        on_device = any(define.partition("=")[0] == "__IPU__" for define in wanted.defines)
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


def _connected(info: ClassInfo, signature: Signature, notes: list[str]) -> tuple[dict[str, Member], Traits]:
    members = reflection.members(info, signature)
    if others := reflection.unconnected(info, members):
        notes.append(f"{signature.name}: the variant has no field {', '.join(others)}, so nothing is connected to it")
    operands = {name: member for name, member in members.items() if member.shape != "value"}
    for name, member in operands.items():
        if member.direction == "InOut" and not isinstance(declared := signature.fields[name], InOut):
            notes.append(
                f"{signature.name}: {name} is declared InOut, and is judged as the variant's {type(declared).__name__}"
            )
    alignments = {name: member.alignment for name, member in operands.items()}
    return members, Traits(alignments, bool(info.external), unlogged_stores=True)
