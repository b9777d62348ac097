"""`--debug`: run a failing trial once more, and stop at its first offending access."""

import pdb
import sys
from bdb import BdbQuit
from contextlib import suppress
from pathlib import Path
from types import FrameType, TracebackType

import vertices
from vertex_tests.judge.checker import Checker
from vertices.backends.python.kernels import Crash, PythonKernel
from vertices.machine.log import Endless, LeftTheTile
from vertices.machine.tile import Trap

_OURS = ["vertices.*", "vertex_tests.*", "numpy.*"]  # stepping stays in the kernel
_DEVICE_SIDE = str(Path(vertices.__file__).parent)


def debug(checker: Checker) -> None:
    print(f"\n{checker.trial.variant.name}", *checker.evidence.findings, sep="\n", flush=True)
    culprit, error = checker.evidence.culprit, checker.error
    with suppress(BdbQuit):
        if culprit:
            if not isinstance(checker.kernel, PythonKernel):
                print("Trapping at that access; to stop there, run: gdb --args python -m vertex_tests ...", flush=True)
            tile = checker.fresh_tile()
            tile.trap = Trap(*culprit, stop=_stop_in)
            try:
                checker.launch(tile, checker.trial.order)
            finally:
                sys.settrace(None)
        elif error and not isinstance(error, Crash | Endless | LeftTheTile):
            pdb.post_mortem(_ending_in_the_kernel(error.__traceback__))
        else:
            print("No single access is at fault, so there is nowhere to stop; set a breakpoint in the kernel.")


def _stop_in(frame: FrameType) -> None:
    """Unlike `set_trace`, which stops at the next line, this stops at the access itself."""
    debugger = pdb.Pdb(skip=_OURS)
    debugger.reset()
    caller: FrameType | None = frame
    while caller and not caller.f_code.co_filename.startswith(_DEVICE_SIDE + "/backends"):
        caller.f_trace = debugger.trace_dispatch
        debugger.botframe, caller = caller, caller.f_back
    debugger.interaction(frame, None)
    if debugger.quitting:
        raise BdbQuit
    sys.settrace(debugger.trace_dispatch)


def _ending_in_the_kernel(traceback: TracebackType | None) -> TracebackType | None:
    entry, last = traceback, None
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith(_DEVICE_SIDE):
            last = entry
        entry = entry.tb_next
    if last:
        last.tb_next = None
    return traceback
