"""The interpreter's library, and the structures of `launch.hpp`."""

import ctypes
from enum import IntEnum
from functools import cache
from pathlib import Path

from vertices.machine.arena import NativeLaunch, numbers
from vertices.toolchain.loops import compiled_library

HEADERS = Path(__file__).parent / "include"  # the stand-ins that assembly and C++ share


class Cause(IntEnum):
    ENDLESS, LEFT_THE_TILE, EXTERNAL_FAILED = range(3)
    NOT_CODE, WRONG_CONTEXT, SOLO_IN_REPEAT, TRAPPED, REPORTED_FAILURE, CLOBBERED, SAME_DESTINATION = range(3, 10)
    BAD_LAUNCH, STILL_RUNNING, STORE_TO_CODE, STORE_TO_STATE, STORE_OUTSIDE, LOAD_OUTSIDE = range(10, 16)
    PAST_THE_STACK, MISALIGNED, SHARED_WORD, ONE_BANK, NOT_INTERLEAVED, EXECUTABLE_LOAD, SIGNALLING_NAN = range(16, 23)
    OVERWRITTEN, WEIGHTS_IN_USE, BARE_FLAGS, EARLY_CLOBBER, UNDECLARED_WRITE, CONTROL_CHANGED = range(23, 29)
    DEAD_STATE = 29


FIRST_CLASS = 2**20  # as in `services.hpp`
UNSET_CAUSES = 100  # plus what is unset: the cause at which a launch stops when it reads that


class NativeEvent(ctypes.Structure):
    _fields_ = numbers("cause thread site address detail")


class TracedStep(ctypes.Structure):
    _fields_ = (
        *(("thread", ctypes.c_uint32), ("site", ctypes.c_uint32), ("is_done", ctypes.c_uint32)),
        *(("before", ctypes.c_uint32 * 32), ("after", ctypes.c_uint32 * 32), ("accumulators", ctypes.c_float * 32)),
    )


class AssemblyLaunch(NativeLaunch):
    _fields_ = (
        *numbers("issues words cursor_count content kinds bytes state_address stacks stack_bytes scratch_bytes"),
        *numbers("thread_bytes most_issues seed stop_at_cause ways"),
        *numbers("supervisor_leads logs_everything rounding entry is_supervised worker_count"),
        ("order", ctypes.c_char_p),
        *numbers(
            "external counts steps most_steps comparisons step_count "
            "invalid_operations is_random inferred sets_rounding"
        ),
        *numbers("matrix_work last_thread"),
        ("issued", ctypes.c_long * 7),
        *numbers("fault_count unset_count phase_count"),
        *(("faults", NativeEvent * 32), ("unset_reads", NativeEvent * 40), ("phases", ctypes.POINTER(ctypes.c_long))),
    )


@cache
def library() -> ctypes.CDLL:
    loaded = compiled_library(Path(__file__).with_name("interpreter.cpp"), "-O3", "-fno-strict-aliasing")
    loaded.isa_semantics.restype, loaded.isa_run.restype = ctypes.c_void_p, ctypes.c_bool
    loaded.isa_services.restype = ctypes.c_void_p
    return loaded


@cache
def runner() -> int:
    return ctypes.cast(library().isa_run, ctypes.c_void_p).value or 0


@cache
def semantics(mnemonic: str, is_aux: bool) -> int:
    """The address of the function that carries an instruction out."""
    return library().isa_semantics(mnemonic.encode(), is_aux)
