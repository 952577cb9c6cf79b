"""The commands for packages: `vars`, `eject` and `upgrade`."""

import json
import textwrap
from itertools import groupby

import click

from etl.commands.support import flags
from etl.credentials import shown_var
from etl.display import printable
from etl.errors import ProjectError, suggest

_WIDTH = 110


@click.command("vars")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@flags.output_flag("text", "json", help="json prints one object per line.")
@flags.project_flags
def vars_(words: tuple[str, ...], output: str) -> None:
    """List every var with its default and its meaning, or those that mention every WORD."""
    from etl.project.settings import load_settings
    from etl.project.var_list import list_vars

    every = [
        one._replace(default=shown_var(one.name, one.default), value=shown_var(one.name, one.value))
        for one in list_vars(load_settings(flags.options()))
    ]
    found = [
        one
        for one in every
        if all(word.lower() in f"{one.name} {one.topic} {one.meaning}".lower() for word in words)
    ]
    if words and not found:
        fix = suggest(words[0], [one.name for one in every], "run `etl vars`")
        raise ProjectError(f"no var mentions `{' '.join(words)}`", fix=fix)
    if output == "json":
        click.echo("\n".join(_flow(one._asdict()) for one in found))
        return
    for topic, members in groupby(found, lambda one: one.topic):
        click.echo(printable(topic))
        for one in members:
            here = "" if one.value == one.default else f"  (here: {_flow(one.value)})"
            click.echo(printable(f"  {one.name}: {_flow(one.default)}{here}"))
            for line in textwrap.wrap(one.meaning, _WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6):
                click.echo(printable(line))


def _flow(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


@click.command()
@click.argument("name")
@flags.project_flags
def eject(name: str) -> None:
    """Copy a package's model, seed or test into the project, to edit it."""
    from etl.project.settings import load_settings
    from etl.starters import ejection

    ejection.eject(load_settings(flags.options()), flags.console(), name)


@click.command()
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@flags.project_flags
def upgrade(dry_run: bool) -> None:
    """Bring the project and its packages up to date, and keep your edits."""
    from etl.starters import upgrades

    upgrades.upgrade(flags.options(), flags.console(), dry_run)
