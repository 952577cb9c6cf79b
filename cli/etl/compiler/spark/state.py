"""Hold what one translation to Spark SQL knows and collects.

Every column gets a name that is unique in the whole query, so Spark has nothing to resolve. A
"bound" expression is a DuckDB tree whose columns go by those names.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlglot import exp

from etl.compiler.dispatch import SPARK_MARK
from etl.compiler.parser import to_sql
from etl.compiler.spark.types import Type
from etl.errors import EtlError, ProjectError
from etl.store.records import Version

# A function that gives the types of a query on DuckDB or, with True, its first row. It raises EtlError.
Ask = Callable[[str, bool], Any]

# A key in the `meta` of a bound column, which says that it belongs to an enclosing query.
OUTER = "outer"

_OR_DUCKDB = "or run the model on DuckDB with {{ config(engine='duckdb') }}"


class NotPortableError(ProjectError):
    """A query cannot run on Spark with the same result. `line` counts in the rendered SQL."""


@dataclass(eq=False)
class Field:
    name: str
    id: str
    type: Type
    # The ids of the stored columns that it is made from.
    reads: frozenset[str]
    # The SQL of a field that is no column, like a subquery. For a subquery after `in`, also its column's id.
    inline: str | None = None
    member: str | None = None

    @property
    def column(self) -> exp.Column:
        return exp.column(self.id)


def direction(descending: bool, nulls_first: bool) -> str:
    return f"{'desc' if descending else 'asc'} nulls {'first' if nulls_first else 'last'}"


class Key(NamedTuple):
    field: Field
    descending: bool = False
    nulls_first: bool = False

    @property
    def direction(self) -> str:
        return direction(self.descending, self.nulls_first)

    def __str__(self) -> str:
        return f"{self.field.id} {self.direction}"


@dataclass
class Relation:
    """This is a translated query. Spark keeps no order, so `order` says where DuckDB would put each row."""

    sql: str
    fields: list[Field]
    order: list[Key] = field(default_factory=list)


@dataclass
class Scan:
    """A scan is a view that the engine must define, with stored columns and each row's position."""

    view: str
    table: str
    version: Version
    fields: list[Field]
    place: Field


@dataclass(frozen=True)
class Call:
    """A call is a function that the engine must define, in which DuckDB computes an expression."""

    name: str
    expression: str
    arguments: tuple[str, ...]
    # The expression over the table `batch`, from and to the types that Spark takes.
    sql: str
    spark_type: str
    udfs: tuple[str, ...]
    # Spark copies a deterministic call into each place that uses its result.
    runs_once: bool


class State:
    def __init__(self, ask: Ask, udfs: Collection[str]) -> None:
        self.udfs = udfs
        self.fields: dict[str, Field] = {}
        self.scans: list[Scan] = []
        self.calls: list[Call] = []
        self.needed: set[str] = set()
        self.warnings: dict[str, int | None] = {}
        # Columns that the SQL just made needs from a step of their own.
        self.prerequisites: list[str] = []
        # Within a subquery or a recursion, where Spark allows nothing that is not deterministic.
        self.is_nested = False
        self.combines_tables = False
        self.line: int | None = None
        self._ask = ask
        self._types: dict[str, Type] = {}
        self._count = 0

    def unique(self, name: str) -> str:
        self._count += 1
        return f"{re.sub('[^a-z0-9]+', '_', name.lower()).strip('_0123456789')[:24] or 'value'}_{self._count}"

    def new_field(self, name: str, type: Type, *origins: Field | exp.Expr) -> Field:
        made = Field(name, self.unique(name), type, self._reads(origins))
        self.fields[made.id] = made
        return made

    def fields_in(self, bound: exp.Expr) -> list[Field]:
        return list(dict.fromkeys(self.fields[column.name] for column in bound.find_all(exp.Column)))

    def need(self, *origins: Field | exp.Expr) -> None:
        """Mark the stored columns behind these values as needed, even if the result shows none of them."""
        self.needed |= self._reads(origins)

    def type_of(self, bound: exp.Expr) -> Type:
        if isinstance(bound, exp.Column):
            return self.fields[bound.name].type
        if self.is_untyped(bound):
            return None
        if any(map(self.states_a_type, bound.find_all(exp.Cast))):
            bound = bound.transform(
                lambda one: exp.Cast(this=exp.null(), to=one.to.copy()) if self.states_a_type(one) else one
            )
        if (sql := to_sql(bound)) not in self._types:
            given = ", ".join(f"{typed_null(one.type)} as {one.id}" for one in self.fields_in(bound))
            self._types[sql] = self._types_of(f"select {sql} from (select {given or 1})", bound)[0]
        return self._types[sql]

    def united_type(self, types: Iterable[Type], node: exp.Expr) -> Type:
        distinct = {str(one): one for one in types}
        if len(distinct) == 1 or "None" in distinct:
            return distinct.get("None", next(iter(distinct.values())))
        union = " union all ".join(f"select {typed_null(one)}" for one in distinct.values())
        return self._types_of(union, node)[0]

    def is_untyped(self, bound: exp.Expr) -> bool:
        return any(
            is_sparks_own(node) or (isinstance(node, exp.Column) and self.fields[node.name].type is None)
            for node in bound.walk(prune=lambda inner: isinstance(inner, exp.Cast))
        )

    def states_a_type(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Cast) and self.is_untyped(node.this)

    @contextmanager
    def nesting(self) -> Iterator[None]:
        was_nested, self.is_nested = self.is_nested, True
        try:
            yield
        finally:
            self.is_nested = was_nested

    def check_comparable(self, node: exp.Expr, *types: Type) -> None:
        """Refuse to group or match by intervals, which travel as text, or maps, which Spark can't compare."""
        if any(re.search(r"\b(MAP\(|INTERVAL\b)", str(type)) for type in types):
            what = "grouping or matching by a map or an interval"
            raise self.refusal(node, what, "cast it to text or a number")

    def text_of(self, constant: exp.Expr) -> str | None:
        """Compute a constant on DuckDB and return it as text. This raises EtlError if that fails."""
        return self._ask(f"select cast(({to_sql(constant)}) as varchar)", True)[0]

    def refusal(self, node: exp.Expr, what: str, alternative: str) -> NotPortableError:
        cause = f"{what} cannot run on Spark with the same result"
        return NotPortableError(cause, line=line_of(node) or self.line, fix=f"{alternative}; {_OR_DUCKDB}")

    def warn(self, node: exp.Expr, message: str) -> None:
        self.warnings.setdefault(message, line_of(node) or self.line)

    def _types_of(self, sql: str, node: exp.Expr) -> Sequence[Type]:
        try:
            return self._ask(sql, False)
        except EtlError as error:
            reason = error.cause.partition("\n")[0]
            raise self.refusal(node, f"this expression ({reason})", "write it more plainly") from error

    def _reads(self, origins: Iterable[Field | exp.Expr]) -> frozenset[str]:
        found = ([one] if isinstance(one, Field) else self.fields_in(one) for one in origins)
        return frozenset().union(*(one.reads for fields in found for one in fields))


def typed_null(type: Type) -> str:
    return "null" if type.id == "null" else f"cast(null as {type})"


def restored(field: Field) -> str:
    """Return DuckDB SQL that casts a column that came from Spark back to its own type."""
    if field.type is None:
        return field.id
    return "null" if field.type.id == "null" else f"cast({field.id} as {field.type})"


def is_sparks_own(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.startswith(SPARK_MARK)


def function_name(node: exp.Expr) -> str:
    """Return a function's name in DuckDB, or an empty string for an operator."""
    if isinstance(node, exp.Anonymous):
        return node.name.lower()
    called = re.match(r"(\w+)\(", to_sql(node)) if isinstance(node, exp.Func) else None
    return called[1].lower() if called else ""


def line_of(node: exp.Expr | None) -> int | None:
    while node is not None:
        if lines := [inner.meta["line"] for inner in node.walk() if "line" in inner.meta]:
            return min(lines)
        node = node.parent
    return None


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
