"""The `etl` command."""

import traceback
from typing import Any

import click

from etl import __version__
from etl.commands import (
    building,
    comparing,
    disk,
    documenting,
    flags,
    importing,
    improving,
    keeping,
    looking,
    operators,
    packages,
    setting_up,
    tracing,
)
from etl.commands.process import prepare_process
from etl.errors import worded


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each with its whole first sentence, where click would cut half of them short."""
        with formatter.section("Commands"):
            formatter.write_dl(
                sorted((name, one.get_short_help_str(200)) for name, one in self.commands.items())
            )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            flags.console().log(
                "error", "Interrupted. The next build goes on from the finished parts.", "Error"
            )
            ctx.exit(130)
        except Exception as error:
            console = flags.console()
            if console.debug:
                console.log("error", traceback.format_exc(), "Error")
            explained = worded(error)
            console.log("error", f"Error: {explained}", "Error")
            ctx.exit(explained.exit_code)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="etl")
@flags.project_flags
@flags.failure_flags
def cli() -> None:
    """Turn raw text into training data, with SQL models."""


for module in (
    building,
    looking,
    tracing,
    documenting,
    comparing,
    improving,
    keeping,
    disk,
    setting_up,
    packages,
):
    for command in module.COMMANDS:
        cli.add_command(command)
cli.add_command(importing.import_)
cli.add_command(operators.ops)
cli.add_command(looking.ls, "list")


def main() -> None:
    prepare_process()
    cli(prog_name="etl")
