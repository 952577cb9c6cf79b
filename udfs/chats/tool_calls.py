"""Check tool calls against the JSON Schema of their tools."""

import json
import re
from collections.abc import Iterator
from typing import Any

from .records import Function

_MASK = re.compile(r"<[A-Z]+(?:_\w+)?>")
# Schemas that were made from Python signatures use Python's names for the types.
_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
}


def call_faults(calls: list[Function], tools: list[Any]) -> Iterator[str]:
    """Yield what is wrong with the calls. Without tools, only the arguments' JSON can be checked."""
    functions = (tool.get("function", tool) for tool in tools if isinstance(tool, dict))
    schemas = {str(one.get("name")): one.get("parameters") for one in functions if isinstance(one, dict)}
    for call in calls:
        try:
            arguments = json.loads(call.arguments or "{}")
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            yield "its arguments are no JSON object"
        elif schemas and call.name not in schemas:
            yield "it calls a tool that the chat lacks"
        elif isinstance(schema := schemas.get(call.name or ""), dict):
            yield from _misses(arguments, schema)


def _misses(arguments: dict[str, Any], schema: dict[str, Any]) -> list[str]:
    """List how the arguments break the schema, naming only its keywords, as a value may be personal data."""
    from jsonschema import Draft202012Validator
    from referencing import Registry

    closed = {"additionalProperties": False} if schema.get("properties") else {}
    # An empty registry fetches no `$ref`.
    validator = Draft202012Validator(closed | _with_json_types(schema), registry=Registry())
    try:
        errors = list(validator.iter_errors(arguments))
    except Exception:  # the schema is the record's own, and may be wrong in any way
        return []
    required = schema.get("required") or ()
    return sorted(
        f"its arguments break `{error.validator}` in the schema"
        for error in errors
        if not (isinstance(error.instance, str) and _MASK.search(error.instance))
        and not (error.instance is None and len(error.path) == 1 and error.path[0] not in required)
    )


def _with_json_types(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_with_json_types, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: _TYPES.get(value.lower(), value.lower())
        if key == "type" and isinstance(value, str)
        else _with_json_types(value)
        for key, value in schema.items()
    }
