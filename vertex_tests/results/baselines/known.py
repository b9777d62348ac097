"""What a baseline knows of one variant's findings, and so which are new."""

import base64
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vertex_tests.generate.points import names_of
from vertex_tests.options import conditions
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertices.errors import UsageError
from vertices.model.call import Size

LONGEST_MAP = 2**20  # bytes

Entry = Mapping[str, Any]  # of a baseline
Calls = Mapping[str, Size | None]  # by description, with the size of each that is known to be legal


@dataclass(frozen=True)
class Known:
    findings: Mapping[str, str | None]  # each key, with a condition that all its calls have met
    by_call: Mapping[str, bool] = field(default_factory=dict)  # whether it has passed; none, if the matrix is another
    sound_sizes: Collection[Size] = ()  # at which every call has passed, if the size alone tells that

    @staticmethod
    def of(entry: Entry, matrix: Iterable[Case]) -> "Known":
        if not entry.get("findings"):
            return Known({})
        cases = list(matrix)
        if _digest(cases) != entry["calls"]["matrix"]:
            return Known(entry["findings"])
        failed = failed_calls(entry)
        by_call = {case.description: not failed >> at & 1 for at, case in enumerate(cases)}
        sound = _sound_sizes(cases, {call for call, has_passed in by_call.items() if not has_passed})
        return Known(entry["findings"], by_call, sound if entry["calls"].get("by_size") else ())

    def has_passed(self, case: Case) -> bool:
        """This call, or for one that the search has found, all others of its size."""
        return self.by_call.get(case.description, isinstance(case, VertexCase) and case.size in self.sound_sizes)

    def has(self, case: Case, outcome: Outcome, finding: Finding) -> bool:
        if finding.key not in self.findings or self.has_passed(case):
            return False
        if case.description in self.by_call:
            return True
        try:
            return meets(self.findings[finding.key], case, outcome)
        except UsageError:  # a field has been renamed, so only the share of failing calls can tell
            return True


def meets(condition: str | None, case: Case, outcome: Outcome) -> bool:
    if not condition:
        return True
    return isinstance(case, VertexCase) and conditions.holds(condition, names_of(case, outcome.lengths))


def record_of(
    findings: Mapping[str, str | None], matrix: Iterable[Case], failed: Calls, unjudged: Calls
) -> dict[str, Any]:
    """The map has a bit for each call of the matrix, which is set unless that has passed."""
    cases, unsound = list(matrix), {**failed, **unjudged}
    calls, sound = [each.description for each in cases], _sound_sizes(cases, unsound)
    bits = sum(1 << at for at, call in enumerate(calls) if call in unsound)
    packed = zlib.compress(bits.to_bytes(-(-bits.bit_length() // 8), "little"), wbits=-zlib.MAX_WBITS)
    return {
        "findings": dict(sorted(findings.items())),
        "calls": {
            "failed": sum(call in failed for call in calls),
            "of": len(calls),
            "by_size": sound.isdisjoint(unsound.values()),
            "matrix": _digest(cases),
            "map": base64.b64encode(packed).decode(),
        },
    }


def failed_calls(entry: Entry) -> int:
    packed = base64.b64decode(entry["calls"]["map"], validate=True)
    return int.from_bytes(zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, LONGEST_MAP), "little")


def covers(entry: Entry, record: Entry) -> bool:
    """Whether a run that has given this record would find nothing new."""
    if not (entry.get("findings") and entry["calls"]["matrix"] == record["calls"]["matrix"]):
        return False
    if entry["calls"].get("by_size") and not record["calls"]["by_size"]:
        return False
    return record["findings"].keys() <= entry["findings"].keys() and not failed_calls(record) & ~failed_calls(entry)


def has_spread(entry: Entry, record: Entry) -> bool:
    """For two different matrices: whether more of their calls fail than chance explains, by four deviations."""
    was, now = entry["calls"], record["calls"]
    if was["matrix"] == now["matrix"] or not (was["of"] and now["of"]):
        return False
    share = (was["failed"] + now["failed"]) / (was["of"] + now["of"])
    deviation = (share * (1 - share) * (1 / was["of"] + 1 / now["of"])) ** 0.5
    return bool(now["failed"] / now["of"] - was["failed"] / was["of"] > 4 * deviation)


def _sound_sizes(cases: Sequence[Case], unsound: Collection[str]) -> set[Size]:
    sizes = {each.description: each.size for each in cases if isinstance(each, VertexCase)}
    return {*sizes.values()} - {size for call, size in sizes.items() if call in unsound}


def _digest(cases: Iterable[Case]) -> str:
    return format(zlib.crc32(ascii([each.description for each in cases]).encode()), "08x")
