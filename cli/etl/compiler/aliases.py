"""Let a select use the alias of a UDF call in its `where` and in its later columns, like any other alias.

DuckDB refuses that, since UDFs are registered as having side effects. So the call is written out in the
alias's place, and the optimizer makes it once.
"""

from collections.abc import Collection, Mapping

from sqlglot import exp

from etl.compiler.names import VOLATILE
from etl.compiler.parser import called, find_cte, relation_name
from etl.project.python.udf_index import Definition

Columns = Mapping[str, Collection[str]]


def write_out_aliases(tree: exp.Query, udfs: Mapping[str, Definition], columns: Columns) -> None:
    """Replace each use of a UDF call's alias with the call. An input column of that name wins."""
    for select in reversed(list(tree.find_all(exp.Select))):
        for at in range(len(select.expressions)):
            item = select.expressions[at]
            if not isinstance(item, exp.Alias) or not _is_repeatable_call(item.this, udfs):
                continue
            name, later = item.alias.lower(), [*select.expressions[at + 1 :], select.args.get("where")]
            uses = [
                column
                for part in filter(None, later)
                for column in part.find_all(exp.Column)
                if column.parts[0].name.lower() == name and column.parent_select is select
            ]
            if uses and (read := _read_by(select, columns)) is not None and name not in read:
                for column in uses:
                    _put(item.this, column)


def _is_repeatable_call(value: exp.Expr, udfs: Mapping[str, Definition]) -> bool:
    calls = [udfs[name] for name in called(value, udfs)]
    if not calls or value.find(exp.Rand, exp.Uuid) or called(value, VOLATILE):
        return False
    return all(one.deterministic and not one.side_effects for one in calls)


def _put(value: exp.Expr, column: exp.Column) -> None:
    written: exp.Expr = value.copy() if isinstance(value, exp.Anonymous) else exp.paren(value)
    for field in column.parts[1:]:
        written = exp.Dot(this=written, expression=field.copy())
    is_item = isinstance(column.parent, exp.Select) and not column.is_star
    column.replace(exp.Alias(this=written, alias=column.this.copy()) if is_item else written)


def _read_by(select: exp.Select, columns: Columns) -> set[str] | None:
    """Return every name that a select's `from` may provide, or None if only the engine can tell."""
    found: set[str] = set()
    for clause in filter(None, [select.args.get("from_"), *(select.args.get("joins") or [])]):
        source = clause.this
        if source.args.get("pivots") or (names := _given_by(source, columns)) is None:
            return None
        found |= {name.lower() for name in (*names, *source.alias_column_names, source.alias_or_name)}
    return found


def _given_by(source: exp.Expr, columns: Columns) -> Collection[str] | None:
    if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
        if not (cte := find_cte(source)):
            return columns.get(relation_name(source.db, source.name))
        names = None if cte.parent and cte.parent.args.get("recursive") else _given_by(cte.this, columns)
        return None if names is None else [*names, *cte.alias_column_names]
    if isinstance(source, exp.Subquery) and not source.args.get("joins"):
        return _given_by(source.this, columns)
    if not isinstance(source, exp.Select) or source.find(exp.Columns, exp.Explode):
        return None
    own = [item.alias_or_name for item in source.expressions]
    if not (stars := [item for item in source.expressions if item.is_star]):
        return own
    is_plain = all(isinstance(star, exp.Star) and not star.args.get("rename") for star in stars)
    read = _read_by(source, columns) if is_plain else None
    return None if read is None else [*own, *read]
