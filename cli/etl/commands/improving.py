"""evaluate and tune."""

import click

COMMANDS: list[click.Command] = []
