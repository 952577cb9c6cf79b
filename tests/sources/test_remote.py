"""S3, the hub and web servers, all on loopback."""

import gzip
import os
import signal

import pytest

from packing import parquet, warc_gz, warc_record, zipped
from projects import documents, jsonl, prose, read_until
from servers import serving

ROWS = [{"text": prose(seed)} for seed in range(400)]
TEXTS = [row["text"] for row in ROWS]


@pytest.fixture
def site(monkeypatch, tmp_path):
    with serving() as server:
        settings = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_XET": "1"}
        for name, value in (settings | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.slow
def test_s3(reader, s3, caplog):
    def put(name, content):
        s3.put_object(Bucket="corpus", Key=f"crawl/{name}", Body=content)

    def downloads():
        lines = [record.getMessage() for record in caplog.records if record.name == "werkzeug"]
        caplog.clear()
        return {
            line.split("GET /corpus/crawl/")[1].split()[0] for line in lines if "GET /corpus/crawl/" in line
        }

    caplog.set_level("INFO", "werkzeug")
    put("a.jsonl.gz", gzip.compress(documents("a")))
    put("año 2/b.parquet", parquet(ROWS, row_group_size=100))
    put("_SUCCESS", b"")
    reader.read(path="s3://corpus/crawl")
    assert reader.by_file() == {"a.jsonl.gz": ["a"], "año 2/b.parquet": TEXTS}
    assert len(downloads()) == 2

    put("c.zip", zipped({"c.txt": b"c"}))
    put("a.jsonl.gz", gzip.compress(documents("changed")))
    reader.read(path="s3://corpus/crawl/")
    assert reader.texts() == ["changed", *TEXTS, "c"]
    assert downloads() == {"a.jsonl.gz", "c.zip"}
    reader.read(path=["s3://corpus/crawl/*.gz", "s3://corpus/crawl/c.zip"])
    assert (reader.texts(), downloads()) == (["changed", "c"], set())
    for missing in ("s3://corpus/crawl/*.csv", "s3://corpus/nothing"):
        assert f"{missing}: no such file" in reader.read(path=missing, expect=1)
    assert "NoSuchBucket" in reader.read(path="s3://nowhere/a.jsonl", expect=1)


def test_reads_and_writes_follow_one_profile_of_aws(reader, s3, monkeypatch, tmp_path, caplog):
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    s3.put_object(Bucket="corpus", Key="in/a.jsonl", Body=documents("a"))
    (tmp_path / "aws").write_text(
        "[profile base]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n"
        f"[default]\nendpoint_url = {endpoint}\nsource_profile = base\n"
        "role_arn = arn:aws:iam::123456789012:role/builder\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws"))
    for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    # Should a client miss the profile, its requests still stay on this machine.
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    reader.write({"profiles/dev.yml": "store: s3://corpus/store"}).read(path="s3://corpus/in")
    assert [row["text"] for row in reader.exported("docs")] == ["a"]


def test_s3_is_anonymous_without_credentials_and_pays_only_if_told(reader, site, monkeypatch, tmp_path):
    site.files = {"open/a.jsonl": documents("a")}
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    nowhere = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], str(tmp_path / "none"))
    settings = {"AWS_ENDPOINT_URL": site.url, "AWS_EC2_METADATA_DISABLED": "true", **nowhere}
    reader.read(path="s3://open/a.jsonl", env=settings)
    assert reader.texts() == ["a"]
    assert not [name for name in ("Authorization", "x-amz-request-payer") if name in site.last_headers]
    reader.read(path="s3://open/a.jsonl", env=settings | {"AWS_REQUEST_PAYER": "requester"})
    assert site.last_headers["x-amz-request-payer"] == "requester"


@pytest.mark.slow
def test_the_hubs_folder_is_listed_once_and_its_rate_limit_is_heeded(reader, site):
    site.files = {f"data/{n}.jsonl": documents(str(n)) for n in range(4)}
    site.faults, site.fault_headers = {"data/1.jsonl": [429]}, {"RateLimit": '"resolvers";r=0;t=2'}
    said = reader.read(path="hf://datasets/owner/set/data/*.jsonl")
    assert "The hub answers 429, so the next request waits 3s" in said
    assert (reader.texts(), site.listings) == (["0", "1", "2", "3"], 1)


@pytest.mark.slow
def test_a_crawl_waits_out_rate_limits_and_is_not_asked_about_again(reader, site):
    names = [f"crawl-data/CC-MAIN-2024-22/{n}.jsonl" for n in range(2)]
    site.files = {name: documents(name) for name in names}
    source = {"path": "data/crawl.paths", "base_url": site.url}
    site.faults, site.fault_headers = {names[1]: [503, 403] * 99}, {"Retry-After": "1"}
    impatient = {"ETL_MAX_WAIT_MINUTES": "0.05"}
    said = reader.read({"crawl.paths": "\n".join(names)}, env=impatient, expect=1, **source)
    assert "so the next request waits 1s" in said and "raise ETL_MAX_WAIT_MINUTES" in said

    site.faults = {names[1]: [503, 403] * 3}  # more than a fault is tried
    site.downloads()
    reader.read(**source)
    assert (reader.texts(), site.downloads()) == (names, names[1:])
    reader.read(**source)
    assert site.requests == []
    reader.read(immutable=False, **source)
    assert {name for method, name, _ in site.requests if method == "HEAD"} == set(names)


def test_ctrl_c_ends_the_wait_for_a_rate_limit(reader, site, start):
    site.files = {"a.jsonl": documents("a")}
    site.faults, site.fault_headers = {"a.jsonl": [503]}, {"Retry-After": "600"}
    build = start(reader.source(path=f"{site.url}/a.jsonl"))
    read_until(build, "waits 600s")
    build.send_signal(signal.SIGINT)
    assert build.wait(60) == 130


@pytest.mark.slow
def test_the_hub(reader, site):
    site.files = {
        "README.md": b"A card",
        "data/train.parquet": parquet(ROWS),
        "data/test.jsonl": documents("a"),
    }
    reader.read(path="hf://datasets/owner/set")
    assert reader.by_file() == {"data/train.parquet": TEXTS}
    reader.read(path="hf://datasets/owner/set", split="*")
    assert reader.by_file() == {"data/test.jsonl": ["a"], "data/train.parquet": TEXTS}
    site.downloads()
    site.files["data/test.jsonl"] = documents("b")
    reader.read(path="hf://datasets/owner/set", split="*")
    assert (reader.texts(), site.downloads()) == (["b", *TEXTS], ["README.md", "data/test.jsonl"])
    for path in (
        "hf://datasets/owner/set/data/te*",
        "hf://datasets/owner/set@main/**/*.jsonl",
        "hf://datasets/owner/set/data/test.jsonl",
    ):
        reader.read(path=path)
        assert reader.texts() == ["b"]
    assert "HF_TOKEN" in reader.read(path="hf://datasets/owner/other", expect=1)


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_download_goes_on_after_failures(reader, site, has_ranges):
    site.has_ranges = has_ranges
    site.files = {"a b.jsonl": jsonl(ROWS), "c.parquet": parquet(ROWS, row_group_size=100)}
    site.faults = {"a b.jsonl": [503, "cut", 429], "c.parquet": ["cut"]}
    urls = [f"{site.url}/a%20b.jsonl?signature=1", f"{site.url}/c.parquet"]
    reader.read(path=urls)
    assert reader.by_file() == {"a b.jsonl": TEXTS, "c.parquet": TEXTS}
    assert ("GET", "a b.jsonl", f"bytes={len(jsonl(ROWS)) // 2}-") in site.requests
    site.downloads()
    reader.read(path=urls)
    assert (reader.having("success"), site.downloads()) == (set(), [])


def test_a_refused_download_is_not_a_damaged_file_and_shows_no_secret(reader, site):
    site.files, site.faults = {"a.jsonl": documents("a")}, {"a.jsonl": [403]}
    url = site.url.replace("//", "//ann:hidden@") + "/a.jsonl?token=hidden"
    output = reader.read(path=url, on_damaged_file="set_aside", expect=1)
    assert f"{site.url}/a.jsonl: cannot fetch it: 403" in output and "hidden" not in output
    assert "b.jsonl: no such file" in reader.read(path=f"{site.url}/b.jsonl", expect=1)
    assert "cannot be listed" in reader.read(path=f"{site.url}/*.jsonl", expect=1)
    assert "`ftp://` cannot be read" in reader.read(path="ftp://127.0.0.1/a.jsonl", expect=1)


def test_a_server_that_cannot_tell_of_changes_is_read_each_time(reader, site):
    site.has_tags = False
    for text, rebuilt in (("a", {"docs", "rejected"}), ("a", set()), ("b", {"docs", "rejected"})):
        site.files = {"a.jsonl": documents(text)}
        reader.read(path=f"{site.url}/a.jsonl")
        assert (reader.texts(), reader.having("success")) == ([text], rebuilt)


def test_a_file_of_paths_as_common_crawl_publishes(reader, site):
    names = [f"crawl-data/segments/{n}/wet/0.warc.wet.gz" for n in range(3)]
    site.files = {
        name: warc_gz(warc_record(name.encode(), "conversion", media="text/plain")) for name in names
    }
    site.files["wet.paths.gz"] = gzip.compress("\n".join(names[:2]).encode())
    listing = f"{site.url}/wet.paths.gz"
    assert "set `base_url`" in reader.read(path=listing, expect=1)
    reader.read(path=listing, base_url=site.url)
    assert reader.by_file() == {name: [name] for name in names[:2]}

    site.downloads()
    reader.read({"more.paths": "\r\n".join(names).encode()}, path="data/more.paths", base_url=f"{site.url}/")
    assert (reader.texts(), site.downloads()) == (names, names[2:])
    reader.read(path="data/more.paths", base_url=site.url, immutable=True)
    site.downloads()
    reader.read(path="data/more.paths", base_url=site.url, immutable=True)
    assert (reader.texts(), site.requests) == (names, [])
    site.files |= {f"next/{name}": documents("next") for name in names}
    reader.read(path="data/more.paths", base_url=f"{site.url}/next", immutable=True)
    assert reader.texts() == ["next"] * 3
    output = reader.read({"bad.paths": b"a\n../b\n"}, path="data/bad.paths", base_url=site.url, expect=1)
    assert "bad.paths:2: '../b' is no path below" in output
