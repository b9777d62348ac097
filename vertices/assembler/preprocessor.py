"""The C preprocessor, as clang runs it on assembly.

The host's cannot serve: GCC's puts spaces into names that contain an assembler macro's `\\argument`.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vertices.assembler import expressions
from vertices.assembler.conditionals import Conditionals
from vertices.assembler.places import Line, Place, Refusal
from vertices.errors import UsageError

DEEPEST_INCLUDE = 64
MOST_BYTES = 2**23  # of all the text that one file reads
LONGEST_LINE = 2**18
MOST_TOKENS = 2_000_000  # that its macros produce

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
        self._bytes = self._tokens = 0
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
            try:
                if directive := _DIRECTIVE.match(text):
                    word, rest = directive[1], directive[2].strip()
                    if word in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                        self._branch(word, rest, place, branches)
                    elif branches.is_taken:
                        yield from self._obey(word, rest, path, depth)
                elif branches.is_taken:
                    yield Line(self._line(text, place, lines), place)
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
        condition = {"ifdef": f"defined {rest}", "ifndef": f"!defined {rest}"}.get(word, rest)
        branches.follow(word, place, lambda: self._holds(condition, Path(place.file)))

    def _holds(self, condition: str, path: Path) -> bool:
        def answer(question: re.Match[str]) -> str:
            name = question[1] or question[2]
            return "1" if (name in self._macros if name else self._find(question[3], path)) else "0"

        return bool(expressions.parse(self._expanded(_QUESTION.sub(answer, condition)), lambda name: 0, expressions.C))

    def _obey(self, word: str, rest: str, path: Path, depth: int) -> Iterator[Line]:
        """Any other line that starts with # is a comment."""
        if word == "define":
            self._define(rest)
        elif word == "undef":
            self._macros.pop(rest, None)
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
        self._macros[found[1]] = _Macro(names, _TOKEN.findall(re.sub(r"(?<!\s)\s*+##\s*+", "##", found[3].strip())))

    def _line(self, text: str, place: Place, following: deque[Line]) -> str:
        if "__LINE__" in text:
            self._macros["__LINE__"] = _Macro(None, [str(place.line)])
        for _ in range(100):
            try:
                return self._expanded(text)
            except _Unclosed:
                if not following:
                    break
                text += " " + following.popleft().text
        raise Refusal("a macro's arguments have no closing bracket")

    def _expanded(self, text: str) -> str:
        if self._macros.keys().isdisjoint(_NAME.findall(text)):
            return text
        return "".join(word for word, _ in self._expand([(word, _FRESH) for word in _TOKEN.findall(text)]))

    def _expand(self, tokens: list[Token]) -> list[Token]:
        waiting, done = tokens[::-1], []
        while waiting:
            name, hidden = token = waiting.pop()
            macro = None if name in hidden else self._macros.get(name)
            if macro and macro.parameters is not None:
                following = next((word for word, _ in reversed(waiting) if not word.isspace()), "")
                macro = macro if following == "(" else None
            if not macro:
                done.append(token)
                continue
            body = self._filled(macro, {} if macro.parameters is None else _arguments(name, macro.parameters, waiting))
            self._tokens += len(body) + 1
            if self._tokens > MOST_TOKENS:
                raise Refusal(f"a file's macros are limited to {MOST_TOKENS:,} tokens in all")
            hidden |= {name}
            waiting += [(word, more | hidden if more else hidden) for word, more in reversed(body)]
        return done

    def _filled(self, macro: _Macro, arguments: dict[str, list[Token]]) -> list[Token]:
        filled: list[Token] = []
        body = ["", *macro.body, ""]
        for before, word, after in zip(body, body[1:], body[2:], strict=False):
            if word == "##" or (word == "#" and after in arguments):
                continue
            tokens = arguments.get(word, [(word, _FRESH)])
            if word in arguments and before == "#":
                tokens = [('"' + "".join(text for text, _ in tokens) + '"', _FRESH)]
            elif word in arguments and "##" not in (before, after):
                tokens = self._expand(tokens)
            tokens = tokens or [("", _FRESH)]
            if before == "##" and filled:
                if len(pasted := filled.pop()[0] + tokens[0][0]) > 10_000:
                    raise Refusal("a pasted name is limited to 10,000 characters")
                tokens = [*((text, _FRESH) for text in _TOKEN.findall(pasted) or [""]), *tokens[1:]]
            filled += tokens
        return [token for token in filled if token[0]]


def _arguments(name: str, parameters: tuple[str, ...], waiting: list[Token]) -> dict[str, list[Token]]:
    """Takes a call's brackets off the reversed tokens."""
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
    given = [each[:-1] if each and each[-1][0].isspace() else each for each in given]
    given += [[]] * (is_variadic and len(given) < len(parameters))
    if len(given) != len(parameters) and (parameters or given != [[]]):
        raise Refusal(f"the macro {name} takes {len(parameters)} arguments, not {len(given)}")
    return {each.removesuffix("...") or "__VA_ARGS__": tokens for each, tokens in zip(parameters, given, strict=False)}
