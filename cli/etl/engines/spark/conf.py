"""The settings that Spark is started with."""

import os
import sys

from etl.engines.spark.requirements import is_submitted
from etl.errors import ProjectError
from etl.formats.limits import ROW_GROUP_BYTES
from etl.project.profiles import Target
from etl.store.spill import Spill

# The translation counts on these.
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    # Before it has run, a scan in Python looks tiny to Spark, which would collect it on the driver.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
}
# Over TCP, Java and a Python worker that both send megabytes can stall for good.
SOCKETS = {"spark.python.unix.domain.socket.enabled": "true", "spark.python.unix.domain.socket.dir": "/tmp"}
_DEFAULTS = {
    "spark.python.daemon.module": "etl.engines.spark.daemon",
    "spark.sql.adaptive.autoBroadcastJoinThreshold": "10MB",
    "spark.sql.execution.arrow.maxBytesPerBatch": str(ROW_GROUP_BYTES),
    "spark.sql.inMemoryColumnarStorage.batchSize": "256",
    "spark.sql.cteRecursionLevelLimit": "10000",
    "spark.sql.cteRecursionRowLimit": "-1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
_ON_ONE_MACHINE = {
    # Each query is new code to Java, and its optimizing compiler would keep one core busy throughout.
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}


def session_conf(project: str, target: Target, spill: Spill) -> dict[str, str]:
    conf = {"spark.app.name": f"etl {project}", **_DEFAULTS}
    if not is_submitted():
        master = target.master or target.conf.get("spark.master") or f"local[{target.threads}]"
        if master.startswith("sc://") or "spark.remote" in target.conf or os.environ.get("SPARK_REMOTE"):
            fix = "set `master` like spark://host:7077, without SPARK_REMOTE or `spark.remote`"
            raise ProjectError("Spark Connect is not supported, since it has no SparkContext", fix=fix)
        conf |= SOCKETS | {"spark.master": master}
        if master.startswith("local"):
            memory = target.memory_limit or (2 << 30) + (target.threads << 29)
            conf |= _ON_ONE_MACHINE | {"spark.driver.memory": f"{max(memory >> 20, 512)}m"}
            if target.spill:
                conf["spark.local.dir"] = str(spill.new_path())
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if python := target.conf.get("spark.pyspark.python"):
        os.environ["PYSPARK_PYTHON"] = python  # only spark-submit reads the setting
    return conf | target.conf | _FIXED
