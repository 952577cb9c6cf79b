"""Answer macros' questions about a piece of SQL. Answers are cached, since every command asks them."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from sqlglot import exp

from etl._hashes import digest, file_digest
from etl._user_cache import remembered
from etl.compiler.parser import find_cte, parse_query, relation_name, to_sql
from etl.display import excerpt
from etl.errors import EtlError, ProjectError
from etl.project.python.source import library_version


def with_columns_as(expression: str, others: Mapping[str, str], udfs: Collection[str]) -> str:
    """Return a SQL expression with each column that `others` names replaced by the SQL given for it."""

    def parsed(sql: str) -> exp.Expr:
        try:
            return parse_query(f"select {sql}", udfs).selects[0]
        except EtlError as error:
            raise ProjectError(f"{excerpt(sql)} is {error.cause}", fix=error.fix) from error

    def swapped(node: exp.Expr) -> exp.Expr:
        is_named = isinstance(node, exp.Column) and not node.table and node.name.lower() in others
        return parsed(others[node.name.lower()]) if is_named else node

    question = "columns", expression, dict(others), sorted(udfs)
    return remembered(lambda: to_sql(parsed(expression).transform(swapped)), _code(), *question)


def main_input(sql: str) -> str | None:
    """Return the relation that a query's `from` leads to, through any CTEs and subqueries."""

    def work_out() -> str | None:
        try:
            node: exp.Expr | None = parse_query(sql, ())
        except EtlError:
            return None
        seen = set()
        while node and id(node) not in seen:
            seen.add(id(node))
            if not isinstance(node, exp.Table):
                node = node.args.get("from_" if isinstance(node, exp.Select) else "this")
            elif not (cte := find_cte(node)):
                return relation_name(node.db, node.name)
            else:
                node = cte
            node = node if isinstance(node, exp.Expr) else None
        return None

    return remembered(work_out, _code(), "input", sql)


@cache
def _code() -> str:
    files = (Path(__file__), Path(__file__).with_name("parser.py"))
    return digest([*map(file_digest, files)], library_version("sqlglot"))
