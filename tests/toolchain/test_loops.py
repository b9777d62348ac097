"""Our own native code: its format, its warnings, its behaviour under UBSan, and the layouts that Python shares."""

import ctypes
import os
import pkgutil
import re
import subprocess
import sys
from enum import IntEnum
from importlib import import_module
from pathlib import Path

import pytest

import vertex_tests
import vertices
from vertex_tests.judge.shortcuts import accesses
from vertices.backends.cpp import called_assembly, reflection, runtime
from vertices.isa import encoding, image, native
from vertices.machine import arena, comparisons, launch, log
from vertices.toolchain.compiler import OUR_SOURCES, Compiler
from vertices.toolchain.loops import half_conversion_flags

ROOT = OUR_SOURCES.parent
SOURCES = [
    path
    for package in (vertices, vertex_tests)
    for path in Path(package.__file__).parent.rglob("*")
    if path.suffix in (".cpp", ".hpp", ".h", "") and path.is_file()
]
INCLUDES = [f"-I{OUR_SOURCES / folder}" for folder in ("", "isa/include", "backends/cpp/include")]

# By the file that declares them. A list of names stands for a row of eight-byte members.
SHARED = {
    "vertices/isa/interpreter.cpp": {
        "tile::Log": arena.NativeLog,
        "tile::Launch": arena.NativeLaunch,
        "tile::Record": [name.replace("accesses", "count") for name in log.Columns._fields],
        "tile::Span": launch.Spans._fields,
        "tile::Compared": comparisons.NativeCompared,
        "tile::Comparisons": comparisons.NativeComparisons,
        "isa::Launch": native.AssemblyLaunch,
        "isa::Event": native.NativeEvent,
        "isa::Step": native.TracedStep,
        "isa::Op": encoding.Op,
        "isa::Issue": encoding.Issue,
        "isa::Cause": native.Cause,
        "isa::Byte": image.Byte,
    },
    "vertices/backends/cpp/native/runtime.cpp": {
        "runtime::Launch": runtime.CppLaunch,
        "runtime::Ending": runtime.Ending,
        "runtime::Request": called_assembly._Request,
        "isa::Promise": called_assembly._Promise,
        "vertex_tests::Operand": called_assembly._Operand,
        "vertex_tests::Field": reflection._FieldInfo,
        "vertex_tests::Class": reflection.ClassInfo,
        "poplar::Input<float>": ["pointer_", "count_", "metadata_"],
    },
    "vertex_tests/judge/shortcuts/accesses.cpp": {
        "accesses::Launch": accesses.LoggedLaunch,
        "accesses::Operand": accesses.OperandRules,
        "accesses::Rerun": accesses.Rerun,
        "accesses::Region": ["start", "end", "operand"],
    },
    "vertex_tests/run/sweeps/sums.cpp": {"Cell": ["value", "low", "high"]},
}
RENAMED = {"UNSET": "isUnset"}


def assertions(name, mirror):
    def spelled(member):
        return RENAMED.get(member) or re.sub(r"_(\w)", lambda found: found[1].upper(), member.lower())

    if isinstance(mirror, type) and issubclass(mirror, IntEnum):
        return [f"{name}::{spelled(each.name)} == {each.value}" for each in mirror]
    if not isinstance(mirror, type):
        mirror = type(name, (ctypes.Structure,), {"_fields_": [(each, ctypes.c_long) for each in mirror]})
    members = {spelled(member): getattr(mirror, member) for member, _ in mirror._fields_}
    return [
        f"sizeof({name}) == {ctypes.sizeof(mirror)}",
        *(f"__builtin_offsetof({name}, {member}) == {field.offset}" for member, field in members.items()),
        *(f"sizeof({name}::{member}) == {field.size}" for member, field in members.items()),
    ]


def complaints(file, mirrors):
    checks = [f"static_assert({each});" for name, mirror in mirrors.items() for each in assertions(name, mirror)]
    command = [*Compiler.find().command, *Compiler.find().language, *INCLUDES, "-fsyntax-only", "-xc++", "-"]
    text = "\n".join([f'#include "{ROOT / file}"', *checks])
    return subprocess.run([*command, "-Wno-invalid-offsetof"], input=text, capture_output=True, text=True).stderr


@pytest.mark.parametrize("file", SHARED)
def test_python_and_cpp_agree_on_a_layout(file):
    assert complaints(file, SHARED[file]) == ""


def test_two_members_that_have_changed_places_are_noticed():
    assert "static" in complaints("vertex_tests/run/sweeps/sums.cpp", {"Cell": ["value", "high", "low"]})


def test_no_structure_is_left_out():
    packages = (vertices, vertex_tests)
    names = [
        each.name for package in packages for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    values = [value for name in names if "__main__" not in name for value in vars(import_module(name)).values()]
    structures = {each for each in values if isinstance(each, type) and issubclass(each, ctypes.Structure)}
    assert not [each for each in structures if not any(each in mirrors.values() for mirrors in SHARED.values())]


def test_the_format(needs):
    command = [needs("clang-format-19"), "--dry-run", "--Werror", *SOURCES]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""


@pytest.mark.long
def test_the_examples_run_with_warnings_as_errors_and_under_ubsan(examples):
    flags = "-O1 -Wall -Wextra -Werror -fsanitize=undefined -fsanitize-undefined-trap-on-error"
    for line in (
        "--codelets scaled_add.S",
        "--codelets scaled_add.cpp",
        "matvec.py --codelets matvec.S matvec.cpp",
        "squared_loss.py --codelets squared_loss.cpp",
        "sweep --codelets scaled_add.S --fraction 0.001",
    ):
        command = [sys.executable, "-m", "vertex_tests", *line.split()]
        environment = {**os.environ, "VERTEX_TESTS_NATIVE_FLAGS": flags}
        ran = subprocess.run(command, cwd=examples, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("path", [path for path in SOURCES if path.suffix == ".cpp"], ids=lambda path: path.name)
@pytest.mark.parametrize("compiler", ["g++", "clang++"], indirect=True)
def test_no_warning(path, compiler):
    """Also of the files that a run does without if they do not build."""
    language = [flag for flag in Compiler.find().language if flag not in ("-w", "-fpermissive")]
    Compiler.find().run(
        *language,
        *half_conversion_flags(),
        *INCLUDES,
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsyntax-only",
        path,
        failure=path.name,
    )
