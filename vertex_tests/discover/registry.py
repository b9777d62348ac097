"""All families together: the built-in ones, and the user's own."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from vertex_tests.families import FAMILIES, SCALARS, SELECTING
from vertex_tests.options.declaration import Command
from vertex_tests.options.groups import Settings
from vertex_tests.run.saved import SavedCase, is_inferred
from vertex_tests.spec.family import Family
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.model.signature import look_up


def built_in(only: str | None = None) -> list[Family]:
    return [resolve_name(command.home) for name, command in FAMILIES.items() if only in (None, name)]


def own(request: Request) -> Family:
    """All that the user's files declare."""
    return Family.of(Command("", ""), request.inventory.variants.values())


def families(request: Request, only: str | None) -> list[Family]:
    """With a built-in family's name, that family alone; with --family, the user's alone."""
    if only:
        return built_in(only)
    return [own(request)] if request.settings.family else [*built_in(), own(request)]


def willing(request: Request, only: str | None) -> list[Family]:
    """Where several families can run, one's own flag leaves out the built-ins that would have to ignore it."""
    given = request.given
    return [
        family
        for family in families(request, only)
        if not family.command.home or set(given.among(*SELECTING, *SCALARS)) <= set(given.among(*family.command.own))
    ]


@cache
def built_in_variants() -> dict[str, Variant]:
    return {name: variant for family in built_in() for name, variant in family.items()}


def resolved(variant: Variant | str) -> Variant:
    if isinstance(variant, Variant):
        return variant
    if not isinstance(variant, str):
        raise UsageError(f"expected a built-in variant's name, or `family[name]`; got {variant!r}")
    return look_up(variant, built_in_variants())


def check_family_is_given(settings: Settings, path: Path) -> None:
    """Before the kernels load, which without the family would fail for a less helpful reason."""
    may_declare = settings.family or any(file.lower().endswith(".py") for file in settings.codelets)
    if not (may_declare or (settings.codelets and is_inferred(path))):
        SavedCase.load(path, built_in_variants())


def saved_case(request: Request, path: Path) -> SavedCase | None:
    """None if the options or the user's files leave its variant out."""
    case = SavedCase.load(path, built_in_variants() | request.inventory.variants, request.given.values)
    return case if request.select([case.trial.variant]) else None
