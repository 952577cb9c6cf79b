"""The `etl compile` command."""

from pathlib import Path
from typing import Any

import click

from etl.commands.support import flags
from etl.display import printable


@click.command("compile", cls=flags.ListingCommand)
@flags.selection_flags
@click.option("--inline", metavar="SQL", help="Render this query instead.")
@flags.project_flags
def compile_sql(inline: str | None, state: Path | None, **selection: Any) -> None:
    """Render the selected models into compiled/, and check that the target can run them."""
    from etl.inspection import previews
    from etl.workspace.workspace import reading

    with reading(flags.options(), flags.console(results_on_stdout=True)) as workspace:
        if inline:
            click.echo(printable(previews.compile_inline(workspace, inline)))
            return
        nodes = previews.selected_nodes(workspace, earlier=state, **selection)
        texts = previews.compile_nodes(workspace, nodes)
        if len(models := [text for node, text in texts.items() if node.kind == "model"]) == 1:
            click.echo(printable(models[0]))
        workspace.console.log(
            "info", f"Compiled {len(texts)} of the selected nodes into {workspace.path / 'compiled'}"
        )
