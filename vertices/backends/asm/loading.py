"""From a user's assembly and C++ files to kernels: for each variant, what the chosen device would run."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from vertices.assembler import symbols
from vertices.assembler.assembly import assemble
from vertices.assembler.linked import Linked
from vertices.assembler.linker import LIBRARY, Program, lacking_among, refuse_newer
from vertices.assembler.unit import Unit
from vertices.backends import cpp
from vertices.backends.asm.kernels import AsmKernel
from vertices.backends.asm.state import VertexState
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.loading import SharedObject, binding, load_library, macros_for
from vertices.backends.digests import digest_of
from vertices.backends.protocol import Kernel, Loaded, Refused, Traits, Wanted
from vertices.errors import FAMILY_HINT, NoFamily, UsageError
from vertices.isa.execution import bundles_within
from vertices.isa.table import Trait
from vertices.model.signature import Signature
from vertices.text import some_of


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    sources = [path for path in paths if path.suffix.lower() in cpp.BACKEND.suffixes]
    is_portable = "__IPU__" in wanted.undefines and bool(sources)
    units = [unit_of(path, wanted) for path in paths if path not in sources]
    wanted.reading.add_sources(file for unit in units for file in unit.files)
    entries, of_classes = _entries(units, wanted, has_classes=bool(sources))
    if sources:
        library = load_library(sources, replace(wanted, bind=of_classes), units)
    else:
        library = SharedObject(program=Program([*units, assemble(LIBRARY)]))
    program, known = library.program, {**wanted.known, **library.unknown}
    if program.defined_twice and not wanted.infers:
        raise next(iter(program.defined_twice.values()))
    for name, kernel in library.kernels.items():  # a class that is bound to a variant has a symbol of its own name
        if (symbol := symbols.symbol_of(kernel.class_name)) in program.symbols:
            entries.setdefault(name, symbol)
    unpaired = {name: each for name, each in library.unknown.items() if name not in entries}
    for name, matching in symbols.variants_among(program.symbols.keys() - {*entries.values()}, unpaired).items():
        entries[name] = matching[0]

    kernels = dict[str, Kernel](library.kernels)
    for name, symbol in entries.items():
        if wanted.device.simulator and not (is_portable and name in kernels):
            kernels[name] = _kernel(program, symbol, known[name], library, wanted)
        elif name not in kernels:
            kernels[name] = Refused(
                f"{name} has only assembly, and {wanted.device.name} runs only C++; use Sim2", symbol
            )
    strangers = sorted({name for name in program.symbols if name.startswith(symbols.PREFIX)} - {*entries.values()})
    if not (kernels or wanted.infers):
        raise NoFamily(f"{', '.join(map(str, paths))}: {_why_none(units, strangers, wanted)}")
    in_cpp = {name for name, kernel in kernels.items() if isinstance(kernel, CppKernel)}
    for name in in_cpp if wanted.device.simulator and not is_portable else ():
        symbol = kernels[name].traits.symbol
        if any(symbol in unit.symbols for unit in units):
            kernels[name] = Refused(not_global(symbol), symbol)
    loaded = library.loaded(kernels, wanted, program.unreached(entries.values()) if in_cpp else [])
    for name in library.kernels.keys() - in_cpp:
        loaded.portable[name] = partial(_portable_side, library.kernels[name])
    if wanted.infers:  # whoever asks for that accounts for each class and symbol
        return loaded
    if strangers:
        loaded.unchecked.append(f"symbols that are not in the table: {some_of(strangers, 3)}")
    if entries.keys() & in_cpp or (entries and not wanted.device.simulator):
        loaded.unchecked.append(
            f"the assembly, which {'-U__IPU__' if is_portable else wanted.device.name} does not run"
        )
    return loaded


def unit_of(path: Path, wanted: Wanted) -> Unit:
    undefines = [each for each in wanted.undefines if each != "__IPU__"]
    macros = macros_for(replace(wanted, defines=(*wanted.defines, "__IPU__=1"), undefines=undefines))
    return assemble(path, wanted.include_dirs, macros)


def _entries(units: Sequence[Unit], wanted: Wanted, has_classes: bool) -> tuple[dict[str, str], list[str]]:
    """The symbol of each variant that has one; and the bindings that name no symbol."""
    exported = {name for unit in units for name in unit.exported if name in unit.symbols}
    bound, of_classes = dict[str, str](), []
    for text in dict.fromkeys(wanted.bind):
        symbol, variant = binding(text, wanted.known)
        if found := next((each for each in (symbol, symbols.PREFIX + symbol) if each in exported), None):
            bound[variant] = found
        elif has_classes and not symbol.startswith(symbols.PREFIX):
            of_classes.append(text)
        else:
            nearest = "".join(f"; the nearest is {each}" for each in get_close_matches(symbol, exported, 1))
            raise UsageError(f"--bind: the files define no global symbol {symbol}{nearest}")
    found_by_name = symbols.variants_among(exported - {*bound.values()}, wanted.known)
    left = {each for each in exported if each.startswith(symbols.PREFIX)}.difference(
        bound.values(), *found_by_name.values()
    )
    if left and not has_classes:
        found_by_name |= symbols.by_the_other_char(
            left, {name: each for name, each in wanted.known.items() if name not in found_by_name}
        )
    for name, matching in found_by_name.items():
        if name not in bound and len({each.rpartition("___")[0] for each in matching}) > 1:
            raise UsageError(
                f"{name} is defined twice, by {' and '.join(matching[:2])}; test one kernel for it at a time"
            )
    return {name: matching[0] for name, matching in found_by_name.items()} | bound, of_classes


def _kernel(program: Program, symbol: str, signature: Signature, library: SharedObject, wanted: Wanted) -> Kernel:
    declared = library.kernels.get(signature.name)
    bundles = program.reachable([symbol])
    instructions = [each for bundle in bundles for each in bundle.instructions]
    starts_workers = any(each.form.traits & Trait.STARTS_WORKERS for each in instructions)
    is_supervisor = starts_workers or any(bundle.mode == "supervisor" for bundle in bundles[:1])
    is_supervisor |= bool(declared and declared.info.is_supervisor)
    try:
        if misplaced := program.misplaced(symbol, "supervisor" if is_supervisor else "worker"):
            raise misplaced[0].place.refuse(f"a {misplaced[1]} has no `{misplaced[0].text}`")
        if declared and declared.traits.refusal:
            raise UsageError(declared.traits.refusal)
        if lacking := lacking_among(bundles):
            raise lacking.place.refuse(f"{signature.name} can reach `{lacking.text}`, which cannot be emulated")
        refuse_newer(bundles, wanted.device)
        calls_cpp = bool(program.needed([symbol])[1])
        called = library.assembly_for([symbol]) if calls_cpp and library.assembly_for else None
        linked = called.linked if called else Linked(program, [symbol])
    except UsageError as error:
        return Refused(str(error), symbol)
    state = VertexState(linked.image, declared.traits.demands.slots if declared else signature.slots)
    words, workers = linked.words_among(bundles), declared.info.workers if declared else signature.workers
    demands = state.demands
    if declared:  # which may run on the same operands, as the reference
        demands = replace(
            demands,
            apart=declared.traits.demands.apart,
            reserved=max(demands.reserved, declared.traits.demands.reserved),
        )
    entry = linked.number(symbol)
    digest = digest_of(linked.image.described(), entry, demands, workers, is_supervisor, calls_cpp and library.digest)
    return AsmKernel(
        linked.image,
        entry,
        words,
        state,
        workers,
        Traits(
            demands,
            supervises=is_supervisor,
            is_native=True,
            has_leftovers=calls_cpp or linked.image.has_variables,
            digest=digest,
            symbol=symbol,
        ),
        bundles_within(wanted.timeout),
        library.runtime if calls_cpp else None,
        called,
    )


def _portable_side(kernel: CppKernel) -> Kernel:
    return kernel.portable() or kernel


def not_global(symbol: str) -> str:
    return f"{symbol} is not global; add `.globl {symbol}`"


def _why_none(units: Sequence[Unit], strangers: Sequence[str], wanted: Wanted) -> str:
    if hidden := [
        name for unit in units for name in unit.symbols if name.startswith(symbols.PREFIX) and name not in unit.exported
    ]:
        return not_global(hidden[0])
    if not strangers:
        return f"no symbol starts with {symbols.PREFIX}; name the entry with --bind 'SYMBOL=VARIANT'"
    usual = {symbols.usual_symbol(signature): name for name, signature in wanted.known.items()}
    (nearest,) = get_close_matches(strangers[0], usual, 1, 0)
    return (
        f"{strangers[0]} is no known variant's symbol. The nearest is {nearest}, with any namespace, for "
        f"{usual[nearest]}. Or name the variant with --bind 'SYMBOL=VARIANT'. {FAMILY_HINT}"
    )
