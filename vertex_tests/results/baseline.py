"""A baseline: each vertex's status and cycles, in a file that is kept under version control."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vertex_tests.results import files
from vertex_tests.results.ledger import STATUSES, Row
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
                if entry["status"] not in STATUSES or not all(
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

    def compared(self, row: Row, threshold: float) -> Row:
        """It fails if it has lost its test, or has become slower at some size by more than this many percent."""
        if not (before := self.vertices.get(row.vertex)):
            return replace(row, notes=[*row.notes, f"{row.vertex} is not in the baseline"])
        if row.status == "untested" and before["status"] != "untested":
            return replace(row, why=f"it was tested in the baseline; now {row.why}", has_regressed=True)
        if row.lacks_values and before["status"] == "passed" and before.get("values", True):
            return replace(row, why=f"its values were compared in the baseline; now {row.why}", has_regressed=True)
        changes = sorted(
            (100 * (now - was) / max(was, 1), size, was, now)
            for size, now in row.cycles.items()
            if (was := before["cycles"].get(size)) is not None
        )
        if row.cycles and before["cycles"] and not changes:
            return replace(
                row, notes=[*row.notes, f"{row.vertex} has other sizes than in the baseline, and is not compared"]
            )

        def words(way: str, chosen: Sequence[tuple[float, str, int, int]]) -> str:
            percent, size, was, now = chosen[0]
            most = f"{abs(percent):.1f}%: {was} → {now} cycles at {size}"
            return f"{way} at {len(chosen)} of {len(changes)} sizes, by up to {most}"

        slower, faster = [each for each in changes[::-1] if each[0] > 0], [each for each in changes if each[0] < 0]
        if slower and slower[0][0] > threshold:
            return replace(row, status="failed", why=words("slower", slower), has_regressed=True)
        ways = [words(way, chosen) for way, chosen in (("slower", slower), ("faster", faster)) if chosen]
        return replace(row, notes=[*row.notes, *(f"{row.vertex} is {each}" for each in ways)])

    def gone(self, present: Sequence[str], is_selected: Callable[[str], bool]) -> Iterator[Row]:
        for name in sorted(self.vertices.keys() - {*present}):
            if self.vertices[name]["status"] != "untested" and is_selected(name):
                yield Row(
                    name, "untested", why="it was tested in the baseline; now the sources lack it", has_regressed=True
                )


def check_can_save(path: str) -> None:
    if Path(path).is_file() and Path(path).stat().st_size:
        Baseline.load(path)


def save(path: str, rows: Sequence[Row], present: Sequence[str]) -> None:
    """A vertex that the run has left out keeps its entry. Each size has a line, so that a review shows what changed."""
    earlier = Baseline.load(path).vertices if Path(path).is_file() and Path(path).stat().st_size else {}
    vertices = {name: earlier[name] for name in present if name in earlier}
    vertices |= {
        row.vertex: {"status": row.status, **({"values": False} if row.lacks_values else {}), "cycles": row.cycles}
        for row in rows
    }
    with files.replacing(path) as file:
        json.dump({"format": FORMAT, "version": VERSION, "vertices": dict(sorted(vertices.items()))}, file, indent=1)
        file.write("\n")
