"""Start `etl` from a process that has its modules loaded. Importing them is most of a short command.

Each command still has a process of its own, and loads the project's Python itself.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from collections import deque
from pathlib import Path

# Great Expectations is left out: it would slow every fork by more than it saves the few that need it.
PRELOADED = """
    etl.commands.main etl.engines.duckdb_engine etl.ingest.documents etl.runner.materializations
    etl.runner.tasks etl.drops.dropped etl.engines.warehouse etl.engines.part_writer
    etl.runner.optimized_writes etl.gates.data_tests etl.gates.expectations etl.gates.unit_tests
    etl.export.provenance etl.inspection.previews etl.export.provenance_table ftfy jinja2.ext tokenizers
    boto3 boto3.s3.transfer botocore.config
    numba pyarrow.compute pyarrow.parquet sqlglot.dialects.duckdb sqlglot.dialects.spark sqlglot.optimizer
"""
# They take turns, so that a result which depends on Python's hash seed still differs between two commands.
_idle = deque([None, None])


def launch(arguments, cwd, environment):
    server = (_idle.popleft() if _idle else None) or _start_server()
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        request = [arguments, cwd, environment, outputs]
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        _idle.append(server)
        return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in outputs))


def _start_server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    """It returns in a child, with its request."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.disable()
    # It says where kernels are cached, which numba reads as it loads.
    importlib.import_module("etl.engines.udfs.loader").UdfLoader(print)
    modules = {name: importlib.import_module(name) for name in PRELOADED.split()}
    modules["numba"].njit(lambda: 0)()  # loads the compiler's tables
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os._exit(0)


def _become_etl(arguments, cwd, environment, outputs):
    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:], sys.path[:0] = arguments, [cwd]
    try:
        runpy.run_module("etl", run_name="__main__", alter_sys=True)
    except SystemExit as ended:
        # Taking the loaded modules apart would copy each of their pages, and double a short command's time.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ended.code or 0)


if __name__ == "__main__":
    _become_etl(*_serve())
