"""Spark's daemon on an executor, which forks the Python workers.

It does first what each of a build's dozen workers would otherwise spend two seconds on.
"""

import gc
import importlib
import runpy
from contextlib import suppress

from etl._process_settings import tune_process

_PRELOADED = ("pyspark.worker", "etl.engines.spark.sinks", "etl.engines.udfs.calls", "pandas")

if __name__ == "__main__":
    tune_process()
    with suppress(ImportError):  # the task that needs the library will say so
        from etl.engines.spark.executor import stop_indexing_archives

        stop_indexing_archives()
        for name in _PRELOADED:
            importlib.import_module(name)
        importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    gc.freeze()
    runpy.run_module("pyspark.daemon", run_name="__main__", alter_sys=True)
