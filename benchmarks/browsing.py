"""How long `etl browse` takes to start and to answer, beside the build that it shows."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import requests

from benchmarks.commands import HERE, TOKENIZER, WORKERS, fresh_build

LISTS: dict[str, dict[str, Any]] = {
    "a list": {},
    "a list, page 1,000": {"page": 1000},
    "one rule's drops": {"dropped_by": "filtered", "rule": "word_count >= 50"},
    "sorted, with a histogram": {"signal": "word_count", "sort": "falling"},
    "nearest a threshold": {"sort": "nearest", "verdict": "none"},
    "a SQL condition": {"where": "word_count > 100 and url like '%7'"},
    "a threshold, at first": {"try": "filtered: word_count >="},
    "a threshold, moved": {"try": "filtered: word_count >=", "value": 150, "side": "go"},
}


def browsing(options: argparse.Namespace, work: Path) -> None:
    project, target = HERE.parent, work / "target"
    built = fresh_build(project, target, {"corpus": options.corpus, "tokenizer": TOKENIZER})
    print(f"{'full build':<30}{built}")
    measure_server("--threads", WORKERS, "--project-dir", project, "--target-path", target)


def measure_server(*places: object) -> None:
    command = [sys.executable, "-m", "etl", "browse", "--port", "0", "--no-browser", *map(str, places)]
    started, server = time.monotonic(), subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        url = next(found[0] for line in server.stdout or [] if (found := re.search(r"http://\S+", line)))
        print(f"{'starting':<30}{time.monotonic() - started:6.2f} s")
        _measure_views(url)
    finally:
        server.send_signal(signal.SIGINT)
    print(f"{'peak memory':<30}{os.wait4(server.pid, 0)[2].ru_maxrss / 1e3:6.0f} MB")


def _measure_views(url: str) -> None:
    def timed(name: str, path: str, **asked: Any) -> Any:
        """A search is asked again, as the page does, until it has a hit or has ended."""
        started = time.monotonic()
        while True:
            answer = requests.get(f"{url}api/{path}", asked).json()["answer"]
            if answer.get("total") or answer.get("searched", 1) == 1:
                print(f"{name:<30}{time.monotonic() - started:6.2f} s")
                return answer

    for name, asked in LISTS.items():
        timed(name, "documents", **asked)
    for stage in ("filtered", "deduped", None):
        asked = {"dropped_by": stage} if stage else {"fate": "kept", "changed_by": "cleaned"}
        one = requests.get(f"{url}api/documents", asked).json()["answer"]["documents"][-1]
        timed(f"a document, {f'lost in {stage}' if stage else 'kept'}", "document", doc=one["doc_id"])
    timed("the next document", "next", doc=one["doc_id"])
    words = one["text"][0][0].split()
    timed("an id", "documents", q=one["id"])
    timed("a phrase of two words", "documents", q=" ".join(words[:2]))
    timed("a phrase of twenty words", "documents", q=" ".join(words[:20]))
    timed("a phrase that no text has", "documents", q="the quick brown fox has no match")
