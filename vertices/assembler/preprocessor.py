"""The C preprocessor, as clang runs it on assembly.

The host's cannot serve: GCC's puts spaces into names that contain an assembler macro's `\\argument`.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from vertices.assembler import conditions
from vertices.assembler.conditionals import Conditionals
from vertices.assembler.places import Line, Place, Refusal
from vertices.errors import UsageError

DEEPEST_INCLUDE = 64
MOST_BYTES = 2**23  # of all the text that one file reads
LONGEST_LINE = 2**18
MOST_TOKENS, MOST_TOKENS_IN_A_LINE = 2_000_000, 2**17  # that its macros produce

_COMMENT = re.compile(r"""'\\?"'|"(?:[^"\\\n]|\\.)*+"?|//(?:\\\n|.)*+|/\*(?s:.*?)(?:\*/|\Z)""")
_TOKEN = re.compile(r'[A-Za-z_]\w*|\.?\d(?:[eEpP][-+]|[\w.])*|\'"\'|"(?:[^"\\]|\\.)*+"?|##|\s+|.', re.ASCII)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)")
_DEFINITION = re.compile(r"([A-Za-z_]\w*)(?:\(([^)]*)\))?(.*)", re.ASCII)
_QUESTION = re.compile(r'\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))|__has_include\s*\(\s*([<"][^>"]{0,255}[>"])\s*\)')

Token = tuple[str, frozenset[str]]  # its text, and the macros that it came out of
_FRESH: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Macro:
    parameters: tuple[str, ...] | None
    body: list[str]


class _Unclosed(Refusal):
    """The arguments of a macro go on in the next line."""


def without_comments(text: str, line_end: str) -> str:
    """`line_end` takes the place of each within a comment."""
    return _COMMENT.sub(lambda found: found[0] if found[0][0] != "/" else " " + line_end * found[0].count("\n"), text)


class Preprocessor:
    def __init__(self, include_dirs: Sequence[str | Path], defines: Iterable[str]) -> None:
        self.files: dict[Path, None] = {}
        self._include_dirs = [Path(folder) for folder in include_dirs]
        self._macros: dict[str, _Macro] = {}
        self._once: set[Path] = set()
        self._bytes = self._tokens = self._most_tokens = 0
        for define in ("__ASSEMBLER__", *defines):
            name, equals, value = define.partition("=")
            try:
                self._define(f"{name} {value if equals else 1}")
            except Refusal as refusal:
                raise UsageError(f"-D {define}: {refusal}") from None

    def read(self, path: Path, depth: int = 0) -> Iterator[Line]:
        self.files[path] = None
        lines = deque(self._lines_of(path))
        branches = Conditionals("#")
        while lines:
            text, place = lines.popleft()
            self._macros["__LINE__"] = _Macro(None, [str(place.line)])
            try:
                if directive := _DIRECTIVE.match(text):
                    word, rest = directive[1], directive[2].strip()
                    if word in ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif"):
                        self._branch(word, rest, place, branches)
                    elif branches.is_taken:
                        yield from self._obey(word, rest, path, depth)
                elif branches.is_taken:
                    yield Line(self._line(text, lines), place)
            except Refusal as refusal:
                raise place.refuse(str(refusal)) from None
            except RecursionError:
                raise place.refuse("macros or brackets are nested too deeply") from None
        branches.check_closed()

    def _lines_of(self, path: Path) -> Iterator[Line]:
        """Without comments, and with continued lines joined."""
        try:
            self._bytes += path.stat().st_size + 1000
            text = path.read_text("utf-8-sig", "replace") if self._bytes <= MOST_BYTES else None
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        if text is None:
            raise UsageError(f"{path}: a file and its headers are limited to {MOST_BYTES:,} bytes")
        if "\0" in text:
            raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8")
        for found in _COMMENT.finditer(text):
            if found[0].startswith("/*") and not found[0][2:].endswith("*/"):
                raise Place(str(path), text.count("\n", 0, found.start()) + 1).refuse("this comment has no */")
        text = without_comments(text, "\\\n")
        pieces: list[str] = []
        for number, piece in enumerate([*text.split("\n"), ""], 1):
            if piece.rstrip().endswith("\\"):
                pieces.append(piece.rstrip()[:-1])
                continue
            if len(whole := "".join([*pieces, piece])) > LONGEST_LINE:
                raise Place(str(path), number).refuse(f"a line is limited to {LONGEST_LINE:,} characters")
            if whole.strip():
                blank = next((index for index, each in enumerate(pieces) if each.strip()), len(pieces))
                yield Line(whole, Place(str(path), number - len(pieces) + blank))
            pieces = []

    def _branch(self, word: str, rest: str, place: Place, branches: Conditionals) -> None:
        def holds() -> bool:
            if word.endswith("def"):
                return (_name_in(word, rest) in self._macros) != word.endswith("ndef")
            return self._holds(rest, place)

        branches.follow(word, place, holds)

    def _holds(self, condition: str, place: Place) -> bool:
        def answer(question: re.Match[str]) -> str:
            name = question[1] or question[2]
            return " 1 " if (name in self._macros if name else self._find(question[3], Path(place.file))) else " 0 "

        return conditions.holds(_QUESTION.sub(answer, self._expanded(_QUESTION.sub(answer, condition), True)))

    def _obey(self, word: str, rest: str, path: Path, depth: int) -> Iterator[Line]:
        """Any other line that starts with # is a comment."""
        if word == "define":
            self._define(rest)
        elif word == "undef":
            self._macros.pop(_name_in(word, rest), None)
        elif word == "error":
            raise Refusal(f"#error {rest}")
        elif (word, rest) == ("pragma", "once"):
            self._once.add(path.resolve())
        elif word == "include":
            name = rest if rest.startswith(("<", '"')) else self._expanded(rest).strip()
            if not (header := self._find(name, path)):
                raise Refusal(f"cannot find the header {name}; name its directory with -I")
            if depth == DEEPEST_INCLUDE:
                raise Refusal(f"#include is nested more than {DEEPEST_INCLUDE} deep")
            if header.resolve() not in self._once:
                yield from self.read(header, depth + 1)

    def _find(self, name: str, includer: Path) -> Path | None:
        folders = [*([includer.parent] if name.startswith('"') else []), *self._include_dirs]
        return next((each for folder in folders if len(name) < 255 and (each := folder / name[1:-1]).is_file()), None)

    def _define(self, text: str) -> None:
        if not (found := _DEFINITION.fullmatch(text)):
            raise Refusal("a macro needs a name")
        names = None if found[2] is None else tuple(each.strip() for each in found[2].split(",") if each.strip())
        body = re.sub(
            r"#\s++(\w++)",
            lambda it: f"#{it[1]}" if it[1] in (*(names or ()), "__VA_ARGS__") else it[0],
            found[3].strip(),
        )
        self._macros[found[1]] = _Macro(names, _TOKEN.findall(re.sub(r"(?<!\s)\s*+##\s*+", "##", body)))

    def _line(self, text: str, following: deque[Line]) -> str:
        for _ in range(100):
            try:
                return self._expanded(text)
            except _Unclosed:
                if not following:
                    break
                text += " " + following.popleft().text
        raise Refusal("a macro's arguments have no closing bracket")

    def _expanded(self, text: str, is_a_condition: bool = False) -> str:
        if self._macros.keys().isdisjoint(_NAME.findall(text)):
            return text
        self._most_tokens = min(self._tokens + MOST_TOKENS_IN_A_LINE, MOST_TOKENS)
        return "".join(
            word for word, _ in self._expand([(word, _FRESH) for word in _TOKEN.findall(text)], is_a_condition)
        )

    def _expand(self, tokens: list[Token], is_a_condition: bool = False) -> list[Token]:
        waiting, done = tokens[::-1], list[Token]()
        while waiting:
            name, hidden = token = waiting.pop()
            macro = None if name in hidden else self._macros.get(name)
            if (
                macro
                and is_a_condition
                and next((word for word, _ in reversed(done) if word.strip(" \t(")), "") == "defined"
            ):
                macro = None
            if macro and macro.parameters is not None:
                following = next((word for word, _ in reversed(waiting) if not word.isspace()), "")
                macro = macro if following == "(" else None
            if not macro:
                done.append(token)
                continue
            arguments = dict[str, list[Token]]()
            if macro.parameters is not None:
                arguments, closing = _arguments(name, macro.parameters, waiting)
                hidden &= closing  # a call that ends outside another macro is no longer within that
            body, hidden = self._filled(macro, arguments), _union(hidden, frozenset([name]))
            self._count(len(body) + 1)
            waiting += [(word, _union(more, hidden) if more else hidden) for word, more in reversed(body)]
        return done

    def _count(self, tokens: int, *, ahead: bool = False) -> None:
        if self._tokens + tokens > self._most_tokens:
            raise Refusal(
                f"macros are limited to {MOST_TOKENS_IN_A_LINE:,} tokens in a line, and {MOST_TOKENS:,} in a file"
            )
        if not ahead:
            self._tokens += tokens

    def _filled(self, macro: _Macro, arguments: dict[str, list[Token]]) -> list[Token]:
        filled: list[Token] = []
        body = ["", *macro.body, ""]
        for before, word, after in zip(body, body[1:], body[2:], strict=False):
            if word == "##" or (word == "#" and after in arguments):
                continue
            tokens = arguments.get(word, [(word, _FRESH)])
            if word in arguments and before == "#":
                tokens = [(_quoted(tokens), _FRESH)]
            elif word in arguments and "##" not in (before, after):
                tokens = self._expand(tokens)
            if (
                before == "##" and word == "__VA_ARGS__" and filled[-1:] and filled[-1][0] == ","
            ):  # GNU's optional comma
                filled[-1:] = [filled[-1], *tokens] if tokens else []
                continue
            tokens = tokens or [("", _FRESH)]
            if before == "##" and filled:
                if len(pasted := filled.pop()[0] + tokens[0][0]) > 10_000:
                    raise Refusal("a pasted name is limited to 10,000 characters")
                tokens = [*((text, _FRESH) for text in _TOKEN.findall(pasted) or [""]), *tokens[1:]]
            filled += tokens
            self._count(len(filled), ahead=True)
        return [token for token in filled if token[0]]


def _name_in(directive: str, text: str) -> str:
    if not (name := _NAME.match(text)):
        raise Refusal(f"#{directive} needs a name")
    return name[0]


@lru_cache(maxsize=4096)
def _union(one: frozenset[str], other: frozenset[str]) -> frozenset[str]:
    """Many tokens share each."""
    return one | other


def _quoted(tokens: list[Token]) -> str:
    words = (re.sub(r'(["\\])', r"\\\1", text) if text[0] in "\"'" else text for text, _ in tokens)
    return '"' + "".join(" " if is_space else "".join(run) for is_space, run in groupby(words, str.isspace)) + '"'


def _arguments(
    name: str, parameters: tuple[str, ...], waiting: list[Token]
) -> tuple[dict[str, list[Token]], frozenset[str]]:
    """Takes a call's brackets off the reversed tokens. Also returns the macros that the closing one came out of."""
    while waiting.pop()[0] != "(":
        pass
    given: list[list[Token]] = [[]]
    is_variadic, depth = bool(parameters) and parameters[-1].endswith("..."), 0
    while True:
        if not waiting:
            raise _Unclosed(f"the arguments of {name} have no closing bracket")
        token = waiting.pop()
        depth += (token[0] == "(") - (token[0] == ")")
        if depth < 0:
            break
        if token[0] == "," and not depth and not (is_variadic and len(given) == len(parameters)):
            given.append([])
        elif given[-1] or not token[0].isspace():
            given[-1].append(token)
    for each in given:
        while each and each[-1][0].isspace():
            each.pop()
    if is_variadic and len(given) < len(parameters):
        given.append([])
    if len(given) != len(parameters) and (parameters or given != [[]]):
        raise Refusal(f"the macro {name} takes {len(parameters)} arguments, not {len(given)}")
    names = [each.removesuffix("...") or "__VA_ARGS__" for each in parameters]
    return dict(zip(names, given, strict=False)), token[1]
