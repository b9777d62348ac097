"""Makes the condition of each `if`, `while` and `for` say which way it goes."""

from vertices.backends.cpp.rewriting.tokens import Token, closer_of

# A condition that is constant still folds, and a constant expression calls nothing.
_WAYS = (
    ") ? (__builtin_is_constant_evaluated() || vertex_taken(), true)"
    " : (__builtin_is_constant_evaluated() || vertex_not_taken(), false)"
)


def mark(tokens: list[Token]) -> None:
    conditions = [
        condition
        for position, token in enumerate(tokens[:-1])
        if token.text in ("if", "while", "for") and tokens[position + 1].text == "("
        if (condition := _condition(token.text, tokens[position + 2 : closer_of(tokens, position + 1)]))
    ]
    for condition in conditions:
        condition[0].text = "(" + condition[0].text
        condition[-1].text += _WAYS


def _condition(keyword: str, header: list[Token]) -> list[Token] | None:
    """None for a loop over a range, for a literal, and for a declaration."""
    clauses, depth, declaring = [list[Token]()], 0, set[int]()
    for position, token in enumerate(header):
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == ";" and not depth:
            clauses.append([])
            continue
        clauses[-1].append(token)
        if token.text == "=" and not depth and _stands_alone(header, position):
            declaring.add(len(clauses) - 1)
    index = 1 if keyword == "for" else len(clauses) - 1
    if (keyword == "for" and len(clauses) != 3) or index in declaring:
        return None
    return (
        None if [token.text for token in clauses[index]] in ([], ["0"], ["1"], ["true"], ["false"]) else clauses[index]
    )


def _stands_alone(header: list[Token], equals: int) -> bool:
    """Each character of `==` and `<=` is a token."""
    before, after = header[equals - 1], header[equals + 1 : equals + 2]
    return before.text not in ("=", "!", "<", ">") and not (after and after[0].text == "=")
