"""Run one call of `etl.Project` in a process of its own. `commands/support/api_calls.py` is the other side.

A build loads the project's Python, forks, and sets signal handlers and the allocator. None of that may
happen to a notebook, and a UDF that crashes must not take the notebook along.
"""

import codecs
import datetime
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TextIO

import pyarrow as pa

# It must import this very package, but nothing else of the caller's: a command would not either.
_START = """import sys
if sys.argv[1] not in sys.path:
    sys.path.insert(0, sys.argv[1])
from etl.commands.support.api_calls import main
main(*map(int, sys.argv[2:]))"""
_PAUSE_SECONDS = 0.1
# For what the process started, such as Java, to end by itself.
_PATIENCE_SECONDS = 5
_LAST_WORDS = 2000


def call(request: dict[str, Any], log: TextIO | None) -> tuple[pa.Table | None, str | None]:
    """Run a request in a new process, and return its table and its error message. Either may be None."""
    # Files without a name, which no crash can leave behind.
    with tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as answer:
        asked.write(json.dumps(request, default=_plain).encode())
        asked.seek(0)
        arguments = [Path(__file__).parents[1], answer.fileno(), os.getpid()]
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _START, *map(str, arguments)],
            stdin=asked,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[answer.fileno()],
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            # So that it gets each Ctrl-C once, from here, and can be ended with all that it started.
            start_new_session=True,
        ) as child:
            last_words = _follow(child, log)
        if code := child.returncode:
            ending = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            fix = "if memory ran out, set memory_limit; otherwise look at the UDFs that it calls"
            return None, f"the process of this {request['name']} died: {ending}\n{last_words}Fix: {fix}"
        return _read(answer)


def _follow(child: "subprocess.Popen[bytes]", log: TextIO | None) -> str:
    """Relay the child's output. A first Ctrl-C lets it save finished work, and a second kills it."""
    try:
        return _relay(child, log)
    except BaseException:
        child.send_signal(signal.SIGINT)
        with suppress(OSError, ValueError):  # the log itself may be what failed
            _relay(child, log)
        raise
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _relay(child: "subprocess.Popen[bytes]", log: TextIO | None) -> str:
    """Copy the child's output to the log until the child ends, and return the end of that output."""
    assert child.stdout
    decoder, last, alive = codecs.getincrementaldecoder("utf-8")("replace"), "", time.monotonic()
    while time.monotonic() - alive < _PATIENCE_SECONDS or child.poll() is None:
        # Unlike select(), this takes the high numbers of a process with many open files.
        (output := select.poll()).register(child.stdout, select.POLLIN)
        if output.poll(1000 * _PAUSE_SECONDS):
            if not (data := os.read(child.stdout.fileno(), 1 << 16)):
                break
            last = (last + (text := decoder.decode(data)))[-_LAST_WORDS:]
            if log:
                encoding = getattr(log, "encoding", None) or "utf-8"
                log.write(text.encode(encoding, "backslashreplace").decode(encoding))
                log.flush()
        if child.poll() is None:
            alive = time.monotonic()
    child.wait()
    return last


def _read(answer: IO[bytes]) -> tuple[pa.Table | None, str | None]:
    answer.seek(0)
    head = json.loads(answer.readline())
    return pa.ipc.open_stream(answer).read_all() if head["has_table"] else None, head["error"]


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be passed: use text, numbers, paths, lists and dicts")
