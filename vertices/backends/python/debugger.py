"""Stops pdb in a Python kernel's own frame."""

import sys
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, TracebackType

_OURS = ["vertices.*", "vertex_tests.*", "numpy.*"]  # stepping stays in the kernel
_DEVICE_SIDE = str(Path(__file__).parents[2])


@contextmanager
def tracing() -> Iterator[None]:
    try:
        yield
    finally:
        sys.settrace(None)


def post_mortem(error: BaseException) -> None:
    import pdb

    pdb.post_mortem(_ending_in_the_kernel(error.__traceback__))


def stop_in(frame: FrameType) -> None:
    """Unlike `set_trace`, which stops at the next line, this stops at the access itself."""
    import pdb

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
