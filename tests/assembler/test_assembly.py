"""The dialect, and what the assembler refuses."""

import struct
from types import SimpleNamespace

import pytest

from vertices.assembler.assembly import assemble
from vertices.assembler.linked import Linked
from vertices.assembler.linker import Program, refuse_newer
from vertices.errors import UsageError
from vertices.model.hardware import BASE_ADDRESS


@pytest.fixture
def link(write):
    def link(*texts):
        texts = (".globl start\n" + texts[0], *texts[1:])
        units = [assemble(write(f"{name}.S", text)) for name, text in zip("kl", texts, strict=False)]
        linked = Linked(Program(units), ["start"])
        return linked.image, linked.number("start")

    return link


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (".int 1 + 2 * 3, (1 << 4) | 1, -7 / 2, 7 % 4, ~0, 0b11, 0x10, 'a'", [7, 17, -3, 3, -1, 3, 16, 97]),
        (".int 1.0h, -1.0h\n.float 1.0", [0x3C00, 0xBC00, 0x3F800000]),
        (".int infh, -infh\n.half infh, -infh", [0x7C00, 0xFC00, -0x3FF8400]),
        (".long (start + 4)@abs19@s2, start@abs18@s2", [BASE_ADDRESS // 4 + 3, BASE_ADDRESS // 4 + 2]),
        (".text\n.warn_on_invalid_bundles\n{ exitz $m0; fnop }\n.data\n.int 1", [1]),
        (".byte 1, 2\n.short 3\n.space 4", [0x30201, 0]),
        (".equ x, 1\n.int x\n.set x, x + 1\n.int x", [1, 2]),
        ("1: .int 1f - 1b\n1: .int . - 1b, . - start", [4, 0, 8]),
        (".macro M a, b=5, c:vararg\n.int \\a, \\b, \\c\n.endm\nM 1,,2,3\nM 4 + 1 6 7", [1, 5, 2, 3, 5, 6, 7]),
        (".macro M n\n.if \\n\n.int \\n\nM \\n-1\n.endif\n.endm\nM 2", [2, 1]),
        (".macro M p\n\\p\\()_\\@: .int 9\n.endm\nM x\nM x", [9, 9]),
        (".rept 2\n.irp v, 3, 4\n.int \\v\n.endr\n.endr", [3, 4, 3, 4]),
        (".ifc a,b\n.int 1\n.elseif 0\n.int 2\n.else\n.int 3\n.endif\n.ifdef start\n.int 4\n.endif", [3, 4]),
        ("#define JOIN(a, b) a ## b\n#if JOIN(1, 0) == 10 && !defined(X)\n.int JOIN(2, 5) # a comment\n#endif", [25]),
        (".int 1 /* two\nlines */ ; .int 2 // more\n.align 16\n.int 3", [1, 2, 0, 0, 3]),
    ],
)
def test_the_dialect(text, words, link):
    image, start = link(f".data\nstart:\n{text}\n")
    assert list(struct.unpack_from(f"<{len(words)}i", image.content, start - BASE_ADDRESS)) == words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("addd $m0, $m0, 1", "k.S:3: unknown instruction or macro addd; the nearest is add"),
        ("add $m0, $a0, 1", "k.S:3: wrong operands"),
        ("add $m0, $m16, 1", "k.S:3: unknown register"),
        ("ld64 $a1:2, $m0, 0", "k.S:3: $a1:2 is not an aligned pair"),
        ("and $m0, $m0, 4096", "k.S:3: 4096 is out of range"),
        ("ld32 $m0, $m0, -1", "k.S:3: -1 is out of range"),
        ("and $m0, $m0, start", "k.S:3: 311304 is out of range"),
        ("{ exitz $m0; fnop }", "k.S:3: `exitz $m0` cannot stand in a bundle"),
        (".warn_on_invalid_bundles; .error_on_invalid_bundles; { runall $m0, $m1, 0; fnop }", "cannot stand in"),
        ("sort4x16lo $a0, $a1:BL, $a2", "k.S:3: wrong operands"),
        ("sort4x16hi $a0, $a1:BU, $a2", "takes is :BL"),
        (".long (start + 2)@abs19@s2", "k.S:3: @abs19@s2 takes a multiple of 4"),
        ("{ fnop; nop }", "k.S:3:"),
        ("{ nop; fnop", "k.S:3:"),
        ("{ ld64 $a0:1, $m0, 0; f32add $a1, $a2, $a3 }", "k.S:3: both halves of this bundle write $a1"),
        (".align 8; nop; rpt 2, 1\n{ nop; fnop }\n{ nop; uput $TAS, $a0 }", "k.S:5: `uput $TAS, $a0` cannot stand in"),
        (".worker; ld64putcs 0", "k.S:3: a worker has no"),
        (".worker; put $CCCSLOAD, $m0", "k.S:3: a worker has no"),
        (".supervisor; get $m0, $WSR", "k.S:3: a supervisor has no"),
        ("adds $m0, $m0, 40000", "k.S:3: 40000 is out of range"),
        ("addz $m0, $m0, $m1", "k.S:3: wrong operands"),
        (".align 8\nrpt 2, 0\n{ nop; fnop }", "k.S:4:"),
        ("bri nowhere", "k.S:3: undefined symbol nowhere"),
        ("bri 1f", "k.S:3:"),
        ("start: nop", "k.S:3:"),
        ("add $m0, $m0, (1", "k.S:3:"),
        (".if 1\nnop", "k.S:3:"),
        ('#include "missing.h"', "k.S:3:"),
        ("#error no such chip", "no such chip"),
        (".macro INNER\nfoo\n.endm\n.macro OUTER\nINNER\n.endm\nOUTER", "OUTER"),
        (".macro LOOP\nLOOP\n.endm\nLOOP", "100"),
        (".rept 1000000000\nnop\n.endr", "400,000"),
        (".space 1000000000", "k.S:3:"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, words, link):
    with pytest.raises(UsageError) as caught:
        link(f"start:\n{text}\n")
    assert words in str(caught.value) and len(str(caught.value)) < 1000


def test_files_share_only_their_global_symbols(link):
    image, _ = link("start: bri other\nlocal: nop", ".globl other\nother: local: exitz $mzero")
    assert "l.S:2" in {site.source for site in image.sites.values()}
    with pytest.raises(UsageError, match="undefined symbol other"):
        link("start: bri other", "other: nop")
    with pytest.raises(UsageError, match="also defined in"):
        link("start: nop", ".globl start\nstart: nop")


def test_a_file_as_windows_saves_it_gives_the_same_lines(examples, tmp_path):
    def listing(path):
        return [
            (each.place.line, each.text)
            for section in assemble(path).sections.values()
            for bundle in section.bundles.values()
            for each in bundle.instructions
        ]

    saved = tmp_path / "saved.S"
    saved.write_text((examples / "scaled_add.S").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert listing(saved) == listing(examples / "scaled_add.S")


def test_only_ipu21_moves_bytes_among_the_a_registers(write):
    unit = assemble(write("k.S", "swap8 $m0, $m1\nswap8 $a0, $a1\n"))
    with pytest.raises(UsageError, match=r"k\.S:2: Sim2 has no"):
        refuse_newer(unit.sections[".text"].bundles.values(), SimpleNamespace(name="Sim2"))
