"""Writes a family for each class of some C++ files, from its fields."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vertex_tests.run.bench import Bench
from vertex_tests.spec.settings import Files, Settings
from vertices.backends.cpp.loading import classes_of
from vertices.backends.cpp.reflection import ClassInfo, format_named, type_name
from vertices.backends.protocol import Wanted
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.machine.devices import device_named
from vertices.model import names
from vertices.model.formats import SPELLINGS
from vertices.text import command_line

_A_COUNT = re.compile(r"^n$|^num|size|count|len|elem", re.IGNORECASE)
_KINDS = {b"Input": "In", b"Output": "Out", b"InOut": "InOut"}


def family_file(files: Files, bench: Bench) -> str:
    paths = [Path(name) for name in files.codelets]
    wanted = Wanted({}, device_named("Sim2"), bench.watch, (), files.include_dir, files.define, files.undefine)
    classes = {names.canonical(type_name(info.name)): info for info in classes_of(paths, wanted)}
    if not classes:
        raise UsageError("the files complete no vertex class; instantiate a template with `template class Name<...>;`")
    groups: dict[tuple[str, int, str], list[list[str]]] = {}
    for name, info in classes.items():
        if name not in built_in():
            siblings = {other: classes[other] for other in classes if names.split(other)[0] == names.split(name)[0]}
            key = (names.split(name)[0], info.workers, "".join(_fields(info, name, siblings)))
            groups.setdefault(key, []).append(names.split(name)[1])
    families = [_family(index, *key, combinations) for index, (key, combinations) in enumerate(groups.items())]
    used = sorted({"Family", *re.findall(r"\b(Count|In|InOut|Out|Value)\(", "".join(families))})
    flags = Settings(include_dir=files.include_dir, define=files.define, undefine=files.undefine).flags()
    spelled = [name if (name := os.path.relpath(path))[0] not in "-@" else f"./{name}" for path in paths]
    lines = ["# Run this with: " + command_line(["vertex-test", "THIS_FILE.py", *flags, "--codelets", *spelled])]
    lines += [f"# {name} is built in, and needs no family." for name in classes if name in built_in()]
    lines += ["import numpy as np\n"] * ("np.dtype" in "".join(families))
    return "\n".join([*lines, f"from vertex_tests import {', '.join(used)}", "".join(families)])


def _parameters(arguments: Sequence[str]) -> list[str]:
    return [
        ("T" if each in SPELLINGS else "P") + str(index + 1) * (len(arguments) > 1)
        for index, each in enumerate(arguments)
    ]


def _family(index: int, vertex: str, workers: int, fields: str, combinations: list[list[str]]) -> str:
    parameters = _parameters(combinations[0])
    choices = f"{parameters[0]}={json.dumps([each[0] for each in combinations])}" if len(parameters) == 1 else ""
    choices = f"combinations={json.dumps(combinations)}" if len(parameters) > 1 else choices
    lines = [json.dumps(names.spell(vertex, parameters)), choices, f"workers={workers}" * (workers > 1)]
    return (
        f"\nfamily{index + 1 if index else ''} = Family(\n"
        + "".join(f"    {line},\n" for line in lines if line)
        + f"    fields={{\n{fields}    }},\n"
        + '    formula=...,  # values are not checked until you give one, or reference="portable"\n)\n'
    )


def _fields(info: ClassInfo, name: str, siblings: dict[str, ClassInfo]) -> Iterator[str]:
    fields = [field for field in info.fields[: info.field_count] if field.shape]
    whole = [each for each in fields if each.shape == b"value" and (format := _format(each)) and not format.is_float]
    counts = [each for each in whole if _A_COUNT.search(each.name.decode())] or [
        each for each in whole if _format(each).size > 1
    ]
    for field in fields:
        member, type_ = field.name.decode(), _type(field, name, siblings)
        if field.shape == b"value":
            if not _format(field):
                continue
            if counts and field.name == counts[0].name:
                declared, comment = f"Count({type_})", "guessed: this is the size n"
            elif any(field.name == each.name for each in whole) and _format(field).name != "bool":
                declared, comment = f"Value({type_}, values=[1])", "guessed: give its values, or make it a dimension"
            else:
                declared, comment = f"Value({type_})", ""
        else:
            shape = {b"scalar": ", scalar=True", b"rows": ", rows=True"}.get(field.shape, "")
            declared = f"{_KINDS[field.direction]}({type_}{shape})"
            comment = {b"scalar": "", b"rows": "guessed: its rows have the case's lengths"}.get(
                field.shape, "guessed: its length is n"
            )
        yield f'        "{member}": {declared},' + f"  # {comment}" * bool(comment) + "\n"


def _format(field: Any) -> Any:
    return format_named(type_name(field.element))


def _type(field: Any, name: str, siblings: dict[str, ClassInfo]) -> str:
    """The template parameter that it follows in every instantiation, or else its own type."""
    if not _format(field):
        return f'np.dtype([("bytes", "u1", {field.element_size})])'
    own = {
        other: str(_format(each))
        for other, info in siblings.items()
        for each in info.fields[: info.field_count]
        if each.name == field.name and each.shape
    }
    for index, parameter in enumerate(_parameters(names.split(name)[1])):
        if all(names.split(other)[1][index] == format for other, format in own.items()):
            return f'"{parameter}"'
    return f'"{_format(field)}"'
