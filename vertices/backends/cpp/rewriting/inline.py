"""Turns each statement of inline assembly into a call of the interpreter. `called_assembly.py` assembles it."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from vertices.backends.cpp.rewriting.tokens import Token, closer_of
from vertices.errors import UsageError
from vertices.toolchain.compiler import unescaped

Statement = dict[str, Any]  # its file, its text, the line of each of that text's lines, its operands and its clobbers

_KEYWORDS = ("asm", "__asm", "__asm__")
_QUALIFIERS = ("volatile", "__volatile", "__volatile__", "inline", "__inline", "__inline__", "goto")
_VARIABLE = re.compile(r"\(+(?!this\b)[A-Za-z_]\w*(\.\w+)*\)+")
_BEFORE_A_STATEMENT = (";", "{", "}", "")
_ALSO_IN_A_FUNCTION = (")", ":", "else", "do")


def rewrite(tokens: list[Token], keeps_changes: bool) -> list[Statement]:
    """Returns all the statements. Those that stand outside any function have no key `operands`, and are removed."""
    statements, in_function = [], [False]
    for position, token in enumerate(tokens):
        before = tokens[position - 1].text
        if token.text == "{":
            in_function.append(in_function[-1] or not _opens_a_namespace(tokens, position))
        elif token.text == "}" and len(in_function) > 1:
            in_function.pop()
        elif token.text in _KEYWORDS and _may_precede_a_statement(before, in_function[-1]):
            opener = position + 1
            while tokens[opener].text in _QUALIFIERS:
                opener += 1
            if tokens[opener].text == "(":
                end = closer_of(tokens, opener)
                is_volatile = any("volatile" in each.text for each in tokens[position:opener])
                statement, call = _read(token, tokens[opener + 1 : end], in_function[-1], is_volatile, keeps_changes)
                for each in tokens[position : end + 1]:
                    each.text = "\n" * each.line_ends
                token.text = call
                statements.append(statement)
    return statements


def _may_precede_a_statement(text: str, in_function: bool) -> bool:
    return text in _BEFORE_A_STATEMENT or (in_function and text in _ALSO_IN_A_FUNCTION)


def _opens_a_namespace(tokens: list[Token], position: int) -> bool:
    start = position - 1
    while start > 0 and tokens[start].text not in (*_BEFORE_A_STATEMENT, "namespace"):
        start -= 1
    return tokens[start].text == "namespace" or tokens[position - 1].text in ('"C"', '"C++"')


def _read(
    keyword: Token, tokens: list[Token], in_function: bool, is_volatile: bool, keeps_changes: bool
) -> tuple[Statement, str]:
    """The statement, and the C++ that takes its place."""
    literals, outputs, inputs, clobbers, *_ = itertools.chain(_split(tokens, ":"), [[], [], []])
    if not literals or not all(token.text.endswith('"') for token in literals + clobbers[::2]):
        raise UsageError(f"{keyword.file}:{keyword.line}: inline assembly and its clobbers must be string literals")
    statement: Statement = _text_of(literals) | {"clobbers": [token.text.strip('"') for token in clobbers[::2]]}
    if not in_function:
        return statement, ""
    statement["is_extended"], statement["operands"], statement["values"] = len(literals) < len(tokens), [], []
    statement["may_be_moved"] = bool(outputs) and not is_volatile and "memory" not in statement["clobbers"]
    if not statement["text"].strip() and not outputs + inputs:
        return statement, "(void)0"
    setup, values, results = "", [], ""
    for index, operand in enumerate(each for part in (outputs, inputs) if part for each in _split(part, ",")):
        words = [token.text for token in operand]
        name = ""
        if words[:1] == ["["] and words[3:]:
            name, words = words[1], words[3:]
        constraint, *expression = words or [""]
        if not constraint.startswith('"') or not expression:
            raise UsageError(
                f'{keyword.file}:{keyword.line}: an operand of inline assembly is [name] "constraint"(value)'
            )
        constraint = constraint.strip('"')
        value = "".join(f" {token.text}" if token.before else token.text for token in operand[-len(expression) :])
        statement["operands"].append([name, constraint])
        statement["values"].append(value.strip())
        is_written, is_read, is_immediate = constraint[:1] in "=+", constraint[:1] != "=", constraint in ("i", "n")
        if is_written:
            setup += f"typedef std::decay_t<decltype({value})> asmType{index}_; "
            results += f"{value} = ::vertex_tests::fromWords<asmType{index}_>(asmOperands_[{index}].words); "
        elif "r" in constraint and keeps_changes and _VARIABLE.fullmatch("".join(expression)):
            results = f"::vertex_tests::keepChange({value}, asmOperands_[{index}]); {results}"
        value = value if is_read else f"asmType{index}_()"
        traits = f"{is_read:d}, {is_written:d}, {is_immediate:d}, __builtin_constant_p({value})"
        values.append(f"::vertex_tests::operand({value}, {traits})")
    call = f"::vertex_tests::runInline({json.dumps(json.dumps(statement))}, asmOperands_, {len(values)});"
    operands = f"alignas(8) ::vertex_tests::Operand asmOperands_[] = {{{', '.join(values or ['{}'])}}};"
    return statement, f"do {{ {setup}{operands} {call} {results}}} while (0)"


def _split(tokens: list[Token], separator: str) -> Iterator[list[Token]]:
    start = depth = 0
    for position, token in enumerate(tokens):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 and token.text and not token.text.strip(separator):
            yield tokens[start:position]
            yield from [[]] * (len(token.text) - 1)  # `::` is two
            start = position + 1
    yield tokens[start:]


def _text_of(literals: list[Token]) -> Statement:
    text, lines = "", [literals[0].line]
    for token in literals:
        is_raw = token.text.partition('"')[0].endswith("R")
        piece = token.text.partition("(")[2].rpartition(")")[0] if is_raw else unescaped(token.text[1:-1])
        if not text.rpartition("\n")[2].strip():
            lines[-1] = token.line
        lines += [token.line + index + 1 if is_raw else token.line for index in range(piece.count("\n"))]
        text += piece
    return {"file": literals[0].file, "text": text, "lines": lines}
