"""y = x wᵀ on the matrix unit: matmul.S. Each row has 16 halves going in, and 8 floats coming out."""

from vertex_tests import FLOAT, HALF, Count, Family, In, Out

matmul = Family(
    "MatMul",
    dims={"n": range(4097)},
    fields={
        "x": In(HALF, shape=("n", 16), align=8, layout="ONE_PTR", finite=True),
        "w": In(HALF, shape=(8, 16), align=8, layout="ONE_PTR", finite=True),
        "y": Out(FLOAT, shape=("n", 8), align=8, layout="ONE_PTR"),
        "height": Count(),
    },
    apart=[("x", "y")],
    formula=lambda x, w: {"y": x @ w.T},
)
