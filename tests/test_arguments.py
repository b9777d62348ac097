"""A bad argument of any public function raises a ValueError, and is never taken for a kernel's fault."""

import math
import warnings

import numpy as np
import pytest

import vertices
from vertex_tests import Count, Family, In, Out, Value, check, fuzz_test, matrix_test, strategies
from vertices import ops

VARIANT = "ScaledAddSupervisor<float,float,float,false>"
JUNK = [
    None,
    3,
    -1,
    2.5,
    math.inf,
    math.nan,
    10**400,
    "x",
    "",
    b"x",
    1j,
    [],
    [1, 2],
    [[1], [1, 2]],
    [None],
    {},
    object(),
]
JUNK += [np.ones((2, 2)), np.array(["a"]), len]
X, ONES = np.ones((2, 4, 3), np.float32), np.ones(4, np.float32)
FIELDS = {"A": [1, 2], "B": [3, 4], "scaleB": 2}


def sound(v, worker):
    if worker == 0:
        v.A[:] += v.scaleB[0] * v.B[:]


def checked(variant, kernel, **more):
    findings = check(variant, kernel, **more)
    assert findings == [] or kernel is len
    return findings


def run(variant, **more):
    return vertices.run(variant, **more)


def declared(pattern, **more):
    return Family(pattern, **more)


def with_a_field(kind, type, **more):
    fields = {"x": kind(type, **more), "y": Out("float"), "n": Count()}
    return check(Family("K", fields=fields, formula=...)["K"], lambda v, _: 0, n=2, x=[1, 2] if kind is In else 1)


OPTIONS = {"device": "Sim2", "stochastic_rounding": None}
CALLS = {
    checked: {"variant": VARIANT, "kernel": sound, **OPTIONS, **FIELDS, "size": 2, "oracle": "bound", "ulps": 0}
    | {"over_read": 24, "timeout": 10, "bind": (), "include_dirs": (), "defines": (), "undefines": ()},
    run: {"variant": VARIANT, **OPTIONS, **FIELDS, "size": 2},
    ops.multi_slice: {"base": X[0], "indices": [1], "tiles": 2, "constraints": None},
    ops.multi_update: {"base": X[0], "slices": X[0, :1], "indices": [1], "op": "add", "scale": 2, "tiles": 2},
    ops.group_norm: {
        "x": X,
        "scale": ONES,
        "bias": ONES,
        "num_groups": 2,
        "epsilon": 0.1,
        "stable": True,
        "strided": False,
    },
    ops.group_norm_grad: {"x": X, "y_grad": X, "scale": ONES, "mean": ONES, "inv_std_dev": ONES, "strided": False},
    ops.Quarter: {"codes": np.zeros(2, np.uint8), "format": "F143", "scale": 0},
    ops.Quarter.from_values: {"values": [1], "format": "F143", "scale": 0},
    matrix_test: {"family": "scaled-add", "kernel": "k.cpp"},
    fuzz_test: {"family": "scaled-add", "kernel": "k.cpp"},
    strategies.variants: {"regex": "2D", "among": None},
    strategies.sizes: {"variant": VARIANT},
    strategies.elements: {"type": "half", "low": 0, "high": 4},
    declared: {"pattern": "K<T>", "T": ["half"], "fields": {"y": Out("T")}, "workers": 1, "dims": None, "formula": len}
    | {"reference": None, "accept": None, "ulps": None, "cycles": None, "intermediates": None, "combinations": None},
    with_a_field: {
        "kind": In,
        "type": "float",
        "align": 4,
        "length": None,
        "shape": None,
        "domain": None,
        "layout": None,
    },
}


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_any_argument_gives_a_result_or_a_value_error(function):
    function(**CALLS[function])
    escaped = []
    for name in CALLS[function].keys() - {"kind"}:
        for junk in JUNK:
            try:
                with warnings.catch_warnings(action="ignore"):
                    function(**CALLS[function] | {name: junk})
            except ValueError:
                pass
            except Exception as error:
                escaped.append(f"{name}={junk!r:.20}: {error!r:.80}")
    assert escaped == []


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        *[(checked, "kernel", each) for each in ([], iter(()), 3)],
        *[(function, "stochastic_rounding", -1) for function in (checked, run)],
        *[(function, "device", None) for function in (checked, run)],
        *[(checked, "timeout", each) for each in (math.inf, 0, None)],
        (checked, "defines", [3]),
        (run, "variant", None),
        (matrix_test, "kernel", []),
        (ops.multi_update, "scale", [1, 2]),
        (ops.group_norm, "epsilon", None),
        (ops.group_norm, "stable", "false"),
    ],
)
def test_the_error_names_the_argument(function, name, value):
    with pytest.raises(ValueError, match=name):
        function(**CALLS[function] | {name: value})


def test_a_very_long_timeout_is_no_crash():
    assert checked(**CALLS[checked] | {"timeout": 1e300}) == []


def test_a_value_is_checked_too():
    with pytest.raises(ValueError, match="domain"):
        with_a_field(Value, "float", domain="wide")
