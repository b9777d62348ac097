"""`--plot`: a kernel's error against its inputs, with the bound drawn in, and a histogram of ULPs."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from vertex_tests.fronts import registry
from vertex_tests.generate import scalars, sizes
from vertex_tests.numerics.intervals import ulp
from vertex_tests.numerics.terms import as_term
from vertex_tests.numerics.verdict import arithmetic_for, stored_bound
from vertex_tests.report import files
from vertex_tests.run.bench import Bench
from vertex_tests.run.session import Session
from vertex_tests.spec import expectation
from vertex_tests.spec.cases import VertexCase, spelled
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.request import Request
from vertices.errors import UsageError
from vertices.model.formats import Array

SAMPLES = 4000
LINEAR_ULPS = 1  # beyond this the axis is logarithmic
INSIDE, OUTSIDE, BOUND = "#1f5fa8", "#d1342f", "#c9ced6"


def check_can_draw(path: str) -> None:
    if not find_spec("matplotlib"):
        raise UsageError("--plot needs matplotlib, which the `plot` extra installs: pip install '.[plot]'")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"--plot writes .png, .svg or .pdf, not {Path(path).name}")
    files.check_writable(path)


def draw(request: Request, session: Session, name: str) -> str:
    """Returns a line that says what was drawn."""
    variant = (registry.built_in_variants() | request.inventory.variants).get(name)
    if not variant or not next(iter(variant.signature.outputs.values())).format.is_float:
        return f"no plot: {name} has no floating-point output of one vertex; select another with --vertex"
    signature, size = variant.signature, sizes.holding(variant.signature, SAMPLES)
    given = {
        field: values[0]
        for field, flag in variant.flags.items()
        if (values := request.option(flag[2:].replace("-", "_")))
    }
    given = {
        field: value for field, value in (*given.items(), *(request.option("set") or ())) if field in signature.scalars
    }
    values = scalars.completed(signature, size, given, Random(0))
    fitted = sizes.fitted(signature, size, values, VertexCase.placement, request.settings.over_read) or size
    errors = session.outcome_of(
        _Sample(variant, fitted, values, "normal", order=tuple(range(signature.workers)))
    ).details
    if "error" not in errors:
        return f"no plot: the kernel of {name} did not finish"
    title = "  ".join(
        [name, *(f"{field}={spelled(value)}" for field, value in values.items()), f"on {request.settings.device_type}"]
    )
    with files.replacing(request.options.plot, "wb") as file:
        _figure(title, **errors).savefig(file, format=Path(request.options.plot).suffix[1:].lower(), dpi=110)
    return f"plotted {name} in {request.options.plot}"


@dataclass(frozen=True)
class _Sample(VertexCase):
    def run(self, bench: Bench) -> Outcome:
        call, stochastic = self.call(), bench.settings.stochastic_rounding is not None
        _, outputs = bench.check(bench.stage(self.variant, call, self.placement, self.order))
        if not outputs:
            return Outcome()
        name, operand = next(iter(call.signature.outputs.items()))
        format = operand.format
        with np.errstate(all="ignore"):
            term = as_term(expectation.expected(self.variant, call, stochastic=stochastic)[name])
            arithmetic = arithmetic_for(self.variant.arithmetic, format, stochastic)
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
        return Outcome(details={**details, "against": {label: array[shown] for label, array in against.items()}})


def _figure(title: str, against: dict[str, Array], error: Array, low: Array, high: Array, inside: Array) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.1 * (len(against) + 1), 3.8), layout="constrained")
    figure.suptitle(title, fontsize=10, parse_math=False)
    *panels, histogram = figure.subplots(1, len(against) + 1, sharey=True)
    reach = 1.5 * max(abs(error).max(initial=0), 1)
    for panel, (label, x) in zip(panels, against.items(), strict=True):
        panel.vlines(
            x, np.clip(low, -reach, reach), np.clip(high, -reach, reach), color=BOUND, linewidth=1, label="bound"
        )
        panel.plot(x[inside], error[inside], ".", color=INSIDE, markersize=1.5, label=f"inside ({inside.sum()})")
        panel.plot(x[~inside], error[~inside], ".", color=OUTSIDE, markersize=2.5, label=f"outside ({(~inside).sum()})")
        panel.set_xlabel(label, parse_math=False)
    panels[0].set_yscale("symlog", linthresh=LINEAR_ULPS)
    panels[0].set(ylim=(-reach, reach), ylabel="error in ULPs")
    scale = panels[0].yaxis.get_transform()
    bins = scale.inverted().transform(np.linspace(-1, 1, 61) * scale.transform(np.array([reach])))
    histogram.hist(
        [error[inside], error[~inside]], bins, stacked=True, orientation="horizontal", color=[INSIDE, OUTSIDE]
    )
    histogram.set_xlabel("elements")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=4, frameon=False
    )
    return figure
