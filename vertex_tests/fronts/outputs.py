"""Refuses a report that cannot be written, or that would take the place of something which the run needs."""

import os
from pathlib import Path

from vertex_tests.options.declaration import Options, flag_of
from vertex_tests.results import files
from vertex_tests.run.saved import SUFFIX
from vertices.errors import UsageError
from vertices.toolchain.reading import Reading

_OUTPUTS = ("json", "coverage", "plot", "html", "save_baseline")
_SOURCES = (".s", ".inc", ".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".toml", SUFFIX)


def check(given: Options, reading: Reading | None = None) -> None:
    """The record grows, so ask again before writing."""
    others = [value for name, value in given.values.items() if name not in _OUTPUTS]
    words = [word for value in others for word in (value if isinstance(value, list) else [value])]
    named = [word for word in words if isinstance(word, str) and os.path.isabs(word)]
    taken = {
        os.path.realpath(file): "which this run reads" for file in (*named, *(reading.own_files if reading else ()))
    }
    for name in _OUTPUTS:
        if path := given.values.get(name):
            files.check_writable(path)
            real, is_file = os.path.realpath(path), Path(path).is_file()
            is_renewed = name == "save_baseline" and path == given.values.get("baseline")
            why = (not is_renewed and taken.get(real)) or (
                "which is a source or a saved case" * (is_file and real.lower().endswith(_SOURCES))
            )
            if why and (is_file or not os.path.exists(path)):
                raise UsageError(f"{flag_of(name)} would overwrite {path}, {why}")
            taken[real] = f"which {flag_of(name)} writes"
