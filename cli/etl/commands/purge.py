"""The commands that remove stored documents: `forget` and `purge`."""

import sys

import click

from etl.commands.support import flags
from etl.display import printable

_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def _confirmed(question: str, yes: bool) -> bool:
    """Ask to go on. A script without --yes gets exit code 2, so it cannot take a preview for the deed."""
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("nothing was changed: there is no terminal to ask on, so pass --yes")
    return yes or click.confirm(question, abort=True)


@click.command()
@click.argument("source")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_yes
@flags.project_flags
def forget(source: str, files: tuple[str, ...], yes: bool) -> None:
    """Have an append-only SOURCE, like raw.corpus, give up the documents of these files, folders or globs."""
    from etl.upkeep.forget import forget_files

    forget_files(flags.options(), flags.console(), source, files, lambda: _confirmed("Give them up?", yes))


@click.command()
@_yes
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@flags.project_flags
def purge(yes: bool, dry_run: bool) -> None:
    """Show, and then erase, every stored copy of what seeds/takedowns.csv lists."""
    from etl.upkeep.purge import purge_takedowns

    console = flags.console()

    def confirm(findings: str) -> bool:
        if console.is_json:
            console.log("info", findings, "Findings")
        else:
            click.echo(printable(findings) + "\n")
        return not dry_run and _confirmed("Erase all this? It cannot be undone.", yes)

    purge_takedowns(flags.options(), console, confirm)
