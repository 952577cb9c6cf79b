"""Run git without any of a repository's hooks."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from etl.errors import ProjectError

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
)


def git(
    folder: Path,
    arguments: list[str],
    cause: str,
    fix: str | None,
    environment: Mapping[str, str] | None = None,
) -> str:
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env={**os.environ, **(environment or {})}, capture_output=True
        )
    except FileNotFoundError:
        raise ProjectError("this needs git", fix="install it, and put it on the path") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip()
        raise ProjectError(f"{cause}: {said}" if said else cause, file=folder, fix=fix)
    return os.fsdecode(done.stdout).removesuffix("\n")
