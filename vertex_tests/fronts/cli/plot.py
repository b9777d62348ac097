"""`--plot`: measures a kernel's errors on a sample, and draws them."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from vertex_tests.discover import registry
from vertex_tests.discover.plan import Plan
from vertex_tests.fronts.commands import Plotting
from vertex_tests.generate import matrix, sizes
from vertex_tests.generate.flags import fixed_values
from vertex_tests.generate.inputs import call_of
from vertex_tests.generate.partial_cases import PartialCase
from vertex_tests.numerics.comparison import arithmetic_for, stored_bound
from vertex_tests.numerics.intervals import ulp
from vertex_tests.numerics.terms import as_term
from vertex_tests.options.declaration import Options
from vertex_tests.results import files
from vertex_tests.results.report import Report
from vertex_tests.results.views.plots import error_figure
from vertex_tests.run.bench import Bench
from vertex_tests.run.session import Session
from vertex_tests.spec import expectation
from vertex_tests.spec.cases import VertexCase, spelled
from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.request import Choice, Request
from vertices.errors import UsageError
from vertices.model.fields import Operand

SAMPLES = 4000


def check_can_draw(given: Options) -> None:
    if not (path := given.of(Plotting).plot):
        return
    if not find_spec("matplotlib"):
        raise UsageError("--plot needs matplotlib, which the `plot` extra installs: pip install '.[plot]'")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"--plot writes .png, .svg or .pdf, not {Path(path).name}")


def draw_first(plan: Plan, report: Report, path: str) -> None:
    """The first variant that failed, or else the first."""
    failed = {each.vertex for each in report.verdicts if each.failures}
    for subject in sorted(plan.subjects, key=lambda each: each.name not in failed):
        if not isinstance(subject.prepare, Untestable):
            with plan.session_for(subject) as session:
                print(_draw(subject.prepare(session).request, session, subject.name, path))
            return


def _draw(request: Request, session: Session, name: str, path: str) -> str:
    """Returns a line that says what was drawn."""
    variant = (registry.built_in_variants() | request.inventory.variants).get(name)
    first = variant and next(iter(variant.signature.results.values()))
    if not (variant and isinstance(first, Operand) and first.format.is_float):
        return f"no plot: {name} has no floating-point output of one vertex; select another with --vertex"
    if not (variant.formula or variant.reference):
        return f"no plot: {name} has no formula and no reference function"
    choices = (family.choose(request) for family in registry.families(request, request.given.only) if name in family)
    signature, flags = variant.signature, fixed_values(request, next(choices, Choice()), variant)
    given = {field: values[:1] for field, values in flags.items() if field in signature.scalars}
    fixed = matrix.Fixed(
        values=given, over_read=request.settings.padding, demands=request.inventory.demands_of(variant)
    )
    if not (sample := matrix.sample(variant, PartialCase(sizes.holding(signature, SAMPLES), "normal"), fixed)):
        return f"no plot: no sample of {name} fits the tile"
    outcome = session.outcome_of(sample)
    if outcome.is_fatal or not (errors := session.ask(partial(_errors, sample))):
        return f"no plot: the kernel of {name} did not finish"
    title = "  ".join(
        [
            name,
            *(f"{field}={spelled(value)}" for field, value in sample.values.items()),
            f"on {request.settings.device_type}",
        ]
    )
    with files.replacing(path, "wb") as file:
        error_figure(title, **errors).savefig(file, format=Path(path).suffix[1:].lower(), dpi=110)
    return f"plotted {name} in {path}"


def _errors(case: VertexCase, bench: Bench) -> dict[str, Any]:
    """Each element's error and bound."""
    call, stochastic = call_of(case), bench.settings.stochastic_rounding is not None
    _, outputs = bench.check(bench.stage(case.variant, call, case.placement, case.order))
    if not outputs:
        return {}
    name, operand = next(iter(call.signature.results.items()))
    format = operand.format
    with np.errstate(all="ignore"):
        term = as_term(expectation.expected(case.variant, call, stochastic=stochastic)[name])
        arithmetic = arithmetic_for(case.variant.arithmetic, format, stochastic)
        bound = stored_bound(term, format, arithmetic, ulps=bench.settings.ulps).map(np.ravel)
        exact, actual = np.ravel(term.value), outputs[name].astype(np.float64)
        error, low, high = ((each - exact) / ulp(exact, format) for each in (actual, bound.low, bound.high))
    shown = np.isfinite(error) & expectation.masks(call).get(name, True)
    inputs = {
        field: call.values[field].astype(np.float64)
        for field, each in call.signature.operands.items()
        if each.reads and not each.scalar and len(call.values[field]) == len(exact)
    }
    against = {**dict(list(inputs.items())[:2]), "exact result": exact}
    arrays = {"error": error, "low": low, "high": high, "inside": bound.holds(actual)}
    details = {key: array[shown] for key, array in arrays.items()}
    return {**details, "against": {label: array[shown] for label, array in against.items()}}
