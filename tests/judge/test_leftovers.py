"""Results that depend on what an earlier call left."""

import pytest

LEFTOVERS = {
    "Local": ("float sum; for (int i = 0; i < n; ++i) y[i] = sum = (i ? 0 : 1e-30f * sum) + x[i];", "local variable"),
    "Static": ("static int calls; for (int i = 0; i < n; ++i) y[i] = x[i] + calls; ++calls;", "a static or global"),
    "Member": ("for (; n; --n) y[n - 1] = x[n - 1];", "the same call, made once before"),
    "Stale": ("for (unsigned i = 0; i < n; ++i) y[i] = last = 0 * last + x[i];", "an earlier call on other inputs"),
    "Sound": ("static float kept; for (unsigned i = 0; i < n; ++i) y[i] = last = kept = x[i];", None),
}  # fmt: skip


def test_what_a_call_finds_left_over_is_uninitialised_and_replays(cli, write):
    fields = "poplar::Input<poplar::Vector<float>> x; poplar::Output<poplar::Vector<float>> y; unsigned n; float last;"
    classes = (
        f"struct {name} : poplar::Vertex {{ {fields} void compute() {{ {body} }} }};"
        for name, (body, _) in LEFTOVERS.items()
    )
    write("k.cpp", "\n".join(["#include <poplar/Vertex.hpp>", *classes]))
    family = "Family(name, fields={'x': In('float'), 'y': Out('float'), 'n': Count()}, formula=lambda x: {'y': x})"
    write("k.py", f"from vertex_tests import *\nall = [{family} for name in {list(LEFTOVERS)}]")
    result = cli("k.py --codelets k.cpp --size 3 --save-failures kept")
    found = {case["vertex"]: case["findings"][0]["message"] for case in result.failed}
    assert result.kinds == {"uninitialised"} and "Sound" not in found and "declare it as State" in result.out
    assert all(words in found[name] for name, (_, words) in LEFTOVERS.items() if words)
    assert len(cli("replay kept --family k.py --codelets k.cpp").failed) == 4


@pytest.mark.parametrize(
    ("kept", "scale", "is_sound"),
    [
        ("{}", "kept.setdefault('scale', float(v.scaleB[0]))", False),
        ("[]", "(kept.append(float(v.scaleB[0])), kept[0])[1]", False),
        ("np.zeros(1, 'f4')", "np.maximum(kept, v.scaleB[0], out=kept)[0]", False),
        ("{}", "kept.setdefault('one', 1) * v.scaleB[0]", True),
    ],
)  # fmt: skip
@pytest.mark.long
def test_what_python_keeps_in_a_global_replays(kept, scale, is_sound, cli, write):
    text = f"""
        import numpy as np, vertices
        kept = {kept}
        @vertices.kernel("ScaledAdd2D<float,float,float,false>")
        def k(v, worker):
            for a, b in zip(v.A, v.B):
                a[: len(a)] += np.float32({scale}) * b[: len(a)]
    """
    result = cli("scaled-add --size 3 4 --scale-b 1 5 --pattern plain --codelets", write("k.py", text))
    assert result.kinds == (set() if is_sound else {"uninitialised"}) and "a placement" not in result.out
    for case in result.failed[-1:]:
        assert cli(case["replay"]).findings == case["findings"]


def test_the_compilers_warning_of_an_unset_variable_is_shown(compiler, cli, write, examples):
    write(
        "k.cpp",
        (examples / "scaled_add.cpp").read_text().replace("const half scale = scaleB[0];", "float f; half scale = f;"),
    )
    result = cli("scaled-add --codelets k.cpp --size 3")
    assert "k.cpp:18:" in result.out.partition("\n")[0] and result.kinds == {"uninitialised"}


def test_a_variable_of_assembly_starts_afresh_and_must_not_carry_over(cli, write, examples):
    source = (examples / "scaled_add.S").read_text()
    once = "setzi $m7, done; get $m8, $WSR; and $m8, $m8, 7; ld32 $m9, $m7, $m8; brnz $m9, .Lend; stm32 $m7, $m7, $m8"
    write("k.S", source.replace("VERTEX:", f"VERTEX: {once}") + ".bss\n.align 4\ndone: .space 24\n")
    result = cli("scaled-add --codelets k.S --size 4")
    assert result.kinds == {"uninitialised"} and "the same call, made once before" in result.out


@pytest.mark.parametrize("origin", ["domain=(1, 99)", "values=[3, 8]"])
@pytest.mark.parametrize(
    "kept",
    ["static const int from = *origin; const int n = size;", "static const int n = size; const int from = *origin;"],
)
@pytest.mark.long
def test_earlier_calls_vary_every_input(origin, kept, cli, write):
    write("k.cpp", f"""
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        struct K : Vertex {{
          InOut<Vector<int, VectorLayout::ONE_PTR>> x; Input<int> origin; unsigned short size;
          void compute() {{ {kept} for (int i = 0; i < n; ++i) x[i] ^= from; }}
        }};""")  # fmt: skip
    fields = f'{{"x": InOut("int"), "origin": In("int", scalar=True, {origin}), "size": Count()}}'
    write(
        "k.py",
        f'from vertex_tests import *\nFamily("K", fields={fields}, formula=lambda x, origin: {{"x": x ^ origin}})',
    )
    assert cli("k.py --codelets k.cpp --size 9").kinds == {"uninitialised"}
