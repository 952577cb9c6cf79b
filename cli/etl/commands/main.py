"""Gather the commands into `etl`, and turn their errors into messages and exit codes."""

import traceback
from typing import Any

import click

from etl._version import __version__
from etl.commands import (
    browse,
    build,
    clean,
    compile,
    debug,
    diff,
    docs,
    du,
    evaluate,
    explain,
    fake,
    import_,
    init,
    ls,
    ops,
    packages,
    pins,
    profile,
    purge,
    report,
    sample,
    show,
    why,
)
from etl.commands.support import flags
from etl.commands.support.process import prepare_process
from etl.errors import worded


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List each command with its whole first sentence, where click would cut half of them short."""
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


for command in (
    *build.COMMANDS,
    browse.browse,
    clean.clean,
    compile.compile_sql,
    debug.debug,
    diff.diff,
    docs.docs,
    du.du,
    evaluate.evaluate,
    evaluate.tune,
    explain.explain,
    fake.fake,
    import_.import_,
    init.init,
    ls.ls,
    ops.ops,
    packages.eject,
    packages.upgrade,
    packages.vars_,
    pins.export,
    pins.pin,
    pins.pins,
    pins.rollback,
    pins.unpin,
    profile.profile,
    purge.forget,
    purge.purge,
    report.report,
    sample.sample,
    show.show,
    why.why,
):
    cli.add_command(command)
cli.add_command(ls.ls, "list")


def main() -> None:
    prepare_process()
    cli(prog_name="etl")
