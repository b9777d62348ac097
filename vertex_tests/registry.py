"""All families together: the built-in ones of the option table, and the user's own."""

from importlib import import_module
from types import ModuleType

from vertex_tests.core.cases import Job
from vertex_tests.core.request import Request
from vertex_tests.core.variant import Variant
from vertex_tests.options import FAMILIES
from vertices.errors import UsageError


def modules(only: str | None = None) -> dict[str, ModuleType]:
    return {name: import_module(command.module) for name, command in FAMILIES.items() if only in (None, name)}


def variants(request: Request, only: str | None = None) -> list[Variant]:
    """With --family, the user's alone; with a built-in family's name, that family's alone."""
    own = [] if only else list(request.inventory.variants.values())
    if request.settings.family and not only:
        return own
    return [*(variant for module in modules(only).values() for variant in module.VARIANTS), *own]


def names(request: Request, only: str | None = None) -> list[str]:
    """What --vertex may name: variants, and the operations that are built from them."""
    operations = [name for module in modules(only).values() for name in getattr(module, "OPERATIONS", ())]
    return [*(variant.name for variant in variants(request, only)), *operations]


def jobs(request: Request, only: str | None = None) -> list[Job]:
    request.check_names(names(request, only))
    built_in = {} if request.settings.family and not only else modules(only)
    found = [job for module in built_in.values() for job in module.jobs(request)]
    if not only:
        found += request.jobs(request.inventory.variants.values())
    if not found:
        raise nothing_selected(request)
    return found


def nothing_selected(request: Request) -> UsageError:
    defined = request.inventory.defined
    if defined is None:
        return UsageError("nothing is selected; `vertex-test list` shows the variants")
    if not defined:
        return UsageError(
            "nothing is selected: the files define no kernel. In Python, decorate one with "
            "@vertices.kernel(VARIANT); give a C++ or Python file of kernels with --codelets"
        )
    some = ", ".join(list(defined)[:4]) + ", …" * (len(defined) > 4)
    return UsageError(f"nothing is selected: the command and its options leave out all that the files define: {some}")
