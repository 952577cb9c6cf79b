"""Print docs/reference/commands.md, from the help of the commands. `make docs` runs this."""

import inspect
import re
from collections.abc import Iterable, Iterator

import click

from etl.commands.main import cli
from etl.commands.support import flags
from etl.display import markdown_table

_HEADING = """\
# Command reference

`make docs` writes this page from the commands' own help, which `etl COMMAND --help` prints.
[Commands](cli.md) has the selectors, the exit codes and the output files."""


@click.command()
@flags.project_flags
def _common() -> None:
    """Hold the common flags, so that their help can be listed."""


def reference() -> str:
    root = click.Context(cli, info_name="etl")
    commands = list(_commands(cli, root))
    index = " ·\n".join(
        f"[{context.command_path.removeprefix('etl ')}](#{context.command_path.replace(' ', '-')})"
        for context in commands
    )
    common = _rows(_common.params, root)
    blocks = [_HEADING, index, "## Common flags", "These may stand before the command or after it."]
    blocks.append(markdown_table(["Flag", "Meaning"], common))
    seen: dict[click.Command, str] = {}
    for context in commands:
        path = context.command_path
        first = seen.setdefault(context.command, path)
        blocks += [f"## {path}", *(_section(context, common) if first == path else [f"As `{first}`."])]
    return "\n\n".join(blocks)


def _commands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    """Yield the context of every command, with the aliases last."""
    for name, command in sorted(group.commands.items(), key=lambda one: (one[0] != one[1].name, one[0])):
        context = click.Context(command, parent, name)
        yield from _commands(command, context) if isinstance(command, click.Group) else [context]


def _section(context: click.Context, common: list[list[str]]) -> list[str]:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    blocks = [f"```\n{usage}\n```", _escaped(inspect.cleandoc(command.help or ""))]
    rows = _rows(command.params, context)
    if not all(row in rows for row in common):
        taken = ", ".join(re.findall(r"--[\w-]+", row[0])[0].join("``") for row in rows if row in common)
        blocks.append(f"Of the common flags it takes {'only ' + taken if taken else 'none'}.")
    if own := [row for row in rows if row not in common]:
        blocks.append(markdown_table(["Flag", "Meaning"], own))
    return blocks


def _rows(parameters: Iterable[click.Parameter], context: click.Context) -> list[list[str]]:
    records = (one.get_help_record(context) for one in parameters if isinstance(one, click.Option))
    cells = ((f"`{names}`", _escaped(" ".join(text.split()))) for names, text in filter(None, records))
    return [[cell.replace("|", r"\|") for cell in row] for row in cells]


def _escaped(text: str) -> str:
    """Help is plain text, in which Markdown would hide `<model>`."""
    return re.sub(r"[*<$]", r"\\\g<0>", text)


if __name__ == "__main__":
    print(reference())
