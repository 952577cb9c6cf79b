"""Find the ancestors that give a column its values. No graph is needed, so this works on a pinned build."""

from collections.abc import Collection, Iterator, Mapping

from sqlglot import exp

from etl.compiler.parser import named_tables, parse_query, relation_name
from etl.store.records import Version


def ancestors_of(version: Version, versions: Mapping[str, Version]) -> Iterator[Version]:
    """Yield the nearest ancestors first, and of those the widest, as it is least likely to be a lookup."""
    seen, generation = {version.relation}, [version]
    while generation:
        names = {name for one in generation for name in one.parents if name in versions} - seen
        seen |= names
        generation = [versions[name] for name in sorted(names)]
        yield from sorted(generation, key=lambda one: -len(one.columns))


def has_column(version: Version, name: str) -> bool:
    return name in map(str.lower, version.column_names)


def only_passes_on(
    view: Version, names: Collection[str], versions: Mapping[str, Version], udfs: Collection[str]
) -> bool:
    """Say whether a view passes `doc_id` and these columns on unchanged from its parents."""
    if not view.sql:
        return False
    tree = parse_query(view.sql, udfs)
    read = {relation_name(table.db, table.name) for table in named_tables(tree)}
    if not read <= versions.keys():
        return False
    parents = [versions[name] for name in read]
    givers = [one for one in parents if any(has_column(one, name) for name in names)]
    if not givers or not all(has_column(one, "doc_id") for one in givers):
        return False
    if len(givers) > 1 and any(join.kind not in ("SEMI", "ANTI") for join in tree.find_all(exp.Join)):
        return False
    tables = {one.alias_or_name.lower() for one in tree.find_all(exp.Table, exp.Subquery)}
    return not any(_may_define(node, {"doc_id", *names}, tables) for node in tree.walk())


def _may_define(node: exp.Expr, names: set[str], tables: set[str]) -> bool:
    if isinstance(node, exp.Alias):
        return node.alias.lower() in names
    if isinstance(node, exp.TableAlias):
        return bool(node.columns)
    if isinstance(node, exp.Table):
        return not isinstance(node.this, exp.Identifier)
    if not isinstance(node.parent, exp.Select) or node.arg_key != "expressions":
        return False
    if isinstance(node, exp.Column):  # as a field of a struct
        return bool(node.table) and node.table.lower() not in tables and node.name.lower() in {*names, "*"}
    return not isinstance(node, exp.Star | exp.Literal)
