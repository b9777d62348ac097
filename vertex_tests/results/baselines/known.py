"""What a baseline knows of one variant's findings, and so which are new."""

import base64
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vertex_tests.generate.points import names_of
from vertex_tests.options import conditions
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import BEFORE_VALUES, Finding, Outcome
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
    free_of: Mapping[str, Collection[str]] = field(default_factory=dict)  # for each key, the calls that have lacked it

    @staticmethod
    def of(entry: Entry, matrix: Iterable[Case]) -> "Known":
        if not entry.get("findings"):
            return Known({})
        cases = list(matrix)
        if _digest(cases) != entry["calls"]["matrix"]:
            return Known(entry["findings"])
        free_of = {key: _clear_in(failed_calls(entry, key), cases) for key in entry["findings"]}
        passed = _clear_in(failed_calls(entry), cases)
        by_call = {case.description: case.description in passed for case in cases}
        sound = _sound_sizes(cases, {call for call, has_passed in by_call.items() if not has_passed})
        return Known(entry["findings"], by_call, sound if entry["calls"].get("by_size") else (), free_of)

    def has_passed(self, case: Case) -> bool:
        """This call, or for one that the search has found, all others of its size."""
        return self.by_call.get(case.description, isinstance(case, VertexCase) and case.size in self.sound_sizes)

    def has(self, case: Case, outcome: Outcome, finding: Finding) -> bool:
        """A store that runs away hits whichever operands lie in its path, and another matrix lays them otherwise."""
        if outcome.is_complete or case.description in self.by_call or not finding.source:
            return self._has(case, outcome, finding)
        return any(self._has(case, outcome, each) for each in outcome.findings if each.source == finding.source)

    def _has(self, case: Case, outcome: Outcome, finding: Finding) -> bool:
        if finding.key not in self.findings or self.has_passed(case):
            return False
        if case.description in self.by_call:
            return case.description not in self.free_of[finding.key]
        try:
            return meets(self.findings[finding.key], case, outcome)
        except UsageError:  # a field has been renamed, so only the share of failing calls can tell
            return True


def meets(condition: str | None, case: Case, outcome: Outcome) -> bool:
    if not condition:
        return True
    return isinstance(case, VertexCase) and conditions.holds(condition, names_of(case, outcome.lengths))


def record_of(
    findings: Mapping[str, str | None],
    matrix: Iterable[Case],
    failed: Calls,
    unjudged: Calls,
    keys_by_call: Mapping[str, Collection[str]],
) -> dict[str, Any]:
    """The map has a bit for each call of the matrix, which is set unless that has passed.

    A finding gets a map of its own if some calls have failed without it, and would not have hidden it.
    """
    cases, unsound = list(matrix), {**failed, **unjudged}
    calls, sound = [each.description for each in cases], _sound_sizes(cases, unsound)
    whole = _packed(calls, unsound)
    own = {
        key: _packed(calls, {call for call in unsound if key in keys_by_call.get(call, [key])})
        for key in sorted(findings)
        if key.partition(" of ")[0] in (*BEFORE_VALUES, "mismatch")
    }
    record: dict[str, Any] = {
        "failed": sum(call in failed for call in calls),
        "of": len(calls),
        "by_size": sound.isdisjoint(unsound.values()),
        "matrix": _digest(cases),
        "map": whole,
    }
    if narrower := {key: each for key, each in own.items() if each != whole}:
        record["maps"] = narrower
    return {"findings": dict(sorted(findings.items())), "calls": record}


def failed_calls(entry: Entry, key: str = "") -> int:
    """A bit for each. With a key, for those that may have had that finding."""
    packed = base64.b64decode(entry["calls"].get("maps", {}).get(key, entry["calls"]["map"]), validate=True)
    return int.from_bytes(zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, LONGEST_MAP), "little")


def covers(entry: Entry, record: Entry) -> bool:
    """Whether a run that has given this record would find nothing new."""
    if not (entry.get("findings") and entry["calls"]["matrix"] == record["calls"]["matrix"]):
        return False
    if entry["calls"].get("by_size") and not record["calls"]["by_size"]:
        return False
    return all(
        key in entry["findings"]
        and entry["findings"][key] in (None, condition)  # which is all that is known of the search's calls
        and not failed_calls(record, key) & ~failed_calls(entry, key)
        for key, condition in record["findings"].items()
    )


def gone(entry: Entry, record: Entry) -> list[str]:
    """The keys that the record lacks. While some calls still fail, another matrix may lack one by chance."""
    if record and "calls" in entry and entry["calls"]["matrix"] != record["calls"]["matrix"]:
        return []
    return sorted(entry.get("findings", {}).keys() - record.get("findings", {}).keys())


def has_spread(entry: Entry, record: Entry) -> bool:
    """For two different matrices: whether more of their calls fail than chance explains, by four deviations."""
    was, now = entry["calls"], record["calls"]
    if was["matrix"] == now["matrix"] or not (was["of"] and now["of"]):
        return False
    share = (was["failed"] + now["failed"]) / (was["of"] + now["of"])
    deviation = (share * (1 - share) * (1 / was["of"] + 1 / now["of"])) ** 0.5
    return bool(now["failed"] / now["of"] - was["failed"] / was["of"] > 4 * deviation)


def _packed(calls: Sequence[str], marked: Collection[str]) -> str:
    bits = sum(1 << at for at, call in enumerate(calls) if call in marked)
    packed = zlib.compress(bits.to_bytes(-(-bits.bit_length() // 8), "little"), wbits=-zlib.MAX_WBITS)
    return base64.b64encode(packed).decode()


def _clear_in(bits: int, cases: Sequence[Case]) -> set[str]:
    return {case.description for at, case in enumerate(cases) if not bits >> at & 1}


def _sound_sizes(cases: Sequence[Case], unsound: Collection[str]) -> set[Size]:
    sizes = {each.description: each.size for each in cases if isinstance(each, VertexCase)}
    return {*sizes.values()} - {size for call, size in sizes.items() if call in unsound}


def _digest(cases: Iterable[Case]) -> str:
    return format(zlib.crc32(ascii([each.description for each in cases]).encode()), "08x")
