"""why and report."""

import click

COMMANDS: list[click.Command] = []
