"""build, run, test, seed and retry."""

from typing import Any

import click

from etl.commands import flags

_SUMMARIES = {
    "build": "Build, gate and test the selected models, and any stale parents.",
    "run": "Build the selected models. Expectations gate them; data tests and unit tests are left out.",
    "test": "Run the selected expectations, data tests and unit tests again.",
    "seed": "Load the selected CSV files in seeds/.",
}


def _command(which: str) -> click.Command:
    @flags.selection_flags
    @flags.project_flags
    @flags.failure_flags
    @click.option(
        "--dry-run", is_flag=True, help="Say what would be built, and why. For EMR, print the requests."
    )
    def command(**chosen: Any) -> None:
        from etl.runner.tasks import Request, execute

        failing: dict[str, Any] = {
            name: bool(flags.shared_value(name)) for name in ("fail_fast", "warn_error")
        }
        succeeded = execute(
            flags.options(),
            flags.console(results_on_stdout=chosen["dry_run"]),
            Request(which, **chosen, **failing),
        )
        raise SystemExit(0 if succeeded else 1)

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
def retry() -> None:
    """Repeat the last command for what failed or was skipped, with its vars."""
    from etl.runner import tasks

    raise SystemExit(0 if tasks.retry(flags.options(), flags.console()) else 1)


COMMANDS = [*map(_command, _SUMMARIES), retry]
