"""docs and profile."""

import math
from typing import Any

import click

from etl.commands import flags


@click.group()
@flags.project_flags
def docs() -> None:
    """Write and serve the project's site: the graph, SQL, column lineage and Data Docs."""


@docs.command()
@flags.project_flags
def generate() -> None:
    """Write the site as one file, docs.html under the target path. Nothing is built."""
    from etl.insight.site import generating

    console = flags.console()
    path = generating.generate(flags.options(), console)
    console.log("info", f"Wrote {path}. Open it, or run `etl docs serve`.", "DocsWritten", path=str(path))


@docs.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 takes any that is free."
)
@click.option("--browser/--no-browser", default=True, show_default=True, help="Whether to open the site.")
@flags.project_flags
def serve(port: int, browser: bool) -> None:
    """Serve the site on 127.0.0.1, until Ctrl-C."""
    from etl.insight.site import serving

    try:
        serving.serve(flags.options(), flags.console(), port, browser)
    except KeyboardInterrupt:
        click.get_current_context().exit(130)  # without the advice that suits a build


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
    from etl.insight.profiling import sections

    if math.isnan(asked["sigma"] + asked["quantile"]):
        raise click.UsageError("--sigma and --quantile must be numbers")
    console = flags.console(results_on_stdout=True)
    if text := sections.profile(flags.options(), console, sections.Request(**asked)):
        click.echo(text)


COMMANDS: list[click.Command] = [docs, profile]
