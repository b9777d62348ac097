"""Every instruction, with its pipe and the forms of its operands. The headers beside this say what each does.

In a form, `m` and `a` are registers that are read and `M` and `A` registers that are written. A digit makes a pair or
a quad. A suffix, such as `+=`, must be written, and means that the register is updated too; `M=` has none but is read
and written. `a:B` is one element, broadcast. The rest are immediates: `z`, `s` or `t` and a number of bits, for
zero-extended, signed and zero-tailed; `csr`; `code`, an address; and the named `flags` of the matrix unit.
"""

from dataclasses import dataclass
from enum import Enum, Flag, auto


class Pipe(Enum):
    MAIN = auto()
    AUX = auto()


class Trait(Flag):
    NONE = 0
    WORKER = auto()  # no supervisor has it
    SUPERVISOR = auto()  # no worker has it
    STARTS_WORKERS = auto()  # or waits for them
    SYSTEM = auto()  # no assembler takes it in the body of a `rpt`
    NOT_REPEATED = auto()  # may not stand in the body of a `rpt`
    ENDS_FLOW = auto()  # never goes on to the next instruction
    IPU21 = auto()  # no earlier tile has it
    ALONE = auto()  # may not stand in a bundle


@dataclass(frozen=True)
class InstructionForm:
    mnemonic: str
    operands: tuple[str, ...]
    pipe: Pipe
    traits: Trait


FORMS: dict[str, list[InstructionForm]] = {}


def _add(pipe: Pipe, mnemonics: str, *forms: str, traits: Trait = Trait.NONE) -> None:
    for mnemonic in mnemonics.split():
        for form in forms:
            is_workers = pipe is Pipe.AUX or any(each[0] in "aA" for each in form.split())
            all_traits = traits | (Trait.WORKER if is_workers else Trait.NONE)
            FORMS.setdefault(mnemonic, []).append(InstructionForm(mnemonic, tuple(form.split()), pipe, all_traits))


def _main(mnemonics: str, *forms: str, traits: Trait = Trait.NONE) -> None:
    _add(Pipe.MAIN, mnemonics, *forms, traits=traits)


def _aux(mnemonics: str, *forms: str, traits: Trait = Trait.NONE) -> None:
    _add(Pipe.AUX, mnemonics, *forms, traits=traits)


def _each(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


# Integers and bits
_main("add cmpeq max min", "M m m", "M m z16", "M m s16")
_main("sub", "M m m", "M z16 m", "M s16 m")
_main("mul cmpslt", "M m m", "M m s16")
_main("cmpult", "M m m", "M m z16")
_main("and andc shl shr shrs", "M m m", "M m z12")
_main("or", "M m m", "M m z12", "M m t12")
_main("cmpne xor xnor roll16 roll8l roll8r", "M m m")
_main("shuf8x8lo shuf8x8hi sort4x16lo sort4x16hi sort8x8lo sort8x8hi", "M m m")
_main("abs bitrev8 clz cms popc sort8 swap8", "M m")
_main("movz", "M= m m")
_main("setzi", "M z20")
_main("atom", "M a")
_main("tapack", "M2 m m m", traits=Trait.WORKER)
_aux("and andc or", "A a a", "A a z12", "A a t12")
_aux("and64 andc64 or64 roll32 sort4x32lo sort4x32hi", "A2 a2 a2")
_aux("roll16", "A a a")
_aux("roll8l roll8r shuf8x8lo shuf8x8hi sort8x8lo sort8x8hi", "A a a", traits=Trait.IPU21)
_aux("sort4x16lo sort4x16hi", "A a a", "A a:B a")
_aux("not", "A a")
_aux("sort8 swap8", "A a", traits=Trait.IPU21)
_aux("not64", "A2 a2")
_aux("setzi", "A z20")

# Control
_CONTROL = Trait.NOT_REPEATED
_main("br", "m", traits=_CONTROL | Trait.ENDS_FLOW)
_main("bri", "code", traits=_CONTROL | Trait.ENDS_FLOW)
_main("brz brnz brneg brpos", "m code", traits=_CONTROL)
_main("brnzdec", "M= code", traits=_CONTROL)
_main("call", "M code", traits=_CONTROL)
_main("rpt", "m z8", "z12 z8", traits=_CONTROL | Trait.WORKER)
_main("exitz exitnz exitneg exitpos", "m", traits=_CONTROL | Trait.WORKER | Trait.ENDS_FLOW | Trait.ALONE)
_main("trap", "z4", traits=_CONTROL | Trait.ENDS_FLOW)
_main("run runall", "m m z16", traits=_CONTROL | Trait.SUPERVISOR | Trait.STARTS_WORKERS | Trait.ALONE)
_main("sync", "z8", traits=_CONTROL | Trait.SUPERVISOR | Trait.STARTS_WORKERS)
_main("get", "M csr", traits=_CONTROL | Trait.SYSTEM)
_main("put", "csr m", traits=_CONTROL | Trait.SYSTEM)
_aux("uget", "A csr", traits=Trait.SYSTEM)
_aux("uput", "csr a", traits=Trait.SYSTEM)

# Loads and stores
for _mnemonics, _registers in [
    ("ld32", "M A"), ("ldz16 lds16 ldz8 lds8", "M"), ("ldb16", "A"), ("ld64", "A2"), ("ld128", "A4"),
    ("st32", "a"), ("st64", "a2"),
]:  # fmt: skip
    for _register in _registers.split():
        _main(_mnemonics, f"{_register} m m m", f"{_register} m m z12")
        _main(_mnemonics.replace(" ", "step ") + "step", f"{_register} m m+= m", f"{_register} m m+= s8")
_main("st32", "m m m z12")
_main("st32step", "m m m+= s8")
_main("stm32", "m m m")
_main("stm32step", "m m+= m")
_main("ld2x64pace", "A2 A2 m2+= m z4")
_main("ld64a32pace ld64b16pace", "A2 A m2+= m z4")
_main("ldst64pace", "A2 a2 m2+= m z4")
_main("ld2xst64pace", "A4 a2 m2+= m z6")
_main("st64pace", "a2 m2+= m z4")
_main("ldd16a32 ldd16b16 ldd16v2a32", "A m++ m m@")
_main("ldd16a64", "A2 m++ m m@")
_main("ld64a32", "A3 m++ m m")
_main("ldb16b16", "A2 m m++ m>>")
_main("ld64putcs ld128putcs", "z8", traits=Trait.SUPERVISOR)

# Floating point
_BROADCASTING = "add sub mul cmpeq cmpne cmplt cmple cmpgt cmpge"
_PAIRWISE = "absadd absmax max min"
_FUNCTIONS = "exp exp2 ln log2 sigm tanh sufromui"
_aux(_each("f16v2", _BROADCASTING), "A a a", "A a:B a")
_aux(_each("f16v4", _BROADCASTING), "A2 a2 a2", "A2 a:B a2")
_aux(_each("f32v2", _BROADCASTING), "A2 a2 a2", "A2 a:B a2")
_aux(_each("f32", f"{_BROADCASTING} {_PAIRWISE} div"), "A a a")
_aux(_each("f16v2", f"{_PAIRWISE} clamp"), "A a a")
_aux(_each("f16v4", f"{_PAIRWISE} mix"), "A2 a2 a2")
_aux(_each("f32v2", f"{_PAIRWISE} clamp axpy"), "A2 a2 a2")
_aux("f16v4clamp f16v4rmask f32v2rmask", "A2 a2 a")
_aux("f32clamp", "A a a2")
_aux(_each("f16v2", f"{_FUNCTIONS} class maxc sum"), "A a")
_aux(_each("f32", f"{_FUNCTIONS} class oorx oox sqrt fromi32 fromui32 toi32 toui32 tof16"), "A a")
_aux("f16tof32", "A a")
_aux("f16v2tof32", "A2 a")
_aux("f32v2tof16 f16v4class f32v2class f16v4maxc", "A a2")
_aux("f32v4tof16", "A2 a4")
_aux("f16v4sum f16v4sufromui f32v2sufromui", "A2 a2")
_aux("f32int", "A a z3")
_aux("urand32 f16v2grand", "A")
_aux("urand64 f32v2grand f16v4gacc", "A2")

# The accumulators
_aux("f16v4acc f16v4absacc", "a2")
_aux("f16v8acc f16v8absacc f16v8sqacc f32v4acc f32v4absacc f32v4sqacc", "a4")
_aux("f16v2cmac f32mac", "a a")
_aux("f16v4cmac f32v2mac", "a2 a2")
_aux("f32v2aop", "a2 a2 z8")
_aux("f16v2gina", "A a z12")
_aux("f32v2gina", "A2 a2 z12")
_aux("f16v4istacc", "A2 a2 a2 z1")
_aux("f16v4stacc", "A2 z1")

# The matrix unit
for _prefixes, _registers in [
    ("f16v4hiho", "A a2 a"), ("f16v4siho", "A a2 a2"), ("f16v4siso f16v4hihov4 f8v8hihov4", "A2 a2 a2"),
    ("f32siso f32sisov2", "A2 a a2"),
]:  # fmt: skip
    for _prefix in _prefixes.split():
        _traits = Trait.IPU21 if _prefix.startswith("f8") else Trait.NONE
        _aux(f"{_prefix}amp", f"{_registers} flags{8 if _prefix.startswith('f32') else 4}", traits=_traits)
        _aux(f"{_prefix}slic", f"{_registers} flagsW", traits=_traits)

# Eight-bit floats
_aux("f16v2tof8 f8v2tof16 f8v4class", "A a", traits=Trait.IPU21)
_aux("f8v4tof16", "A2 a", traits=Trait.IPU21)
_aux("f16v8tof8", "A2 a4", traits=Trait.IPU21)
_main("ldb8", "A m m m", "A m m z12", traits=Trait.IPU21)
_main("ldb8step", "A m m+= m", "A m m+= s8", traits=Trait.IPU21)

# Each has just one form with a broadcast: that of the half which it would not take anyway.
ONLY_BROADCAST = {"sort4x16lo": "BU", "sort4x16hi": "BL"}

# The numbers that `TileConstants.hpp` gives to each kind of flag, and how they are named.
FLAGS = {
    kind: ({mark << 8 | engines << 4 | phase for engines in all_engines for phase in range(phases)}, name)
    for kind, mark, all_engines, phases, name in [
        ("flags4", 0xA, (1, 2, 4), 4, "TAMP_F16V4_E4_P0"),
        ("flags8", 0xB, (1, 2, 4), 8, "TAMP_F32_E4_P0"),
        ("flagsW", 0xC, (3, 4), 4, "TSLIC_F16V4_1x4_W0"),
    ]
}
