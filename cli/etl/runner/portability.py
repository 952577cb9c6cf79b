"""Find what Spark would refuse, without Spark and before anything is built."""

from collections.abc import Sequence

from etl.compiler.spark.state import NotPortableError
from etl.errors import EtlError, ProjectError
from etl.project.nodes import Node
from etl.runner.shapes import Shapes
from etl.workspace.workspace import Workspace


def check_ahead(workspace: Workspace, nodes: Sequence[Node]) -> dict[Node, str]:
    """Translate the nodes that run on Spark, given the columns that their parents will have."""
    shapes = Shapes(workspace)
    texts: dict[Node, str] = {}
    refusals = []
    for node in nodes:
        is_query = node.kind == "model" or (node.kind == "test" and not node.is_expectation)
        if is_query and workspace.engine_name(node) == "spark":
            try:
                for compiled, inputs, _ in shapes.queries(node):
                    texts.setdefault(node, workspace.binder.check_portable(compiled, inputs))
            except NotPortableError as error:
                refusals.append(str(error))
            except EtlError as error:
                reason = error.cause.partition("\n")[0]
                workspace.console.once(
                    f"{node.path} is checked for Spark only when it is built: {reason}", "warn"
                )
    if refusals:
        raise ProjectError("\n".join(refusals))
    return texts
