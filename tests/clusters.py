"""What the tests of Spark share."""

import json
import os

import pytest

from etl.engines.spark.requirements import require_spark
from etl.errors import EtlError
from projects import Project


def need_spark():
    try:
        require_spark()
    except EtlError as error:
        (pytest.fail if os.environ.get("ETL_TEST_SPARK") else pytest.skip)(str(error))


def has_all_engines(request):
    return request.config.getoption("--all-engines")


def need_all_engines(request, spark=True):
    if not has_all_engines(request):
        pytest.skip("too slow for every change; pass --all-engines")
    if spark:
        need_spark()


def on_target(project, name):
    """The same project, for looking at another target's output."""
    view = Project(project.root)
    view.target = project.root / "target" / name
    return view


def contents(project, model):
    """Types and rows, in order unless a view leaves that to its reader. As text, for the sake of NaN."""
    types = project.query(f"select column_name, column_type from (describe {model})")
    rows = [repr(row) for row in project.query(f"from {model}")]
    nodes = json.loads((project.target / "manifest.json").read_text())["nodes"].values()
    is_view = any(node["name"] == model and node["config"].get("materialized") == "view" for node in nodes)
    return types, sorted(rows) if is_view else rows


def files_under(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
