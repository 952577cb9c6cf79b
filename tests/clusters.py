"""What the tests of Spark share."""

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


def on_target(project, name):
    """The same project, for looking at another target's output."""
    view = Project(project.root)
    view.target = project.root / "target" / name
    return view


def contents(project, model):
    """Types and rows, in their order. As text, so that NaN equals itself."""
    types = project.query(f"select column_name, column_type from (describe {model})")
    return types, [repr(row) for row in project.query(f"from {model}")]


def files_under(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
