"""The preprocessor, held against the host's."""

import random
import re
import subprocess

import pytest

from vertices.assembler.preprocessor import Preprocessor
from vertices.errors import UsageError

BINARY = ["+", "-", "*", "/", "%", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&", "|", "^", "&&", "||", "&&", "||"]
ATOMS = [
    "0",
    "0",
    "1",
    "2",
    "7",
    "63",
    "1u",
    "0x10",
    "010",
    "0xffffffffffffffff",
    "'a'",
    "A",
    "B",
    "C",
    "F(1)",
    "F(A)",
    "defined(A)",
    "defined\tC",
]


def expression(rng, depth=3):
    parts = [expression(rng, depth - 1) for _ in range(3)] if depth else []
    forms = ["{0} {op} {1}", "({0} {op} {1})", "({0} ? {1} : {2})", "! {0}", "- {0}", "~ {0}"]
    if not depth or rng.random() < 0.2:
        return rng.choice(ATOMS)
    return rng.choice(forms + forms[:2]).format(*parts, op=rng.choice(BINARY))


def block(rng, depth=2):
    plain = [
        "A B C F(B) G(A, x) G(, 3) S(A  + 1) F (\n2) F",
        f"#undef A\n#define A {rng.choice(ATOMS[:9])}",
        "#undef B\n#define B (A + B)",
        "#undef C",
        "#undef C\n#define C F(2) /* a\ncomment */ + \\\n 1",
        "x // A",
    ]
    if not depth or rng.random() < 0.4:
        return rng.choice(plain)
    middle = rng.choices([f"#elif {expression(rng)}", "#elifdef A", "#elifndef C"], k=rng.randrange(3))
    heads = [rng.choice([f"#if {expression(rng)}"] * 3 + ["#ifdef B", "#ifndef A"]), *middle, "#else"]
    return "".join(f"{head}\nside{index}\n{block(rng, depth - 1)}\n" for index, head in enumerate(heads)) + "#endif"


def ours(path):
    return "\n".join(line.text for line in Preprocessor([], []).read(path))


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_gcc(seed, tmp_path, needs):
    rng, path, refused = random.Random(seed), tmp_path / "a.S", 0
    for _ in range(50):
        head = "#define F(x) (x * 2)\n#define G(a, b) a ## b\n#define S(x) #x\n"
        path.write_text(head + "\n".join(block(rng) for _ in range(3)) + rng.choice(["\n"] * 20 + ["\n/* open"]))
        theirs = subprocess.run([needs("g++"), "-E", "-P", "-x", "c", path], capture_output=True, text=True)
        if theirs.returncode:
            refused += 1
            with pytest.raises(UsageError):
                ours(path)
        else:
            assert re.sub(r"\s", "", ours(path)) == re.sub(r"\s", "", theirs.stdout), path.read_text()
    assert 0 < refused < 25


def test_macros_that_double_are_refused_within_one_line(tmp_path):
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
    (path := tmp_path / "a.S").write_text(doubling + "M40\n")
    with pytest.raises(UsageError, match=r"a.S:41.*131,072 tokens in a line"):
        ours(path)
