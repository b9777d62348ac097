"""Multi-slice and multi-update as users call them. The caller's arrays are left unchanged."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vertices import arguments
from vertices.errors import UsageError
from vertices.model.call import typed
from vertices.model.fields import In
from vertices.model.formats import FLOAT, HALF, INT, QUARTER, UNSIGNED, Array, Format, format_of
from vertices.ops.constraints import parse_constraints
from vertices.ops.machine import Machine, check_elements, check_tiles
from vertices.ops.planner import Problem, make_plan
from vertices.ops.quarter import Quarter
from vertices.ops.slicing import Slicer, checked_indices

Constraints = Mapping[str, Any] | str | None


def multi_slice(base: Any, indices: Any, *, tiles: int | None = None, constraints: Constraints = None) -> Any:
    """The rows `indices` of `base`: [D, E] and [N] give [N, E]; [G, D, E] and [G, N] give [G, N, E]."""
    elements, format = _elements(base)
    slicer, bases, lookups = _prepared(elements, format, indices, "slice", tiles, constraints)
    slices = slicer.multi_slice(bases, lookups)
    return _like(base, slices if elements.ndim == 3 else slices[0])


def multi_update(
    base: Any,
    slices: Any,
    indices: Any,
    *,
    op: str | None = None,
    scale: float = 1.0,
    tiles: int | None = None,
    constraints: Constraints = None,
) -> Any:
    """A new base, with the slices written to the rows `indices`, or combined with them by "add", "max" or "mul"."""
    if op is not None and arguments.text("op", op).lower() not in ("add", "max", "mul"):
        raise UsageError(f'op is None, "add", "max" or "mul", not {op!r}')
    action, scale = op.upper() if op else "update", arguments.number("scale", scale)
    if action != "ADD" and scale != 1:
        raise UsageError('scale applies only to op="add"')
    elements, format = _elements(base)
    slicer, bases, lookups = _prepared(elements, format, indices, action, tiles, constraints)

    if format is QUARTER and _metadata(slices) != _metadata(base):
        raise UsageError(f"quarter slices must have the base's format and scale, {_metadata(base)}")
    given = _elements(slices)[0] if format is QUARTER else arguments.numbers("slices", slices)
    shape = (*np.shape(indices), elements.shape[-1])
    if given.shape != shape:
        raise UsageError(f"slices must have the shape {shape}, not {given.shape}")
    given = typed("slices", In(format), given).reshape(*lookups.shape, shape[-1])
    # A half scale is the vertex's usual one, but only where it loses nothing.
    with np.errstate(all="ignore"):
        scale_type = FLOAT if format is HALF and float(np.float16(scale)) != scale else format
    updated = slicer.multi_update(bases, given, lookups, typed("scale", In(scale_type), scale)[0])
    return _like(base, updated.reshape(elements.shape))


def _prepared(
    base: Array, format: Format, indices: Any, action: str, tiles: Any, constraints: Constraints
) -> tuple[Slicer, Array, Array]:
    indices = arguments.numbers("indices", indices)
    if base.ndim not in (2, 3) or indices.ndim != base.ndim - 1 or indices.shape[:-1] != base.shape[:-2]:
        raise UsageError(
            f"base and indices are [D,E] and [N], or [G,D,E] and [G,N]; not {base.shape} and {indices.shape}"
        )
    if indices.size and indices.dtype.kind not in "iu":
        raise UsageError(f"indices must be integers, not {indices.dtype}")
    if base.ndim == 2:
        base, indices = base[None], indices[None]
    indices = checked_indices(indices, base.shape[1])
    groups, rows, columns = base.shape
    is_sorted = bool((indices[:, 1:] >= indices[:, :-1]).all())
    problem = Problem(
        groups,
        rows,
        columns,
        indices.shape[1],
        format,
        action,
        check_tiles(tiles),
        parse_constraints(constraints),
        is_sorted=is_sorted,
    )
    plan = make_plan(problem)
    check_elements("the base or the slices", groups * max(rows, problem.lookups) * columns)
    return Slicer(Machine(), problem, plan), base, indices


def _elements(tensor: Any) -> tuple[Array, Format]:
    if isinstance(tensor, Quarter):
        return tensor.codes, QUARTER
    array = arguments.numbers("the base", tensor)
    if array.dtype.name.startswith("float8"):
        return array.view(np.uint8), QUARTER
    if array.dtype not in [format.dtype for format in (HALF, FLOAT, INT, UNSIGNED)]:
        raise UsageError(f"the base must be float16, float32, int32, uint32, FP8 or a Quarter, not {array.dtype}")
    return array, format_of(array.dtype)


def _metadata(tensor: Any) -> object:
    return (tensor.format, tensor.scale) if isinstance(tensor, Quarter) else np.asarray(tensor).dtype


def _like(base: Any, elements: Array) -> Any:
    return replace(base, codes=elements) if isinstance(base, Quarter) else elements.view(np.asarray(base).dtype)
