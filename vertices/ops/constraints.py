"""Plan constraints, as PopLibs spells them."""

import json
import re
from collections.abc import Mapping
from typing import Any

from vertices.errors import UsageError, unknown

SPLITS = ("groupSplit", "lookupParallelSplit", "lookupSerialSplit", "slicedDimSplit", "unslicedDimSplit")
NUMBERS = (*SPLITS, "unslicedGrainSize")
SWITCHES = ("precopyBaseWhenSerialSlice", "useOrderingInfo")
MOST_BRACKETS = 16  # real options have two levels, and a parser recurses on each


def json_object(text: Any, what: str) -> dict[str, Any]:
    """A JSON object, from its text or already parsed."""
    if isinstance(text, str):
        if text.count("{") + text.count("[") > MOST_BRACKETS:
            raise UsageError(f"{what}: JSON is limited to {MOST_BRACKETS} objects and lists, at any depth")
        try:
            text = json.loads(text)
        except ValueError as error:
            raise UsageError(f"{what}: malformed JSON: {error}") from None
    if not isinstance(text, Mapping):
        raise UsageError(f"{what}: expected a JSON object, not {text!r}")
    return dict(text)


def parse_constraints(given: Any, what: str = "constraints") -> dict[str, int]:
    constraints = {}
    for key, value in json_object({} if given is None else given, what).items():
        if key not in (*NUMBERS, *SWITCHES):
            raise UsageError(f"{what}: {unknown('key', str(key), (*NUMBERS, *SWITCHES))}")
        constraints[key] = switch(value, f"{what}: {key}") if key in SWITCHES else _positive(value, f"{what}: {key}")
    return constraints


def switch(value: Any, what: str) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise UsageError(f"{what} must be true or false, not {value!r}")
    return word in ("true", "1")


def _positive(value: Any, what: str) -> int:
    if not (digits := re.fullmatch(r"\s*0*([1-9][0-9]{0,9})(\.0*)?\s*", str(value))):
        raise UsageError(f"{what} must be a positive whole number, not {value!r}")
    return int(digits[1])
