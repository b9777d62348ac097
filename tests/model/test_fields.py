"""Dimensions, reductions, `accept`, state and structs: a correct kernel of each kind passes, and a faulty one fails."""

import itertools

import numpy as np
import pytest

from vertex_tests import FLOAT, HALF, Count, Family, In, InOut, Out, State, Value, check
from vertex_tests.generate import matrix

F = np.float32
GRID = {"h": range(1, 20), "w": range(1, 41)}
POINT = np.dtype([("id", "u1"), ("at", "f4", 2)], align=True)


def on_a_grid(out, **more):
    fields = {"a": In(FLOAT, shape=("h", "w"), finite=True), "y": Out(FLOAT, shape=out)}
    return Family("K", dims=GRID, fields=fields, **more)["K"]


def on_a_line(type=FLOAT, out=None, **more):
    fields = {"a": In(type), "y": out or Out(type), "n": Count(domain=range(1, 3000))}
    return Family("K", fields=fields, **more)["K"]


def computing(function):
    def kernel(v, worker):
        v.y[:] = np.ravel(function(v.a[:].reshape(v.h, v.w) if "h" in vars(v) else v.a[:]))

    return kernel


def softmax(a, shift=True):
    powers = np.exp(a - a.max(axis=1, keepdims=True) if shift else a)
    return powers / powers.sum(axis=1, keepdims=True)


def log_sum_exp(a):
    return a.max(axis=1) + np.log(np.exp(a - a.max(axis=1, keepdims=True)).sum(axis=1))


def moved(points):
    result = points.copy()
    result["at"] *= 2
    return result


def ends_wrongly(function):
    return lambda a: np.append(np.ravel(function(a))[:-1], a.flat[0]) if a.size > 9 else function(a)


KINDS = {
    "gram": (on_a_grid(("h", "h"), formula=lambda a: {"y": a @ a.T}), lambda a: a[:, ::-1] @ a[:, ::-1].T),
    "dot": (on_a_grid("h", formula=lambda a: {"y": np.dot(a, a[0])}), lambda a: a @ a[0]),
    "transpose": (on_a_grid(("w", "h"), formula=lambda a: {"y": a.T}), np.transpose),
    "range": (on_a_grid("h", formula=lambda a: {"y": a.max(1) - np.min(a, axis=1)}), lambda a: np.ptp(a, axis=1)),
    "cumsum": (on_a_grid(("h", "w"), formula=lambda a: {"y": np.cumsum(a, axis=0)}), lambda a: a.cumsum(0)),
    "stencil": (on_a_grid(("h", lambda w: w - 1), formula=lambda a: {"y": a[:, 1:] - a[:, :-1]}), np.diff),
    "softmax": (on_a_grid(("h", "w"), formula=lambda a: {"y": softmax(a)}), softmax),
    "plain softmax": (on_a_grid(("h", "w"), formula=lambda a: {"y": softmax(a, shift=False)}), softmax),
    "log-sum-exp": (on_a_grid("h", formula=lambda a: {"y": np.log(np.exp(a).sum(1))}), log_sum_exp),
    "sort": (on_a_line(formula=lambda a: {"y": np.sort(a)}), np.sort),
    "equal": (
        on_a_line(out=Out("int"), formula=lambda a: {"y": (a == a[0]) | (a != a)}),
        lambda a: (a == a[0]) | (a != a),
    ),
    "rtol": (on_a_line(reference=lambda a: {"y": np.tanh(a)}, rtol=2e-3, atol=1e-9), lambda a: np.tanh(a) * F(1.001)),
    "ulps": (on_a_line(formula=lambda a: {"y": -abs(a)}, ulps=1), lambda a: -abs(a)),
    "64 bits": (on_a_line("unsigned long long", formula=lambda a: {"y": a // 3 + a}), lambda a: a + a // 3),
    "argsort": (
        on_a_line("short", Out("int"), accept=lambda a, result: np.array_equal(a[result["y"] % len(a)], np.sort(a))),
        lambda a: len(a) - 1 - np.argsort(a[::-1]),
    ),
    "struct": (on_a_line(POINT, formula=lambda a: {"y": {"id": a["id"], "at": 2 * a["at"]}}), moved),
    "struct reference": (on_a_line(POINT, reference=lambda a: {"y": moved(a)}), moved),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("short_matrix")
@pytest.mark.long
def test_a_correct_kernel_passes_and_one_wrong_element_fails(kind):
    variant, function = KINDS[kind]
    assert check(variant, computing(function)) == []
    a = (np.arange(12) ** 2 % 7 + 2).reshape(3, 4) if "h" in variant.signature.dims else np.roll(np.arange(1, 13), 5)
    a = np.array([(each, (each, 1)) for each in a], POINT) if "struct" in kind else a
    assert {each.kind for each in check(variant, computing(ends_wrongly(function)), a=a)} == {"mismatch"}


@pytest.mark.usefixtures("short_matrix")
def test_a_softmax_that_should_subtract_the_maximum_must():
    assert check(KINDS["softmax"][0], computing(lambda a: softmax(a, shift=False)))


def test_a_long_sum_of_small_integers_is_exact():
    variant = on_a_line(HALF, Out(HALF, length=1), formula=lambda a: {"y": a.sum()})
    assert check(variant, computing(lambda a: a.sum(dtype=F)), a=np.ones(2048)) == []
    assert check(variant, computing(lambda a: a[1:].sum(dtype=F)), a=np.ones(2048))


def test_the_matrix_crosses_each_dimensions_tails_and_limits():
    dims = {"h": range(301), "w": range(0, 513, 4)}
    variant = Family("K", dims=dims, fields={"y": Out(FLOAT, shape=("h", "w"))}, formula=...)["K"]
    sizes = {case.size for case in matrix.cases(variant, matrix.Fixed())}
    assert all(h in dims["h"] and w in dims["w"] and h * w < 160_000 for h, w in sizes)
    assert sizes >= {*itertools.product(range(9), range(0, 33, 4)), (300, 0), (300, 4), (0, 512), (1, 512)}
    assert {h for h, w in sizes if 4 < w != h} >= {*range(98), 255, 256, 257, 300}
    assert {w for h, w in sizes if 1 < h != w} >= {*range(0, 101, 4), 252, 256, 260, 512}


def test_a_value_stays_in_its_domain_when_the_size_is_cut():
    fields = {"y": Out(FLOAT, length=lambda n: 4 * n), "k": Value("unsigned", domain=lambda n: range(4 * n + 1))}
    cases = list(matrix.cases(Family("K", fields=fields, formula=...)["K"], matrix.Fixed()))
    assert all(case.values["k"] <= 4 * case.size[0] for case in cases) and cases[-1].size[0] > 39_000


def test_state_is_carried_over_several_calls():
    fields = {"x": InOut("int", length=1), "calls": State("uchar", values=[0])}
    variant = Family("K", fields=fields, formula=lambda x, calls: {"x": x + calls, "calls": calls + 1})["K"]

    def counting(step):
        def kernel(v, worker):
            v.x[0] += v.calls
            v.calls = step(v.calls)

        return kernel

    assert check(variant, counting(lambda calls: calls + 1), x=[5], calls=255) == []
    (finding,) = check(variant, counting(lambda calls: calls % 2 + 1), x=[5], calls=0)
    assert finding.message.startswith("in call 3: calls went from 2 to 1; expected 3")


CODELETS = """
    #include <algorithm>
    #include <poplar/Vertex.hpp>
    using namespace poplar;
    struct Point { unsigned char id; float at[2]; };
    template <class T> struct Move : Vertex {
      Input<Vector<T>> a;
      Output<Vector<T>> y;
      void compute() {
        for (unsigned i = 0; i < a.size() * sizeof(T) / sizeof(Point); ++i) {
          const Point &from = ((const Point *)&a[0])[i];
          Point &to = ((Point *)&y[0])[i];
          to.id = from.id, to.at[0] = 2 * from.at[0], to.at[1] = FACTOR * from.at[1];
        }
      }
    };
    template struct Move<char>;
    template struct Move<Point>;
    struct Total : Vertex {
      Input<long long> x;
      long long total;
      void compute() { total += FACTOR * *x; }
    };
    struct Sort : Vertex {
      InOut<Vector<int>> x;
      void compute() { std::make_heap(x.begin(), x.end()), std::sort_heap(x.begin() + FACTOR - 2, x.end()); }
    };
"""
FAMILIES = """
    import numpy as np
    from vertex_tests import Count, Family, In, InOut, Out, State
    P = np.dtype([("id", "u1"), ("at", "f4", 2)], align=True)
    move = Family("Move<T>", T=["char", "Point"], dims={"n": range(40)}, fields={"a": In(P), "y": Out(P)},
                  formula=lambda a: {"y": {"id": a["id"], "at": 2 * a["at"]}})
    total = Family("Total", fields={"x": In("long long", scalar=True), "total": State("long long")},
                   formula=lambda x, total: {"total": total + 2 * x})
    sort = Family("Sort", fields={"x": InOut("int")}, formula=lambda x: {"x": np.sort(x)})
"""


@pytest.mark.long
def test_structs_state_and_a_sort_in_cpp(cli, write):
    write("k.cpp", CODELETS), write("k.py", FAMILIES)
    assert cli("k.py --codelets k.cpp -DFACTOR=2 --size 0 1 9 39").status == 0
    result = cli("k.py --codelets k.cpp -DFACTOR=3 --size 9")
    assert len({case["vertex"] for case in result.failed}) == 4 and result.kinds == {"mismatch"}
    assert "y[0] is wrong in at, which is" in result.out and "  inputs    x = " in result.out


@pytest.mark.long
def test_the_whole_matrix_leaves_out_the_largest_sizes_of_a_sort(cli, write):
    write("k.cpp", CODELETS), write("k.py", FAMILIES)
    result = cli("k.py --codelets k.cpp -DFACTOR=2")
    assert result.status == 0 and "the largest sizes of Sort" in result.out, result.out + result.err


def test_state_in_assembly(write):
    family = Family("K", fields={"a": Value("ushort"), "b": State("int")}, formula=lambda a, b: {"b": a + b})
    code = "ldz16 $m0, $m13, 0; ld32 $m1, $m13, 1; OP $m1, $m1, $m0; st32 $m1, $m13, 1; exitz $mzero"
    path = write("k.S", f".globl __runCodelet_K; __runCodelet_K: {code}")
    assert check(family["K"], path, a=3, b=5, defines=["OP=add"]) == []
    assert check(family["K"], path, a=3, b=5, defines=["OP=or"])[0].field == "b"


@pytest.mark.long
def test_assembly_is_held_against_its_portable_cpp(cli, write, examples):
    line = f"{examples}/matvec.py --codelets {examples}/matvec.cpp"
    result = cli(line, examples / "matvec.S", "--compare-cycles")
    assert result.status == 0 and "the values of" not in result.out, result.out + result.err
    assert cli(line, "--size", "h=2,w=2").is_refused_with("no assembly and no __IPU__ side")
    assert "its own reference" in cli(line, "--size", "h=2,w=2", "-U", "__IPU__").out
    write("bad.S", (examples / "matvec.S").read_text().replace("$row, $pairs", "$row, 2"))
    failed = cli(line, "bad.S", "-x", "--save-failures", "kept").failed[0]
    assert "size=h=2,w=2 " in failed["id"] and cli(failed["replay"]).failed == [failed]
    assert cli(f"replay kept --family {line} bad.S").kinds >= {"over-read"}
    assert "size=h=2,w=2 " in cli(f"fuzz {line} bad.S --random-seed 1").failed[0]["id"]
    assert cli(line, "--size", "h=2,w=3").is_refused_with("w may be 0, 2, 4, …, 512, and not 3")
    assert cli(line, "--size", "5").is_refused_with("--size h=…,w=…")
    write("close.py", (examples / "matvec.py").read_text().replace('"portable",', '"portable", rtol=1e-3, atol=1e-3,'))
    close = f"close.py --size h=7,w=30 --codelets {examples}/matvec.cpp"
    assert (cli(close, examples / "matvec.S").status, cli(close, "bad.S").status) == (0, 1)


@pytest.mark.parametrize(
    ("field", "more", "words"),
    [
        ("In('float', length=lambda n: n - 1)", "", "the field x at {}:4 has the length -1 at n=0"),
        ("In('float', length=-2)", "", "the field x at {}:4"),
        ("In('float', shape='w')", "", "the field x at {}:4"),
        ("Value('int', derive=lambda x: x)", "", "the field x at {}:4 depends on itself: x → x"),
        ("Value('int', values=[])", "", "the field x at {}:4"),
        ("In('float', domain=(2, 1))", "", "the field x at {}:4"),
        ("In('float', generate=lambda length: 1 / 0)", "", "`generate` of x at {}:4 raised ZeroDivisionError"),
        ("In('float')", "ulps=-1", "{}:3 does not load: K: ulps must be"),
        (
            "In('float')",
            "formula=lambda x: {'y': np.sin(x)}",
            "the formula at {}:5 fails: no bound can be derived for sin",
        ),
        ("In('float')", "formula=lambda z: {'y': z}", "the formula at {}:5 takes an unknown name"),
        (
            "In('float')",
            "formula=lambda x: {'y': [0 for _ in iter(int, 1) if _]}",
            "at {}:5 did not finish within 0.5 s",
        ),
        ("In('float')", "accept=lambda result: result['z']", "`accept` at {}:5 raised KeyError"),
    ],
)
def test_a_familys_mistake_exits_2_with_its_own_line(field, more, words, cli, write):
    more = more if "lambda" in more else f"formula=lambda y: {{'y': y}}, {more}"
    path = write(
        "k.py",
        f"import numpy as np, vertices\nfrom vertex_tests import *\nk = Family('K', fields={{'y': InOut('float'),\n"
        f"  'x': {field}}},\n  {more})\nvertices.kernel('K')(lambda v, worker: None)\n",
    )
    assert cli("k.py --timeout 0.5").is_refused_with(words.format(path))


def test_a_built_in_dimension_is_fixed_either_way(cli):
    for flags in ("--size 5 --set columns=3", "--size n=5,columns=3"):
        (case,) = cli(f"norm --vertex 'RowDot<half>' {flags}").report["cases"]
        assert "size=n=5,columns=3 " in case["id"]


def test_a_case_that_was_saved_with_one_dimension_replays(cli, examples):
    result = cli("replay", examples.parent / "tests/run/stored-with-columns/version-1.vertex.json")
    assert (result.status, result.report["cases"][0]["elements"]) == (0, 2)


def test_rows_may_have_a_shape():
    fields = {"a": In(FLOAT, shape=("h", "w"), rows=True), "y": Out(FLOAT, shape="w")}
    variant = Family("K", dims={"h": range(4), "w": range(5)}, fields=fields, formula=lambda a: {"y": a.sum(0)})["K"]

    def adding(first):
        def kernel(v, worker):
            v.y[:] = sum((row[:] for row in v.a[first:]), np.zeros(v.w, F))

        return kernel

    assert check(variant, adding(0)) == [] and check(variant, adding(1), a=[[1, 2], [3, 4]])


@pytest.mark.parametrize(("constraint", "kinds"), [("elem(*a) != elem(*y)", set()), ("", {"bank-conflict"})])
def test_placement_keeps_to_the_constraints_of_a_class(constraint, kinds, write):
    codelet = """
        #include <poplar/Vertex.hpp>
        struct [[poplar::constraint("CONSTRAINT")]] K : poplar::Vertex {
          poplar::Input<float, 8> a;
          poplar::InOut<float, 8> y;
          void compute() {
            auto both = __builtin_ipu_tapack(&*a, &*y, 0);
            asm("ld2x64pace $azeros, $azeros, %0+=, $mzero, 0" : "+r"(both));
          }
        };"""
    fields = {"a": In(FLOAT, scalar=True), "y": InOut(FLOAT, scalar=True)}
    variant = Family("K", dims={"n": [1]}, fields=fields, formula=lambda y: {"y": y})["K"]
    assert {each.kind for each in check(variant, write("k.cpp", codelet.replace("CONSTRAINT", constraint)))} == kinds
