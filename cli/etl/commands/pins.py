"""The commands for pinned builds: `pin`, `unpin`, `pins`, `rollback` and `export`."""

import json
from pathlib import Path

import click

from etl.commands.support import flags
from etl.display import format_table


@click.command()
@click.argument("name")
@flags.project_flags
def pin(name: str) -> None:
    """Keep the published build under NAME, with the vars, code and libraries that made it."""
    from etl.upkeep.pins import pin_build

    pin_build(flags.options(), flags.console(), name)


@click.command()
@click.argument("name")
@flags.project_flags
def unpin(name: str) -> None:
    """Give up a pinned build."""
    from etl.upkeep.pins import unpin_build

    unpin_build(flags.options(), flags.console(), name)


@click.command()
@click.argument("name", required=False)
@click.option("--code", type=flags.FOLDER, help="Write its code, vars and libraries to this folder.")
@flags.output_flag("text", "json", help="json prints a line for each, with all that it records.")
@flags.project_flags
def pins(name: str | None, code: Path | None, output: str) -> None:
    """List the pinned builds, or the relations of one."""
    from etl.upkeep.pins import describe_pins, write_code

    if code:
        if not name:
            raise click.UsageError("--code needs the NAME of a pin")
        write_code(flags.options(), flags.console(), name, code)
        return
    described = describe_pins(flags.options(), name)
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
    none = "No build is pinned. `etl pin NAME` pins the published one."
    click.echo(format_table(["pin", "made (UTC)", "etl", "exports"], rows, 100) if rows else none)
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
    from etl.upkeep.rollback import roll_back

    roll_back(flags.options(), flags.console(), name)


@click.command()
@click.argument("name")
@click.argument("folder")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@flags.project_flags
def export(name: str, folder: str, models: tuple[str, ...]) -> None:
    """Write a pinned build's exports again, to FOLDER/<model>. FOLDER may be on S3."""
    from etl.upkeep.rollback import export_pin

    export_pin(flags.options(), flags.console(), name, folder, models)
