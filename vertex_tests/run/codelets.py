"""Loads a user's files: the kernels that they define, and the families that they declare."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

from vertex_tests.options.groups import Settings
from vertex_tests.spec.family import Family
from vertex_tests.spec.reasons import Reason, Untestable
from vertex_tests.spec.references import Reference, named_for
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.codelets import Codelets
from vertices.backends.protocol import Kernel, Loaded, Refused, Wanted, Watch, unwatched
from vertices.backends.python.imports import IMPORTER
from vertices.backends.python.kernels import PythonKernel
from vertices.backends.registry import backend_for, shared_out
from vertices.errors import FAMILY_HINT, UsageError
from vertices.families.catalogue import built_in
from vertices.machine.devices import device_named
from vertices.model.signature import Signature, look_up
from vertices.text import some_of
from vertices.toolchain.reading import Reading


def load(settings: Settings, signatures: Iterable[Signature], watch: Watch, reading: Reading) -> Codelets:
    found = Codelets()
    inventory, kernels, classes = found.inventory, found.kernels, found.classes
    known = built_in() | {signature.name: signature for signature in signatures}
    device = device_named(settings.device_type, settings.stochastic_rounding)
    wanted = Wanted(
        known,
        device,
        watch,
        settings.bind,
        settings.include_dir,
        settings.define,
        settings.undefine,
        settings.timeout,
        reading,
        settings.infer,
        settings.builds_ahead,
    )
    paths = [_existing(path) for path in dict.fromkeys(settings.codelets)]
    has_build_options = wanted.bind or wanted.include_dirs or wanted.defines or wanted.undefines
    if has_build_options and not settings.infer and not any(backend_for(path).is_built for path in paths):
        raise UsageError("--bind, -I, -D and -U apply to C++ and assembly files, and --codelets names none")

    def take(loaded: Loaded, files: Iterable[Path]) -> None:
        for name, variant in _declared(loaded, inventory.variants).items():
            inventory.variants[name], known[name] = variant, variant.signature
            inventory.family_digests[name] = _digest(variant.signature, loaded)
            inventory.declaring_files |= dict.fromkeys(map(str, files))
            if name in built_in():
                inventory.notes.append(f"your {name} takes the place of the built-in one")
        for reference in (each for each in loaded.declarations if isinstance(each, Reference)):
            _add(reference, found, known)
        earlier = dict(kernels)
        found.plain_sides.update(loaded.portable)
        classes.update(loaded.unknown)
        inventory.with_class += loaded.classes
        inventory.notes += loaded.notes
        inventory.unchecked += loaded.unchecked
        for spelling, kernel in loaded.kernels:
            try:
                name = spelling if spelling in classes or isinstance(kernel, Refused) else look_up(spelling, known).name
            except UsageError as error:
                raise UsageError(f"{', '.join(map(str, files))}: {error}. {FAMILY_HINT}") from None
            is_imported = name in earlier and _origin(kernel) == _origin(earlier[name])
            if kernels.setdefault(name, kernel) != kernel and not is_imported:
                raise UsageError(f"{name} is defined twice; test one kernel for it at a time")

    families = [_existing(path) for path in dict.fromkeys(settings.family)]
    reading.add_sources([*families, *paths])
    for file in families:
        if file not in paths:
            loaded = backend_for(file).load([file], wanted)
            if not any(isinstance(each, Reference) for each in loaded.declarations) and not _declared(loaded, {}):
                raise UsageError(
                    f"{file} declares no Family and no reference; to test its kernels, give it with --codelets"
                )
            take(replace(loaded, kernels=[]) if paths else loaded, [file])  # --codelets takes the place of its kernels
    for backend, files in shared_out(paths):
        for some in [files] if backend.is_built else [[file] for file in files]:
            take(backend.load(some, replace(wanted, infers=settings.infer or bool(found.references))), some)
    if not settings.infer:
        _keep_only_the_declared(found, known)
    if paths or families:
        inventory.defined = {name: kernel.traits for name, kernel in kernels.items()}
    for name, kernel in kernels.items():
        if kernel.traits.external and kernel.traits.refusal and not settings.infer:
            inventory.untestable[name] = Untestable(kernel.traits.refusal, Reason.NO_ASSEMBLY)
    inventory.without_family = [name for name in kernels if name not in known]
    return found


def _add(reference: Reference, found: Codelets, known: dict[str, Signature]) -> None:
    """It takes the place of a built-in family."""
    vertex, inventory = reference.vertex, found.inventory
    if (first := inventory.references.setdefault(vertex, str(reference))) != str(reference):
        raise UsageError(f"{vertex} has both {first} and {reference}")
    found.references[vertex] = reference
    for name in [each for each in known if named_for(each, [vertex])]:
        if not known.pop(name).is_built_in:
            raise UsageError(f"{name} has both a family and {reference}")


def _keep_only_the_declared(found: Codelets, known: Mapping[str, Signature]) -> None:
    """References have made the files show all their classes."""
    others = [name for name in found.kernels if name not in known and not found.reference_of(name)]
    for name in others if found.references else ():
        del found.kernels[name]
    if others and found.references:
        found.inventory.unchecked.append(f"classes that have no family and no reference: {some_of(others)}")


def _origin(kernel: Kernel) -> object:
    """The same for a function of a file that is named, and that another file imports."""
    function = kernel.function if isinstance(kernel, PythonKernel) else None
    code = getattr(function, "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code and not getattr(function, "__closure__", None) else kernel


def begin_imports(settings: Settings) -> None:
    files = [Path(file).absolute() for file in (*settings.family, *settings.codelets)]
    IMPORTER.begin([file for file in files if file.suffix.lower() == ".py"])


def variants_again(settings: Settings, inventory: Inventory) -> dict[str, Variant]:
    """For the parent, once a child has shown that the files load. What they print has been printed there."""
    variants, wanted = dict[str, Variant](), Wanted({}, device_named(settings.device_type), unwatched)
    if inventory.declaring_files:
        begin_imports(settings)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.TextIOWrapper(io.BytesIO())):
        for file in map(Path, inventory.declaring_files):
            variants |= _declared(backend_for(file).load([file], wanted), variants)
    return variants


def _declared(loaded: Loaded, earlier: Mapping[str, Variant]) -> dict[str, Variant]:
    """A file may run twice, as one that is named and as one that is imported."""
    found: dict[str, Variant] = {}
    for family in _families_among(loaded.declarations):
        for name, variant in family.items():
            first = found.setdefault(name, variant)
            other = first if first is not variant else earlier.get(name, variant)
            is_alike = (other.command, other.signature.origin) == (variant.command, variant.signature.origin)
            if first is not variant or not is_alike:
                raise UsageError(
                    f"{name} is declared twice, at {other.signature.origin} and at {variant.signature.origin}"
                )
    return found


def _families_among(values: Iterable[object]) -> Iterator[Family]:
    """A factory's families may have been gathered in a list or a dict."""
    for value in values:
        items = value.values() if type(value) is dict else value if isinstance(value, list | tuple) else [value]
        yield from (item for item in items if isinstance(item, Family))


def _digest(signature: Signature, loaded: Loaded) -> str:
    """A family that a neighbour declares depends on all the files."""
    file, _, line = signature.origin.rpartition(":")
    return (
        loaded.digest_at[file](int(line))
        if file in loaded.digest_at
        else "".join(at(0) for at in loaded.digest_at.values())
    )


def _existing(name: str) -> Path:
    if not Path(name).is_file():
        raise UsageError(f"{name}: no such file")
    return Path(name).absolute()
