"""The `etl ops` command."""

import json
import textwrap
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from etl.commands.support import flags
from etl.display import printable
from etl.errors import ProjectError, suggest

if TYPE_CHECKING:
    from etl.project.operators import Operator

_WIDTH = 110
# More matches than this are listed by their first sentences.
_FEW = 4
_HEADING = """\
# Operators

Every project can call these, apart from those of a [package](../guides/packages.md) that it does not list.
[The library](library.md) is a guide to them. `etl ops --output markdown`
writes this page from their docstrings and comments, and the tests run its examples.

A **function** is SQL, and takes its arguments by position. A **macro** goes in `{{ }}`, and takes SQL as
text. A **trainer** makes a [fitted model](udfs.md#trainers). A **test** goes under `data_tests`.
"""


@click.command()
@click.argument("words", nargs=-1, metavar="[WORD]...")
@flags.output_flag("text", "json", "markdown", help="How to print them.")
@flags.project_flags
def ops(words: tuple[str, ...], output: str) -> None:
    """List the SQL functions, macros and trainers, or those that mention every WORD."""
    from etl.project.operators import list_operators
    from etl.project.settings import find_root

    every = list_operators(find_root(flags.options().project_dir))
    found = [one for one in every if all(map(one.mentions, words))]
    if not found:
        fix = suggest(words[0], [name for one in every for name in (one.name, one.topic)], "run `etl ops`")
        raise ProjectError(f"no operator mentions `{' '.join(words)}`", fix=fix)
    if output == "json":
        rows = (asdict(one) | {"examples": [example._asdict() for example in one.examples]} for one in found)
        click.echo("\n".join(map(json.dumps, rows)))
    else:
        click.echo(printable(_markdown(found) if output == "markdown" else _text(found, words)))


def _kind(one: "Operator") -> str:
    return f"{one.kind} of the package {one.package}" if one.package else one.kind


def _text(found: list["Operator"], words: tuple[str, ...]) -> str:
    whole = found if len(found) <= _FEW else [one for one in found if (one.name,) == words]
    blocks = [
        "\n".join(
            [
                ("{{ " + one.call + " }}" if one.kind == "macro" else one.call)
                + f"  ({_kind(one)}, {one.topic})",
                textwrap.fill(one.description, _WIDTH, initial_indent="  ", subsequent_indent="  "),
                *(f"    {example.sql}\n      => {example.result}" for example in one.examples),
            ]
        )
        for one in whole
    ]
    for topic, members in groupby((one for one in found if one not in whole), lambda one: one.topic):
        lines = (
            f"  {one.name:32} {one.kind:8} {textwrap.shorten(one.summary, 66, placeholder='…')}"
            for one in members
        )
        blocks.append("\n".join([topic, *lines]))
    return "\n\n".join(blocks)


def _markdown(found: list["Operator"]) -> str:
    topics = dict.fromkeys(one.topic for one in found)
    blocks = [_HEADING + "\n" + " ·\n".join(f"[{topic}](#{topic.replace(' ', '-')})" for topic in topics)]
    for topic, members in groupby(found, lambda one: one.topic):
        blocks.append(f"## {topic.capitalize()}")
        for one in members:
            described = textwrap.fill(one.description, _WIDTH, break_long_words=False, break_on_hyphens=False)
            blocks.append(f"**`{one.call}`**, {_kind(one)}.\n{described}")
            if one.examples:
                lines = "".join(f"{example.sql}\n-- {example.result}\n" for example in one.examples)
                blocks.append(f"```sql\n{lines}```")
    return "\n\n".join(blocks)
