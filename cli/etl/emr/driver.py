"""Run as the driver of a job on EMR: fetch the project, run the command, and report through S3."""

import json
import os
import signal
import tarfile
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from etl.console import Console
from etl.errors import EtlError, worded
from etl.estimate.space_check import check_space
from etl.project.profiles import Options
from etl.project.selectors import Selection
from etl.runner.results import STRICT_RESULTS
from etl.runner.tasks import Request, job_for, perform
from etl.store.files import write_json
from etl.store.s3 import S3Path
from etl.workspace.workspace import open_workspace

ENTRY_POINT = """import sys

from etl.emr.driver import main

sys.exit(main(sys.argv[1]))
"""
# The files in a run's folder on S3.
ORDER, PROJECT, CANCEL, RESULT = "order.json", "project.tar.gz", "cancel", "result.json"
RECORDS = ("run_results.json", STRICT_RESULTS, "manifest.json")
_REPORT_SECONDS = 3


def log_name(number: int) -> str:
    return f"log/{number:06}.json"


class _Relay(Console):
    """A console that also sends its lines to the run's folder, and looks there for a request to stop."""

    def __init__(self, run: S3Path) -> None:
        super().__init__()
        self._run = run
        self._lines: list[Any] = []
        self._sent = 0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def log(
        self, level: str, message: str, event: str = "Note", color: str | None = None, /, **data: Any
    ) -> None:
        super().log(level, message, event, color, **data)
        if level != "debug" or self.debug or event == "NodeFinished":  # etl.Project returns each result
            self._lines.append([level, message, event, color, data])

    def close(self) -> None:
        self._ended.set()
        self._thread.join()
        self._send()

    def _watch(self) -> None:
        while not self._ended.wait(_REPORT_SECONDS):
            with suppress(EtlError, FileNotFoundError):
                self._send()
                (self._run / CANCEL).size()
                os.kill(os.getpid(), signal.SIGINT)
                return

    def _send(self) -> None:
        if count := len(self._lines):
            write_json(self._run / log_name(self._sent), self._lines[:count])
            del self._lines[:count]
            self._sent += 1


def main(url: str) -> int:
    from pyspark.sql import SparkSession

    # YARN fails a driver that is slow to start Spark, or never does.
    SparkSession.builder.getOrCreate()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run = S3Path.parse(url)
    console = _Relay(run)
    result: dict[str, Any] = {"succeeded": False, "error": None}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        try:
            result["succeeded"] = _run(run, root, console)
        except (Exception, KeyboardInterrupt) as raised:
            traceback.print_exc()
            error = worded(raised) if isinstance(raised, Exception) else EtlError("the job was cancelled")
            file = error.file and error.file.removeprefix(f"{root}/")
            result["error"] = {**vars(error), "file": file, "exit_code": error.exit_code}
        finally:
            console.close()
        found = [*root.glob("target/*.json"), *root.glob("target/sample/*.json")]
        records = {path.name: json.loads(path.read_bytes()) for path in found}
        write_json(run / RESULT, result | {"records": records})
    return 0 if result["succeeded"] else 1


def _run(run: S3Path, root: Path, console: Console) -> bool:
    order = json.loads((run / ORDER).read_bytes())
    console.debug = order["debug"]
    os.environ.update(order["environment"])
    with tempfile.NamedTemporaryFile() as file:
        (run / PROJECT).request("download_fileobj", Fileobj=file)
        file.flush()
        with tarfile.open(file.name) as archive:
            archive.extractall(root, filter="data")
    os.chdir(root)
    options = Options(
        root, target_path=root / "target", remembered_vars=order["remembered_vars"], **order["options"]
    )
    selection = Selection(**{name: set(keys) for name, keys in order["selection"].items()})
    workspace, request = open_workspace(options, console), Request(**order["request"])
    return perform(workspace, request, job_for(workspace, request, selection), check_space)
