"""The error that means "this request cannot be run", and the hint that goes with it."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """Bad input from the user. The message is the whole story: fronts show no traceback."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=3, cutoff=0.5)
    if nearest and len(by_lower_case) > 8:
        hint = "the nearest: " + ", ".join(by_lower_case[match] for match in nearest)
    elif len(by_lower_case) <= 20:
        hint = "choose from " + ", ".join(by_lower_case.values())
    else:
        hint = "`vertex-test list` shows what exists"
    return UsageError(f"unknown {what} {name!r}; {hint}")


class Unrunnable(UsageError):
    """Found only during a launch: the kernel needs something that cannot be emulated. It is no fault of the kernel."""


class Lacking(Unrunnable):
    """A kernel has reached something that the device has and we do not."""
