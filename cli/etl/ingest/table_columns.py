"""Choose one type for each column of a plain table, and cast its rows to those types."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from etl.compiler.names import quoted
from etl.display import counted, excerpt, first_few
from etl.engines.connection import SqlError, storable
from etl.engines.duckdb_engine import DuckDBEngine
from etl.errors import EtlError, suggest
from etl.formats.readers.cells import as_integers, as_numbers, without_gaps
from etl.formats.readers.plain_tables import KEY_COLUMNS
from etl.project.nodes import Node
from etl.sources.table_spool import Chunk
from etl.store.records import Column

_TEXT = "VARCHAR"
_INTEGER = re.compile(r"\w*INT(EGER)?")
_NUMBER = re.compile(rf"{_INTEGER.pattern}|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")


class TableColumns:
    def __init__(self, engine: DuckDBEngine, node: Node, chunks: Sequence[Chunk]) -> None:
        self._engine = engine
        self._node = node
        self._chunks = chunks
        self._described: dict[pa.DataType, str] = {}
        # What a user may not expect, and how many cells of each column were taken for missing values.
        self.remarks: list[str] = []
        self.gaps: dict[str, int] = defaultdict(int)
        names: dict[str, str] = {}
        for chunk in chunks:
            names |= {key: name for key, name in chunk.spellings.items() if key not in names}
        stated = node.config.get("column_types", {})
        # A relation needs a column, even if no file names one.
        names = names or {str(name).lower(): str(name) for name in stated} or {"id": "id"}
        declared = {
            str(name).lower(): self._declared(str(name), kind, names) for name, kind in stated.items()
        }
        self._by_key = {
            key: Column(name, declared.get(key) or self._found(key, name)) for key, name in names.items()
        }
        self.columns = list(self._by_key.values())

    def batches(self) -> Iterator[pa.RecordBatch]:
        for chunk in (chunk for chunk in self._chunks if chunk.rows):
            written, lines = chunk.load()
            # By their places, so that no name of the user's can clash with `line`.
            places = {key: f"column_{at}" for at, key in enumerate(chunk.spellings)}
            spelt = {place: self._spelt(chunk, key, written) for key, place in places.items()}
            rows = pa.table({"line": lines, **spelt})
            casts = ", ".join(
                f"cast({places.get(key, 'null')} as {kind}) as {quoted(name)}"
                for key, (name, kind) in self._by_key.items()
            )
            try:
                typed = self._run(storable(f"select {casts} from batch", self.columns), rows)
            except SqlError as error:
                raise self._unfit(chunk, rows, written) or error.placed(chunk.place) from None
            chunk.path.unlink()
            yield from typed.to_batches()

    def _spelt(self, chunk: Chunk, key: str, written: pa.Table) -> pa.Array | pa.ChunkedArray:
        name, kind = self._by_key[key]
        if key not in chunk.surveys or kind == _TEXT:
            return written[key]
        cells = written[key].combine_chunks()
        values = (
            as_numbers(cells, chunk.has_decimal_commas) if _NUMBER.fullmatch(kind) else without_gaps(cells)
        )
        values = as_integers(values) if _INTEGER.fullmatch(kind) else values
        self.gaps[name] += values.null_count - cells.null_count
        return values

    def _unfit(self, chunk: Chunk, rows: pa.Table, written: pa.Table) -> EtlError | None:
        """Return an error for the first cell that does not fit its type. The engine's own has no line."""
        for at, key in enumerate(chunk.spellings):
            name, kind = self._by_key[key]
            is_unfit = f"column_{at} is not null and try_cast(column_{at} as {kind}) is null"
            unfit = pc.indices_nonzero(self._run(f"select {is_unfit} from batch", rows)[0])
            for place in unfit[:1].to_pylist():
                return EtlError(
                    f"{excerpt(written[key][place].as_py())} is not of the type {kind.lower()}, "
                    f"which the column `{name}` has",
                    file=chunk.place,
                    line=rows["line"][place].as_py(),
                    fix="correct the cell, or the column's type in `column_types`",
                )
        return None

    def _declared(self, name: str, kind: object, names: dict[str, str]) -> str:
        if name.lower() not in names:
            raise self._error(
                f"`column_types` names `{name}`, which is no column", suggest(name, names.values())
            )
        try:
            with self._engine.whole({}, []) as connection:
                return str(connection.duckdb.sqltype(str(kind)))
        except SqlError:
            cause = f"`column_types` gives `{name}` the type {excerpt(kind)}, which is none"
            raise self._error(cause, "name one of DuckDB's, like varchar, bigint, double or date") from None

    def _found(self, key: str, name: str) -> str:
        holding = [chunk for chunk in self._chunks if key in chunk.spellings]
        if lacking := {one.file for one in self._chunks if one.rows} - {one.file for one in holding}:
            self.remarks.append(
                f"has no column `{name}` in {first_few(sorted(lacking))}, so it is null there"
            )
        if key in KEY_COLUMNS:
            return _TEXT
        # By type: the first file that has it.
        kinds: dict[str, str] = {}
        for chunk in holding:
            if key not in chunk.surveys and (stated := chunk.schema.field(key).type) != pa.null():
                kinds.setdefault(self._type_of(stated, chunk, name), chunk.file)
        if written := [one for one in holding if key in one.surveys and one.surveys[key].values]:
            fitting = written[0].surveys[key].types
            shared = (kind for kind in fitting if all(kind in one.surveys[key].types for one in written))
            kinds.setdefault(kind := next(shared, _TEXT), written[0].file)
            if kind == _TEXT:
                self._remark_on_text(key, name, written)
        return self._common(name, kinds) if len(kinds) > 1 else next(iter(kinds), _TEXT)

    def _common(self, name: str, kinds: dict[str, str]) -> str:
        found = " and ".join(f"{kind.lower()} in {file}" for kind, file in kinds.items())
        # An integer would lose digits in a float.
        nulls = (f"select cast(null as {'DOUBLE' if kind == 'FLOAT' else kind})" for kind in kinds)
        if _TEXT in kinds or len({bool(_NUMBER.fullmatch(kind)) for kind in kinds}) > 1:
            self.remarks.append(f"reads `{name}` as text, since it is {found}. `column_types` sets its type")
            return _TEXT
        try:
            with self._engine.whole({}, []) as connection:
                return str(connection.duckdb.sql(" union all ".join(nulls)).types[0])
        except SqlError:
            raise self._error(
                f"the column `{name}` is {found}", "give it one type in `column_types`"
            ) from None

    def _remark_on_text(self, key: str, name: str, chunks: Sequence[Chunk]) -> None:
        surveys = [chunk.surveys[key] for chunk in chunks]
        if 2 * sum(one.numbers for one in surveys) < sum(one.values for one in surveys):
            return
        for chunk, one in zip(chunks, surveys, strict=True):
            if one.odd is not None:
                rows, lines = chunk.load()
                cell = f"{chunk.file}:{lines[one.odd].as_py()} holds {excerpt(rows[key][one.odd].as_py())}"
                self.remarks.append(f"reads `{name}` as text, since {cell}. `column_types` sets its type")
                return

    def _type_of(self, stated: pa.DataType, chunk: Chunk, name: str) -> str:
        if stated not in self._described:
            try:
                with self._engine.whole({}, []) as connection:
                    empty = pa.table({"value": pa.nulls(0, stated)})
                    self._described[stated] = str(connection.duckdb.from_arrow(empty).types[0])
            except SqlError:
                cause = f"the column `{name}` has the type {stated}, which SQL lacks"
                raise EtlError(cause, file=chunk.place, fix="write the file with another type") from None
        return self._described[stated]

    def _run(self, sql: str, rows: pa.Table) -> pa.Table:
        with self._engine.whole({}, []) as connection:
            return connection.over_batch(rows, sql).to_arrow_table()

    def _error(self, cause: str, fix: str | None) -> EtlError:
        return EtlError(cause, file=self._node.path, line=self._node.line, fix=fix)

    @property
    def gaps_note(self) -> str | None:
        said = [f"{counted(count, 'cell')} of `{name}`" for name, count in self.gaps.items() if count]
        return f"{first_few(said)} became null, for words like NA" if said else None
