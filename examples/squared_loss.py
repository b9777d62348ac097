"""A family of one's own: a squared loss and its gradient."""

from vertex_tests import FLOAT, HALF, Count, Family, In, Out


def formula(p, q):
    delta = p - q
    return {"delta": delta, "loss": 0.5 * delta * delta}


squared_loss = Family(
    "SquaredLoss<T>",
    T=[HALF, FLOAT],
    workers=6,
    fields={"p": In("T"), "q": In("T"), "delta": Out("T"), "loss": Out("T"), "size": Count()},
    formula=formula,
)
