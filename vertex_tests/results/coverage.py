"""The lines and branches that a run has reached: as a line of the report, and as LCOV."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from vertices.machine.coverage import Coverage
from vertices.text import some_of


def never_run(coverage: Coverage) -> Iterator[str]:
    lines = sorted(spot for spot, has_run in coverage.items() if not has_run and not spot.way)
    branches = sorted(spot for spot, has_run in coverage.items() if not has_run and coverage.get(spot._replace(way="")))
    for what, spots in (("lines that never ran", lines), ("branches that went only one way", branches)):
        named = []
        for file, line, way in spots:
            place = f"{Path(file).name}:{line}"
            if way:
                place += " (never taken)" if way == "taken" else " (always taken)"
            named.append(place)
        if named:
            yield f"{what}: {some_of(named)}"


def as_lcov(coverage: Coverage) -> Iterator[str]:
    """Each count is 1 or 0."""
    for file, entries in groupby(sorted(coverage.items()), key=lambda entry: entry[0].file):
        spots = list(entries)
        lines, branches = (
            [each for each in spots if bool(each[0].way) == is_a_branch] for is_a_branch in (False, True)
        )
        yield f"SF:{file}\n"
        yield from (f"BRDA:{spot.line},0,{int(spot.way != 'taken')},{has_run:d}\n" for spot, has_run in branches)
        yield f"BRF:{len(branches)}\nBRH:{sum(has_run for _, has_run in branches)}\n"
        yield from (f"DA:{spot.line},{has_run:d}\n" for spot, has_run in lines)
        yield f"LF:{len(lines)}\nLH:{sum(has_run for _, has_run in lines)}\nend_of_record\n"
