"""Finds the host's C++ compiler, runs it, and explains its failures."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from vertices.errors import MachineError, UsageError

ERRORS_SHOWN = 8
OUR_SOURCES = Path(__file__).parent.parent

_ENTERING = re.compile(r'^# \d+ "((?:[^"\\]|\\.)*)" 1( 3)?', re.MULTILINE)
_OF_THE_DEVICE = re.compile(
    r"(?:__builtin_(?:ipu|colossus)\w+|\b(?:CSR|TAMP|TSLIC|TEXCH)_\w+)' (?:was not declared|must be available)"
    r"|undeclared identifier '(?:__builtin_(?:ipu|colossus)|CSR_|TAMP_|TSLIC_|TEXCH_)|(?:member of|namespace) 'ipu'"
    r"|[ '](?:ipu_?\w*|ap_int|poplar/\w+|arch/\w+)(?:\.\w+)?(?:: No such file|' file not found)|register name"
)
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
    diagnostics = ""

    @property
    def undefined(self) -> list[str]:
        """The symbols that the linker did not find."""
        return list(dict.fromkeys(_UNDEFINED.findall(self.diagnostics)))

    @property
    def lacking(self) -> str | None:
        """The first error that names something which the device's tools may have, and we do not."""
        errors = (line for line in self.diagnostics.splitlines() if "error" in line)
        return next((line for line in errors if _OF_THE_DEVICE.search(line)), None)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    scratch: Path | None = field(default=None, compare=False)  # for its temporary files, which a kill would leave

    @staticmethod
    def find() -> "Compiler":
        chosen = shlex.split(os.environ.get("CXX", ""))
        for command in [chosen] if chosen else [["g++"], ["clang++"]]:
            if program := shutil.which(command[0]):
                return Compiler((program, *command[1:]))
        missing = f"$CXX is {chosen[0]}, which was not found" if chosen else "no C++ compiler was found"
        raise MachineError(f"{missing}; install g++ 12 or clang++ 14, or later, or set CXX to the compiler's path")

    @property
    def identity(self) -> str:
        """Changes when the compiler does, and costs no run of it."""
        status = Path(self.command[0]).stat()
        return f"{self.command} {status.st_size} {status.st_mtime_ns}"

    @cached_property
    def is_clang(self) -> bool:
        return "__clang__" in self.macros

    @cached_property
    def language(self) -> list[str]:
        """The flags that every file is read with."""
        flags = ["-std=c++17", "-w", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-ffp-contract=off"]
        if not self.is_clang:
            return [*flags, "-fpermissive", "-fno-pretty-templates", "-flax-vector-conversions"]
        native_half = ["-Xclang", "-fnative-half-type", "-Xclang", "-fallow-half-arguments-and-returns"]
        return [*flags, "-Wno-c++11-narrowing", *([] if "__FLT16_MAX__" in self.macros else native_half)]

    @cached_property
    def for_codelets(self) -> list[str]:
        """A half rounds at each step, a vector needs at most 8 bytes of alignment, and a pointer casts to 32 bits."""
        version = re.search(rf"{'__clang_major__' if self.is_clang else '__GNUC__'} (\d+)", self.macros)
        flags = []
        if version and int(version[1]) >= (16 if self.is_clang else 13):
            flags.append("-fexcess-precision=16")
        if self.is_clang:
            flags += ["-fmax-type-align=8", "-fms-extensions"]
        elif "__x86_64__" in self.macros:
            flags.append("-Wa,-muse-unaligned-vector-move")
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
            refusal.diagnostics = os.fsdecode(result.stderr)
            raise refusal
        if warnings is not None:
            warnings += result.stderr.decode(errors="replace").splitlines()
        return os.fsdecode(result.stdout)

    @property
    def macros(self) -> str:
        return _predefined(self, self.identity)


@cache
def _predefined(compiler: Compiler, identity: str) -> str:
    failure = f"the C++ compiler {compiler.command[0]} does not work"
    return compiler.run("-dM", "-E", "-x", "c++", os.devnull, failure=failure)


def files_read(preprocessed: str) -> dict[str, bool]:
    """The files that the preprocessor says it included, each with whether it is a system header."""
    files = {unescaped(name): bool(is_system) for name, is_system in _ENTERING.findall(preprocessed)}
    return {file: is_system for file, is_system in files.items() if not file.startswith("<")}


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
        advice = "\nIntrinsics and assembly run only on a simulator, and only those in the manual. "
        advice += "Put them under `#ifdef __IPU__`."
    elif re.search(r"No such file|file not found", shown):
        advice = "\nName the directory of a missing header with -I."
    return f"{failure}:\n{shown}{advice}".removesuffix(":\n")
