"""Load the parts of a proxy that know about text, which live with the standard library's scorers."""

from typing import Any

from etl.project.python.udf_index import Definition
from etl.workspace.workspace import Workspace


def from_library(workspace: Workspace, name: str) -> Any:
    udfs = workspace.project.udfs
    tree = next(one.tree for one in udfs.functions.values() if one.tree.folder == udfs.folders[0])
    return workspace.engine.loader.load(Definition(name, tree.folder / "scorers" / "proxy.py", 1, tree))
