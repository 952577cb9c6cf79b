"""Map DuckDB's types to Spark's. A type that Spark lacks travels as text."""

from typing import Any

import duckdb

from etl.compiler.names import quoted

# One of DuckDB's types, or None for the result of a function that is Spark's own.
Type = Any

BOOLEAN, BIGINT, DOUBLE, VARCHAR = map(duckdb.sqltype, ("BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR"))
SIGNED = ("tinyint", "smallint", "integer", "bigint")
INTEGERS = (*SIGNED, "utinyint", "usmallint", "uinteger", "ubigint", "hugeint")
NUMBERS = (*INTEGERS, "float", "double", "decimal")

_STAND_INS = {
    "null": "INTEGER",
    "utinyint": "SMALLINT",
    "usmallint": "INTEGER",
    "uinteger": "BIGINT",
    "ubigint": "DECIMAL(20,0)",
    "hugeint": "DECIMAL(38,0)",
    "varchar": "VARCHAR",
}
_SPARK_NAMES = {
    "VARCHAR": "string",
    "BLOB": "binary",
    "TIMESTAMP": "timestamp_ntz",
    "TIMESTAMP WITH TIME ZONE": "timestamp",
}
_SHARED = (*NUMBERS, "boolean", "blob", "date", "timestamp", "timestamp with time zone")


def kind_of(type: Type) -> str:
    return "unknown" if type is None else "json" if str(type) == "JSON" else type.id


def is_plain(type: Type) -> bool:
    """Tell whether both engines compare and order the values of a type alike."""
    return kind_of(type) in (*_SHARED, "varchar", "null", "unknown")


def carrier(type: Type) -> str:
    """Return the DuckDB type that has the same Arrow form as `spark_type(type)`."""
    if type.id in ("list", "array"):
        return f"{carrier(type.children[0][1])}[]"
    if type.id == "map":
        return f"MAP({', '.join(carrier(child) for _, child in type.children)})"
    if type.id in ("struct", "tuple"):
        return f"STRUCT({', '.join(f'{quoted(name)} {carrier(child)}' for name, child in members(type))})"
    return _STAND_INS.get(type.id) or (str(type) if type.id in _SHARED else "VARCHAR")


def spark_type(type: Type) -> str:
    if type.id in ("list", "array"):
        return f"array<{spark_type(type.children[0][1])}>"
    if type.id == "map":
        return f"map<{', '.join(spark_type(child) for _, child in type.children)}>"
    if type.id in ("struct", "tuple"):
        return f"struct<{', '.join(f'{backticked(name)}: {spark_type(one)}' for name, one in members(type))}>"
    return _SPARK_NAMES.get(carrier(type)) or carrier(type).lower()


def members(struct: Type) -> list[tuple[str, Type]]:
    return [(name or f"element{at}", child) for at, (name, child) in enumerate(struct.children, 1)]


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def spark_text(text: str) -> str:
    """Quote a string for Spark, which would otherwise read its escapes and fill in `${name}`."""
    escaped = (f"\\u{ord(one):04x}" if one in "\\'$" or one < " " else one for one in text)
    return f"'{''.join(escaped)}'"


def cast(sql: str, type: Type) -> str:
    return sql if type is None else f"cast({sql} as {spark_type(type)})"
