"""What the tests of Spark share."""

import json

from projects import Project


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
    assert folder.is_dir(), folder
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
