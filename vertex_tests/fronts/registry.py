"""All families together: the built-in ones of the option table, and the user's own."""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from vertex_tests.fronts.commands import FAMILIES, FAMILIES_OWN
from vertex_tests.run.saved import SavedCase
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Operation, Variant
from vertices.errors import UsageError
from vertices.model.signature import look_up


def modules(only: str | None = None) -> dict[str, ModuleType]:
    return {name: import_module(command.module) for name, command in FAMILIES.items() if only in (None, name)}


def chosen_modules(request: Request, only: str | None = None) -> dict[str, ModuleType]:
    """Where several families can run, one's own flag leaves out those that would have to ignore it."""
    if request.settings.family and not only:
        return {}
    given = {option.name for option in FAMILIES_OWN if request.option(option.name) is not None}
    takes = {name: {option.name for option in command.options} for name, command in FAMILIES.items()}
    return {name: module for name, module in modules(only).items() if given <= takes[name]}


@cache
def built_in_variants() -> dict[str, Variant]:
    return {variant.name: variant for module in modules().values() for variant in module.VARIANTS}


def resolved(variant: Variant | str) -> Variant:
    if isinstance(variant, Variant):
        return variant
    if not isinstance(variant, str):
        raise UsageError(f"expected a built-in variant's name, or `family[name]`; got {variant!r}")
    return look_up(variant, built_in_variants())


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
    found = [job for module in chosen_modules(request, only).values() for job in module.jobs(request)]
    if not only:
        found += request.jobs(request.inventory.variants.values())
    if not found:
        raise nothing_selected(request)
    return found


def subjects(request: Request, module: ModuleType) -> list[Variant | Operation]:
    """What can be fuzzed in one family, as far as the options and the user's files leave it."""
    operations = module.operations(request) if hasattr(module, "OPERATIONS") else []
    return [*request.select(module.selected(request)), *operations]


def all_subjects(request: Request, only: str | None = None) -> list[Variant | Operation]:
    request.check_names(names(request, only))
    found = [subject for module in chosen_modules(request, only).values() for subject in subjects(request, module)]
    found += request.select(() if only else request.inventory.variants.values())
    if not found:
        raise nothing_selected(request)
    return found


def saved_case(request: Request, path: Path) -> SavedCase | None:
    """None if the options or the user's files leave its variant out."""
    given = [name for name, value in vars(request.options).items() if value is not None]
    case = SavedCase.load(path, built_in_variants() | request.inventory.variants, given)
    return case if request.select([case.trial.variant]) else None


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
