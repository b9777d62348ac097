"""Assembles what compiled C++ asks for as it runs: its inline assembly, and the functions of .S files."""

import ctypes
import json
import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from vertices.assembler.assembly import assemble_lines
from vertices.assembler.bundling import OPTIMISING
from vertices.assembler.expressions import Address
from vertices.assembler.linked import Linked
from vertices.assembler.linker import lacking_among, refuse_newer
from vertices.assembler.places import Line, Place
from vertices.assembler.preprocessor import without_comments
from vertices.assembler.unit import Unit
from vertices.backends.cpp.rewriting.inline import Statement
from vertices.backends.cpp.runtime import CppLaunch, Ending
from vertices.errors import Lacking, Unrunnable, UsageError, of_our_own
from vertices.isa import native
from vertices.isa.execution import Execution
from vertices.isa.registers import ALIASES, FIRST_A, name_of
from vertices.machine.arena import NativeLog
from vertices.machine.devices import Device
from vertices.machine.launch import LaunchRequest
from vertices.machine.log import thread_name
from vertices.machine.tile import Tile
from vertices.model.hardware import BASE_ADDRESS, WORKERS

_REFERENCE = re.compile(r"%(?:\[(\w+)\]|[a-z]?([0-9]{1,9})|([%={|}]))")
_NAMED_REGISTER = re.compile(r"\$?\b([ma])([0-9]{1,9})(?::([0-9]{1,9}))?")
_FREE = {"m": range(11), "a": range(FIRST_A, FIRST_A + 8)}
_numbers = count(1)


class _Operand(ctypes.Structure):
    _fields_ = (
        ("words", ctypes.c_int32 * 2),
        ("file", ctypes.c_char),
        ("count", ctypes.c_uint8),
        ("is_read", ctypes.c_bool),
        ("is_written", ctypes.c_bool),
        ("is_constant", ctypes.c_bool),
    )


class _Promise(ctypes.Structure):
    _fields_ = (
        ("is_function", ctypes.c_bool),
        *((name, ctypes.c_uint32) for name in ("results", "shared", "inputs", "operands", "clobbers")),
    )


class _Request(ctypes.Structure):
    """As in `instructions.hpp`."""

    _fields_ = (
        *(("text", ctypes.c_char_p), ("operands", ctypes.POINTER(_Operand)), ("count", ctypes.c_long)),
        *(("entry", ctypes.c_long), ("scope", ctypes.c_long), ("registers", ctypes.c_uint8 * 32)),
        ("promise", _Promise),
        ("may_be_moved", ctypes.c_bool),
    )


def lines_of(statement: Statement, text: str | None = None) -> list[Line]:
    pieces = without_comments(statement["text"] if text is None else text, "\n").split("\n")
    return [Line(piece, Place(statement["file"], line)) for piece, line in zip(pieces, statement["lines"], strict=True)]


def starts_workers(statements: Sequence[Statement]) -> bool:
    return any(re.search(r"\brun(all)?\s+[%$]", each["text"]) for each in statements)


class CalledAssembly:
    def __init__(
        self, linked: Linked, outside_functions: Unit, device: Device, most_bundles: int, external: int | None
    ) -> None:
        self._device, self._most_bundles, self._external = device, most_bundles, external
        self.linked, self._number = linked, next(_numbers)
        self._services = native.library().isa_services()
        self._scopes = [outside_functions]  # for each, a unit that ends with its macros and constants
        self._entries: dict[tuple[int, str, int, str], tuple[int, int]] = {}
        self.doubts: dict[str, None] = {}
        self._callback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.POINTER(_Request))(self._answer)
        self._refusal: UsageError | None = None

    def serve(self, launch: CppLaunch, run: Execution) -> None:
        self._run, self._refusal = run, None
        launch.isa, launch.image = self._services, self._number
        launch.assemble = ctypes.cast(self._callback, ctypes.c_void_p).value

    def execution(self, tile: Tile, request: LaunchRequest, log: NativeLog) -> Execution:
        """For a vertex that starts in C++."""
        run = Execution(self.linked.image, tile, request, self.linked.image.below(), self._most_bundles, log)
        order = bytes([*request.order, *range(len(request.order), WORKERS)])
        run.launch.external, run.launch.order, run.launch.worker_count = self._external, order, WORKERS
        native.library().isa_begin(ctypes.byref(run.launch))
        return run

    def error(self, status: int) -> BaseException | None:
        """Why a launch did not finish, if the cause lies in assembly."""
        if self._refusal or status != Ending.IN_ASSEMBLY:
            return self._refusal
        last = self._run.last_event(native.Cause.EXTERNAL_FAILED)
        if last.cause == native.Cause.WRONG_CONTEXT and (site := self.linked.image.sites.get(last.site)):
            return Unrunnable(f"{site.source}: {thread_name(last.thread)} has no `{site.text}`")
        return self._run.error()

    def _answer(self, pointer: Any) -> bool:
        request, top = pointer.contents, self.linked.top
        try:
            if request.count < 0:
                request.entry = self._link(request.text.decode())
            else:
                self._place(request, json.loads(request.text))
        except UsageError as error:
            self._refusal = error if isinstance(error, Unrunnable) else Unrunnable(str(error))
        except Exception as error:  # ctypes would print it, and let the kernel go on
            self._refusal = of_our_own(error)
        self._run.catch_up(top)
        return not self._refusal

    def _link(self, entry: str | Address) -> int:
        bundles = self.linked.program.reachable([entry])
        if lacking := lacking_among(bundles):
            raise Lacking(f"{lacking.place}: `{lacking.text}` cannot be emulated")
        refuse_newer(bundles, self._device)
        return self.linked.add(entry)

    def _place(self, request: Any, statement: Statement) -> None:
        place, operands = Place(statement["file"], statement["lines"][0]), request.operands[: request.count]
        registers = _allocated(statement, operands, place, str(self._scopes[request.scope].macros))
        request.registers[: len(registers)] = registers
        request.promise, request.may_be_moved = _promise(statement, operands, registers), statement["may_be_moved"]
        text = _filled(statement, operands, registers, place) if statement["is_extended"] else statement["text"]
        key = (request.scope, place.file, place.line, text)
        if key not in self._entries:
            lines = [Line(OPTIMISING, place), *lines_of(statement, text), Line(f".text; bri {BASE_ADDRESS - 4}", place)]
            unit = assemble_lines(lines, self._scopes[request.scope])
            self._doubt_writes(unit, request.promise.inputs)
            self._entries[key] = self._link(Address(unit.sections[".text"], 0)), self._scope_after(unit)
        request.entry, request.scope = self._entries[key]

    def _scope_after(self, unit: Unit) -> int:
        for number, scope in enumerate(self._scopes):
            if (scope.macros, scope.constants) == (unit.macros, unit.constants):
                return number
        self._scopes.append(unit)
        return len(self._scopes) - 1

    def _doubt_writes(self, unit: Unit, inputs: int) -> None:
        for bundle in unit.sections[".text"].bundles.values():
            for each in bundle.instructions:
                if any(inputs >> number & 1 for number in each.written):
                    what = "an input operand, which is no output and no clobber"
                    self.doubts[f"whether it does harm that {each.place} changes {what}"] = None


def _promise(statement: Statement, operands: Sequence[Any], registers: Sequence[int]) -> _Promise:
    every = results = shared = tied = 0
    values = statement["values"]
    inputs = [value for (_, constraint), value in zip(statement["operands"], values, strict=True) if constraint == "r"]
    for (_, constraint), value, operand, first in zip(statement["operands"], values, operands, registers, strict=True):
        mask = 0 if operand.file == b"i" else (1 << operand.count) - 1 << first
        every |= mask
        if operand.is_written:
            results |= mask
        if constraint.startswith("=") and "&" not in constraint:
            shared |= mask
        if constraint.isdigit() and value not in inputs:  # one value needs only one register
            tied |= mask
    clobbers = sum(1 << number for number in _registers_in(" ".join(statement["clobbers"])))
    return _Promise(False, results, shared & ~tied, every & ~results, every, clobbers)


def _registers_in(text: str) -> set[int]:
    text = re.sub(r"\$(\w+)", lambda name: ALIASES.get(name[1], name[1]), text)
    return {
        FIRST_A + number if file == "a" else number
        for file, first, last in _NAMED_REGISTER.findall(re.sub(r"%\[\w+\]", "", text))
        for number in range(int(first), min(int(last or first), 15) + 1)
    }


def _allocated(statement: Statement, operands: Sequence[Any], place: Place, macros: str) -> list[int]:
    """A register of its own for each operand, which no text names. Pairs go first, while there are whole ones."""
    clobbered = _registers_in(" ".join(statement["clobbers"]))
    taken, named, registers = set(clobbered), _registers_in(f"{statement['text']} {macros}"), [0] * len(operands)
    constraints = [constraint.lstrip("=+&") for _, constraint in statement["operands"]]
    if len(operands) > 30:
        raise place.refuse("inline assembly takes at most 30 operands")
    for index in sorted(range(len(operands)), key=lambda index: (constraints[index].isdigit(), -operands[index].count)):
        constraint, size = constraints[index], operands[index].count
        if re.fullmatch(r"[0-9]{1,2}", constraint) and int(constraint) < len(operands):
            registers[index] = registers[int(constraint)]
        elif "r" in constraint:
            free = _FREE[operands[index].file.decode()]
            starts = [
                first for first in free[: len(free) - size + 1 : size] if taken.isdisjoint(range(first, first + size))
            ]
            if not starts:
                raise place.refuse("this inline assembly needs more registers than a worker has")
            registers[index] = first = min(starts, key=lambda first: not named.isdisjoint(range(first, first + size)))
            taken.update(range(first, first + size))
        elif constraint not in ("i", "n"):
            raise Lacking(f'{place}: the constraint "{constraint}" cannot be emulated')
    return registers


def _filled(statement: Statement, operands: Sequence[Any], registers: Sequence[int], place: Place) -> str:
    names = [name for name, _ in statement["operands"]]

    def spelled(found: re.Match[str]) -> str:
        if found[3]:
            return found[3].replace("=", "0")
        index = int(found[2]) if found[2] else names.index(found[1]) if found[1] in names else len(names)
        if index >= len(names):
            raise place.refuse(f"{found[0]} is no operand of this inline assembly")
        if operands[index].file == b"i":
            return str(operands[index].words[0])
        name = name_of(registers[index])
        return f"{name}:{registers[index] % FIRST_A + 1}" if operands[index].count == 2 else name

    return _REFERENCE.sub(spelled, without_comments(statement["text"], "\n"))
