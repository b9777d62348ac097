"""Loads a user's files: the kernels that they define, and the families that they declare."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from vertex_tests.spec.family import Family
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.settings import Settings
from vertices.backends.protocol import Kernel, Loaded, Wanted, Watch
from vertices.backends.registry import backend_for, shared_out
from vertices.errors import FAMILY_HINT, UsageError
from vertices.families.catalogue import built_in
from vertices.machine.devices import device_named
from vertices.model.signature import Signature, look_up
from vertices.toolchain.reading import Reading

Portable = dict[str, Callable[[], Kernel | None]]  # builds the plain C++ of a variant whose kernel is other code


def load(
    settings: Settings, signatures: Iterable[Signature], watch: Watch
) -> tuple[dict[str, Kernel], Portable, Inventory]:
    inventory, kernels, portable = Inventory(reading=Reading(settings.include_dir)), dict[str, Kernel](), Portable()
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
        inventory.reading,
    )
    paths = [_existing(path) for path in dict.fromkeys(settings.codelets)]
    if not any(backend_for(path).is_built for path in paths) and (
        wanted.bind or wanted.include_dirs or wanted.defines or wanted.undefines
    ):
        raise UsageError("--bind, -I, -D and -U apply to C++ and assembly files, and --codelets names none")

    def take(loaded: Loaded, files: Iterable[Path]) -> None:
        for family in _families_among(loaded.declarations):
            inventory.variants.update(family)
            inventory.family_digests |= {name: _digest(variant.signature, loaded) for name, variant in family.items()}
            known.update({name: variant.signature for name, variant in family.items()})
        portable.update(loaded.portable)
        inventory.notes += loaded.notes
        inventory.unchecked += loaded.unchecked
        for spelling, kernel in loaded.kernels:
            try:
                name = look_up(spelling, known).name
            except UsageError as error:
                raise UsageError(f"{', '.join(map(str, files))}: {error}. {FAMILY_HINT}") from None
            if kernels.setdefault(name, kernel) != kernel:
                raise UsageError(f"{name} is defined twice; test one kernel for it at a time")

    if settings.family and (file := _existing(settings.family)) not in paths:
        loaded = backend_for(file).load([file], wanted)
        take(replace(loaded, kernels=[]) if paths else loaded, [file])  # --codelets takes the place of its kernels
    for backend, files in shared_out(paths):
        take(backend.load(files, wanted), files)
    if settings.family and not inventory.variants:
        raise UsageError(f"{settings.family} declares no Family; to test its kernels, give it with --codelets")
    if paths or settings.family:
        inventory.defined = {name: kernel.traits for name, kernel in kernels.items()}
    return kernels, portable, inventory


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
