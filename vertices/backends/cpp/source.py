"""A file after preprocessing: its text, and the files that went into it."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from vertices.toolchain.compiler import OUR_SOURCES, files_read

HEADERS = Path(__file__).parent / "include"

_SUPERVISOR_TARGET = re.compile(r'\b(?:__)?target(?:__)?\s*\(\s*"(?:supervisor|worker)"\s*\)')


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    files: list[str]  # the user's own, headers included
    system_headers: list[str]

    @staticmethod
    def of(path: Path, preprocessed: str) -> "Source":
        read = {os.fspath(path): False, **files_read(preprocessed)}
        own = [file for file, is_system in read.items() if not (is_system or file.startswith(str(OUR_SOURCES)))]
        system = [file for file, is_system in read.items() if is_system]
        return Source(path, _SUPERVISOR_TARGET.sub("", preprocessed), own, system)

    def without_our_types(self, names: Collection[str]) -> "Source":
        """For a file that declares vector types of its own."""
        text = self.text
        for name in names:
            text = re.sub(rf"^typedef [\w ]+ {name}\b(?: __attribute__.*)?;$", "", text, count=1, flags=re.MULTILINE)
        return replace(self, text=text)


def our_types_in(diagnostics: str) -> set[str]:
    """The types of `ipudef.h` that the compiler points to as earlier declarations."""
    lines = (HEADERS / "ipudef.h").read_text().splitlines()
    numbers = re.findall(rf"^{re.escape(str(HEADERS))}/ipudef\.h:(\d+):\d+: note:", diagnostics, re.MULTILINE)
    declared = (re.match(r"typedef [\w ]+? (\w+)(?: __attribute__.*)?;", lines[int(number) - 1]) for number in numbers)
    return {match[1] for match in declared if match}


def ipu_branches(files: Collection[str]) -> list[str]:
    """Where the files test `__IPU__`."""
    return [
        f"{Path(file).name}:{number}"
        for file in files
        for number, line in enumerate(Path(file).read_bytes().splitlines(), 1)
        if re.match(rb"\s*#\s*(el)?if.*\b__IPU__\b", line)
    ]
