"""The labelled pages on which the default rules are judged."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


def records(path: Path) -> list[dict[str, Any]]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines()]


def labelled(data: Path) -> Iterator[dict[str, Any]]:
    """A page's `group` is held out as one."""
    for one in records(data / "labelled/hplt-inspection.jsonl.gz"):
        label = "porn" if one["porn"] else "unnatural" if one["unnatural"] else "clean"
        yield {
            "source": f"hplt {label}",
            "group": one["lang"],
            "text": re.sub(r"\s\.{10}\s", " ", one["text"]),
        }
    for one in records(data / "web/wcxb.jsonl.gz"):
        yield {
            "source": f"wcxb {one['page_type']}",
            "group": urlsplit(one["url"] or "").hostname,
            "text": one["text"],
        }
    for one in records(data / "eval/gsm8k-test.jsonl"):
        if len((text := f"{one['question']}\n{one['answer']}").split()) > 70:
            yield {"source": "gsm8k", "group": one["question"], "text": text}
    for one in records(data / "labelled/dclm-quality.jsonl.gz"):
        yield {"source": f"dclm {'good' if one['label'] else 'other'}", "text": one["text"]}
    for one in records(data / "web/random-crawl-zh.jsonl.gz"):
        yield {"source": "random crawl zh", "text": one["text"]}
