"""Spell names and values so that they mean the same in a project's SQL and YAML, which go through Jinja."""

import json
import re
from decimal import Decimal
from functools import cache

import duckdb
import yaml
from sqlglot.dialects.duckdb import DuckDB

from etl.compiler.names import quoted
from etl.display import printable

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CALL = re.compile(r"\s*(ref|source|var|env_var)\(")


def sql_name(name: str) -> str:
    if _PLAIN.fullmatch(name) and name.lower() not in _keywords():
        return name
    is_inert = "{" not in name and name.isprintable()
    return quoted(name) if is_inert else _through_jinja(quoted(name))


def number(value: Decimal) -> str:
    if abs(value.adjusted()) < 20:
        return format(value.normalize() + 0, "f")
    # YAML needs the point, and the exponent's sign.
    return f"{value:.{max(1, len(value.normalize().as_tuple().digits) - 1)}e}"


def yaml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {yaml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(yaml_value, value))}]"
    if isinstance(value, Decimal):
        return number(value)
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and yaml.safe_load(value) == value:
        return value
    text = _through_jinja(value) if "{{" in value or _CALL.match(value) else value
    is_legible = printable(text) == text
    return yaml.safe_dump(text, default_style='"', allow_unicode=is_legible, width=1 << 30).rstrip("\n")


def _through_jinja(text: str) -> str:
    escaped = text.encode("unicode_escape").decode().replace("'", "\\'")
    return "{{ '" + escaped.replace("{", "\\x7b").replace("}", "\\x7d") + "' }}"


@cache
def _keywords() -> set[str]:
    """Return DuckDB's reserved words, and those of sqlglot, which reads a model first."""
    with duckdb.connect() as database:
        found = database.sql("from duckdb_keywords() where keyword_category <> 'unreserved'").fetchall()
    return {word for word, *_ in found} | set(map(str.lower, DuckDB.Tokenizer.KEYWORDS))
