"""Cases of three small families, and a lab that judges them by a predicate and runs nothing."""

from vertex_tests import Family, InOut, Value
from vertex_tests.generate.points import point_of
from vertex_tests.spec.cases import VertexCase


def case_of(size, fields, values=None, **keywords):
    family = Family("Fake", fields=fields, formula=..., **keywords)
    return VertexCase(family["Fake"], size, values or {})


def line(n, k=1.5, **keywords):
    return case_of((n,), {"x": InOut("float"), "k": Value("half")}, {"k": k}, dims={"n": range(9001)}, **keywords)


def grid(w, c):
    return case_of((w, c), {"x": InOut("int", shape=("w", "c"))}, dims={"w": range(61), "c": range(61)})


def ragged(*rows):
    return case_of(rows, {"x": InOut("int", rows=True)}, dims={"n": range(51), "rows": range(101)})


class FakeLab:
    """A case fails if `is_faulty(case, **point)`, where the point has its dimensions, `rows` and scalars."""

    left = 1e9

    def __init__(self, is_faulty):
        self._is_faulty, self._verdicts = is_faulty, {}

    def fails(self, case):
        key = case.description, case.seed
        if key not in self._verdicts:
            self._verdicts[key] = case, bool(self._is_faulty(case, **point_of(case)))
        return self._verdicts[key][1]

    shows = fails

    def tried(self, verdict):
        return [case for case, fails in self._verdicts.values() if fails is verdict]

    def cost_of(self, case):
        return 1000
