"""`vertex-test init FILE.cpp`: prints the family that is inferred for each class."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from vertex_tests.discover.families import loading
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Files, Settings
from vertex_tests.run.session import Session
from vertex_tests.spec.request import Request
from vertex_tests.twins.writing.printing import family_file
from vertices.backends import cpp
from vertices.errors import UsageError
from vertices.text import some_of


def main(given: Options) -> int:
    files = given.of(Files)
    paths = [Path(name) for name in files.codelets]
    if not (any(path.suffix.lower() in cpp.BACKEND.suffixes for path in paths) and all(map(Path.is_file, paths))):
        raise UsageError("init takes C++ files that exist, and their assembly, as in `vertex-test init codelet.cpp`")
    with loading(files.codelets), Session(Settings(**asdict(files), infer=True)) as session:
        classes = list(dict.fromkeys(session.inventory.with_class))
        request = Request(given, session.settings, session.inventory)
        chosen = list(filter(request.is_named, classes))
        if classes and not chosen:
            raise UsageError(f"nothing is selected; the classes: {some_of(classes, 4)}")
        print(session.ask(partial(family_file, chosen)), end="")
    return 0
