"""What a failure needs beside its size and its scalars: a kind of data, an alignment, a placement or an order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vertex_tests.explain.lab import Lab
from vertex_tests.spec.cases import VertexCase
from vertices.machine.placement import STYLES, Placement

_LEAST, _AMPLE = 1, 2  # the shuffles that give each operand just its alignment, and four times that


def needs(lab: Lab, least: VertexCase, failed: Sequence[VertexCase]) -> Iterator[str]:
    scalars = {name: value for name, value in least.values.items() if name in least.variant.signature.scalars}

    def is_plain(case: VertexCase) -> bool:
        return case.pattern == "plain" and len(case.values) == len(scalars)

    plain = (replace(least, pattern="plain", values=scalars, seed=seed) for seed in (1, 2, 3))
    if not any(map(is_plain, [least, *failed])) and all(lab.fails(each) is False for each in plain):
        kind = f"the pattern {least.pattern}" if len(least.values) == len(scalars) else "these very elements"
        yield f"a kind of data: this case fails with {kind}, and passes with plain data"

    def fails_at(style: str, shuffle: int, reverse: bool = least.placement.reverse) -> bool | None:
        return lab.fails(replace(least, placement=Placement(style, reverse, shuffle)))

    style, shuffle = least.placement.style, least.placement.shuffle
    verdicts = fails_at(style, _LEAST), fails_at(style, _AMPLE)
    if False in verdicts:
        which = {(True, False): "only its declared alignment", (False, True): "more than its declared alignment"}
        yield f"an alignment: it fails when an operand has {which.get(verdicts, 'a particular one')}"  # type: ignore[arg-type]
    shuffle = _LEAST if verdicts[0] else _AMPLE if verdicts[1] else shuffle
    passing = [each for each in STYLES if fails_at(each, shuffle) is False]
    if passing and style not in passing:
        yield f"a placement: this case fails with {style}, and passes with {', '.join(passing)}"
    elif fails_at(style, shuffle) and fails_at(style, shuffle, not least.placement.reverse) is False:
        yield "a placement: this case passes with its operands in the opposite order"
    turned = [least.order[::-1], *(least.order[by:] + least.order[:by] for by in (1, 3))]
    orders = turned if len(least.order) > 1 and not least.variant.lockstep else ()
    if order := next((each for each in orders if lab.fails(replace(least, order=each)) is False), None):
        yield f"a worker order: this case passes with {''.join(map(str, order))}"
