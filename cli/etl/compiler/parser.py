"""Parse rendered SQL with sqlglot, print it again, and find the tables, UDFs and files that it names."""

import logging
import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from sqlglot import Dialect, ErrorLevel, ParseError, Token, TokenError, TokenType, exp

from etl.display import excerpt
from etl.errors import EtlError

_DUCKDB = Dialect.get_or_raise("duckdb")
_UDF_MARK = "udf\0"
_OPEN_FILES = ("read", "parquet_", "glob", "sniff_csv")
_READ_AS_SUBQUERY = (exp.Pivot, exp.Values, exp.Summarize, exp.Describe)
_BEFORE_AN_ARGUMENT = (TokenType.L_PAREN, TokenType.COMMA)
_TAKES_A_LAMBDA = re.compile("(list_|array_)?(apply|filter|reduce|transform)|columns|invoke")

logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parse_query(sql: str, udfs: Collection[str]) -> exp.Query:
    """Parse one DuckDB query. An error's line counts in `sql`, not in the model's file."""
    try:
        tokens = _DUCKDB.tokenize(sql)
        # sqlglot knows many engines' functions, and would rewrite a UDF that shares a name with one.
        for token, following in pairwise(tokens):
            is_call = following.token_type == TokenType.L_PAREN and token.token_type == TokenType.VAR
            if is_call and token.text.lower() in udfs:
                token.text = _UDF_MARK + token.text.lower()
        # It would also take `text[1]` for a type.
        for before, token, bracket, inner in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
            is_type = before.token_type in (TokenType.DCOLON, TokenType.ALIAS) or inner.text == "]"
            is_indexed = token.token_type == TokenType.TEXT and bracket.token_type == TokenType.L_BRACKET
            if is_indexed and not is_type:
                token.token_type = TokenType.VAR
        parsed = _DUCKDB.parser().parse(_with_json_arrows_marked(tokens), sql)
    except TokenError as error:
        position = re.search(r" from (\d+):", str(error.__cause__))
        cause = "not valid SQL: a quote or a comment is never closed"
        raise EtlError(cause, line=int(position[1]) if position else None, fix="close it") from error
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        description = first.get("description") or ""
        reason = re.sub(r" but got <Token.*| for <class.*", "", description, flags=re.DOTALL)
        raise EtlError(
            f"not valid SQL near {excerpt(first.get('highlight') or '')}: {reason}",
            line=first.get("line"),
            fix="look here and just before for a misspelt keyword, or a missing comma or bracket",
        ) from error

    statements = [tree for tree in parsed if tree is not None and not isinstance(tree, exp.Semicolon)]
    # An alias, which each table gets later, cannot follow `describe name`.
    for looking in (one for tree in statements for one in tree.find_all(exp.Describe, exp.Summarize)):
        if isinstance(looking.this, exp.Table):
            looking.set("this", exp.select("*").from_(looking.this))
    if len(statements) == 1 and isinstance(statements[0], _READ_AS_SUBQUERY):
        statements = [exp.select("*").from_(exp.Subquery(this=statements[0]))]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise EtlError("this is not one SQL query", fix="write a single `select`, with `with` for its steps")
    query = statements[0]
    for node in query.find_all(exp.Anonymous, exp.Identifier):
        if isinstance(node.this, str):
            node.set("this", node.this.removeprefix(_UDF_MARK))
    for select in query.find_all(exp.Select):
        # Without the word `select`, a subquery's joins hang on its first table.
        if (source := select.args.get("from_")) and (joins := source.this.args.get("joins")):
            source.this.set("joins", None)
            select.set("joins", [*joins, *(select.args.get("joins") or [])])
    return query


def _with_json_arrows_marked(tokens: list[Token]) -> list[Token]:
    """Put a `+` before an argument like `meta -> '$.a'`. sqlglot drops it, and then sees no lambda."""
    marked: list[Token] = tokens[:1]
    calls: list[str] = []
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], *tokens[-1:]], strict=False):
        if token.token_type == TokenType.L_PAREN:
            calls.append(before.text.lower())
        elif token.token_type == TokenType.R_PAREN and calls:
            calls.pop()
        elif after.token_type == TokenType.ARROW and before.token_type in _BEFORE_AN_ARGUMENT:
            is_method = len(marked) > 2 and marked[-3].text == "."
            is_later = before.token_type == TokenType.COMMA
            may_be_lambda = is_later or is_method or calls[-1:] in (["columns"], ["invoke"])
            if calls and not (may_be_lambda and _TAKES_A_LAMBDA.fullmatch(calls[-1])):
                marked.append(Token(TokenType.PLUS, "+", token.line, token.col, token.start, token.start))
        marked.append(token)
    return marked


def to_sql(tree: exp.Expr) -> str:
    return tree.sql(_DUCKDB, comments=False, normalize_functions=False, unsupported_level=ErrorLevel.IGNORE)


def called(tree: exp.Expr, udfs: Collection[str]) -> list[str]:
    return sorted({call.name.lower() for call in tree.find_all(exp.Anonymous)}.intersection(udfs))


def relation_name(schema: str, name: str) -> str:
    return name if schema in ("", "main") else f"{schema}.{name}"


def find_cte(table: exp.Table) -> exp.CTE | None:
    """Return the CTE that a table's name refers to, if any."""
    child: exp.Expr = table
    while not table.db and (holder := child.parent):
        if isinstance(holder, exp.With):
            visible = holder.expressions if holder.recursive else holder.expressions[: child.index]
        else:
            clause = holder.args.get("with_")
            visible = clause.expressions if clause and clause is not child else []
        for cte in visible:
            if cte.alias.lower() == table.name.lower():
                return cte
        child = holder
    return None


def named_tables(tree: exp.Expr) -> Iterator[exp.Table]:
    """Yield the tables that are neither CTEs nor table functions."""
    for table in tree.find_all(exp.Table, bfs=False):
        if isinstance(table.this, exp.Identifier) and not find_cte(table):
            yield table


def table_functions(tree: exp.Expr) -> list[exp.Func]:
    return [one.this for one in tree.find_all(exp.Table, exp.Lateral) if isinstance(one.this, exp.Func)]


def files_read(tree: exp.Expr) -> list[str]:
    """Return the paths given to functions like `read_parquet`. A computed path is refused."""
    paths: list[str] = []
    for call in table_functions(tree):
        name = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
        if name in ("query", "query_table"):
            cause = f"what `{name}` reads is hidden in a string, so a change to it would go unseen"
            raise EtlError(cause, fix="write the query itself, which Jinja may put together")
        if name.startswith(_OPEN_FILES):
            first = call.this if isinstance(call.this, exp.Expr) else next(iter(call.expressions), None)
            given = first.expressions if isinstance(first, exp.Array) else filter(None, [first])
            paths += map(_constant, given)
    return paths


def _constant(text: exp.Expr) -> str:
    text = text.unnest()
    if isinstance(text, exp.Cast):
        return _constant(text.this)
    if isinstance(text, exp.DPipe | exp.Concat):
        return "".join(map(_constant, text.iter_expressions()))
    if not isinstance(text, exp.Literal):
        cause = f"the path {excerpt(to_sql(text))} is computed, so a change to its file would go unseen"
        raise EtlError(cause, fix="write it as one string, which Jinja may put together, or as a glob")
    return text.name


def pivots_on_data(tree: exp.Expr) -> bool:
    """Tell whether a `pivot` does not list its values, so that the data decides its columns."""
    pivots = (pivot for pivot in tree.find_all(exp.Pivot) if pivot.this and not pivot.args.get("unpivot"))
    columns = (on for pivot in pivots for on in pivot.expressions)
    return any(not isinstance(on, exp.In) or on.args.get("query") for on in columns)
