"""Prints the figures of docs/reference/performance.md, and others. Name sections to run only those."""

import sys

import cases
import commands
import release

SECTIONS = {
    "case": cases.one_case,
    "check": cases.one_check,
    "load": cases.one_call,
    "peers": cases.peers,
    "sweep": cases.sweep,
    "scaling": cases.scaling,
    "assembly": cases.assembly,
    "matrix-unit": cases.matrix_unit,
    "optimiser": cases.optimiser,
    "library": commands.library,
    "release": release.side_by_side,
    "runs": commands.runs,
    "operations": commands.operations,
    "cpp": commands.cpp,
    "watch": commands.watch,
    "start-up": commands.start_up,
    "parallel": commands.parallel,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {name}", flush=True)
        SECTIONS[name]()
