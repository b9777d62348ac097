"""The convolution family: its reference against a plain loop, its cases, and the means that it shares with users."""

import itertools
from random import Random

import numpy as np

from vertex_tests.families.conv.family import FAMILY
from vertex_tests.families.conv.reference import convolved
from vertices.families.conv.plans import Amp, Shape
from vertices.model.formats import FLOAT, HALF


def test_the_reference_is_a_convolution():
    s, rng = (
        Shape(HALF, FLOAT, 3, 0, 2, 2, 2, 2, 2, 2, 2, 3, 2, stride=2, dilation=3, spread=2, flip=1),
        np.random.default_rng(0),
    )
    x, w = rng.integers(9, size=(2, 2, 3, s.in_width, 2, 3)), rng.integers(9, size=(2, 2, 2, 2, 2, 2, 2, 3))
    out = np.zeros((2, 2, 2, 5, 2, 2))
    for group, in_group, out_group, line, tap_line, tap, lane, channel, at in itertools.product(
        *[range(2)] * 8, range(3)
    ):
        inputs = x[group, in_group, line + tap_line, 2 * at + 3 * tap, lane]
        weights = w[group, in_group, 1 - out_group, tap_line, tap, lane, channel]
        out[group, out_group, line, 4 - 2 * at, lane, channel] += inputs @ weights
    assert convolved(s, x, w).ravel().tolist() == out.ravel().tolist()


def test_the_state_is_as_poplibs_packs_it():
    shape = Shape(HALF, FLOAT, 13, 0, in_channels=16, out_channels=8, stride=2, flip=1)
    amp = Amp(shape, 8)
    assert amp.items == [48, 0, 0, 36, 0, 24, 24, 0, 48, 12, 0, 72, 0, 2**16 - 2, 96, 0, 2**16 - 3, 0]
    assert (amp.in_stride, amp.out_stride, amp.packed(0), amp.packed(1)) == (
        5,
        -14,
        1019 | 7 << 10 | 3 << 20,
        1017 | 1 << 10,
    )


def test_each_length_of_a_run_meets_each_stride_and_flip():
    variant = FAMILY["ConvPartial1x1Out<half,half,true,false,8,4,false>"]
    met = set()
    for size, _ in variant.draw(Random(0), True):
        dims = variant.signature.named(size)
        work = Shape(HALF, HALF, dims["n"], dims["split"]).work
        met |= {(runs[0].length if runs else 0, dims["stride"], dims["flip"]) for runs in work}
    assert met >= set(itertools.product(range(8), (1, 2, 3), (0, 1)))


def test_a_users_family_derives_lists_and_lengths_from_one_plan(cli, write):
    text = """
        import numpy as np, vertices
        from vertex_tests import *

        def plan(n, rng):
            return np.split(rng.permutation(n), np.sort(rng.integers(n + 1, size=5)))

        Family(
            "Listed", workers=6, dims={"n": range(200)}, shared={"plan": plan},
            fields={
                "x": In("int"), "y": Out("int"),
                "lists": In("ushort", rows=True, shape=..., derive=lambda plan: plan),
                "counts": In("ushort", length=6, derive=lambda plan: [len(each) for each in plan]),
            },
            formula=lambda x: {"y": x},
        )

        @vertices.kernel("Listed")
        def kernel(v, worker):
            own = v.lists[worker][: int(v.counts[worker])]
            v.y[own] = v.x[own]
    """
    assert cli(f"{write('k.py', text)} --size 0 5 99").status == 0
    result = cli(f"{write('k.py', text.replace('[worker])]', '[worker]) or 1]'))} --size 0 5 99")
    assert "over-read" in result.kinds or "overrun" in result.kinds
    assert cli(f"{write('k.py', text.replace('plan(n,', 'plan(n, x,'))} --size 5").is_refused_with("not the field x")
    assert cli(f"{write('k.py', text.replace('plan(n,', 'plan(n, plan,'))} --size 5").is_refused_with("those before it")
