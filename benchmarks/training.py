"""Whether the standard pipeline's output trains a better small model than the `web` starter's.

python -m benchmarks.training DATA [flags of etl evaluate]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import build, new_project, query
from benchmarks.labelled import records


def main() -> None:
    data, flags = Path(sys.argv[1]).resolve(), sys.argv[2:]
    articles = [one["article"] for one in records(data / "web/articles-html.jsonl.gz")]
    held_out = {
        # The starter keeps only English, so other languages would count against it.
        "prose": [one for one in articles if one.count(" the ") > len(one) / 500],
        "code": [
            one["prompt"] + one["canonical_solution"] for one in records(data / "eval/humaneval.jsonl.gz")
        ],
        "maths": [f"{one['question']}\n{one['answer']}" for one in records(data / "eval/gsm8k-test.jsonl")],
    }
    with tempfile.TemporaryDirectory() as folder:
        work, sides = Path(folder), []
        pages = records(data / "web/wcxb-html-dev.jsonl.gz")
        (work / "pages.jsonl").write_text("".join(json.dumps({"html": one["html"]}) + "\n" for one in pages))
        for recipe in ("web", None):
            project = new_project(work / (recipe or "standard"), recipe)
            build(project, project / "target", {"corpus": work / "pages.jsonl"}, "--select", "+mixed")
            ((count, size),) = query(project / "target", "select count(*), sum(strlen(text)) from mixed")
            print(f"{project.name} keeps {count:,} of {len(pages):,} pages, {size / 1e6:.1f} MB", flush=True)
            sides.append(f"mixed@{project / 'target'}")
        for name, texts in held_out.items():
            (path := work / f"{name}.jsonl").write_text(
                "".join(json.dumps({"text": one}) + "\n" for one in texts)
            )
            print(name, flush=True)
            command = [sys.executable, "-m", "etl", "evaluate", *sides, "--held-out", str(path), *flags]
            subprocess.run(command, cwd=project, check=True)


if __name__ == "__main__":
    main()
