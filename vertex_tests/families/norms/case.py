"""A case that runs a whole norm, forward and backward, as checked vertices on many tiles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vertex_tests.families.norms import data, reference
from vertex_tests.families.norms.reference import Inputs
from vertex_tests.families.norms.variants import VARIANTS
from vertex_tests.families.scaled_add.variants import VARIANTS as SCALED_ADD
from vertex_tests.generate import patterns
from vertex_tests.judge import printouts
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.poplibs import norms as poplibs
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.run.operations import CheckedRun
from vertex_tests.spec.cases import spelled
from vertex_tests.spec.findings import Outcome
from vertices.families.catalogue import built_in
from vertices.model import names
from vertices.model.formats import Array, Format
from vertices.ops import popart
from vertices.ops.machine import Machine
from vertices.ops.matrices import blocks
from vertices.ops.norms import Norm, Normaliser

KINDS = {"BN": "BatchNorm", "GN": "GroupNorm", "LN": "LayerNorm", "IN": "InstanceNorm"}
OPERATOR = "GroupNormalization"


def name_of(kind: str, format: Format, partials: Format) -> str:
    return names.spell(OPERATOR, [format]) if kind == OPERATOR else names.spell(KINDS[kind], [format, partials])


@dataclass(frozen=True)
class NormCase:
    kind: str  # one of KINDS, or the OPERATOR
    norm: Norm
    pattern: str = "varied"
    learning_rate: float = 0.01
    update_vertex: str | None = None  # if not the Supervisor vertex of the data type
    seed: int = 1
    fwd_in_file: str | None = None
    bwd_in_file: str | None = None
    profile: bool = False
    compile_only: bool = False
    executed: Norm | None = None  # if not the norm that is judged: a fault in the way vertices are put together

    @property
    def vertex(self) -> str:
        return name_of(self.kind, self.norm.format, self.norm.partials)

    @property
    def description(self) -> str:
        words = [f"{flag}={value}" for flag, value in self._flags().items() if value not in (None, "false")]
        return " ".join(word for word in words if not word.startswith(("norm-type", "data-type", "partials", "random")))

    @property
    def weight(self) -> int:
        return int(np.prod(self.norm.shape))

    def replay(self) -> list[str]:
        flags = [
            word for flag, value in self._flags().items() if value is not None for word in (f"--{flag}", str(value))
        ]
        return ["group-norm" if self.kind == OPERATOR else "norm", *flags]

    @property
    def updating_vertex(self) -> str:
        return self.update_vertex or names.spell("ScaledAddSupervisor", [*[self.norm.format] * 3, False])

    def _flags(self) -> dict[str, Any]:
        norm, generated = self.norm, not (self.fwd_in_file or self.bwd_in_file)
        flags = {
            "dims": "x".join(map(str, norm.shape)) if generated else None,
            "data-type": norm.format if generated else None,
            "num-groups": norm.groups if self.kind in ("GN", OPERATOR) else None,
            "eps": spelled(norm.eps),
            "stable-algo-for-stats": str(norm.stable).lower(),
            "strided-channel-grouping": "true" if norm.strided else None,
            "tiles-per-ipu": norm.tiles,
            "data-pattern": self.pattern,
            "fwd-in-file": self.fwd_in_file,
            "bwd-in-file": self.bwd_in_file,
            "random-seed": self.seed,
        }
        return (
            flags
            if self.kind == OPERATOR
            else flags
            | {
                "norm-type": self.kind,
                "partials-type": norm.partials,
                "unbiased-var-estimate": str(norm.unbiased).lower(),
                "learning-rate": spelled(self.learning_rate),
                "update-vertex": self.update_vertex,
            }
        )


@run_case.register
def _run(case: NormCase, bench: Bench) -> Outcome:
    run, original = CheckedRun(bench, (*VARIANTS, *SCALED_ADD)), bench.settings.reenacts
    if case.compile_only:
        return Outcome(printed=_layout(case), unchecked=("anything but the layout (--compile-only)",))
    inputs = _inputs(case, patterns.ORIGINAL if original else case.pattern)
    with np.errstate(all="ignore"):
        if stages := run.of(lambda machine: _execute(case, machine, inputs)):
            (_judge_end_to_end if original else _judge_each_stage)(case, run, inputs, stages)
            if case.pattern == "offset" and not original:
                _compare_algorithms(case, run.outcome, inputs, stages["invStdDev"])
            if bench.settings.print_buffers:
                run.outcome.printed += printouts.listed({"x": inputs.x, "yGrad": inputs.y_grad, **stages})
    if case.profile:
        run.outcome.printed += _layout(case) + _steps(run.machine)
    return run.outcome


def _execute(case: NormCase, machine: Machine, inputs: Inputs) -> dict[str, Array]:
    normaliser = Normaliser(machine, case.executed or case.norm)
    _, mean, inv_std_dev = popart.forward(normaliser, inputs.x, inputs.gamma, inputs.beta)
    whitened = normaliser.stages["whitened"]
    _, gamma_grad, beta_grad = popart.backward(normaliser, whitened, inputs.y_grad, inputs.gamma, inv_std_dev)
    if inputs.step is not None:
        normaliser.update("gamma", inputs.gamma, gamma_grad, inputs.step, case.updating_vertex)
        normaliser.update("beta", inputs.beta, beta_grad, inputs.step, case.updating_vertex)
    if case.kind == "BN":
        normaliser.inference(inputs.x, inputs.gamma, inputs.beta, mean, inv_std_dev)
    return normaliser.stages


def _inputs(case: NormCase, pattern: str) -> Inputs:
    inputs = data.generated(case.norm, pattern, case.seed)
    for name, path in (("x", case.fwd_in_file), ("y_grad", case.bwd_in_file)):
        if path:
            inputs = replace(inputs, **{name: np.array(data.load(path), inputs.x.dtype).reshape(inputs.x.shape)})
    if case.kind == OPERATOR:
        return inputs
    scale_type = built_in()[case.updating_vertex].operands["scaleB"].format
    return replace(inputs, step=np.array(-case.learning_rate, scale_type.dtype))


def _judge_each_stage(case: NormCase, run: CheckedRun, inputs: Inputs, stages: dict[str, Array]) -> None:
    def stage(name: str, term: Term, format: Format, arithmetic: Arithmetic | None) -> Term:
        stored = stages[name].reshape(term.shape)
        run.judge(
            name,
            stored,
            run.within_bound(term, stored, format, arithmetic),
        )
        return Leaf(stored, name, format)

    reference.run_stages(case.norm, inputs, stage)


def _judge_end_to_end(case: NormCase, run: CheckedRun, inputs: Inputs, stages: dict[str, Array]) -> None:
    expected = reference.in_float64(case.norm, inputs)
    for name in poplibs.STAGES_SEEN:
        if name in stages:
            run.judge(name, stages[name], poplibs.verdict(stages[name], expected[name], case.norm.format))


def _compare_algorithms(case: NormCase, outcome: Outcome, inputs: Inputs, inv_std_dev: Array) -> None:
    """Both pass their bounds, but with a large mean only the stable one comes near the true value."""
    other = Normaliser(Machine(), replace(case.norm, stable=not case.norm.stable)).statistics(inputs.x)[1]
    exact = reference.in_float64(replace(case.norm, stable=True), inputs)["invStdDev"]
    plain, stable = (
        float(np.max(abs(each / exact - 1)))
        for each in ((other, inv_std_dev) if case.norm.stable else (inv_std_dev, other))
    )
    outcome.printed += (
        f"  large mean: invStdDev is off by up to {stable:.2g} of its value with the "
        f"stable algorithm, and by {plain:.2g} without\n"
    )


def _layout(case: NormCase) -> str:
    norm = case.norm
    rows, columns = blocks((norm.statistics, norm.count), norm.tiles)
    return (
        f"  {norm.statistics} statistics of {norm.count} elements, in {len(rows)} x {len(columns)} blocks on up to "
        f"{norm.tiles} tiles; the tensors' memory is {norm.tile_bytes} bytes a tile\n"
    )


def _steps(machine: Machine) -> str:
    lines = [f"  {'step':<18}{'tiles':>6}{'calls':>7}{'peak bytes':>12}\n"]
    for step, usage in machine.totals(by=0).items():
        tiles = sum(name == step for name, _ in machine.usage)
        lines.append(f"  {step:<18}{tiles:>6}{usage.calls:>7}{usage.peak_bytes:>12}\n")
    return "".join(lines)
