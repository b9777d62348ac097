"""Every family and every kernel of the user's files counts."""

import pytest

HEAD = "import vertices\nfrom vertex_tests import *\nfields = {'x': In('int'), 'y': Out('int')}\n"


def declared(name, step):
    family = f"family = Family('{name}', fields=fields, formula=lambda x: {{'y': x + {step}}})\n"
    return family + f"@vertices.kernel('{name}')\ndef k(v, _):\n    v.y[:] = v.x[:] + 1\n"


@pytest.mark.parametrize(
    "line",
    ["--family bad.py --family good.py", "bad.py --family good.py", "bad.py good.py", "good.py @more", "both.py"],
)
@pytest.mark.long
def test_each_family_counts_and_replays(line, cli, write):
    write("bad.py", HEAD + declared("Bad", 2)), write("good.py", HEAD + declared("Good", 1))
    write("both.py", HEAD + declared("Bad", 2) + declared("Good", 1)), write("more", "--family bad.py")
    result = cli(line, "--size", 2)
    assert {case["vertex"]: case["status"] for case in result.report["cases"]} == {"Bad": "failed", "Good": "passed"}
    assert cli(result.failed[0]["replay"]).failed == result.failed


def test_two_families_of_one_name_are_refused_and_one_that_is_met_twice_is_not(cli, write):
    write("a.py", HEAD + declared("K", 1)), write("b.py", HEAD + declared("K", 2))
    write("both.py", HEAD + declared("K", 2) + declared("K", 1)), write("again.py", "from a import family")
    assert cli("a.py --family b.py").is_refused_with("K is declared twice", "a.py:4", "b.py:4")
    assert cli("both.py").is_refused_with("K is declared twice")
    assert cli("a.py --family again.py --size 2").status == 0


@pytest.mark.parametrize("line", ["own.py", "--codelets own.py"])
def test_a_family_takes_the_place_of_a_built_in_one(line, cli, write):
    text = declared("MultiSlice<int>", 1).replace("Family('MultiSlice<int>',", "Family('MultiSlice<T>', T=['int'],")
    write("own.py", HEAD + text)
    result = cli(line, "--size", 2)
    assert result.report["summary"]["cases"] == 1 and result.status == 0 and "takes the place" in result.out


COPY = """from vertex_tests import *
family = Family('K<T>', T={}, fields={{'x': State('T')}}, formula=lambda x: {{'x': x}})
"""
CLASSES = """#include <poplar/Vertex.hpp>
template <class T> struct K : poplar::Vertex { T x; void compute() { x += std::is_same_v<T, WRONG>; } };
template struct K<signed char>;
"""


def verdicts(result):
    return {case["vertex"]: case["status"] for case in result.report["cases"]}


@pytest.mark.long
def test_char_and_signed_char_are_two_classes(cli, write):
    write("both.py", COPY.format(["char", "signed char"])), write("char.py", COPY.format(["char"]))
    write("signed.py", COPY.format(["signed char"]))
    write("two.cpp", CLASSES + "template struct K<char>;"), write("one.cpp", CLASSES)
    line = "--size 1 -DWRONG=char --codelets two.cpp"
    assert verdicts(cli(f"both.py {line}")) == {"K<char>": "failed", "K<signedchar>": "passed"}
    assert (cli(f"char.py {line}").status, cli(f"signed.py {line} --vertex 'K<signed char>'").status) == (1, 0)
    assert verdicts(cli("char.py --size 1 -DWRONG=char --codelets one.cpp")) == {"K<char>": "passed"}


def test_the_symbol_of_signed_char_does_not_hide_a_misspelt_one(cli, write):
    write("char.py", COPY.format(["char"]))
    entry = ".globl __runCodelet_{0}; __runCodelet_{0}: exitz $mzero\n"
    (
        write("one.S", entry.format("K___signed_char")),
        write("two.S", entry.format("K___signed_char") + entry.format("k___char")),
    )
    assert cli("char.py --size 1 --codelets one.S").status == 0
    assert cli("char.py --size 1 --codelets two.S").is_refused_with("no known variant's symbol")
