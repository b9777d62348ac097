"""The short ways through a case, and the sharing of a job, give what one fully checked case at a time gives."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from vertex_tests import Family, In, Out
from vertex_tests.cli import main
from vertex_tests.discover.registry import resolved
from vertex_tests.fronts.cli.faults import catalogue
from vertex_tests.generate import inputs, matrix, partial_cases
from vertex_tests.generate.inputs import call_of
from vertex_tests.options.groups import Settings
from vertex_tests.run import batches
from vertex_tests.run.bench import Bench, alarm
from vertex_tests.run.workload import Workload
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.faults import Built
from vertices.backends.python.kernels import PythonKernel
from vertices.errors import UsageError
from vertices.families.catalogue import built_in

HALVES = resolved("ScaledAddSupervisor<half,half,half,false>")
ROWS = resolved("ScaledAdd2D<float,float,float,false>")


@cache
def cases_of(variant, demands):
    return list(matrix.vertex_cases(variant, matrix.Fixed(demands=demands)))


def assert_the_same_either_way(bench, variant, step):
    cases = cases_of(variant, bench.inventory.demands_of(variant))[::step]
    cases = [case for case in cases if step < 9 or case.weight < 400]
    cases += [replace(cases[-1], size=cases[len(cases) // 2].size, pattern=each) for each in ("nan", "inf", "highest")]
    in_batches = list(batches.outcomes(bench, cases))
    bench.workload = Workload()
    with bench.adjusted(no_shortcuts=True):
        assert in_batches == [bench.outcome_of(case) for case in cases[: len(in_batches)]]
    return in_batches


@pytest.mark.parametrize("file", [None, "scaled_add.S", "scaled_add.cpp", "scaled_add.py"])
@pytest.mark.long
def test_a_sound_kernel(file, examples):
    bench = Bench(Settings(codelets=(str(examples / file),) if file else ()))
    outcomes = assert_the_same_either_way(bench, HALVES, 2)
    assert not any(each.findings for each in outcomes) and any(each.unconstrained for each in outcomes)


@pytest.mark.parametrize(
    "name", ["aXPlusbY2D<half,float,false>", "XMinusaXPlusbY2D<half,true>", "NonLinearityGrad2D<half,RELU>"]
)
def test_formulas_with_liberties(name):
    assert_the_same_either_way(Bench(Settings(device_type="Cpu")), resolved(name), 3)


@pytest.mark.long
def test_each_faulty_kernel_of_the_catalogue():
    kinds = set()
    for fault in (each for each in catalogue() if not each.our_cases and each.kind != "timeout"):
        if isinstance(fault.kernel, Built):
            bench = Bench(Settings(codelets=(str(fault.kernel.path),), define=(fault.kernel.macro,)))
        else:
            bench = Bench(Settings(), functions={fault.variant.name: PythonKernel(fault.kernel)}, watch=alarm(9))
        kinds |= {
            each.kind for outcome in assert_the_same_either_way(bench, fault.variant, 29) for each in outcome.findings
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


@pytest.mark.long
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


def test_passes_that_are_folded_count_as_those_that_are_listed(cli, examples, capfd):
    line = f"--codelets {examples / 'scaled_add_overrun.py'} --size {' '.join(map(str, range(600)))}"
    listed = cli(line).out
    assert main(line.split()) == 1
    assert capfd.readouterr().out.rpartition("(")[0] == listed.rpartition("(")[0]


def test_the_parent_makes_no_case(cli, examples, monkeypatch):
    monkeypatch.setattr(partial_cases, "usual", None)
    assert cli("--codelets", examples / "scaled_add.S").report["summary"]["cases"] > 1500
