"""What a baseline knows of one variant's findings, and so which are new."""

import base64
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from vertex_tests.generate.points import names_of
from vertex_tests.options import conditions
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertices.errors import UsageError

LONGEST_MAP = 2**20  # bytes

Entry = Mapping[str, Any]  # of a baseline


@dataclass(frozen=True)
class Known:
    findings: Mapping[str, str | None]  # each key, with a condition that all its calls have met
    has_passed: Mapping[str, bool]  # by description. It is empty if the matrix has changed since.

    @staticmethod
    def of(entry: Entry, matrix: Iterable[Case]) -> "Known":
        if not entry.get("findings"):
            return Known({}, {})
        calls = [each.description for each in matrix]
        if _digest(calls) != entry["calls"]["matrix"]:
            return Known(entry["findings"], {})
        failed = failed_calls(entry)
        return Known(entry["findings"], {call: not failed >> at & 1 for at, call in enumerate(calls)})

    def has(self, case: Case, outcome: Outcome, finding: Finding) -> bool:
        if finding.key not in self.findings:
            return False
        if case.description in self.has_passed:
            return not self.has_passed[case.description]
        try:
            return meets(self.findings[finding.key], case, outcome)
        except UsageError:  # a field has been renamed, so only the share of failing calls can tell
            return True


def meets(condition: str | None, case: Case, outcome: Outcome) -> bool:
    if not condition:
        return True
    return isinstance(case, VertexCase) and conditions.holds(condition, names_of(case, outcome.lengths))


def record_of(
    findings: Mapping[str, str | None], matrix: Iterable[Case], failed: Collection[str], unjudged: Collection[str]
) -> dict[str, Any]:
    """The map has a bit for each call of the matrix, which is set unless that has passed."""
    calls = [each.description for each in matrix]
    bits = sum(1 << at for at, call in enumerate(calls) if call in failed or call in unjudged)
    packed = zlib.compress(bits.to_bytes(-(-bits.bit_length() // 8), "little"), wbits=-zlib.MAX_WBITS)
    return {
        "findings": dict(sorted(findings.items())),
        "calls": {
            "failed": sum(call in failed for call in calls),
            "of": len(calls),
            "matrix": _digest(calls),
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
    return record["findings"].keys() <= entry["findings"].keys() and not failed_calls(record) & ~failed_calls(entry)


def has_spread(entry: Entry, record: Entry) -> bool:
    """For two different matrices: whether more of their calls fail than chance explains, by four deviations."""
    was, now = entry["calls"], record["calls"]
    if was["matrix"] == now["matrix"] or not (was["of"] and now["of"]):
        return False
    share = (was["failed"] + now["failed"]) / (was["of"] + now["of"])
    deviation = (share * (1 - share) * (1 / was["of"] + 1 / now["of"])) ** 0.5
    return bool(now["failed"] / now["of"] - was["failed"] / was["of"] > 4 * deviation)


def _digest(calls: Iterable[str]) -> str:
    return format(zlib.crc32(ascii(list(calls)).encode()), "08x")
