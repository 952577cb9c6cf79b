"""The commands that benchmarks measure."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.measure import Cost, measure

Vars = dict[str, object]

HERE = Path(__file__).resolve().parent
WORKERS = 2
TOKENIZER = "openai-community/gpt2"
RUN_SQL = "import duckdb, sys; duckdb.execute(sys.argv[1])"


def build(
    project: Path, target: Path, variables: Vars, *flags: str, environment: dict[str, str] | None = None
) -> Cost:
    places = ["--project-dir", project, "--target-path", target, "--vars", json.dumps(variables, default=str)]
    return measure([sys.executable, "-m", "etl", "build", "--threads", WORKERS, *places, *flags], environment)


def fresh_build(project: Path, target: Path, variables: Vars, *flags: str) -> Cost:
    shutil.rmtree(target, ignore_errors=True)
    return build(project, target, variables, *flags)


def plain_copy(corpus: Path, work: Path) -> Cost:
    (work / "copy.jsonl").unlink(missing_ok=True)
    inputs, output = (str(path).replace("'", "''") for path in (corpus / "*.jsonl", work / "copy.jsonl"))
    sql = f"set threads = {WORKERS}; copy (from read_json('{inputs}')) to '{output}'"
    return measure([sys.executable, "-c", RUN_SQL, sql])


def query(target: Path, sql: str) -> list[tuple[Any, ...]]:
    with duckdb.connect(target / "warehouse.duckdb", read_only=True) as warehouse:
        return warehouse.execute(sql).fetchall()


def new_project(project: Path, recipe: str | None = None) -> Path:
    _etl("init", project, *(["--recipe", recipe] if recipe else []))
    return project


def show(project: Path, target: Path, variables: Vars, sql: str) -> list[dict[str, Any]]:
    places = ["--project-dir", project, "--target-path", target, "--vars", json.dumps(variables, default=str)]
    return json.loads(_etl("show", *places, "--limit", "-1", "--output", "json", "--inline", sql))["show"]


def _etl(*arguments: object) -> bytes:
    command = [sys.executable, "-m", "etl", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout
