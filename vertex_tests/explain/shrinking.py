"""From a failing case to the least one: the plainest data, placement and order, and then the smallest size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vertex_tests.explain import axes
from vertex_tests.explain.axes import Axis
from vertex_tests.explain.lab import Lab
from vertex_tests.spec.cases import VertexCase
from vertices.machine.placement import Placement

PLAIN = ("plain", "integers")
_STRIDES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 96, 128, 256, 1024)  # in which a failure may recur


def simpler(lab: Lab, case: VertexCase, others: Sequence[VertexCase], fixed: set[str]) -> Iterator[VertexCase]:
    """Each is simpler than the last. `others` are the block's cases, and `fixed` names what the options have chosen."""

    def first_shown(candidates: Sequence[VertexCase]) -> VertexCase:
        return next((each for each in candidates if each == case or lab.shows(each)), case)

    scalars = {name: value for name, value in case.values.items() if name in case.variant.signature.scalars}
    if not fixed & {"pattern", "set"} and case.pattern != "original":
        common = [pattern for pattern, _ in Counter(each.pattern for each in others).most_common(6)]
        candidates = [replace(case, pattern=each, values=scalars) for each in dict.fromkeys([*PLAIN, *common])]
        yield (case := next((each for each in candidates if is_steady(lab, each)), None) or first_shown(candidates[:1]))
    if not fixed & {"placement", "align_start", "offset_operands"}:
        style, reverse, shuffle = case.placement.style, case.placement.reverse, case.placement.shuffle
        plainer = [
            Placement(),
            Placement(shuffle=2),
            Placement(style),
            Placement(style, reverse),
            Placement(shuffle=shuffle),
        ]
        yield (case := first_shown([replace(case, placement=each) for each in plainer]))
    if "worker_order" not in fixed:
        orders = tuple(sorted(case.order)), tuple(sorted(case.order, reverse=True))
        yield (case := first_shown([replace(case, order=each) for each in orders]))


def is_steady(lab: Lab, case: VertexCase) -> bool:
    """Whether it fails on other data of its kind too."""
    return lab.shows(case) and all(lab.fails(replace(case, seed=case.seed + more)) for more in (1, 2))


def smaller(lab: Lab, case: VertexCase) -> Iterator[VertexCase]:
    """Each is smaller than the last."""
    last = None
    while case != last:
        last = case
        for fewer in _with_fewer_rows(case):
            if lab.shows(fewer):
                yield (case := fewer)
                break
        position = 0
        while position < len(axes.of_size(case)):
            for case in _along(lab, axes.of_size(case)[position]):  # noqa: B020 (the last one found stands)
                yield case
            position += 1


def _with_fewer_rows(case: VertexCase) -> Iterator[VertexCase]:
    signature = case.variant.signature
    rows, beside = signature.rows_of(case.size) if signature.has_rows else (), case.size[: len(signature.beside_rows)]
    parts = (
        [(max(rows),), rows[-1:], rows[-2:], rows[len(rows) // 2 :], rows[: len(rows) // 2]] if len(rows) > 1 else []
    )
    parts += [rows[:row] + rows[row + 1 :] for row in range(len(rows)) if 1 < len(rows) <= 8]
    return filter(None, (axes.with_size(case, beside + part) for part in dict.fromkeys(parts) if part != rows))


def _along(lab: Lab, axis: Axis) -> Iterator[VertexCase]:
    """Bisects among the values that lie a stride apart, for each stride at which the failure recurs."""

    def shown(index: int) -> VertexCase | None:
        return case if (case := axis.at(index)) and lab.shows(case) else None

    index = axis.index
    gap = next((step for step in range(1, min(index, 256) + 1) if axis.at(index - step)), 1)  # that `requires` leaves
    strides = list(all_strides := [gap * each for each in _STRIDES])
    while strides:
        stride = strides.pop(0)
        if not (case := shown(index - stride)):
            continue
        yield case
        index -= stride
        steps, most = 0, index // stride + 1  # down from there: so many still fail, and so many do not
        while most - steps > 1:
            if case := shown(index - stride * (middle := (steps + most) // 2)):
                yield case
            steps, most = (middle, most) if case else (steps, middle)
        index -= stride * steps
        strides = list(all_strides)
    yield from filter(None, [next(filter(None, map(shown, range(min(index, 6)))), None)])
