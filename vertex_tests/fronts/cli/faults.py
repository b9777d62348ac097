"""`vertex-test faults`: which of the catalogue's faults each procedure catches, measured now."""

import json
from argparse import Namespace
from importlib import import_module

from vertex_tests.fronts.commands import FAMILIES
from vertex_tests.poplibs.procedure import Fault
from vertex_tests.report import files
from vertex_tests.report.report import SCHEMA


def catalogue(only: str | None = None) -> list[Fault]:
    """Each family's folder has a `faults.py`."""
    folders = [command.module.rpartition(".")[0] for name, command in FAMILIES.items() if only in (None, name)]
    return [fault for folder in dict.fromkeys(folders) for fault in import_module(f"{folder}.faults").CATALOGUE.faults]


def main(options: Namespace) -> int:
    if options.json:
        files.check_writable(options.json)
    faults, rows = catalogue(options.only), []
    width = max(len(fault.name) for fault in faults)
    print(f"{'fault':<{width}}  {'kind':<13}  PopLibs  here    what is wrong")
    for fault in faults:
        theirs, ours = bool(fault.found_by_the_original()), bool(fault.found_here())
        columns = f"{'caught' if theirs else 'missed':<7}  {'caught' if ours else 'MISSED'}"
        print(f"{fault.name:<{width}}  {fault.kind:<13}  {columns}  {fault.summary}", flush=True)
        rows.append(
            {"name": fault.name, "vertex": fault.variant.name, "kind": fault.kind, "poplibs": theirs, "caught": ours}
        )
    caught, by_poplibs = (sum(row["caught"] is True for row in rows), sum(row["poplibs"] is True for row in rows))
    print(f"\nOf {len(rows)} faults, vertex-tests catches {caught} and PopLibs' procedure catches {by_poplibs}.")
    if options.json:
        with files.replacing(options.json) as file:
            json.dump({"schema": SCHEMA, "faults": rows}, file, indent=1)
    return int(caught < len(rows))
