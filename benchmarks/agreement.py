"""Whether an imported recipe gives what Data-Juicer gives, operator by operator, on real text."""

import argparse
import gzip
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import yaml

from benchmarks.commands import HERE
from benchmarks.workloads import install_peer

_ENOUGH = 0.99
_TEXTS_PER_FILE = 300
Texts = dict[str, str]


def agreement(options: argparse.Namespace, work: Path) -> None:
    texts = _read_texts(options.corpus)
    models = options.models.resolve() if options.models else work / "no models"
    cases = [
        case
        for case in yaml.safe_load((HERE / "agreement.yml").read_bytes())
        if not options.operators or case["step"].keys() & set(options.operators)
    ]
    ready = [case for case in cases if _is_ready(case, texts, models)]
    for kind, found in texts.items():
        _write_records(work / f"{kind}.jsonl", found)
    recipes = [_write_recipe(work / str(number), case) for number, case in enumerate(ready)]
    places = {f"DATA_JUICER_{name.upper()}_CACHE": str(models / name) for name in ("models", "assets")}
    script = HERE / "peers/run_datajuicer_recipes.py"
    _run([install_peer("datajuicer", options.peers), script, work, *recipes], places)

    print(f"{'':100} documents  affected    agree")
    listed, unlisted = (HERE.parent / "docs/reference/importing.md").read_text(), []
    for case, recipe in zip(ready, recipes, strict=True):
        share = _compare(case, recipe, texts[case.get("texts", "text")], places)
        if share < _ENOUGH and not any(f"`{name}`" in listed for name in case["step"]):
            unlisted.append(_label(case))
    for case in cases:
        if case not in ready:
            print(f"{_label(case):100} not run: it needs {', '.join(case.get('files') or [case['texts']])}")
    if unlisted:
        sys.exit(f"Below {_ENOUGH:.0%}, and not listed in docs/reference/importing.md: {', '.join(unlisted)}")


def _read_texts(folder: Path) -> dict[str, Texts]:
    """By kind: the fields `text`, `html` and `messages` of JSONL files, and whole `.tex` files."""
    found: dict[str, list[str]] = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".tex":
            found["tex"].append(path.read_text(errors="replace"))
        elif path.name.endswith((".jsonl", ".jsonl.gz")):
            records = list(_records(path))
            for record in Random(0).sample(records, min(len(records), _TEXTS_PER_FILE)):
                for kind in record.keys() & {"text", "html", "messages"}:
                    found[kind].append(json.dumps(record[kind]) if kind == "messages" else record[kind])
    found["text"] += _near_copies(found["text"][::10])
    return {kind: {str(at): one for at, one in enumerate(texts) if one} for kind, texts in found.items()}


def _near_copies(texts: list[str]) -> list[str]:
    """A sample has few duplicates of its own."""
    return [
        [text + "\n", text.upper(), text + " Thanks for reading."][at % 3] for at, text in enumerate(texts)
    ]


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        yield from map(json.loads, lines)


def _is_ready(case: dict[str, Any], texts: dict[str, Texts], models: Path) -> bool:
    return case.get("texts", "text") in texts and all(
        (models / one).exists() for one in case.get("files", [])
    )


def _write_records(path: Path, texts: Texts) -> None:
    with path.open("w") as file:
        for key, text in texts.items():
            tags = ["short" if len(text) < 3000 else "long", "odd" if len(text) % 2 else "even"]
            facts = {
                "bytes": len(text.encode()),
                "lines": text.count("\n") + 1,
                "first": text[0],
                "tags": tags,
            }
            turns = {"messages": json.loads(text)} if path.stem == "messages" else {}
            print(json.dumps({"id": key, "text": text, "meta": facts, **turns}), file=file)


def _write_recipe(folder: Path, case: dict[str, Any]) -> Path:
    recipe = {
        "dataset_path": str(folder.parent / f"{case.get('texts', 'text')}.jsonl"),
        "export_path": str(folder / "theirs/kept.jsonl"),
        "keep_stats_in_res_ds": "column" in case,
        "np": 1,
        "use_cache": False,
        "open_monitor": False,
        "skip_op_error": False,
        "process": [{name: arguments} for name, arguments in case["step"].items()],
    }
    folder.mkdir()
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    return folder / "recipe.yaml"


def _compare(case: dict[str, Any], recipe: Path, texts: Texts, environment: dict[str, str]) -> float:
    project, column = recipe.parent / "ours", case.get("column")
    _run([sys.executable, "-m", "etl", "import", recipe, project], environment)
    # A step may well keep nothing.
    with (project / "project.yml").open("a") as settings:
        settings.write("\nmodels: {+allow_empty: true}\n")
    _run([sys.executable, "-m", "etl", "build", "--project-dir", project], environment)
    ours = _results(project / "target/dev/export/kept", column)
    theirs = _results(recipe.parent / "theirs", column)
    affected = sum(any(theirs[key]) if column else theirs[key] != [text] for key, text in texts.items())
    share = sum(ours[key] == theirs[key] for key in texts) / len(texts)
    print(f"{_label(case):100} {len(texts):9,} {affected:9,} {share:8.2%}", flush=True)
    return share


def _results(folder: Path, column: str | None) -> dict[str, list[Any]]:
    """What became of each document: no text, one, or several."""
    results: dict[str, list[Any]] = defaultdict(list)
    files = [
        path for path in sorted(folder.rglob("*.jsonl")) if path.name.startswith(("part-", "kept.jsonl"))
    ]
    records = [record for path in files for record in _records(path)]
    for record in sorted(records, key=lambda record: record.get("piece") or record.get("figure_number", 0)):
        results[record["id"]].append((record | record.get("__dj__meta__", {}))[column or "text"])
    return results


def _label(case: dict[str, Any]) -> str:
    (name, arguments), *others = case["step"].items()
    if others:
        return f"{len(others) + 1} steps, ending in {others[-1][0]}"
    return " ".join([name, *(f"{key}={value}" for key, value in (arguments or {}).items())])[:100]


def _run(command: list[Any], environment: dict[str, str]) -> None:
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, errors="replace"
    )
    if done.returncode:
        sys.exit((done.stdout + done.stderr)[-4000:])
