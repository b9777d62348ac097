"""The device's side of C++: its types, intrinsics and assembly, with one verdict under either compiler."""
# ruff: noqa: E501

import json
import re
import subprocess
import sys

import pytest

from vertices.isa.native import HEADERS
from vertices.isa.table import FORMS

FLOATS = "ScaledAddSupervisor<float,float,float,false>"
SCALED = "float b = B[i], s = scaleB, a = A[i];"
EACH = "for (unsigned i = worker; i < size; i += 6)"
SOUND = f"{EACH} A[i] += scaleB * B[i];"
HEAD = """\
#include <algorithm>
#include <array>
#include <atomic>
#include <ipu_memory_intrinsics>
#include <ipu_vector_math>
#include <poplar/Loops.hpp>
#include <poplar/Vertex.hpp>
using namespace poplar;
template <size_t N> size_t length(const std::array<float, N> &) { return N; }
template <class T> T twice(T x) { return x + x; }
int kind(int) { return 1; }
int kind(long) { return 2; }
asm(".macro ADD to, x\\n f32add \\\\to, \\\\to, \\\\x\\n .endm");
extern "C" float product(float, const float *);
namespace my { int fifth(int, int, int, int, int); }
extern "C" void careless();
"""
FUNCTIONS = """
    .globl product, _ZN2my5fifthEiiiii, careless
    product: ld32 $a1, $m0, 0; f32mul $a0, $a0, $a1; br $lr
    _ZN2my5fifthEiiiii: ld32 $m0, $sp, 0; br $lr
    careless: setzi $m7, 0; br $lr
"""


def one(code):
    return f"{SOUND} if (worker == 0 && size > 8) {{ {code} }}"


def holds(*facts):
    return one(" ".join(f"assert(({each}));" for each in facts))


def lanes(call, *values):
    return " && ".join(f"({call})[{index}] == {value}" for index, value in enumerate(values))


# The body of `compute`, and the kind of its fault if it has one.
KERNELS = {
    # The device's types
    "macros": (f"\n#if defined(__IPU__) && __IPU_ARCH_VERSION__ == 2\n{SOUND}\n#endif\n", None),
    "half_rounds": (one("half a = 0.5_h, big = 2048; assert((a + big) - big == 0);"), None),
    "limits": (holds("std::numeric_limits<half>::min() == 0", "!std::numeric_limits<half>::has_infinity"), None),
    "narrow": (holds("sizeof(long) + sizeof(std::size_t) + sizeof(1UL) + sizeof(sizeof 1) == 16", "~size_t(0) == SIZE_MAX",
                     "sizeof(long long) + sizeof(uint64_t) + sizeof(UINT64_C(1)) + sizeof(5000000000L) == 32",
                     "std::min(unsigned(size), sizeof(float)) == 4", "length(std::array<float, 3>()) == 3",
                     "std::min(std::array<int, 3>().size(), size_t(7)) == 3", "kind(0) + kind(long(0)) == 3"), None),
    "long_copy": (one("auto *p = (unsigned long *)&A[0]; p[(size - 1) / 6 * 6] += 0;"), None),
    "wrapped_index": (one("const float *p = &B[1]; unsigned i = 0; assert(p[i - 1] == B[0]);"), None),
    "kept_pointer": (one("float local = 2; unsigned p = (unsigned)&B[0], q = reinterpret_cast<unsigned>(&local);"
                         "assert(*(float *)p == B[0] && *(float *)q == 2);"), None),
    "wide_vectors": (one("auto four = *reinterpret_cast<const float4 *>(&B[0]); four = twice(((const float4 *)&B[2])[0]);"), None),
    "misaligned_four": (one("float4 four = *(const float4 *)&B[1];"), "misaligned"),
    "misaligned_pair": (one("*(float2 *)&A[size - 1 | 1] = float2{1, 2};"), "misaligned"),
    "widest_vector": (one("longlong4 far = *(const longlong4 *)&B[size + 1 & ~1];"), "over-read"),
    "one_lane": (f"auto *q = (float4 *)&A[0]; {EACH} q[i / 4][i % 4] = q[i / 4][i % 4] + scaleB * B[i];", None),
    "bare_list": (one("half2 pair; float x = 1; pair = {x, x}; assert(pair[1] == 1);"), None),
    "atomics": (one("std::atomic_thread_fence(std::memory_order_seq_cst); auto *p = (std::atomic<int> *)&A[0]; p->store(p->load());"), None),
    "compared_padding": (one("if (B[size] > 0) asm(\"\");"), "fp-exception"),
    "untrapped": (one("__builtin_ipu_uput(0u, 2); float x = B[size] * 2;"), None),
    "division": (one("int zero = 0, least = -2147483647 - 1; assert(size / zero == 0 && size % zero == size && least / (zero - 1) == least);"), None),
    "large_stack": (one("volatile char room[200000]; room[0] = 1;"), None),
    "dropped_const": (f"float *b = reinterpret_cast<float *>(&B[0]); {EACH} A[i] += scaleB * b[i];", None),
    "quarters": (holds("toHalf(quarter{0x7F}, {quarter_metadata::f143, 1}) == 480", "toHalf(quarter{0x81}, {quarter_metadata::f152, 0}) == -0x1p-17",
                       "toQuarter(1.0625f, {quarter_metadata::f143, 0}).value == 0x40", "toQuarter(-1e9f, {}).value == 0xFF"), None),
    # Intrinsics
    "postinc": ("const float *b = &B[worker]; float *a = &A[worker];"
                f"{EACH} ipu::store_postinc(&a, *a + scaleB * ipu::load_postinc(&b, 6), 6);", None),
    "postinc_ahead": (one("const float *b = &B[size]; ipu::load_postinc(&b, 6); ipu::load_postinc(&b, 6);"), "over-read"),
    "vector_math": (holds(lanes("ipu::sqrt(float2{4, 9})", 2, 3), lanes("ipu::fmax(half2{1, 4}, half2{2, 3})", 2, 4),
                          "ipu::sigmoid(0.0f) == 0.5", lanes("ipu::pow(half4{1, 2, 3, 4}, half4{2, 2, 2, 2})", 1, 4, 9, 16)), None),
    "builtins": (holds("__builtin_ipu_get_worker_id() == worker", "__builtin_ipu_get_vertex_base() == this",
                       "__builtin_ipu_andc(7, 2) == 5", "__builtin_ipu_andc_f32(-2.0f, -0.0f) == 2", "__builtin_ipu_swap8(0x102) == 0x201",
                       lanes("__builtin_ipu_sum(half4{1, 2, 3, 4})", 3, 7), "__builtin_ipu_clamp(5.0f, float2{0, 1}) == 1",
                       lanes("__builtin_ipu_isnan(float2{0, NAN})", 0, -1), "__builtin_ipu_isfinite(1.0f) && __builtin_ipu_isinf(INFINITY)",
                       "__builtin_ipu_tapack(&A[0], &B[0], 0)[1] == unsigned(&B[0])", "__builtin_ipu_f16v2maxc(half2{1, 2}) == 2"), None),
    "axpy": (f'{EACH} {{ {SCALED} asm("uput $TAS, %0" :: "r"(s)); __builtin_ipu_f32v2axpy(float2{{a}}, float2{{b}});'
             "A[i] = __builtin_ipu_f32v2axpy(float2{}, float2{})[0]; }", None),
    "unset_accumulators": (one("A[0] += __builtin_ipu_f32v2gina(float2{}, 0)[0];"), "uninitialised"),
    "padding_lane": (one("__builtin_ipu_f32v2absadd(float2{B[0], B[size]}, float2{});"), "fp-exception"),
    "overflow_mode": (one("half big = 60000; __builtin_ipu_uput(1u << 20, 2); assert(std::isnan(half(big + big)));"), None),
    # Assembly
    "inline": (f'{EACH} {{ {SCALED} float t; asm volatile(R"(ld32 %[t], %[p], %[at] // B\n f32mul %[t], %[t], %[s]\n ADD %[a], %[t])"'
               ': [a] "+r"(a), [t] "=&r"(t) : [p] "r"(&B[i]), [at] "i"(0), [s] "r"(s) : "memory"); A[i] = a; }', None),
    "variables": (one('static const int table[] = {5, 7}; int local[1]; float2 pair;'
                      'asm("ld32 $m0, %1, 1; st32 $m0, %2, 0; mov %0, $azeros" : "=r"(pair) : "r"(table), "r"(local) : "$m0", "memory");'
                      'asm("setzi %0, 0" : "=r"(pair[1])); assert(local[0] == 7 && pair[0] == 0);'), None),
    "later_macro": (one('int x = 1; asm(".macro STEP r\\n add \\\\r, \\\\r, 2\\n .endm"); asm("STEP %0; .purgem STEP" : "+r"(x)); assert(x == 3);'), None),
    "inline_overrun": (one('asm("st32 $mzero, %0, 0" :: "r"(&A[size]));'), "overrun"),
    "inline_unset": (one('asm("f32add %0, %0, $a7" : "+r"(A[0]));'), "uninitialised"),
    "inline_bank": (one('auto p = __builtin_ipu_tapack(&B[0], &B[2], 0); asm("ld2x64pace $a0:1, $a2:3, %0+=, $mzero, 0" : "+r"(p) :: "$a0:3");'), "bank-conflict"),
    "calls": (f"{EACH} A[i] += product(scaleB, &B[i]); assert(my::fifth(1, 2, 3, 4, 5) == 5);", None),
    "careless_call": (one("careless();"), "crash"),
    "huge_stack": (one("volatile char room[800000]; room[799999] = 1;"), "overrun"),
    "endless": (one('asm("1: bri 1b");'), "timeout"),
}  # fmt: skip


def codelet(name, body, b="Input<Vector<float, VectorLayout::ONE_PTR, 8>>"):
    return (
        f"struct {name} : MultiVertex {{ InOut<Vector<float, VectorLayout::ONE_PTR, 8>> A; {b} B; "
        f"Input<float> scaleB; unsigned short size; void compute(unsigned worker) {{ {body} }} }};\n"
    )


FAMILIES = """
from vertex_tests import Count, Family, In, InOut
fields = {"A": InOut("float"), "B": In("float"), "scaleB": In("float", scalar=True), "size": Count()}
all = [Family(name, workers=6, fields=fields, formula=lambda A, B, scaleB: {"A": A + scaleB * B}) for name in NAMES]
"""


@pytest.fixture(scope="module", params=["g++", pytest.param("clang++", marks=pytest.mark.long)])
def verdicts(request, tmp_path_factory, needs):
    """All the kernels in one build: each one's findings, its first line, and what was not checked."""
    folder, text, lines = tmp_path_factory.mktemp("device"), HEAD, {}
    for name, (body, _) in KERNELS.items():
        lines[name] = text.count("\n") + 1
        text += codelet(f"K_{name}", body)
    (folder / "k.cpp").write_text(text)
    (folder / "k.S").write_text(FUNCTIONS)
    (folder / "k.py").write_text(FAMILIES.replace("NAMES", repr([f"K_{name}" for name in KERNELS])))
    line = "k.py --codelets k.cpp k.S --size 1 9 26 --pattern plain --timeout 1 --json report.json -j1"
    command = ["env", f"CXX={needs(request.param)}", sys.executable, "-m", "vertex_tests", *line.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return json.loads((folder / "report.json").read_text()), lines


def test_each_kernel_gets_its_verdict_and_line(verdicts):
    report, lines = verdicts
    wrong = {}
    for name, (_, kind) in KERNELS.items():
        findings = [each for case in report["cases"] if case["vertex"] == f"K_{name}" for each in case["findings"]]
        found = {(each["kind"], each["source"]) for each in findings}
        if (kind, "k.S:5" if name == "careless_call" else f"k.cpp:{lines[name]}") not in found if kind else found:
            wrong[name] = [each["message"][:200] for each in findings][:2]
    assert not wrong, json.dumps(wrong, indent=1)
    notes = "\n".join(report["not_checked"]["notes"])
    assert f"an integer division by zero at k.cpp:{lines['division']}" in notes


@pytest.fixture
def run(cli, write):
    def run(body, flags="", head="", **fields):
        write(
            "k.cpp", f"#include <poplar/Vertex.hpp>\n{head}\nusing namespace poplar;\n" + codelet("K", body, **fields)
        )
        return cli(f"scaled-add --codelets k.cpp --bind 'K={FLOATS}' --size 9 {flags}")

    return run


def sides(device, portable=SOUND):
    return f"\n#ifdef __IPU__\n{device}\n#else\n{portable}\n#endif\n"


@pytest.mark.long
def test_a_simulator_runs_the_devices_side_unless_asked(run):
    assert run(sides("")).kinds == {"mismatch"}
    for flags in ("-U__IPU__", "--device-type IpuModel2"):
        result = run(sides(""), flags)
        assert result.status == 0 and "not checked: the __IPU__ side" in result.out


@pytest.mark.parametrize(
    ("code", "what"), [('asm("nop" :: "m"(worker));', 'constraint "m"'), ("__builtin_ipu_unheard(0);", "ipu_unheard")]
)
def test_the_portable_side_does_not_stand_in_for_what_we_lack(code, what, run):
    assert run(sides(code)).is_refused_with(what)
    assert run(code).is_refused_with(what, "k.cpp:4")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("B.size();", "stores no count"),
        (sides("misspelt();"), "misspelt"),
        (one('asm("nop\\n"\n"addd $m0, $m0, 1");'), "k.cpp:5: unknown instruction"),
        (one('asm("add %0, %0, %[y]" : "+r"(worker));'), "%[y] is no operand"),
        (one('float4 x; asm("fnop" : "+r"(x));'), "at most 64 bits"),
    ],
)
def test_what_the_devices_tools_would_refuse_exits_2(code, words, run):
    assert run(code).is_refused_with(words)


def test_a_layout_keeps_its_limits(run):
    assert run(SOUND, "--size 5000", b="Input<Vector<float, VectorLayout::SHORT_SPAN>>").is_refused_with("2047")
    assert run(SOUND, b="Input<Vector<float, VectorLayout::SCALED_PTR64>>").is_refused_with("Mk2")


def test_a_users_header_wins_over_ours(run, write):
    write("mine/print.h", "#define ON 1\n")
    assert run(f"if (ON) {SOUND}", "-I mine", "#include <print.h>").status == 0


def test_every_builtin_names_an_instruction(examples):
    header = examples.parent / "vertices/backends/cpp/include/ipu_builtins.h"
    text = subprocess.check_output(
        ["g++", "-E", "-P", "-x", "c++", f"-I{HEADERS}", "-D__IPU_ARCH_VERSION__=21", header], text=True
    ).partition("::builtins")[2]
    names = {each.replace('" "', "") for each in re.findall(r'instruction<[^(]*>\("([\w" ]+)"', text)}
    assert len(names) > 80 and names - FORMS.keys() == {"putcs"}
