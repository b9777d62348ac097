"""The device rules that one launch's log and memory are enough to check."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vertex_tests.judge.evidence import Evidence, picture
from vertex_tests.judge.footprint import Footprint, workers_in
from vertex_tests.judge.plan import Suspects
from vertex_tests.numerics import raw_bytes
from vertex_tests.spec import expectation
from vertices.machine.log import Access, Region, thread_name
from vertices.machine.padding import poison
from vertices.model.fields import Scratch
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS, MOST_OVER_READ, WORD_BYTES


class SharedStores(NamedTuple):
    footprint: Footprint
    addresses: Array
    unit: int  # a word's bytes, or 1


class Accesses(NamedTuple):
    """What the accesses of a launch leave for the later checks."""

    suspects: Suspects
    reads_past: dict[str, int]  # for each operand that was read past its end: by how many bytes
    unwritten: dict[str, Array]  # for each pure output, the elements that seem to be
    shared: Sequence[SharedStores] = ()


def check(evidence: Evidence, has_threads: bool) -> Accesses:
    tile, result = evidence.tile, evidence.result
    tolerated = [(record, result.log[record]) for record in _check_accesses(evidence)]
    for fault in result.faults:
        if has_threads or fault.kind != "race":
            evidence.add_fault(fault)
    if result.error:
        return Accesses(Suspects(-bool(result.unset_reads)), _furthest_loads(evidence), {})
    _check_shared_words(evidence, [record for record, access in tolerated if access.store])
    foreign, shared = b"", list[SharedStores]()
    for footprint in evidence.footprint.phases() if has_threads else ():
        shared += check_store_races(evidence, footprint)
        foreign += b"".join(footprint.foreign())
    log, pure = result.log.columns, tile.call.signature.pure_outputs
    loaded = {tile.numbered[number].field for number in set(log.region[log.store == 0].tolist())}
    padded = {access.region.field for _, access in tolerated if not access.store}
    suspects = Suspects(
        unset=-bool(result.unset_reads),
        foreign=foreign,
        outputs=[name for name in tile.extents if name in pure and name in (*loaded, *result.viewed)],
        padded=[name for name in tile.extents if name in (*padded, *result.viewed)],
    )
    return Accesses(suspects, _furthest_loads(evidence), {name: _unwritten(evidence, name) for name in pure}, shared)


def _unwritten(evidence: Evidence, name: str) -> Array:
    format = evidence.tile.call.signature.operands[name].format
    unwritten = evidence.result.outputs[name].view(format.bits) == poison(format)
    if np.count_nonzero(unwritten):
        unwritten &= expectation.meaningful(evidence.tile.call).get(name, True)
        unwritten &= ~evidence.footprint.stored_elements(name)
        if raw_bytes.holds_bytes(format) and raw_bytes.are_padding(np.flatnonzero(unwritten), evidence.result.paddings):
            unwritten[:] = False
    return unwritten


def _check_accesses(evidence: Evidence) -> list[int]:
    """Judge each logged access. Returns the records of the accesses that touch padding within the rules."""
    tile, over_read = evidence.tile, evidence.tile.over_read
    log, tolerated = evidence.result.log.columns, []
    start, end, is_output = tile.bounds.take(log.region, axis=1)
    remarkable = (log.low % log.width != 0) | (log.store > is_output) | (log.low < start) | (log.high > end)
    for record, access in evidence.result.log.where(remarkable):
        _, store, region, width, low, high, _, _ = access
        if low % width:
            _misaligned(evidence, record, access)
        if store and not region.operand.writes:
            _input_written(evidence, record, access)
        if low < region.start or high > region.end:
            is_lenient = tile.device.simulator and tile.extents
            first, last = _limits(region, store, over_read) if is_lenient else (region.start, region.end)
            if low < first or high > last:
                _outside(evidence, record, access, first, last, over_read)
            else:
                tolerated.append(record)
    return tolerated


def _furthest_loads(evidence: Evidence) -> dict[str, int]:
    tile, log, furthest = evidence.tile, evidence.result.log.columns, dict[str, int]()
    beyond = (log.high - tile.bounds[1][log.region]) * (log.store == 0)
    beyond *= beyond <= MOST_OVER_READ  # further than that, a load is wild
    for name, regions in tile.regions.items() if beyond.max(initial=0) else ():
        if regions and (
            most := beyond[(log.region >= regions[0].number) & (log.region <= regions[-1].number)].max(initial=0)
        ):
            furthest[name] = int(most)
    return furthest


def _check_shared_words(evidence: Evidence, stores: list[int]) -> None:
    """The rest of an operand's first or last word may be stored to, but only unchanged."""
    tile = evidence.tile
    for record in stores:
        access = evidence.result.log[record]
        region = access.region
        beyond = [*range(access.low, region.start), *range(region.end, access.high)]
        guard = tile.guards[region.field]
        if changed := [address for address in beyond if tile.memory.bytes[address] != guard[address % len(guard)]]:
            text = (
                f"{region}: {thread_name(access.worker)} changed {_bytes(region, changed[0], changed[-1])}, "
                f"in a word that it shares with a neighbour; {_extent(region)}"
            )
            evidence.add("overrun", region, changed[0], record, text, picture(region, np.array(changed), "changed"))


def check_memory(evidence: Evidence) -> None:
    """For stores that were not logged: nothing but the outputs may have changed."""
    tile = evidence.tile
    if evidence.has("overrun") or evidence.has("input-written"):
        return
    changed = tile.strays(evidence.result.outputs)
    while len(changed):
        region = tile.region_at(int(changed[0]))
        inside = region.start <= changed[0] < region.end
        run = changed[changed < (region.end if inside else changed[0] + 48)]
        what = f"{region}: {_bytes(region, run[0], run[-1])} changed"
        if inside:
            evidence.add("input-written", region, int(run[0]), None, f"{what}, and {region.field} is an input")
        else:
            text = f"{what}; {_extent(region)}"
            evidence.add("overrun", region, int(run[0]), None, text, picture(region, run, "changed"))
            return  # an overrun may go on into its neighbours, which are not at fault
        changed = changed[len(run) :]


def check_store_races(evidence: Evidence, footprint: Footprint) -> Iterator[SharedStores]:
    """Gives those that are harmless if the workers store the same values."""
    tile = evidence.tile
    unit = WORD_BYTES if tile.device.simulator else 1
    for name, (low, high) in tile.output_extents():
        units = footprint.shared(low, high, unit)
        if isinstance(tile.call.signature.operands[name], Scratch):
            units = units[footprint.loaded[units[:, None] + np.arange(unit)].any(axis=1)]
        if len(units) and (updated := footprint.are_updated(units, unit)).any():
            store_race(evidence, SharedStores(footprint, units, unit), int(units[updated][0]))
        elif len(units):
            yield SharedStores(footprint, units, unit)


def check_parts_of_words(evidence: Evidence) -> None:
    """For workers in lock step. Taking turns does not help here: such a store loads its word a turn earlier."""
    footprint = evidence.footprint
    for _, (low, high) in evidence.tile.output_extents():
        words = footprint.shared(low, high, WORD_BYTES)
        storers = footprint.stored[words[:, None] + np.arange(WORD_BYTES)]
        if len(divided := words[(storers != storers[:, :1]).any(axis=1)]):
            store_race(evidence, SharedStores(footprint, divided, WORD_BYTES), int(divided[0]))


def _limits(region: Region, store: bool, over_read: int) -> tuple[int, int]:
    """How far outside its operand an access may go on a simulator."""
    first, last = region.start - region.start % WORD_BYTES, region.end + -region.end % WORD_BYTES
    if store:
        return (first, last) if region.end > region.start else (region.start, region.end)
    return first - first % (2 * WORD_BYTES), max(last, region.end + over_read)


def _outside(evidence: Evidence, record: int, access: Access, first: int, last: int, over_read: int) -> None:
    region = access.region
    kind, verb = ("overrun", "stored") if access.store else ("over-read", "loaded")
    if evidence.has(kind, region.field):
        return
    before, cure = access.low < first, None
    if before:
        starts = access.addresses(access.low, min(first, access.low + 4096))
        low, high = access.low, int(starts.max()) + access.width
    else:
        starts = access.addresses(last, last + 2**20) if access.high - last < 2**20 else np.array([])
        starts = starts if len(starts) else np.array([access.high - access.width])
        low, high = int(starts.min()), access.high
    touched = (np.sort(starts)[:64, None] + np.arange(access.width)).ravel()
    touched = touched[(touched < region.start) | (touched >= region.end)]
    text = f"{region}: {thread_name(access.worker)} {verb} {_bytes(region, low, high - 1)}; {_extent(region)}"
    if not access.store and not before and evidence.tile.device.simulator:
        allowing = "its family" if 0 < over_read == evidence.tile.call.signature.over_read else "--over-read"
        text += f", and {allowing} allows {over_read} more"
        cure = ("over_read", needed) if (needed := _furthest_loads(evidence).get(region.field)) else None
    evidence.add(kind, region, int(touched[0]), record, text, picture(region, touched, f"{verb} outside"), cure=cure)


def _misaligned(evidence: Evidence, record: int, access: Access) -> None:
    region = access.region
    text = (
        f"{region}: {thread_name(access.worker)} {'stored' if access.store else 'loaded'} {access.width} bytes at once "
        f"at byte {access.low - region.start}; "
        f"the address {BASE_ADDRESS + access.low:#x} is not a multiple of {access.width}"
    )
    evidence.add("misaligned", region, access.low, record, text)


def _input_written(evidence: Evidence, record: int, access: Access) -> None:
    region = access.region
    if not evidence.has("input-written", region.field) and len(inside := access.addresses(region.start, region.end)):
        where = _bytes(region, inside.min(), inside.max() + access.width - 1)
        text = f"{region}: {thread_name(access.worker)} stored {where}, and {region.field} is an input"
        evidence.add("input-written", region, int(inside.min()), record, text)


def store_race(evidence: Evidence, shared: SharedStores, address: int, why: str = "") -> None:
    (footprint, _, unit), region = shared, evidence.tile.region_at(address)
    workers = workers_in(np.bitwise_or.reduce(footprint.stored[address : address + unit]))
    records = [footprint.last_record(byte, store=True) for byte in range(address, address + unit)]
    record = max(record for record in records if record is not None)
    what = f"byte {address - region.start}" if unit == 1 else f"the word at byte {address - region.start}"
    text = f"{region}: workers {', '.join(map(str, workers[:-1]))} and {workers[-1]} store to {what}{why}"
    if unit > 1 and evidence.result.log[record].width < unit:
        text += "\na store narrower than 32 bits rewrites its whole word"
    evidence.add("race", region, address, record, text)


def _bytes(region: Region, first: int, last: int) -> str:
    first, last = first - region.start, last - region.start
    return f"byte {first}" if first == last else f"bytes {first} to {last}"


def _extent(region: Region) -> str:
    return f"the {'operand' if region.row is None else 'row'} has {region.end - region.start} bytes"
