"""Find what Spark would refuse, without Spark and before anything is built."""

from collections.abc import Sequence
from dataclasses import replace

from etl.compiler.compiler import Compiled
from etl.compiler.spark.state import NotPortableError
from etl.engines.spark.engine import to_spark
from etl.errors import EtlError, ProjectError
from etl.project.nodes import Node
from etl.runner.shapes import Shapes
from etl.workspace.workspace import Inputs, Workspace


def check_portable(workspace: Workspace, compiled: Compiled, inputs: Inputs) -> str:
    """The query as Spark SQL. A view is checked by itself, so here it counts as a table."""
    compiled, node = compiled.on("spark"), compiled.node
    tables = {name: replace(version, sql=None) for name, version in inputs.items()}
    try:
        translation = to_spark(workspace.engine, workspace.engine.prepare(compiled.tree, tables))
    except NotPortableError as error:
        error.placed(node.path, compiled.written_line(error.line) if error.line else node.line)
        raise
    for message, line in translation.state.warnings.items():
        warning = EtlError(message, file=node.path, line=line and compiled.written_line(line))
        workspace.console.once(str(warning), "warn")
    return translation.text


def check_ahead(workspace: Workspace, nodes: Sequence[Node]) -> dict[Node, str]:
    """The Spark SQL of those that run there, given the columns that their parents will have."""
    shapes = Shapes(workspace)
    texts: dict[Node, str] = {}
    refusals = []
    for node in nodes:
        is_query = node.kind == "model" or (node.kind == "test" and not node.is_expectation)
        if is_query and workspace.engine_name(node) == "spark":
            try:
                for compiled, inputs, _ in shapes.queries(node):
                    texts.setdefault(node, check_portable(workspace, compiled, inputs))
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
