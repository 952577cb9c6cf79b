"""The server of `etl browse`, its guards, and verdicts as tests and as labels."""

import csv
import json

import pytest
import requests

from browsing import browsing, build_corpus
from projects import SOURCE, documents, jsonl, prose
from udf_calls import udf

pytestmark = pytest.mark.slow


@pytest.fixture
def corpus(pipeline):
    return build_corpus(pipeline)


def files_of(project):
    return {path: path.stat().st_mtime_ns for path in project.root.rglob("*") if path.is_file()}


def test_lists_agree_with_the_store_and_a_trial_with_the_next_build(corpus):
    corpus.run("pin", "first")
    before = set(corpus.column("select id from filtered"))
    with browsing(corpus) as server:
        assert sorted(server.ids(fate="kept")) == sorted(corpus.column("select id from mixed"))
        assert sorted(server.ids(fate="dropped")) == sorted(corpus.column("select id from dropped"))
        assert server.ids(draw="a") == server.ids(draw="a") != server.ids(draw="b")
        assert server.ids(q="site.example/17") == server.ids(q="page-17") == ["page-17"]
        listed = server.get("documents", signal="word_count")
        for bar in listed["histogram"]:
            assert server.get("documents", signal="word_count", **bar["bounds"])["total"] == bar["documents"]
        trial = {"try": "filtered: word_count >="}
        come, go = (
            set(server.ids(**trial, value=one, side=side)) for one, side in ((20, "come"), (90, "go"))
        )
        assert come and go
        for value, expected in ((20, before | come), (90, before - go)):
            corpus.run("build", min_words=value)
            assert set(corpus.column("select id from filtered")) == expected
        assert server.reply("documents")["is_outdated"]
        server.get("build")
        assert set(server.ids(stage="filtered")) == before - go
    with browsing(corpus, "--pin", "first", "--unmasked") as server:
        assert set(server.ids(stage="filtered")) == before
        assert "secret@mailroom.zz" in json.dumps(server.get("document", doc=server.doc_id("private")))


def test_it_answers_only_its_own_page_and_a_condition_reaches_nothing(project):
    assert "etl build" in project.write(SOURCE).run("browse", "--port", 0, "--no-browser", expect=2).output
    record = {"id": "secret@mailroom.zz", "source": "secret@mailroom.zz", "text": "Ask secret@mailroom.zz."}
    project.write({"data/a.jsonl": jsonl([record]), "private.txt": "hidden"}).run("build")
    files = files_of(project)
    with browsing(project) as server:
        (found,) = server.get("documents")["documents"]
        answers = [
            server.reply("documents", q="secret"),
            server.reply("documents", where="cast(text as integer) > 0"),
            server.reply("document", doc=found["doc_id"]),
        ]
        assert all("secret" not in json.dumps(one) and "<EMAIL>" in json.dumps(one) for one in answers)
        for condition in (
            "text in (select content from read_text('private.txt'))",
            "true); copy documents to 'copied.csv'; select (1",
            "true; drop table documents",
            "true) or (true",
            "getenv('HOME') is not null",
        ):
            assert "error" in server.reply("documents", where=condition), condition
        assert server.get("documents", where="text like 'Ask%' -- a comment")["total"] == 1

        verdict, address = {"doc": found["doc_id"], "verdict": "keep"}, server.url + "api/verdicts"
        for headers in (
            {"Host": "site.test"},
            {"Origin": "http://site.test"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert requests.get(address, headers=headers).status_code == 403
            assert requests.post(address, json=verdict, headers=headers).status_code == 403
        assert requests.post(address, data=json.dumps(verdict)).status_code == 415
        assert files_of(project) == files
        server.post("verdicts", **verdict)
        assert files_of(project).keys() - files == {server.seed} and "secret" not in server.seed.read_text()


def test_a_build_fails_only_where_it_newly_goes_against_a_verdict(corpus):
    def against(**variables):
        said = corpus.run("build", expect=1, **variables).output
        assert corpus.having("fail", "test") == {"verdicts_hold"}
        return said

    (copy,) = corpus.column("select id from duplicates")
    with browsing(corpus) as server:
        verdicts = {"page-8": "keep", "page-3": "drop", "page-2": "keep", "page-30": "drop", copy: "keep"}
        for name, verdict in verdicts.items():
            server.judge(name, verdict, f"about {name}")
        summary = server.get("verdicts")
        by_rule = {one["rule"]: (one["against"], one["with"]) for one in summary["rules"]}
        assert (summary["agreeing"], by_rule["word_count >= 50"]) == (3, (1, 1))

        # The verdicts stay with the texts when these move.
        moved = (corpus.root / "data/a.jsonl").read_bytes().splitlines(True)[::-1]
        corpus.write({"data/a.jsonl": b"", "data/c.jsonl": b"".join(moved)})
        (corpus.root / "data/a.jsonl").unlink()
        corpus.run("build")
        assert "about page-8" in against(min_words=150)
        assert "about page-3" in against(min_words=5)

        server.get("build")
        server.judge("page-3", None)
        corpus.run("build", min_words=5, min_stop_words=0)
        server.get("build")
        assert server.get("verdicts")["enforceable"] == 1
        server.post("enforce")
        assert "about page-2" in against()


def test_a_verdict_follows_a_text_into_its_pieces(corpus):
    pieces = "{{ child_rows(ref('deduped'), \"string_split(text, e'\\\\n\\\\n')\") }}"
    corpus.write({"models/curate/curated.sql": pieces}).run("build")
    with browsing(corpus) as server:
        whole = server.get(
            "document", doc=server.get("documents", q="page-20", fate="split")["documents"][0]["doc_id"]
        )
        assert server.get("documents", hash=whole["hash"], fate="kept")["total"] == 4
        server.post("verdicts", doc=whole["doc_id"], verdict="keep")
        assert server.get("verdicts")["agreeing"] == 1
        # The copy that stays in its place is in pieces too.
        server.judge(corpus.column("select id from duplicates")[0], "keep")
        assert server.get("verdicts")["agreeing"] == 2
    corpus.run("build")
    corpus.run("build", min_words=400, expect=1)
    assert "verdicts_hold" in corpus.having("fail", "test")


def test_a_classifier_learns_from_the_verdicts(unfiltered):
    texts = [prose(seed, ["en", "de"][seed % 2], 5) for seed in range(80)]
    unfiltered.write({"data/a.jsonl": documents(*texts)}).run("build", corpus="data")
    settings = {"corpus": "data", "quality_labels": "seeds/verdicts.csv"}
    with browsing(unfiltered) as server:
        assert "no verdicts" in unfiltered.run("build", expect=2, **settings).output
        for at in range(60):
            server.judge(at, ["keep", "drop"][at % 2])
    unfiltered.run("build", **settings)
    scores = "select language, min(quality_score), max(quality_score) from scored group by 1 order by 1"
    (_, _, german), (_, english, _) = unfiltered.query(scores)
    assert german < english


def test_other_labels_are_read_whatever_their_file_is_called(unfiltered):
    lines = [f'"{prose(seed, ["en", "de"][seed % 2], 5)}",{seed % 2}\n' for seed in range(60)]
    unfiltered.write({"labels/old_verdicts.csv": "text,label\n" + "".join(lines)})
    unfiltered.run("build", "--select", "+quality_classifier", quality_labels="labels/old_verdicts.csv")
    assert unfiltered.column("select training_rows from quality_classifier") == [60]


def test_the_seed_keeps_what_people_add_and_a_broken_one_is_left_alone(project):
    project.write(SOURCE | {"data/a.jsonl": jsonl({"id": name, "text": name} for name in ("=a", "b"))}).run(
        "build"
    )
    saved = "\ufeffText_Hash,verdict,reviewer\r\nabc, Keep ,Zoë\r\n"
    with browsing(project.write({"seeds/verdicts.csv": saved.encode()})) as server:
        server.judge("=a", "drop", "two\nlines")
        rows = {row.pop("document"): row for row in csv.DictReader(server.seed.read_text().splitlines())}
        assert (rows[""]["reviewer"], rows["'=a"]["note"]) == ("Zoë", "two lines")
        assert server.get("verdicts")["unmatched"] == 1

        doc_id = server.doc_id("b")
        server.seed.write_text(broken := "text_hash,verdict\nabc,keep\n<<<<<<< HEAD,\n")
        assert "verdicts.csv:3" in server.post("verdicts", doc=doc_id, verdict="keep")["error"]
        assert server.seed.read_text() == broken


@pytest.mark.parametrize(
    ("signal", "text", "marked"),
    [
        ("repeated_paragraph_share", "é a\nb\n\nc\n\né a\nb", ["é a\nb"]),
        ("top_2gram_char_share", "go on and go on", ["go on", "go on"]),
        ("repeated_5gram_char_share", "a b c d e x a b c d e", ["a b c d e"]),
        ("bullet_line_share", "List\n • one\n- two", ["• one", "- two"]),
        ("ellipsis_line_share", "Read more...\nDone.", ["Read more..."]),
        ("alphabetic_word_share", "Only 12 % off", ["12", "%"]),
        ("junk_score", "😀 Oops: access denied", ["access denied"]),
        ("repeated_line_share", "word " * 50 + "\n```\nx\nx\n```", []),
        ("word_count", "Too short", []),
    ],
)
def test_the_spans_of_a_signal(signal, text, marked):
    spans = udf("signal_spans")(text, signal)
    assert [text[span["start"] - 1 :][: span["length"]] for span in spans] == marked
