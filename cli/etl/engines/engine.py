"""The interface that the runner and the gates use for an engine. Its queries are in DuckDB's dialect."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlglot import exp

from etl.compiler.context import Rows
from etl.compiler.names import qualified
from etl.compiler.parser import parse_query
from etl.compiler.queries import Query, resolve
from etl.compiler.stream_plans import SortKey, Stream
from etl.engines.udfs.loader import UdfLoader
from etl.engines.workers import Item, Progress, Result
from etl.project.python.udf_index import UdfIndex
from etl.store.files import Place
from etl.store.records import Column, Part, Version
from etl.store.store import Store


@dataclass(frozen=True)
class Output:
    relation: str
    columns: Sequence[Column]
    progress: Progress
    # Whatever changes the rows besides the query, its inputs and its UDFs.
    salt: object


@dataclass(frozen=True)
class Task:
    stream: Stream
    part: Part
    key: str


class WritePlan(NamedTuple):
    query: Query
    # None if the query must see all rows at once.
    tasks: list[Task] | None
    keys: list[SortKey]
    # Whether its tasks may run in worker processes, each of which would load so many bytes of fitted models.
    may_offload: bool = False
    artifact_bytes: int = 0
    # Whether the results of its UDFs are cached for each part.
    remembers_calls: bool = False


class Written(NamedTuple):
    parts: list[Part]
    reused: int = 0
    # For each part, the task that gave it. Empty if the query ran whole.
    tasks: Sequence[Task] = ()

    @classmethod
    def of(
        cls, tasks: Sequence[Task], finished: Mapping[str, list[Part]], fresh: Collection[str]
    ) -> "Written":
        pairs = [(task, part) for task in tasks for part in finished[task.key]]
        reused = sum(task.key not in fresh for task, _ in pairs)
        return cls([part for _, part in pairs], reused, [task for task, _ in pairs])


class Engine(ABC):
    name: str
    # SQL for a number that tells the rows of a table apart, in their order.
    row_position: str
    store: Store
    udfs: UdfIndex
    root: Path
    loader: UdfLoader

    def prepare(self, sql: str | exp.Query, inputs: Mapping[str, Version]) -> Query:
        udfs = self.udfs.functions
        tree = parse_query(sql, udfs) if isinstance(sql, str) else sql
        return resolve(tree, inputs, self.store, udfs, self.name)

    def whole_of(self, version: Version) -> Query:
        return self.prepare(f"select * from {qualified(version.relation)}", {version.relation: version})

    def count_by_parts(self, query: Query) -> int | None:
        """Count a query's rows part by part, or return None if a single query would be faster."""
        return None

    @abstractmethod
    def describe(self, query: Query) -> list[Column]: ...

    @abstractmethod
    def fetch(self, query: Query, around: str = "{}") -> Rows:
        """Fetch the rows of the SQL `around`, in which the first `{}` stands for the query."""

    @abstractmethod
    def arrow(self, query: Query, around: str = "{}") -> Any: ...

    @abstractmethod
    def write(self, planned: WritePlan, output: Output) -> Written: ...

    @abstractmethod
    def spread(self, function: Callable[[Any, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Run a picklable function on each item with a local DuckDB engine. Results come in any order."""

    def unseen(self, places: Sequence[Place]) -> set[Place]:
        """Return the places that the functions run by `spread` cannot see."""
        return set()

    @abstractmethod
    def close(self) -> None: ...
