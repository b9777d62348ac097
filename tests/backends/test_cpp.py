import os
import subprocess
import sys

import pytest

import vertex_tests

VARIANT = "ScaledAddSupervisor<half,half,half,false>"
SIZES = "--size 0 1 2 7 8 27 100"
FIELDS = """
  const unsigned short size;
  Input<half> scaleB;
  Input<Vector<half, VectorLayout::ONE_PTR, 8>> B;
  InOut<Vector<half, VectorLayout::ONE_PTR, 8>> A;
"""
SOUND = "if (worker == 0) for (unsigned i = 0; i < size; ++i) A[i] += scaleB * B[i];"
MISDEEDS = {
    "A[size + 2] = A[size + 2];": "overrun",
    "A[0u - 1] = 0;": "overrun",
    "A.data()[1 << 28] = 0;": "overrun",
    "memset(A.data() + size + 2, 0, 6);": "overrun",
    "std::fill_n(A.begin() - 3, 3, half(0));": "overrun",
    "half copy[40]; std::copy_n(&B[size], 40, copy);": "over-read",
    "char copy[6]; __builtin_memcpy(copy, &B[-3], 6);": "over-read",
    "if (size) const_cast<half &>(B[0]) = B[0];": "input-written",
    "if (size > 4) { half2 pair = *reinterpret_cast<const half2 *>(&B[1]); }": "misaligned",
    "if (size > 4) A[3] = A[3];": "race",
    "static unsigned calls; ++calls;": None,
    "half dropped = B[size] * half(2);": "fp-exception",
    "float converted = B[size];": None,
    'assert(size < 8 && "too long");': "crash",
    "*static_cast<volatile int *>(nullptr) = 1;": "crash",
    "throw 1;": "crash",
    "for (;;) {}": "timeout",
    "for (;;) scratch = B[0];": "timeout",
}


def codelet(body=SOUND, fields=FIELDS, head=""):
    return f"""#include <algorithm>
#include <poplar/Vertex.hpp>
using namespace poplar; {head}
namespace my {{ template <int Which> struct Axpy : MultiVertex {{ {" ".join(fields.split())}
  void compute(unsigned worker) {{ half scratch;
{body}
}} }}; }}
"""


@pytest.fixture
def run(cli, write):
    def run(text, more=SIZES, which=0):
        return cli(f"scaled-add {more} --bind 'my::Axpy<{which}>={VARIANT}' --codelets", write("my codelet.cpp", text))

    return run


@pytest.mark.parametrize(("misdeed", "kind"), MISDEEDS.items())
def test_a_misdeed_gets_its_kind_and_line(run, misdeed, kind, monkeypatch):
    monkeypatch.setenv("MISDEED", str(list(MISDEEDS).index(misdeed)))  # so that one build serves all
    choices = " ".join(f"case {index}: {{ {each} }} break;" for index, each in enumerate(MISDEEDS))
    body = f'{SOUND}\nif (worker == 1) switch (atoi(getenv("MISDEED"))) {{ {choices} }}'
    result = run(codelet(body), f"{SIZES} --timeout 2")
    assert result.kinds == ({kind} if kind else set())
    if kind != "race" and "throw" not in misdeed:  # a race names whichever of its two lines ran last
        assert all("my codelet.cpp:7" in finding["message"] for finding in result.findings)
    if "assert" in misdeed:
        assert "too long" in result.findings[0]["message"]


@pytest.mark.parametrize("declaration", ["unsigned shared;", "static inline unsigned shared;"])
def test_a_variable_that_workers_share_is_a_race(run, declaration):
    result = run(codelet(f"shared = worker; {SOUND}", FIELDS + declaration))
    assert result.kinds == {"race"} and result.findings[0]["source"] == "my codelet.cpp:6"


@pytest.mark.parametrize("compiler", ["g++", "clang++"], indirect=True)  # the others leave clang++ to the long tests
@pytest.mark.long
def test_the_example_passes_the_default_matrix(cli, examples, compiler):
    assert cli("scaled-add --codelets", examples / "scaled_add.cpp").status == 0


@pytest.mark.long
def test_half_arithmetic_matches_the_cpp_emulator_bit_for_bit(run):
    assert run(codelet(), "--oracle exact --device-type IpuModel2").status == 0


def test_half_saturates_on_a_simulator(run):
    assert "A out: {65504}" in run(codelet(), "--size 1 --set A=[6e4] B=[6e4] scaleB=1 --print-buffers").out


def test_an_operand_gets_only_the_alignment_that_it_declares(run):
    body = f"if (size > 3) {{ half4 four = *reinterpret_cast<const half4 *>(&B[0]); }} {SOUND}"
    assert run(codelet(body)).status == 0
    assert run(codelet(body, FIELDS.replace("ONE_PTR, 8>> B", "ONE_PTR>> B"))).kinds == {"misaligned"}


def test_an_external_codelet_is_untested_unless_its_plain_side_is_asked_for(run):
    interleaved = "for (unsigned i = worker; i < size; i += CTXT_WORKERS) A[i] += *scaleB * B[i];"
    assert run(codelet(interleaved)).kinds == {"race"}
    external = codelet(
        interleaved, FIELDS + "IS_EXTERNAL_CODELET(true);", '\n#include "poplibs_support/ExternalCodelet.hpp"'
    )
    assert run(external).is_refused_with("no file defines") and run(external, f"{SIZES} -U__IPU__").status == 0


def test_ipu_branches_are_reported_and_can_be_compiled(run):
    text = codelet(
        f"#ifdef __IPU__\ntypedef half pair __attribute__((vector_size(4))); pair p = {{}}; A[-2] = "
        f"p[0];\n#endif\n{SOUND}"
    )
    result = run(text, f"{SIZES} --device-type Cpu")
    assert result.status == 0 and "of the branches at my codelet.cpp:6" in result.out
    assert "overrun" in run(text, f"{SIZES} --device-type Cpu -D__IPU__").kinds


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (codelet("A[0] = nonsense;"), ["does not compile", "my codelet.cpp:6", "nonsense"]),
        (codelet("__builtin_ipu_absent(0, 0);"), ["only those in the manual"]),
        (codelet(head='\n#include "absent.hpp"'), ["absent.hpp", "-I"]),
        (codelet("helper();", head="void helper();"), ["undefined symbol helper()"]),
        (codelet("", FIELDS.replace("scaleB", "scale")), ["missing the field scaleB"]),
        (codelet("", FIELDS.replace("Input<Vector<half", "Input<Vector<float")), ["declares B with the type float"]),
        (codelet("", FIELDS.replace("InOut", "Output")), ["declares A as Output"]),
        (codelet("", FIELDS.replace("short", "char")), ["declares size with the type"]),
        ("int nothing;", ["no class Axpy"]),
    ],
)
@pytest.mark.long
def test_what_cannot_run_says_what_to_do(run, text, words):
    assert run(text).is_refused_with(*words)


def test_a_missing_compiler(run, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert run(codelet()).is_refused_with("no-such-compiler", "install g++")


@pytest.mark.long
def test_classes_are_found_however_they_are_declared(cli, write):
    helper = write("helper.cpp", "int product(int a, int b) { return a * b; }")
    source = write(
        "rows.cpp",
        """
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        struct float2 { float x, y; };  // the user's own, in place of ours
        int product(int, int);
        namespace popops { namespace {
        template <class A, class B, class S, bool C = false> class ScaledAdd2D;
        using Whole = int32_t;
        template <> class [[poplar::constraint("elem(**A) != elem(**B)")]] ScaledAdd2D<Whole, int, int> final
            : public Vertex {
          InOut<VectorList<int>> A;
          Vector<Input<Vector<int, VectorLayout::ONE_PTR>>, VectorLayout::ONE_PTR> B;
          const int scaleB;
        public:
          ScaledAdd2D();
          __attribute__((target("supervisor"))) bool compute() {
            for (unsigned r = 0; r < A.size(); ++r)
              for (unsigned i = 0; i < A[r].size(); ++i) A[r][i] += product(scaleB, B[r][i]);
            return true;
          }
        };
        } }
        """,
    )
    result = cli("scaled-add --codelets", source, helper)
    assert result.status == 0 and {case["vertex"] for case in result.report["cases"]} == {
        "ScaledAdd2D<int,int,int,false>"
    }


def test_a_half_field_takes_part_in_arithmetic_as_a_half(run, compiler):
    body = """
        static_assert(std::is_same_v<decltype(scaleB * scaleB), half> && std::is_same_v<decltype(2.f / scaleB), float>);
        static_assert(std::is_same_v<decltype(Input<float>() * scratch), float>);
        if (worker == 0) for (unsigned i = 0; i < size; ++i) {
            scratch = B[i];
            scratch *= scaleB;
            if (!(-scaleB > 0 && scaleB > B[i] - B[i]) && !(scaleB < scaleB)) A[i] += scratch;
        }"""
    assert run(codelet(body), f"{SIZES} --pattern plain").status == 0


def test_a_name_that_two_bases_have_is_no_field(run, compiler):
    bases = "struct One { int spare; float scaleB; }; struct Other { int spare; };"
    assert run(codelet(head=bases).replace(": MultiVertex", ": MultiVertex, One, Other")).status == 0


@pytest.mark.long
def test_builds_are_cached_by_content_headers_included(run, write, monkeypatch, tmp_path):
    spy = write("spy", '#!/bin/sh\ncase "$*" in *" -c "*) echo run >> "$0.log";; esac\nexec g++ "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("CXX", str(spy))
    text = codelet(SOUND.replace("+=", "UPDATE"), head="\n#include <update.hpp>")

    def compiles(header):
        write("headers/update.hpp", header)
        (log := tmp_path / "spy.log").write_text("")
        return run(text, "--size 5 -I headers").status, bool(log.read_text())

    assert [compiles(f"#define UPDATE {each}\n") for each in ("+=", "+=", "-=", "+=")] == [
        (0, True),
        (0, False),
        (1, True),
        (0, False),
    ]


@pytest.mark.long
def test_parallel_runs_share_one_build(examples, tmp_path):
    command = [sys.executable, "-m", "vertex_tests", "--size", "9", "--codelets", examples / "scaled_add.cpp"]
    environment = {**os.environ, "VERTEX_TESTS_CACHE": str(tmp_path)}
    runs = [subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    builds = sum(b"ScaledAddSupervisor" in each.read_bytes() for each in tmp_path.glob("*.so"))
    assert builds == 2  # the traced one and the optimised one


@pytest.mark.parametrize(
    ("folder", "before", "after"),
    [
        ("plain", 'extern "C++" {', "}"),
        ("plain", 'const char *text = R"(" { )";', ""),
        ("plain", '#line 70 "generated.in"', ""),
        ("plain", "namespace a::b { inline namespace v1 {", "} }"),
        (os.fsdecode(b"caf\xe9"), "", ""),
    ],
)
@pytest.mark.long
def test_the_compiler_finds_the_class(cli, write, examples, monkeypatch, compiler, folder, before, after):
    head, body = (
        (examples / "scaled_add.cpp").read_text().replace("i < size; ++i", "i < size + 2; ++i").split("using n")
    )
    other = "struct Other : poplar::Vertex { bool compute() { return true; } };"
    result = cli("--size 4 --codelets", write(f"{folder}/k.cpp", f"{head}{other}\n{before}\nusing n{body}{after}\n"))
    assert "overrun" in result.kinds and "classes that are not in the table: Other" in result.out
    assert result.findings[0]["source"].startswith("generated.in:" if "#line" in before else "k.cpp:")


@pytest.mark.parametrize("more", ["", "static_assert(!std::is_same<long, int>::value && sizeof(long) == 4);"])
def test_a_narrow_long_still_meets_the_librarys(more, cli, write, compiler):
    write(
        "k.py",
        """
        import numpy as np
        from vertex_tests import *
        Family("K", fields={"x": In(FLOAT, domain=(-9, 9), length=1), "y": Out("int", length=1)},
               reference=lambda x: {"y": np.clip(np.floor(x + 0.5), 0, 3)})
    """,
    )
    write(
        "k.cpp",
        f"""
        #include <algorithm>
        #include <cmath>
        #include <poplar/Vertex.hpp>
        {more}
        struct K : poplar::Vertex {{
          poplar::Input<poplar::Vector<float>> x;
          poplar::Output<poplar::Vector<int>> y;
          void compute() {{ long end = 3; y[0] = std::clamp(std::lround(x[0]), 0L, end); }}
        }};
    """,
    )
    assert cli("k.py --codelets k.cpp --size 1 --set x=[-2.2] x=[1.7] x=[8]").status == 0


def test_two_divisions_by_zero_in_one_expression(codelet):
    members = "int x, y, zero; Output<int> out; void compute() { *out = x % int(zero * 3) + y / int(zero * 2); }"
    assert vertex_tests.load(codelet(f"struct Two : Vertex {{ {members} }};"))["Two"](x=5, y=7, zero=0)["out"] == 5
