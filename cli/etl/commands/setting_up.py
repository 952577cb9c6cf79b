"""init, debug, clean and fake."""

from pathlib import Path

import click

from etl.commands import flags
from etl.starters import RECIPES


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--recipe", type=click.Choice(RECIPES), help="Fit the pipeline and the sample to such a corpus."
)
@flags.log_flags
def init(folder: Path, recipe: str | None) -> None:
    """Start a project in FOLDER, with the standard pipeline and a sample."""
    from etl.starters import creating

    creating.init(folder, recipe, flags.console())


@click.command()
@flags.project_flags
def debug() -> None:
    """Check the project, the target and the engine."""
    from etl.runner import diagnosing

    diagnosing.debug(flags.options(), flags.console())


@click.command()
@click.option(
    "--all", "everything", is_flag=True, help="Also remove the store, the warehouse and the exports."
)
@click.option("--force", is_flag=True, help="With --all, even pins, and documents whose files are gone.")
@flags.project_flags
def clean(everything: bool, force: bool) -> None:
    """Remove a target's compiled SQL, run records and pages."""
    from etl.runner import cleaning

    cleaning.clean(flags.options(), flags.console(), everything, force)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--documents", "-n", type=click.IntRange(1), default=1000, show_default=True, help="How many to write."
)
@click.option(
    "--shards",
    type=click.IntRange(1),
    default=4,
    show_default=True,
    help="How many files to split them into.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same corpus.")
@flags.log_flags
def fake(folder: Path, documents: int, shards: int, seed: int) -> None:
    """Write a corpus with planted faults to FOLDER/corpus, and its benchmark to FOLDER/benchmarks."""
    from etl.fake.corpus import write_corpus

    planted = write_corpus(folder, documents, shards, seed)
    counts = ", ".join(f"{count:,} {label}" for label, count in planted.most_common())
    flags.console().log("info", f"Wrote {documents:,} records to {folder / 'corpus'}: {counts}")


COMMANDS = [init, debug, clean, fake]
