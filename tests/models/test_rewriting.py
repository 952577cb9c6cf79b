"""The package's rewriting, against a server on loopback whose answers the tests choose."""

import pyarrow.parquet as pq
import pytest

from endpoints import answering, saying
from projects import jsonl, prose
from udf_calls import udf

QUESTION = (
    "A baker in Lyon sells forty rye loaves at dawn and nineteen brioches at dusk, so how many does she sell?"
)
ANSWERS = {
    "plain": f"<think>Hm.</think>Here is a rewritten version:\n\n<text>\n{prose(101)}\n</text>",
    "mail": f"{prose(102)} Write to ann.lee@postbox.org today.",
    "leak": f"{prose(103)} {QUESTION}",
    "short": "I cannot help with that.",
    "copy": prose(4),
    "leaky": prose(106),
}
SETTINGS = {"corpus": "data", "benchmarks": "test.jsonl", "rewrites": {"wiki": "id <> 'spared'"}}


@pytest.fixture
def server(monkeypatch, tmp_path):
    with answering(monkeypatch, tmp_path) as made:
        made.always = lambda request: next(
            saying(answer)
            for seed, answer in enumerate(ANSWERS.values())
            if prose(seed)[:200] in request["messages"][0]["content"]
        )
        yield made


@pytest.fixture
def rewriting(pipeline, server):
    records = [{"id": id, "text": prose(seed)} for seed, id in enumerate([*ANSWERS, "spared"])]
    records[5]["text"] += f" {QUESTION}"
    return pipeline.write({"data/a.jsonl": jsonl(records), "test.jsonl": jsonl([{"question": QUESTION}])})


@pytest.mark.slow
def test_rewrites_keep_their_parent_and_pass_every_stage(rewriting, server):
    rewriting.edit("models/filter/scored.sql", "    gopher.*", "    length(text) as letters,\n    gopher.*")
    rewriting.write({"models/curate/curated.sql": "select *, upper(id) as own from {{ ref('deduped') }}"})
    rewriting.run("build", "-s", "+rewrite_chunks", **SETTINGS)
    assert "llm would spend 6 calls" in rewriting.run("build", "--dry-run", **SETTINGS).output
    assert not server.requests

    rewriting.run("build", **SETTINGS)
    rows = {(row["id"], row["rewrite"]): row for row in rewriting.exported("mixed")}
    assert {id for id, style in rows if style == "wiki"} == {"plain", "mail"}
    assert {id for id, style in rows if style == "original"} == {*ANSWERS, "spared"} - {"leaky"}
    plain, mail = rows["plain", "wiki"], rows["mail", "wiki"]
    assert (plain["text"], plain["letters"], plain["own"]) == (prose(101), len(prose(101)), "PLAIN")
    assert plain["parent_doc_id"] == rows["plain", "original"]["doc_id"] != plain["doc_id"]
    assert "ann.lee" not in mail["text"] and mail["pii_count"] == 1
    dropped = "select id, model from dropped order by all"
    assert rewriting.query(dropped) == [
        ("leak", "decontaminated"),
        ("leaky", "decontaminated"),
        ("leaky", "decontaminated"),
        ("short", "rewrites_filtered"),
    ]
    assert "mixed" in rewriting.run("why", "plain", **SETTINGS).output
    rewriting.run("report", **SETTINGS)


@pytest.mark.slow
def test_a_rewrite_shares_its_parents_split_and_goes_when_that_is_taken_down(rewriting, tmp_path):
    for seed in range(1, 4):
        rewriting.run("build", "-s", "+mixed", splits={"test": 0.5}, seed=seed, **SETTINGS)
        assert rewriting.column("select count(distinct split) from mixed group by id") == [1] * 6
    rewriting.write({"seeds/takedowns.csv": "kind,entry\nid,plain\n"}).run("build", **SETTINGS)
    assert "plain" not in {row["id"] for row in rewriting.exported("mixed")}
    rewriting.run("purge", "--yes", **SETTINGS)
    stored = [pq.read_table(path).to_pylist() for path in rewriting.target.rglob("*.parquet")]
    assert prose(102)[:40] in str(stored) and prose(101)[:40] not in str(stored)
    assert prose(101)[:60].encode() not in (tmp_path / "answers.sqlite").read_bytes()


@pytest.mark.slow
def test_rewrites_of_chunks_get_learned_scores_too(rewriting):
    chunks = "{{ config(materialized='external') }} {{ child_rows(ref('deduped'), '[text]') }}"
    rewriting.write({"models/curate/curated.sql": chunks}).run("build", topics=2, **SETTINGS)
    new = rewriting.query(
        "select topic is not null, parent_doc_id in (select doc_id from deduped) "
        "from mixed where rewrite = 'wiki'"
    )
    assert new == [(True, True)] * 2


def test_a_project_that_would_not_read_them_or_an_unknown_style_is_refused(rewriting):
    assert "takes one of: wiki" in rewriting.run("build", expect=2, rewrites=["wikki"]).output
    rewriting.edit(
        "models/decontaminate/decontaminated.sql", "with_rewrites(ref('curated'))", "ref('curated')"
    )
    assert "Run `etl upgrade`" in rewriting.run("build", expect=2, **SETTINGS).output


@pytest.mark.parametrize("text", [prose(1, sentences=90), "字" * 2001, "a " * 5000, "", "short"], ids=len)
def test_even_chunks_lose_nothing_and_leave_no_scrap(text):
    chunks = udf("even_chunks")(text, 500)
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert all(min(len(text), 150) <= len(one) <= 500 for one in chunks)
