"""Every record is a document or a rejected row."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from projects import documents, jsonl


def test_values_reach_the_export_unchanged(reader):
    extras = {"seen": "2021-03-04 05:06:07", "big": 12345678901234567890123, "deep": {"a": [None, 0.4, "é"]}}
    rows = [
        {"id": "007", "text": "a", **extras},
        {"id": 12345678901234567890, "text": "b", "source": "news", "url": 5},
        {"text": ""},
    ]
    reader.write({"data/a.jsonl": jsonl(rows)}).run("build")
    found = [(row["id"], row["source"], row["meta"], row["record"]) for row in reader.exported("docs")]
    assert found == [
        ("007", "corpus", extras, 1),
        ("12345678901234567890", "news", {"url": 5}, 2),
        (None, "corpus", {}, 3),
    ]


def test_every_form_of_a_file_gives_the_same_documents(reader):
    rows = [{"id": "1", "text": "é\u2028語", "n": 1}, {"id": "2", "text": "b\nc", "n": 2}]
    plain = jsonl(rows)
    first, second = plain.split(b"\n", 1)
    forms = {
        "plain.jsonl": plain,
        "windows.JSONL": b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n\r\n"),
        "wide.jsonl": plain.decode().encode("utf-16"),
        "in here/no end.json": plain.rstrip(),
        "two members.jsonl.gz": gzip.compress(first + b"\n") + gzip.compress(second),
        "packed.jsonl.zst": pa.compress(plain, "zstd", asbytes=True),
    }
    reader.write({f"data/{name}": content for name, content in forms.items()} | {"data/README.md": "Notes"})
    pq.write_table(pa.Table.from_pylist(rows), reader.root / "data/table.parquet")
    assert "left out 1 file of other types: README.md" in reader.run("build").output
    found = reader.query(
        "select id, text, meta, record, count(*), count(distinct doc_id) from docs group by all order by id"
    )
    assert found == [("1", "é\u2028語", '{"n":1}', 1, 7, 7), ("2", "b\nc", '{"n":2}', 2, 7, 7)]


def test_lines_are_whole_across_blocks(reader):
    texts = [str(number) * size for number, size in enumerate([10, 20 << 20, 10, 15 << 20, 10])]
    reader.write({"data/a.jsonl": documents(*texts) + b"\n{broken\n"}).run("build")
    assert reader.query("select record, length(text) from docs") == [
        (at, len(text)) for at, text in enumerate(texts, 1)
    ]
    assert reader.query("select line, raw from rejected") == [(7, "{broken")]


def test_bad_characters_are_repaired_and_counted(reader):
    lines = [
        rb'{"text": "ok \ud83c tail"}',
        b'{"text": "caf\xe9"}',
        rb'{"text": "a\u0000 \\ud83c"}',
        b'{"text": "x", "m": "\xff", "n": 0.5}',
        b'{"text": "a\tb", "n": NaN, "f": 0.10}',
    ]
    assert "4 repaired" in reader.write({"data/a.jsonl": b"\n".join(lines)}).run("build").output
    assert reader.column("select text from docs") == [
        "ok \ufffd tail",
        "caf\ufffd",
        "a\0 \\ud83c",
        "x",
        "a\tb",
    ]
    assert [json.loads(meta) for meta in reader.column("select meta from docs")[3:]] == [
        {"m": "\ufffd", "n": 0.5},
        {"n": None, "f": 0.1},
    ]


def test_rejected_rows_have_reasons_and_too_many_fail_the_gate(reader):
    bad = b'{"text": null}\n{"text": 5}\n{"body": "x"}\n[1]\n{"text": "cut\n' + b"[" * 100_000 + b"\n"
    reader.write({"data/a.jsonl": documents(*"x" * 600) + bad}).run("build")
    reasons = reader.column("select reason from rejected order by line")
    assert reasons[:4] == ["`text` is null", "`text` is not a string", "no `text` field", "not a JSON object"]
    assert len(reasons) == 6
    output = reader.write({"data/a.jsonl": documents(*"x" * 100) + bad}).run("build", expect=1).output
    assert "a.jsonl:101: 6 of 106 records were rejected" in output
    assert reader.column("select count(*) from docs") == [600]


PACKED = gzip.compress(documents(*map(str, range(5000))))


@pytest.mark.parametrize(
    ("files", "corpus", "said"),
    [
        ({"data/a.jsonl.gz": PACKED[: len(PACKED) * 6 // 10]}, "data", "a.jsonl.gz: cannot read the file"),
        ({"data/a.jsonl.gz": PACKED[:-6] + b"x" + PACKED[-5:]}, "data", "a.jsonl.gz: cannot read the file"),
        ({"data/a.parquet": b"PAR1 and then nothing"}, "data", "a.parquet: cannot read the file"),
        ({"data/a.jsonl": jsonl([{"ask": "x", "say": "y"}])}, "data", "The fields found are: ask, say"),
        ({"data/a.jsonl": b""}, "data", "raw.corpus has no rows"),
        ({"data/README.md": "Notes"}, "data", "data: no data file is there"),
        ({}, "nowhere/*.jsonl", "nowhere/*.jsonl: no such file"),
    ],
    ids=["cut", "checksum", "parquet", "no text", "empty", "readme", "glob"],
)
def test_unusable_input_is_named(reader, files, corpus, said):
    assert said in reader.write(files).run("build", expect=1, corpus=corpus).output


def test_lists_and_globs_keep_files_of_one_name_apart(reader):
    reader.write({f"{folder}/a.jsonl": documents(folder) for folder in ("x", "y", "z/deep")})
    reader.run("build", corpus=["x/a.jsonl", "y", "z/**/*.jsonl", "x"])
    assert reader.query("select file, text from docs") == [
        ("deep/a.jsonl", "z/deep"),
        ("x/a.jsonl", "x"),
        ("y/a.jsonl", "y"),
    ]


@pytest.mark.parametrize(("name", "codec"), [("none", "UNCOMPRESSED"), ("lz4", "LZ4"), (None, "ZSTD")])
def test_a_source_chooses_the_compression_of_its_parts(reader, name, codec):
    reader.source(**{"compression": name} if name else {})
    reader.write({"data/a.jsonl": documents("a", "b")}).run("build")
    (part,) = reader.target.glob("store/raw.corpus/parts/*.parquet")
    assert pq.read_metadata(part).row_group(0).column(0).compression == codec
    assert [row["text"] for row in reader.exported("docs")] == ["a", "b"]
