"""diff and sample."""

import click

COMMANDS: list[click.Command] = []
