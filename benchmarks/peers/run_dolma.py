"""Run one benchmark workload with the Dolma toolkit.

Usage: run_dolma.py WORKLOAD INPUT_DIR OUTPUT_DIR [--workers 2]

Reads INPUT_DIR/*.jsonl (fields id, text, source) and leaves the kept documents as
JSONL in OUTPUT_DIR. Dolma splits work by
file, so the input needs at least as many files as there are workers.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A document is dropped when any rule holds. The thresholds are Dolma v1.6's.
GOPHER_RULES: list[tuple[str, str]] = [
    ("word_count", "< 50"),
    ("word_count", "> 100000"),
    ("median_word_length", "< 3"),
    ("median_word_length", "> 10"),
    ("symbol_to_word_ratio", "> 0.1"),
    ("fraction_of_words_with_alpha_character", "< 0.8"),
    ("required_word_count", "< 2"),
    ("fraction_of_lines_starting_with_bullet_point", "> 0.9"),
    ("fraction_of_lines_ending_with_ellipsis", "> 0.3"),
    ("fraction_of_duplicate_lines", "> 0.3"),
    ("fraction_of_characters_in_duplicate_lines", "> 0.3"),
    ("fraction_of_characters_in_most_common_2grams", "> 0.2"),
    ("fraction_of_characters_in_most_common_3grams", "> 0.18"),
    ("fraction_of_characters_in_most_common_4grams", "> 0.16"),
    ("fraction_of_characters_in_duplicate_5grams", "> 0.15"),
    ("fraction_of_characters_in_duplicate_6grams", "> 0.14"),
    ("fraction_of_characters_in_duplicate_7grams", "> 0.13"),
    ("fraction_of_characters_in_duplicate_8grams", "> 0.12"),
    ("fraction_of_characters_in_duplicate_9grams", "> 0.11"),
    ("fraction_of_characters_in_duplicate_10grams", "> 0.10"),
]
GOPHER_TAGGER = "gopher_v2"  # v1 counts blank lines as duplicate lines


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    work: Path
    workers: int

    @property
    def documents(self) -> list[str]:
        return [str(self.work / "documents" / "*.jsonl")]

    def prepare(self) -> None:
        """Lay the input out as Dolma requires, and keep Dolma off the network."""
        # Dolma reads from a folder named "documents" and writes "attributes" beside it.
        (self.work / "documents").mkdir(parents=True, exist_ok=True)
        for shard in self.source.glob("*.jsonl"):
            link = self.work / "documents" / shard.name
            if not link.exists():
                link.symlink_to(shard)
        # Importing dolma downloads NLTK's punkt unless this folder exists. No workload reads it.
        (self.work / "nltk" / "tokenizers" / "punkt" / "PY3").mkdir(parents=True, exist_ok=True)
        os.environ.update(
            NLTK_DATA=str(self.work / "nltk"),
            DO_NOT_TRACK="1",
            HF_HUB_DISABLE_TELEMETRY="1",
            AWS_EC2_METADATA_DISABLED="true",
        )

    def dolma(self, command: str, config: dict[str, Any]) -> None:
        from dolma.cli.main import main as dolma_main

        path = self.work / f"{command}.yaml"
        path.write_text(json.dumps({**config, "processes": self.workers}))
        dolma_main(["-c", str(path), command])

    def mix(self, attributes: str, exclude: str) -> None:
        """Drop documents matching one jq test, which is far faster than a list of JSONPath rules."""
        stream = {
            "name": "kept",
            "documents": self.documents,
            "attributes": [attributes],
            "filter": {"syntax": "jq", "exclude": [f".attributes | {exclude}"]},
            "output": {"path": str(self.work / "mixed"), "discard_fields": ["attributes"]},
        }
        self.dolma("mix", {"streams": [stream], "shuffle": False})
        self.output.mkdir(parents=True, exist_ok=True)
        for shard in (self.work / "mixed").rglob("*.jsonl"):
            shutil.move(shard, self.output / shard.name)


def gopher(job: Job) -> None:
    job.dolma("tag", {"documents": job.documents, "taggers": [GOPHER_TAGGER], "experiment": "rules"})
    prefix = f".rules__{GOPHER_TAGGER}__"
    rules = (f"({prefix}{name} != null and {prefix}{name}[0][2] {test})" for name, test in GOPHER_RULES)
    job.mix("rules", " or ".join(rules))


def exact(job: Job) -> None:
    """Bloom-filter dedup, sized for one document per 100 input bytes."""
    size = sum(shard.stat().st_size for shard in job.source.glob("*.jsonl"))
    config = {
        "documents": job.documents,
        "dedupe": {"name": "dups", "documents": {"attribute_name": "duplicate", "key": "$.text"}},
        "bloom_filter": {
            "file": str(job.work / "bloom.bin"),
            "read_only": False,
            "estimated_doc_count": max(size // 100, 1000),
            "desired_false_positive_rate": 1e-6,
        },
    }
    job.dolma("dedupe", config)
    job.mix("dups", ".duplicate != null")


WORKLOADS: dict[str, Callable[[Job], None]] = {run.__name__: run for run in (gopher, exact)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Run one benchmark workload with Dolma.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("input_dir", type=Path)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        source, output = args.input_dir.resolve(), args.output_dir.resolve()
        job = Job(source, output, Path(work), args.workers)
        job.prepare()
        WORKLOADS[args.workload](job)


if __name__ == "__main__":
    main()
