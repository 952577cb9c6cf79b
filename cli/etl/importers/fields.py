"""Translate a record's fields, and a recipe's conditions and templates that name them, into SQL."""

import ast
import re
import string
from dataclasses import dataclass, field
from functools import partial

from etl.display import excerpt
from etl.importers.literals import Sql, sql
from etl.importers.recipe import NotCarried

_OWN_COLUMNS = ("id", "url", "source", "license")
# A list under one of these names stays in `meta`.
_MAY_BE_LISTS = ("source", "license")
# Where Data-Juicer keeps what its operators found.
STATISTICS = "__dj__stats__."
_FOUND = re.compile(r"^__dj__(?:stats|meta|batch_meta)__\.")
_SIGNS = {ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<=", ast.Eq: "=", ast.NotEq: "<>"}


@dataclass
class Fields:
    text_field: str
    # The newest column under each name that a step gave its result. Statistics hide no field of a record.
    added: dict[str, str] = field(default_factory=dict)
    # The fields of `meta` that steps read, write, and compare as numbers.
    read: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    lacks_a_step: bool = False

    def column(self, name: str) -> str | None:
        if name == self.text_field:
            return "text"
        if name in _OWN_COLUMNS:
            return name
        return self.added.get(name) or self.added.get(_FOUND.sub("", name))

    def value(self, name: str) -> Sql:
        return Sql(self.column(name) or f"(meta ->> {self._path(name)})")

    def json(self, name: str) -> Sql:
        column = self.column(name)
        if column in _MAY_BE_LISTS:
            return Sql(f"coalesce(json_extract(meta, '$.{column}'), to_json({column}))")
        return Sql(f"to_json({column})" if column else f"json_extract(meta, {self._path(name)})")

    def number(self, name: str, is_gated: bool = True) -> Sql:
        if self.column(name) in self.added.values():
            return self.value(name)
        self.numbers += [name] if is_gated else []
        return Sql(f"try_cast({self.value(name)} as double)")

    def replaced(self, values: dict[str, str]) -> dict[str, str]:
        """Return the SQL for each column that changes when fields get these values."""
        columns: dict[str, str] = {}
        for name, value in values.items():
            if column := self.column(name):
                columns[column] = value
                continue
            for key in reversed(name.split(".")):
                value = f"json_object({sql(key)}, {value})"
            columns["meta"] = f"json_merge_patch({columns.get('meta', 'meta')}, {value})"
            self.written.append(name)
        return columns

    def filled(self, template: str, record: dict[str, object] | None = None) -> Sql:
        """Return SQL that fills a template like `Q: {query}` from each row, or from one given record."""
        try:
            parts = list(string.Formatter().parse(template))
        except ValueError as error:
            raise NotCarried(f"the template {excerpt(template)} cannot be read: {error}") from error
        if not isinstance(record, dict | None):
            raise NotCarried(f"the example {excerpt(record)} is no mapping of fields")
        terms: list[str] = []
        for words, name, form, conversion in parts:
            if form or conversion or name == "" or (name and record is not None and name not in record):
                raise NotCarried(f"`{{{name}}}` in the template {excerpt(template)} names no plain field")
            terms += [sql(words)] if words else []
            terms += [self.value(name) if record is None else sql(str(record[name]))] if name else []
        return Sql(terms[0] if len(terms) == 1 else f"concat({', '.join(terms or [sql('')])})")

    def condition(self, written: str) -> Sql:
        """Translate Python comparisons, joined by `and` and `or`, into SQL. They are never run."""
        try:
            return Sql(self._condition(ast.parse(written.strip(), mode="eval").body))
        except (SyntaxError, ValueError) as error:
            cause = f"{excerpt(written)} is more than comparisons of fields, joined by `and` and `or`"
            raise NotCarried(cause) from error

    def _condition(self, node: ast.expr) -> str:
        if isinstance(node, ast.BoolOp):
            word = " and " if isinstance(node.op, ast.And) else " or "
            return f"({word.join(map(self._condition, node.values))})"
        if not isinstance(node, ast.Compare) or not all(type(sign) in _SIGNS for sign in node.ops):
            raise ValueError
        sides = [node.left, *node.comparators]
        pairs = zip(sides, node.ops, sides[1:], strict=False)
        return " and ".join(self._comparison(left, _SIGNS[type(sign)], right) for left, sign, right in pairs)

    def _comparison(self, left: ast.expr, sign: str, right: ast.expr) -> str:
        constants = [ast.literal_eval(side) for side in (left, right) if not _dotted(side)]
        if not all(isinstance(one, str | int | float) for one in constants):
            raise ValueError

        def compared(as_numbers: bool) -> str:
            read = partial(self.number, is_gated=bool(constants)) if as_numbers else self.value
            terms = (read(name) if (name := _dotted(side)) else sql(ast.literal_eval(side)) for side in sides)
            return f" {sign} ".join(terms)

        sides = left, right
        if not constants:
            return f"coalesce({compared(True)}, {compared(False)})"
        if isinstance(constants[0], bool):
            return f" {sign} ".join(
                f"try_cast({self.value(name)} as boolean)" if (name := _dotted(side)) else sql(constants[0])
                for side in sides
            )
        return compared(not isinstance(constants[0], str))

    def _path(self, name: str) -> str:
        if self.lacks_a_step and name.startswith("__dj__"):
            raise NotCarried(f"it needs `{name}`, which none of the steps that are carried over gives")
        if name not in (*self.read, *self.written):
            self.read.append(name)
        keys = name.split(".")
        if all(re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) for key in keys):
            return sql(f"$.{name}")
        return sql("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def _dotted(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
