"""A call on a user's own arrays, as `load` makes it. The process that has the kernel binds it and checks it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from vertex_tests.judge.shortcuts import accesses
from vertex_tests.judge.values.standards import OtherCode, results_of
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.trial import Trial, poisoned
from vertex_tests.spec.variant import Variant
from vertices.backends.cpp.kernels import DEFAULT_METADATA
from vertices.backends.cpp.reflection import Member
from vertices.backends.protocol import IsCompiled
from vertices.errors import Unrunnable, UsageError, unknown
from vertices.families.catalogue import built_in
from vertices.families.execute import in_rows
from vertices.machine.placement import Placement, place
from vertices.model.binding import bind
from vertices.model.call import Call, Size, typed
from vertices.model.fields import Field, InOut, Operand, Out, State, Value
from vertices.model.formats import Array
from vertices.model.hardware import TILE_BYTES
from vertices.model.signature import Signature
from vertices.text import counted

# The least alignment, and then ample alignment, for a kernel's slow path and its fast one.
_LAYOUTS = ((Placement("near"), 1), (Placement("far", reverse=True, shuffle=2), -1))


@dataclass(frozen=True)
class OwnCall:
    """Its outcome's details have the `outputs`, or the `error` that makes it a wrong call."""

    vertex: str
    fields: Mapping[str, Any]
    align_start: int | None
    description = "the caller's arrays"
    weight = 0

    def replay(self) -> list[str]:
        return []


def build_ahead(bench: Bench) -> None:
    """So that the first call is as quick as the others, as Hypothesis' deadline demands."""
    accesses.compiled()
    for kernel in bench.kernels.values():
        if isinstance(kernel, IsCompiled) and not kernel.traits.refusal:
            kernel.built("optimised")
            if kernel.traits.has_arrays:
                kernel.built("watched")


@run_case.register
def _run(case: OwnCall, bench: Bench) -> Outcome:
    try:
        signature, call = _bound(case, bench)
        trials = [_trial(call, replace(each, align_start=case.align_start), step, bench) for each, step in _LAYOUTS]
    except Unrunnable:
        raise
    except UsageError as error:
        return Outcome(details={"error": error})
    outcome = bench.finish(checker := bench.start(trials[0]))
    if not outcome.findings:
        first = OtherCode("another placement", checker.launcher, trials[0], checker.result)
        later = replace(trials[1], variant=_variant(call.signature, trials[0].variant.lockstep, True))
        outcome.findings = bench.finish(
            bench.start(replace(later, is_optimised_too=False, is_a_repeat=True), first)
        ).findings
    results = {} if checker.result.error else results_of(call, checker.result)
    return replace(outcome, details={"outputs": _as_returned(signature, call, results, case.fields)})


def _trial(call: Call, placement: Placement, step: int, bench: Bench) -> Trial:
    signature, family = call.signature, bench.inventory.variants.get(call.signature.name)
    variant = _variant(signature, bench.settings.lockstep or bool(family and family.lockstep), False)
    demands = bench.inventory.demands_of(variant)
    addresses = place(signature, call.lengths, placement, demands, bench.settings.padding)
    order = range(signature.workers)[:: 1 if variant.lockstep else step]
    return Trial(variant, poisoned(call), addresses, order, placement)


@lru_cache(maxsize=64)
def _variant(signature: Signature, lockstep: bool, has_a_standard: bool) -> Variant:
    return Variant(signature, "", lockstep=lockstep, has_a_standard=has_a_standard)


def _bound(case: OwnCall, bench: Bench) -> tuple[Signature, Call]:
    """The signature as it is declared, and the call."""
    name, classes, families = case.vertex, bench.codelets.classes, bench.inventory.variants
    if refusal := bench.kernels[name].traits.refusal:
        raise UsageError(refusal)
    if name in classes:
        declared, members = classes[name][0], classes[name][1].members
    else:
        declared, members = families[name].signature if name in families else built_in()[name], {}
    known = {*declared.fields, *members, *declared.dims}
    given = {key if key in known else key.removesuffix("_"): value for key, value in case.fields.items()}
    lengths = {key: given.pop(key) for key, each in declared.pure_outputs.items() if _is_a_length(given.get(key), each)}
    signature = _as_called(declared, frozenset(given.keys() & declared.pure_outputs.keys()), bool(members))
    if members:
        return declared, _call_of_a_class(signature, members, given, lengths)
    call = bind(signature, given)
    for key, length in lengths.items():
        if (found := _rows(key, signature.operands[key], length)) != call.lengths[key]:
            raise UsageError(f"{name}: {key} has {sum(call.lengths[key])} elements, not {sum(found)}")
    return declared, call


def _is_a_length(value: Any, output: Operand) -> bool:
    """Or the lengths of rows, which only a tuple can stand for."""
    whole = int | np.integer
    are_lengths = output.rows and isinstance(value, tuple) and all(isinstance(each, whole) for each in value)
    return isinstance(value, whole) or are_lengths


@lru_cache(maxsize=64)
def _as_called(declared: Signature, started: frozenset[str], is_a_class: bool) -> Signature:
    """An output that starts as an array need not be stored. A class may change any of its members."""
    fields = dict(declared.fields)
    for name, each in declared.fields.items():
        if name in started:
            traits = {key: value for key, value in vars(each).items() if key in InOut.__dataclass_fields__}
            fields[name] = InOut(**traits)
        elif is_a_class and isinstance(each, Value):
            fields[name] = State(each.format, origin="")
    return replace(declared, fields=fields, declares_lengths=not is_a_class, is_ragged=False if is_a_class else None)


def _call_of_a_class(
    signature: Signature, members: Mapping[str, Member], given: Mapping[str, Any], of_outputs: Mapping[str, Any]
) -> Call:
    if strangers := given.keys() - members.keys():
        raise unknown(f"field of {signature.name}:", min(strangers), members)
    values, lengths = dict[str, Any](), dict[str, Size]()
    given = dict.fromkeys(signature.metadata, DEFAULT_METADATA) | dict(given)
    for name, member in members.items():
        field = signature.fields.get(name, Value(member.format, origin=""))
        if isinstance(field, Out) and (name in of_outputs or member.shape == "scalar"):
            lengths[name] = _rows(name, field, of_outputs.get(name, member.counted_in))
            values[name] = np.zeros(sum(lengths[name]), field.format.dtype)
        elif name in given:
            has_rows = isinstance(field, Operand) and field.rows
            rows = [_elements(name, field, row) for row in (_listed(name, given[name]) if has_rows else [given[name]])]
            lengths[name] = tuple(map(len, rows))
            values[name] = np.concatenate([np.empty(0, field.format.dtype), *rows])
        elif member.shape == "block":  # it keeps its initialiser
            continue
        else:
            wanted = "its length, or an array" if isinstance(field, Out) else "a value"
            raise UsageError(f"{signature.name}: give {name} {wanted}")
        _check_length(signature, name, member, lengths[name])
        if member.shape == "value":
            values[name] = values[name].astype(np.float64).item() if field.format.is_float else values[name].item()
    return Call(signature, (1,), values, {name: lengths[name] for name in signature.operands})


def _check_length(signature: Signature, name: str, member: Member, rows: Size) -> None:
    is_in_the_vertex = member.shape in ("value", "block")
    due = member.size // member.format.size if is_in_the_vertex else member.counted_in
    for length in rows:
        if (is_in_the_vertex or member.is_single) and length != due:
            raise UsageError(f"{signature.name}: {name} has {counted(due, 'element')}, not {length}")
        if length % member.counted_in:
            raise UsageError(f"{signature.name}: {name} has a multiple of {due} elements, and not {length}")


def _rows(name: str, operand: Operand, length: Any) -> Size:
    rows = tuple(map(int, length)) if isinstance(length, tuple) else (int(length),)
    if not all(0 <= each <= TILE_BYTES for each in rows):
        raise UsageError(f"{name} cannot have the length {length}")
    if operand.rows and not isinstance(length, tuple):
        raise UsageError(f"{name} has rows: give a tuple of their lengths, or a list of arrays")
    return rows


def _listed(name: str, rows: Any) -> list[Any]:
    try:
        return list(rows)
    except TypeError:
        raise UsageError(f"{name} must be a list of rows") from None


def _elements(name: str, field: Field, value: Any) -> Array:
    """A structured array goes in as it lies."""
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        if field.format.size > 1:
            raise UsageError(f"{name} is made of {field.format} numbers, and only bytes can take a structured array")
        return np.frombuffer(value.tobytes(), field.format.dtype)
    return typed(name, field, value)


def _as_returned(declared: Signature, call: Call, results: Mapping[str, Array], given: Mapping[str, Any]) -> Any:
    """Flat, but for rows; a struct in its own type; and a single element as a number."""
    outputs = in_rows(call, {name: each for name, each in results.items() if name in declared.outputs})
    outputs |= {name: results[name][0] for name in declared.states if name in results}
    for name in declared.outputs.keys() & results.keys():
        start = given.get(name, given.get(f"{name}_"))
        if isinstance(start, np.ndarray) and start.dtype.names:
            outputs[name] = outputs[name].view(start.dtype)
        elif declared.outputs[name].scalar:
            outputs[name] = outputs[name][0]
    return outputs
