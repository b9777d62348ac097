"""From a request and some families to what will be run. Selecting changes nothing: all that it finds is returned."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from vertex_tests.generate.flags import matrix_jobs
from vertex_tests.results.expected_failures import Rules
from vertex_tests.spec.family import Family
from vertex_tests.spec.jobs import Job, Operation
from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.request import Choice, Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.model.names import canonical
from vertices.model.signature import look_up
from vertices.text import some_of

Item = TypeVar("Item", bound=Any)


@dataclass(frozen=True)
class Selection(Generic[Item]):
    items: Sequence[Item]  # each has a name
    notes: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    undefined: Sequence[str] = ()  # variants of the table for which the user's files have no kernel
    elsewhere: Sequence[str] = ()  # the names of other shards' items
    variants: Mapping[str, Variant] = field(default_factory=dict)  # of those items that have one
    untestable: Mapping[str, Untestable] = field(default_factory=dict)  # what was selected, and has no item

    def with_items(self, items: Sequence[Job]) -> "Selection[Job]":
        return Selection(
            items, self.notes, self.unchecked, self.undefined, self.elsewhere, self.variants, self.untestable
        )

    def share(self, shard: tuple[int, int] | None) -> "Selection[Item]":
        index, shards = shard or (1, 1)
        others = [item.name for position, item in enumerate(self.items) if position % shards != index - 1]
        return replace(
            self,
            items=self.items[index - 1 :: shards],
            elsewhere=others,
            untestable=self.untestable if index == 1 else {},
        )


def select(
    request: Request, families: Iterable[Family], take: Callable[[Choice], tuple[Sequence[Item], Sequence[str]]]
) -> Selection[Item]:
    """`take` gives the items that it wants of a family's choice, and notes."""
    items, offered = list[Item](), set[str]()
    notes, undefined, variants = request.notes(), [], dict[str, Variant]()
    for choice in (family.choose(request) for family in families):
        taken, remarks = take(choice)
        items += taken
        notes += [*choice.notes, *remarks, *(note for each in request.select(choice.variants) for note in each.notes)]
        variants |= {each.name: each for each in request.select(choice.variants)}
        undefined += request.undefined(choice.variants)
        offered.update(each.name for each in choice.variants)
    inventory = request.inventory
    offered.update(inventory.without_family)
    untestable = {name: why for name, why in inventory.untestable.items() if name in offered and request.is_named(name)}
    return Selection(items, list(dict.fromkeys(notes)), request.unchecked(), undefined, (), variants, untestable)


def jobs(request: Request, families: Iterable[Family]) -> Selection[Job]:
    def take(choice: Choice) -> tuple[list[Job], list[str]]:
        found, notes = matrix_jobs(request, choice)
        return [*found, *choice.jobs], notes

    return select(request, families, take)


def subjects(request: Request, families: Iterable[Family]) -> Selection[Variant | Operation]:
    """What can be fuzzed."""
    return select(request, families, lambda choice: ([*request.select(choice.variants), *choice.operations], ()))


def check_names(request: Request, families: Iterable[Family]) -> None:
    """Refuse a --vertex or an --xfail that names nothing."""
    if request.names.vertex and request.names.vertexRE:
        raise UsageError("give either --vertex or --vertexRE, not both")
    known = dict.fromkeys(name for family in families for name in (*family, *family.operation_names))
    known |= dict.fromkeys(request.inventory.untestable)
    for rule in Rules.of(request.given).rules:
        if not any(map(rule.names, [*known, *built_in()])):
            raise UsageError(f"--xfail {rule.text!r} names no variant")
    lower_case = {part.lower() for name in known for part in (name, name.partition("<")[0])}
    for wanted in request.names.vertex:
        if canonical(wanted).lower() not in lower_case:
            look_up(wanted, known)


def nothing_selected(request: Request) -> UsageError:
    defined = request.inventory.defined
    if defined is None:
        return UsageError("nothing is selected; `vertex-test list` shows the variants")
    if not defined:
        return UsageError(
            "nothing is selected: the files define no kernel. In Python, decorate one with "
            "@vertices.kernel(VARIANT); give a C++ or Python file of kernels with --codelets"
        )
    some = some_of(list(defined), 4)
    return UsageError(f"nothing is selected: the command and its options leave out all that the files define: {some}")
