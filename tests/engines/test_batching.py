"""Small files share parts, a large one is cut up, and only what changed is read again."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from projects import documents, jsonl

SPY = """
    from etl import udf

    @udf
    def spy(text: str) -> str:
        with open("seen.txt", "a") as log:
            print(text, file=log)
        return text
"""


def notes(reader):
    lines = (reader.target / "store/raw.corpus/inputs.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def test_small_files_are_batched_and_a_new_one_is_the_only_one_processed(reader):
    def processed(files):
        reader.write({"seen.txt": ""}).read(files)
        return (reader.root / "seen.txt").read_text().split()

    model = "{{ config(materialized='external') }} select spy(text) as text from {{ ref('docs') }}"
    reader.write({"udfs/spy.py": SPY, "models/out.sql": model})
    texts = [f"{number:04}" for number in range(2100)]
    assert sorted(processed({f"{text}.txt": text.encode() for text in texts})) == texts
    assert reader.texts() == texts
    assert [len(note["files"]) for note in notes(reader)] == [1000, 1000, 100]

    assert processed({"0500 new.txt": b"new"}) == ["new"]
    assert processed({"2050.txt": b"2050"}) == []
    assert processed({"2050.txt": b"else"}) == [*texts[2000:2050], "else", *texts[2051:]]
    (reader.root / "data/0007.txt").unlink()
    assert len(processed({})) == 999
    assert sorted(reader.column("from out")) == sorted({*texts, "new", "else"} - {"0007", "2050"})


@pytest.mark.slow
def test_a_large_file_is_cut_without_changing_its_rows(reader):
    rows = [{"body": f"{number} " + "word " * 2000} for number in range(4000)]
    content = b"\xef\xbb\xbf" + jsonl(rows[:3000]) + b"\n\n{broken\n" + jsonl(rows[3000:])
    summary = "select record, doc_id, md5(text) from docs"
    assert "4,001 records in 1 jsonl file (text from `body`)" in reader.read(
        {"a.jsonl": content}, "--threads", 2
    )
    assert sorted(note["span"] for note in notes(reader)) == [0, 1, 2]
    assert reader.query("select line, raw from rejected") == [(3003, "{broken")]
    in_spans = reader.query(summary)

    # These cannot be cut by their bytes, so one process hands their records to the others.
    for saved in (content.decode("utf-8-sig").encode("utf-16"), gzip.compress(content, 0)):
        reader.read({"a.jsonl": saved}, "--threads", 2)
        assert sorted(note["span"] for note in notes(reader)) == [0, 1, 2]
        assert reader.query("select line, raw from rejected") == [(3003, "{broken")]
        assert reader.query(summary) == in_spans

    reader.read({}, "--full-refresh", on_damaged_file="set_aside")
    assert len(notes(reader)) == 1
    assert (reader.query(summary), len(in_spans)) == (in_spans, 4000)


@pytest.mark.slow
def test_a_large_parquet_file_is_cut_by_its_row_groups(reader):
    texts = [None if number == 14_000 else f"{number} " + "word " * 2000 for number in range(15_000)]
    (reader.root / "data").mkdir()
    pq.write_table(pa.table({"body": texts}), reader.root / "data/a.parquet", 1000, compression="none")
    summary = "select record, doc_id, md5(text) from docs"
    assert "15,000 records in 1 parquet file (text from `body`)" in reader.read({}, "--threads", 2)
    assert sorted(note["span"] for note in notes(reader)) == [0, 1, 2]
    assert reader.column("select line from rejected") == [14_001]
    in_spans = reader.query(summary)

    reader.read({}, "--full-refresh", on_damaged_file="set_aside")
    assert len(notes(reader)) == 1
    assert (reader.query(summary), len(in_spans)) == (in_spans, 14_999)


@pytest.mark.parametrize("other_files", [0, 3])
def test_a_compressed_file_that_was_begun_is_read_once(reader, other_files):
    """Beside other large files it is read whole, and what was read of it must go."""
    packed = gzip.compress(jsonl({"text": f"{number} " + "word " * 2000} for number in range(4000)), 0)
    reader.read({"a.jsonl.gz": packed}, "--threads", 1)
    first = notes(reader)[0]
    part = reader.target / f"store/raw.corpus/parts/{first['documents'][0][0]}.parquet"
    written, journal = part.stat().st_mtime_ns, reader.target / "store/raw.corpus/inputs.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    others = {f"b{number}.jsonl.gz": packed for number in range(other_files)}
    reader.read({"c.jsonl": documents("c"), **others})
    assert reader.column("select record from docs where file = 'a.jsonl.gz'") == list(range(1, 4001))
    assert (part.stat().st_mtime_ns == written) == (not other_files)


def test_spans_from_a_garbled_transfer_are_read_again(reader):
    sound = gzip.compress(jsonl({"text": f"{number} " + "word " * 2000} for number in range(4000)), 0)
    reader.read({"a.jsonl.gz": sound.replace(b'"17 word', b'"17 ward', 1)}, "--threads", 1, expect=1)
    garbled = notes(reader)
    parts = {path: path.read_bytes() for path in reader.target.glob("store/raw.corpus/parts/*")}
    assert [note["span"] for note in garbled] == [0, 1]

    # As if a server had sent both under one stamp.
    reader.read({"a.jsonl.gz": sound})
    key = notes(reader)[0]["key"]
    lines = [
        json.dumps({name: one for name, one in note.items() if name != "#checksum"} | {"key": key})
        for note in garbled
    ]
    (reader.target / "store/raw.corpus/inputs.jsonl").write_text("\n".join(lines) + "\n")
    for name, content in parts.items():
        name.write_bytes(content)
    reader.read({"b.jsonl": documents("b")})
    assert reader.query("select count(*), count_if(contains(text, 'ward')) from docs") == [(4001, 0)]


def test_damage_at_the_end_of_a_shared_file_stops_the_build(reader):
    packed = bytearray(gzip.compress(jsonl([{"text": "word " * 2000}]) * 4000, 0))
    packed[-6] ^= 1
    for _ in range(2):
        assert "a.jsonl.gz: cannot read the file: CRC" in reader.read({"a.jsonl.gz": bytes(packed)}, expect=1)
    reader.read({"b.jsonl": documents("b")}, on_damaged_file="set_aside")
    assert reader.texts() == ["b"]


def test_a_sample_comes_from_all_through_many_files(reader):
    reader.read(
        {f"{number:03}.jsonl": documents(str(number), "more") for number in range(200)}, "--sample", 4
    )
    assert [row["text"] for row in reader.show("from docs", "--sample", 4)] == ["0", "50", "100", "150"]
