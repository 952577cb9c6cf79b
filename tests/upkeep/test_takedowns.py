"""Take-downs and purges, in a small project of a user's own."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from clusters import files_under
from etl.store.ownership import claim
from projects import Project, jsonl, words
from searching import files_holding
from takedowns import PROJECT, STORED

SECRET, OTHER, THIRD = (" ".join(words(seed, 60)) for seed in range(3))
PHRASE = " ".join(SECRET.split()[:4])
DERIVED = {
    "udfs/own.py": """
        import pyarrow as pa
        from etl import Artifact, trainer, udf

        @udf(remember=True)
        def echo(text: str) -> str:
            return text

        @trainer
        def memorize(rows: pa.Table, folder: Artifact) -> None:
            (folder / "texts.txt").write_text("\\n".join(rows["text"].to_pylist()))
    """,
    "models/echoed.sql": STORED + "select doc_id, echo(text) as said from {{ ref('docs') }}",
    "models/openings.sql": "{{ config(materialized='table') }}"
    "select text[:120] as opening from {{ ref('docs') }}",
    "models/pieces.sql": STORED + "select md5(doc_id) as doc_id, text[:300] as text from {{ ref('docs') }}",
    "models/piece_sizes.sql": STORED + "select doc_id, length(text) as size from {{ ref('pieces') }}",
    "models/parrot.sql": "{{ config(materialized='fitted', trainer='memorize') }} from {{ ref('docs') }}",
}


def pages(**texts):
    return jsonl(
        {"id": name, "url": f"https://{name}.example/a", "text": text} for name, text in texts.items()
    )


@pytest.fixture
def small(reader, tmp_path, monkeypatch):
    monkeypatch.setenv("ETL_LLM_CACHE", str(tmp_path / "llm.sqlite"))
    return reader.write(PROJECT | {"data/a.jsonl": pages(secret=SECRET, other=OTHER, third=THIRD)})


def take_down(project, *lines):
    return project.write({"seeds/takedowns.csv": "\n".join(["kind,entry", *lines])})


def test_each_kind_of_entry_matches_only_what_it_names(small):
    urls = {
        "page": "HTTP://www.one.example/a/index.html?utm_source=x",
        "below": "https://one.example/a/b",
        "sub": "https://blog.two.example:8080/",
        "lookalike": "https://nottwo.example/two.example",
    }
    rows = [{"id": name, "url": url, "text": name} for name, url in urls.items()]
    rows += [{"id": name, "text": name} for name in ("007", "7", "md5", "sha", "it's")] + [
        {"text": "nameless"}
    ]
    hashes = hashlib.md5(b"md5").hexdigest().upper(), hashlib.sha256(b"sha").hexdigest()
    take_down(
        small,
        "url,one.example/a",
        "domain,*.Two.example",
        "id,007",
        "id,it's",
        *(f"hash,{one}" for one in hashes),
    )
    small.read({"a.jsonl": jsonl(rows)})
    assert small.column("select text from kept") == ["below", "lookalike", "7", "nameless"]


@pytest.mark.slow
def test_a_purge_finds_the_text_where_no_id_names_it(small, tmp_path):
    unreadable = b'{"url": "https://lost.example/a", "text": "only here and nowhere else\n'
    small.write(DERIVED | {"data/b.jsonl": pages(fourth="a fourth") + unreadable}).run("build")
    small.run("build", "--sample", 2)
    claim(small.target, "spark.log").write_text(f"A task failed on {SECRET}")
    with closing(sqlite3.connect(tmp_path / "llm.sqlite")) as cache, cache:
        cache.execute("create table answers (request blob primary key, answer text)")
        cache.executemany("insert into answers values (?, ?)", [(b"a", f"It says: {SECRET}"), (b"b", OTHER)])
    assert (
        "nothing is taken down"
        not in take_down(small, "id,secret", "domain,lost.example").run("purge", "--dry-run").output
    )
    held = files_holding(small.target, PHRASE)
    assert {name.split("/")[0] for name in held} == {
        "store",
        "export",
        "sample",
        "warehouse.duckdb",
        "spark.log",
    }
    assert {".remembered", "openings", "pieces", "parrot"} <= {
        name.split("/")[1] for name in held if "/" in name
    }

    said = small.run("purge", expect=2).output
    assert "1 stored document" in said and "pass --yes" in said and PHRASE not in said
    assert files_holding(small.target, PHRASE) == held

    inputs = files_under(small.root / "data")
    small.run("purge", "--yes")
    assert files_holding(small.target, PHRASE) == files_holding(small.target, "nowhere else") == set()
    cached = (tmp_path / "llm.sqlite").read_bytes().decode(errors="ignore")
    assert PHRASE not in cached and OTHER in cached
    assert files_under(small.root / "data") == inputs
    for model in ("docs", "kept", "echoed", "openings", "pieces", "piece_sizes"):
        assert small.column(f"select count(*) from {model}") == [3], model
    assert small.query("from rejected order by 1") == [
        ("a.jsonl", 1, "purged", ""),
        ("b.jsonl", 2, "purged", ""),
    ]

    # A new file does not have the old ones read again.
    assert "parrot" in small.write({"data/c.jsonl": pages(fifth="a fifth")}).rebuilt_by()
    assert files_holding(small.target, PHRASE) == set()


@pytest.mark.slow
def test_a_record_that_moved_into_its_place_is_spared(small, tmp_path):
    small.run("build")
    small.run("pin", "old")
    take_down(small, "id,secret").read({"a.jsonl": pages(other=OTHER, third=THIRD)})
    assert "lacks 1 row" in small.run("export", "old", tmp_path / "out").output
    assert files_holding(tmp_path / "out", PHRASE) == set() != files_holding(tmp_path / "out", OTHER)
    small.run("purge", "--yes")
    assert files_holding(small.target, PHRASE) == set()
    assert small.column("select id from kept") == ["other", "third"]
    assert small.show("select id from kept", "--pin", "old") == [{"id": "other"}, {"id": "third"}]


# Ends the process, as a kill would, at the nth change of a name in the target path.
DYING = """
import os, sys
from etl.commands.main import cli

def run(dies_at, *arguments):
    def count(event, details):
        nonlocal dies_at
        if event in ("os.rename", "os.remove") and os.path.exists(details[0]):
            if (dies_at := dies_at - 1) == 0:
                os._exit(9)

    sys.addaudithook(count)
    cli(arguments)

run(int(sys.argv[1]), *sys.argv[2:])
"""


def test_a_purge_erases_what_udfs_gave_for_a_part(small):
    opening = "from etl import udf\n@udf\ndef opening(text: str) -> str:\n    return text[:40]"
    model = STORED + "select doc_id, opening(text) as said from {{ ref('long') }}"
    view = "from {{ ref('docs') }} where length(text) > 50"
    small.write({"udfs/opening.py": opening, "models/long.sql": view, "models/opened.sql": model})
    take_down(small, "id,secret").run("build")

    def is_held():
        return any(
            SECRET[:40].encode() in path.read_bytes() for path in small.target.glob("store/*/results/*")
        )

    assert is_held()
    small.run("purge", "--yes")
    assert not is_held()


@pytest.mark.slow
def test_a_purge_that_is_killed_leaves_a_store_that_opens(small, tmp_path):
    small.write({"models/copy.sql": STORED + "from {{ ref('docs') }}"}).read(append_only=True)
    small.run("pin", "old")
    shutil.rmtree(small.root / "data")
    take_down(small, "id,secret").run("build")
    stages = set()
    for dies_at in range(1, 1000):
        project = Project(shutil.copytree(small.root, tmp_path / str(dies_at)))
        command = [sys.executable, "-c", DYING, str(dies_at), "purge", "--yes"]
        if (code := subprocess.run(command, cwd=project.root, capture_output=True).returncode) == 0:
            break
        assert code == 9
        ids = [row["id"] for row in project.show("select id from copy", "--pin", "old")]
        assert ids[-2:] == ["other", "third"]
        stages.add(len(ids))
        if dies_at % 2:
            project.run("build")
        project.run("purge", "--yes")
        assert files_holding(project.target, PHRASE) == set()
        assert project.column("select id from kept") == ["other", "third"]
        assert files_holding(project.target / "export", OTHER)
        receipts = [json.loads(path.read_text()) for path in project.target.glob("receipts/*")]
        assert receipts and all(receipt["finished_at"] for receipt in receipts)
    assert (code, stages) == (0, {2, 3})


@pytest.mark.slow
def test_a_purge_reaches_a_store_on_s3(small, s3, tmp_path):
    small.write({"profiles/dev.yml": "store: s3://corpus/store\nexport: s3://corpus/export"}).read(
        append_only=True
    )
    small.run("pin", "old")
    shutil.rmtree(small.root / "data")
    take_down(small, "id,secret").run("rollback", "old")

    def held(name):
        keys = [entry["Key"] for entry in s3.list_objects_v2(Bucket="corpus")["Contents"]]
        Project(tmp_path / name).write(
            {key: s3.get_object(Bucket="corpus", Key=key)["Body"].read() for key in keys if key[-1] != "/"}
        )
        return {key.partition("/")[0] for key in files_holding(tmp_path / name, PHRASE)}

    assert held("before") == {"store", "export"}
    small.run("purge", "--yes")
    assert held("after") == set()
    assert small.show("select id from kept") == [{"id": "other"}, {"id": "third"}]


@pytest.mark.slow
def test_a_purged_record_is_not_stored_again_while_it_is_listed(small):
    whole_file = " ".join(words(7, 3000))
    small.write({"data/b.jsonl": pages(long=whole_file)})
    take_down(small, "id,secret", "id,long").run("build")
    small.run("purge", "--yes")
    small.run("build", "--full-refresh")
    assert files_holding(small.target, PHRASE) == files_holding(small.target, whole_file[:40]) == set()
    assert small.column("select reason from raw.corpus__rejected") == ["purged"] * 2

    small.write({"seeds/takedowns.csv": "kind,entry\n"}).run("build", "--full-refresh")
    assert small.column("select id from kept") == ["secret", "other", "third", "long"]


def test_a_record_in_the_place_of_a_purged_one_is_read(small):
    take_down(small, "id,secret").run("build")
    small.run("purge", "--yes")
    small.write({"data/a.jsonl": pages(other=OTHER, third=THIRD)}).run("build")
    assert small.column("select id from kept") == ["other", "third"]


@pytest.mark.slow
def test_a_purged_text_that_moves_in_its_file_is_purged_again(small):
    take_down(small, "id,secret").run("build")
    small.run("pin", "old")
    small.run("purge", "--yes")
    small.write({"data/a.jsonl": pages(other=OTHER, secret=SECRET, third=THIRD)}).run("build")
    assert small.column("select id from kept") == ["other", "third"]
    assert small.show("select id from docs", "--pin", "old") == [{"id": "other"}, {"id": "third"}]
    assert "1 stored document" in small.run("purge", "--yes").output
    assert files_holding(small.target, PHRASE) == set()


def test_a_pin_is_restored_without_rows_that_only_their_text_gives_away(small, tmp_path):
    bare = "{{ config(materialized='external', export='jsonl') }} select text from {{ ref('kept') }}"
    small.write({"models/bare.sql": bare}).run("build")
    small.run("pin", "old")
    take_down(small, "id,secret").run("export", "old", tmp_path / "out")
    assert files_holding(tmp_path / "out", PHRASE) == set() != files_holding(tmp_path / "out", OTHER)
    assert "bare has no doc_id" in small.run("rollback", "old").output
    assert small.exported("bare") == [{"text": OTHER}, {"text": THIRD}]


def test_a_purge_spares_rows_that_share_a_label_or_quote_the_text(small):
    notice = "This page was removed at the request of the person who wrote it."
    models = {
        "models/log.sql": """{{ config(materialized='incremental') }}
            select doc_id, id, text, 'Gardening, cooking and all other hobbies at home' as topic
            from {{ ref('docs') }}""",
        "models/topics.sql": STORED + "select topic, count(*) as n from {{ ref('log') }} group by 1",
    }
    small.write(models).read({"a.jsonl": pages(secret=notice, other=OTHER, third=f"{THIRD} {notice}")})
    take_down(small, "id,secret").run("purge", "--yes")
    assert small.column("select id from log") == ["other", "third"]
    assert small.column("select count(*) from topics") == [1]


def test_a_purge_outlasts_changes_to_the_sources(small):
    """The old pin lacks a source whose file is gone, and a renamed source still holds the text."""
    small.read(append_only=True)
    small.run("pin", "old")
    tables = [{"name": "web", "path": "data"}]
    small.write({"models/sources.yml": json.dumps({"sources": [{"name": "raw", "tables": tables}]})})
    (small.root / "models/rejected.sql").unlink()
    small.edit("models/docs.sql", "'corpus'", "'web'")
    small.edit("models/taken_down.sql", "ref('docs')", "source('raw', 'web')")
    take_down(small, "id,secret").run("build")
    shutil.rmtree(small.root / "data")
    small.run("purge", "--yes")
    assert files_holding(small.target, PHRASE) == set()
    assert small.show("select id from kept", "--pin", "old") == [{"id": "other"}, {"id": "third"}]


def test_a_purge_leaves_another_projects_export_in_a_shared_folder(small, tmp_path):
    small.write({"profiles/dev.yml": "export: ../out"}).run("build")
    before = files_under(theirs := shutil.copytree(tmp_path / "out/kept", tmp_path / "out/theirs"))
    take_down(small, "id,secret").run("purge", "--yes")
    assert files_under(theirs) == before
    assert files_holding(tmp_path / "out", PHRASE) == {"theirs/part-00000.jsonl.gz"}
