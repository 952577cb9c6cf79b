"""What the runner and the gates ask of an engine. They always speak DuckDB's SQL to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from sqlglot import exp

from etl.compiler.context import Rows
from etl.compiler.names import qualified
from etl.compiler.parser import parse_query
from etl.compiler.queries import Query, resolve
from etl.engines.udfs.loader import UdfLoader
from etl.engines.workers import Progress
from etl.project.python.udf_index import UdfIndex
from etl.store.files import Place
from etl.store.records import Column, Part, Version
from etl.store.store import Store

if TYPE_CHECKING:
    from etl.engines.write_plan import Task, WritePlan

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Output:
    relation: str
    columns: Sequence[Column]
    progress: Progress
    # Whatever changes the rows besides the query, its inputs and its UDFs.
    salt: object


class Written(NamedTuple):
    parts: list[Part]
    reused: int = 0
    # For each part, the task that gave it. Empty if the query ran whole.
    tasks: Sequence["Task"] = ()

    @classmethod
    def of(
        cls, tasks: Sequence["Task"], finished: Mapping[str, list[Part]], fresh: Collection[str]
    ) -> "Written":
        pairs = [(task, part) for task in tasks for part in finished[task.key]]
        reused = sum(task.key not in fresh for task, _ in pairs)
        return cls([part for _, part in pairs], reused, [task for task, _ in pairs])


class Engine(ABC):
    name: str
    # SQL for a number that tells the rows of a table apart, in their order.
    row_position: str

    def __init__(self, store: Store, udfs: UdfIndex, root: Path, loader: UdfLoader) -> None:
        self.store = store
        self.udfs = udfs
        self.root = root
        self.loader = loader

    def prepare(self, sql: str | exp.Query, inputs: Mapping[str, Version]) -> Query:
        udfs = self.udfs.functions
        tree = parse_query(sql, udfs) if isinstance(sql, str) else sql
        return resolve(tree, inputs, self.store, udfs, self.name)

    def whole_of(self, version: Version) -> Query:
        return self.prepare(f"select * from {qualified(version.relation)}", {version.relation: version})

    def count_by_parts(self, query: Query) -> int | None:
        """Its rows, if they are counted sooner part by part than in one query."""
        return None

    @abstractmethod
    def describe(self, query: Query) -> list[Column]: ...

    @abstractmethod
    def fetch(self, query: Query, around: str = "{}") -> Rows:
        """`around` is SQL in which the first `{}` stands for the query."""

    @abstractmethod
    def arrow(self, query: Query, around: str = "{}") -> Any: ...

    @abstractmethod
    def write(self, planned: "WritePlan", output: Output) -> Written: ...

    @abstractmethod
    def spread(self, function: Callable[[Any, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in any order. The function gets a DuckDB engine where it runs, and must pickle."""

    def unseen(self, places: Sequence[Place]) -> set[Place]:
        """Those that are not there for what `spread` runs."""
        return set()

    @abstractmethod
    def close(self) -> None: ...
