"""Launches a kernel under the timeout, and says whose fault an error is."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import vertices
from vertex_tests.spec.findings import Finding
from vertices.backends.protocol import Crash, Kernel, StatedIllegal, Watch
from vertices.errors import MachineError, OurFault, Unrunnable
from vertices.machine.launch import Endless, LaunchRequest, Result
from vertices.machine.log import Log, thread_name
from vertices.machine.tile import Tile

_DEVICE_SIDE = str(Path(vertices.__file__).parent)


class Launcher(NamedTuple):
    kernel: Kernel
    tile: Tile
    watch: Watch  # times each launch
    lockstep: bool = False
    most_steps: int = 0  # if it is to give up early

    def launch(self, request: LaunchRequest, images: Mapping[str, bytearray] | None = None) -> Result:
        self.tile.lay(images)
        return self.launch_as_laid(request)

    def launch_as_laid(self, request: LaunchRequest) -> Result:
        kernel, tile, watch = self.kernel, self.tile, self.watch
        if self.lockstep or self.most_steps:
            request = request._replace(lockstep=self.lockstep, most_steps=request.most_steps or self.most_steps)
        try:
            with watch(tile.call.signature.name):
                result = kernel.launch(tile, request)
        except Endless as error:  # an alarm can ring outside the kernel's own code
            return Result(tile.outputs(), Log(tile.numbered), error)
        if not result.error:
            return result
        if isinstance(result.error, Unrunnable):
            raise Unrunnable(f"{tile.call.signature.name}: {result.error}") from None
        may_be_ours = isinstance(result.error, OSError | MemoryError | MachineError | OurFault)
        if may_be_ours and not _frames_of_the_kernel(result.error):
            raise result.error
        return result


def crash_finding(error: BaseException, worker: int) -> Finding:
    frames = _frames_of_the_kernel(error)
    source = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else None
    kind = "timeout" if isinstance(error, Endless) else "crash"
    if isinstance(error, Crash | Endless):
        is_harmless = isinstance(error, StatedIllegal) or (isinstance(error, Endless) and error.is_counted)
        message = f"{thread_name(worker)} {error}"
        cause = "it does not finish" if kind == "timeout" else None  # the line is just where it was stopped
        return Finding(kind, None, message, worker=worker, source=error.source, cause=cause, is_harmless=is_harmless)
    summary = traceback.format_exception_only(error)[-1].strip()[:1000]
    lines = "".join(traceback.format_list(frames[-10:])).rstrip()
    return Finding(kind, None, f"worker {worker} raised {summary}   ({source})\n{lines}", worker=worker, source=source)


def _frames_of_the_kernel(error: BaseException) -> list[traceback.FrameSummary]:
    return [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_DEVICE_SIDE)]
