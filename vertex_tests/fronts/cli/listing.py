"""`vertex-test list`: the variants, with their workers and fields."""

from vertex_tests.discover import registry
from vertex_tests.discover.families import opened
from vertex_tests.options.declaration import Options
from vertex_tests.run import selection
from vertices.model.fields import Field, Operand
from vertices.text import counted


def main(given: Options) -> int:
    with opened(given) as (request, _):
        families, has_kernels = registry.families(request, given.only), bool(request.settings.codelets)
    variants = [variant for family in families for variant in family.values() if request.is_named(variant.name)]
    variants = request.select(variants) if has_kernels else variants
    operations = [
        name for each in families for name in each.operation_names if request.is_named(name) and not has_kernels
    ]
    if not (variants or operations):
        raise selection.nothing_selected(request)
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
