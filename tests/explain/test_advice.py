"""Each class needs one thing of its host, or is simply wrong."""

import re
import tomllib

import pytest

CLASSES = """
    #include <ipudef.h>
    struct First : Vertex { Input<Vector<int>> x; Output<int> y;
      void compute() { *y = SIDES(x[x.size() ? 0 : -99], x.size() ? x[0] : 0); } };
    struct Roomy : Vertex { Input<int> x; Output<Flat<int>> y;
      void compute() { y[SIDES(2, 0)] = 7; y[0] = *x; } };
    struct Paired : Vertex { Input<Flat<float>> x; Output<float> y;
      void compute() { *y = SIDES((*(const float2 *)&x[0])[1], x[1]); } };
    struct Even : Vertex { Output<Flat<int>> y; unsigned short n;
      void compute() { EACH(SIDES(n + n % 2, n)) y[i] = 1; } };
    struct Wrong : Vertex { Output<Flat<int>> y; unsigned short from, n;
      void compute() { if (from < n) EACH(n) y[i] = SIDES(1, 2); } };
    struct Adds : Vertex { Input<int> x; Output<int> y; void compute() { *y ^= *x; } };
    struct Coarse : Vertex { Input<Vector<half>> x; Output<float> y;
      void compute() { SIDES(half, float) sum = 0; EACH(x.size()) sum += x[i]; *y = float(sum); } };
"""
SUGGESTED = {
    "First": ["--no-empty"],
    "Roomy": ["--length", "y=3"],
    "Paired": ["--align-start", "0"],
    "Even": ["--requires", "n % 2 == 0"],
    **dict.fromkeys(["Wrong", "Adds", "Coarse"]),
}


def test_the_printed_settings_clear_just_what_a_precondition_explains(codelet, cli, write):
    codelet(CLASSES)
    result = cli("auto . --html page.html")
    assert {each["vertex"]: each["suggestion"] for each in result.report["failures"]} == SUGGESTED
    assert "declare it InOut" in result.out and "a sum in half would explain it" in result.out

    causes = re.search(r"^# Likely bugs.*(?=^7 vertices)", result.out, re.MULTILINE | re.DOTALL)[0]
    assert "3 vertices" in causes.splitlines()[0] and len(tomllib.loads(causes)["vertex"]) == 4
    write("vertex-tests.toml", causes)
    cured = [name for name, words in SUGGESTED.items() if words]
    assert cli("auto --save-baseline known.json --vertex", *cured).statuses == dict.fromkeys(cured, "passed")
    assert cli("auto k.cpp --vertex Wrong --size from=0,n=1").status == 1


def test_a_block_within_the_precondition_of_another_is_no_likely_bug(codelet, cli):
    source = codelet("""
        struct Pairs : Vertex {
          Input<Flat<int>> x; Output<Flat<int>> y; unsigned short n;
          void compute() {
            EACH(n) y[i] = x[i];
            SIDES(if (n == 5 || n == 11 || n == 27 || n == 33) y[n] = 1;, )
            SIDES(if (n % 2) y[0] += 1;, )
          }
        };
    """)
    failures = cli("auto", source).report["failures"]
    assert [each["suggestion"] for each in failures] == [["--requires", "n % 2 == 0"]] * 2


def test_lock_step_is_not_offered_for_a_race_that_it_turns_into_a_wrong_value(codelet, cli):
    source = codelet("""
        struct Stray : MultiVertex {
          Input<Flat<int>> x; Output<Flat<int>> y; unsigned short n;
          void compute(unsigned worker) {
            for (unsigned i = worker; i < n; i += 6) y[i] = x[i];
            SIDES(if (worker == 1 && n >= 48) y[0] = 0;, )
          }
        };
    """)
    failures = cli("auto", source).report["failures"]
    assert failures and not any("--lockstep" in (each["suggestion"] or ()) for each in failures)


def test_no_length_is_offered_for_an_operand_that_cannot_have_one(codelet, cli):
    source = codelet("""
        struct Last : Vertex {
          Output<Vector<int>> y;
          void compute() { EACH(y.size() + SIDES(1, 0)) y[i] = 1; }
        };
    """)
    assert [each["suggestion"] for each in cli("auto", source).report["failures"]] == [None]


def test_a_built_in_family_is_offered_no_precondition(kernel_file, cli):
    body = "if len(v.A[0]) % 2: v.A[0][len(v.A[0])] = 0"
    result = cli("scaled-add --size 1 2 3 4 5 6 7 8 9 --ignore-data --codelets", kernel_file(body))
    assert result.status == 1 and "requires" not in result.out


@pytest.mark.parametrize(("text", "words"), [("y", "OPERAND=EXPRESSION"), ("y=open(1)", "cannot have")])
def test_a_wrong_length_is_refused(text, words, cli):
    assert cli("auto . --length", text).is_refused_with(words)


def test_a_length_with_an_unknown_name_says_whose_it_is(codelet, cli):
    result = cli("auto --vertex Roomy --length y=count", codelet(CLASSES))
    assert result.is_refused_with("--length", "y of Roomy", "'count'")
