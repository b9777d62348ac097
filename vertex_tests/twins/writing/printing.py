"""The text of a family file. A template's variants share one family as far as their fields allow."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from vertex_tests.generate.points import spelled
from vertex_tests.options.groups import Settings
from vertex_tests.twins.referees.referee import Workshop
from vertex_tests.twins.writing.fitting import Declaration, Formula, declaration_of
from vertices.errors import UsageError
from vertices.model import names
from vertices.model.formats import SPELLINGS
from vertices.model.signature import Signature
from vertices.text import command_line, printable

Member = tuple[Signature, Declaration]


def family_file(chosen: Sequence[str], bench: Workshop) -> str:
    settings, inventory = bench.settings, bench.inventory
    if not inventory.with_class:
        raise UsageError("the files complete no vertex class; instantiate a template with `template class Name<...>;`")
    paths = [name if (name := os.path.relpath(path))[0] not in "-@" else f"./{name}" for path in settings.codelets]
    flags = Settings(include_dir=settings.include_dir, define=settings.define, undefine=settings.undefine).flags()
    lines = ["# Run this with: " + command_line(["vertex-test", "THIS_FILE.py", *flags, "--codelets", *paths])]
    groups: dict[str, list[Member]] = {}
    for name in chosen:
        if name not in bench.codelets.classes:
            why = (
                bench.kernels[name].traits.refusal
                if name in inventory.without_family
                else "it is built in, and needs none"
            )
            lines.append(printable(f"# {name} gets no family: {' '.join(str(why).split())}"))
            continue
        signature, made = bench.codelets.classes[name][0], declaration_of(name, bench)
        siblings = [each for each, _ in bench.codelets.classes.values() if each.vertex == signature.vertex]
        form = [
            (key, made.kinds[key], _type(key, signature, siblings), _form(each)) for key, each in made.keywords.items()
        ]
        groups.setdefault(repr([signature.vertex, signature.workers, [*made.dims], form, made.marks]), []).append(
            (signature, made)
        )
    siblings = [each for each, _ in bench.codelets.classes.values()]
    families = "".join(_family(index, members, siblings) for index, members in enumerate(groups.values()))
    used = sorted({"Family", *re.findall(r'": (Count|In|InOut|Out|State|Value)\(', families)})
    if "np." in families:
        lines.append("import numpy as np\n")
    return "\n".join([*lines, f"from vertex_tests import {', '.join(used)}", families])


def _form(keywords: Mapping[str, Any]) -> object:
    """All but its formulas, in which variants may differ."""
    return {
        key: "" if isinstance(each, Formula) or (key == "shape" and isinstance(each[0], Formula)) else each
        for key, each in keywords.items()
    }


def _parameters(signature: Signature) -> list[str]:
    arguments = names.split(signature.name)[1]
    parameters = []
    for position, argument in enumerate(arguments, 1):
        name = "T" if argument in SPELLINGS else "P"
        if len(arguments) > 1:
            name += str(position)
        parameters.append(f"{name}P" if name in signature.fields else name)
    return parameters


def _type(name: str, signature: Signature, siblings: Sequence[Signature]) -> str:
    """The template parameter that it follows in every instantiation, or else its own type."""
    alike = [each for each in siblings if each.vertex == signature.vertex and name in each.fields]
    for at, parameter in enumerate(_parameters(signature)):
        if all(names.split(each.name)[1][at : at + 1] == [str(each.fields[name].format)] for each in alike):
            return parameter
    return str(signature.fields[name].format)


def _family(index: int, members: Sequence[Member], siblings: Sequence[Signature]) -> str:
    (signature, made), parameters = members[0], _parameters(members[0][0])
    combinations = [names.split(each.name)[1] for each, _ in members]
    known = [*map(spelled, [*made.dims, *signature.fields]), "n", "rows", *parameters]

    def function(bodies: Sequence[str]) -> str:
        body = bodies[0]
        if len(set(bodies)) > 1:
            chosen = ", ".join(f'"{",".join(each)}": {one}' for each, one in zip(combinations, bodies, strict=True))
            body = f'{{{chosen}}}[f"{",".join(f"{{{each}}}" for each in parameters)}"]'
        taken = [each for each in dict.fromkeys(known) if re.search(rf'(?<![\w."]){each}\b(?![("=]\w|\()', body)]
        return f"lambda {', '.join(taken)}: {body}".replace("lambda :", "lambda:")

    def argument(name: str, key: str) -> str:
        values = [each.keywords[name][key] for _, each in members]
        if key == "shape" and isinstance(values[0][0], Formula):
            return f"shape=({', '.join(function([each[axis] for each in values]) for axis in (0, 1))})"
        if isinstance(values[0], Formula):
            is_usual = key == "length" and set(values) == {"n"}
            return "" if is_usual else f"{key}={function(values)}"
        return f"{key}={json.dumps(values[0]) if isinstance(values[0], str) else values[0]}"

    lines = [f"# not fitted: {printable(mark)}" for mark in made.marks]
    lines += [f"{json.dumps(names.spell(signature.vertex, parameters))},"]
    if parameters:
        choices = [each[0] for each in combinations] if len(parameters) == 1 else combinations
        lines.append(f"{parameters[0] if len(parameters) == 1 else 'combinations'}={json.dumps(choices)},")
    if signature.workers > 1:
        lines.append(f"workers={signature.workers},")
    ranges = {name: [each.dims[name] for _, each in members] for name in made.dims}
    limits = (
        f'"{name}": range({max(r.start for r in each)}, {min(r.stop for r in each)})' for name, each in ranges.items()
    )
    if ranges:
        lines.append(f"dims={{{', '.join(limits)}}},")
    lines.append("fields={")
    for name, kind in made.kinds.items():
        given = [json.dumps(_type(name, signature, siblings)), *(argument(name, key) for key in made.keywords[name])]
        lines.append(f'    "{name}": {kind}({", ".join(filter(None, given))}),')
    lines.append("},")
    required = [
        " and ".join(f"({text})" if " or " in text and text[0] != "(" else text for text in each.requires) or "True"
        for _, each in members
    ]
    if set(required) != {"True"}:
        lines.append(f"requires={function(required)},")
    lines.append(
        'reference="portable",' if made.has_a_reference else "formula=...,  # values are not checked until you give one"
    )
    return f"\nfamily{index + 1 if index else ''} = Family(\n" + "".join(f"    {line}\n" for line in lines) + ")\n"
