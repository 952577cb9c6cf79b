"""What runs in the Python workers of executors. Each has a one-thread DuckDB, for parts and for UDFs."""

import gc
import sys
import zipfile
import zipimport
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from etl import devices
from etl._version import __version__
from etl.compiler.spark.state import Call
from etl.engines.connection import scan_sql
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.spark.failures import packed
from etl.engines.udfs.loader import UdfLoader
from etl.errors import EtlError, file_error
from etl.formats.arrays import integers
from etl.project.python.udf_index import UdfIndex
from etl.store.compression import Compression
from etl.store.files import Place, make_once, size_of
from etl.store.records import Column, Part
from etl.store.store import Store

_BATCH_ROWS = 2048


@dataclass(frozen=True)
class Site:
    """What an executor needs in order to open the store and load the UDFs."""

    version: str
    # Of the archive of UDFs, and of a file that shows the store to be the driver's.
    name: str
    store: Place
    # Each folder of UDFs: its name in the archive, and where the driver has it.
    udfs: tuple[tuple[str, str], ...]
    compression: Compression
    # Whether Spark hands out the GPUs. A task then uses only those that it was given.
    allots_gpus: bool


class Reading(NamedTuple):
    relation: str
    columns: list[Column]
    # SQL for those columns in the types that Spark takes.
    carried: str
    # Each with the place of its first row.
    parts: list[tuple[Part, int]]


@contextmanager
def working_at(site: Site) -> Iterator[DuckDBEngine]:
    devices._allot(threads=1, gpus=_gpus_of_the_task() if site.allots_gpus else None)
    try:
        yield _engine(site)
    except (EtlError, OSError) as raised:
        error = raised if isinstance(raised, EtlError) else file_error(raised)
        for inner, folder in site.udfs:
            error.file = error.file and error.file.replace(str(_home(site) / inner), folder)
        raise packed(error) from raised
    _spare_later_tasks(len(sys.modules))


def _gpus_of_the_task() -> tuple[str, ...]:
    from pyspark import TaskContext

    given = (task := TaskContext.get()) and task.resources().get("gpu")
    return tuple(f"cuda:{address}" for address in (given.addresses if given else ()))


def stop_indexing_archives() -> None:
    """Stop a worker from reading the index of Spark's archives again in every task."""
    zipimport.zipimporter.invalidate_caches = lambda self: None  # type: ignore[method-assign]


@cache
def _spare_later_tasks(modules: int) -> None:
    """Keep the modules that a task has imported out of the collection that Spark runs after each task."""
    stop_indexing_archives()  # for a cluster with a daemon of its own
    gc.freeze()


def _home(site: Site) -> Path:
    """Return the folder for the unpacked UDFs, which Spark removes with the executor."""
    from pyspark import SparkFiles

    return Path(SparkFiles.getRootDirectory()).resolve() / site.name


@cache
def _engine(site: Site) -> DuckDBEngine:
    if site.version != __version__:
        cause = f"an executor has corpus-etl {__version__}, and the driver {site.version}"
        raise EtlError(cause, fix="install the same version on every machine")
    home = _home(site)
    store = Store(site.store, home.with_suffix(".scratch"))
    store.compression = site.compression
    try:
        size_of(store.staging / site.name)
    except FileNotFoundError:
        fix = "set `store` in the profile to a place on S3, or to a folder that every machine has"
        raise EtlError("an executor cannot see the store", file=site.store, fix=fix) from None
    with zipfile.ZipFile(home.with_suffix(".zip")) as archive:
        make_once(home, archive.extractall)
    udfs = UdfIndex(*(home / inner for inner, _ in site.udfs))
    return DuckDBEngine(store, udfs, home, UdfLoader(lambda message: None, store), 1, None)


def read_parts(
    site: Site, readings: Any, schema: pa.Schema, numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Read the entries of the broadcast list `readings` that `numbers` picks."""
    with working_at(site) as engine, engine.worker({}, []) as connection:
        for number in (one for batch in numbers for one in batch[0].to_pylist()):
            relation, columns, carried, parts = readings.value[number]
            for part, place in parts:
                if not columns:
                    yield pa.record_batch([integers(np.arange(place, place + part.rows))], schema=schema)
                    continue
                stored = scan_sql(columns, engine.store.paths(relation, [part]))
                for batch in connection.duckdb.sql(f"select {carried} from ({stored})").to_arrow_reader(
                    _BATCH_ROWS
                ):
                    places = integers(np.arange(place, place := place + batch.num_rows))
                    arrays = zip([*batch.columns, places], schema.types, strict=True)
                    yield pa.record_batch([array.cast(kind) for array, kind in arrays], schema=schema)


def compute(site: Site, call: Call, kind: pa.DataType, arrays: Sequence[pa.Array]) -> pa.Array:
    with working_at(site) as engine, engine.worker({}, call.udfs) as connection:
        batch = pa.Table.from_arrays(list(arrays), list(call.arguments))
        result = connection.over_batch(batch, call.sql).to_arrow_table()
        return result[0].combine_chunks().cast(kind)


def run_items(
    site: Site, function: Callable[[DuckDBEngine, Any], Any], reports: Any, items: Iterable[Any]
) -> None:
    with working_at(site) as engine:
        reports.add([function(engine, item) for item in items])
