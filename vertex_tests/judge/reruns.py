"""Carries out the plan of reruns, and says what a changed result depends on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from vertex_tests.judge import plan
from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.footprint import workers_in
from vertex_tests.judge.launcher import Launcher
from vertex_tests.judge.plan import Suspects
from vertex_tests.judge.sanitizer import SharedStores, store_race
from vertex_tests.numerics.comparison import differ
from vertex_tests.numerics.raw_bytes import mean_nothing
from vertex_tests.spec import expectation
from vertex_tests.spec.findings import Finding
from vertices.machine.launch import Fault, LaunchRequest, Result, Spans
from vertices.machine.log import Region
from vertices.machine.padding import bits_of, poison
from vertices.model.formats import Array, Format
from vertices.model.hardware import WORKERS
from vertices.text import TurnedOff

Change = tuple[str, Array]  # an output, and the indices of its elements that came out differently


class Reruns:
    def __init__(
        self, launcher: Launcher, order: Sequence[int], evidence: Evidence, unwritten: dict[str, Array]
    ) -> None:
        self._launcher, self._evidence = launcher, evidence
        self._order = [*order, *range(len(order), WORKERS)] if launcher.kernel.traits.supervises else order
        self._tile, self._first = evidence.tile, evidence.result
        self.unwritten = unwritten  # the elements of pure outputs that seem so. A rerun may show that they are not.
        self.is_spoilt = False  # by something unset, from which whatever else went wrong may follow
        self.unchecked: tuple[str, ...] = ()
        self._harmless_orders: set[tuple[int, ...]] = set()  # or already reported

    def check(self, suspects: Suspects) -> None:
        for cause, step in plan.steps(suspects) if any(suspects) else ():
            if not self.is_spoilt:
                _CHECKS[cause](self, step)

    def check_shared(self, shared: SharedStores) -> None:
        tile, (footprint, addresses, _) = self._tile, shared
        stored, name = footprint.stored[addresses], tile.region_at(int(addresses[0])).field
        for order in plan.orders_ending_with(workers_in(np.bitwise_or.reduce(stored)), self._order):
            if (key := tuple(order)) in self._harmless_orders:
                continue
            self._harmless_orders.add(key)
            rerun = self._launcher.launch(LaunchRequest(order, False, one_by_one=True, supervisor_leads=True))
            changed = np.flatnonzero(rerun.outputs[name].view(np.uint8) != self._first.outputs[name].view(np.uint8))
            if rerun.error or len(changed) or self.changed_output(rerun):
                places = np.concatenate([np.arange(row.start, row.end) for row in tile.regions[name]])
                differing = addresses[np.isin(addresses, places[changed] // shared.unit * shared.unit)]
                why = ", and their values differ" if len(differing) else ""
                return store_race(self._evidence, shared, int([*differing, addresses[0]][0]), why)

    def check_order(self) -> None:
        """For a mismatch that nothing else explains: state kept outside the tile may be to blame."""
        for round_ in range(plan.REFILLS):
            request = LaunchRequest(plan.order(self._order, round_), False, one_by_one=True)
            if change := self._changed(self._launcher.launch(request)):
                self._evidence.add_elements("race", *change, "depends on the order in which the workers run")
                return

    def check_exceptions(self) -> None:
        """An honest ∞ − ∞ is invalid too, so compare with runs whose padding is a quiet NaN, and a number."""
        tile, first = self._tile, self._first
        formats = {name: tile.call.signature.operands[name].format for name in tile.extents}
        floats = [name for name in formats if formats[name].is_float and name in (*self._padding_loads, *first.viewed)]

        def traps_less(names: Sequence[str], harmless: Callable[[Format], int]) -> bool:
            images = {name: tile.image(name, harmless(formats[name])) for name in names}
            rerun = self._launcher.launch(LaunchRequest(self._order, False), images)
            return not rerun.error and rerun.invalid_operations < first.invalid_operations

        suspects = [[name] for name in floats]
        if len(floats) > 1:
            suspects.append(floats)
        for names in suspects:
            if any(map(partial(traps_less, names), (poison, lambda format: bits_of(1, format)))):
                region, record = self._padding_load(names[0])
                load = None if record is None else first.locate(first.log[record].site)
                if fault := first.first_invalid:  # the back end saw the very lane
                    text = "computed on its padding, which holds signalling NaNs; that traps on the device"
                    return self._evidence.add_fault(fault._replace(text=text, address=region.end), region, cause=load)
                text = f"{region}: arithmetic on the padding, which holds signalling NaNs, traps on the device"
                return self._evidence.add("fp-exception", region, region.end, record, text)

    def _rerun(self, step: Suspects, round_: int) -> Result:
        tile, images = self._tile, {}
        signature, order, hidden = tile.call.signature, self._order, step.foreign
        for name in (*step.outputs, *step.padded):
            format = signature.operands[name].format
            pattern = plan.refill(format, round_)
            held = (
                np.full(len(tile.call.values[name]), pattern, format.bits).tobytes() if name in step.outputs else None
            )
            images[name] = tile.image(name, pattern if name in step.padded else None, held)
        if is_supervised := bool(hidden) and self._launcher.kernel.traits.supervises:
            order, hidden = plan.order(order, round_), b""  # nothing can be hidden between its workers' turns
        request = LaunchRequest(
            order, False, step.rubbish(round_), bool(step.foreign), hidden, plan.covers(signature, round_)
        )
        return self._launcher.launch(request._replace(supervisor_leads=is_supervised and round_ == 2), images)

    def _change_by(self, step: Suspects) -> Change | None:
        for round_ in step.rounds:
            if change := self._changed(self._rerun(step, round_)):
                return change
        return None

    def _check_unset(self, step: Suspects) -> None:
        """Rubbish that reaches only unused lanes is no fault, and real code has some."""

        def what_changes(varied: Suspects, round_: int) -> str | None:
            rerun = self._rerun(varied, round_)
            return "an address or a branch" if rerun.path != self._first.path else self.changed_output(rerun)

        for round_ in step.rounds:
            if change := what_changes(step, round_):
                reads = self._first.unset_reads
                alone = ((read, what_changes(Suspects(1 << read.bit), round_)) for read in reads)
                read, change = next((each for each in alone if each[1]), (reads[0], change))
                text = f"read {read.what} before anything set it, and {change} depends on that"
                self._evidence.forget()
                self._evidence.add_fault(Fault("uninitialised", text, read.site, read.worker, cause=read.cause))
                self.is_spoilt = True
                return

    def _check_foreign(self, step: Suspects) -> None:
        if self._evidence.has("race") or not (change := self._change_by(step)):
            return
        if self._launcher.kernel.traits.supervises:
            return self._evidence.add_elements("race", *change, "depends on the order in which the workers run")
        footprint = self._evidence.footprint
        foreign = np.concatenate([Spans.of(step.foreign).of_worker(worker)[0] for worker in self._order])
        region, index = footprint.element(change[0], int(change[1][0]))
        affected = region.start + index * region.operand.format.size
        its_readers = foreign[(footprint.loaded[foreign] & footprint.stored[affected]) != 0]
        candidates = np.sort(its_readers if len(its_readers) else foreign)
        address = int(candidates[np.argmin(abs(candidates - affected))])
        readers = footprint.loaded[address] & ~footprint.stored[address]
        reader = workers_in(readers & footprint.stored[affected] or readers)[0]
        region = self._tile.region_at(address)
        text = (
            f"{region}: worker {reader} loads byte {address - region.start}, which worker "
            f"{workers_in(footprint.stored[address])[0]} stores, and {self._element(change)} depends on such a load"
        )
        self._evidence.add("race", region, address, footprint.last_record(address, store=False, worker=reader), text)

    def _check_outputs(self, step: Suspects) -> None:
        for name in step.outputs:
            format = self._tile.call.signature.operands[name].format
            for round_ in step.rounds:
                if not (rerun := self._rerun(Suspects(outputs=[name]), round_)).error:
                    self.unwritten[name] &= rerun.outputs[name].view(format.bits) == plan.refill(format, round_)
                if change := self._changed(rerun):
                    text = f"depends on what {name} held before it was stored"
                    hint = f"if the host sets {name} first, declare it InOut"
                    self._evidence.add_elements("uninitialised", *change, text, store=change[0] != name, hint=hint)
                    break

    def _check_padded(self, step: Suspects) -> None:
        evidence = self._evidence
        if evidence.has("over-read") or not self._change_by(step):
            return
        for name in step.padded:
            if change := self._change_by(Suspects(padded=[name])):
                region, record = self._padding_load(name)
                text = f"{name}: {self._element(change)} depends on the padding around {name}"
                evidence.add("over-read", region, region.end, record, text)
        if not evidence.has("over-read"):  # only the paddings together make a difference
            region = self._tile.regions[step.padded[0]][0]
            evidence.add("over-read", region, region.end, None, "the result depends on the operands' padding")

    def _check_together(self, step: Suspects) -> None:
        if self._evidence.findings or not (change := self._change_by(step)):
            return
        causes = {
            f"the padding around {', '.join(step.padded)}": step.padded,
            "what other workers store": step.foreign,
            f"what {', '.join(step.outputs)} held before it was stored": step.outputs,
            f"{', '.join(read.what for read in self._first.unset_reads)}, which nothing had set": step.unset,
        }
        text = f"{self._element(change)} depends on these at once: " + "; ".join(filter(causes.get, causes))
        if step.padded:
            region, record = self._padding_load(step.padded[0])
            self._evidence.add("over-read", region, region.end, record, text)
        else:
            self._evidence.findings.append(Finding("uninitialised", change[0], text))

    def changed_output(self, rerun: Result) -> str | None:
        return next((name for name, _ in self._differences(rerun, {})), None)

    def _changed(self, rerun: Result) -> Change | None:
        outputs = self._first.outputs.items()
        change = (
            next(((name, np.arange(len(each))) for name, each in outputs if len(each)), None) if rerun.error else None
        )
        change = change or next(self._differences(rerun, self.unwritten), None)
        return change if change and self._is_repeatable else None

    def _differences(self, rerun: Result, ignoring: Mapping[str, Array]) -> Iterator[Change]:
        for name, first in self._first.outputs.items():
            if first.tobytes() != rerun.outputs[name].tobytes():
                format = self._tile.call.signature.operands[name].format
                different = differ(first, rerun.outputs[name], format)
                different &= self._masks.get(name, True)
                if name in ignoring:
                    different &= ~ignoring[name]
                indices = np.flatnonzero(different)
                call, paddings = self._tile.call, self._first.paddings
                if len(indices) and not mean_nothing(indices, first, rerun.outputs[name], name, call, paddings):
                    yield name, indices

    @cached_property
    def _is_repeatable(self) -> bool:
        again = self._launcher.launch(LaunchRequest(self._order, False))
        if again.error or self.changed_output(again):
            why = "dependence on padding, unstored outputs and other workers: results differ from run to run"
            self.unchecked = (TurnedOff(why),)
        return not self.unchecked

    @cached_property
    def _masks(self) -> Mapping[str, Array]:
        return expectation.meaningful(self._tile.call)

    @cached_property
    def _padding_loads(self) -> dict[str, int]:
        """By operand, the first record."""
        log = self._first.log.columns
        start, end, _ = self._tile.bounds[:, log.region]
        loads = self._first.log.where((log.store == 0) & ((log.low < start) | (log.high > end)))
        return {access.region.field: record for record, access in reversed(list(loads))}

    def _padding_load(self, name: str) -> tuple[Region, int | None]:
        record = self._padding_loads.get(name)
        return self._tile.regions[name][0] if record is None else self._first.log[record].region, record

    def _element(self, change: Change) -> str:
        region, index = self._evidence.footprint.element(change[0], int(change[1][0]))
        return f"{change[0]}[{index}]" if region.row is None else f"{change[0]}[{region.row}][{index}]"


_CHECKS = {
    "unset": Reruns._check_unset,
    "foreign": Reruns._check_foreign,
    "outputs": Reruns._check_outputs,
    "padded": Reruns._check_padded,
    "together": Reruns._check_together,
}
