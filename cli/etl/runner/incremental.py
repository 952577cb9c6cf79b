"""Join an incremental model's new rows to its old ones, as dbt does."""

from etl.compiler.names import quoted
from etl.errors import EtlError, suggest
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.records import Column, Version


def unique_key(node: Node, names: list[str]) -> list[str]:
    keys = as_list(node.config.get("unique_key"))
    for key in keys:
        if key.lower() not in map(str.lower, names):
            raise EtlError(f"`unique_key` names `{key}`, which is no column", fix=suggest(key, names))
    return [] if node.config.get("incremental_strategy") == "append" else keys


def merge_sql(node: Node, old: Version, new: Version) -> str | None:
    """Return SQL that merges the tables `old` and `new`, or None if the new parts can just be appended."""
    keys = unique_key(node, new.column_names)
    columns = _columns(node, old, new)
    if not keys and old.columns == new.columns:
        return None

    def select(version: Version, table: str) -> str:
        # The union widens a type that has changed, where a cast would round the values.
        held = {name: f"{table}.{quoted(name)}" for name in version.column_names}
        values = (f"{held.get(name, f'cast(null as {kind})')} as {quoted(name)}" for name, kind in columns)
        return f"select {', '.join(values)} from {table}"

    same_key = " and ".join(f'"old".{quoted(key)} = "new".{quoted(key)}' for key in keys)
    replaced = f' anti join "new" on {same_key}' if keys else ""
    return select(old, '"old"') + replaced + " union all " + select(new, '"new"')


def _columns(node: Node, old: Version, new: Version) -> list[Column]:
    policy = node.config.get("on_schema_change", "ignore")
    removed = [name for name in old.column_names if name not in new.column_names]
    if (policy == "fail" and set(old.columns) != set(new.columns)) or (policy == "ignore" and removed):
        changed = ", ".join(sorted({column.name for column in set(old.columns) ^ set(new.columns)}))
        fix = "run with --full-refresh, or set `on_schema_change` to append_new_columns or sync_all_columns"
        raise EtlError(f"the columns differ from the stored ones: {changed}", fix=fix)
    if policy == "append_new_columns":
        return old.columns + [column for column in new.columns if column.name not in old.column_names]
    return new.columns if policy == "sync_all_columns" else old.columns
