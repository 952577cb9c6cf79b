"""Check whether Spark can start here, without importing it."""

import importlib.util
import os
import re
import shutil
import subprocess

from etl.errors import ProjectError, missing_extra

_OLDEST_JAVA = 17


def is_submitted() -> bool:
    """Tell whether this runs under spark-submit, where Java is running and the master is chosen."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def require_spark() -> None:
    if not importlib.util.find_spec("pyspark"):
        raise missing_extra("Spark", "spark")
    if not is_submitted() and _java_version() < _OLDEST_JAVA:
        raise ProjectError(
            "Spark needs Java 17 or 21 on PATH or in JAVA_HOME: "
            "run `apt install openjdk-17-jre-headless` or `brew install openjdk@17`"
        )


def _java_version() -> int:
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which(os.path.join(home, "bin", "java") if home else "java")):
        return 0
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(\d+)', said)
    return int(version[1]) if version else 0
