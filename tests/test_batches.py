"""The short ways through a case, and the sharing of a job, give what one fully checked case at a time gives."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from vertex_tests import Family, In, Out
from vertex_tests.fronts.cli.faults import catalogue
from vertex_tests.fronts.registry import resolved
from vertex_tests.generate import inputs, matrix
from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.quick import usual
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.verdict import within_bound
from vertex_tests.run import batches
from vertex_tests.run.bench import Bench, alarm
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.expectation import expected
from vertex_tests.spec.faults import Built
from vertex_tests.spec.settings import Settings
from vertices.backends.python.kernels import PythonKernel
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.families.execute import emulate
from vertices.machine.devices import device_named

HALVES = resolved("ScaledAddSupervisor<half,half,half,false>")
ROWS = resolved("ScaledAdd2D<float,float,float,false>")


@cache
def cases_of(variant, demands):
    return list(matrix.vertex_cases(variant, matrix.Fixed(demands=demands)))


def assert_the_same_either_way(bench, variant, step, monkeypatch):
    cases = cases_of(variant, bench.inventory.demands_of(variant))[::step]
    cases = [case for case in cases if step < 9 or case.weight < 400]
    cases += [replace(cases[-1], size=cases[len(cases) // 2].size, pattern=each) for each in ("nan", "inf", "highest")]
    in_batches = list(batches.outcomes(bench, cases))
    monkeypatch.setattr("vertex_tests.judge.checker.screen", lambda *_: None)
    assert in_batches == [bench.outcome_of(case) for case in cases[: len(in_batches)]]
    monkeypatch.undo()
    return in_batches


@pytest.mark.parametrize("file", [None, "scaled_add.S", "scaled_add.cpp", "scaled_add.py"])
def test_a_sound_kernel(file, examples, monkeypatch):
    bench = Bench(Settings(codelets=(str(examples / file),) if file else ()))
    outcomes = assert_the_same_either_way(bench, HALVES, 2, monkeypatch)
    assert not any(each.findings for each in outcomes) and any(each.unconstrained for each in outcomes)


@pytest.mark.parametrize(
    "name", ["aXPlusbY2D<half,float,false>", "XMinusaXPlusbY2D<half,true>", "NonLinearityGrad2D<half,RELU>"]
)
def test_formulas_with_liberties(name, monkeypatch):
    assert_the_same_either_way(Bench(Settings(device_type="Cpu")), resolved(name), 3, monkeypatch)


def test_each_faulty_kernel_of_the_catalogue(monkeypatch):
    kinds = set()
    for fault in (each for each in catalogue() if not each.our_cases and each.kind != "timeout"):
        if isinstance(fault.kernel, Built):
            bench = Bench(Settings(codelets=(str(fault.kernel.path),), define=(fault.kernel.macro,)))
        else:
            bench = Bench(Settings(), functions={fault.variant.name: PythonKernel(fault.kernel)}, watch=alarm(9))
        kinds |= {
            each.kind
            for outcome in assert_the_same_either_way(bench, fault.variant, 29, monkeypatch)
            for each in outcome.findings
        }
    assert kinds >= {
        "mismatch",
        "overrun",
        "over-read",
        "race",
        "misaligned",
        "uninitialised",
        "unwritten",
        "fp-exception",
    }


def test_a_value_that_is_wrong_only_once_is_still_a_finding():
    calls = itertools.count()

    def kernel(v, worker):
        v.A[0][:] += v.B[0][:] + (next(calls) == 3)

    outcomes = batches.outcomes(
        Bench(Settings(), functions={ROWS.name: PythonKernel(kernel)}), [VertexCase(ROWS, (5,), {"scaleB": 1})] * 5
    )
    assert [len(outcome.findings) for outcome in outcomes] == [0, 0, 0, 1, 0]


@pytest.mark.parametrize(("scale", "kinds"), [(0, []), (2, ["mismatch"])])
def test_only_a_scale_of_zero_may_drop_a_nan_in_a_batch(scale, kinds):
    def kernel(v, worker):
        v.A[0][:] += v.scaleB[0] * np.nan_to_num(v.B[0][:])

    bench = Bench(Settings(), functions={ROWS.name: PythonKernel(kernel)})
    cases = [VertexCase(ROWS, (3,), {"scaleB": each, "B": b}) for each, b in ((1, (1, 2, 3)), (scale, (1, np.nan, 3)))]
    outcomes = list(batches.outcomes(bench, cases))
    assert outcomes == [bench.outcome_of(case) for case in cases]
    assert [[finding.kind for finding in each.findings] for each in outcomes] == [[], kinds]


def test_a_case_that_cannot_be_made_does_not_hide_an_earlier_failure():
    def generate(rng, length):
        return np.ones(length) * (1 / (length - 3))

    fields = {"x": In("float", generate=generate), "y": Out("float")}
    (variant,) = Family("Double", fields=fields, formula=lambda x: {"y": x + x}).values()
    bench = Bench(Settings(), functions={variant.name: PythonKernel(lambda v, worker: None)})
    outcomes = batches.outcomes(bench, [VertexCase(variant, (n,)) for n in (2, 3)])
    assert [finding.kind for finding in next(outcomes).findings] == ["unwritten"]
    with pytest.raises(UsageError, match="ZeroDivisionError"):
        next(outcomes)


def test_the_short_way_to_a_call_gives_what_a_scope_does(monkeypatch):
    def calls():
        return [
            (
                call.size,
                call.lengths,
                {name: (type(each), np.array(each).tobytes()) for name, each in call.values.items()},
            )
            for call in map(call_of, cases)
        ]

    simple = [variant for variant in map(resolved, built_in()) if inputs._is_simple(variant)]
    cases = [
        case
        for each in simple[::7]
        for case in itertools.islice(matrix.vertex_cases(each, matrix.Fixed()), 0, None, 41)
    ]
    short = calls()
    monkeypatch.setattr(inputs, "_is_simple", lambda variant: False)
    assert len(short) > 100 and short == calls()


def test_processes_that_share_one_variant_give_the_report_of_one(cli, kernel_file):
    body = """
        time.sleep(0.002)
        if v.scaleB[0] == 700:
            os.abort()
        v.A[0][:] += v.scaleB[0] * v.B[0][:] + (v.scaleB[0] % 100 == 1)
    """
    line = f"scaled-add --codelets {kernel_file(body)} --size 3 --scale-b {' '.join(map(str, range(1100)))}"
    one, three = (cli(f"{line} -j {count}").report for count in (1, 3))
    assert one == three and one["summary"] == {"cases": 1100, "failed": 8, "skipped": 399, "xfailed": 0}


@pytest.mark.parametrize(
    "name", ["aXMinusbY2D<half,float,false>", "XMinusaXPlusbY2D<half,true>", "aXPlusbY2D<float,float,false>"]
)
@pytest.mark.parametrize("pattern", ["plain", "mixed", "tiny", "ties", "special", "cancel"])
def test_the_native_sieve_passes_only_what_the_bound_does(name, pattern):
    variant, rng = resolved(name), np.random.default_rng(0)
    call = call_of(VertexCase(variant, (2000, 1500), {"scaleA": 0.3, "scaleB": -2.7, "tolerance": 1e-3}, pattern))
    format = variant.signature.outputs["A"].format
    with np.errstate(all="ignore"):
        term = expected(variant, call)["A"]
        actual = emulate(call, device_named("Cpu")).read("A")
        actual.view(format.bits)[::2] += rng.integers(-2, 3, 1750).astype(format.bits)
        verdict = within_bound(term, actual, format, Arithmetic(format))
    left = usual.others(term, actual, format, Arithmetic(format))
    assert {*verdict.wrong, *verdict.open_at} <= {*left} and 0 < len(verdict.wrong) <= len(left) < 3400
