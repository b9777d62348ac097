"""A baseline: each vertex's status and cycles, in a file that is kept under version control."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vertex_tests.results import files
from vertex_tests.results.cycle_changes import Changes
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.spec.reasons import Reason
from vertices.errors import UsageError

FORMAT, VERSION = "vertex-tests baseline", 1


@dataclass(frozen=True)
class Baseline:
    vertices: dict[str, dict[str, Any]]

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
                if entry["status"] not in list(Status) or not all(
                    type(each) is int and each >= 0 for each in entry["cycles"].values()
                ):
                    raise ValueError(f"the entry of {name} is wrong")
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise UsageError(
                f"{path} is no baseline: {f'it lacks {error}' if isinstance(error, KeyError) else error}"
            ) from None
        return Baseline(document["vertices"])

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
        changes = Changes.between(before["cycles"], verdict.cycles)
        if verdict.cycles and before["cycles"] and not changes.all:
            return _noted(verdict, f"{name} has other sizes than in the baseline, and is not compared")
        if changes.exceed(threshold):
            return _regressed(replace(verdict, status=Status.FAILED), changes.words()[0])
        return _noted(verdict, *(f"{name} is {each}" for each in changes.words()))


def _noted(verdict: Verdict, *notes: str) -> Verdict:
    return replace(verdict, notes=[*verdict.notes, *notes])


def _regressed(verdict: Verdict, how: str) -> Verdict:
    return replace(verdict, why=how, regression=how)


def record_of(verdict: Verdict) -> dict[str, Any]:
    lacking = {"values": False} if verdict.lacks_values else {}
    return {"status": verdict.status, **lacking, "cycles": verdict.cycles}


def check_can_save(path: str) -> None:
    if Path(path).is_file() and Path(path).stat().st_size:
        Baseline.load(path)


def save(path: str, verdicts: Sequence[Verdict]) -> None:
    """A vertex that the run has left out keeps its entry. Each size has a line, so that a review shows what changed."""
    vertices = Baseline.load(path).vertices if Path(path).is_file() and Path(path).stat().st_size else {}
    for verdict in verdicts:
        if verdict.reason is Reason.GONE:
            vertices.pop(verdict.vertex, None)
        elif verdict.record:
            vertices[verdict.vertex] = verdict.record
    with files.replacing(path) as file:
        json.dump({"format": FORMAT, "version": VERSION, "vertices": dict(sorted(vertices.items()))}, file, indent=1)
        file.write("\n")
