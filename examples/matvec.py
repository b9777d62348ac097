"""Holds matvec.S against the plain C++ of matvec.cpp, with no formula."""

from vertex_tests import FLOAT, Count, Family, In, Out

matvec = Family(
    "MatVec",
    workers=6,
    dims={"h": range(1, 65), "w": range(0, 513, 2)},
    fields={
        "a": In(FLOAT, shape=("h", "w")),
        "x": In(FLOAT, shape="w"),
        "y": Out(FLOAT, shape="h"),
        "height": Count(of="h"),
        "width": Count(of="w"),
    },
    reference="portable",
    cycles=lambda h, w: 6 * (12 + -(-h // 6) * (10 + 3 * w // 2)),
)
