"""pin, unpin, pins, rollback, export, forget and purge."""

import json
import sys
from pathlib import Path

import click

from etl.commands import flags
from etl.runner.console import format_table, printable

_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def _confirmed(question: str, yes: bool) -> bool:
    """A script that does not say yes gets exit code 2, so that it cannot take a preview for the deed."""
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("nothing was changed: there is no terminal to ask on, so pass --yes")
    return yes or click.confirm(question, abort=True)


@click.command()
@click.argument("name")
@flags.project_flags
def pin(name: str) -> None:
    """Keep the published build under NAME, with the vars, code and libraries that made it."""
    from etl.upkeep import pinning

    pinning.pin(flags.options(), flags.console(), name)


@click.command()
@click.argument("name")
@flags.project_flags
def unpin(name: str) -> None:
    """Give up a pinned build."""
    from etl.upkeep import pinning

    pinning.unpin(flags.options(), flags.console(), name)


@click.command()
@click.argument("name", required=False)
@click.option(
    "--code",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write its code, vars and libraries to this folder.",
)
@click.option(
    "--output",
    type=click.Choice(["text", "json"]),
    default="text",
    help="json prints a line for each, with all that it records.",
)
@flags.project_flags
def pins(name: str | None, code: Path | None, output: str) -> None:
    """List the pinned builds, or the relations of one."""
    from etl.upkeep import pinning

    if code:
        if not name:
            raise click.UsageError("--code needs the NAME of a pin")
        pinning.write_code(flags.options(), flags.console(), name, code)
        return
    described = pinning.describe_pins(flags.options(), name)
    if output == "json":
        click.echo("".join(json.dumps(one) + "\n" for one in described), nl=False)
        return
    rows = [
        [
            one["name"] + " (published)" * one["is_published"],
            one["pinned_at"][:16].replace("T", " "),
            one["libraries"]["corpus-etl"],
            ", ".join(f"{model} ({one['rows'][model] or 0:,} rows)" for model in one["exports"]),
        ]
        for one in described
    ]
    click.echo(
        format_table(["pin", "made (UTC)", "etl", "exports"], rows, 100)
        if rows
        else "No build is pinned. `etl pin NAME` pins the published one."
    )
    if name:
        counts = [
            [model, "" if count is None else f"{count:,}"] for model, count in described[0]["rows"].items()
        ]
        click.echo("\n" + format_table(["relation", "rows"], counts))


@click.command()
@click.argument("name")
@flags.project_flags
def rollback(name: str) -> None:
    """Publish and export a pinned build again, without what has been taken down since."""
    from etl.upkeep import restoring

    restoring.rollback(flags.options(), flags.console(), name)


@click.command()
@click.argument("name")
@click.argument("folder")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@flags.project_flags
def export(name: str, folder: str, models: tuple[str, ...]) -> None:
    """Write a pinned build's exports again, to FOLDER/<model>. FOLDER may be on S3."""
    from etl.upkeep import restoring

    restoring.export_pin(flags.options(), flags.console(), name, folder, models)


@click.command()
@click.argument("source")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_yes
@flags.project_flags
def forget(source: str, files: tuple[str, ...], yes: bool) -> None:
    """Have an append-only SOURCE, like raw.corpus, give up the documents of these files, folders or globs."""
    from etl.upkeep import forgetting

    forgetting.forget(
        flags.options(), flags.console(), source, files, lambda: _confirmed("Give them up?", yes)
    )


@click.command()
@_yes
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@flags.project_flags
def purge(yes: bool, dry_run: bool) -> None:
    """Show, and then erase, every stored copy of what seeds/takedowns.csv lists."""
    from etl.upkeep import purging

    console = flags.console()

    def confirm(findings: str) -> bool:
        if console.is_json:
            console.log("info", findings, "Findings")
        else:
            click.echo(printable(findings) + "\n")
        return not dry_run and _confirmed("Erase all this? It cannot be undone.", yes)

    purging.purge(flags.options(), console, confirm)


COMMANDS = [pin, unpin, pins, rollback, export, forget, purge]
