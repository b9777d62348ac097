"""C++ as the device's compiler takes it, and as it refuses it."""
# ruff: noqa: E501

import pytest

import vertex_tests
from vertices.backends.cpp.source import constraints_in

ACCEPTED = """
    #include <ipu_intrinsics>
    #include <ipu_vector_math>
    struct Line { float slope, offset; };
    struct Tagged { char tag; float value; };
    typedef int pair __attribute__((ext_vector_type(2)));
    NO_INSTRUMENT static float first(const Vector<float> &all) { return all[0]; }
    static void negate(Vector<float> &all) { all[0] = -all[0]; }
    template <class Lanes> struct Dialect : Vertex {
      Input<Vector<float>> x; InOut<Vector<float>> y; Input<Lanes> two; Output<Vector<char, VectorLayout::SPAN, 4>> bytes;
      __attribute__((target("both"))) void compute() {
        static_assert(sizeof(long double) == 8 && sizeof(pair) == 8 && std::is_base_of_v<InOutBase, Input<int>>);
        const Line line{.offset = 1,
                        .slope = 2};
        negate(y);
        y[1] = line.slope * first(x) + line.offset + x->size() + (*x)[0];
        y[2] = ipu::sum(half2{1, 2}) + ipu::clamp(*two, float2{0, 1})[1] + __builtin_ipu_f16tof32(2) + ipu::exp(0.f);
        y[3] = __builtin_rotateleft32(__builtin_bitreverse32(1), 3) + ipu::andc(7u, 1u);
        Tagged tagged;
        tagged.tag = 1, tagged.value = 2;
        *reinterpret_cast<Tagged *>(&bytes[0]) = tagged;
      }
    };
    template struct Dialect<float2>;
"""


def test_what_the_devices_compiler_takes(codelet, compiler):
    out = vertex_tests.load(codelet(ACCEPTED))["Dialect<float2>"](x=[3], y=[1, 0, 0, 0], two=[5, 6], bytes=8)
    assert out["y"].tolist() == [-1, 11, 7, 10]


def test_a_class_that_is_refused_takes_no_other_with_it(cli, codelet, compiler):
    result = cli("auto", codelet("""
        struct Sound : Vertex { Output<int> y; int x_min, x_max, n; void compute() { *y = n; } };
        struct Lax : Vertex { Output<int> y; void compute() { int2 all = half4{}; *y = all[0]; } };
        struct Counter : Vertex {
          Output<int> y;
          void compute() { *y = SIDES(__builtin_ipu_get_scount_l(), 0); }
        };
        struct Plain : Vertex { Output<int> y; void compute() { *y = SIDES(0, lost); } };
        template <class T> struct Shift : Vertex { InOut<T> y; void compute() { *y = *y >> 1; } };
        template struct Shift<int>;
        template struct Shift<float>;
    """))  # fmt: skip
    assert {name for name, status in result.statuses.items() if status == "passed"} == {"Sound", "Shift<int>"}
    whys = {name: row["why"] for name, row in result.rows.items()}
    assert "k.cpp:14" in whys["Lax"] and "k.cpp:17: only a supervisor" in whys["Counter"]
    assert "plain side" in whys["Plain"] and "error" in whys["Shift<float>"]


@pytest.mark.parametrize(("set_up", "kinds"), [("one.value = NAN", set()), ("", {"uninitialised"})])
def test_only_the_padding_of_a_struct_may_be_left_unset(set_up, kinds, cli, codelet):
    source = codelet(f"""
        struct Tagged {{ char tag; float value; }};
        struct Store : Vertex {{
          Output<Vector<char, VectorLayout::ONE_PTR, 4>> y;
          void compute() {{ Tagged one; one.tag = 1; {set_up}; one.value *= SIDES(-1, 1); *(Tagged *)&y[0] = one; }}
        }};
    """)
    assert cli("auto", source).kinds == kinds


def test_a_region_constraint_keeps_operands_apart():
    assert constraints_in('struct [[poplar::constraint("region(*x) != region(*y)")]] K') == {"K": [("x", "y")]}


def test_bytes_are_not_excused_as_a_nan_or_as_the_padding_of_another_class(cli, codelet):
    source = codelet("""
        struct Run { unsigned short length; unsigned char value; };
        struct Other : Vertex { Output<int> y; void compute() { *y = Run{1, 2}.value; } };
        struct Pixel : Vertex { Input<unsigned char> grey; Output<Flat<unsigned char>> y; };
        struct Alpha : Pixel { void compute() { EACH(4) y[i] = i < 3 ? *grey : SIDES(0, 9); } };
        struct Swap : Pixel { void compute() { EACH(4) y[i] = i > 1 ? 255 : i == SIDES(0, 1) ? *grey : 3; } };
    """)
    assert cli("auto --vertex Alpha Swap --codelets", source).statuses == {"Alpha": "failed", "Swap": "failed"}
