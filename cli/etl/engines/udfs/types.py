"""SQL and Arrow types from a UDF's annotations."""

import datetime
import inspect
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from etl._udf import Batch
from etl.compiler.names import quoted

_SCALARS: dict[object, tuple[str, pa.DataType]] = {
    str: ("VARCHAR", pa.large_string()),
    int: ("BIGINT", pa.int64()),
    float: ("DOUBLE", pa.float64()),
    bool: ("BOOLEAN", pa.bool_()),
    bytes: ("BLOB", pa.large_binary()),
    datetime.date: ("DATE", pa.date32()),
    datetime.datetime: ("TIMESTAMP", pa.timestamp("us")),
    Path: ("VARCHAR", pa.large_string()),
}


class Slot(NamedTuple):
    """The type of a UDF's parameter or result."""

    sql_type: str
    arrow_type: pa.DataType
    is_batch: bool
    takes_null: bool
    is_artifact: bool


class Signature(NamedTuple):
    parameters: list[Slot]
    result: Slot
    defaults: tuple[Any, ...]


class Function(Protocol):
    """A loaded UDF or variant, which takes Arrow columns and returns one."""

    signature: Signature

    def __call__(self, *columns: Any) -> Any: ...


def read_signature(function: Callable[..., Any]) -> Signature:
    """Read a UDF's annotations, or raise a TypeError that is worded for its author."""
    hints = typing.get_type_hints(function)
    parameters = inspect.signature(function).parameters.values()
    if not parameters or any(
        one.kind not in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD) for one in parameters
    ):
        raise TypeError("it needs one or more plain parameters, without * or **")
    names = [*(parameter.name for parameter in parameters), "return"]
    for name in names:
        if name not in hints:
            raise TypeError(f"{'its result' if name == 'return' else f'`{name}`'} has no type annotation")
    *taken, result = (_slot(hints[name]) for name in names)
    if result.is_batch != any(slot.is_batch for slot in taken):
        raise TypeError("it must both take and return Batch[...], or do neither")
    return Signature(taken, result, tuple(one.default for one in parameters if one.default is not one.empty))


def _slot(hint: Any) -> Slot:
    is_batch = typing.get_origin(hint) is Batch
    element = typing.get_args(hint)[0] if is_batch else hint
    plain = _without_none(element)
    return Slot(*_types(plain), is_batch, plain is not element, plain is Path)


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        others = [option for option in typing.get_args(hint) if option is not type(None)]
        return others[0] if len(others) == 1 else hint
    return hint


def _types(hint: Any) -> tuple[str, pa.DataType]:
    hint = _without_none(hint)
    if hint in _SCALARS:
        return _SCALARS[hint]
    if typing.get_origin(hint) is list:
        sql_type, arrow_type = _types(typing.get_args(hint)[0])
        return f"{sql_type}[]", pa.large_list(arrow_type)
    if typing.get_origin(hint) is dict:
        (key_sql, key), (value_sql, value) = map(_types, typing.get_args(hint))
        return f"MAP({key_sql}, {value_sql})", pa.map_(key, value)
    if typing.is_typeddict(hint):
        fields = {name: _types(field) for name, field in typing.get_type_hints(hint).items()}
        spelled = ", ".join(f"{quoted(name)} {sql_type}" for name, (sql_type, _) in fields.items())
        return f"STRUCT({spelled})", pa.struct([(name, kind) for name, (_, kind) in fields.items()])
    if getattr(hint, "__module__", "") == "numpy" and hint.__name__ in ("int32", "float32"):
        return ("INTEGER", pa.int32()) if hint.__name__ == "int32" else ("FLOAT", pa.float32())
    raise TypeError(f"`{getattr(hint, '__name__', hint)}` has no SQL type")
