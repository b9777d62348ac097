"""A keyword of a field either works, or gets a note."""

import numpy as np
import pytest

from vertex_tests import Count, Family, In, Out, Value, check


def copy(v, worker):
    v.y[:] = v.x[:]


def family(**fields):
    return Family("K", fields={"x": In("int"), "y": Out("int"), **fields}, formula=lambda x: {"y": x})["K"]


@pytest.mark.usefixtures("short_matrix")
def test_a_vector_takes_its_elements_from_its_values():
    seen = set()
    assert check(family(x=In("int", values=[3, -70])), lambda v, _: seen.update(v.x[:].tolist()) or copy(v, _)) == []
    assert seen == {3, -70}


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"y": Out("int", domain=(0, 5))}, "y: `domain` has no effect on an Out"),
        ({"k": Value("uchar", values=[1, 300])}, "k: uchar cannot hold the value 300"),
        ({"k": Value("half", values=[np.inf, 1e6])}, "k: half cannot hold the value 1000000"),
        ({"k": Value("int", values=[1], derive=lambda n: n)}, "k: `values` has no effect beside `derive`"),
        ({"k": Count(values=[1])}, "k: `values` has no effect on this Count"),
        ({"k": In("int", scalar=True, generate=lambda: 1)}, "k: `generate` has no effect on a scalar"),
        ({"x": In("int", values=lambda n: [n])}, "x: `values` has no effect"),
    ],
)
def test_a_note(fields, note):
    (only,) = family(**fields).notes
    assert note in only


def test_every_front_shows_the_notes(cli, write):
    assert "no effect" in check(family(y=Out("int", domain=(0, 5))), copy, x=[1]).not_checked[0]
    write(
        "k.py",
        """
        import vertices
        from vertex_tests import *
        family = Family("K", fields={"y": Out("int")}, reference=lambda n: {"y": [0] * n}, rtol=0.1)
        vertices.kernel("K")(lambda v, _: v.y.__setitem__(slice(None), 0))
        """,
    )
    assert all("note: K: `rtol`" in cli(line).out for line in ("k.py --size 1", "fuzz k.py --max-examples 1"))
