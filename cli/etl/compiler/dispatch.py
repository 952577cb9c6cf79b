"""Implement dbt's `adapter.dispatch`, which picks the form of a macro for the engine."""

from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import pairwise
from typing import Any

from sqlglot import TokenError, TokenType, exp, tokenize
from sqlglot.dialects import DuckDB

from etl.compiler.names import quoted
from etl.compiler.templates import Context
from etl.errors import ProjectError

# This prefix marks a call to one of Spark's own functions.
SPARK_MARK = "spark:"
# These shape the query, so the translation must know them.
_STRUCTURAL = ("cast", "try_cast", "extract", "unnest", "list", "row_number", "generate_subscripts")


class Adapter:
    def __init__(self, engine: str, udfs: Collection[str]) -> None:
        self._engine = engine
        self._udfs = udfs
        self.macros: Context = {}
        self.has_spark_form = False

    def type(self) -> str:
        self.has_spark_form = True
        return self._engine

    def quote(self, identifier: str) -> str:
        return quoted(identifier)

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        if for_spark := self.macros.get(f"spark__{macro_name}"):
            self.has_spark_form = True
            if self._engine == "spark":
                return lambda *arguments, **keywords: self._marked(for_spark(*arguments, **keywords))
        for prefix in (self._engine, "default", "duckdb"):
            if macro := self.macros.get(f"{prefix}__{macro_name}"):
                return macro
        fix = f"define `default__{macro_name}` in macros/, in DuckDB's SQL"
        raise ProjectError(f"dispatch finds no form of `{macro_name}` for DuckDB", fix=fix)

    def _marked(self, sql: Any) -> Any:
        with suppress(TokenError):
            tokens = tokenize(sql, DuckDB) if isinstance(sql, str) else []
            for at, (token, following) in reversed(list(enumerate(pairwise(tokens)))):
                is_call = token.token_type == TokenType.VAR and following.token_type == TokenType.L_PAREN
                is_alias = at and tokens[at - 1].token_type == TokenType.ALIAS
                if is_call and not is_alias and self._is_scalar(token.text.lower()):
                    sql = sql[: token.start] + quoted(SPARK_MARK + token.text.lower()) + sql[token.end + 1 :]
        return sql

    def _is_scalar(self, name: str) -> bool:
        kind = exp.FUNCTION_BY_NAME.get(name.upper(), exp.Func)
        return name not in (*_STRUCTURAL, *self._udfs) and not issubclass(kind, exp.AggFunc)
