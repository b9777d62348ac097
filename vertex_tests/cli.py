"""The `vertex-test` command."""

import io
import os
import sys
from bdb import BdbQuit
from collections.abc import Sequence
from pkgutil import resolve_name

from vertex_tests.fronts.cli import arguments
from vertex_tests.fronts.commands import TOOLS, needs_children
from vertices.errors import UsageError, of_our_own, of_the_machine
from vertices.text import printable
from vertices.toolchain import host


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # formulas and paths are not all ASCII
    try:
        given = arguments.parse(sys.argv[1:] if words is None else words)
        host.check_system()
        tool = TOOLS.get(given.command or "")
        from vertex_tests.run.children import process  # --help has no need of it

        process.adopt_environment()
        if needs_children(given):
            process.fork_server()
        status: int = resolve_name(tool.home if tool else "vertex_tests.fronts.cli.run:main")(given)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `vertex-test list | head`
        return _stop(141)
    except (OSError, MemoryError) as error:
        return _stop(2, f"error: {of_the_machine(error)}")
    except UsageError as error:
        return _stop(2, f"error: {error}")
    except (KeyboardInterrupt, BdbQuit):
        return _stop(130, "interrupted")
    except Exception as error:  # Python's own status, 1, would say that a kernel has failed
        if sys.flags.dev_mode:
            raise
        return _stop(2, f"error: {of_our_own(error)}")


def _stop(status: int, why: str = "") -> int:
    for stream, text in ((sys.stdout, ""), (sys.stderr, printable(f"vertex-test: {why}\n") if why else "")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:  # or Python would try again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status
