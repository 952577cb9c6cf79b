"""Call a UDF on Arrow columns, whether it was written for rows or for batches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl._shared_work import shared
from etl.display import excerpt
from etl.engines.udfs.loader import UdfLoader, python_failure
from etl.engines.udfs.meters import Meters
from etl.engines.udfs.types import read_signature
from etl.engines.udfs.watcher import Watcher
from etl.errors import EtlError
from etl.formats.arrays import from_values, integers
from etl.project.python.udf_index import Definition

_ANNOTATIONS = "annotate it with str, int, float, bool, bytes, list[...], a TypedDict, or Batch[...] of these"
_TRIED_AS_PATHS = 8


class Udf:
    """A null in a parameter that is not annotated `| None` gives null, without a call."""

    def __init__(
        self,
        definition: Definition,
        loader: UdfLoader,
        artifact_folder: Callable[[str], Path],
        meters: Meters,
        stand_in: Callable[..., Any] | None = None,
    ) -> None:
        """A `stand_in` is called in the function's place, with its arguments."""
        self._definition = definition
        self._artifact_folder = artifact_folder
        self._meters = meters
        self._function: Callable[..., Any] = loader.load(definition)
        try:
            self.signature = read_signature(self._function)
        except (TypeError, NameError) as error:
            cause = f"the UDF `{definition.name}` cannot be called from SQL: {error}"
            raise EtlError(cause, file=definition.path, line=definition.line, fix=_ANNOTATIONS) from error
        self._function = stand_in or self._function

    def __call__(self, *chunked: pa.ChunkedArray) -> pa.Array:
        slots = self.signature.parameters
        columns = [one_array(column) for column in chunked]
        required = [column for column, slot in zip(columns, slots, strict=True) if not slot.takes_null]
        if not any(column.null_count for column in required):
            return self._explaining_errors(columns)
        present = pc.is_valid(required[0])
        for column in required[1:]:
            present = pc.and_(present, pc.is_valid(column))
        results = self._explaining_errors([column.filter(present) for column in columns])
        places = integers(np.cumsum(np.from_dlpack(present.cast(pa.int8()))) - 1)
        return results.take(pc.if_else(present, places, pa.nulls(len(places), pa.int64())))

    def _explaining_errors(self, columns: list[pa.Array]) -> pa.Array:
        try:
            with self._meters.timing(self._definition.name.lower(), columns):
                results = self._apply(columns)
        except (Exception, SystemExit) as error:
            failure = python_failure(f"the UDF `{self._definition.name}`", error, self._definition)
            if row := self._failing_row(columns):
                failure.cause += f"\nArguments: {', '.join(excerpt(column[0].as_py()) for column in row)}"
            raise failure from error
        if not self._definition.tree.is_library:
            self._note_paths(columns)
        Watcher.flush()
        return results

    def _note_paths(self, columns: list[pa.Array]) -> None:
        """Record the files that the arguments name. A column is searched if it starts with a path."""
        for column, slot in zip(columns, self.signature.parameters, strict=True):
            has_texts = not slot.is_artifact and "string" in str(column.type)
            if has_texts and Watcher.given(self._definition, column[:_TRIED_AS_PATHS].to_pylist()):
                distinct = column if pa.types.is_nested(column.type) else column.unique()
                Watcher.given(self._definition, distinct.to_pylist())

    def _failing_row(self, columns: list[pa.Array]) -> list[pa.Array] | None:
        while (count := len(columns[0])) > 1:
            for half in (
                [column[: count // 2] for column in columns],
                [column[count // 2 :] for column in columns],
            ):
                try:
                    self._apply(half)
                except (Exception, SystemExit):
                    columns = half
                    break
            else:
                return None
        return columns

    def _apply(self, columns: list[pa.Array]) -> pa.Array:
        slots, result, _ = self.signature
        if not len(columns[0]):
            return pa.nulls(0, result.arrow_type)
        if not result.is_batch:
            values = [
                [self._plain(at, one) for one in _values(column)]
                if slots[at].is_artifact
                else _values(column)
                for at, column in enumerate(columns)
            ]
            return _array([self._function(*row) for row in zip(*values, strict=True)], result.arrow_type)

        # A plain parameter of a batch UDF is one value per call, so rows that differ in it go apart.
        settings = [column for column, slot in zip(columns, slots, strict=True) if not slot.is_batch]
        if all(column[1:].equals(column[:-1]) for column in settings):
            return self._call_batch(columns)
        groups: dict[str, list[int]] = {}
        for row, setting in enumerate(zip(*(column.to_pylist() for column in settings), strict=True)):
            groups.setdefault(repr(setting), []).append(row)
        results = [
            self._call_batch([column.take(integers(rows)) for column in columns]) for rows in groups.values()
        ]
        return pa.concat_arrays(results).take(integers(np.argsort(np.concatenate(list(groups.values())))))

    def _call_batch(self, columns: Sequence[pa.Array]) -> pa.Array:
        slots, result, _ = self.signature
        arguments = [
            column if slots[at].is_batch else self._plain(at, column[0].as_py())
            for at, column in enumerate(columns)
        ]
        values = self._function(*arguments)
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = _array(values, result.arrow_type)
        if len(values) != len(columns[0]):
            raise ValueError(f"it returned {len(values)} values for {len(columns[0])} rows")
        return one_array(values).cast(result.arrow_type)

    def _plain(self, position: int, value: Any) -> Any:
        is_artifact = self.signature.parameters[position].is_artifact and value is not None
        return self._artifact_folder(value) if is_artifact else value


def _values(column: pa.Array) -> list[Any]:
    # A function may change a list or a dict that it is given, so only texts are shared.
    return _texts(column) if pa.types.is_large_string(column.type) else column.to_pylist()


@shared
def _texts(column: pa.Array) -> list[Any]:
    return column.to_pylist()


def one_array(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _array(values: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(values, list) and (array := from_values(values, kind)) is not None:
        return array
    # Inferring first makes 0.5 in an `int` an error, where a direct conversion would give 0.
    return pa.array(values).cast(kind) if pa.types.is_integer(kind) else pa.array(values, kind)
