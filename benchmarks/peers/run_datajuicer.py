"""Run one benchmark workload with Data-Juicer.

Usage: run_datajuicer.py WORKLOAD INPUT_DIR OUTPUT_DIR [--workers 2]

Reads INPUT_DIR/*.jsonl and leaves the kept documents in OUTPUT_DIR/kept.jsonl.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NoReturn

Op = dict[str, dict[str, Any]]

EXACT: list[Op] = [{"document_deduplicator": {"lowercase": False, "ignore_non_character": False}}]
# The limits are those of the RedPajama-C4 refine recipe, or else the operators' defaults.
REFINE: list[Op] = [
    {"clean_email_mapper": {}},
    {"clean_links_mapper": {}},
    {"punctuation_normalization_mapper": {}},
    {"whitespace_normalization_mapper": {}},
    {"text_length_filter": {"min_len": 10}},
    {"alphanumeric_filter": {"tokenization": False, "min_ratio": 0.65, "max_ratio": 0.9}},
    {"average_line_length_filter": {"min_len": 10, "max_len": 3000}},
    {"maximum_line_length_filter": {"min_len": 10, "max_len": 4000}},
    {"special_characters_filter": {"min_ratio": 0.0, "max_ratio": 0.4}},
    {"words_num_filter": {"tokenization": False, "min_num": 20, "max_num": 10000}},
    {"word_repetition_filter": {"tokenization": False, "rep_len": 10, "max_ratio": 0.231}},
    {"character_repetition_filter": {"rep_len": 10, "max_ratio": 0.3}},
    *EXACT,
]
MINHASH: list[Op] = [
    {
        "document_minhash_deduplicator": {
            "tokenization": "space",
            "window_size": 5,
            "lowercase": True,
            "num_permutations": 14 * 8,
            "num_bands": 14,
            "num_rows_per_band": 8,
        }
    }
]
WORKLOADS: dict[str, list[Op]] = {"refine": REFINE, "exact": EXACT, "minhash": MINHASH}
SPEED_SETTINGS: dict[str, Any] = {
    "use_cache": False,
    "op_fusion": True,
    "fusion_strategy": "greedy",
    "turbo": True,
    "open_monitor": False,
    "open_tracer": False,
}


def refuse_install(package: str, pip_args: object = None) -> NoReturn:
    raise ImportError(f"{package} is missing: add it to requirements-datajuicer.txt")


def stay_offline(work: Path) -> None:
    """Turn off telemetry and run-time installs, and keep every cache under `work`."""
    os.environ.update(
        DO_NOT_TRACK="1",
        RAY_USAGE_STATS_ENABLED="0",
        AWS_EC2_METADATA_DISABLED="true",
        HF_HUB_OFFLINE="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        HF_UPDATE_DOWNLOAD_COUNTS="0",
        UV_OFFLINE="1",
        PIP_NO_INDEX="1",
        HF_DATASETS_CACHE=str(work / "datasets"),
        DATA_JUICER_CACHE_HOME=str(work / "cache"),
    )
    from data_juicer.utils.lazy_loader import LazyLoader

    # Data-Juicer installs missing packages on first use and has no setting to stop it.
    LazyLoader._install_package = staticmethod(refuse_install)


def run(
    ops: list[Op], source: Path, output: Path, work: Path, workers: int, settings: dict[str, Any]
) -> None:
    stay_offline(work)
    from data_juicer.config import init_configs
    from data_juicer.core import DefaultExecutor

    exported = work / "export" / "kept.jsonl"
    recipe = {
        "project_name": "bench",
        "dataset_path": str(source),
        "suffixes": [".jsonl"],
        "export_path": str(exported),
        "temp_dir": str(work / "temp"),
        "np": workers,
        "process": ops,
        **settings,
    }
    definition_path = work / "recipe.yaml"
    definition_path.write_text(json.dumps(recipe))
    DefaultExecutor(init_configs(["--config", str(definition_path)])).run(skip_return=True)
    output.mkdir(parents=True, exist_ok=True)
    shutil.move(exported, output / exported.name)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run one benchmark workload with Data-Juicer.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("input_dir", type=Path)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        run(
            WORKLOADS[args.workload],
            args.input_dir.resolve(),
            args.output_dir.resolve(),
            Path(work),
            args.workers,
            SPEED_SETTINGS,
        )


if __name__ == "__main__":
    main()
