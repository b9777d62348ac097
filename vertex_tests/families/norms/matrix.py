"""The norms that are run by default, and a strategy that draws others."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from vertex_tests.families.norms.case import OPERATOR, NormCase
from vertices.model.formats import Format
from vertices.ops.norms import Norm


@dataclass(frozen=True)
class _PartialCase:
    batch: int
    groups: int
    per_group: int
    field: tuple[int, ...]
    tiles: int
    eps: float
    pattern: str = "varied"


# A short reduction has a tight bound and a large n/(n − 1); a long one is cut over tiles.
_SKETCHES = (
    _PartialCase(3, 3, 2, (5,), 4, 1e-5),
    _PartialCase(2, 2, 13, (), 1, 0.1),
    _PartialCase(1, 3, 1, (1,), 2, 1e-3),
    _PartialCase(2, 2, 3, (3, 2, 7), 3, 0),
    _PartialCase(1, 2, 2, (59, 61), 7, 1e-5),
    _PartialCase(4, 5, 1, (9,), 4, 1e-3, "constant"),
    _PartialCase(4, 2, 4, (8, 8), 4, 1e-5, "offset"),
)


@dataclass(frozen=True)
class Norms:
    """All cases of one operation, such as GroupNorm<half,float>."""

    kind: str
    format: Format
    partials: Format
    update_vertices: tuple[str | None, ...] = (None,)
    fixed: Mapping[str, Any] = field(default_factory=dict)  # by the flags: fields of the norm, and of the case

    def case(self, shape: tuple[int, ...], groups: int, **choices: Any) -> NormCase:
        choices = {**choices, **self.fixed}
        groups_by_kind = {"BN": None, "LN": 1, "IN": shape[1] if len(shape) > 1 else 1}
        choices["groups"] = groups_by_kind.get(self.kind, choices.get("groups", groups))
        choices["strided"] = bool(choices.get("strided")) and self.kind not in groups_by_kind
        choices["unbiased"] = bool(choices.get("unbiased")) and self.kind != OPERATOR
        of_the_norm = {name: choices.pop(name) for name in list(choices) if name in Norm.__dataclass_fields__}
        return NormCase(self.kind, Norm(shape, self.format, partials=self.partials, **of_the_norm), **choices)

    def matrix(self, seed: int) -> Iterator[NormCase]:
        switches = itertools.cycle(
            [
                (False, True, False),
                (True, False, True),
                (False, False, True),
                (True, True, False),
                (False, True, True),
                (True, False, False),
            ]
        )
        updates = itertools.cycle(self.update_vertices)
        seen: set[NormCase] = set()
        for partial in _SKETCHES:
            shape = (partial.batch, self.fixed.get("groups", partial.groups) * partial.per_group, *partial.field)
            for stable, unbiased, strided in itertools.islice(switches, 1 if partial.pattern == "offset" else 2):
                choices = {
                    "eps": partial.eps,
                    "tiles": partial.tiles,
                    "pattern": partial.pattern,
                    "update_vertex": next(updates),
                }
                case = self.case(
                    shape, partial.groups, stable=stable, unbiased=unbiased, strided=strided, seed=seed, **choices
                )
                if case not in seen:
                    seen.add(case)
                    yield case

    def strategy(self) -> Any:
        from hypothesis import strategies as st

        @st.composite
        def cases(draw: st.DrawFn) -> NormCase:
            groups = draw(st.integers(1, 4))
            shape = (
                draw(st.integers(1, 4)),
                groups * draw(st.integers(1, 5)),
                *draw(st.lists(st.integers(1, 12), max_size=3)),
            )
            return self.case(
                shape,
                groups,
                eps=draw(st.sampled_from([1e-5, 0, 1e-2])),
                tiles=draw(st.integers(1, 16)),
                pattern=draw(st.sampled_from(["varied", "constant", "poplibs"])),
                update_vertex=draw(st.sampled_from(self.update_vertices)),
                seed=draw(st.integers(1, 99)),
                **{switch: draw(st.booleans()) for switch in ("stable", "unbiased", "strided")},
            )

        return cases()
