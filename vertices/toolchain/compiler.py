"""Finds the host's C++ compiler, runs it, and explains its failures."""

import hashlib
import os
import re
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from vertices.errors import MachineError, UsageError
from vertices.toolchain import host

ERRORS_SHOWN = 8
OUR_SOURCES = Path(__file__).parent.parent
_HALF_CONVERSIONS_AS_CALLS = Path(__file__).with_name("aarch64.s")

_ENTERING = re.compile(r'#(?<![^\n]#) \d+ "([^"\\]*+(?:\\.[^"\\]*+)*+)" 1( 3)?')
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|(?:hidden )?symbol: )(.+?)'?$", re.MULTILINE)
_INTRINSIC = re.compile(
    r"__builtin_(?:ipu|colossus)|Assembler messages|register name|invalid instruction|in .asm.|inline asm"
)


_OF_THE_MACHINE = re.compile(
    rb"^(?![ \d]*\|)[^\"\n]*?(No space left on device|File too large|Disk quota exceeded"
    rb"|(?:File size|CPU time) limit exceeded"
    rb"|out of memory|memory exhausted|Cannot allocate memory|failed to map segment|Too many open files"
    rb"|Resource temporarily unavailable|Killed signal)",
    re.IGNORECASE | re.MULTILINE,
)  # not in a line that quotes the source


_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"f": b"\f", b"v": b"\v"}


class CompileError(UsageError):
    diagnostics = output = ""

    @property
    def undefined(self) -> list[str]:
        """The symbols that the linker did not find."""
        return list(dict.fromkeys(_UNDEFINED.findall(self.diagnostics)))


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    scratch: Path | None = field(default=None, compare=False)  # for its temporary files, which a kill would leave

    @staticmethod
    def find() -> "Compiler":
        host.check_processor()
        chosen = shlex.split(os.environ.get("CXX", ""))
        for command in [chosen] if chosen else [["g++"], ["clang++"]]:
            if program := shutil.which(command[0]):
                return Compiler((program, *command[1:]))
        missing = f"$CXX is {chosen[0]}, which was not found" if chosen else "no C++ compiler was found"
        raise MachineError(f"{missing}; install g++ 12 or clang++ 14, or later, or set CXX to the compiler's path")

    @property
    def identity(self) -> str:
        """Changes when the compiler does, even behind a wrapper such as ccache."""
        return f"{self.command} {_described(self).digest}"

    @cached_property
    def is_clang(self) -> bool:
        return "__clang__" in self.macros

    @cached_property
    def is_for_aarch64(self) -> bool:
        return "__aarch64__" in self.macros

    @cached_property
    def language(self) -> list[str]:
        """The flags that every file is read with."""
        flags = ["-std=c++17", "-w", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-ffp-contract=off"]
        if self.is_for_aarch64:  # a return address must be plain, because it is read from its frame
            flags += ["-fsigned-char", "-mbranch-protection=none"]
        if not self.is_clang:
            return [*flags, "-fpermissive", "-fno-pretty-templates"]
        native_half = ["-Xclang", "-fnative-half-type", "-Xclang", "-fallow-half-arguments-and-returns"]
        return [*flags, "-Wno-c++11-narrowing", *([] if "__FLT16_MAX__" in self.macros else native_half)]

    @cached_property
    def for_codelets(self) -> list[str]:
        """A half rounds at each step, a vector needs at most 8 bytes of alignment, and a pointer casts to 32 bits."""
        version = re.search(rf"{'__clang_major__' if self.is_clang else '__GNUC__'} (\d+)", self.macros)
        flags = []
        always_rounds = self.is_clang and self.is_for_aarch64  # and refuses the flag
        if version and int(version[1]) >= (16 if self.is_clang else 13) and not always_rounds:
            flags.append("-fexcess-precision=16")
        if self.is_clang:
            flags += ["-fmax-type-align=8", "-fms-extensions"]
        elif "__x86_64__" in self.macros:
            flags.append("-Wa,-muse-unaligned-vector-move")
        if self.is_for_aarch64:  # later processors would compute in half, with no conversion to intercept
            flags += ["-march=armv8-a", "-Xassembler", str(_HALF_CONVERSIONS_AS_CALLS)]
            if self.is_clang:
                flags.append("-fno-integrated-as")
        return flags

    def run(self, *arguments: str | Path, failure: str, warnings: list[str] | None = None) -> str:
        """Returns its output, and adds to `warnings` what else it says."""
        try:
            result = subprocess.run(
                [*self.command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**os.environ, "LC_ALL": "C", **({"TMPDIR": str(self.scratch)} if self.scratch else {})},
            )
        except OSError as error:
            raise MachineError(f"cannot run the C++ compiler {self.command[0]}: {error.strerror}") from None
        trouble = _OF_THE_MACHINE.search(result.stderr) if result.returncode else None
        if trouble or result.returncode < 0:
            cause = os.fsdecode(trouble[1]) if trouble else signal.strsignal(-result.returncode)
            raise MachineError(f"the C++ compiler could not finish on this machine: {cause}; see `ulimit -a` and `df`")
        if result.returncode:
            refusal = CompileError(_explained(failure, result.stderr.decode(errors="replace")))
            refusal.diagnostics, refusal.output = os.fsdecode(result.stderr), os.fsdecode(result.stdout)
            raise refusal
        if warnings is not None:
            warnings += result.stderr.decode(errors="replace").splitlines()
        return os.fsdecode(result.stdout)

    @property
    def macros(self) -> str:
        return _described(self).macros

    @property
    def system_folders(self) -> list[str]:
        return _described(self).folders

    @staticmethod
    def look_again() -> None:
        """For a process that outlives a run."""
        _described.cache_clear()


class _Description(NamedTuple):
    macros: str
    folders: list[str]  # in which it looks for the system's headers
    digest: str  # of those, and of the programs that it runs with their flags


@cache
def _described(compiler: Compiler) -> _Description:
    said, failure = list[str](), f"the C++ compiler {compiler.command[0]} does not work"
    try:
        macros = compiler.run("-v", "-dM", "-E", "-x", "c++", os.devnull, failure=failure, warnings=said)
    except CompileError as error:
        raise MachineError(str(error)) from None
    words = [word.strip('"') for line in said for word in line.split() if os.getcwd() != word.partition("=")[2]]
    programs = [os.stat(each) for each in (compiler.command[0], *words) if each[:1] == "/" and os.path.isfile(each)]
    facts = (
        macros,
        [each for each in words if each != os.getcwd()],
        [(each.st_size, each.st_mtime_ns) for each in programs],
    )
    folders = [line.strip() for line in said if line.startswith(" /") and os.path.isdir(line.strip())]
    return _Description(macros, folders, hashlib.sha256(ascii(facts).encode()).hexdigest())


def files_read(preprocessed: str) -> dict[str, bool]:
    """The files that the preprocessor says it included, each with whether it is a system header."""
    files = {unescaped(name): bool(is_system) for name, is_system in _ENTERING.findall(preprocessed)}
    return {file: is_system for file, is_system in files.items() if not file.startswith("<")}


@lru_cache(maxsize=4096)
def unescaped(text: str) -> str:
    """The content of a C string, such as a file's name in a line marker."""

    def byte(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, other = escape.groups()
        if other:
            return _ESCAPES.get(other, other)
        return bytes([(int(octal, 8) if octal else int(hexadecimal[-2:], 16)) % 256])

    return os.fsdecode(re.sub(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))", byte, os.fsencode(text)))


def _explained(failure: str, diagnostics: str) -> str:
    if undefined := _UNDEFINED.findall(diagnostics):
        names = ", ".join(list(dict.fromkeys(undefined))[:ERRORS_SHOWN])
        return f"{failure}: undefined symbol {names}; add the file that defines it to --codelets"
    errors = [line for line in diagnostics.splitlines() if re.search(r"\b[Ee]rror\b|multiple definition", line)]
    shown = "\n".join(f"  {line[:400]}" for line in (errors or diagnostics.splitlines())[:ERRORS_SHOWN])
    advice = ""
    if _INTRINSIC.search("\n".join(errors)):
        advice = "\nIntrinsics and assembly run only on a simulator, and only those in the manual."
    elif re.search(r"No such file|file not found", shown):
        advice = "\nName the directory of a missing header with -I."
    return f"{failure}:\n{shown}{advice}".removesuffix(":\n")
