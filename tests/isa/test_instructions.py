"""Each instruction against a scalar statement of it, which shares no code with the interpreter."""
# ruff: noqa: E501

import math
import operator
import random
import re
import struct
from fractions import Fraction

import numpy as np
import pytest

from vertices.isa.table import FORMS, ONLY_BROADCAST, Trait

TRIES = 60
MEMORY = random.Random(0).randbytes(4 * 16 * TRIES)  # as the probe has it


def signed(x, bits=32):
    return x - (x >> bits - 1 << bits)


def parts(x, bits, count):
    return [x >> bits * index & 2**bits - 1 for index in range(count)]


def joined(values, bits):
    return sum(value % 2**bits << bits * index for index, value in enumerate(values))


def picked(bits, *positions):
    """From x and y as one vector of elements."""
    count = len(positions)
    return lambda x, y: joined([(parts(x, bits, count) + parts(y, bits, count))[at] for at in positions], bits)


def words(count):
    rng = random.Random(1)
    edges = [0, 1, 31, 32, 2**31, 2**31 - 1, 2**32 - 1, 0x8000, 0xFFFF]
    return [[rng.choice([rng.choice(edges), rng.getrandbits(32)]) for _ in range(16)] for _ in range(count)]


WHOLE = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "andc": lambda x, y: x & ~y,
    "or": operator.or_,
    "xor": operator.xor,
    "xnor": lambda x, y: ~(x ^ y),
    "max": lambda x, y: max(x, y, key=signed),
    "min": lambda x, y: min(x, y, key=signed),
    "cmpeq": operator.eq,
    "cmpne": operator.ne,
    "cmpult": operator.lt,
    "cmpslt": lambda x, y: signed(x) < signed(y),
    "shl": lambda x, y: x * 2 ** (y % 32),
    "shr": lambda x, y: x // 2 ** (y % 32),
    "shrs": lambda x, y: signed(x) // 2 ** (y % 32),
    "roll16": picked(16, 1, 2),
    "sort4x16lo": picked(16, 0, 2),
    "sort4x16hi": picked(16, 1, 3),
    "roll8l": picked(8, 3, 4, 5, 6),
    "roll8r": picked(8, 1, 2, 3, 4),
    "shuf8x8lo": picked(8, 0, 4, 1, 5),
    "shuf8x8hi": picked(8, 2, 6, 3, 7),
    "sort8x8lo": picked(8, 0, 2, 4, 6),
    "sort8x8hi": picked(8, 1, 3, 5, 7),
    "and64": operator.and_,
    "andc64": lambda x, y: x & ~y,
    "or64": operator.or_,
    "roll32": picked(32, 1, 2),
    "sort4x32lo": picked(32, 0, 2),
    "sort4x32hi": picked(32, 1, 3),
    "abs": lambda x: abs(signed(x)) % 2**31,
    "clz": lambda x: 32 - x.bit_length(),
    "cms": lambda x: 31 - len(f"{x:032b}".lstrip(f"{x:032b}"[0])),
    "popc": lambda x: x.bit_count(),
    "bitrev8": lambda x: joined([int(f"{each:08b}"[::-1], 2) for each in parts(x, 8, 4)], 8),
    "sort8": lambda x: picked(8, 0, 2, 1, 3)(x, 0),
    "swap8": lambda x: picked(8, 1, 0, 3, 2)(x, 0),
    "not": operator.invert,
    "not64": operator.invert,
    "atom": lambda x: x,
    "setzi": lambda x: x,
}
IMMEDIATES = {"z12": 0xABC, "z16": 0xFEDC, "s16": -0x7EDC, "t12": 0xABC00000, "z20": 0xFEDCB}


def spelled(form):
    """Text for the operands, and for each a function from the registers to its value."""
    texts, values, broadcast = [], [], f":{ONLY_BROADCAST.get(form.mnemonic, 'B')}"
    for position, kind in enumerate(form.operands):
        if kind in IMMEDIATES:
            texts.append(str(IMMEDIATES[kind]))
            values.append(lambda registers, kind=kind: IMMEDIATES[kind] % 2**32)
            continue
        file, count = kind[0].lower(), int(kind[1]) if kind[1:2].isdigit() else 1
        first = 4 if count == 4 else 2 * position
        at = first + 8 * (file == "a")
        texts.append(f"${file}{first}" + f":{first + count - 1}" * (count > 1) + broadcast * kind.endswith(":B"))
        values.append(lambda registers, at=at, count=count: joined(registers[at : at + count], 32))
    return f"{form.mnemonic} {', '.join(texts)}", values


def forms_of(names):
    return pytest.mark.parametrize(
        "form", [form for name in names for form in FORMS[name]], ids=lambda form: spelled(form)[0]
    )


@forms_of(WHOLE)
def test_whole_numbers_and_bits(form, probe):
    code, (result, *operands) = spelled(form)
    inputs = words(TRIES)
    device = "Sim21" if form.traits & Trait.IPU21 else "Sim2"
    for before, after in zip(inputs, probe(code, inputs, on=device)[0], strict=True):
        values = [each(before) for each in operands]
        if "a:B" in form.operands:
            values[0] = parts(values[0], 16, 2)[":BU" in code] * 0x10001
        assert result(after) == WHOLE[form.mnemonic](*values) % 2 ** (64 if form.operands[0] == "A2" else 32)


LARGEST = {16: 65504.0, 32: float(np.finfo(np.float32).max)}


def number(bits, width):
    return struct.unpack("<e" if width == 16 else "<f", bits.to_bytes(width // 8, "little"))[0]


def bits_of(value, width):
    """To nearest even. A half saturates."""
    value = float(value)
    if math.isfinite(value) and abs(value) > LARGEST[width]:
        value = math.copysign(65504 if width == 16 else math.inf, value)
    return int.from_bytes(struct.pack("<e" if width == 16 else "<f", value), "little")


def lanes(value, width, count):
    return [number(each, width) for each in parts(value, width, count)]


def floats(width, positive=False):
    rng = random.Random(2)

    def one():
        value = rng.choice([1, 2.5, rng.uniform(0.01, 9), rng.uniform(0.01, 9), 10 ** rng.uniform(-7, 4.8)])
        return bits_of(value if positive else value * rng.choice([1, -1]), width)

    return [[joined([one() for _ in range(32 // width)], width) for _ in range(16)] for _ in range(TRIES)]


def exactly(function):
    return lambda *values: function(*map(Fraction, values))


LANE_BY_LANE = {
    "add": exactly(operator.add),
    "sub": exactly(operator.sub),
    "mul": exactly(operator.mul),
    "div": exactly(operator.truediv),
    "absadd": lambda x, y: abs(x) + abs(y),
    "absmax": lambda x, y: max(abs(x), abs(y)),
    "max": max,
    "min": min,
    **{f"cmp{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "exp": lambda x: math.exp(min(x, 700)),
    "exp2": lambda x: 2 ** min(x, 1000),
    "sigm": lambda x: 1 / (1 + math.exp(min(-x, 700))),
    "tanh": math.tanh,
    "oox": lambda x: 1 / x,
    "ln": math.log,
    "log2": math.log2,
    "sqrt": math.sqrt,
    "oorx": lambda x: x**-0.5,
}
SHAPES = {"f16v2": (16, 2), "f16v4": (16, 4), "f32": (32, 1), "f32v2": (32, 2)}
VECTORS = {shape + name: (shape, name) for shape in SHAPES for name in LANE_BY_LANE if shape + name in FORMS}


@forms_of(VECTORS)
def test_arithmetic_lane_by_lane(form, probe):
    shape, name = VECTORS[form.mnemonic]
    (width, count), (code, (result, *operands)) = SHAPES[shape], spelled(form)
    inputs = floats(width, positive=name in ("ln", "log2", "sqrt", "oorx"))
    for before, after in zip(inputs, probe(code, inputs)[0], strict=True):
        vectors = [lanes(each(before), width, count) for each in operands]
        if "a:B" in form.operands:
            vectors[0] = vectors[0][:1] * count
        answers = [LANE_BY_LANE[name](*each) for each in zip(*vectors, strict=True)]
        if name.startswith("cmp"):
            assert result(after) == joined([-each for each in answers], width)
        else:
            assert lanes(result(after), width, count) == [number(bits_of(each, width), width) for each in answers]


def clamped(x, bounds):
    return [min(max(each, bounds[0]), bounds[1]) for each in x]


# The width of the operands' lanes, that of the result's, and the result.
ACROSS_LANES = {
    "f16v2clamp": (16, 16, clamped),
    "f16v4clamp": (16, 16, clamped),
    "f32clamp": (32, 32, clamped),
    "f32v2clamp": (32, 32, clamped),
    "f16v2maxc": (16, 16, lambda x: [max(x)] * 2),
    "f16v4maxc": (16, 16, lambda x: [max(x[:2]), max(x[2:])]),
    "f16v2sum": (16, 32, lambda x: [sum(x)]),
    "f16v4sum": (16, 32, lambda x: [sum(x[:2]), sum(x[2:])]),
    "f16tof32": (16, 32, lambda x: x[:1]),
    "f16v2tof32": (16, 32, list),
    "f32tof16": (32, 16, lambda x: x * 2),
    "f32v2tof16": (32, 16, list),
    "f32v4tof16": (32, 16, list),
}


@forms_of(ACROSS_LANES)
def test_conversions_and_work_across_lanes(form, probe):
    (width, result_width, function), (code, (result, *operands)) = ACROSS_LANES[form.mnemonic], spelled(form)
    counts = [int(kind[1:] or 1) * 32 // width for kind in form.operands[1:]]
    inputs = floats(width)
    for before, after in zip(inputs, probe(code, inputs)[0], strict=True):
        answer = function(*(lanes(each(before), width, count) for each, count in zip(operands, counts, strict=True)))
        assert result(after) == joined([bits_of(each, result_width) for each in answer], result_width)


def f(*values):
    return [bits_of(each, 32) for each in values]


def h(*values):
    return parts(joined([bits_of(each, 16) for each in values], 16), 32, len(values) // 2)


def word(offset, size=4):
    return int.from_bytes(MEMORY[offset : offset + size], "little")


CLEAR = "setzi $a7, 8; uput $FP_CLR, $a7; "
OUT = "; f32v2gina $a0:1, $azeros, 0; f32v2gina $a2:3, $azeros, 0"
PACK = "add $m1, $m8, 64; add $m2, $m8, 128; tapack $m4:5, $m8, $m1, $m2; "
STRIDES = 2 | (-3 & 1023) << 10 | 5 << 20
SKIP = " 1f; setzi $m1, 9; 1:"
NAN, INF = math.nan, math.inf

# Code, the first registers of each file before it, and what the first of each hold afterwards.
WORKED_EXAMPLES = [
    ("movz $m0, $m2, $m3; movnz $m1, $m3, $m3", [1, 2, 0, 4], [], [1, 4], []),
    ("{ atom $m0, $a0; setzi $a0, 2 }", [], [1], [1], [2]),
    ("{ ld32 $a1, $m8, 0; mov $a0, $a1 }", [], [0, 5], [], [5, word(0)]),
    ("ldconst $m0, 0xFEDCBA98; sub $m1, $m1, 3; swap16 $m2, $m0", [0, 5], [], [0xFEDCBA98, 2, 0xBA98FEDC], []),
    ("f16v2add $a0, $a1:BU, $a0", [], h(1, 2, 10, 20), [], h(21, 22)),
    ("f16v2max $a0, $a0, $a1; f32min $a1, $a2, $a3", [], h(NAN, 1, 2, NAN) + f(NAN, 3), [], h(2, 1) + f(3)),
    ("f16v2class $a0, $a0; f16v4class $a1, $a2:3", [], h(NAN, -INF, 0, 0, -1, -0.0, 1e-7, INF), [], [0x302, 0xA080604]),
    ("f32class $a0, $a0; f32v2class $a1, $a2:3", [], [0x7F800001, 0, *f(0, 1)], [], [1, 0x907]),
    ("f32fromi32 $a0, $a0; f32fromui32 $a1, $a1", [], [2**32 - 1, 2**32 - 1], [], f(-1, 2**32)),
    ("f32toi32 $a0, $a0; f32toui32 $a1, $a1; f32toui32 $a2, $a2", [], f(-3, 3e9, -1), [], [2**32 - 3, 3 * 10**9, 0]),
    ("f32int $a1, $a0, 0; f32int $a2, $a0, 1; f32int $a3, $a0, 2; f32int $a0, $a0, 4", [], f(2.5), [], f(3, 2, 3, 2)),
    ("f32int $a0, $a0, 3", [], f(-2.7), [], f(-2)),
    ("f32sufromui $a0, $a0; f32v2sufromui $a2:3, $a2:3", [], [3 << 30, 0, 0, 2**31], [], [*f(0.25), 0, *f(-0.5, 2**-33)]),
    ("f16v2sufromui $a0, $a0; f16v4sufromui $a2:3, $a2:3", [], [0xC000, 0, 0, 0], [], h(0.25, -0.5, 0, 0, *[-0.5] * 4)),
    ("f16v2mul $a0, $a0, $a0; uget $a1, $FP_STS", [], h(300, 2), [], [*h(65504, 4), 4]),
    ("ldconst $a1, 1 << 20; uput $FP_CTL, $a1; f16v2mul $a0, $a0, $a0", [], h(300, 2), [], h(NAN, 4)),
    ("f16v4rmask $a0:1, $a0:1, $a4; f32v2rmask $a2:3, $a2:3, $a5", [], [1, 2, 3, 4, 65536, 0], [], [1, 2, 0, 0]),
    # The accumulators
    (CLEAR + "f16v4acc $a0:1; f16v4absacc $a0:1" + OUT, [], h(1, -2, 3, -4), [], f(2, 0, 6, 0)),
    (CLEAR + "f16v8acc $a0:3; f16v8absacc $a0:3; f16v8sqacc $a0:3" + OUT * 2, [], h(0, 0, 0, 0, 1, -2, 3, -4), [], f(3, 4, 15, 16)),
    (CLEAR + "f32v4acc $a0:3; f32v4absacc $a0:3; f32v4sqacc $a0:3" + OUT, [], f(1, -2, 3, -4), [], f(3, 4, 15, 16)),
    (CLEAR + "f32mac $a0, $a1; f32v2mac $a0:1, $a2:3" + OUT, [], f(2, 3, 5, 7), [], f(16, 21, 0, 0)),
    (CLEAR + "f16v2cmac $a0, $a1; f16v4cmac $a0:1, $a0:1" + OUT, [], h(1, 2, 3, 4), [], f(16, 25, 0, 0)),
    (CLEAR + "f32v2aop $a0:1, $a2:3, 0" + OUT, [], f(2, 3, 5, 7), [], f(10, 15, 14, 21)),
    ("uput $TAS, $a4; f16v4mix $azeros, $a0:1, $a2:3; f16v4mix $a0:1, $azeros, $azeros", [], h(1, 2, 3, 4, 5, 6, 7, 8, 10, 1), [], h(15, 26, 37, 48)),
    ("uput $TAS, $a4; f32v2axpy $azeros, $a0:1, $a2:3; f32v2axpy $a0:1, $azeros, $azeros", [], f(1, 2, 3, 4, 10), [], f(13, 24)),
    (CLEAR + "f16v4acc $a0:1; f16v4gacc $a2:3; f16v2gina $a0, $a1, 0" + "; f16v2gina $a1, $azero, 0" * 4, [], h(1, 2, 3, 4), [], h(1, 2, 3, 4) * 2),
    ("f16v4istacc $azeros, $a0:1, $a2:3, 0; f16v4istacc $azeros, $a4:5, $a6:7, 1; f16v4stacc $a0:1, 0; f16v4stacc $a2:3, 1", [], h(*range(16)), [], h(0, 4, 8, 12, 1, 5, 9, 13)),
    (CLEAR + "f32v4acc $a0:3; f16v4stacc $a4:5, 0; f16v4stacc $a6:7, 1; f32v2gina $a0:1, $azeros, 0", [], f(1, 2, 3, 4), [], f(1, 2, 3, 4, 1, 2, 3, 4)),
    ("f16v4istacc $azeros, $a0:1, $a2:3, 0; f16v4istacc $azeros, $a4:5, $a6:7, 1; f16v4stacc $azeros, 0; f16v4stacc $azeros, 1; f16v4istacc $a0:1, $azeros, $azeros, 0; f16v4istacc $a2:3, $azeros, $azeros, 1", [], h(*range(16)), [], h(2, 6, 10, 14, 3, 7, 11, 15)),
    # Other spellings
    ("f32v4tof16 $a0:1, $aq0", [], f(1, 2, 3, 4), [], h(1, 2, 3, 4)),
    ("adds $m0, $m0, -1; addz $m1, $m1, 65535; subs $m2, -1, $m2; subz $m3, 9, $m3; cmpeqs $m4, $m4, -1; cmpeqz $m5, $m5, 7", [5, 1, 1, 2, 2**32 - 1, 7], [], [4, 65536, 2**32 - 2, 7, 1, 1], []),
    ("maxs $m0, $m0, -3; maxz $m1, $m1, 40000; mins $m2, $m2, -3; minz $m3, $m3, 40000", [2**32 - 9, 1, 0, 50000], [], [2**32 - 3, 40000, 2**32 - 3, 40000], []),
    (".allow_optimizations; { rpt $m0, 0; fnop }; { fnop; add $m1, $m1, 1 }; nop; { rpt $m0, 0; fnop }; { add $m1, $m1, 10; fnop }", [3], [], [3, 33], []),
    # Branches: $m1 becomes 9 if one is not taken
    ("bri" + SKIP, [], [], [0, 0], []),
    ("setzi $m2, 1f; br $m2; setzi $m1, 9; 1:", [], [], [0, 0], []),
    ("call $m2, 1f; 2: setzi $m1, 9; 1: sub $m2, $m2, $m0; setzi $m0, 2b; sub $m0, $m0, $m2", [], [], [0, 0], []),
    *((f"{name} $m0," + SKIP, [value], [], [value, 0 if holds(signed(value)) else 9], [])
      for name, holds in [("brz", operator.not_), ("brnz", bool), ("brneg", (0).__gt__), ("brpos", (0).__le__)]
      for value in (0, 1, 2**31)),
    ("1: add $m1, $m1, 1; brnzdec $m0, 1b", [4], [], [0, 5], []),
    (".align 8; nop; rpt $m0, 1; { add $m1, $m1, 1; fnop }; { add $m1, $m1, 10; fnop }", [3], [], [3, 33], []),
    (".align 8; nop; rpt 0, 0; { add $m1, $m1, 1; fnop }", [], [], [0, 0], []),
    ("get $m0, $VERTEX_BASE; sub $m0, $m0, $mvertex_base; put $DBG_DATA, $m2; get $m1, $DBG_DATA", [1, 0, 7], [], [0, 7], []),
    # Loads
    *((f"{name} $m0, $m8, $m1, 3; {name}step $m2, $m8, $m1+=, -2", [0, 32], [], [value(32 + 3 * size) % 2**32, 32 - 2 * size, value(32) % 2**32], [])
      for name, size, value in [
          ("ld32", 4, word), ("ldz16", 2, lambda at: word(at, 2)), ("ldz8", 1, lambda at: word(at, 1)),
          ("lds16", 2, lambda at: signed(word(at, 2), 16)), ("lds8", 1, lambda at: signed(word(at, 1), 8))]),
    ("ldb16 $a0, $m8, $m0, $m0; ldb16step $a1, $m8, $m0+=, $m0", [2], [], [6], [word(6, 2) * 65537, word(2, 2) * 65537]),
    ("ld64 $a0:1, $m8, 2; ld64step $a2:3, $m8, $m0+=, 3", [8], [], [32], [word(16), word(20), word(8), word(12)]),
    ("andc $m1, $m8, 15; sub $m0, $m1, $m8; ld128 $a0:3, $m1, 1; ld128step $a4:7, $m1, $m2+=, 1; ld32 $m3, $m1, 4; atom $m0, $a0; cmpeq $m0, $m0, $m3; ld32 $m3, $m1, 3; atom $m1, $a7; cmpeq $m1, $m1, $m3", [], [], [1, 1, 16], []),
    (PACK + "ld2x64pace $a0:1, $a2:3, $m4:5+=, $m3, 0b1001; ld2x64pace $a4:5, $a6:7, $m4:5+=, $m3, 0", [0, 0, 0, STRIDES], [], [], [word(at) for at in (0, 4, 64, 68, 16, 20, 40, 44)]),
    (PACK + "ld64a32pace $a0:1, $a2, $m4:5+=, $m3, 0b1100; ld64b16pace $a4:5, $a3, $m4:5+=, $m3, 0", [0, 0, 0, STRIDES], [], [], [word(0), word(4), word(64), word(84, 2) * 65537, word(8)]),
    ("mov $m4, $m8; ldd16a32 $a0, $m4++, $m8, $m0@; ldd16b16 $a1, $m4++, $m8, $m1@; ldd16a64 $a2:3, $m4++, $m8, $m2@", [8, 6, 16], [], [word(0, 2), word(2, 2), word(4, 2)], [word(8), word(6, 2) * 65537, word(16), word(20)]),
    ("mov $m4, $m8; ldd16v2a32 $a0, $m4++, $m8, $m0@", [12 << 16], [], [word(0)], [word(12)]),
    ("mov $m4, $m8; ld64a32 $a1:3, $m4++, $m8, $m1; sub $m0, $m4, $m8", [0, 20], [], [8], [0, word(20), word(0), word(4)]),
    ("ldb16b16 $a0:1, $m8, $m0++, $m1>>", [8 << 16 | 2, 0x53], [], [14 << 16 | 4, 5], [word(2, 2) * 65537, word(8, 2) * 65537]),
    # Stores, each read back
    ("st32 $m1, $m8, $m2, 1; st32step $a0, $m8, $m2+=, 3; ld32 $m0, $m8, 2; ld32 $m1, $m8, 1", [0, 7, 4], [8], [7, 8, 16], []),
    ("stm32 $m0, $m8, $m1; mov $m4, $m8; stm32step $m1, $m4+=, $m1; ld32 $m0, $m4, 0; ld32 $m1, $m8, 0", [7, 3], [], [7, 3], []),
    ("st64 $a0:1, $m8, 1; st64step $a2:3, $m8, $m0+=, 1; ld64 $a2:3, $m8, $m0, 0; ld64 $a0:1, $m8, 0", [], [1, 2, 3, 4], [8], [3, 4, 1, 2]),
    (PACK + "st64pace $a0:1, $m4:5+=, $m3, 2; ldst64pace $a2:3, $a2:3, $m4:5+=, $m3, 0; ld64 $a0:1, $m8, 13; ld64 $a4:5, $m8, 16", [0, 0, 0, STRIDES], [1, 2, 3, 4], [], [3, 4, word(0), word(4), 1, 2]),
    (PACK + "ld2xst64pace $a0:3, $a0:1, $m4:5+=, $m3, 0b110000; st64pace $a2:3, $m4:5+=, $m3, 0; ld64 $a4:5, $m8, 16; ld64 $a6:7, $m8, 21", [0, 0, 0, STRIDES], [1, 2], [], [word(0), word(4), word(64), word(68), 1, 2, word(64), word(68)]),
]  # fmt: skip


@pytest.mark.parametrize(("code", "m", "a", "m_after", "a_after"), WORKED_EXAMPLES, ids=range(len(WORKED_EXAMPLES)))
def test_worked_examples(code, m, a, m_after, a_after, probe):
    after = probe(code, [[*m, *[0] * (8 - len(m)), *a, *[0] * (8 - len(a))]] + [[0] * 16] * 3 * ("pace" in code))[0][0]
    assert (after[: len(m_after)], after[8 : 8 + len(a_after)]) == (m_after, a_after)


def test_random_numbers_follow_their_distributions_and_their_seed(probe):
    code = "urand32 $a0; urand64 $a2:3; f32v2grand $a4:5; f16v2grand $a1"
    drawn = np.array(probe(code, [[0] * 16] * 2000)[0], np.uint32)
    uniform = drawn[:, [8, 10, 11]] / 2**32
    normal = np.hstack([drawn[:, 12:14].view(np.float32), drawn[:, 9:10].view(np.float16)])
    assert np.allclose([uniform.mean(0), uniform.std(0)], [[0.5], [12**-0.5]], atol=0.03)
    assert np.allclose([normal.mean(0), normal.std(0)], [[0], [1]], atol=0.1)
    first, same, other = probe("uput $PRNG_SEED, $a7; " + code, [[seed] * 16 for seed in (1, 1, 2)])[0]
    assert first[8:14] == same[8:14] != other[8:14]


def test_stochastic_rounding_goes_up_as_often_as_the_fraction_says(probe):
    rows = probe("f32tof16 $a0, $a0", [f(1 + 2**-12) * 16] * 2000, stochastic=1)[0]
    assert {row[8] % 2**16 for row in rows} == {0x3C00, 0x3C01}
    assert np.mean([row[8] % 2 for row in rows]) == pytest.approx(0.25, abs=0.04)


def test_no_instruction_is_left_out():
    in_examples = {each for example in WORKED_EXAMPLES for each in example[0].replace(";", " ").split()}
    random_ones = {"urand32", "urand64", "f32v2grand", "f16v2grand"}
    in_test_assembly = {
        "exitz",
        "exitnz",
        "exitneg",
        "exitpos",
        "trap",
        "run",
        "runall",
        "sync",
        "ld64putcs",
        "ld128putcs",
    }
    runnable = {
        name for name in FORMS if not re.search("amp$|slic$|f8|ldb8", name) or "clamp" in name
    }  # see test_matrix_unit.py
    assert runnable - {*WHOLE, *VECTORS, *ACROSS_LANES, *in_examples, *random_ones} == in_test_assembly
