"""`vertex-test init FILE.cpp`: prints a family for each class."""

from pathlib import Path

from vertex_tests.run.session import Session
from vertex_tests.run.templates import Template
from vertex_tests.spec.options import Given
from vertex_tests.spec.settings import Files, Settings
from vertices.backends import cpp
from vertices.errors import UsageError


def main(given: Given) -> int:
    files = given.of(Files)
    paths = [Path(name) for name in files.codelets]
    if not paths or not all(path.suffix.lower() in cpp.BACKEND.suffixes and path.is_file() for path in paths):
        raise UsageError("init takes C++ files that exist, as in `vertex-test init codelet.cpp`")
    with Session(Settings(), is_isolated=True) as session:
        outcome = session.outcome_of(Template(files))
    if outcome.findings:
        raise UsageError(f"the files do not load: {outcome.findings[0].message}")
    print(outcome.printed, end="")
    return 0
