"""Pins, retention and append-only sources, on small projects."""

import json
import os
import shutil

import duckdb
import pytest

from clusters import files_under
from projects import documents, jsonl

LOUD = """
    {{ config(materialized='external', export=['jsonl.gz', 'parquet']) }}
    select doc_id, id, text || '{{ var("mark", "") }}' as text from {{ ref('docs') }}
"""


@pytest.fixture
def loud(reader):
    reader.write({"models/loud.sql": LOUD, "data/a.jsonl": documents("one", "two")})
    return reader


def stored_versions(project, model):
    return len(list((project.target / "store" / model / "versions").iterdir()))


def test_a_pin_outlasts_its_models_and_its_files(loud, tmp_path):
    loud.run("build", mark="!")
    exported = files_under(loud.target / "export")
    # It records what made the build, not what stands there now.
    loud.edit("models/loud.sql", "text ||", "upper(text) ||")
    loud.run("pin", "first")
    assert "already is a pin" in loud.run("pin", "first", expect=2).output
    assert "cannot name a pin" in loud.run("pin", "../up", expect=2).output

    loud.write({"data/a.jsonl": documents("one", "three")}).run("build")
    changes = json.loads(loud.run("diff", "loud", "--against", "pin:first", "--output", "json").stdout)
    assert changes["models"][0]["changed"] == 2
    assert loud.show("select text from loud", "--pin", "first") == [{"text": "one!"}, {"text": "two!"}]
    (loud.root / "models/loud.sql").unlink()
    for text in ("four", "five"):
        loud.write({"data/a.jsonl": documents(text)}).run("build")

    assert "two!" in loud.run("show", "loud", "--pin", "first").stdout
    said = loud.run("export", "first", tmp_path / "again").output
    assert files_under(tmp_path / "again") == exported and said.count("checksum that was pinned") == 2
    (pin,) = map(json.loads, loud.run("pins", "--output", "json").stdout.splitlines())
    assert (pin["vars"], pin["rows"]["loud"], pin["is_published"]) == ({"mark": "!"}, 2, False)
    assert pin["libraries"]["duckdb"] == duckdb.__version__
    loud.run("pins", "first", "--code", tmp_path / "code")
    assert "upper" not in (tmp_path / "code/models/loud.sql").read_text()

    assert "the pin first" in loud.run("clean", "--all", expect=2).output
    loud.run("rollback", "first")
    assert loud.column("select text from loud") == ["one!", "two!"]
    assert files_under(loud.target / "export") == exported
    assert "first (published)" in loud.run("pins").stdout

    assert "did you mean `first`" in loud.run("unpin", "frist", expect=2).output
    loud.run("unpin", "first")
    loud.write({"profiles/dev.yml": "keep_builds: 1"}).run("build")
    assert loud.texts() == ["five"] and stored_versions(loud, "loud") == 0


def test_what_is_not_one_build_cannot_be_pinned(loud):
    assert "nothing is built" in loud.run("pin", "a", expect=2).output
    loud.run("build")
    loud.write({"data/a.jsonl": documents("three")}).run("build", "--select", "+docs")
    assert "was built from earlier versions" in loud.run("pin", "a", expect=2).output


def test_an_export_replaces_no_other_folder(loud):
    loud.write({"out/loud/notes.txt": "mine", "out/file/loud": "mine too"}).run("build")
    loud.run("pin", "a")
    for folder in ("out", "out/file"):
        assert "etl did not write this file" in loud.run("export", "a", folder, "loud", expect=2).output
    assert files_under(loud.root / "out") == {"loud/notes.txt": b"mine", "file/loud": b"mine too"}


def test_retention_keeps_that_many_builds(loud):
    loud.write({"profiles/dev.yml": "keep_builds: 3"})
    for mark in "abcd":
        loud.run("build", mark=mark)
    assert stored_versions(loud, "loud") == 3


@pytest.mark.slow
def test_a_pin_is_the_reference_for_dedup(pipeline):
    pipeline.run("pin", "first")
    copy = pipeline.query("select text from deduped where kind = 'web' and language = 'en' limit 1")[0][0]
    other = pipeline.query("select text from filtered semi join contamination using (doc_id) limit 1")[0][0]
    pipeline.write({"new.jsonl": documents(copy + " Indeed.", other)})
    corpus = ["tests/sample/corpus", "new.jsonl"]
    pipeline.run("build", "--select", "+deduped", corpus=corpus, reference="pin:first/mixed")
    # All that is left is what the pinned mix did not have.
    left = pipeline.column("select text from deduped")
    assert other in left and len(left) == len(pipeline.show("from contamination", "--pin", "first"))


def test_an_append_only_source_keeps_what_it_has_read(reader):
    reader.read({"jan/a.jsonl": documents("one") + b"{broken\n"}, append_only=True)
    os.utime(reader.root / "data/jan/a.jsonl", (1, 1))
    assert reader.rebuilt_by() == set()
    shutil.rmtree(reader.root / "data")
    assert reader.rebuilt_by() == set()
    assert "only copy of 1 file" in reader.run("clean", "--all", expect=2).output

    # A file that fails the gate is not held, so it can be mended.
    reader.read({"feb/a.jsonl": b"{\n{\n{\n"}, append_only=True, expect=1)
    reader.read({"feb/a.jsonl": documents("two")}, "--full-refresh", append_only=True)
    assert reader.by_file() == {"feb/a.jsonl": ["two"], "jan/a.jsonl": ["one"]}
    assert reader.column("select raw from rejected") == ["{broken"]

    said = reader.read({"jan/a.jsonl": documents("six")}, append_only=True, expect=1)
    assert "holds another file called jan/a.jsonl" in said
    (reader.root / "data/jan/a.jsonl").unlink()

    # Turning it off for some builds loses nothing.
    for text in ("three", "four", "five"):
        assert "no longer `append_only`" in reader.read({"mar.jsonl": documents(text)})
    reader.read(append_only=True)
    assert sorted(reader.texts()) == ["five", "one", "two"]

    assert "pass --yes" in reader.run("forget", "raw.corpus", "jan", expect=2).output
    reader.run("forget", "raw.corpus", "jan", "--yes")
    reader.read({"jan/a.jsonl": documents("six")}, append_only=True)
    assert sorted(reader.texts()) == ["five", "six", "two"]


def test_cleaning_spares_what_is_held_of_remote_files(reader, s3):
    s3.put_object(Bucket="corpus", Key="jan/a.jsonl", Body=documents("one"))
    reader.read(append_only=True, path="s3://corpus/jan")
    s3.delete_object(Bucket="corpus", Key="jan/a.jsonl")
    assert "only copy of 1 remote file" in reader.run("clean", "--all", expect=2).output
    reader.run("build", "--full-refresh")
    assert reader.texts() == ["one"]


def test_a_held_file_keeps_its_name_beside_a_namesake(reader):
    reader.read({"jan/a.jsonl": documents("one")}, append_only=True, path=["data/jan"])
    reader.read({"feb/a.jsonl": documents("two")}, append_only=True, path=["data/jan", "data/feb"])
    assert reader.by_file() == {"a.jsonl": ["one"], "feb/a.jsonl": ["two"]}


def test_one_of_many_held_files_can_be_left_out(reader):
    files = {
        f"{number:02}.jsonl": jsonl([{"text": str(number)}]) + b"{\n" * (number < 2) for number in range(40)
    }
    reader.read(files, append_only=True)
    shutil.rmtree(reader.root / "data")
    reader.read(append_only=True, exclude=["00.jsonl", "3*"])
    assert reader.texts() == [str(number) for number in range(1, 30)]
    assert reader.column("select file from rejected") == ["01.jsonl"]
    reader.read(append_only=True)
    assert len(reader.texts()) == 40
