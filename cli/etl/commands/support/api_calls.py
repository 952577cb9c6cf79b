"""Answer one call of `etl.Project` in this process. `etl/_project_calls.py` is the other side."""

import json
import os
import signal
import sys
import threading
import time
from dataclasses import replace
from typing import Any

import click

from etl.commands.support import flags
from etl.commands.support.process import prepare_process
from etl.console import Console
from etl.display import printable
from etl.errors import ProjectError, worded
from etl.project.profiles import Options

_WATCH_SECONDS = 0.5


class _Keeping(Console):
    """A console that keeps the results, since the next build may replace `run_results.json` at once."""

    def __init__(self) -> None:
        super().__init__()
        self.results: list[dict[str, Any]] = []
        self.errors: list[str] = []

    def log(
        self, level: str, message: str, event: str = "Note", color: str | None = None, /, **data: Any
    ) -> None:
        if event == "NodeFinished":
            self.results.append(data)
        if level == "error":
            self.errors.append(message)
        super().log(level, message, event, color, **data)


def _build(options: Options, console: _Keeping, **chosen: Any) -> Any:
    from etl.commands.support.execution import execute
    from etl.runner.tasks import Request

    if not execute(options, console, Request("build", **chosen)) and not console.errors:
        console.errors.append("the build did not finish")
    return _results(console)


def _results(console: _Keeping) -> Any:
    import pyarrow as pa

    text, whole = pa.string(), pa.int64()
    columns = {"name": text, "status": text, "rows": whole, "execution_time": pa.float64()}
    columns |= {"message": text, "failures": whole, "unique_id": text}
    rows = [result | {"name": result["unique_id"].split(".", 2)[2]} for result in console.results]
    return pa.Table.from_pylist(rows, pa.schema(columns))


def _query(options: Options, console: _Keeping, sql: str) -> Any:
    from etl.inspection.previews import query

    if not isinstance(sql, str) or not sql.strip():
        raise ProjectError("there is no query", fix="pass SQL as text, like `from mixed`")
    return query(options, console, sql)


def _why(options: Options, console: _Keeping, **asked: Any) -> Any:
    import pyarrow as pa

    from etl.inspection.why import journeys
    from etl.inspection.why_output import as_record

    if (asked["document"] is None) == (not asked["contains"]):
        raise ProjectError("give either an id or contains=TEXT")
    if (limit := asked["limit"]) is not None and (type(limit) is not int or limit < 1):
        raise ProjectError(f"limit is {limit!r}", fix="make it a whole number, 1 or more")
    text = pa.string()
    outcome = {"model": text, "kept": pa.bool_(), "reason": text}
    columns = {"id": text, "kept": pa.bool_(), **outcome, "rules": pa.list_(text), "details": text}
    columns |= dict.fromkeys(("doc_id", "source", "url", "file"), text) | {"record": pa.int64()}
    columns["stages"] = pa.list_(pa.struct(outcome | {"changes": pa.map_(text, pa.list_(text))}))
    rows = [as_record(*found) for found in journeys(options, console, **asked)]
    for row in rows:
        row["details"] = json.dumps(row["details"], default=str, ensure_ascii=False)
        # A project's own models may give these any type.
        row |= {name: str(row[name]) for name in columns if columns[name] == text and row[name] is not None}
    return pa.Table.from_pylist(rows, pa.schema(columns))


@click.command()
@flags.project_flags
def _options() -> Options:
    return flags.options()


def _answer(request: dict[str, Any]) -> tuple[Any, list[str]]:
    console = _Keeping()
    respond: Any = {"build": _build, "query": _query, "why": _why}[request["name"]]
    try:
        options = replace(_options.main(request["flags"], standalone_mode=False), vars=request["vars"])
        return respond(options, console, **request["arguments"]), console.errors
    except click.ClickException as error:
        return None, [error.format_message()]
    except Exception as error:
        results = _results(console) if respond is _build and console.results else None
        return results, [*console.errors, str(worded(error))]


def _stop_without(caller: int) -> None:
    """Interrupt this process once its caller is gone, so that a restarted notebook frees the lock."""
    while os.getppid() == caller:
        time.sleep(_WATCH_SECONDS)
    os.kill(os.getpid(), signal.SIGINT)


def main(answer_descriptor: int, caller: int) -> None:
    prepare_process()
    # The caller may ignore or block SIGINT, and a child inherits that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_stop_without, args=[caller], daemon=True).start()
    try:
        table, errors = _answer(json.load(sys.stdin))
        import pyarrow as pa

        with open(answer_descriptor, "wb") as answer:
            head = {"has_table": table is not None, "error": printable("\n".join(errors)) if errors else None}
            answer.write(json.dumps(head).encode() + b"\n")
            if table is not None:
                with pa.ipc.new_stream(answer, table.schema) as stream:
                    stream.write_table(table)
    except KeyboardInterrupt:
        sys.exit(130)
