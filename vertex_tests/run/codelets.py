"""Loads a user's files: the kernels that they define, and the families that they declare."""

import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from vertex_tests.spec.family import Family
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.variant import Variant
from vertices.backends.python.kernels import Definition, Kernel, PythonKernel, Traits, collecting
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.model.signature import Signature, look_up

if TYPE_CHECKING:
    from vertices.backends.cpp.library import Library

CPP_SUFFIXES = (".cpp", ".cc", ".cxx")


@dataclass
class Inventory:
    """What the files hold, in a form that can leave the process that loaded them."""

    defined: dict[str, Traits] | None = None  # None: the built-in emulators are under test
    variants: dict[str, Variant] = field(default_factory=dict)  # of the user's own families
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def load(
    settings: Settings, signatures: Iterable[Signature], watch: Callable[[str], AbstractContextManager[object]]
) -> tuple[dict[str, Kernel], Inventory]:
    inventory = Inventory()
    paths = [_existing(path) for path in dict.fromkeys(settings.codelets)]
    python = [path for path in paths if path.suffix.lower() == ".py"]
    family = [_existing(settings.family)] if settings.family else []

    definitions: list[tuple[Path, Definition]] = []
    for path in dict.fromkeys([*family, *python]):
        with watch(str(path)):
            module, defined = _execute(path)
        families = [value for value in vars(module).values() if isinstance(value, Family)]
        inventory.variants.update(variant for declared in families for variant in declared.items())
        if path in family and not families:
            raise UsageError(f"{path} declares no Family; to test its kernels, give it with --codelets")
        if path in python or not paths:  # --codelets takes the place of a family file's own kernels
            definitions += [(path, definition) for definition in defined]

    known = built_in() | {signature.name: signature for signature in signatures}
    known |= {name: variant.signature for name, variant in inventory.variants.items()}
    kernels: dict[str, Kernel] = {}
    for path, (name, function) in definitions:
        try:
            _define(kernels, look_up(name, known).name, PythonKernel(function))
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
    if len(python) < len(paths):
        library = load_cpp(settings, known)
        inventory.notes, inventory.unchecked = library.notes, library.unchecked
        for name, kernel in library.kernels.items():
            _define(kernels, name, kernel)
    elif settings.bind or settings.include_dir or settings.define:
        raise UsageError("--bind, -I and -D apply to C++ files, and --codelets names none")

    if paths or family:
        inventory.defined = {name: kernel.traits for name, kernel in kernels.items()}
    return kernels, inventory


def load_cpp(settings: Settings, known: Mapping[str, Signature], *, traced: bool = True) -> "Library":
    from vertices.backends.cpp.library import load_library

    paths = [Path(name).absolute() for name in dict.fromkeys(settings.codelets) if name.lower().endswith(CPP_SUFFIXES)]
    # F16C's conversions are far faster than ours, but only round to nearest.
    mode = "traced" if traced else "optimised" if settings.stochastic_rounding is not None else "fastest"
    return load_library(paths, known, settings.bind, settings.include_dir, settings.define, mode)


def _define(kernels: dict[str, Kernel], name: str, kernel: Kernel) -> None:
    if kernels.setdefault(name, kernel) != kernel:
        raise UsageError(f"{name} is defined twice; test one kernel for it at a time")


def _existing(name: str) -> Path:
    path = Path(name)
    if not path.is_file():
        raise UsageError(f"{name}: no such file")
    if path.suffix.lower() not in (".py", *CPP_SUFFIXES):
        raise UsageError(f"{name}: a codelet file ends in .py or .cpp")
    return path.absolute()


def _execute(path: Path) -> tuple[ModuleType, list[Definition]]:
    """Compiled from the source each time: cached bytecode can miss an edit made within the second."""
    module = ModuleType(f"_codelets_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    make_importable(path)
    try:
        with collecting() as definitions:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{path}{f':{lines[-1]}' if lines else ''} does not load: {cause}") from None
    return module, definitions


def make_importable(path: Path) -> None:
    """A file may import its neighbours, as a script may."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
