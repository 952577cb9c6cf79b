"""Whether the rules drop a page for being Markdown: its verdict, against that without the marks.

    python -m benchmarks.markdown_verdicts pages.jsonl.gz ...

Each record needs `html`. The marks are taken out here by patterns, which share nothing with `prose_of`.
"""

import argparse
import gzip
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.commands import build, new_project, show
from udfs.pages.extraction import extract_page

_MARKS = re.compile(r" *(?:(?:>|-|\d+\.)(?: +|$))*(?:#{1,6} )?")
_FENCE = re.compile(r"(`{3,})[^`]*")
_DROPS = "select id, reason from dropped where model = 'filtered'"


def without_marks(markdown: str) -> str:
    lines, fence = [], ""
    for line in markdown.split("\n"):
        body = _MARKS.sub("", line, count=1)
        if fence:
            lines += [] if body == fence else [line.lstrip("> ") if line.startswith(">") else line]
            fence = "" if body == fence else fence
        elif opening := _FENCE.fullmatch(body):
            fence = opening[1]
        elif not re.fullmatch(r"(?:\| --- )+\|", body):
            body = " ".join(body.replace("|", " ").split()) if body.startswith("| ") else body
            lines.append(re.sub(r"`+|\$\$", "", body))
    return "\n".join(lines)


def drops(recipe: str | None, corpus: Path) -> dict[str, str]:
    project = new_project(corpus.parent / (recipe or "standard"), recipe)
    target = project / "target"
    build(project, target, {"corpus": corpus}, "--select", "+filtered")
    return {row["id"]: row["reason"] for row in show(project, target, {"corpus": corpus}, _DROPS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="gzipped JSONL")
    pages: list[str] = []
    for path in parser.parse_args().files:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            pages += filter(None, (extract_page(json.loads(line)["html"])["text"] for line in lines))
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "pages.jsonl"
        forms = {f"marked{number}": page for number, page in enumerate(pages)}
        forms |= {f"plain{number}": without_marks(page) for number, page in enumerate(pages)}
        corpus.write_text("".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in forms.items()))
        for recipe in (None, "web"):
            dropped = drops(recipe, corpus)
            print(f"{recipe or 'standard'}, {len(pages)} pages")
            for one, other in (("marked", "plain"), ("plain", "marked")):
                own = {id: why for id, why in dropped.items() if id.startswith(one)}
                only = Counter(
                    why.split()[0] for id, why in own.items() if id.replace(one, other) not in dropped
                )
                print(f"  {one}: {len(pages) - len(own)} kept; {only.total()} go only so: {dict(only)}")


if __name__ == "__main__":
    main()
