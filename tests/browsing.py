"""`etl browse` as a process, and a corpus with one document of each kind that it shows."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import requests
import yaml

from browsers import HOSTILE
from projects import jsonl, prose

QUESTION = (
    "A ferry carries nine goats and four crates over the lake each hour. How many trips do forty goats need?"
)
REPEATED = "Click here to see all of our very best offers today."


def turns(*texts):
    return [{"role": ["user", "assistant"][at % 2], "content": text} for at, text in enumerate(texts)]


def build_corpus(project):
    original = prose(100, sentences=40)
    records = [
        {
            "id": f"page-{at}",
            "source": "web",
            "url": f"https://site.example/{at}",
            "text": prose(at, "en", at),
        }
        for at in range(1, 41)
    ]
    texts = {
        "original": original,
        "copy": original.replace(" the ", " yonder ", 1),
        "repeats": "\n".join([prose(101, sentences=2), *[REPEATED] * 20]),
        "private": f"{prose(102)} Write  to secret@mailroom.zz about the Blue\nHeron.",
        "leak": f"{prose(103)}\n\n{QUESTION}",
        "arabic": "يولد جميع الناس أحرارًا متساوين في الكرامة والحقوق.",
        HOSTILE: f"{prose(104)} {HOSTILE}",
    }
    records += [{"id": name, "source": "odd", "text": text} for name, text in texts.items()]
    records[-1]["source"] = HOSTILE
    records[-4]["url"] = "https://site.example/?to=secret%40mailroom.zz"
    chats = [
        {"id": "chat", "messages": turns("What is the capital of France?", "It is Paris, on the Seine.")},
        {"id": "pair", "prompt": "Name a tree, please.", "chosen": "An oak is one.", "rejected": "A cat."},
    ]
    settings = yaml.safe_load((project.root / "project.yml").read_text())
    settings["vars"] |= {
        "corpus": "data",
        "benchmarks": "held",
        "chat_template": "chatml",
        "max_junk_score": None,
    }
    files = {"data/a.jsonl": records, "data/b.jsonl": chats, "held/sums.jsonl": [{"question": QUESTION}]}
    project.write({name: jsonl(rows) for name, rows in files.items()} | {"project.yml": json.dumps(settings)})
    project.run("build")
    return project


class Server:
    def __init__(self, project, url):
        self.project, self.url = project, url
        self.seed = project.root / "seeds/verdicts.csv"

    def reply(self, path, **asked):
        return requests.get(f"{self.url}api/{path}", asked).json()

    def get(self, path, **asked):
        reply = self.reply(path, **asked)
        assert "answer" in reply, reply
        return reply["answer"]

    def post(self, path, **body):
        return requests.post(f"{self.url}api/{path}", json=body).json()

    def ids(self, **asked):
        """Return the ids of the documents on every page of a list."""
        first = self.get("documents", **asked)
        pages = range(2, -(-first["total"] // first["page_size"]) + 1)
        found = [first, *(self.get("documents", **asked, page=page) for page in pages)]
        return [one["id"] for page in found for one in page["documents"]]

    def doc_id(self, name):
        return self.get("documents", where=f"id = '{name}'")["documents"][0]["doc_id"]

    def judge(self, name, verdict, note=""):
        assert "answer" in self.post("verdicts", doc=self.doc_id(name), verdict=verdict, note=note)


@contextmanager
def browsing(project, *flags):
    command = [sys.executable, "-m", "etl", "browse", "--port", "0", "--no-browser", *flags]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in process.stdout)
            yield Server(project, next(filter(None, addresses))[0])
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
