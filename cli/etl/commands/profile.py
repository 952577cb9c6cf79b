"""The `etl profile` command."""

import math
from typing import Any

import click

from etl.commands.support import flags


@click.command()
@click.argument("model")
@click.argument("columns", metavar="[COLUMN]...", nargs=-1)
@click.option(
    "--only",
    type=click.Choice(["distributions", "sigma", "quantiles", "expectations"]),
    help="Print one section, as for a file.",
)
@click.option(
    "--sigma",
    type=click.FloatRange(0, 1000, min_open=True),
    default=3.0,
    show_default=True,
    help="How many standard deviations from the mean a threshold stands.",
)
@click.option(
    "--quantile",
    type=click.FloatRange(0, 0.5, max_open=True),
    default=0.01,
    show_default=True,
    help="The share of the values that a threshold cuts at each end.",
)
@flags.project_flags
def profile(**asked: Any) -> None:
    """Show the distributions of a built model's columns, and suggest thresholds and expectations.

    A COLUMN may be a pattern, like '*_share'.
    """
    from etl.profile import sections

    if math.isnan(asked["sigma"] + asked["quantile"]):
        raise click.UsageError("--sigma and --quantile must be numbers")
    console = flags.console(results_on_stdout=True)
    if text := sections.profile(flags.options(), console, sections.Request(**asked)):
        click.echo(text)
