"""Personal data reaches no exported file, and an address's credentials are stored nowhere."""

import json
import uuid
from random import Random

import pyarrow.parquet as pq
import pytest

from projects import documents, jsonl, prose
from searching import files_holding
from servers import serving
from udf_calls import apply

AWS_SECRET = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
TOOLS = json.dumps([{"name": "send", "default": "tool@mailroom.zz", "phone": 2125550142}])
TURNS = [
    {"role": "user", "content": prose(20)},
    {"role": "assistant", "content": prose(21), "by": "turn@mailroom.zz"},
]
RECORDS = [
    {
        "id": "ann@mailroom.zz",
        "text": prose(1),
        "url": "https://bob:hunter2@shop.example/?to=carl%40mailroom.zz",
    },
    {"id": "2", "text": prose(2), "url": "https://a.example/x?page=2&X-Amz-Signature=9f86d081884c7d659a2f"},
    {"id": "3", "text": prose(3), "key": "AKIAIOSFODNN7EXAMPLE", "aws_secret_access_key": AWS_SECRET},
    {"id": "4", "text": prose(4), "source": "dora@mailroom.zz", "license": "ask emil@mailroom.zz"},
    {"id": "5", "text": prose(5), "instruction": "Call (212)\u00a0555-0142", "output": "fay@mailroom.zz"},
    {"id": "6", "messages": TURNS, "tools": TOOLS},
    {
        "id": "4111111111111111",
        "text": prose(7),
        "views": 4111111111111111,
        "tweet_id": "4111111111111111",
        "x": 1.50,
    },
]
PRIVATE = [
    *(f"{name}@" for name in ("ann", "dora", "emil", "fay", "tool", "turn", "gus", "hal")),
    *("hunter2", "carl%40", "9f86d081884c", "AKIAIOSF", "K7MDENG", "555-0142", "2125550142", "ida\\u0040"),
]


def exported_text(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    read = (
        str(pq.read_table(one).to_pylist())
        if one.suffix in (".pq", ".parquet")
        else one.read_bytes().decode(errors="ignore")
        for one in files
    )
    return "\n".join(read)


@pytest.fixture
def leaky(pipeline):
    escaped = json.dumps({"id": "8", "text": prose(8), "by": "ida@mailroom.zz"}).replace("@", "\\u0040")
    pipeline.edit("project.yml", "corpus: tests/sample/corpus", "corpus: hal@mailroom.zz")
    return pipeline.write({"hal@mailroom.zz/gus@mailroom.zz/a.jsonl": jsonl(RECORDS) + escaped.encode()})


@pytest.mark.slow
def test_no_exported_file_holds_personal_data(leaky):
    leaky.run("build", export_formats=["jsonl", "huggingface"])
    text = exported_text(leaky.target / "export").replace("\\_", "_")
    assert [one for one in PRIVATE if one in text] == []
    rows = {row["record"]: row for row in leaky.exported("mixed")}
    assert len(rows) == 8
    assert rows[1]["url"] == "https://bob:<SECRET>@shop.example/?to=<EMAIL>"
    assert rows[6]["meta"]["tools"] == [
        {"type": "function", "function": {"name": "send", "default": "<EMAIL>", "phone": "<PHONE>"}}
    ]
    assert (rows[7]["id"], rows[7]["meta"]) == (
        RECORDS[6]["id"],
        {"views": 4111111111111111, "tweet_id": "4111111111111111", "x": 1.5},
    )
    for name in ("ann@mailroom.zz", rows[1]["url"]):
        assert json.loads(leaky.run("why", name, "--output", "json").stdout)["doc_id"] == rows[1]["doc_id"]


@pytest.mark.slow
def test_the_gate_reads_every_column(leaky):
    leaky.edit("models/clean/cleaned.sql", "{{ redact_field('url') }} as url,", "")
    leaky.edit(
        "models/mix/mixed.sql",
        "documents.*,",
        "documents.*, case when id = '3' then {'to': ['x@mailroom.zz']} end as added,",
    )
    before = leaky.exported("mixed")
    said = leaky.run("build", expect=1).output
    assert (said.count("| url "), said.count("| added ")) == (2, 1) and leaky.exported("mixed") == before


@pytest.mark.slow
def test_masking_neither_joins_documents_nor_unblocks_them(pipeline):
    hosts = ["93.184.216.34", "93.184.216.35", "93.184.216.36"]
    records = [{"id": str(at), "url": f"http://{host}/", "text": prose(at)} for at, host in enumerate(hosts)]
    pipeline.write({"a.jsonl": jsonl(records), "seeds/blocked_urls.csv": f"entry,kind\n{hosts[2]},\n"})
    pipeline.run("build", "-s", "+deduped", corpus="a.jsonl", duplicate_key="canonical_url(url)")
    assert pipeline.query("select id, url from deduped") == [("0", "http://<IP>/"), ("1", "http://<IP>/")]
    assert hosts[2] in pipeline.run("why", "2").stdout


@pytest.mark.slow
def test_a_key_tells_masked_values_apart(pipeline):
    records = [
        {
            "id": str(at),
            "url": f"https://a.example/u{at % 30}@mailroom.zz",
            "text": prose(at),
            "by": f"a{at % 20}@mailroom.zz",
        }
        for at in range(40)
    ]
    pipeline.write({"a.jsonl": jsonl(records)})
    keys = {"duplicate_key": "md5(canonical_url(url))", "split_key": "meta ->> 'by'", "splits": {"test": 0.5}}
    pipeline.run("build", "-s", "+mixed", corpus="a.jsonl", **keys)
    found = pipeline.query("select id::int, split from mixed")
    assert sorted(at % 30 for at, _ in found) == list(range(30))
    assert len({(at % 20, split) for at, split in found}) == len({at % 20 for at, _ in found})
    assert {split for _, split in found} == {"train", "test"}


def test_what_hides_in_fields():
    def twice(value):
        return json.dumps({"tools": json.dumps(value)}, separators=(",", ":"))

    masked = {
        twice({"about": "To:\nann@mailroom.zz", "card": [4111111111111111]}): twice(
            {"about": "To:\n<EMAIL>", "card": ["<CARD>"]}
        ),
        '{"phones": ["2125550142"], "by": "ann&#64;mailroom.zz"}': '{"phones": ["<PHONE>"], "by": "<EMAIL>"}',
        "postgres://bob:ab/cd#ef12@db/x": "postgres://bob:<SECRET>@db/x",
        "https://a.example/?sessionToken=abc123def456": "https://a.example/?sessionToken=<SECRET>",
    }
    assert apply("mask_field", list(masked)) == list(masked.values())
    assert apply("mask_pii", ["https://bob:hunter2@shop.com/a"], "email") == ["https://bob:<EMAIL>/a"]


def test_harmless_ids_and_addresses_stay():
    random = Random(0)
    ids = [
        *(str(uuid.UUID(int=random.getrandbits(128))) for _ in range(3000)),
        *(str(random.randrange(10**digits)) for digits in range(7, 20) for _ in range(200)),
        *(
            "10.1000/182",
            "https://doi.org/10.1016/j.cell.2019.12.049",
            "https://cdn.example:8080/lodash@latest.min.js",
            "2401.01234",
            "978-3-16-148410-0",
            "CC-MAIN-20240517233122-20240518023122-00000.warc.gz",
        ),
        *(
            "https://a.example/2024/05/17/post?id=4111111111111111&key=colour",
            "postgres://app:${PASSWORD}@db/x",
        ),
    ]
    assert apply("mask_field", ids, "personal", False, True) == ids
    values = [json.dumps({"id": one, "n": [7, 4111111111111111], "size": 5555555555554444}) for one in ids]
    assert apply("mask_field", values) == values


@pytest.mark.parametrize("origin", ["--vars", "project.yml"])
def test_a_signed_address_is_stored_nowhere(reader, monkeypatch, origin):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as site:
        site.files = {"a.jsonl": documents("a")}
        address = site.url.replace("//", "//ann:(SECRET1)@") + "/a.jsonl?v=UTF-8''1&k=SECRET2#token=SECRET3"
        given = {"corpus": address} if origin == "--vars" else {}
        reader.write({} if given else {"project.yml": f"name: demo\nvars:\n  corpus: {address}\n"})
        said = reader.run("build", **given).output
        for command in (
            ["pin", "a"],
            ["docs", "generate"],
            ["report"],
            ["compile"],
            ["show", "docs"],
            ["ls", "--output", "json"],
        ):
            said += reader.run(*command).output
        assert "SECRET" not in said and "is stale" not in said
        assert files_holding(reader.target, "SECRET") == set()
        if given:
            reader.write(
                {"tests/some.sql": "from {{ source('raw', 'corpus') }} where text = '{{ var('corpus') }}'"}
            )
            assert "pass it again with --vars" in reader.run("test", expect=1).output
            reader.run("test", **given)


def test_junit_xml_holds_no_half_of_a_value(reader):
    values = ["margaret.hamilton@mailroom.zz", "4111 1111 1111 1111", "(212) 555-0142 ext. 12"]
    reader.write({"tests/fails.sql": "select text from {{ ref('docs') }}"})
    reader.read(
        {"a.jsonl": documents(*(f"{'x' * 43} {one} and more" for one in values))},
        "--junit-xml",
        "j.xml",
        expect=1,
    )
    written = (reader.root / "j.xml").read_text()
    assert written.count("xxx") > 3 and [one for one in ("margaret", "4111", "555-") if one in written] == []


@pytest.mark.slow
def test_secrets_that_only_a_prefix_or_a_name_gives_away(pipeline):
    letters = "qTzLmWkRbXnPvYcHdJsGfAeUoIwNtMxBrK"
    fields = {
        "aws": "AKIAQTZLMWKRBXNPVYCH",
        "hub": f"hf_{letters}",
        "password": "hunter2",
        "headers": {"Authorization": "Basic YW5uOm9wZW5zZXNhbWU="},
        "tools": json.dumps([{"apiKey": "opensesame"}]),
        "phone": 2125550142.0,
    }
    harmless = {"password": "string", "api_key": "${KEY}", "eos_token": "endoftext", "size": 2125550142.0}
    code = "# Author: Bob <bob@startup.agency>\ny = x@layer.weight\n"
    code += f"hf_hub_downloadWithSomeRetries()\n{prose(3)}"
    records = [
        {"id": "key_AKIAIOSFODNN7EXAMPLE_1", "text": f"{prose(1)} Use ghp_{letters}.", **fields},
        {"id": "01-00000123", "text": prose(2), "url": "https://a.example/?token=opensesame", **harmless},
        {"id": "3", "text": code, "source": "code", "votes": {"ann@mailroom.zz": 1, "gus@mailroom.zz": 2}},
    ]
    pipeline.write({"a.jsonl": jsonl(records)}).run("build", corpus="a.jsonl")
    text = exported_text(pipeline.target / "export")
    assert [one for one in ("AKIA", letters, "hunter2", "YW5u", "opensesame", "bob@") if one in text] == []
    first, second, third = sorted(pipeline.exported("mixed"), key=lambda row: row["record"])
    assert (first["id"], first["meta"]["phone"]) == ("key_<SECRET>_1", "<PHONE>")
    assert json.loads(first["meta"]["tools"]) == [{"apiKey": "<SECRET>"}]
    assert (second["id"], second["meta"]) == ("01-00000123", harmless)
    assert third["text"] == code.replace("bob@startup.agency", "<EMAIL>")
    assert third["meta"]["votes"] == {"<EMAIL>": 1, "<EMAIL> #2": 2}


def test_provenance_that_is_looked_up_in_unmasked_rows(reader):
    model = "{{ config(materialized='external', export='jsonl') }} "
    model += "select doc_id, {{ redact_pii('text') }} as text from {{ source('raw', 'corpus') }}"
    reader.write({"project.yml": "name: demo\nvars: {pii_action: mask}", "models/docs.sql": model})
    reader.read({"a.jsonl": jsonl([RECORDS[0], RECORDS[3]])})
    reader.run("pin", "a")
    reader.run("export", "a", "again")
    for folder in (reader.target / "export", reader.root / "again"):
        text = exported_text(folder)
        assert "shop.example" in text and [one for one in PRIVATE if one in text] == []


def test_credentials_in_addresses_of_other_forms(project):
    addresses = [
        "s3://KEY:SECRET/1+SECRET@bucket/a",
        "hf://datasets/a/b?token=SECRET",
        "s3://bucket/a-?.jsonl",
    ]
    project.write({"models/m.sql": "{{ config(export='jsonl') }} select {{ var('places') | length }} as n"})
    project.run("build", places=addresses)
    assert files_holding(project.target, "SECRET") == set()
    assert addresses[2] in (project.target / "export/m/_card.md").read_text()
