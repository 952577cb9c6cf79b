"""The `etl fake` command."""

from pathlib import Path

import click

from etl.commands.support import flags


@click.command()
@click.argument("folder", type=flags.FOLDER)
@flags.count_flag("--documents", "-n", default=1000, help="How many to write.")
@flags.count_flag("--shards", default=4, help="How many files to split them into.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same corpus.")
@flags.log_flags
def fake(folder: Path, documents: int, shards: int, seed: int) -> None:
    """Write a corpus with planted faults to FOLDER/corpus, and its benchmark to FOLDER/benchmarks."""
    from etl.fake.corpus import write_corpus

    planted = write_corpus(folder, documents, shards, seed)
    counts = ", ".join(f"{count:,} {label}" for label, count in planted.most_common())
    flags.console().log("info", f"Wrote {documents:,} records to {folder / 'corpus'}: {counts}")
