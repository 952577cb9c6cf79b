"""No record vanishes or is misread: wrappers, pandas' files, hub data sets, and what lies beside them."""

import datetime
import gzip
import io
import json
import os
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from etl.formats.fields import decode_fields
from etl.formats.json_repair import repeated_keys
from etl.formats.streams import zstd
from packing import parquet, zipped
from projects import documents, jsonl, prose
from servers import serving

ROWS = [{"id": f"r{seed}", "text": prose(seed, sentences=2), "stars": seed} for seed in range(40)]
FRAME = pd.DataFrame(ROWS)
WRAPPED = {
    "data.json": json.dumps({"data": ROWS}),
    "indented.json": json.dumps(
        {"version": "1.0", "count": 40, "rows": ROWS, "links": [{"rel": "next"}]}, indent=2
    ),
    "nested.json": json.dumps({"response": {"docs": ROWS}, "took": float("nan")}),
    "one_line.jsonl": json.dumps({"data": ROWS}) + "\n",
    "by_id.json": json.dumps({row["id"]: {"text": row["text"], "stars": row["stars"]} for row in ROWS}),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{f"{form}.json": FRAME.to_json(orient=form) for form in ("columns", "index", "split", "records")},
    "table.json": FRAME.to_json(orient="table", index=False),
    "by_index.json": FRAME.set_index("id").to_json(),
}


def closing_line(said):
    return dict(re.findall(r"(\w+)=(\d+)", said.splitlines()[-1]))


def as_table(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def test_wrappers_and_pandas_forms_give_the_same_documents(reader):
    said = reader.read({name: text.encode() for name, text in WRAPPED.items()} | {"plain.jsonl": jsonl(ROWS)})
    found = reader.by_file("record, id, text, meta")
    assert (
        found == dict.fromkeys([*WRAPPED, "plain.jsonl"], found["plain.jsonl"])
        and len(found["plain.jsonl"]) == 40
    )
    assert closing_line(said)["WARN"] == "0"


def test_a_large_wrapper_on_one_line(reader):
    reader.read(
        {"a.json": json.dumps({"license": "MIT", "data": [{"text": "word " * 2000}] * 3500}).encode()}
    )
    assert reader.query("select count(*), min(license) from docs") == [(3500, "MIT")]


def test_one_record_with_a_list_in_it_stays_one_document(reader):
    turns = [{"role": "user", "content": prose(1)}, {"role": "assistant", "content": prose(2)}]
    records = {
        "speech.json": {"text": prose(3), "segments": ROWS},
        "post.json": {"body": prose(4), "comments": [{"who": "a"}]},
        "chat.json": {"messages": turns},
        "page.json": {"page": {"body": prose(5)}, "info": {"body": 1}},
    }
    reader.read({name: json.dumps(record).encode() for name, record in records.items()})
    assert {name: len(texts) for name, texts in reader.by_file().items()} == dict.fromkeys(records, 1)


def test_of_several_lists_one_must_be_chosen(reader):
    files = {"a.json": json.dumps({"train": ROWS, "test": ROWS[:2]}).encode()}
    assert "several lists of records (train, test); set `text_field` like train.text" in reader.read(
        files, expect=1
    )
    reader.read(text_field="train.text")
    assert reader.texts() == [row["text"] for row in ROWS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.json", json.dumps({"numbers": list(range(5000))}).encode()),
        ("b.txt", b"a\0" * 9000 + b"\0" * 99),
        ("b.jsonl.lz4", bytes(99)),
    ],
    ids=["json", "text", "lz4"],
)
def test_a_sizeable_file_that_gives_no_document_fails(reader, name, content):
    assert (
        name in reader.read({"a.jsonl": documents("a"), name: content}, expect=1).rpartition(" in source ")[2]
    )
    totals = closing_line(reader.read(on_damaged_file="set_aside"))
    assert (totals["WARN"], totals["REJECTED"], reader.texts()) == ("1", "1", ["a"])


def test_the_closing_line_counts_what_was_lost_in_every_build(reader):
    files = {"a.jsonl": documents("a", "b") + b"{broken\n"}
    for said in (reader.read(files), reader.read()):
        assert (closing_line(said)["WARN"], closing_line(said)["REJECTED"]) == ("1", "1")
        assert "raw.corpus rejected 1 record, in a.jsonl" in said
    said = reader.read({"a.jsonl": documents("a"), "more.xlsx": b"PK"})
    assert "did not read more.xlsx" in said and closing_line(said)["WARN"] == "1" and "REJECTED" not in said


def test_pandas_tsv_keeps_each_cell_whole(reader):
    texts = ["def f():\n\treturn 1", "a\tb\nc d\te", 'say "hi"\n\tthere', "\n\tx\n\ty", "plain"]
    frames = {
        "first.tsv": pd.DataFrame({"id": range(5), "text": texts}),
        "last.tsv": pd.DataFrame({"text": texts, "id": range(5)}),
        "alone.tsv": pd.DataFrame({"id": ["a"], "text": texts[:1]}),
    }
    files = {name: frame.to_csv(sep="\t", index=False).encode() for name, frame in frames.items()}
    reader.read(files | {"indexed.tsv": pd.DataFrame({"text": texts}).to_csv(sep="\t").encode()})
    assert reader.by_file() == {
        "alone.tsv": texts[:1],
        "first.tsv": texts,
        "indexed.tsv": texts,
        "last.tsv": texts,
    }


def test_text_that_parquet_holds_as_bytes(reader):
    files = {
        "dictionary.parquet": as_table(text=pa.array(["café".encode()]).dictionary_encode()),
        "latin.parquet": as_table(text=["café".encode("latin-1")]),
        "nested.parquet": as_table(page=[{"body": "café".encode()}], tags=[[b"a", b"\xff\0"]]),
    }
    assert "read as Windows-1252" in reader.read(files)
    assert reader.by_file() == {name: ["café"] for name in files}
    assert reader.column("select meta from docs")[-1] == '{"tags":["a","/wA="]}'
    said = reader.read({"packed.parquet": as_table(text=[gzip.compress(b"a")] * 3)}, expect=1)
    assert "`text` holds bytes that are not text" in said


def test_dates_beyond_the_year_9999_at_any_depth(reader):
    far = pa.array([3_000_000], pa.int32()).cast(pa.date32())
    nested = pa.StructArray.from_arrays([far, pa.array([datetime.date(2020, 1, 2)])], ["until", "since"])
    reader.read(
        {"a.parquet": as_table(text=["a"], valid=nested, all=pa.ListArray.from_arrays([0, 1], nested))}
    )
    valid = {"until": "10183-09-21", "since": "2020-01-02"}
    assert json.loads(reader.column("select meta from docs")[0]) == {"valid": valid, "all": [valid]}


def test_scripts_and_logs_beside_data_are_no_documents(reader):
    beside = dict.fromkeys(
        ["download.sh", "wget-log", "wget-log.1", "nohup.out", "prepare.py"], b"some words\n"
    )
    said = reader.read(
        beside | {"a.jsonl": documents("a"), "b.zip": zipped(beside | {"b.jsonl": documents("b")})}
    )
    assert reader.texts() == ["a", "b"] and "left out 10 files of other types: download.sh" in said
    reader.write({f"code/{name}": content for name, content in beside.items()}).read(path="code")
    assert len(reader.texts()) == 5


def test_a_key_that_is_given_twice(reader):
    long = prose(1)
    lines = [
        '{"text": "real", "text": ""}',
        json.dumps({"text": "short"})[:-1] + f', "text" : {json.dumps(long)}}}',
        '{"text": "same", "text": "same"}',
        json.dumps({"license": "GPL", "text": long})[:-1] + ', "license": "MIT"}',
        json.dumps({"id": "5", "text": '{"text": 1}', "inner": {"text": "b"}}),
    ]
    said = reader.read({"a.jsonl": documents("a") + "\n".join(lines).encode()}, max_rejected_share=1)
    assert reader.texts() == ["a", "same", long, '{"text": 1}']
    assert reader.query("select line, reason from rejected") == [
        (line, "`text` is given twice, with different values") for line in (2, 3)
    ]
    assert "1 repair, first at a.jsonl:5: a key was given twice" in said


@pytest.mark.parametrize("page", ["<p>a" * 2000, '{"a": 1}' * 2000, {"a": "b" * 5000, "c": {"a": 1}}])
def test_a_long_value_hides_no_repeated_key(page):
    long = json.dumps(page)
    cases = {
        f'{{"id": 1, "html": {long}}}': [],
        f'{{"id": 1, "html": {long}, "id": 2}}': ["id"],
        f'{{"html": {long}, "html": {long}}}': [],
        f'{{"html": {long}, "html": "b"}}': ["html"],
        f'{{"html": {json.dumps([page, 1])}, "html": {long}}}': ["html"],
        f'{{"html": {json.dumps(str(page) + "b")}, "html": {long}}}': ["html"],
    }
    for record, repeated in cases.items():
        assert repeated_keys(record.encode(), decode_fields(record.encode())) == repeated


def test_padding_and_long_windows(reader):
    long = {
        zstd.CompressionParameter.window_log: 31,
        zstd.CompressionParameter.enable_long_distance_matching: 1,
    }
    packer = zstd.ZstdCompressor(options=long)
    files = {
        "a.jsonl.gz": gzip.compress(documents("a")) + bytes(512) + gzip.compress(documents("b")) + bytes(9),
        "b.jsonl.zst": packer.compress(documents("a", "b")) + packer.flush() + bytes(512),
    }
    reader.read(files)
    assert reader.by_file() == {name: ["a", "b"] for name in files}


def test_an_arc_crawl_is_refused_by_name(reader):
    crawl = b"filedesc://x.arc 0.0.0.0 20090101000000 text/plain 65\n1 0 Test\n"
    assert "crawl.arc.gz: this is an ARC crawl" in reader.read(
        {"crawl.arc.gz": gzip.compress(crawl)}, expect=1
    )


CARD = """---
configs:
- config_name: en
  default: true
  data_files:
  - {split: train, path: "en/train-*"}
  - {split: test, path: [en/test-*]}
- config_name: no
  data_dir: no
---
A card."""
DATA_SET = {
    "README.md": CARD.encode(),
    "set.py": b"import datasets\n",
    **{
        f"{subset}/{split}-00000.parquet": parquet([{"text": f"{subset} {split}"}])
        for subset in ("en", "no")
        for split in ("train", "test")
    },
}


def test_a_data_set_gives_what_datasets_would_load(reader, monkeypatch, tmp_path):
    assert "left out 3 files of other splits and subsets" in reader.read(DATA_SET)
    assert reader.texts() == ["en train"]
    reader.read(subset="no", split=["train", "test"])
    assert reader.texts() == ["no test", "no train"]
    reader.read(subset="*")
    assert reader.texts() == ["en train", "no train"]
    assert "did you mean `test`?" in reader.read(split="tset", expect=1)
    several = {"README.md": CARD.replace("  default: true\n", "").encode()}
    assert "none is its default" in reader.read(several, expect=1)

    with serving() as site:
        for name, value in {
            "HF_ENDPOINT": site.url,
            "HF_HOME": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        site.files = DATA_SET
        reader.read(path="hf://datasets/owner/set")
    assert reader.texts() == ["en train"]


def test_a_benchmark_is_kept_out_with_every_split(project):
    sources = "sources: [{name: held_out, tables: [{name: benchmarks, path: data}]}]"
    files = {"models/sources.yml": sources, "models/items.sql": "from {{ source('held_out', 'benchmarks') }}"}
    project.write(files | {f"data/{name}": content for name, content in DATA_SET.items()}).run("build")
    assert len(project.query("from items")) == 4


def test_an_edit_within_a_held_file_is_noticed(reader):
    content = documents(*(prose(seed) for seed in range(300)))
    reader.read({"a.jsonl": content}, append_only=True)
    os.utime(reader.root / "data/a.jsonl", (1, 1))
    reader.read(append_only=True)
    middle = content.index(b" the ", len(content) // 2)
    edited = content[:middle] + b" THE " + content[middle + 5 :]
    assert "holds another file called a.jsonl" in reader.read({"a.jsonl": edited}, append_only=True, expect=1)


def test_what_stands_beside_a_wrappers_list_is_not_lost(reader):
    items = [{"text": f"item {at}"} for at in range(50)]
    files = {
        "label.json": {"content": "articles", "items": items},
        "licensed.json": {
            "metadata": {"license": "GPL-3.0"},
            "description": prose(1, sentences=1),
            "data": items,
        },
        "question.json": {"question": prose(2, sentences=1), "answers": items},
    }
    said = reader.read({name: json.dumps(one).encode() for name, one in files.items()}, license="MIT")
    assert reader.query("select file, license, count(*) from docs group by all order by all") == [
        ("label.json", "MIT", 50),
        ("licensed.json", "GPL-3.0", 50),
        ("question.json", "MIT", 50),
    ]
    assert reader.column("select file from rejected") == ["question.json"] and "REJECTED=1" in said


def test_logs_may_be_the_corpus_and_notes_bring_no_scripts_in(reader):
    logs = {f"chat/{day}.log": b"some words" for day in range(8)}
    others = dict.fromkeys(["notes.txt", "TODO.md", "download.sh", "nohup.out", "scrape.js"], b"some words")
    reader.read(others | {"a.jsonl": documents("a"), "generations.out": documents("b")})
    assert set(reader.by_file()) == {"a.jsonl", "generations.out", "notes.txt", "TODO.md"}
    reader.write({f"logs/{name}": one for name, one in (logs | {"a.jsonl": documents("a")}).items()})
    reader.read(path="logs")
    assert len(reader.texts()) == 9


def test_data_sets_within_a_folder_and_files_of_no_split(reader):
    card = b"---\ntask_categories: [text-generation]\n---\n"
    names = ["one/train", "one/test", "one/extra", "two/news", "two/training_manuals", "test"]
    files = {f"{name}.jsonl": documents(name) for name in names}
    said = reader.read(files | {"one/README.md": card, "two/README.md": card})
    assert reader.texts() == ["one/train", "test", "two/news", "two/training_manuals"]
    assert "did not read one/extra.jsonl, of no split" in said and closing_line(said)["WARN"] == "1"
