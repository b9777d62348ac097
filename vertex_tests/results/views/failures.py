"""How a library's run ends on a terminal: its blocks if they are few, and their causes."""

from collections.abc import Iterator, Sequence

from vertex_tests.results import causes
from vertex_tests.results.verdict import Verdict
from vertices.text import counted, some_of

MOST_BLOCKS, MOST_LINES = 12, 30  # of likely bugs: those that are shown whole, and those that get a line


def every_block(verdicts: Sequence[Verdict]) -> list[str]:
    return [text for each in verdicts for text in each.described]


def blocks(verdicts: Sequence[Verdict]) -> list[str]:
    """Of many, an example of each cause."""
    every = every_block(verdicts)
    if len(every) <= MOST_BLOCKS:
        return every
    shown = [*causes.likely_bugs(verdicts)[:MOST_BLOCKS], *causes.preconditions(verdicts)]
    texts = list(dict.fromkeys(each.example.described for each in shown))
    more = counted(len(every) - len(texts), "more block")
    return [*texts, f"{more}, which --vertex NAME, --json and --html show"] if len(texts) < len(every) else texts


def by_cause(verdicts: Sequence[Verdict], *, is_partial: bool) -> Iterator[str]:
    """All of it may be pasted into the settings file, since the words are comments."""
    bugs, preconditions = causes.likely_bugs(verdicts), causes.preconditions(verdicts, is_partial=is_partial)
    if sum(len(each.failures) for each in verdicts) < 2 and not preconditions:
        return
    if bugs:
        names = {name for each in bugs for name in each.vertices}
        yield f"# Likely bugs, which no precondition explains: {_vertices(len(names))}"
        yield from (f"#   {some_of(each.vertices, 1)}: {each.words}" for each in bugs[:MOST_LINES])
        if len(bugs) > MOST_LINES:
            yield f"#   and {counted(len(bugs) - MOST_LINES, 'more place')}"
    if preconditions:
        yield "# Where your host code rules a cause out, paste its lines into vertex-tests.toml."
    for cause in preconditions:
        yield f"\n# {cause.words}: {_vertices(len(cause.vertices))}"
        yield f"#   such as {cause.example.verdict.vertex}: {cause.example.headline}"
        yield cause.settings
    yield ""


def _vertices(count: int) -> str:
    return counted(count, "vertex", "vertices")
