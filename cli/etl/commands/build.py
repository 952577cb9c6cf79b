"""The commands that build: `build`, `run`, `test`, `seed` and `retry`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from etl.commands.support import flags

_SUMMARIES = {
    "build": "Build, gate and test the selected models, and any stale parents.",
    "run": "Build the selected models. Expectations gate them; data tests and unit tests are left out.",
    "test": "Run the selected expectations, data tests and unit tests again.",
    "seed": "Load the selected CSV files in seeds/.",
}

_no_space_check = click.option(
    "--no-space-check", is_flag=True, help="Build even if the estimate says that the disk is too small."
)


def _command(which: str) -> click.Command:
    @flags.selection_flags
    @flags.project_flags
    @flags.failure_flags
    @flags.building_flags
    @_no_space_check
    @click.option(
        "--dry-run", is_flag=True, help="Say what would be built, and why. For EMR, print the requests."
    )
    @click.option(
        "--junit-xml",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write the results to this file, for a CI service.",
    )
    def command(junit_xml: Path | None, **chosen: Any) -> None:
        from etl.commands.support.execution import execute
        from etl.runner.tasks import Request

        failing: dict[str, Any] = {
            name: bool(flags.shared_value(name)) for name in ("fail_fast", "warn_error")
        }
        if junit_xml and chosen["dry_run"]:
            raise click.UsageError("--dry-run runs nothing, so there is nothing for --junit-xml")
        options, console = flags.options(), flags.console(results_on_stdout=chosen["dry_run"])
        run = partial(execute, options, console, Request(which, **chosen, **failing))
        if junit_xml:
            from etl.inspection.junit import with_junit

            run = partial(with_junit, junit_xml, options, console, run)
        raise SystemExit(0 if run() else 1)

    refresh = click.option(
        "--full-refresh",
        "-f",
        is_flag=True,
        help="Build the selected models from scratch, even if nothing changed.",
    )
    named = click.command(which, cls=flags.ListingCommand, help=_SUMMARIES[which])
    return named(command if which == "test" else refresh(command))


@click.command()
@flags.project_flags
@_no_space_check
def retry(no_space_check: bool) -> None:
    """Repeat the last command for what failed or was skipped, with its vars."""
    from etl.commands.support import execution

    raise SystemExit(0 if execution.retry(flags.options(), flags.console(), no_space_check) else 1)


COMMANDS = [*map(_command, _SUMMARIES), retry]
