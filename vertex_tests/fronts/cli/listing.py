"""`vertex-test list`: the variants, with their workers and fields."""

from argparse import Namespace

from vertex_tests.fronts import registry
from vertex_tests.fronts.cli.run import open_session
from vertex_tests.report.report import counted
from vertex_tests.spec.request import Request
from vertices.model.fields import Field, Operand


def main(options: Namespace) -> int:
    with open_session(options) as session:
        request = Request(options, session.settings, session.inventory)
    request.check_names(registry.names(request, options.only))
    variants = registry.variants(request, options.only)
    variants = (
        request.select(variants) if options.codelets else [each for each in variants if request.is_named(each.name)]
    )
    modules = {} if options.codelets or options.family else registry.modules(options.only)
    operations = [
        name for module in modules.values() for name in getattr(module, "OPERATIONS", ()) if request.is_named(name)
    ]
    if not (variants or operations):
        raise registry.nothing_selected(request)
    width = max(map(len, [*(variant.name for variant in variants), *operations]))
    for variant in variants:
        signature = variant.signature
        fields = ", ".join(_declaration(name, field) for name, field in signature.fields.items())
        print(f"{variant.name:<{width}}  {counted(signature.workers, 'worker'):<9}  {fields}")
    for name in operations:
        print(f"{name:<{width}}  an operation over many tiles")
    return 0


def _declaration(name: str, field: Field) -> str:
    if not isinstance(field, Operand):
        return f"{name}: {field.format}"
    shape = "" if field.scalar else "[][]" if field.rows else "[]"
    return f"{name}: {type(field).__name__} {field.format}{shape}@{field.alignment}"
