"""How the defaults treat each language, and how derived limits compare with FineWeb-2's.

python -m benchmarks.languages DATA
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.commands import build, new_project, query, show
from benchmarks.labelled import labelled, records
from udfs.language_codes import usual_code

_SENTENCES = 9


def _build(work: Path, name: str, pages: list[dict[str, str]]) -> tuple[Path, Path, dict[str, object]]:
    (corpus := work / f"{name}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in pages))
    project = new_project(work / name)
    build(project, project / "target", {"corpus": corpus}, "--select", "+filtered")
    return project, project / "target", {"corpus": corpus}


def _report(name: str, target: Path) -> None:
    is_kept = "doc_id in (select doc_id from filtered)"
    rows = query(target, f"select id, language, {is_kept} from scored where word_count >= 50")
    right = sum((usual_code(label) or "").partition("-")[0] == found for label, found, _ in rows)
    unknown = sum(found == "und" for _, found, _ in rows)
    english = Counter(label for label, found, _ in rows if found == "en" and not label.startswith("eng"))
    dropped = Counter(label for label, _, kept in rows if not kept)
    print(f"{name}: of {len(rows):,} texts, {right:,} get their own code and {unknown:,} are und")
    print(f"  taken for English: {dict(english)}\n  dropped: {dict(dropped)}")


def _compare(derived: list[dict[str, Any]], published: list[dict[str, Any]]) -> None:
    theirs = {usual_code(one["lang"]): one for one in reversed(published)}
    pairs = [(one, theirs[one["language"]]) for one in derived if one["language"] in theirs]
    print(f"{len(pairs)} languages of HPLT; medians of ours and of FineWeb-2's")
    for ours, name in (
        ("min_mean_word_length", "min_avg_word_length"),
        ("max_mean_word_length", "max_avg_word_length"),
    ):
        print(
            f"  {ours}: {median(one[ours] for one, _ in pairs)}, {median(other[name] for _, other in pairs)}"
        )
    for size in (2, 3, 4):
        ours = f"max_top_{size}gram_char_share"
        limits = [dict(other["top_n_grams"])[size] for _, other in pairs]
        print(f"  {ours}: {median(one[ours] for one, _ in pairs)}, {median(limits)}")
    words = [word in other["stopwords"] for one, other in pairs for word in one["stop_words"] or []]
    print(f"  {sum(words)} of our {len(words)} stop words are theirs too")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sentences: dict[str, list[str]] = {}
    for one in records(data / "labelled/flores-sib200.jsonl.gz"):
        sentences.setdefault(one["lang"], []).append(one["text"])
    flores = [
        {"id": label, "text": " ".join(own[at : at + _SENTENCES])}
        for label, own in sentences.items()
        for at in range(0, len(own), _SENTENCES)
    ]
    udhr = [{"id": one["lang"], "text": one["text"]} for one in records(data / "labelled/udhr.jsonl.gz")]
    with tempfile.TemporaryDirectory() as folder:
        for name, pages in (("flores", flores), ("udhr", udhr)):
            _report(name, _build(Path(folder), name, pages)[1])
        hplt = [one for one in labelled(data) if one["source"].startswith("hplt")]
        derived = show(*_build(Path(folder), "hplt", hplt), "{{ derive_thresholds() }}")
    _compare(derived, records(data / "wordlists/fineweb2-thresholds.jsonl.gz"))


if __name__ == "__main__":
    main()
