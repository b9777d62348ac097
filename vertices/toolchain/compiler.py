"""Finds the host's C++ compiler, runs it, and explains its failures."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from vertices.errors import UsageError

ERRORS_SHOWN = 8
OUR_SOURCES = Path(__file__).parent.parent

_ENTERING = re.compile(r'^# \d+ "((?:[^"\\]|\\.)*)" 1( 3)?', re.MULTILINE)
_INTRINSIC = re.compile(r"__builtin_(?:ipu|colossus)\w+|\bipu::\w+|(?:member of|namespace) .ipu.|CSR_\w+")
_ASSEMBLY = re.compile(r"Assembler messages|unknown register name|invalid instruction|in .asm.|inline asm")


class CompileError(UsageError):
    diagnostics = ""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]

    @staticmethod
    def find() -> "Compiler":
        chosen = shlex.split(os.environ.get("CXX", ""))
        for command in [chosen] if chosen else [["g++"], ["clang++"]]:
            if program := shutil.which(command[0]):
                return Compiler((program, *command[1:]))
        missing = f"$CXX is {chosen[0]}, which was not found" if chosen else "no C++ compiler was found"
        raise UsageError(f"{missing}; install g++ 12 or clang++ 14, or later, or set CXX to the compiler's path")

    @property
    def identity(self) -> str:
        """Changes when the compiler does, and costs no run of it."""
        status = Path(self.command[0]).stat()
        return f"{self.command} {status.st_size} {status.st_mtime_ns}"

    @cached_property
    def is_clang(self) -> bool:
        return "__clang__" in self._macros

    @cached_property
    def language(self) -> list[str]:
        """The flags that every file is read with."""
        flags = ["-std=c++17", "-w", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-ffp-contract=off"]
        if not self.is_clang:
            return [*flags, "-fpermissive", "-fno-pretty-templates", "-flax-vector-conversions"]
        native_half = ["-Xclang", "-fnative-half-type", "-Xclang", "-fallow-half-arguments-and-returns"]
        return [*flags, "-Wno-c++11-narrowing", *([] if "__FLT16_MAX__" in self._macros else native_half)]

    def run(self, *arguments: str | Path, failure: str) -> str:
        try:
            result = subprocess.run(
                [*self.command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**os.environ, "LC_ALL": "C"},
            )
        except OSError as error:
            raise UsageError(f"cannot run the C++ compiler {self.command[0]}: {error.strerror}") from None
        if result.returncode:
            refusal = CompileError(_explained(failure, result.stderr.decode(errors="replace")))
            refusal.diagnostics = os.fsdecode(result.stderr)
            raise refusal
        return os.fsdecode(result.stdout)

    @property
    def _macros(self) -> str:
        return _predefined(self, self.identity)


@cache
def _predefined(compiler: Compiler, identity: str) -> str:
    failure = f"the C++ compiler {compiler.command[0]} does not work"
    return compiler.run("-dM", "-E", "-x", "c++", os.devnull, failure=failure)


def files_read(preprocessed: str) -> dict[str, bool]:
    """The files that the preprocessor says it included, each with whether it is a system header."""
    files = {unescaped(name): bool(is_system) for name, is_system in _ENTERING.findall(preprocessed)}
    return {file: is_system for file, is_system in files.items() if not file.startswith("<")}


def unescaped(name: str) -> str:
    """A file's name, from a line marker."""
    return os.fsdecode(os.fsencode(name).decode("unicode_escape").encode("latin-1"))


def _explained(failure: str, diagnostics: str) -> str:
    if undefined := re.findall(
        r"undefined (?:reference to [`']|(?:hidden )?symbol: )(.+?)'?$", diagnostics, re.MULTILINE
    ):
        names = ", ".join(list(dict.fromkeys(undefined))[:ERRORS_SHOWN])
        return f"{failure}: undefined symbol {names}; add the file that defines it to --codelets"
    errors = [line for line in diagnostics.splitlines() if re.search(r"\b[Ee]rror\b|multiple definition", line)]
    shown = "\n".join(f"  {line[:400]}" for line in (errors or diagnostics.splitlines())[:ERRORS_SHOWN])
    advice = ""
    if _INTRINSIC.search("\n".join(errors)) or _ASSEMBLY.search(diagnostics):
        advice = (
            "\nIPU-only intrinsics and assembly cannot run on a host. Put them under `#ifdef __IPU__`, with plain "
            "C++ in the `#else` branch, and do not pass -D__IPU__."
        )
    elif re.search(r"No such file|file not found", shown):
        advice = "\nName the directory of a missing header with -I."
    return f"{failure}:\n{shown}{advice}".removesuffix(":\n")
