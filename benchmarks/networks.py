"""Transformers and embeddings in a build, beside the libraries that define them, in one run.

python -m benchmarks.networks scores PAGES     rates and agreement of a 110M classifier
python -m benchmarks.networks static PAGES REPHRASED     the speed and recall of static embeddings

It needs the environment of `make test-models`. PAGES is JSONL with `text`.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
SOURCE = "sources: [{name: raw, tables: [{name: corpus, path: texts.jsonl}]}]"


def records(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def built(folder: Path, texts: list[str], fetch: str, call: str) -> tuple[float, Any]:
    """The documents a second of the whole model's build, loading the network included, and its results."""
    files = {
        "project.yml": "name: measured",
        "texts.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in texts),
        "models/sources.yml": SOURCE,
        "models/network.sql": f"{{{{ fetched_model({fetch}) }}}}",
        "models/results.sql": "{{ config(materialized='external') }} "
        f"select record, {call}(text, {{{{ ref('network') }}}}) as result "
        "from {{ source('raw', 'corpus') }}",
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    subprocess.run([sys.executable, "-m", "etl", "build", "--quiet"], cwd=folder, check=True)
    results = json.loads((folder / "target/dev/run_results.json").read_text())["results"]
    (seconds,) = (one["execution_time"] for one in results if one["unique_id"].endswith(".results"))
    with duckdb.connect(folder / "target/dev/warehouse.duckdb", read_only=True) as warehouse:
        rows = warehouse.execute("select result from results order by record").fetchall()
    return len(texts) / seconds, np.array([row[0] for row in rows])


def scores(folder: Path, pages: list[str], name: str, count: int | None) -> None:
    import torch
    from scipy.stats import spearmanr
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from etl import devices

    device = "cuda" if torch.cuda.is_available() else "cpu"
    random = np.random.default_rng(1)
    texts = [
        pages[at % len(pages)][: random.integers(200, 3000)]
        for at in range(count or (200_000 if device == "cuda" else 200))
    ]
    # A model without a head gets a random one, which costs the same as a trained one.
    torch.manual_seed(1)
    load = AutoModelForSequenceClassification.from_pretrained
    model, tokenizer = (
        load(name, num_labels=1, ignore_mismatched_sizes=True).eval(),
        AutoTokenizer.from_pretrained(name),
    )
    for one in (model, tokenizer):
        one.save_pretrained(saved := folder / "model")
    rate, ours = built(folder / "project", texts, f"'fetch_transformer', '{saved}'", "label_score")

    some, theirs, start = texts[:10_000], [], time.perf_counter()
    with torch.inference_mode():
        for at in range(0, len(some), 32):
            batch = tokenizer(some[at : at + 32], padding=True, truncation=True, return_tensors="pt")
            theirs += model.to(device)(**batch.to(device)).logits[:, 0].tolist()
    plain = len(some) / (time.perf_counter() - start)
    sequences = tokenizer(some, truncation=True).input_ids
    print(f"{len(texts):,} texts of {np.mean(list(map(len, sequences))):.0f} tokens on average, on {device}")
    print(f"plain transformers, float32, batches of 32: {plain:,.1f} documents a second")
    print(f"etl build: {rate:,.1f} a second, rank correlation {spearmanr(ours[: len(some)], theirs)[0]:.5f}")

    for dtype in (torch.float16, torch.bfloat16) if device == "cpu" else ():
        lanes = devices._Lanes(["cpu"] * 2, dtype)
        devices._current_lanes = lambda lanes=lanes: lanes  # type: ignore[misc]
        network = devices.Network(
            lambda dtype: load(saved, dtype=dtype),
            lambda model, tokens, mask: model(tokens, mask).logits[:, 0],
        )
        network._batch_tokens = 4096
        agreement = spearmanr(network.run(sequences[:100]), theirs[:100])[0]
        print(f"the GPU's path on the CPU, {dtype}, 100 texts: rank correlation {agreement:.5f}")


def static(folder: Path, pages: list[str], rephrased: list[dict[str, Any]], name: str | None) -> None:
    if not name:
        from model2vec.distill import distill

        distill(EMBEDDER, pca_dims=256).save_pretrained(name := str(folder / "distilled"))
    pages, pairs = list(dict.fromkeys(pages)), rephrased[::3]
    texts = list(dict.fromkeys([*pages[::2], *(pair[key] for pair in pairs for key in ("original", "text"))]))
    full_rate, full = built(folder / "full", texts, f"'fetch_embedder', '{EMBEDDER}'", "embed")
    rate, quick = built(folder / "static", texts * 30, f"'fetch_embedder', '{name}'", "embed")
    print(f"{len(texts):,} texts. Documents a second: {full_rate:,.0f} with {EMBEDDER}, {rate:,.0f} static")
    upper, quick = np.triu_indices(len(texts), 1), quick[: len(texts)]
    theirs, ours = (full @ full.T)[upper], (quick @ quick.T)[upper]
    print(f"{(is_copy := theirs >= 0.95).sum()} pairs reach 0.95 by the full model")
    for threshold in (0.9, 0.95, 0.97, 0.98):
        found = ours >= threshold
        others = (
            f"{(found & ~is_copy).sum()} others, {(found & (theirs < 0.8)).sum()} of them below 0.8 there"
        )
        print(f"static at {threshold}: {found[is_copy].mean():.0%} of those, and {others}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["scores", "static"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument(
        "--model", help="a classifier or an encoder; or a static model, else one is distilled"
    )
    parser.add_argument("--texts", type=int)
    given = parser.parse_args()
    pages = [record["text"] for record in records(given.files[0])]
    with tempfile.TemporaryDirectory() as folder:
        if given.what == "scores":
            scores(Path(folder), pages, given.model or "google-bert/bert-base-uncased", given.texts)
        else:
            static(Path(folder), pages, records(given.files[1]), given.model)


if __name__ == "__main__":
    main()
