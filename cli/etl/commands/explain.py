"""The `etl explain` command."""

import click

from etl.commands.support import flags
from etl.display import printable


@click.command()
@click.argument("model")
@flags.project_flags
def explain(model: str) -> None:
    """Show a model's steps before and after the optimizer, with their costs and its reasons."""
    from etl.inspection.explain import explain_model

    for line in explain_model(flags.options(), flags.console(results_on_stdout=True), model):
        click.echo(printable(line))
