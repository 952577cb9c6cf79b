"""Check whether this project can build on this machine, for `etl debug`."""

import importlib.metadata
import platform
import tempfile

from etl._version import __version__
from etl.console import Console
from etl.display import counted
from etl.engines.spark.requirements import require_spark
from etl.project.profiles import Options
from etl.runner.validation import check_models
from etl.store.files import nearest_existing
from etl.workspace.workspace import reading


def check_setup(options: Options, console: Console) -> None:
    console.log("info", f"etl {__version__}, Python {platform.python_version()}, {platform.platform()}")
    libraries = ("duckdb", "sqlglot", "pyarrow", "numba", "great-expectations", "tokenizers")
    console.log("info", ", ".join(f"{name} {importlib.metadata.version(name)}" for name in libraries))
    with reading(options, console) as workspace:
        settings, target = workspace.settings, workspace.settings.target
        check_models(workspace, workspace.graph.nodes.values())
        udfs = counted(len(workspace.project.udfs.functions), "UDF")
        nodes = counted(len(workspace.graph.nodes), "node")
        console.log("info", f"Project {settings.name} in {settings.root}: {nodes}, {udfs} [OK]")
        memory = f"{target.memory_limit / 1e9:g} GB" if target.memory_limit else "DuckDB's default"
        threads = counted(target.workers, "thread")
        console.log("info", f"Target {target.name}: {threads}, memory limit {memory} [OK]")
        tempfile.TemporaryFile(dir=nearest_existing(target.path)).close()
        published = counted(len(workspace.store.manifest.published), "published relation")
        console.log("info", f"Target path {target.path}: writable, {published} [OK]")
        workspace.engine.fetch(workspace.engine.prepare("select 1", {}))
        console.log("info", "Connection test [OK]")
        if target.emr is not None:
            from etl.emr.config import read_config

            read_config(target, target.emr)
            console.log("info", "EMR settings [OK]")
        elif workspace.on_spark(workspace.graph.nodes.values()):
            require_spark()
            with workspace.writing():
                list(workspace.engines.spark.spread(_nothing, [None]))
                workspace.engines.close()
                workspace.store.sweep()
            console.log("info", "Spark starts, and an executor sees the store [OK]")
    console.log("info", "All checks passed.")


def _nothing(engine: object, item: None) -> None:
    pass
