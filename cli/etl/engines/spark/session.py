"""Start Spark, give its executors the project's Python, and run jobs on it."""

import logging
import os
import queue
import signal
import sys
import threading
import uuid
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from etl._version import __version__
from etl.engines.spark.conf import session_conf
from etl.engines.spark.executor import Site
from etl.engines.spark.failures import hide, unpacked
from etl.engines.spark.requirements import is_submitted
from etl.errors import EtlError
from etl.project.discovery import udf_folders
from etl.project.folders import files_under
from etl.project.settings import Settings
from etl.store.files import replacing
from etl.store.ownership import claim
from etl.store.store import Store


class Session:
    def __init__(self, settings: Settings, store: Store) -> None:
        target = settings.target
        self._secrets = list(target.secrets.values())
        self._log = "the driver's log" if is_submitted() else claim(target.path, "spark.log")
        # Our UDFs take Arrow's arrays. A filter that was added within the next block would end with it.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        with self.explaining_errors():
            self.spark = _start(settings, store, self._log)
            self.context = self.spark.sparkContext
            self.site = self._share(udf_folders(settings.root, settings.packages), store)

    @property
    def slots(self) -> int:
        return int(self.context.defaultParallelism)

    @cached_property
    def with_a_gpu(self) -> Any:
        """Return the resources for a task that needs a GPU, or None if the executors declare none."""
        from pyspark.resource import ResourceProfileBuilder, TaskResourceRequests

        # With the second setting, the user already gives every task its share.
        if not self.site.allots_gpus or self.context.getConf().get("spark.task.resource.gpu.amount"):
            return None
        return ResourceProfileBuilder().require(TaskResourceRequests().resource("gpu", 1)).build

    def close(self) -> None:
        with suppress(Exception):
            self.spark.stop()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except Exception as error:
            if not type(error).__module__.startswith(("pyspark", "py4j")):
                raise
            if isinstance(self._log, Path):
                with self._log.open("a", encoding="utf-8") as log:
                    log.write(hide(f"{error}\n", self._secrets))
            raise unpacked(error, self._log, self._secrets) from None

    def run(self, job: Callable[[Any], int]) -> Iterator[Any]:
        """Run `job` with an accumulator, and yield the reports that its successful tasks add to it.

        The job returns how many reports that makes, since Spark only logs one that it fails to deliver.
        """
        reports: queue.SimpleQueue[Any] = queue.SimpleQueue()
        accumulator = self.context.accumulator([], _Reports(reports))
        ended, failures, sent, received = object(), [], [], 0

        def work() -> None:
            try:
                sent.append(job(accumulator))
            except Exception as error:
                failures.append(error)
            finally:
                reports.put(ended)

        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        with self.explaining_errors():
            try:
                for report in iter(reports.get, ended):
                    received += 1
                    yield report
            except BaseException:
                with suppress(Exception):
                    self.context.cancelAllJobs()
                raise
            if failures:
                raise failures[0]
        if received != sent[0]:
            cause = f"Spark delivered {received:,} reports of finished work, where its tasks made {sent[0]:,}"
            raise EtlError(cause, fix=f"build again; if it repeats, see {self._log}")

    def result(self, action: Callable[[], Any]) -> Any:
        """Run a Spark action on another thread, where Ctrl-C cannot break the connection to Java."""
        results = []

        def job(reports: Any) -> int:
            results.append(action())
            return 0

        list(self.run(job))
        return results[0]

    def _share(self, udfs: list[Path], store: Store) -> Site:
        name = f"etl-{uuid.uuid4().hex[:12]}"
        # In a checkout, the library's folder is also the project's.
        *shared, own = dict.fromkeys(udfs)
        folders = {f"shared-{number}": folder for number, folder in enumerate(shared)} | {"udfs": own}
        store.scratch.mkdir(parents=True, exist_ok=True)
        archive = store.scratch / f"{name}.zip"
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
            for inner, folder in folders.items():
                packed.mkdir(inner)
                for path in files_under(folder):
                    packed.write(path, f"{inner}/{path.relative_to(folder)}")
        self.context.addFile(str(archive))
        with replacing(store.staging / name) as mark:
            mark.touch()
        places = tuple((inner, str(folder)) for inner, folder in folders.items())
        allots_gpus = bool(self.context.getConf().get("spark.executor.resource.gpu.amount"))
        return Site(__version__, name, store.root, places, store.compression, allots_gpus)


class _Reports:
    """An accumulator's rule for adding. The driver's copy passes on what arrives, and keeps nothing."""

    def __init__(self, reports: queue.SimpleQueue[Any] | None = None) -> None:
        self._reports = reports

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reports, ()

    def zero(self, value: list[Any]) -> list[Any]:
        return []

    def addInPlace(self, held: list[Any], added: list[Any]) -> list[Any]:
        if self._reports is None:
            return held + added
        for report in added:
            self._reports.put(report)
        return held


def _start(settings: Settings, store: Store, log: Path | str) -> Any:
    import pyspark
    from pyspark.sql import SparkSession

    if tuple(map(int, pyspark.__version__.split(".")[:2])) < (4, 1):
        fix = "use Spark 4.1 or later, which on EMR is emr-spark-8.2.0"
        raise EtlError(f"Spark {pyspark.__version__} has no Arrow UDFs", fix=fix)
    for name in ("py4j", "SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    builder = SparkSession.builder.config(map=session_conf(settings.name, settings.target, store.spill))
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        if isinstance(log, str):
            return builder.getOrCreate()
        os.environ.setdefault("SPARK_HOME", str(Path(pyspark.__file__).parent))
        with _output_into(log):
            return builder.getOrCreate()
    finally:
        signal.signal(signal.SIGINT, on_ctrl_c)  # Spark's own talks to Java in mid-call


@contextmanager
def _output_into(log: Path) -> Iterator[None]:
    """Redirect output to the log while Java starts, since it keeps the descriptors that it inherits."""
    log.parent.mkdir(parents=True, exist_ok=True)
    sys.stdout.flush()
    log.write_bytes(b"")
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with log.open("ab") as file:
            for descriptor in kept:
                os.dup2(file.fileno(), descriptor)
        yield
    finally:
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)
            os.close(copy)
