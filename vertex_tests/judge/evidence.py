"""Turns what the checks find in one launch into findings that say where."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from vertex_tests.judge.footprint import Footprint
from vertex_tests.spec.findings import Finding
from vertices.machine.launch import Fault, Result, Trap
from vertices.machine.log import Region, thread_name
from vertices.machine.tile import Tile
from vertices.model.call import scope_of
from vertices.model.formats import Array

PICTURE_BYTES = 48


@dataclass
class Evidence:
    """Keeps the first finding of each kind on each field."""

    tile: Tile
    result: Result
    findings: list[Finding] = field(default_factory=list)
    traps: dict[int, Trap] = field(default_factory=dict)  # by a finding's position: where a launch shows it

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.tile, self.result.log, self.result.dropping)

    def forget(self) -> None:
        self.findings.clear()
        self.traps.clear()

    def has(self, kind: str, field: str | None = None) -> bool:
        return any(found.kind == kind and field in (None, found.field) for found in self.findings)

    def add(
        self, kind: str, region: Region, address: int, record: int | None, text: str, picture: str = "", **more: Any
    ) -> None:
        if self.has(kind, region.field):
            return
        worker = source = None
        headline, *rest = text.split("\n")
        if record is not None:
            access = self.result.log[record]
            worker, source = access.worker, self.result.locate(access.site)
            headline += f"   ({source})"
            self.traps[len(self.findings)] = Trap(record, address)
        message = "\n".join([headline, *rest, *picture.splitlines()])
        self.findings.append(
            Finding(kind, region.field, message, region.row, address - region.start, worker, source, **more)
        )

    def add_fault(self, fault: Fault, region: Region | None = None, **more: Any) -> None:
        region = region or (None if fault.address is None else self.tile.region_at(fault.address))
        name, row = (region.field, region.row) if region else (None, None)
        if not any((found.kind, found.field) == (fault.kind, name) for found in self.findings):
            source = self.result.locate(fault.site)
            message = f"{thread_name(fault.worker)} {fault.text}   ({source})"
            if region:
                message = f"{region}: {message}"
            offset = fault.address - region.start if region and fault.address is not None else None
            if fault.cause >= 0:
                self.traps[len(self.findings)] = Trap(cause=fault.cause)
            self.findings.append(Finding(fault.kind, name, message, row, offset, fault.worker, source, **more))

    def add_elements(self, kind: str, name: str, indices: Array, text: str, *, store: bool = True, **more: Any) -> None:
        """A finding about the first of some elements of an output, at its last store or load."""
        region, index = self.footprint.element(name, int(indices[0]))
        address = region.start + index * region.operand.format.size
        record = self.footprint.last_record(address, store=store)
        operand, position = region.operand, [index // region.operand.unit]
        if len(operand.extents) > 1 and not operand.rows:
            position = list(map(int, np.unravel_index(position[0], scope_of(self.tile.call).shape(name))))
        if region.row is not None:
            position.insert(0, region.row)
        lines = name + "".join(f"[{each}]" for each in position) + " " + text
        tells_of_store = kind == "mismatch" and name not in self.result.viewed
        if tells_of_store and record is not None:
            lines += f"\nit was stored by {thread_name(self.result.log[record].worker)}"
        elif tells_of_store:
            lines += "\nit was never stored"
        if len(indices) > 1:
            affected = len({*(indices // operand.unit).tolist()}) if operand.unit > 1 else len(indices)
            total = len(self.tile.call.values[name]) // operand.unit
            lines += "; " if tells_of_store else "\n"
            lines += f"{affected} of {total} elements are affected"
        if tells_of_store and len(indices) > 1:
            last, at = self.footprint.element(name, int(indices[-1]))
            if (later := self.footprint.last_record(last.start + at * operand.format.size, store=True)) is not None:
                more["also_at"] = self.result.locate(self.result.log[later].site)
        if record is None and store:  # no access is at fault, and its neighbour's line varies with the size
            more["cause"] = f"{name} is not stored"
        self.add(kind, region, address, record, lines, **more)

    def located(self, finding: Finding) -> Finding:
        """A finding that no one access has caused gets the line of the access that comes closest."""
        log = self.result.log.columns
        if finding.source or not len(log.site):
            return finding
        regions = self.tile.regions.get(finding.field or "") or []
        own = np.flatnonzero(np.isin(log.region, [each.number for each in regions]) & (log.store == 1))
        record, words = len(log.site) - 1, "the last access was at"
        if len(own) and finding.offset is not None:
            address = regions[finding.row or 0].start + finding.offset
            distances = np.maximum(log.low[own] - address, address + 1 - log.high[own])
            record, words = int(own[np.argmin(distances)]), "its nearest neighbour was stored at"
        elif len(own):
            record, words = int(own[-1]), f"{finding.field} was last stored at"
        source = self.result.locate(self.result.log[record].site)
        return replace(finding, message=f"{finding.message}\n{words} {source}", source=source, cause=finding.block)


def picture(region: Region, outside: Array, legend: str) -> str:
    """The bytes around the first of the offending addresses, as a ruler and a line."""
    first = (int(outside.min()) - region.start - PICTURE_BYTES // 2) // 8 * 8
    if outside.min() >= region.start:
        first = max(first, 0)
    offsets = np.arange(first, first + PICTURE_BYTES)
    marks = np.where((offsets >= 0) & (offsets < region.end - region.start), "=", ".")
    marks[np.isin(offsets + region.start, outside)] = "X"
    ruler = "".join(f"{offset:<8}" for offset in offsets[::8]).rstrip()
    return f"byte  {ruler}\n      {''.join(marks)}   = operand   . padding   X {legend}"
