"""What takes the disk: `etl du`, the profile's settings, and the estimate before a build."""

import json
import os
import re
import signal
from random import Random

import pyarrow.parquet as pq
import pytest

from etl.store.files import make_once
from projects import SOURCE, documents, prose, wait_until
from small_disks import small_disk

MODELS = SOURCE | {
    "models/loud.sql": """
        {{ config(materialized='external') }}
        select doc_id, upper(text) as text from {{ ref('docs') }}
    """,
    "models/shuffled.sql": """
        {{ config(materialized='external', export='jsonl') }}
        select doc_id, text from {{ ref('loud') }} order by doc_id
    """,
}


def month(number):
    return {f"data/{number}.jsonl": documents(*(prose(number * 100 + at) for at in range(20)))}


def noise(number, count):
    """3 kB a document, which packs to half."""
    random = Random(number)
    return {f"data/{number}.jsonl": documents(*(random.randbytes(1500).hex() for _ in range(count)))}


def bytes_in(folder, pattern="*"):
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def du(project):
    return json.loads(project.run("du", "--output", "json").stdout)


def parts(folder):
    return {path.relative_to(folder): path for path in folder.glob("store/*/parts/*")}


def codecs(paths):
    return {pq.read_metadata(path).row_group(0).column(0).compression for path in paths}


def exported(folder):
    files = {path.name: path.read_bytes() for path in (folder / "export").rglob("*") if path.is_file()}
    assert files
    return files


def test_du_counts_each_file_once_and_says_what_a_build_would_free(project):
    assert "Nothing is built" in project.run("du").stdout and not project.target.exists()
    project.write(MODELS | month(1)).run("build")
    project.run("pin", "first")
    for number in (2, 3):
        project.write(month(number)).run("build")
    project.run("build", "--sample", 5)
    project.write({f"target/dev/store/loud/parts/{'0' * 24}.parquet": b"x" * 70_000})
    usage, store = du(project), project.target / "store"

    assert usage["total"] == sum(usage["areas"].values()) == bytes_in(project.target)
    assert usage["areas"]["sample"] == bytes_in(project.target / "sample")
    assert usage["areas"]["unreached"] == usage["models"]["loud"]["unreached"] == 70_000
    assert usage["models"]["shuffled"]["export"] == bytes_in(project.target / "export")
    shuffled = usage["models"]["shuffled"]
    assert shuffled["published"] + shuffled["kept"] == bytes_in(store / "shuffled/parts") + bytes_in(
        store / "shuffled/versions"
    )
    assert list(usage["builds"]) == ["published", "previous", "pin first"]
    pinned = usage["builds"]["pin first"]
    assert 0 < pinned["exclusive"] < pinned["bytes"] / 2
    assert "| pin first " in project.run("du").stdout

    project.run("unpin", "first")
    project.run("build")
    after = du(project)["areas"]
    assert (after["store"], after["unreached"]) == (usage["areas"]["store"] - pinned["exclusive"], 0)


@pytest.mark.slow
def test_du_follows_the_places_that_a_profile_names(project, request):
    s3 = request.getfixturevalue("s3")
    profile = "{store: 's3://corpus/store', export: ../out}"
    project.write(MODELS | month(1) | {"profiles/dev.yml": profile}).run("build")
    usage, out = du(project), bytes_in(project.root.parent / "out")
    on_s3 = sum(entry["Size"] for entry in s3.list_objects_v2(Bucket="corpus")["Contents"])
    assert usage["total"] == on_s3 + out + bytes_in(project.target)
    assert usage["areas"]["exports"] == out and usage["models"]["loud"]["published"] > 0
    assert "store" not in usage["free"]


def test_compression_changes_no_key_and_no_export(project, tmp_path):
    project.write(MODELS | month(1)).run("build")
    sizes = {name: path.stat().st_size for name, path in parts(project.target).items()}
    project.write({"profiles/dev.yml": "compression: none"} | month(1))  # the file is read again
    assert project.rebuilt_by() == set()
    assert {name: path.stat().st_size for name, path in parts(project.target).items()} == sizes

    project.run("build", "--target-path", tmp_path / "plain")
    plain = parts(tmp_path / "plain")
    assert plain.keys() == sizes.keys() and codecs(plain.values()) == {"UNCOMPRESSED"}
    assert exported(tmp_path / "plain") == exported(project.target)

    project.edit("models/sources.yml", "path: data", "path: data, compression: lz4")
    project.write({"profiles/dev.yml": "compression: zstd:15"})
    project.run("build", "--target-path", tmp_path / "small")
    assert codecs((tmp_path / "small").glob("store/raw.corpus/parts/*")) == {"LZ4"}
    assert 0 < bytes_in(tmp_path / "small/store/loud/parts") < bytes_in(project.target / "store/loud/parts")


def test_compression_does_not_decide_whether_a_join_keeps_its_order(project):
    """Uncompressed, the lookup is too large to be read for each part, and the rows would be sorted."""
    models = {
        "models/keys.sql": "{{ config(materialized='external') }} select 199 - range as n from range(200)",
        "models/wide.sql": """{{ config(materialized='external') }}
            select range as n, repeat('x', 100000) || range as filler from range(200)""",
        "models/joined.sql": """{{ config(materialized='external') }}
            select keys.n from {{ ref('keys') }} as keys
            join {{ ref('wide') }} as wide on keys.n + 0 = wide.n""",
    }
    project.write(models | {"profiles/dev.yml": "compression: none"}).run("build")
    assert project.column("select n from joined") == list(range(199, -1, -1))


@pytest.mark.parametrize(
    "setting", ["compression: zstd:23", "spill: s3://a/b", "spill: project.yml", "keep_builds: 0"]
)
def test_a_wrong_setting(project, setting):
    output = project.write({"profiles/dev.yml": setting}).run("du", expect=2).output
    assert f"profiles/dev.yml:1: `{setting.partition(':')[0]}`" in output and "Fix: " in output


def test_builds_share_a_spill_folder_and_remove_only_leftovers(project, start, tmp_path):
    spill, other = tmp_path / "spill", ["--target-path", tmp_path / "other", "--select", "loud"]
    project.write(MODELS | {"profiles/dev.yml": "spill: ../spill", "../spill/.etl-spill-notes/a": "mine"})
    project.write({"data/1.jsonl": documents("1"), "data/2.jsonl": documents("2")})
    held = "import time, unittest.mock\n"
    held += "unittest.mock.patch('etl.engines.disk_sort.Sorter.buckets', lambda *_: time.sleep(600)).start()"
    build = start(project, "--threads", 1, prelude=held)
    (run,) = wait_until(lambda: list(spill.glob("*/*/sort/0-0.rows")))
    project.run("build", *other)
    assert run.exists() and du(project)["shared"]["spill"] >= run.stat().st_size

    os.killpg(build.pid, signal.SIGKILL)
    build.wait()
    project.run("build", *other)
    assert [path.name for path in spill.rglob("*")] == [".etl-spill-notes", "a"]


@pytest.mark.spark
def test_the_settings_reach_spark(project, tmp_path):
    spill = tmp_path / "spill"
    where = "from etl import udf\n@udf\ndef home(n: int) -> str:\n    import pyspark\n"
    where += "    return pyspark.SparkFiles.getRootDirectory()"
    project.write(MODELS | month(1) | month(2) | {"udfs/where.py": where})
    project.write(
        {"models/homes.sql": "{{ config(materialized='table') }} select home(record) from {{ ref('docs') }}"}
    )
    project.run("build", "--select", "shuffled", "--target-path", tmp_path / "usual")
    project.write({"profiles/dev.yml": "{type: spark, compression: lz4, spill: ../spill}"}).run(
        "build", env={}
    )
    assert codecs(parts(project.target).values()) == {"LZ4"}
    assert exported(project.target) == exported(tmp_path / "usual")
    assert all(home.startswith(f"{spill}/") for home in project.column("from homes"))
    assert not any(spill.iterdir())


def needed(project, *flags):
    lines = map(
        json.loads, project.run("build", "--dry-run", "--log-format", "json", *flags).stdout.splitlines()
    )
    return next((line["data"]["uses"] for line in lines if line["info"]["name"] == "WouldNeed"), None)


def test_the_estimate_is_near_what_is_written(project):
    project.write(MODELS | noise(1, 1000))
    store = project.target / "store"
    project.edit("models/loud.sql", "ref('docs') }}", "ref('docs') }} where text < '8'")
    guessed = needed(project)
    project.run("build", "--sample", 300)
    sampled = needed(project)
    project.run("build")
    first = bytes_in(store, "*.parquet")
    assert guessed["store"] == pytest.approx(first * 1.5, rel=0.15)  # it cannot know that half is dropped
    assert sampled["store"] == pytest.approx(first, rel=0.15)
    assert sampled["exports"] == pytest.approx(bytes_in(project.target / "export"), rel=0.2)
    assert sampled["spill"] == pytest.approx(1_500_000, rel=0.2)
    assert needed(project) is None

    grown = needed(project.write(noise(2, 100)))
    project.run("build")
    assert grown["store"] == pytest.approx(bytes_in(store, "*.parquet") - first, rel=0.1)


def test_a_build_that_will_not_fit_stops_before_it_starts(project, tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        disk.leave_free(8_000_000)
        project.write(MODELS | noise(1, 3500) | {"profiles/dev.yml": f"spill: {disk.folder}"})
        code, output = disk.build(project)
        refusal = rf"at {disk.folder} \(spill 1[01]\.\d MB\), where 8.0 MB is free"
        assert code == 2 and re.search(refusal, output), output
        assert "put `spill` on another disk" in output and not (project.target / "store").exists()

        code, output = disk.build(project, "--no-space-check")
        assert code == 1 and "No space left" in output, output
        assert os.listdir(disk.seen) == ["filler"]


def test_of_two_workers_that_make_one_folder_the_first_keeps_it(tmp_path):
    def fill(folder, who):
        folder.mkdir()
        (folder / "maker").write_text(who)

    def overtaken(folder):
        fill(folder, "slow")
        make_once(tmp_path / "udfs", lambda other: fill(other, "fast"))

    make_once(tmp_path / "udfs", overtaken)
    assert (tmp_path / "udfs/maker").read_text() == "fast"
    assert os.listdir(tmp_path) == ["udfs"]
