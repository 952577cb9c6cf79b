"""Give sources and seeds their columns and no rows, so that `--empty` runs all the SQL quickly."""

from etl._hashes import digest
from etl.project.nodes import Node
from etl.runner.shapes import Shapes
from etl.store.records import Version
from etl.workspace.workspace import Workspace


def empty_versions(workspace: Workspace, node: Node) -> list[Version]:
    """Return a node's empty version, and then a source's rejected rows. No source's file is opened."""
    shapes = Shapes(workspace).of(node)
    key = digest("empty", [shape.columns for shape in shapes.values()])
    return [
        Version(name, key, key, node.materialized, shape.columns, 0, facts={"rejected": 0, "files": 0})
        for name, shape in shapes.items()
    ]
