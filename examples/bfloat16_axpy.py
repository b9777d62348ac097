"""A family in bfloat16 and FP8. Padding, data and the bound all follow from the format's description."""

import numpy as np

import vertices
from vertex_tests import Family, In, InOut

axpy = Family(
    "Axpy<T>",
    T=["bfloat16", "float8_e4m3fn", "float8_e5m2"],
    fields={"y": InOut("T"), "x": In("T"), "a": In("T", scalar=True)},
    formula=lambda y, x, a: {"y": y + a * x},
)


@vertices.kernel(*axpy)
def in_float(v, worker):
    y, x, a = (pointer[:].astype(np.float32) for pointer in (v.y, v.x, v.a))
    v.y[:] = vertices.device_round(y + a * x, v.y.dtype)
