"""Which columns of its parents each column of a query is made from."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import Dialect, MappingSchema, exp
from sqlglot.lineage import Node, to_node
from sqlglot.optimizer import build_scope
from sqlglot.optimizer.qualify import qualify

from etl.compiler.names import split_relation
from etl.compiler.parser import called, relation_name, to_sql
from etl.errors import EtlError
from etl.store.records import Version

NamesOf = Callable[[exp.Query], list[str]]
_DUCKDB = Dialect.get_or_raise("duckdb")
_FITTED = "fitted"


@dataclass
class Origin:
    # Each is a relation and its column. A fitted model is used whole, so its column is None.
    sources: set[tuple[str, str | None]] = field(default_factory=set)
    udfs: set[str] = field(default_factory=set)
    # The last expression that computes the column. A copied column has none.
    formula: str | None = None
    is_whole: bool = True


def trace_columns(
    query: exp.Query, inputs: Mapping[str, Version], udfs: Collection[str], names_of: NamesOf
) -> dict[str, Origin]:
    """Return the origin of each traceable column. `names_of` asks the engine for a query's columns."""
    names, tree = names_of(query), query.copy()
    _mark_fitted_models(tree, inputs)
    _spell_out_structs(tree, query, names_of)
    _write_out_windows(tree)
    schema = _schema(inputs)
    tree = qualify(tree, dialect=_DUCKDB, schema=schema, validate_qualify_columns=False, identify=False)
    for union in reversed(list(tree.find_all(exp.SetOperation))):
        if union.args.get("by_name"):
            _align_by_name(union)
    if not (scope := build_scope(tree)):
        return {}
    traced = tree.named_selects
    places = {name: traced.index(_folded(name)) for name in names if _folded(name) in traced}
    if len(names) == len(traced) and not tree.is_star and not tree.find(exp.Columns):
        # The engine has its own names for columns without an alias.
        places = {name: at for at, name in enumerate(names)}
    seen: dict[tuple[object, ...], Node] = {}
    return {
        name: _origin(to_node(at, scope, _DUCKDB, schema, trim_selects=False, _cache=seen), inputs, udfs)
        for name, at in places.items()
    }


def _folded(name: str) -> str:
    return _DUCKDB.normalize_identifier(exp.to_identifier(name)).name


def _schema(inputs: Mapping[str, Version]) -> MappingSchema:
    schemas: dict[str, dict[str, dict[str, str]]] = {}
    for relation, version in inputs.items():
        schema, name = map(_folded, split_relation(relation))
        schemas.setdefault(schema, {})[name] = dict.fromkeys(map(_folded, version.column_names), "unknown")
    return MappingSchema(dict(schemas), dialect=_DUCKDB, normalize=False)


def _mark_fitted_models(tree: exp.Query, inputs: Mapping[str, Version]) -> None:
    """Mark each fitted model that is passed to a UDF, since sqlglot would take it for a column."""
    for column in list(tree.find_all(exp.Column)):
        if column.db:
            column.set("db", None)
        elif column.table == "main" and column.name in inputs:
            column.replace(exp.var(column.name)).meta[_FITTED] = column.name


def _spell_out_structs(tree: exp.Query, original: exp.Query, names_of: NamesOf) -> None:
    """Expand each `struct.*` into its fields, since sqlglot cannot know what a UDF returns."""
    pairs = list(zip(tree.find_all(exp.Select), original.find_all(exp.Select), strict=True))
    for select, written in pairs:
        tables = {
            clause.this.alias_or_name.lower()
            for clause in (select.args.get("from_"), *(select.args.get("joins") or []))
            if clause
        }
        items = []
        for item, as_written in zip(select.expressions, written.expressions, strict=True):
            if (struct := _spread_struct(item, tables)) and (
                fields := _fields(written, as_written, names_of)
            ):
                items += [exp.Dot.build([struct.copy(), exp.to_identifier(one)]).as_(one) for one in fields]
            else:
                items.append(item)
        select.set("expressions", items)


def _spread_struct(item: exp.Expr, tables: Collection[str]) -> exp.Expr | None:
    if isinstance(item, exp.Column) and item.is_star and item.table.lower() not in tables:
        return exp.column(item.args["table"].copy())
    if isinstance(item, exp.Dot) and item.is_star:
        return item.this
    return item if isinstance(item, exp.Explode) else None


def _fields(select: exp.Select, item: exp.Expr, names_of: NamesOf) -> list[str]:
    probe, clauses = exp.select(item.copy()), select.copy().args
    for clause in ("from_", "joins"):
        probe.set(clause, clauses.get(clause))
    holder: exp.Expr | None = select
    while holder:
        # The engine ignores CTEs that the probe does not read.
        if ctes := holder.args.get("with_"):
            probe = exp.select("*").from_(probe.subquery())
            probe.set("with_", ctes.copy())
        holder = holder.parent
    try:
        return names_of(probe)
    except EtlError:
        return []  # a correlated subquery cannot run alone


def _write_out_windows(tree: exp.Query) -> None:
    for select in tree.find_all(exp.Select):
        named = {window.name.lower(): window for window in select.args.get("windows") or []}
        for window in [one for item in select.expressions for one in item.find_all(exp.Window)]:
            if definition := named.get(window.alias.lower()):
                window.set("alias", None)
                for clause in ("partition_by", "order", "spec"):
                    window.set(clause, window.args.get(clause) or definition.copy().args.get(clause))


def _align_by_name(union: exp.SetOperation) -> None:
    """Rewrite a UNION BY NAME as a positional one, since sqlglot follows columns by position."""
    sides = [union.left.unnest(), union.right.unnest()]
    own_names = [[item.alias_or_name for item in _branches(side)[0].expressions] for side in sides]
    names = list(dict.fromkeys(name for own in own_names for name in own))
    for side, own in zip(sides, own_names, strict=True):
        for select in _branches(side):
            items = dict(zip(own, select.expressions, strict=False))
            select.set("expressions", [items.get(name) or exp.null().as_(name) for name in names])
    union.set("by_name", None)


def _branches(query: exp.Expr) -> Sequence[exp.Expr]:
    if isinstance(query, exp.SetOperation):
        return [*_branches(query.left.unnest()), *_branches(query.right.unnest())]
    return [query]


def _origin(column: Node, inputs: Mapping[str, Version], udfs: Collection[str]) -> Origin:
    origin = Origin()
    relations = {_folded(name): name for name in inputs}
    for step in column.walk():
        made = step.expression.unalias()
        if isinstance(made, exp.Table):
            if relation := relations.get(relation_name(made.db, made.name)):
                spelling = {_folded(name): name for name in inputs[relation].column_names}
                if name := spelling.get(exp.to_column(step.name).name):
                    origin.sources.add((relation, name))
                else:
                    origin.is_whole = False
        elif isinstance(made, exp.Placeholder | exp.Star | exp.Query) and not step.downstream:
            origin.is_whole = False
        elif not _is_copy(made) and not isinstance(step.source, exp.SetOperation):
            origin.udfs.update(called(made, udfs))
            origin.sources |= {(one.name, None) for one in made.find_all(exp.Var) if _FITTED in one.meta}
            origin.formula = origin.formula or _as_written(made)
    return origin


def _is_copy(made: exp.Expr) -> bool:
    if isinstance(made, exp.Coalesce):  # what `using` turns into
        parts = list(made.iter_expressions())
        return all(isinstance(part, exp.Column) and part.name == made.this.name for part in parts)
    return isinstance(made, exp.Column | exp.Null)


def _as_written(made: exp.Expr) -> str:
    """Return the SQL of an expression, with a column qualified only if its name is ambiguous."""
    made = made.copy()
    columns = list(made.find_all(exp.Column))
    tables = Counter(name for _, name in {(column.table, column.name) for column in columns})
    for column in columns:
        if tables[column.name] == 1:
            column.set("table", None)
    return to_sql(made)
