"""The table's variants, each with its reference and its cases."""

import itertools
from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Any

from vertex_tests.families.conv.reference import bounded
from vertex_tests.numerics.terms import Term
from vertex_tests.spec.variant import Variant
from vertices.families.conv.plans import Shape
from vertices.families.conv.table import SIGNATURES
from vertices.model.call import Size
from vertices.model.formats import HALF
from vertices.model.signature import Signature

LONGEST_RUN = 12  # each length up to this has code of its own in some pipeline
_PATTERNS = ("integers", "plain", "integers", "normal", "integers", "moderate", "integers", "positive")
_RARE_PATTERNS = ("small", "large", "ties", "tiny", "wide", "zero", "negative", "spike")


def _cases(signature: Signature, rng: Random, is_thorough: bool) -> Iterator[tuple[Size, str]]:
    """Each length of a run, evenly split, with each value of each other dimension; uneven splits; and long lines."""
    dims, patterns = signature.dimensions, itertools.cycle(_PATTERNS)
    others = [name for name in dims if name not in ("n", "split")]

    def size(n: int, split: int, **fixed: int) -> Size:
        """Mostly small, because the work is the product of all."""
        drawn = {
            name: min(rng.choices(dims[name], k=1 + (name in ("groups", "ins", "outs", "lines")))) for name in others
        }
        return tuple((drawn | {"n": min(n, dims["n"][-1]), "split": split} | fixed)[name] for name in dims)

    for length in range(1, LONGEST_RUN + 1):
        for turn in range(12 if is_thorough else 2):
            # The values of a dimension take turns in a shuffled order, so that pairs of them meet too.
            rounds = {
                name: Random(f"{name} {length} {turn // 3}").sample(dims[name], len(dims[name])) for name in others
            }
            fixed = {name: each[turn % len(each)] for name, each in rounds.items() if is_thorough and len(each) < 4}
            yield size(6 * length - rng.randrange(length) * (turn % 2), 0, **fixed), next(patterns)
    for _ in range(300 if is_thorough else 24):
        yield (
            size(rng.choice((rng.randrange(1, 9), rng.randrange(1, 41))), rng.choice(dims["split"][1:])),
            next(patterns),
        )
    for pattern in _RARE_PATTERNS * (4 if is_thorough else 1):
        yield size(rng.randrange(1, 30), rng.choice(dims["split"])), pattern
    least = {name: dims[name][0] for name in ("groups", "ins", "outs", "lines", "outer") if name in dims}
    for n in (100, 257, 520, 1030, 2050, 4096) * 3 if is_thorough else (257,):
        yield size(n, rng.choice((0, *dims["split"][:8])), **least), "integers"


def _variant(signature: Signature) -> Variant:
    data, partials = signature.arguments["FPType"], signature.arguments["AccumType"]
    products = HALF if data is HALF and "Mac" in signature.vertex else partials  # those multiply, and then add

    def formula(conv: Shape, in_: Term, weights: Term, stochastic: bool) -> dict[str, Any]:
        return {"out": bounded(conv, in_, weights, products, stochastic)}

    return Variant(signature, "conv", formula, draw=partial(_cases, signature))


VARIANTS = [_variant(signature) for signature in SIGNATURES]
