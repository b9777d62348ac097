"""What a variant is held against, why it may be untested, and why its values may not be compared."""

from enum import StrEnum

from vertices.errors import UsageError
from vertices.text import TurnedOff


class HeldAgainst(StrEnum):
    FAMILY = "family"
    REFERENCE = "reference"
    REVISION = "revision"
    TWIN = "twin"


class Reason(StrEnum):
    """Why a variant is untested."""

    DOES_NOT_BUILD = "does not build"
    NO_CLASS = "no class"
    NO_ASSEMBLY = "no assembly"
    CANNOT_RUN = "cannot run"
    NO_LEGAL_CALL = "no legal call"
    ANY_RESULT_PASSES = "any result passes"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"
    GONE = "gone"


class Untestable(UsageError):
    def __init__(self, text: str, reason: Reason = Reason.CANNOT_RUN) -> None:
        super().__init__(text)
        self.reason = reason


class Uncompared(StrEnum):
    """Why a variant's values are not compared."""

    ONE_SIDE = "its class has only one side"
    SAME_CODE = "it runs the same code on both sides"
    UNCHANGED = "its code has not changed since that revision"
    STUB = "its plain side is only a stub"
    OWN_EMULATOR = "with no kernel of yours, --oracle exact compares an emulator with itself"
    OWN_REFERENCE = "what ran is its portable C++, and so its own reference"
    RANDOM = "it draws random numbers"
    NOTHING_EXPECTED = "its family does not say what to expect"
    IGNORED = "--ignore-data is given"


class NotCompared(TurnedOff):
    """A line of `not checked`, with its reason."""

    why: Uncompared

    @staticmethod
    def of(vertex: str, why: Uncompared) -> "NotCompared":
        line = NotCompared(f"the values of {vertex}: {why}")
        line.why = why
        return line


class CutShort(str):
    """A line of what was not checked, about cases that would have been too much work."""
