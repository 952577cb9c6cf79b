"""The standard pipeline on Spark, beside DuckDB."""

import argparse
from pathlib import Path

from benchmarks.commands import HERE, TOKENIZER, fresh_build
from benchmarks.copies import KEEP_SHUFFLED, write_copies
from benchmarks.measure import folder_bytes, middle
from etl._hashes import file_digest

_COPIES = 4


def spark(options: argparse.Namespace, work: Path) -> None:
    """At two sizes, which tells the rate from the cost of starting. Java's CPU time is not seen."""
    write_copies(options.corpus, large := work / "large", _COPIES)
    fresh_build(HERE.parent, work / "dev", {"tokenizer": TOKENIZER})  # compiles and downloads
    seconds: dict[str, list[float]] = {"dev": [], "spark": []}
    for corpus in (options.corpus, large):
        variables = {"corpus": corpus, "tokenizer": TOKENIZER, **KEEP_SHUFFLED}
        # The fixed cost is a small difference of large times, so one slow run would distort it.
        rounds = [
            {one: fresh_build(HERE.parent, work / one, variables, "--target", one) for one in seconds}
            for _ in range(options.runs)
        ]
        for target, taken in seconds.items():
            taken.append(middle([costs[target] for costs in rounds]).wall_seconds)
            print(f"{target:5} {folder_bytes(corpus) / 1e6:6.0f} MB {taken[-1]:7.1f} wall s")
        exports = [_digests(work / target / "export") for target in seconds]
        print(f"{len(exports[0])} exported files, {len(exports[0] ^ exports[1])} not on both engines")
    added = folder_bytes(large) - folder_bytes(options.corpus)
    for target, (once, more) in seconds.items():
        rate = added / (more - once)
        fixed = once - folder_bytes(options.corpus) / rate
        print(
            f"{target:5} {rate / 1e6:.1f} MB/s for the added text, and {fixed:.0f} s that do not grow with it"
        )


def _digests(folder: Path) -> set[tuple[Path, str]]:
    files = (path for path in folder.glob("*/**/*") if path.is_file())
    return {(path.relative_to(folder), file_digest(path)) for path in files}
