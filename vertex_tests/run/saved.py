"""Saved cases: a trial's actual inputs, addresses and worker order in a file. See `docs/reference/saved-cases.md`."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vertex_tests.options.groups import Settings
from vertex_tests.results import files
from vertex_tests.results.blocks import Block
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.trial import Trial, poisoned
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.machine.devices import device_named
from vertices.machine.placement import PADDING_AFTER, PADDING_BEFORE, Placement
from vertices.model.call import Scope, Size, check_size
from vertices.model.hardware import MEMORY_ELEMENT_BYTES, OVER_READ, TILE_BYTES
from vertices.model.signature import Signature

FORMAT, VERSION = "vertex-tests saved case", 1
SUFFIX = ".vertex.json"


def save(failures: Iterable[Block], directory: str) -> list[Path]:
    paths = []
    files.clear_drafts(Path(directory), f"*{SUFFIX}")
    for failure in failures:
        if not (snapshot := failure.outcome.snapshot):  # an operation's result is wrong, and none of its calls
            continue
        document: dict[str, Any] = {"format": FORMAT, "version": VERSION, **vars(snapshot)}
        document["fields"] = {name: data.hex() for name, data in snapshot.fields.items()}
        if snapshot.lengths is None:
            del document["lengths"]
        document["findings"] = [str(finding) for finding in failure.outcome.findings]
        document["crc32"] = _checksum(document)
        kinds = sorted({finding.kind for finding in failure.outcome.findings})
        stem = "-".join([*re.findall(r"\w+", document["vertex"]), *kinds, f"{document['crc32']:08x}"])
        paths.append(files.make_directory(directory) / f"{stem}{SUFFIX}")
        with files.replacing(paths[-1]) as file:
            file.write(
                "{\n"
                + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
                + "\n}\n"
            )
    return paths


def is_inferred(path: Path) -> bool:
    return '"lengths":' in files.read_text(path)


@dataclass(frozen=True)
class SavedCase:
    path: Path
    trial: Trial
    settings: Mapping[str, Any]  # those of the failing run that this run's options leave open

    @staticmethod
    def load(path: Path, variants: Mapping[str, Variant], given: Iterable[str] = ()) -> "SavedCase":
        try:
            document = json.loads(files.read_text(path))
            if document["format"] != FORMAT:
                raise ValueError("it is not a saved case")
            if document["version"] > VERSION:
                raise UsageError(
                    f"{path} has format version {document['version']}, and this release reads up to {VERSION}; "
                    "upgrade vertex-tests"
                )
            if document["crc32"] != _checksum(document):
                raise ValueError("its checksum does not match")
            if document["vertex"] not in variants:
                raise UsageError(
                    f"{path} is a case of {' '.join(str(document['vertex']).split())}; "
                    "name the file that declares that family with --family (in pytest, --vertex-family), "
                    "or give its class with --codelets"
                )
            settings = {
                name: value for name, value in _settings(document["settings"], path).items() if name not in given
            }
            return SavedCase(path, _trial(variants[document["vertex"]], document, path), settings)
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, IndexError, OverflowError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"{path} is damaged: {cause}") from None

    @property
    def vertex(self) -> str:
        return self.trial.variant.name

    @property
    def description(self) -> str:
        return self.path.name

    @property
    def weight(self) -> int:
        return sum(self.trial.call.size)

    def replay(self) -> list[str]:
        return ["replay", "--saved", str(self.path)]


@run_case.register
def _run(case: SavedCase, bench: Bench) -> Outcome:
    with bench.adjusted(**case.settings):
        trial = _suited(case.trial, bench)
        return bench.check(trial)[0]


def _settings(stored: Mapping[str, Any], path: Path) -> dict[str, Any]:
    if strangers := stored.keys() - Settings().saved().keys():
        raise ValueError(f"it has the setting {min(strangers)!r}")
    try:
        checked = Settings.checked(**stored)
        device_named(checked.device_type)
    except UsageError as error:
        raise UsageError(f"{path} is damaged: {error}") from None
    if checked.over_read == OVER_READ:  # which a file has whether it was given or not
        checked = replace(checked, over_read=None)
    return {name: getattr(checked, name) for name in stored}


def _trial(variant: Variant, document: Mapping[str, Any], path: Path) -> Trial:
    signature = variant.signature
    numbers = [
        *document["size"],
        *document["worker_order"],
        *(at for each in document["addresses"].values() for at in each),
        *(length for each in document.get("lengths", {}).values() for length in each),
    ]
    if not all(type(number) is int and 0 <= number < 2**31 for number in numbers):
        raise ValueError("a size, a worker or an address is not a whole number from 0 up")

    def stored(name: str) -> Any:
        return np.frombuffer(bytes.fromhex(document["fields"][name]), signature.fields[name].format.dtype)

    try:
        if document["fields"].keys() != signature.fields.keys():
            raise UsageError(f"its fields are {', '.join(document['fields'])}")
        # A case may have been saved when a dimension after the first was still a plain value.
        told = {dimension: int(stored(name)[0]) for name, dimension in signature.counts.items()}
        size = (
            *document["size"],
            *(told.get(name, 0) for name in list(signature.dims)[len(document["size"]) :] if not signature.has_rows),
        )
        if signs := signature.has_rows and sum(name.endswith("_negative") for name in signature.dims):
            size = _with_signs(size, signs, signature, document)
        check_size(signature, size)
        lengths = {}
        if not signature.declares_lengths:
            lengths = {name: tuple(rows) for name, rows in document.get("lengths", {}).items()}
        call = poisoned(Scope(signature, size, lambda name, _: stored(name), lengths).call())
    except UsageError as error:
        raise UsageError(f"{path} does not fit the declaration of {variant.name}: {error}") from None
    if sorted(document["worker_order"]) != list(range(signature.workers)):
        raise UsageError(f"{path} does not fit {variant.name}, which has {signature.workers} workers")
    addresses = {name: tuple(map(int, document["addresses"][name])) for name in signature.operands}
    trial = Trial(variant, call, addresses, tuple(document["worker_order"]))
    if not _is_padded(trial, PADDING_AFTER):
        raise ValueError("its operands overlap or lie outside the tile")
    return trial


def _with_signs(size: Size, signs: int, signature: Signature, document: Mapping[str, Any]) -> Size:
    """A case of ragged rows may have been saved when none of its fields could be negative."""
    tables = [rows for name, rows in document.get("lengths", {}).items() if signature.operands[name].rows]
    if any(len(signature.beside_rows) + len(rows) == len(size) for rows in tables):
        return size
    first = len(signature.beside_rows) - signs
    return (*size[:first], *[0] * signs, *size[first:])


def _suited(trial: Trial, bench: Bench) -> Trial:
    """At its own addresses, or as far above them as it must be. Where neither suits the kernel, placed afresh."""
    call, demands = trial.call, bench.inventory.demands_of(trial.variant)
    for lift in range(0, TILE_BYTES, 2 * MEMORY_ELEMENT_BYTES):  # which keeps alignments and elements' boundaries
        addresses = {name: tuple(start + lift for start in starts) for name, starts in trial.addresses.items()}
        if demands.are_met_by(call.signature, call.lengths, addresses):
            lifted = replace(trial, addresses=addresses)
            if _is_padded(lifted, max(PADDING_AFTER, bench.settings.padding, call.signature.over_read)):
                return lifted
    return bench.stage(trial.variant, call, Placement(), trial.order)


def _is_padded(trial: Trial, after: int) -> bool:
    spans = sorted(
        (start - PADDING_BEFORE, start + length * operand.format.size + after)
        for name, operand in trial.call.signature.operands.items()
        for start, length in zip(trial.addresses[name], trial.call.lengths[name], strict=True)
    )
    return all(one[1] <= other[0] for one, other in pairwise([(0, 0), *spans, (TILE_BYTES, 0)]))


def _checksum(document: Mapping[str, Any]) -> int:
    content = {key: value for key, value in document.items() if key not in ("crc32", "findings")}
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
