"""The core knows no family: these small ones prove it."""

import numpy as np
import pytest
from hypothesis import given, settings

from vertex_tests import FLOAT, HALF, Count, Family, In, InOut, Out, Scratch, Value, check, strategies
from vertices.errors import UsageError

LOSS = Family(
    "Loss<T>",
    T=[HALF, FLOAT],
    fields={"p": In("T"), "q": In("T"), "loss": Out("T"), "size": Count()},
    formula=lambda p, q: {"loss": 0.5 * (p - q) * (p - q)},
    reference=lambda p, q: {"loss": (p - q) ** 2 / 2},
)
GATHER = Family(
    "Gather",
    fields={
        "table": In(HALF, length=lambda entries: entries),
        "indices": In("unsigned", domain=lambda entries: range(entries + 2)),
        "out": Out(HALF, mask=lambda indices, entries: indices < entries),
        "entries": Value("ushort", values=[1, 7, 300]),
    },
    formula=lambda table, indices, entries: {"out": table[np.minimum(indices, entries - 1)]},
)
PIXELS = Family(
    "Pixels<In,T>",
    combinations=[("uchar", HALF)],
    fields={
        "in": In("In", length=lambda n: 3 * n),
        "gain": In("T", length=3, domain=(0.5, 2)),
        "out": Out("T", length=lambda n: 4 * n),
        "total": Out("unsigned", scalar=True),
        "doubled": Value("unsigned", derive=lambda n: 2 * n),
    },
    formula=lambda in_, gain: {"out": np.pad(in_.reshape(-1, 3) * gain, ((0, 0), (0, 1))), "total": in_.sum()},
)
ROOT = Family(
    "Root", fields={"x": InOut(FLOAT, rows=True, domain=(0, 1e30))}, reference=lambda x: {"x": np.sqrt(x)}, ulps=2
)


def kinds(variant, kernel, **fields):
    return {finding.kind for finding in check(variant, kernel, **fields)}


def loss(v, worker):
    delta = v.p[:] - v.q[:]
    v.loss[:] = delta * delta * 0.5


def gather(v, worker):
    indices = v.indices[:]
    held = np.flatnonzero(indices < v.entries)
    v.out[held] = v.table[indices[held]]


def pixels(v, worker):
    values = v["in"][: 3 * v.doubled // 2]
    v.out[3::4] = 0
    for channel in range(3):
        v.out[channel::4] = values[channel::3] * v.gain[channel]
    v.total[0] = values.sum()


def root(ulps):
    def kernel(v, worker):
        for row in v.x:
            row[:] = (np.sqrt(row[:]).view(np.int32) + ulps).view(np.float32)

    return kernel


@pytest.mark.parametrize(
    ("variant", "kernel"),
    [
        (LOSS["Loss<half>"], loss),
        (LOSS["Loss<float>"], loss),
        (GATHER["Gather"], gather),
        (PIXELS["Pixels<unsigned char, half>"], pixels),
        (ROOT["Root"], root(1)),
    ],
)
@pytest.mark.usefixtures("short_matrix")
@pytest.mark.long
def test_correct_kernels_pass(variant, kernel):
    assert check(variant, kernel) == []


@settings(max_examples=40)
@given(strategies.cases(strategies.variants(among=GATHER.values())))
def test_the_strategies_derive_from_the_fields(case):
    assert check(case, gather) == []


def test_an_element_left_out_is_unwritten_and_no_mismatch():
    def kernel(v, worker):
        v.loss[1:] = 0.5 * (v.p[1:] - v.q[1:]) ** 2

    assert kinds(LOSS["Loss<half>"], kernel, p=[1, 2], q=[3, 5]) == {"unwritten"}


def test_unwritten_is_found_through_a_view_too():
    def kernel(v, worker):
        v.loss.view()[0] = 2

    assert kinds(LOSS["Loss<half>"], kernel, p=[1, 2], q=[3, 5]) == {"unwritten"}


def test_a_use_of_the_output_is_uninitialised_even_where_nan_hides_it():
    def kernel(v, worker):
        v.loss[:] = np.where(v.loss[:] < 0, 0, 0.5 * (v.p[:] - v.q[:]) ** 2)

    assert kinds(LOSS["Loss<half>"], kernel, p=[1, 2], q=[3, 5]) == {"uninitialised"}


def test_an_output_may_be_used_once_it_is_stored():
    def kernel(v, worker):
        v.loss[:] = v.p[:] - v.q[:]
        v.loss[:] *= v.loss[:] / 2

    assert kinds(LOSS["Loss<half>"], kernel, p=[1, 2], q=[3, 5]) == set()


def test_masked_elements_must_stay():
    def kernel(v, worker):
        v.out[:] = 0
        gather(v, worker)

    (finding,) = check(GATHER["Gather"], kernel, table=[5], indices=[0, 1], entries=1, out=[9, 9])
    assert finding.kind == "mismatch" and "out[1] is 0, and must stay 9" in finding.message


def test_each_output_is_judged():
    def kernel(v, worker):
        pixels(v, worker)
        v.total[0] += 1

    (finding,) = check(PIXELS["Pixels<uchar,half>"], kernel, in_=[1, 2, 3, 4, 5, 6], gain=[1, 1, 1])
    assert (finding.kind, finding.field) == ("mismatch", "total")


@pytest.mark.parametrize(("ulps", "expected"), [(2, set()), (3, {"mismatch"}), (-5, {"mismatch"})])
def test_a_tolerance_in_ulps(ulps, expected):
    assert kinds(ROOT["Root"], root(ulps), x=[[9, 25]]) == expected


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"formula": lambda x: {"y": np.sin(x)}}, "no bound can be derived for sin"),
        ({"formula": lambda x: {"y": x if x > 0 else -x}}, "np.where"),
        ({"formula": lambda z: {"y": z}}, "unknown name"),
        ({"formula": lambda x: x}, "must be a dict"),
        ({"formula": lambda x: {"y": x[:1]}}, "has 1 elements, not 2"),
        ({"formula": lambda x: {"y": x + 1}, "reference": lambda x: {"y": x + 2}}, "disagree"),
        ({}, "needs a `formula`"),
    ],
)
def test_a_bad_declaration_names_its_cause(declaration, message):
    with pytest.raises(ValueError, match=message):
        family = Family("Bad", fields={"x": In(HALF), "y": Out(HALF)}, **declaration)
        check(family["Bad"], lambda v, worker: None, x=[1, 2])


def test_a_family_file_runs_from_the_command_line_and_replays(cli, write):
    write(
        "my family.py",
        """
        import vertices
        from vertex_tests import Family
        from vertex_tests import In
        from vertex_tests import Out
        fields = {"in": In("T"), "out": Out("T")}
        twice = Family("Twice<T>", T=["int"], fields=fields, formula=lambda in_: {"out": 2 * in_})
        @vertices.kernel("Twice<int>")
        def kernel(v, worker):
            n = min(len(v.out), 7)
            v.out[:n] = 2 * v["in"][:n]
        """,
    )
    result = cli("'my family.py'")
    assert (result.status, result.kinds) == (1, {"unwritten"})
    again = cli(result.failed[0]["replay"])
    assert again.report["cases"] == result.failed[:1]
    assert "--size 8 " in cli("fuzz 'my family.py' --random-seed 1").report["failures"][0]["replay"]


def test_a_factory_in_another_module_makes_families_that_run_and_replay(cli, write):
    write(
        "factory.py",
        """
        from vertex_tests import Family, InOut
        def family(name, formula):
            return Family(name, fields={"x": InOut("int")}, formula=formula)
        """,
    )
    path = write(
        "mine.py",
        """
        import vertices
        from factory import family
        def twice(x):
            return {"x": 2 * x}
        families = [family(name, twice) for name in ("Good", "Bad")]
        vertices.kernel("Good")(lambda v, worker: v.x.__setitem__(slice(None), v.x[:] * 2))
        vertices.kernel("Bad")(lambda v, worker: None)
        """,
    )
    for line in ("", "--codelets"):
        (failed,) = cli(line, path, "--size", 3).failed
        assert failed["vertex"] == "Bad" and cli(failed["replay"]).failed == [failed]


def copy(**keywords):
    fields = {"x": In("int"), "y": Out("int"), **keywords.pop("fields", {})}
    return Family("K", fields=fields, formula=lambda x: {"y": x}, **keywords)["K"]


def test_the_larger_allowance_for_reading_past_an_operand_applies():
    def kernel(v, worker):
        v.y[:] = v.x[: len(v.x) + 20][: len(v.x)]

    def kinds(family, flag):
        return [each.kind for each in check(copy(over_read=family), kernel, over_read=flag, x=[1, 2, 3])]

    assert (kinds(76, 24), kinds(80, 0), kinds(8, 80)) == (["over-read"], [], [])


def test_operands_that_are_apart_share_no_memory_element(short_matrix):
    def kernel(v, worker):
        v.y[:] = v.x[:]
        x, y = (
            {at >> (14 if at < 0x80000 else 15) << (at >= 0x80000) for at in (p.address, (p + len(p)).address - 1)}
            for p in (v.x, v.y)
        )
        assert not (len(v.x) and x & y)

    assert check(copy(apart=[("x", "y")]), kernel) == []
    assert [each.kind for each in check(copy(), kernel)] == ["crash"]


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("v.t[:2] = v.x[:2]; v.y[:] = v.x[:]; v.y[:2] = v.t[:2]", []),
        ("v.y[:] = v.x[:]; v.t[0] += 1", []),
        ("v.y[:] = v.x[:] + (v.t[0] == 0)", ["uninitialised"]),
        ("v.y[:] = v.x[:]; v.t[3] = 0", ["overrun"]),
    ],
)
def test_scratch_starts_as_rubbish_and_is_never_compared(body, kinds):
    findings = check(copy(fields={"t": Scratch("int")}), lambda v, worker: exec(body), x=[1, 2, 3])
    assert [each.kind for each in findings] == kinds


@pytest.mark.parametrize(
    "keywords",
    [{"apart": ["x", "y"]}, {"apart": [("x", "z")]}, {"over_read": -1}, {"over_read": 2.5}, {"lockstep": "no"}],
)
def test_a_bad_keyword_is_refused(keywords):
    with pytest.raises(UsageError, match=next(iter(keywords))):
        copy(**keywords)
