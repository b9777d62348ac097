"""What an optimising compiler would break: each kernel with its fault, and then without."""
# ruff: noqa: E501

import pytest

EACH = "for (unsigned i = 0; i < size; ++i)"
# What y is; the body, with a choice between sound and faulty code; and the words of the finding.
KERNELS = {
    "Early": ("5 * x", f'{EACH} {{ int r, v = x[i]; asm("shl %0, %1, 2\\n add %0, %0, %1" : OR("=&r", "=r")(r) : "r"(v)); y[i] = r; }}', '"=&r"'),
    "Clobber": ("2 * x", f'{EACH} {{ int r; asm("mov $m5, %1\\n add %0, $m5, $m5" : "=r"(r) : "r"(x[i]) : OR("$m5", "$m6")); y[i] = r; }}', 'add "$m5"'),
    "Changed": ("x + 1", f'OR(, int one = 1;) {EACH} {{ OR(int one = 1;, ) int r; asm("add %1, %1, %2\\n mov %0, %1" : "=r"(r) : "r"(one), "r"(x[i])); y[i] = r; }}', '"+r"'),
    "Constant": ("x + 1", f'{EACH} {{ int r; asm(OR("add %0, %1, %2", "add %1, %1, %2\\n mov %0, %1") : "=r"(r) : "r"(1), "r"(x[i])); y[i] = r; }}', '"+r"'),
    "Memory": ("x", f'{EACH} {{ int cell = 0, r; asm("st32 %2, %1, 0\\n mov %0, %2" : "=r"(r) : "r"(&cell), "r"(x[i]) : OR("memory", "$m9")); y[i] = cell; }}', '"memory"'),
    "Bounds": ("x", f"int seen[OR(16, 15)]; {EACH} {{ seen[i % 16] = x[i]; y[i] = seen[i % 16]; }}", "the index 15"),
    "Shift": ("x", f"{EACH} y[i] = x[i] + (0u << OR(i % 32, i));", "shifted by 32"),
    "Return": ("x", f"{EACH} y[i] = [](int v, unsigned i) -> int {{ if (OR(true, i < 20)) return v; }}(x[i], i);", "add a return"),
    "Overflow": ("(x < 2**31 - 1) * 1", f"{EACH} {{ const int v = x[i], next = OR(int(unsigned(v) + 1), v + 1); y[i] = next > v; }}", "overflowed a signed integer"),
}  # fmt: skip
HARMLESS = {
    "Wraps": ("3 * x", f"{EACH} y[i] = 3 * x[i];"),
    "OneBundle": ("x + 1", f'{EACH} {{ int r; asm("add %0, %1, 1\\n nop" : "=r"(r) : "r"(x[i])); y[i] = r; }}'),
    "OtherFile": ("x", f'{EACH} {{ float f; int r; asm("zero %0\\n mov %1, %2" : "=r"(f), "=r"(r) : "r"(x[i])); y[i] = r; }}'),
    "Tied": ("2 * x + 1", f'{EACH} {{ int r; asm("add %0, %0, 1\\n add %0, %0, %2" : "=r"(r) : "0"(x[i]), "r"(x[i] + 0)); y[i] = r; }}'),
    "Skipped": ("x", f'{EACH} {{ int r; asm("bri 2f\\n 1: mov %0, $m5\\n bri 3f\\n 2: mov $m5, %1\\n bri 1b\\n 3:" : "=r"(r) : "r"(x[i]) : "$m5"); y[i] = r; }}'),
    "OwnBytes": ("x", f'int *to = &y[0]; {EACH} asm("st32step %1, $mzero, %0+=, 1" : "+r"(to) : "r"(x[i]));'),
}  # fmt: skip


@pytest.fixture
def run(cli, write):
    kernels = KERNELS | HARMLESS
    head = """#include <poplar/Vertex.hpp>
    using namespace poplar;
    struct Fields : Vertex { Input<Vector<int, VectorLayout::ONE_PTR>> x; Output<Vector<int, VectorLayout::ONE_PTR>> y; unsigned short size; };
    """
    write(
        "k.cpp",
        head
        + "".join(f"struct {name} : Fields {{ void compute() {{ {each[1]} }} }};\n" for name, each in kernels.items()),
    )
    families = (
        f'Family("{name}", fields=fields, formula=lambda x: {{"y": {each[0]}}})\n' for name, each in kernels.items()
    )
    write(
        "k.py",
        'from vertex_tests import *\nfields = {"x": In("int"), "y": Out("int"), "size": Count()}\n' + "".join(families),
    )
    return lambda choice: cli(f"k.py --codelets k.cpp --size 40 --pattern plain highest '-DOR(sound,faulty)={choice}'")


def test_each_fault_is_undefined_with_its_line_and_its_cure(run, compiler):
    failed = run("faulty").failed
    assert {case["vertex"] for case in failed} == KERNELS.keys()
    for case in failed:
        finding, line = case["findings"][0], 4 + list(KERNELS).index(case["vertex"])
        assert (finding["kind"], finding["source"]) == ("undefined", f"k.cpp:{line}")
        assert KERNELS[case["vertex"]][2] in finding["message"]


def test_none_is_found_without_it(run, compiler):
    result = run("sound")
    assert result.status == 0 and "whether it does harm that k.cpp:6 changes an input" in result.out


def test_an_operand_to_which_no_reference_binds_is_sound(cli, write):
    write("k.cpp", """
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        struct K : Vertex {
          static const int five = 5;
          Output<Vector<int>> y;
          void compute() { for (int &each : y) asm("mov %0, %1" : "=r"(each) : "r"(five)); }
        };""")  # fmt: skip
    write("k.py", 'from vertex_tests import *\nFamily("K", fields={"y": Out("int")}, formula=lambda n: {"y": [5] * n})')
    assert cli("k.py --codelets k.cpp --size 3").status == 0
