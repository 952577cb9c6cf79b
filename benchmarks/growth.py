"""Whether any operator's time grows faster than its text, on runs that make patterns backtrack."""

import argparse
import json
import re
from pathlib import Path

from benchmarks.commands import build
from etl.project.operators import list_operators

_UNITS = [
    *'a😀1 \n.@:-<([{\\%"ㅋ',
    "a.",
    "a@",
    "1.",
    "1 ",
    "a ",
    "/*",
    "<b>",
    "a:",
    "www.",
    "\\def",
    "&a",
    "Ã©",
]
_SIZES = 100_000, 400_000


def calls_on_text() -> dict[str, str]:
    """By name, the SQL of each operator that needs nothing but the column `text`."""
    return {
        one.name: f"{{{{ {one.name}('text') }}}}" if one.kind == "macro" else f"{one.name}(text)"
        for one in list_operators(None)
        if re.fullmatch(r"\w+\((text|html|column)(='text')?(, \w+=.*)?\)", one.call)
        and one.topic not in ("llm", "chat")
        and not one.package
    }


def growth(options: argparse.Namespace, work: Path) -> None:
    (work / "models").mkdir()
    (work / "project.yml").write_text("name: growth\nmodels: {+materialized: external}\n")
    (work / "models/sources.yml").write_text(
        "sources: [{name: raw, tables: [{name: corpus, path: \"{{ var('corpus') }}\"}]}]"
    )
    for name, call in calls_on_text().items():
        sql = f"select hash({call}) as result from {{{{ source('raw', 'corpus') }}}}"
        (work / f"models/{name}.sql").write_text(sql)

    _, small, large = (_seconds(work, size) for size in (10, *_SIZES))  # the first compiles
    print(f"{len(small)} operators, on {len(_UNITS)} texts of {_SIZES[0]:,} and of {_SIZES[1]:,} characters")
    for name in sorted(small, key=lambda name: large[name] / small[name])[-8:]:
        print(f"{name:36} {small[name]:6.2f} s {large[name]:6.2f} s {large[name] / small[name]:5.1f} times")


def _seconds(work: Path, size: int) -> dict[str, float]:
    corpus, target = work / f"{size}.jsonl", work / f"target{size}"
    corpus.write_text(
        "".join(json.dumps({"text": unit * (size // len(unit)) + "a@"}) + "\n" for unit in _UNITS)
    )
    build(work, target, {"corpus": corpus}, environment={"ETL_ENV_SECRET_PII_KEY": "x" * 16})
    results = json.loads((target / "run_results.json").read_text())["results"]
    models = (one for one in results if one["unique_id"].startswith("model."))
    return {one["unique_id"].split(".")[-1]: one["execution_time"] for one in models}
