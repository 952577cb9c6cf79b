"""Small files share parts, a large one is cut up, and only what changed is read again."""

import json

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

    # UTF-16 is read in one piece.
    reader.read({"a.jsonl": content.decode("utf-8-sig").encode("utf-16")})
    assert len(notes(reader)) == 1
    assert (reader.query(summary), len(in_spans)) == (in_spans, 4000)


def test_a_sample_comes_from_all_through_many_files(reader):
    reader.read(
        {f"{number:03}.jsonl": documents(str(number), "more") for number in range(200)}, "--sample", 4
    )
    assert [row["text"] for row in reader.show("from docs", "--sample", 4)] == ["0", "50", "100", "150"]
