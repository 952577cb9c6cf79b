"""Quote names and values, so that SQL reads them as they are meant."""

# The built-in relation of the documents that each stage lost. A model of this name hides it.
DROPPED = "dropped"
# DuckDB's functions that give another result at each call.
VOLATILE = ("random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "setseed")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def split_relation(relation: str) -> tuple[str, str]:
    """Split a relation's name into its schema and its table."""
    schema, _, name = relation.rpartition(".")
    return schema or "main", name


def qualified(relation: str) -> str:
    return ".".join(map(quoted, split_relation(relation)))


def literal(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool | int):
        return str(value).lower()
    if isinstance(value, float):
        return f"cast('{value!r}' as double)"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(str(key))}: {literal(item)}" for key, item in value.items()) + "}"
    text = "'" + str(value).replace("'", "''") + "'"
    return "(" + text.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else text
