"""A baseline: each vertex's status, findings and cycles, in a file that is kept under version control."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vertex_tests.options import conditions
from vertex_tests.results import files
from vertex_tests.results.baselines import cycle_changes, known
from vertex_tests.results.baselines.cycle_changes import Changes
from vertex_tests.results.baselines.known import Entry, Known
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.reasons import Reason
from vertices.errors import UsageError

FORMAT, VERSION = "vertex-tests baseline", 2

# A faulty kernel may skip work, so its cycles are no measure for the mended one.
_WHILE_FAILING = "cycles_while_failing"


@dataclass(frozen=True)
class Baseline:
    vertices: dict[str, dict[str, Any]]
    folder: Path  # from which its entries name their files

    @staticmethod
    def load(path: str) -> "Baseline":
        text = files.read_text(path)
        try:
            document = json.loads(text)
            if document["format"] != FORMAT:
                raise ValueError("its format is another")
            if (version := document["version"]) > VERSION:
                raise UsageError(
                    f"{path} has format version {version}, and this release reads up to {VERSION}; upgrade vertex-tests"
                )
            for name, entry in document["vertices"].items():
                if not _is_sound(entry):
                    raise ValueError(f"the entry of {name} is wrong")
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error) as error:
            raise UsageError(
                f"{path} is no baseline: {f'it lacks {error}' if isinstance(error, KeyError) else error}"
            ) from None
        return Baseline(document["vertices"], Path(path).parent)

    @staticmethod
    def to_be_renewed(path: str) -> "Baseline":
        is_there = Path(path).is_file() and Path(path).stat().st_size
        return Baseline.load(path) if is_there else Baseline({}, Path(path).parent)

    def file_of(self, name: str) -> str:
        """Empty if the entry names none."""
        file = self.vertices[name].get("file")
        return os.path.normpath(self.folder / file) if file else ""

    def has_more_of(self, verdict: Verdict) -> bool:
        """As it has of assembly that is untested, because the run was not given the file of its class."""
        file = self.file_of(verdict.vertex) if verdict.vertex in self.vertices else ""
        return verdict.reason is Reason.NO_CLASS and file != verdict.file and os.path.exists(file)

    def sizes_of(self, name: str) -> list[str]:
        entry = self.vertices.get(name, {})
        return list(entry.get("cycles", {}) | entry.get(_WHILE_FAILING, {}))

    def known_of(self, name: str, job: Job) -> Known | None:
        """None if it cannot tell which calls have passed, as version 1 cannot of a vertex that has failed."""
        entry = self.vertices.get(name, {})
        is_told = "findings" in entry or entry.get("status") == Status.PASSED
        return Known.of(entry, job.cases()) if is_told else None

    def accepted(self, verdict: Verdict) -> Verdict | None:
        """For a remembered one that has findings. None if some of them may be new."""
        if not known.covers(self.vertices.get(verdict.vertex, {}), verdict.findings):
            return None
        if not verdict.has_faults:
            return verdict
        cases = {**verdict.cases, "xfailed": verdict.cases.get("xfailed", 0) + verdict.cases.get("failed", 0)}
        cases.pop("failed", None)
        verdict = replace(verdict, failures=[], described=[], cures=[], cases=cases)
        why = "; ".join([why_known(verdict.findings["findings"]), *verdict.asides])
        return replace(verdict, status=Status.XFAILED, is_known=True, why=why)

    def compared(self, verdict: Verdict, threshold: float) -> Verdict:
        """It fails if it has lost its test, or has become slower at some size by more than this many percent."""
        name = verdict.vertex
        if not (before := self.vertices.get(name)):
            return _noted(verdict, f"{name} is not in the baseline")
        if verdict.status is Status.UNTESTED:
            if before["status"] == Status.UNTESTED:
                return replace(verdict, is_known=True)
            return _regressed(verdict, f"it was tested in the baseline; now {verdict.why}")
        if verdict.could_have_values and before["status"] == Status.PASSED and before.get("values", True):
            return _regressed(verdict, f"its values were compared in the baseline; now {verdict.why}")
        if verdict.failures:
            return verdict
        if verdict.findings and "findings" in before and known.has_spread(before, verdict.findings):
            was, now = ("{failed} of {of}".format(**each["calls"]) for each in (before, verdict.findings))
            return _failed(verdict, f"it fails in {now} calls, and in the baseline in {was}")
        if gone := known.gone(before, verdict.findings):
            verdict = _noted(verdict, f"{name}: the known {', '.join(gone)} has gone; save the baseline again")
        cycles = before.get(_WHILE_FAILING, {}) if verdict.has_faults else before["cycles"]
        return self._with_cycles_of(cycles, verdict, threshold)

    def _with_cycles_of(self, before: Mapping[str, int], verdict: Verdict, threshold: float) -> Verdict:
        changes = Changes.between(before, verdict.cycles)
        if before and not changes.all:
            why = "it has other sizes" if verdict.cycles else "none could be counted"
            return _failed(verdict, f"its cycles cannot be compared with the baseline's, because {why}")
        if changes.exceed(threshold):
            return _failed(verdict, changes.words()[0])
        return _noted(verdict, *(f"{verdict.vertex} is {each}" for each in changes.words()))


def why_known(keys: Iterable[str]) -> str:
    return f"known to the baseline: {', '.join(sorted(keys))}"


def _is_sound(entry: Entry) -> bool:
    counts = [*entry["cycles"].values(), *entry.get(_WHILE_FAILING, {}).values()]
    texts = [entry.get("file", "")]
    if "findings" in entry:
        texts += [entry["calls"]["matrix"], *filter(None, entry["findings"].values())]
        counts += [entry["calls"]["failed"], entry["calls"]["of"]]
        counts += [known.failed_calls(entry, key) for key in ("", *entry["findings"])]
        for condition in filter(None, entry["findings"].values()):
            conditions.parsed(str(condition))
    are_counts = all(type(each) is int and each >= 0 for each in counts)
    return entry["status"] in list(Status) and are_counts and all(isinstance(each, str) for each in texts)


def _noted(verdict: Verdict, *notes: str) -> Verdict:
    return replace(verdict, notes=[*verdict.notes, *notes])


def _regressed(verdict: Verdict, how: str) -> Verdict:
    return replace(verdict, why=how, regression=how)


def _failed(verdict: Verdict, how: str) -> Verdict:
    return _regressed(replace(verdict, status=Status.FAILED), how)


def record_of(verdict: Verdict) -> dict[str, Any]:
    record: dict[str, Any] = {"status": Status.FAILED if verdict.has_faults else verdict.status}
    if verdict.lacks_values:
        record["values"] = False
    return record | verdict.findings | {_WHILE_FAILING if verdict.has_faults else "cycles": verdict.cycles}


def save(path: str, verdicts: Sequence[Verdict], lost: Mapping[str, bool]) -> None:
    """`lost` has the vertices that the run should have had, and for each whether it is gone for good."""
    with files.locked(Path(path).parent):  # shards may end at the same time
        old = Baseline.to_be_renewed(path)
        vertices = dict(old.vertices)
        for verdict in (each for each in verdicts if each.record and not old.has_more_of(each)):
            file = {"file": os.path.relpath(verdict.file, old.folder)} if verdict.file else {}
            vertices[verdict.vertex] = _renewed(vertices.get(verdict.vertex, {}), {**file, **verdict.record})
        for name in lost.keys() & vertices.keys():
            vertices[name] = _renewed(vertices[name], {"status": Status.UNTESTED})
            if lost[name]:
                del vertices[name]
        with files.replacing(path) as text:
            json.dump(
                {"format": FORMAT, "version": VERSION, "vertices": dict(sorted(vertices.items()))}, text, indent=1
            )
            text.write("\n")


def _renewed(old: Entry, new: Entry) -> dict[str, Any]:
    """What the run has not measured stays."""
    entry = {**old, **new} if new["status"] == Status.UNTESTED else dict(new)
    for key in ("cycles", _WHILE_FAILING) if _WHILE_FAILING in entry else ("cycles",):
        entry[key] = cycle_changes.renewed(old.get(key, {}), new.get(key, {}))
    return entry
