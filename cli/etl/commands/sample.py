"""The `etl sample` command."""

from typing import Any

import click

from etl.commands.support import flags


@click.command(cls=flags.ListingCommand)
@click.argument("folder", type=flags.FOLDER)
@flags.count_flag("--documents", "-n", default=1000, help="How many to take of each source.")
@flags.count_flag("--shards", default=4, help="How many files to split each source's into.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same shards.")
@click.option(
    "--files",
    type=click.IntRange(1),
    metavar="N",
    help="Read only N files of each source, chosen by the seed.",
)
@flags.select_flag
@click.option("--force", is_flag=True, help="Replace the shards that are there.")
@flags.project_flags
def sample(**chosen: Any) -> None:
    """Cut shards for CI from each source into FOLDER, with personal data masked."""
    from etl.sample.shards import Cut, cut_sample

    cut_sample(flags.options(), flags.console(), Cut(**chosen))
