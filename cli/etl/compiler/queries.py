"""Bind a query to exact versions of what it reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from sqlglot import exp

from etl.compiler.parser import called, named_tables, parse_query, relation_name, to_sql
from etl.compiler.sql_trees import inline
from etl.errors import EtlError
from etl.store.folder import artifact_name
from etl.store.records import Version
from etl.store.store import Store

STORED_SCHEMA = "_store"
# A key in the `meta` of an inlined view or ephemeral model, for its relation and its version's id.
INLINED = "inlined"
# A key in the `meta` of the literal that names a fitted model's folder, for the size of its files.
_ARTIFACT_BYTES = "artifact bytes"


@dataclass
class Query:
    """A Query reads only stored parts, since its views and ephemeral models are inlined."""

    tree: exp.Query
    tables: dict[str, Version] = field(default_factory=dict)  # by their names in STORED_SCHEMA
    udfs: list[str] = field(default_factory=list)

    @cached_property
    def sql(self) -> str:
        """Return the tree as SQL. This is cached, so make a new Query after changing the tree."""
        return to_sql(self.tree)

    @property
    def stored_bytes(self) -> int:
        return sum(version.stored_bytes for version in self.tables.values())

    @property
    def artifact_bytes(self) -> int:
        """Return the size of the files of the fitted models that the query passes to UDFs."""
        sizes = {one.this: one.meta.get(_ARTIFACT_BYTES, 0) for one in self.tree.find_all(exp.Literal)}
        return sum(sizes.values())


def stored_name(version: Version) -> str:
    return f"{version.relation}@{version.content_id}"


def resolve(
    tree: exp.Query, inputs: Mapping[str, Version], store: Store, udfs: Collection[str], engine: str
) -> Query:
    tables: dict[str, Version] = {}

    def bind(query: exp.Query, versions: Mapping[str, Version]) -> exp.Query:
        for column in list(query.find_all(exp.Column)):
            if column.db:
                column.replace(_without_schema(column, versions))
            elif column.table == "main" and (version := versions.get(column.name)):
                column.replace(_artifact(version))
        for table in list(named_tables(query)):
            name = relation_name(table.db, table.name)
            if not (version := versions.get(name)):
                raise EtlError(f"unknown table `{name}`", fix="read it with ref(), and build it first")
            alias = exp.TableAlias(this=exp.to_identifier(table.name, quoted=True))
            table.set("alias", table.args.get("alias") or alias)
            if version.sql:
                view = _parsed(version.sql_on(engine), frozenset(udfs)).copy()
                view.meta[INLINED] = version.relation, version.id
                inline(table, bind(view, store.parents_of(version)))
            else:
                tables[stored_name(version)] = version
                table.set("this", exp.to_identifier(stored_name(version), quoted=True))
                table.set("db", exp.to_identifier(STORED_SCHEMA))
        return query

    bound = bind(tree.copy(), inputs)
    return Query(bound, tables, called(bound, udfs))


@lru_cache(maxsize=64)
def _parsed(sql: str, udfs: frozenset[str]) -> exp.Query:
    """Parse a view once. Each later model and gate reads it, and a copy costs a tenth of a parse."""
    return parse_query(sql, udfs)


def _without_schema(column: exp.Column, relations: Collection[str]) -> exp.Expr:
    """Drop the schema from a column of three or more names, or read them as members of structs."""
    names: list[exp.Expr] = [part.copy() for part in column.parts]
    if relation_name(names[0].name, names[1].name) in relations:
        del names[0]
    start = exp.Column(table=names[0], this=names[1])
    return exp.Dot.build([start, *names[2:]]) if names[2:] else start


def _artifact(version: Version) -> exp.Literal:
    """Return a fitted model's folder as a literal. It is relative, so no key depends on the store's place."""
    if version.materialized != "fitted":
        fix = "put it after `from`; only a fitted model can be the argument of a UDF"
        raise EtlError(f"ref('{version.relation}') is used as a value", fix=fix)
    name = exp.Literal.string(artifact_name(version.relation, version.parts[0].key))
    name.meta[_ARTIFACT_BYTES] = sum(size for size, _ in version.files.values())
    return name
