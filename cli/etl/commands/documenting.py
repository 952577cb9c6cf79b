"""docs and profile."""

import click

COMMANDS: list[click.Command] = []
