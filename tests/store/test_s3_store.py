"""The store and the exports on S3, against a server on loopback."""

import json
import os
import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from buckets import PROFILE, keys, read
from clusters import files_under, on_target
from projects import SOURCE, documents, read_until, wait_until

LOUD = SOURCE | {
    "data/a.jsonl": documents("a"),
    "udfs/hold.py": """
        import time
        from pathlib import Path
        from etl import udf

        @udf
        def hold(text: str) -> str:
            while Path("hold").exists():
                Path("holding").touch()
                time.sleep(0.05)
            return text
    """,
    "models/loud.sql": """
        {{ config(materialized='table', export='jsonl') }}
        select upper(hold(text)) as text from {{ ref('docs') }}
    """,
}


def exported(s3, model):
    manifest = json.loads(read(s3, f"out/{model}/manifest.json"))
    return {f"{model}/{file['url'].rpartition('/')[2]}": read(s3, file["url"]) for file in manifest["files"]}


@pytest.mark.slow
def test_the_pipeline(pipeline, s3):
    pipeline.write(PROFILE).run("build", "--target", "s3")
    remote = on_target(pipeline, "s3")
    files = files_under(pipeline.target / "export")
    data = {name: one for name, one in files.items() if "/_" not in name and "/." not in name}
    assert exported(s3, "mixed") | exported(s3, "tokenized") == data
    for name in ("_card.md", ".huggingface.yaml"):
        (key,) = (key for key in keys(s3, "out/mixed/") if key.endswith(f"/{name}"))
        assert read(s3, key) == files[f"mixed/{name}"]
    assert not (remote.target / "store").exists()
    assert remote.query("from duplicates") == pipeline.query("from duplicates")
    sql = "select doc_id, count_tokens(text, {{ ref('tokenizer') }}) from mixed"
    assert pipeline.show(sql, "--target", "s3") == pipeline.show(sql)
    assert "Exported" not in pipeline.run("build", "--target", "s3").output
    assert remote.having("success") == set()
    assert b"dummy-secret-key" not in b"".join(files_under(remote.target).values())


@pytest.mark.slow
def test_an_export_gets_a_fresh_prefix_and_then_its_manifest(project, s3, caplog):
    caplog.set_level("INFO", "werkzeug")
    project.write(PROFILE | LOUD)
    for text in "abc":
        caplog.clear()
        project.write({"data/a.jsonl": documents(text)}).run("build", "--target", "s3")
        assert json.loads(exported(s3, "loud")["loud/part-00000.jsonl"]) == {"text": text.upper()}
    writes = [line for line in caplog.messages if "PUT /corpus/out/" in line]
    assert len(writes) == 6 and "/loud/manifest.json" in writes[-1]
    # A reader of the last export can finish.
    assert len([key for key in keys(s3, "out/loud/export-") if key.endswith("/part-00000.jsonl")]) == 2
    assert len([key for key in keys(s3, "out/loud/export-") if "/_provenance/" in key]) == 2
    assert list(exported(s3, "loud")) == ["loud/part-00000.jsonl"]
    assert len(keys(s3, "my store/loud/parts/")) == 2

    s3.delete_object(
        Bucket="corpus", Key=json.loads(read(s3, "out/loud/manifest.json"))["files"][0]["url"][12:]
    )
    assert "Exported loud" in project.run("build", "--target", "s3").output
    project.run("clean", "--all", "--target", "s3")
    assert keys(s3, "my store/manifest.json") and not keys(s3, "my store/.")


@pytest.mark.slow
def test_one_build_at_a_time_and_a_frozen_one_loses_its_turn(project, s3, start, tmp_path):
    project.write(PROFILE | LOUD | {"hold": ""})
    first = start(project, "--target", "s3")
    wait_until((project.root / "holding").exists)
    os.kill(first.pid, signal.SIGSTOP)
    (project.root / "hold").unlink()
    project.write({"data/a.jsonl": documents("b")})
    impatient = "from etl.store import lease; lease._EXPIRY_SECONDS /= 15"
    second = start(project, "--target", "s3", "--target-path", tmp_path / "other", prelude=impatient)
    read_until(second, f"Waiting for process {first.pid}")
    assert "Done." in second.communicate()[0] and second.returncode == 0

    os.kill(first.pid, signal.SIGCONT)
    assert "another build took the lock" in first.communicate()[0] and first.returncode == 1
    assert project.show("from loud", "--target", "s3") == [{"text": "B"}]
    assert json.loads(exported(s3, "loud")["loud/part-00000.jsonl"]) == {"text": "B"}


def test_credentials_in_a_sources_address_are_not_recorded(reader, s3):
    said = reader.run("build", corpus="s3://KEY:dummy-secret-key@corpus/a.jsonl", expect=2).output
    assert "holds credentials" in said and "dummy-secret-key" not in said
    assert not reader.target.exists()


@pytest.mark.parametrize(
    ("profile", "flags", "code", "words"),
    [
        ("store: s3://no-such-bucket/store", [], 1, "NoSuchBucket"),
        ("store: gs://bucket/store", [], 2, "s3.yml:1: `store` is no place"),
        ("store: s3://KEY:dummy-secret-key@corpus/store", [], 2, "s3.yml:1: `store` is no place"),
        (
            "store: \"{{ env_var('NO_SUCH_NAME') }}\"",
            [],
            2,
            "s3.yml:1: the environment variable NO_SUCH_NAME",
        ),
        ("type: duckdb", ["--target-path", "s3://corpus/target"], 2, "set `store` and `export`"),
    ],
)
def test_a_place_that_cannot_be_used(project, s3, profile, flags, code, words):
    project.write(LOUD | {"profiles/s3.yml": profile})
    said = project.run("build", "--target", "s3", *flags, expect=code).output
    assert words in said and "dummy-secret-key" not in said


@pytest.mark.slow
def test_threads_that_read_one_file_get_their_own_columns(s3, tmp_path):
    table = pa.table({name: [f"{name}{number}" for number in range(600)] for name in "abcdef"})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd", row_group_size=100)
    s3.upload_file(tmp_path / "a.parquet", "corpus", "a.parquet")
    code = """if True:
        import sys
        from pathlib import Path
        from etl.engines.connection import Connection
        from etl.store.s3 import S3Path
        from etl.store.store import Store

        connection = Connection(Store(S3Path("corpus", "store"), Path(sys.argv[1])), Path(), 4, None)
        file = "read_parquet('s3://corpus/a.parquet')"
        sql = f"select max(x.a), max(y.f), max(x.d) from {file} x join {file} y using (c)"
        print({connection.duckdb.execute(sql).fetchall()[0] for _ in range(40)})
    """
    # A process keeps the first endpoint that it sees.
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert done.stdout == "{('a99', 'f99', 'd99')}\n", done.stderr
