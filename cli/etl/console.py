"""Write the log as dbt's lines or as JSON, with progress bars on a terminal."""

import json
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import click

from etl._interrupts import stop_if_interrupted
from etl.display import printable

_COLORS = {"warn": "yellow", "error": "red"}
_QUIET_SECONDS = 30


class Console:
    def __init__(
        self, log_format: str = "text", quiet: bool = False, debug: bool = False, verbose: bool = False
    ) -> None:
        self.is_json = log_format == "json"
        self._has_detail = verbose or debug or self.is_json
        self.debug = debug
        self.invocation_id = str(uuid.uuid4())
        # A command whose result goes to standard output moves its log out of the way.
        self.to_stderr = False
        self._quiet = quiet
        self._said: set[str] = set()
        self._bars: Any = None

    def log(
        self, level: str, message: str, event: str = "Note", color: str | None = None, /, **data: Any
    ) -> None:
        """Print a message. The level `detail` is `info` that only --verbose and the JSON log show."""
        level = level if level != "detail" else "info" if self._has_detail else "debug"
        if (level == "debug" and not self.debug) or (self._quiet and level != "error" and event != "Stale"):
            return
        now = datetime.now(UTC)
        if self.is_json:
            info = {
                "name": event,
                "level": level,
                "msg": message,
                "ts": now.isoformat(),
                "invocation_id": self.invocation_id,
            }
            if message:
                click.echo(json.dumps({"info": info, "data": data}, default=str), err=self.to_stderr)
            return
        for line in printable(message).split("\n"):
            shown = f"{now:%H:%M:%S}  {click.style(line, fg=color or _COLORS.get(level))}"
            if self._bars:
                from rich.text import Text

                self._bars.console.print(Text.from_ansi(shown), soft_wrap=True)
            else:
                click.echo(shown, err=self.to_stderr or (level == "error" and event == "Error"))

    def once(self, message: str, level: str = "info") -> None:
        if message not in self._said:
            self._said.add(message)
            self.log(level, message)

    @contextmanager
    def progress(self, name: str) -> Iterator["Meter"]:
        if self.is_json or self._quiet or self.to_stderr or not sys.stdout.isatty():
            yield Meter(name, self, None)
            return
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(24),
            TextColumn("{task.fields[state]}"),
        )
        try:
            with Progress(*columns, transient=True) as self._bars:
                yield Meter(name, self, self._bars)
        finally:
            self._bars = None


class Meter:
    """Shows one model's progress, as a bar on a terminal and otherwise as a line now and then."""

    def __init__(self, name: str, console: Console, bars: Any) -> None:
        self._name = name
        self._console = console
        self._bars = bars
        self._bar = bars.add_task(name, total=None, state="") if bars else None
        self._started = self._reported = time.monotonic()
        self._rows = self._bytes = self._total = 0

    def expect(self, total_bytes: int) -> None:
        self._total += total_bytes

    def advance(self, rows: int, done_bytes: int) -> None:
        stop_if_interrupted()
        self._rows += rows
        self._bytes += done_bytes
        now = time.monotonic()
        state = f"{self._rows:,} rows"
        if self._bytes:
            rate = self._bytes / max(now - self._started, 1e-3)
            minutes, seconds = divmod(round(max(0, self._total - self._bytes) / rate), 60)
            state += f", {rate / 1e6:.1f} MB/s, {minutes}:{seconds:02} left"
        if self._bars:
            self._bars.update(self._bar, total=self._total or None, completed=self._bytes, state=state)
        elif now - self._reported > _QUIET_SECONDS:
            self._reported = now
            self._console.log("info", f"{self._name}: {state}", "Progress", node=self._name, rows=self._rows)
