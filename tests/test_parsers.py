"""Any text gives a result or a short error, in bounded time and memory. `FUZZ_ROUNDS` asks for a longer run."""

import json
import os
import re
import zlib
from argparse import ArgumentTypeError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from vertex_tests.discover.registry import built_in_variants
from vertex_tests.generate.flags import _pattern, _placement, _size_for
from vertex_tests.options import values
from vertex_tests.options.groups import Settings
from vertex_tests.run.bench import Bench
from vertex_tests.run.saved import SavedCase
from vertices.assembler.assembly import assemble, assemble_lines
from vertices.assembler.linked import Linked
from vertices.assembler.linker import Program
from vertices.backends.cpp import called_assembly
from vertices.backends.cpp.source import Preprocessed
from vertices.errors import UsageError
from vertices.model.declared import deadline

ROOT = Path(__file__).parent.parent
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "250"))
ODDITIES = [
    "",
    "0",
    "-1",
    "99999999999999999999",
    "1e999",
    "²",
    "٣",
    "\0",
    "\\",
    '"',
    "'",
    "\n",
    "é",
    "\ufeff",
    "0x",
    "09",
]
ODDITIES += [
    *"(){}[]<>,;:#$%.=@",
    "9" * 5000,
    "1.5h",
    "1f",
    "\\()",
    "##",
    "/*",
    "::",
    "\\x",
    "\\u12",
    "\\777",
    "%9",
    "%[a]",
]
DIRECTIVES = """
#define TWICE(x, ...) x##x #x __VA_ARGS__
#if defined(A) || __has_include("a.h") ? 1 : 0 << 2
#elif 1
#endif
.macro M a:req, b=2, c:vararg
  .if \\a > 1; add $m0, $m0, \\b; .else; .exitm; .endif
.endm
.irp n, 1, 2; M \\n; .endr
.rept 2; .int 1b - ., 'a'; .endr
.equ K, (1 << 3) / 2 % 5
.pushsection .data, "w"; .p2align 3; .fill 2, 4, K; .asciz "a\\n"; .half 1.5; .float 2; .space 3; .popsection
"""
INLINE = r"""
void f() { if (a) asm volatile("add %[sum], %1, %2 \n {nop; fnop}" R"(
  .macro N; .endm; brz %0, 1f; 1:)" : [sum] "=&r"(x) : "r"(y), "i"(3), "0"(z[1]) : "$m0", "$a0:1", "memory");
  for (long i = sizeof(x); i < 2L; ++i) __asm__("ld64 $a0:1, %0, $mzero, 0" ::"r"(p)); }
namespace n { asm(".equ K, 2"); extern "C" int g(int); }
"""


def mutated(text, rng):
    words = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at, other = rng.randrange(len(words)), rng.randrange(len(words))
        replacements = (
            [rng.choice(ODDITIES)],
            [words[other]],
            words[other : other + 9],
            [words[at]] * rng.choice((2, 3000)),
        )
        words[at : at + rng.choice((0, 1, 1, 4))] = rng.choice(replacements)
    return "".join(words)


@contextmanager
def at_worst_refused(text):
    try:
        with deadline(15, TimeoutError()):
            yield
    except UsageError as error:
        assert len(str(error)) < 1500 and "\n" not in str(error).replace("\n  ", ""), ascii(text)
    except BaseException as error:
        error.add_note(ascii(text)[:6000])
        raise


def linked(path):
    program = Program([assemble(path)])
    return Linked(program, list(program.symbols)).image


def test_the_assembler(tmp_path):
    rng, path = Random(1), tmp_path / "k.S"
    samples = [(ROOT / "examples" / name).read_text() for name in ("scaled_add.S", "matvec.S")]
    for text in (mutated(rng.choice([*samples, *["1:" + DIRECTIVES] * 3]), rng) for _ in range(ROUNDS)):
        path.write_text(text)
        with at_worst_refused(text):
            linked(path)


@pytest.mark.parametrize(
    "text",
    [
        ".macro M; M; M; .endm; M",
        ".rept 999; .rept 999; .rept 999; nop; .endr; .endr; .endr",
        '#include "k.S"\n#include "k.S"',
        "".join(f"#define A{n} A{n + 1} A{n + 1}\n" for n in range(60)) + "A0",
        ".macro M a; M \\a\\a; .endm; M x",
        ".int " + "(" * 10**5,
        ".int " + "-" * 499 + "1",
        "a:" * 10**5,
        '"\\' * 10**5,
        '"' + '\\"' * 10**5,
        "#define F(x)\n" + "F(\n" * 10**4,
        "#define F(x) x\n" + "F(" * 2000 + ")" * 2000,
        "#define X" + " " * 10**5 + "y",
        "#if " + "__has_include(<" * 30_000,
        "add $m0" + " " * 10**5 + "x, 1",
        ".space 600000\n" + "".join(f".section s{n}\n.space 2\n" for n in range(20_000)),
        ".irpc c, " + "a" * 10**6 + "\n.endr",
        "".join(f".equ s{n}, s{n + 1} + s{n + 1}\n" for n in range(45)) + ".int s0",
        "".join(f".equ s{n}, s{n + 1}{' + 1' * 200}\n" for n in range(45)) + ".int s0",
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_assembly_that_would_explode(text, write, monkeypatch):
    monkeypatch.setattr("vertices.assembler.macros.MOST_STATEMENTS", 50_000)  # the real limits take some seconds each
    monkeypatch.setattr("vertices.assembler.preprocessor.MOST_TOKENS", 50_000)
    with at_worst_refused(text):
        linked(write("k.S", text))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: re.sub(" +", "\t", text),
        lambda text: "\ufeff" + re.sub(" +", "\t", text).replace("\n", " \r\n").rstrip(),
    ],
)
def test_assembly_as_people_save_it(saved, tmp_path):
    clean, path = (ROOT / "examples/scaled_add.S").read_text().replace(" ld64 ", " ld64 \\\n"), tmp_path / "k.S"
    images = []
    for text in (clean, saved(clean)):
        path.write_bytes(text.encode())
        images.append([(site.source, site.bundle) for site in linked(path).sites.values()])
    assert images[0] == images[1]


def test_inline_assembly():
    rng = Random(2)
    for text in (mutated(INLINE, rng) for _ in range(2 * ROUNDS)):
        with at_worst_refused(text):
            source = Preprocessed.of(Path("k.cpp"), f'# 1 "k.cpp"\n{text}')
            for statement in source.rewritten(narrows=True, assembly=["g"], by_clang=False, marks_branches=True)[1]:
                operands = [SimpleNamespace(file=b"m", count=1, words=[3]) for _ in statement.get("operands", ())]
                place = called_assembly.Place("k.cpp", 1)
                registers = called_assembly._allocated(statement, operands, place, "") if operands else []
                filled = called_assembly._filled(statement, operands, registers, place) if operands else None
                assemble_lines(called_assembly.lines_of(statement, filled))


def size_for(variant, text):
    return _size_for(variant, values.size(text))


@pytest.mark.filterwarnings("ignore::FutureWarning")  # of odd regular expressions
def test_sizes_and_the_other_values_of_options():
    rng, variants = Random(3), list(built_in_variants().values())
    samples = [
        "25",
        "[47, 48,49]",
        "3x5",
        "n=3,columns=5",
        "A=[1,-2e3,nan]",
        "nan@-1:A",
        "far-reversed:7",
        "{2,3}",
        "1/4",
    ]
    parsers = [values.assignment, values.shape, values.shard, values.regex, values.offset, values.number, _placement]
    for text in (mutated(rng.choice(samples), rng) for _ in range(4 * ROUNDS)):
        variant = rng.choice(variants)
        for parse in (*parsers, partial(size_for, variant), partial(_pattern, variant)):
            with at_worst_refused(text):
                try:
                    parse(text)
                except ArgumentTypeError as error:
                    assert "\n" not in str(error)


def test_saved_cases(tmp_path):
    rng, path, bench = Random(4), tmp_path / "case.vertex.json", Bench(Settings())
    samples = [each.read_text() for each in sorted(ROOT.glob("tests/run/stored*/*.vertex.json"))]
    junk = [
        None,
        True,
        -1,
        2**70,
        0.5,
        float("inf"),
        "",
        "zz",
        [],
        [[]],
        {},
        [0] * 50_000,
        [-8],
        [10**12],
        [0.0],
        {"A": 1},
    ]
    for _ in range(2 * ROUNDS):
        document = parent = json.loads(text := rng.choice(samples))
        key = rng.choice(list(parent))
        while parent[key] and isinstance(parent[key], dict | list) and rng.random() < 0.8:
            parent = parent[key]
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        parent[key] = rng.choice(junk)
        content = {key: value for key, value in document.items() if key not in ("crc32", "findings")}
        document["crc32"] = zlib.crc32(json.dumps(content, sort_keys=True).encode())  # as if a program had written it
        path.write_text(text := json.dumps(document) if rng.random() < 0.8 else mutated(text, rng))
        with at_worst_refused(text):
            assert not bench.outcome_of(SavedCase.load(path, built_in_variants())).is_fatal


@pytest.mark.parametrize("start", ["", "[47", "3x", "n=3,"])
def test_a_long_run_of_blanks_in_an_option_is_refused_at_once(start):
    text = f"{start}{' ' * 100_000}?"
    for parse in (values.shape, values.size, values.shard, values.offset, values.number):
        with at_worst_refused(text), pytest.raises(ArgumentTypeError):
            parse(text)
