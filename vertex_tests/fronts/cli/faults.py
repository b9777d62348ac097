"""`vertex-test faults`: which of the catalogue's faults each procedure catches, measured now."""

import json

from vertex_tests.discover import registry
from vertex_tests.fronts.commands import Tabling
from vertex_tests.options.declaration import Options
from vertex_tests.poplibs.procedure import found_by_the_original
from vertex_tests.results import files, outputs
from vertex_tests.run.faults import found_here
from vertex_tests.spec.faults import FaultyKernel


def catalogue(only: str | None = None) -> list[FaultyKernel]:
    return list({fault.name: fault for family in registry.built_in(only) for fault in family.faults}.values())


def main(given: Options) -> int:
    outputs.check(given)
    faults, rows = catalogue(given.only), []
    width = max(len(fault.name) for fault in faults)
    print(f"{'fault':<{width}}  {'kind':<13}  PopLibs  here    what is wrong")
    for fault in faults:
        theirs, ours = bool(found_by_the_original(fault)), bool(found_here(fault))
        otherwise = "missed" if fault.original_cases else "no test"
        columns = f"{'caught' if theirs else otherwise:<7}  {'caught' if ours else 'MISSED'}"
        print(f"{fault.name:<{width}}  {fault.kind:<13}  {columns}  {fault.summary}", flush=True)
        rows.append(
            {"name": fault.name, "vertex": fault.variant.name, "kind": fault.kind, "poplibs": theirs, "caught": ours}
        )
    caught, by_poplibs = (sum(row["caught"] is True for row in rows), sum(row["poplibs"] is True for row in rows))
    print(f"\nOf {len(rows)} faults, vertex-tests catches {caught} and PopLibs' procedure catches {by_poplibs}.")
    if path := given.of(Tabling).json:
        with files.replacing(path) as file:
            json.dump({"schema": outputs.SCHEMA, "faults": rows}, file, indent=1)
    return int(caught < len(rows))
