"""The words for what the interpreter reports."""

from vertices.isa.image import SCRATCH_BYTES, Byte, Image
from vertices.isa.native import Cause, NativeEvent
from vertices.isa.registers import STACK_POINTER, name_of
from vertices.model.hardware import BASE_ADDRESS

ACCUMULATORS, AXPY_SCALE, MEMORY, WEIGHT = range(32, 36)  # what may be unset, beside the registers

_WORDS = {
    Cause.NOT_CODE: ("crash", "went on to {address:#x}, where there is no instruction"),
    Cause.WRONG_CONTEXT: ("crash", "issued an instruction that it does not have"),
    Cause.SOLO_IN_REPEAT: (
        "crash",
        "met a lone instruction or a branch in the body of a rpt, which takes only bundles",
    ),
    Cause.TRAPPED: ("crash", "raised trap {detail}"),
    Cause.SAME_DESTINATION: ("crash", "loaded two values into one register at once"),
    Cause.BAD_LAUNCH: (
        "crash",
        "started a worker at {address:#x} with its state at {detail:#x}; both must be aligned, and the first be code",
    ),
    Cause.STILL_RUNNING: ("crash", "issued runall while workers were still running; a sync must come between"),
    Cause.STORE_TO_CODE: ("input-written", "stored to {address:#x}, which is code or read-only data"),
    Cause.STORE_TO_STATE: ("input-written", "stored to the vertex's own state, which the next call needs as it was"),
    Cause.STORE_OUTSIDE: ("overrun", "stored to {address:#x}, which belongs to no operand"),
    Cause.LOAD_OUTSIDE: (
        "over-read",
        "loaded from {address:#x}, which belongs to no operand and no part of the vertex's state",
    ),
    Cause.MISALIGNED: (
        "misaligned",
        "reached {detail} bytes at once at {address:#x}, which is not a multiple of {detail}",
    ),
    Cause.SHARED_WORD: ("race", "stored to the word at {address:#x}, as worker {detail} does"),
    Cause.OVERWRITTEN: ("race", "changed the word at {address:#x} while workers that load it were running; sync first"),
    Cause.WEIGHTS_IN_USE: ("race", "changed weight {address} while workers that use it were running; sync first"),
    Cause.DEAD_STATE: ("race", "returned while workers have their state on its stack; sync first"),
    Cause.BARE_FLAGS: ("crash", "gave the matrix unit the number {detail} as its flags; use their names"),
    Cause.CONTROL_CHANGED: (
        "undefined",
        "left $FP_ICTL at {detail:#x}, so every later vertex starts with that; save it, and put it back at the end",
    ),
    Cause.ONE_BANK: (
        "bank-conflict",
        "reached {address:#x} and {detail:#x} in one instruction, and both are in one bank",
    ),
    Cause.NOT_INTERLEAVED: (
        "bank-conflict",
        "loaded 128 bits from {address:#x}, which is not in the interleaved region",
    ),
    Cause.EXECUTABLE_LOAD: (
        "bank-conflict",
        "made the second load of ld2xst64pace from {address:#x}, which is not in the interleaved region",
    ),
}

_OPEN = "works as we infer: its public description leaves a part open"
_ROUNDING = "how the matrix unit rounds, and treats denormals and exceptions: no public text says, and we add in float"
INFERRED = (  # in the order of `launch.hpp`
    f"whether ldb16b16 {_OPEN}",
    f"whether the pair f16v4stacc and f16v4istacc {_OPEN}",
    _ROUNDING,
    f"{_ROUNDING}. No known kernel confirms f16v4sihoamp and f16v4sihoslic",
    f"whether SLIC on floats, or with three taps, {_OPEN}",
    "how the 8-bit casts overflow, and whether they round stochastically: no public text says",
    f"whether f8v4class {_OPEN}",
)


def described(event: NativeEvent, image: Image) -> tuple[str, str]:
    """The kind of finding, and what the thread did."""
    if event.cause == Cause.CLOBBERED:
        how = f"moved by {event.detail} bytes" if event.address == STACK_POINTER else "changed"
        return (
            "crash",
            f"returned with {name_of(event.address).replace('$m11', '$sp')} {how}, which its caller keeps",
        )
    if event.cause == Cause.EARLY_CLOBBER:
        reader = image.sites[event.detail]
        return "undefined", (
            f"wrote an output before `{reader.text}` at {reader.source} read an input, "
            'and the compiler may give both one register; make the output "=&r"'
        )
    if event.cause == Cause.UNDECLARED_WRITE:
        name = name_of(event.address)
        return "undefined", f'wrote {name}, in which the compiler may keep something; add "{name}" to the clobbers'
    if event.cause == Cause.PAST_THE_STACK:
        room = f"its {image.stack_bytes} bytes of stack and {SCRATCH_BYTES} of scratch space"
        return "overrun", f"{'stored to' if event.detail else 'loaded from'} {event.address:#x}, outside {room}"
    kind, words = _WORDS[Cause(event.cause)]
    return kind, words.format(address=event.address, detail=event.detail)


def unset_thing(event: NativeEvent, image: Image) -> str:
    if event.cause == ACCUMULATORS:
        return f"accumulator {event.address}"
    if event.cause == AXPY_SCALE:
        return "$TAS"
    if event.cause == WEIGHT:
        return f"the weight $CWEI_{event.address // 4}_{event.address % 4}"
    if event.cause != MEMORY:
        return name_of(event.cause)
    offset = event.address - BASE_ADDRESS
    if offset >= image.state:
        return f"byte {offset - image.state} from the start of the vertex's state, which belongs to no field"
    is_stack = int(image.kinds[offset]) & ~Byte.UNSET >= Byte.SUPERVISOR_STACK
    return f"the {'stack or scratch space' if is_stack else 'memory'} at {event.address:#x}"
