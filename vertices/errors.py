"""The error that means "this request cannot be run", and the hint that goes with it."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches

FAMILY_HINT = (
    "For a vertex of your own, name the file that declares its family with --family (in pytest, --vertex-family), "
    "or let `vertex-test auto` infer one"
)
OUR_FAULT = "a fault in vertex-tests itself, not in your code"
_LIMITS = {errno.EFBIG: "ulimit -f", errno.ENOMEM: "ulimit -v", errno.EMFILE: "ulimit -n", errno.EAGAIN: "ulimit -u"}


class UsageError(ValueError):
    """Bad input from the user. The message is the whole story: fronts show no traceback."""

    def __str__(self) -> str:
        """It may quote input of any length."""
        lines = super().__str__().split("\n")
        return "\n".join(line if len(line) <= 1000 else f"{line[:700]} … {line[-250:]}" for line in lines)


class MachineError(UsageError):
    """A full disk, a limit or a broken tool. It is no fault of a kernel's, and may be gone in the next run."""


def of_the_machine(error: OSError | MemoryError) -> MachineError:
    number = errno.ENOMEM if isinstance(error, MemoryError) else error.errno
    cause = os.strerror(number) if number else str(error)
    where = f" ({error.filename})" if isinstance(error, OSError) and error.filename else ""
    return MachineError(
        f"this machine stopped the run: {cause}{where}" + (f"; see `{_LIMITS[number]}`" if number in _LIMITS else "")
    )


class OurFault(UsageError):
    """An exception that nothing of ours expected. In a library, it costs only the verdicts that it has touched."""


def of_our_own(error: BaseException) -> OurFault:
    what, frame = f"{type(error).__name__}: {error}".splitlines()[0][:200], error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    where = f" ({os.path.basename(frame.tb_frame.f_code.co_filename)}:{frame.tb_lineno})" if frame else ""
    return OurFault(f"{OUR_FAULT}: {what}{where}")


def unknown(what: str, name: str, known: Iterable[str], shown_by: str = "vertex-test list") -> UsageError:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name[:200].lower(), by_lower_case, n=3, cutoff=0.5)
    if nearest and len(by_lower_case) > 8:
        hint = "the nearest: " + ", ".join(by_lower_case[match] for match in nearest)
    elif len(by_lower_case) <= 20:
        hint = "choose from " + ", ".join(by_lower_case.values())
    else:
        hint = f"`{shown_by}` shows what exists"
    return UsageError(f"unknown {what} {name!r}; {hint}")


class Unrunnable(UsageError):
    """Found only during a launch: the kernel needs something that cannot be emulated. It is no fault of the kernel."""


class TimedOut(Unrunnable):
    """Code that is not under test, such as a twin, has not finished in time."""


class BrokenSide(Unrunnable):
    """The other side of a class, which it was to be held against, does not build."""


class WrongReference(Unrunnable):
    """A user's function has raised an error, or has returned what cannot be a result."""


class Lacking(Unrunnable):
    """A kernel has reached something that the device has and we do not."""


class NoFamily(UsageError):
    """The files define kernels, and none is of a known variant."""


class NoCase(UsageError):
    """A call that its twin or a precondition rules out. A run drops it, unless the user has asked for just that."""

    assumes = ""  # what is taken for granted in dropping it, if nobody has stated that
