"""`vertex-test init FILE.cpp`: prints a family for each class."""

from functools import partial
from pathlib import Path

from vertex_tests.fronts.cli.run import loading
from vertex_tests.run.session import Session
from vertex_tests.run.templates import family_file
from vertex_tests.spec.options import Given
from vertex_tests.spec.settings import Files, Settings
from vertices.backends import cpp
from vertices.errors import UsageError


def main(given: Given) -> int:
    files = given.of(Files)
    paths = [Path(name) for name in files.codelets]
    if not paths or not all(path.suffix.lower() in cpp.BACKEND.suffixes and path.is_file() for path in paths):
        raise UsageError("init takes C++ files that exist, as in `vertex-test init codelet.cpp`")
    # The files' static initialisers must run in a child.
    with loading(files.codelets), Session(Settings(), is_isolated=True) as session:
        print(session.ask(partial(family_file, files)), end="")
    return 0
