"""A stored file that is damaged or lost is made again, or named. It never reaches an export."""

import json
import shutil
import subprocess
import sys
from random import Random

import pyarrow.parquet as pq
import pytest

from buckets import PROFILE, keys, read
from clusters import files_under
from damage import FAULTS, flip, unseen, zero
from etl.store.checksums import read_record, write_record
from projects import Reader, documents, words

MODELS = {
    "project.yml": "name: demo\nvars: {suffix: ''}",
    "udfs/own.py": """
        from etl import Artifact, trainer, udf

        @trainer
        def fit_mark(rows, folder: Artifact):
            (folder / "mark.txt").write_text(rows["text"][0].as_py()[:20])

        @udf(remember=True)
        def marked(text: str, model: Artifact) -> str:
            return (model / "mark.txt").read_text() + text
    """,
    "models/docs.sql": "from {{ source('raw', 'corpus') }}",
    "models/mark.sql": "{{ config(materialized='fitted', trainer='fit_mark') }}"
    "select min(text) as text from {{ ref('docs') }}",
    "models/loud.sql": "{{ config(materialized='external') }}"
    "select doc_id, marked(upper(text), {{ ref('mark') }}) as text from {{ ref('docs') }}",
    "models/out.sql": "{{ config(materialized='table', export='jsonl') }}"
    "select doc_id, marked(text || '{{ var('suffix') }}', {{ ref('mark') }}) as text from {{ ref('loud') }}",
}
FILES = {
    f"{number}.jsonl": documents(*(" ".join(words(100 * number + at, 30)) for at in range(20)))
    for number in range(3)
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Built, and what it exports after a change that reads every stored model."""
    project = Reader(tmp_path_factory.mktemp("original")).write(MODELS)
    project.read(FILES)
    project.run("build", "--target-path", "later", suffix="!")
    return project, files_under(project.root / "later/export")


@pytest.fixture
def built(original, tmp_path):
    shutil.copytree(original[0].root, tmp_path / "copy")
    project = Reader(tmp_path / "copy").write(MODELS)
    project.run("build")
    return project


def stored(project, pattern):
    return sorted(path for path in (project.target / "store").glob(pattern) if path.is_file())


def alter(part):
    """One letter of one row, in a file that still opens."""
    whole, before = part.read_bytes(), pq.read_table(part)
    for seed in range(1000):
        flip(part, Random(seed))
        try:
            if not (after := pq.read_table(part)).equals(before) and after.schema == before.schema:
                return after.validate(full=True)
        except (OSError, ValueError):
            pass
        with unseen(part):
            part.write_bytes(whole)
    raise AssertionError


@pytest.mark.parametrize("relation", ["raw.corpus", "loud"])
def test_a_flipped_bit_is_found_when_the_part_is_read(built, original, relation):
    alter(stored(built, f"{relation}/parts/*")[0])
    said = built.run("build", *["--full-refresh", "-s", "loud+"] * (relation != "loud"), suffix="!").output
    assert files_under(built.target / "export") == original[1]
    assert f"{relation}: stored files are missing or damaged, and are made again" in said
    assert "ERROR=0" in said and ("2 of 3 parts were already stored" in said or relation != "loud")


def test_an_export_and_a_pin_verify_what_they_read(built):
    before = built.exported("out")
    alter(stored(built, "out/parts/*")[0])
    assert "does not match its checksum" in built.run("pin", "a", expect=1).output
    assert built.rebuilt_by() == {"out"}
    built.run("pin", "a")
    alter(stored(built, "out/parts/*")[0])
    assert "does not match its checksum" in built.run("export", "a", "again", expect=1).output
    assert not (built.root / "again/out").exists()
    shutil.rmtree(built.target / "export")
    built.run("build")
    built.run("export", "a", "again")
    assert built.exported("out") == before and files_under(built.root / "again") == files_under(
        built.target / "export"
    )


@pytest.mark.slow
def test_every_file_of_the_store_may_go_bad(built, original, tmp_path):
    random, whole = Random(0), shutil.copytree(built.target, tmp_path / "whole")
    kinds = {
        (path.parts[-2], path.stem if len(path.stem) < 24 else path.suffix): path
        for path in stored(built, "**/*")
    }
    assert len(kinds) > 15
    for path in kinds.values():
        shutil.rmtree(built.target)
        shutil.copytree(whole, built.target)
        random.choice(FAULTS[:: 2 if path.suffix == ".sqlite" else 1])(path, random)
        built.run("build", suffix="!")
        assert files_under(built.target / "export") == original[1], path


def test_the_only_copy_is_named_and_may_be_restored(reader):
    reader.read(FILES, append_only=True)
    shutil.rmtree(reader.root / "data")
    part = stored(reader, "raw.corpus/parts/*")[0]
    whole = part.read_bytes()
    zero(part, None)
    assert part.name in reader.run("pin", "a", expect=1).output
    assert ".jsonl are missing or damaged, and so is that file" in reader.run("build", expect=1).output
    part.write_bytes(whole)
    reader.run("build")
    # A file that was written to shows its damage to a build that has nothing to do.
    part.write_bytes(bytes(len(whole)))
    assert "are missing or damaged, and so is that file" in reader.run("build", expect=1).output
    assert len(reader.exported("docs")) == 60


@pytest.mark.parametrize("name", ["raw.corpus/held.json", "manifest.json", ".pins/a/pin.json"])
def test_a_record_that_nothing_could_replace_is_kept_twice(reader, name):
    added = "{{ config(materialized='incremental') }} select count(*) as n from {{ ref('docs') }}"
    reader.write({"models/added.sql": added}).read(FILES, append_only=True)
    reader.run("pin", "a")
    shutil.rmtree(reader.root / "data")
    (reader.target / "store" / name).unlink()
    reader.read({"new.jsonl": documents("new")}, append_only=True)
    assert (len(reader.exported("docs")), reader.column("from added")) == (61, [60, 61])
    assert (reader.target / "store" / name).exists()
    reader.run("rollback", "a")
    assert len(reader.exported("docs")) == 60


@pytest.mark.slow
def test_a_lost_tokenizer_and_a_corrupt_warehouse_are_made_again(pipeline):
    pipeline.run("build")
    before = files_under(pipeline.target / "export")
    (tokenizer,) = stored(pipeline, "tokenizer/artifacts/*/tokenizer.json")
    tokenizer.unlink()
    shutil.rmtree(pipeline.target / "export")
    assert "frozen model are missing" in pipeline.run("build", expect=1, freeze_tokenizer=True).output
    assert pipeline.rebuilt_by() >= {"tokenizer"}
    assert files_under(pipeline.target / "export") == before
    zero(pipeline.target / "warehouse.duckdb", None)
    zero(stored(pipeline, "tokenizer/parts/*")[0], None)
    pipeline.run("build")
    assert pipeline.column("select count(*) from mixed") == [len(pipeline.exported("mixed"))]


def test_a_corrupt_warehouse_alone_is_written_again(built):
    zero(built.target / "warehouse.duckdb", None)
    built.run("build")
    assert built.column("select count(*) from out") == [60]


def test_a_lost_artifact_is_fitted_again(built):
    (mark,) = stored(built, "mark/artifacts/*/mark.txt")
    whole = mark.read_bytes()
    mark.unlink()
    built.run("build")
    assert mark.exists() and mark.read_bytes() == whole


def test_what_was_made_from_a_model_that_comes_out_otherwise_is_built_again(project):
    drawn = "{{ config(materialized='external') }} select uuid()::varchar as text"
    child = "{{ config(materialized='external') }} from {{ ref('drawn') }}"
    project.write({"models/drawn.sql": drawn, "models/child.sql": child}).run("build")
    stored(project, "drawn/parts/*")[0].unlink()
    project.run("build")
    assert project.query("from child") == project.query("from drawn")


@pytest.mark.slow
def test_on_s3(reader, s3):
    reader.write(MODELS | PROFILE).read(FILES, "-t", "s3")
    key = keys(s3, "my store/loud/parts/")[0]
    whole = read(s3, key)
    s3.put_object(Bucket="corpus", Key=key, Body=bytes(len(whole)))
    assert "loud: stored files are missing or damaged" in reader.run("build", "-t", "s3", suffix="!").output
    assert read(s3, key) == whole


SYNCING = """
import json, os, sys
events, sync, replace = [], os.fsync, os.replace
os.fsync = lambda file: (events.append(["sync", os.readlink(f"/proc/self/fd/{file}")]), sync(file))
os.replace = lambda old, new: (events.append(["rename", str(old), str(new)]), replace(old, new))
import etl.commands.main as etl
try:
    etl.main()
finally:
    json.dump(events, open("events.json", "w"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_is_on_the_disk_before_anything_names_it(reader):
    reader.write(MODELS | {f"data/{name}": one for name, one in FILES.items()}).source(append_only=True)
    published = set()
    for command in (["build", "--threads", "1"], ["pin", "a"]):
        subprocess.run([sys.executable, "-c", SYNCING, *command], cwd=reader.root, check=True)
        events = json.loads((reader.root / "events.json").read_text())
        for at, (kind, *paths) in enumerate(events):
            if kind == "rename" and ["sync", paths[0]] in events[:at]:
                assert events[at + 1] == ["sync", paths[1].rpartition("/")[0]]
                published.add(paths[1])
                if paths[1].endswith("export/out"):
                    assert ["sync", f"{paths[0]}/part-00000.jsonl"] in events[:at]
    vital = [
        "manifest.json",
        "*/held.json",
        ".pins/a/pin.json",
        "*/versions/*",
        "loud/parts/*",
        "raw.corpus/parts/*",
    ]
    wanted = [path for pattern in vital for path in stored(reader, pattern)]
    assert len(wanted) > 10 and published >= set(map(str, [*wanted, reader.target / "export/out"]))


def test_a_pin_that_comes_out_otherwise_does_not_pass_for_whole(built):
    """As one does that was damaged before it had checksums."""
    built.run("pin", "a")
    pin = read_record(path := built.target / "store/.pins/a/pin.json")
    pin["exports"]["out"]["manifest"]["files"][0]["sha256"] = "0" * 64
    write_record(path, pin)
    assert "is not the pinned one" in built.run("export", "a", "again", expect=1).output
