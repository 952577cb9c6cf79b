"""Declare the flags that commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from etl.console import Console
from etl.optimizer import PASS_NAMES
from etl.project.profiles import Options
from etl.project.yaml_file import parse_yaml

Decorator = Callable[[Any], Any]
FOLDER = click.Path(file_okay=False, path_type=Path)
_LIST_FLAGS = ("-s", "--select", "-m", "--models", "--exclude", "--resource-type")


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _shared(*names: str, **settings: Any) -> Decorator:
    """Declare a flag that may stand before the command or after it."""

    def keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
        source = context.get_parameter_source(parameter.name or "")
        is_typed = source is click.core.ParameterSource.COMMANDLINE
        if value is not None and (is_typed or parameter.name not in context.meta):
            context.meta[parameter.name or ""] = value

    return click.option(*names, callback=keep, expose_value=False, default=None, **settings)


def output_flag(*forms: str, help: str) -> Decorator:
    """Declare `--output`, whose default is the first form."""
    return click.option("--output", type=click.Choice(forms), default=forms[0], help=help)


def count_flag(*names: str, default: int, help: str) -> Decorator:
    return click.option(*names, type=click.IntRange(1), default=default, show_default=True, help=help)


def serving_flags(port: int, served: str) -> Decorator:
    option = partial(click.option, show_default=True)
    return together(
        option("--port", type=click.IntRange(0, 65535), default=port, help="0 takes any that is free."),
        option("--browser/--no-browser", default=True, help=f"Whether to open the {served}."),
    )


log_flags = together(
    _shared("--log-format", type=click.Choice(["text", "json"]), help="json prints one object per line."),
    _shared("--quiet", "-q", is_flag=True, help="Print only errors and results."),
    _shared("--verbose", "-v", is_flag=True, help="Print every model and every check, also the packages'."),
    _shared("--debug", "-d", is_flag=True, help="Print tracebacks and debug messages."),
)
project_flags = together(
    _shared(
        "--project-dir",
        type=FOLDER,
        envvar="ETL_PROJECT_DIR",
        show_envvar=True,
        help="By default, the nearest folder upward with a project.yml or a dbt_project.yml.",
    ),
    _shared("--profiles-dir", type=FOLDER, help="Of a dbt project: the folder that holds profiles.yml."),
    _shared(
        "--target",
        "-t",
        metavar="NAME",
        envvar="ETL_TARGET",
        show_envvar=True,
        help="A file in profiles/, or an output of a dbt profile. By default, dev.",
    ),
    _shared(
        "--target-path",
        type=FOLDER,
        envvar="ETL_TARGET_PATH",
        show_envvar=True,
        help="Where all output goes. By default, target/TARGET.",
    ),
    _shared("--vars", metavar="YAML", help="Vars that override project.yml, like '{min_words: 80}'."),
    _shared(
        "--threads", type=click.IntRange(1), help="By default, as many as the cores and the memory allow."
    ),
    _shared("--memory-limit", metavar="SIZE", help="Like 1GB. Beyond it, DuckDB spills to disk."),
    _shared(
        "--sample",
        type=click.IntRange(1),
        metavar="N",
        help="Use N documents of each source, in an area of their own.",
    ),
    _shared("--no-optimize", is_flag=True, help="Run each model as it is written."),
    _shared(
        "--skip-pass",
        type=click.Choice(PASS_NAMES),
        multiple=True,
        help="Turn off one of the optimizer's passes.",
    ),
    log_flags,
)
pin_flag = _shared("--pin", metavar="NAME", help="Look at this pinned build, and not at the published one.")
failure_flags = together(
    _shared("--fail-fast", "-x", is_flag=True, help="Stop at the first failure."),
    _shared("--warn-error", is_flag=True, help="Treat a check's warning as a failure."),
)
building_flags = together(
    _shared("--empty", is_flag=True, help="Run the SQL on inputs without rows, in an area of its own."),
    _shared("--store-failures", is_flag=True, help="Keep the rows that each data test finds."),
)
select_flag = click.option(
    "--select",
    "-s",
    "--models",
    "-m",
    "select",
    multiple=True,
    metavar="SELECTOR...",
    help="Names, folders and the like, as in dbt: dedup+.",
)
selection_flags = together(
    select_flag,
    click.option(
        "--indirect-selection",
        type=click.Choice(["eager", "cautious", "buildable", "empty"]),
        default="eager",
        help="Which checks come along with the selected models, as in dbt.",
    ),
    click.option("--exclude", multiple=True, metavar="SELECTOR...", help="Leave these out."),
    click.option(
        "--state",
        type=FOLDER,
        help="The target path that state: and result: compare with. By default, this one.",
    ),
)


class ListingCommand(click.Command):
    """A command for which `--select a b` gives two values, as in dbt."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        flag = None
        for argument in args:
            if argument.startswith("-"):
                name = argument.partition("=")[0]
                flag = name if name in _LIST_FLAGS else None
            elif flag and spread[-1] != flag:
                spread.append(flag)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def shared_value(name: str) -> Any:
    return click.get_current_context().meta.get(name)


def options() -> Options:
    places = ("project_dir", "profiles_dir", "target", "target_path")
    given = parse_yaml(shared_value("vars") or "", "--vars")
    skipped = PASS_NAMES if shared_value("no_optimize") else tuple(shared_value("skip_pass") or ())
    chosen = {name: shared_value(name) for name in (*places, "threads", "memory_limit", "sample", "pin")}
    chosen |= {name: bool(shared_value(name)) for name in ("empty", "store_failures")}
    if chosen["empty"] and chosen["sample"]:
        raise click.UsageError("give either --empty or --sample")
    return Options(vars=dict(given), skipped_passes=skipped, **chosen)


def console(results_on_stdout: bool = False) -> Console:
    switches = {name: bool(shared_value(name)) for name in ("quiet", "debug", "verbose")}
    made = Console(shared_value("log_format") or "text", **switches)
    made.to_stderr = results_on_stdout
    return made
