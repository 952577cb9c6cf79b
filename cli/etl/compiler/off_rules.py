"""Take the rules that are switched off out of a rendered query."""

from collections.abc import Iterator
from contextlib import suppress

from sqlglot import ParseError, Token, TokenError, TokenType, exp, parse_one, tokenize

# A macro writes this after a limit that is infinite, or after a `true` that stands for a rule.
OFF = " /* off */"
_CLAUSES = {TokenType.WHERE, TokenType.HAVING, TokenType.QUALIFY}
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_ENDING = {
    *_CLAUSES,
    *(TokenType.GROUP_BY, TokenType.WINDOW, TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET),
    *(TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT, TokenType.SEMICOLON, TokenType.USING),
}
_CUT = "\0"


def without_off_rules(sql: str) -> tuple[str, list[int]]:
    """Return the SQL without the rules that are off, and the old number of each line that is left."""
    try:
        tokens = tokenize(sql, read="duckdb")
    except TokenError:  # parsing will say where
        tokens = []
    letters = list(sql)

    def cut(start: int, stop: int) -> None:
        letters[start:stop] = [letter if letter == "\n" else _CUT for letter in letters[start:stop]]

    def end_of(token: Token) -> int:
        return token.end + 1 + len(OFF) * sql.startswith(OFF, token.end + 1)

    for rules in (_rules(tokens, at) for at, token in enumerate(tokens) if token.token_type in _CLAUSES):
        spans = [(tokens[first].start, end_of(tokens[last])) for first, last in rules]
        is_off = [OFF in sql[start:stop] and _always_holds(sql[start:stop]) for start, stop in spans]
        first_on = is_off.index(False) if False in is_off else None
        for number, ((first, _), (start, stop)) in enumerate(zip(rules, spans, strict=True)):
            if number and (is_off[number] or number == first_on):
                cut(tokens[first - 1].start, start)  # its `and`
            if is_off[number]:
                cut(start, stop)
        if rules and first_on is None:
            letters[spans[0][0]] = "true"
    lines = enumerate("".join(letters).replace(OFF, "").split("\n"), 1)
    left = [(number, line) for number, line in lines if _CUT not in line or line.replace(_CUT, "").strip()]
    return "\n".join(line.replace(_CUT, "") for _, line in left), [number for number, _ in left]


def _rules(tokens: list[Token], keyword: int) -> list[tuple[int, int]]:
    """Return the first and the last token of each condition that `and` joins in a clause."""
    starts, is_between, stop = [keyword + 1], False, keyword + 1
    kinds = set()
    for at, kind in _outermost(tokens, keyword + 1):
        stop = at + 1
        kinds.add(kind)
        if kind == TokenType.AND and not is_between:
            starts.append(at + 1)
        is_between = kind == TokenType.BETWEEN or (is_between and kind != TokenType.AND)
    if TokenType.OR in kinds:
        starts = starts[:1]
    rules = list(zip(starts, [*(start - 2 for start in starts[1:]), stop - 1], strict=True))
    return rules if all(first <= last for first, last in rules) else []


def _outermost(tokens: list[Token], start: int) -> Iterator[tuple[int, TokenType]]:
    """Yield the tokens up to the end of a clause. Of a bracketed stretch, only the last is yielded."""
    depth = 0
    for at in range(start, len(tokens)):
        kind = tokens[at].token_type
        if tokens[at - 1].token_type == TokenType.DOT:
            kind = TokenType.VAR  # a field, such as span.end
        if depth == 0 and kind in _CLOSING | _ENDING:
            return
        depth += (kind in _OPENING) - (kind in _CLOSING)
        if depth == 0:
            yield at, kind


def _always_holds(rule: str) -> bool:
    with suppress(ParseError, TokenError):
        return _is_true(parse_one(rule, read="duckdb"))
    return False


def _is_true(condition: exp.Expr) -> bool:
    match condition.unnest():
        case exp.Or(left=left, right=right):
            return _is_true(left) or _is_true(right)
        case exp.And(left=left, right=right):
            return _is_true(left) and _is_true(right)
        case (exp.LT(left=low, right=high) | exp.LTE(left=low, right=high)) | (
            exp.GT(left=high, right=low) | exp.GTE(left=high, right=low)
        ):
            return _is_cast_of(low, "-inf") or _is_cast_of(high, "inf")
        case exp.Between(args={"low": low, "high": high}):
            return _is_cast_of(low, "-inf") and _is_cast_of(high, "inf")
        case other:
            return other == exp.true()


def _is_cast_of(value: exp.Expr, text: str) -> bool:
    return isinstance(value, exp.Cast) and value.this == exp.Literal.string(text)
