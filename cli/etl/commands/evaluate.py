"""The commands that score data with a proxy model: `evaluate` and `tune`."""

import importlib.util
import json
from typing import TYPE_CHECKING, Any

import click

from etl.commands.support import flags
from etl.display import printable
from etl.errors import missing_extra
from etl.project.profiles import bytes_in

if TYPE_CHECKING:
    from etl.evaluate.judge import Judging


def _size(context: click.Context, parameter: click.Parameter, written: str | None) -> int | None:
    size = written and (int(written) if written.isdecimal() else bytes_in(written))
    if written is not None and not size:
        raise click.BadParameter("write bytes of text, like 500kB or 4MB")
    return size or None


_judging_flags = flags.together(
    click.option("--held-out", metavar="TEXT", help="Trusted text to score on: files, a model or a query."),
    click.option("--proxy", type=click.Choice(["ngram", "transformer"]), help="By default, ngram."),
    click.option("--command", help="Your own program, which trains on $ETL_TRAIN_FILE and prints a score."),
    click.option("--higher-is-better", is_flag=True, help="The command's score is no loss."),
    click.option("--budget", metavar="SIZE", callback=_size, help="The text for each training, like 4MB."),
    click.option("--seeds", type=click.IntRange(1, 1000), help="How many trainings of each. By default, 5."),
    flags.output_flag("text", "json", help="json is for scripts."),
)


def _judging(given: dict[str, Any]) -> "Judging":
    from etl.evaluate.judge import Judging

    if given["proxy"] and given["command"] is not None:
        raise click.UsageError("give either --proxy or --command")
    if given["higher_is_better"] and given["command"] is None:
        raise click.UsageError("--higher-is-better is for the score of a --command")
    given["seeds"] = given["seeds"] or 5
    return Judging(**given)


def _print(result: Any, output: str) -> None:
    click.echo(json.dumps(result.to_json(), default=str) if output == "json" else printable(result.to_text()))


@click.command()
@click.argument("models", nargs=-1)
@_judging_flags
@click.option("--leaderboard", is_flag=True, help="Show the results so far instead.")
@flags.project_flags
def evaluate(models: tuple[str, ...], leaderboard: bool, output: str, **judging: Any) -> None:
    """Train a small model on each of MODELS, and say which data is better than the first.

    Each is MODEL, MODEL@previous, MODEL@TARGET or MODEL@TARGET_PATH. One alone is compared with its
    previous version.
    """
    if bool(models) == leaderboard:
        raise click.UsageError("name what to compare, like `documents mixed`, or give only --leaderboard")
    if leaderboard:
        _show_leaderboard(output)
        return
    from etl.evaluate import evaluation

    console = flags.console(results_on_stdout=True)
    _print(evaluation.evaluate(flags.options(), console, models, _judging(judging)), output)


def _show_leaderboard(output: str) -> None:
    from etl.evaluate.leaderboard import format_leaderboard, read_leaderboard
    from etl.project.settings import load_settings

    rows = read_leaderboard(load_settings(flags.options()).target)
    text = format_leaderboard(rows) or "Nothing has been evaluated in this target path."
    click.echo(json.dumps({"leaderboard": rows}) if output == "json" else printable(text))


@click.command()
@click.argument("model")
@click.option(
    "--search",
    "searches",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="Like min_words=20..200, 'pii_action=[mask, drop]' or mix_weights.books=0..3.",
)
@click.option("--maximize", metavar="SQL", help="Score by this query's one number, not by a proxy model.")
@click.option("--minimize", metavar="SQL", help="The same, where less is better.")
@click.option(
    "--min-kept",
    type=click.FloatRange(0, 1000),
    default=0.5,
    show_default=True,
    help="The least text to keep, as a share of what the current settings keep.",
)
@flags.count_flag("--trials", default=30, help="In all, with earlier ones.")
@_judging_flags
@flags.project_flags
def tune(
    model: str,
    searches: tuple[str, ...],
    maximize: str | None,
    minimize: str | None,
    min_kept: float,
    trials: int,
    output: str,
    **judging: Any,
) -> None:
    """Search vars and mix weights for a better MODEL, on a sample. The same command resumes."""
    if sum(map(bool, (maximize, minimize, any(judging.values())))) > 1:
        raise click.UsageError("score by one of --maximize, --minimize and a proxy model")
    if not importlib.util.find_spec("optuna"):
        raise missing_extra("`etl tune`", "tune")
    from etl.tune import search
    from etl.tune.objectives import Metric

    metric = Metric(sql, bool(maximize)) if (sql := maximize or minimize) else None
    request = search.Request(model, searches, metric, _judging(judging), min_kept, trials)
    _print(search.tune(flags.options(), flags.console(results_on_stdout=True), request), output)
