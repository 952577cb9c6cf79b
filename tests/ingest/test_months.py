"""The standard pipeline, run for three months."""

import json
import shutil
from random import Random

import pytest

from clusters import files_under, on_target
from projects import Project, jsonl, run_etl, tokenizer_in
from searching import files_holding


def page(name, changed=0):
    """Words of its own, of which the last few can be others."""
    random, other = Random(name), Random(f"{name} {changed}")
    made = [
        "".join((random if at < 200 - changed else other).choices("abcdefghiklmnoprstu", k=6))
        for at in range(200)
    ]
    return " ".join(f"{word} of the" if at % 20 == 19 else word for at, word in enumerate(made))


def record(name, text=None):
    return {"id": name, "url": f"https://{name}.example/page", "text": text or page(name)}


def crawl(month, *more):
    return jsonl([*(record(f"{month}{number}") for number in range(12)), *more])


TAKEN = page("jan3")
# The first is cut short, and so is a rejected row.
BROKEN = json.dumps(record("broken", TAKEN)).encode()[:-200] + b"\n"
CRAWLS = {
    "jan": crawl("jan") + BROKEN,
    "feb": crawl(
        "feb",
        *(record(f"copy{number}", page(f"jan{number}")) for number in range(6)),
        record("near", page("jan3", changed=4)),
    ),
    "mar": crawl("mar", record("mirror", page("jan3", changed=6)), record("again", page("feb1", changed=3))),
    "apr": crawl("apr", record("late", page("jan3", changed=5))),
}
SETTINGS = {"corpus": "crawls", "export_formats": ["jsonl", "jsonl.zst", "parquet"], "vocab_size": 400}


class Months:
    def __init__(self, folder, target):
        for name in ("kept", "scratch"):
            run_etl("init", name, cwd=folder)
        self.project = on_target(Project(folder / "kept"), target)
        self.scratch = Project(folder / "scratch")
        self.project.edit("project.yml", "append_only: false", "append_only: true")
        self._target = target

    def run(self, *arguments, **variables):
        return self.project.run(*arguments, "--target", self._target, **variables)

    def build(self, month, **variables):
        """Only that month's file is there. The result is that of all files from scratch."""
        shutil.rmtree(self.project.root / "crawls", ignore_errors=True)
        for project in (self.project, self.scratch):
            project.write({f"crawls/{month}/part-0.jsonl": CRAWLS[month]})
        said = self.run("build", **SETTINGS, **variables).output
        shutil.rmtree(self.scratch.target, ignore_errors=True)
        self.scratch.run("build", **SETTINGS)
        assert self.project.query("from deduped order by doc_id") == self.scratch.query(
            "from deduped order by doc_id"
        )
        assert data_of(self.project) == data_of(self.scratch)
        return said

    def take_down(self, lines):
        for project in (self.project, self.scratch):
            project.write({"seeds/takedowns.csv": f"kind,entry\n{lines}"})

    def holding(self, text, decode=None):
        return files_holding(self.project.target, " ".join(text.split()[:5]), decode)


def data_of(project):
    """The card counts what was purged among the rejected rows."""
    files = files_under(project.target / "export")
    return {name: data for name, data in files.items() if "_card" not in name and "new_surv" not in name}


def ids_in(project, model):
    return {row["id"] for row in project.exported(model)}


def decoder(project):

    return tokenizer_in(project.target / "export/tokenized/tokenizer.json").decode


@pytest.mark.slow
@pytest.mark.parametrize("target", ["dev", pytest.param("spark", marks=pytest.mark.spark)])
def test_three_months(tmp_path, target):
    months = Months(tmp_path, target)
    project = months.project

    months.build("jan")
    months.run("pin", "jan")
    january, decode = files_under(project.target / "export"), decoder(project)
    assert "jan3" in ids_in(project, "mixed")

    said = months.build("feb", new_since="jan")
    assert all(
        f"{model}: 1 of 2 parts were already stored" in said for model in ("cleaned", "scored", "signatures")
    )
    assert ids_in(project, "new_survivors") == {f"feb{number}" for number in range(12)}
    # Some copies did take the place of their originals.
    assert any(name.startswith("copy") for name in ids_in(project, "mixed"))
    months.run("pin", "feb")
    months.run("export", "jan", tmp_path / "again")
    assert files_under(tmp_path / "again") == january

    months.take_down("url,http://www.jan3.example/page/\ndomain,nowhere.example\n")
    said = months.build("mar")
    copies = {"jan3", "copy3", "near", "mirror"}
    assert set(project.column("select id from documents semi join taken_down using (doc_id)")) == copies
    assert len(ids_in(project, "mixed")) == 35 and not ids_in(project, "mixed") & copies
    assert "nowhere.example" in said and "jan3.example" not in said

    months.run("rollback", "jan")
    left = {f"jan{number}" for number in range(12)} - {"jan3"}
    assert ids_in(project, "mixed") == left
    for model in ("deduped", "decontaminated", "mixed", "tokenized"):
        assert set(project.column(f"select id from {model}")) == left
    assert not [name for name in months.holding(TAKEN, decode) if name.startswith("export/")]
    assert json.loads(months.run("why", "jan3", "--output", "json").stdout)["model"] == "deduped"

    months.run("report")
    before = months.holding(TAKEN, decode)
    assert {"raw.corpus", "raw.corpus__rejected", "cleaned", "mixed", "tokenized"} <= {
        name.split("/")[1] for name in before if "/" in name
    }
    inputs = files_under(project.root / "crawls")
    months.run("purge", "--yes")
    assert months.holding(TAKEN, decode) == set()
    assert files_under(project.root / "crawls") == inputs
    assert ids_in(project, "mixed") == left
    (receipt,) = (json.loads(path.read_text()) for path in (project.target / "receipts").iterdir())
    assert len(receipt["documents"]) == 4 and receipt["finished_at"]
    assert {
        "build": "pin jan",
        "model": "tokenized",
        "rows": 1,
        "copies": [str(tmp_path / "again/tokenized")],
    } in receipt["exports"]
    assert {"build": "pin feb", "model": "tokenizer", "is_deleted": False} in receipt["fitted_models"]

    # The later months are still held, and a mirror is known though the text is gone.
    said = months.build("apr")
    assert len(ids_in(project, "mixed")) == 47 and "late" not in ids_in(project, "mixed")
    assert "jan3.example" not in said
