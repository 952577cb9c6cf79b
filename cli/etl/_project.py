"""`etl.Project` offers build, query and why to notebooks and scripts."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    import pyarrow as pa


class Error(Exception):
    """A call of `Project` failed. The message is the one that the command line would print."""

    __module__ = "etl"  # the name in a traceback
    # What `build` would have returned, if it came as far as running anything.
    results: "pa.Table | None" = None


class Project:
    """A handle on a project's folder, which holds the flags that every call takes.

    Each call runs in a new process, as a command does. So it sees the files as they are now, and holds
    nothing afterwards.
    """

    def __init__(
        self,
        project_dir: str | os.PathLike[str] | None = None,
        *,
        target: str | None = None,
        target_path: str | os.PathLike[str] | None = None,
        vars: Mapping[str, Any] | None = None,
        sample: int | None = None,
        threads: int | None = None,
        memory_limit: str | None = None,
        quiet: bool = False,
    ) -> None:
        from etl.errors import EtlError
        from etl.project.settings import require_root

        # Paths are fixed now, since a notebook may change its folder.
        try:
            self._root = require_root(_absolute(project_dir or os.environ.get("ETL_PROJECT_DIR")))
        except EtlError as error:
            raise Error(str(error)) from None
        flags = {
            "project-dir": self._root,
            "target": target,
            "target-path": _absolute(target_path),
            "sample": sample,
            "threads": threads,
            "memory-limit": memory_limit,
        }
        self._flags = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        self._vars = _mapping(vars)
        self._quiet = quiet

    def __repr__(self) -> str:
        return f"etl.Project({str(self._root)!r})"

    def build(
        self,
        select: str | Sequence[str] = (),
        *,
        exclude: str | Sequence[str] = (),
        vars: Mapping[str, Any] | None = None,
        full_refresh: bool = False,
        fail_fast: bool = False,
        warn_error: bool = False,
    ) -> "pa.Table":
        """Run `etl build`, and return a row for each node. Raise `etl.Error` if any node failed."""
        return self._call(
            "build",
            sys.stdout,
            self._vars | _mapping(vars),
            select=[select] if isinstance(select, str) else list(select),
            exclude=[exclude] if isinstance(exclude, str) else list(exclude),
            full_refresh=full_refresh,
            fail_fast=fail_fast,
            warn_error=warn_error,
        )

    def query(self, sql: str, *, vars: Mapping[str, Any] | None = None) -> "pa.Table":
        """Run SQL as `etl show --inline` does, and return every row. The SQL may use Jinja and UDFs."""
        return self._call("query", sys.stderr, self._vars | _mapping(vars), sql=sql)

    def why(
        self,
        id: str | int | None = None,
        *,
        contains: str | None = None,
        to: str | None = None,
        limit: int | None = None,
    ) -> "pa.Table":
        """Run `etl why`, and return a row for each document with this id, doc_id, URL or text."""
        document = None if id is None else str(id)
        # It takes the vars that the data was built with.
        return self._call("why", sys.stderr, {}, document=document, contains=contains, to=to, limit=limit)

    def _call(self, name: str, log: TextIO, vars: dict[str, Any], **arguments: object) -> "pa.Table":
        from etl._project_calls import call

        request = {"name": name, "flags": self._flags, "vars": vars, "arguments": arguments}
        table, problem = call(request, None if self._quiet else log)
        if problem is None:
            return table
        error = Error(problem)
        error.results = table
        raise error


def _absolute(path: str | os.PathLike[str] | None) -> Path | None:
    return Path(path).expanduser().resolve() if path else None


def _mapping(vars: Mapping[str, Any] | None) -> dict[str, Any]:
    if vars is not None and not isinstance(vars, Mapping):
        raise TypeError(f"vars must be a mapping, like {{'min_words': 80}}, and not {type(vars).__name__}")
    return dict(vars or {})
