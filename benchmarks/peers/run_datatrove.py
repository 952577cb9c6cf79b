"""Run one benchmark workload with datatrove.

Usage: run_datatrove.py WORKLOAD INPUT_DIR OUTPUT_DIR [--workers 2]

Reads INPUT_DIR/*.jsonl and leaves the kept documents as JSONL in OUTPUT_DIR
(`tokenize` leaves packed uint16 tokens). datatrove splits work by file, so the
input needs at least as many files as there are workers.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", AWS_EC2_METADATA_DISABLED="true")

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.base import PipelineStep
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    work: Path
    workers: int
    tokenizer: str = "openai-community/gpt2"

    def reader(self) -> JsonlReader:
        return JsonlReader(str(self.source), glob_pattern="*.jsonl", add_file_path=False)

    def writer(self) -> JsonlWriter:
        return JsonlWriter(str(self.output), compression=None, expand_metadata=True)

    def folder(self, name: str) -> str:
        return str(self.work / name)

    def stage(self, name: str, steps: list[PipelineStep]) -> None:
        LocalPipelineExecutor(
            steps,
            tasks=self.workers,
            workers=self.workers,
            logging_dir=self.folder(f"logs/{name}"),
            # Forked workers skip re-importing, and time(1) counts their CPU.
            start_method="fork",
        ).run()


# Each workload imports only its own steps, so that none pays for another's start-up.


def fineweb(job: Job) -> None:
    """The heuristic filters of the FineWeb recipe, in its order and with its settings."""
    from datatrove.pipeline import filters

    steps = [
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
    ]
    job.stage("fineweb", [job.reader(), *steps, job.writer()])


def tokenize(job: Job) -> None:
    from datatrove.pipeline.tokens import DocumentTokenizer

    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # one thread per worker
    step = DocumentTokenizer(
        str(job.output), job.tokenizer, eos_token="<|endoftext|>", shuffle_documents=False, batch_size=1000
    )
    job.stage("tokenize", [job.reader(), step])


WORKLOADS: dict[str, Callable[[Job], None]] = {run.__name__: run for run in (fineweb, tokenize)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Run one benchmark workload with datatrove.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("input_dir", type=Path)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--tokenizer", default=Job.tokenizer, help="model name or tokenizer.json")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        source, output = args.input_dir.resolve(), args.output_dir.resolve()
        WORKLOADS[args.workload](Job(source, output, Path(work), args.workers, args.tokenizer))


if __name__ == "__main__":
    main()
