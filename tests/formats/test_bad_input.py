"""Bad records are set aside, damaged files are named, and limits hold."""

import bz2
import gzip
import json
import lzma
import zlib

import pyarrow as pa
import pytest

from etl.store.checksums import sealed, unsealed
from packing import arrow, parquet, pdf, response, tar, warc_gz, zipped, zstd
from projects import documents, jsonl, prose

ROWS = [{"text": prose(seed)} for seed in range(300)]
LINES = jsonl(ROWS)
PAGES = [response(row["text"].encode()) for row in ROWS]


def cut(data):
    return data[: len(data) * 6 // 10]


def changed(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def packed_run(byte, mebibytes):
    """Members of a gzip file are cheap to repeat."""
    return zlib.compress(byte * (1 << 20), wbits=31) * mebibytes


DAMAGED = {
    "cut.jsonl.gz": cut(gzip.compress(LINES)),
    "changed.jsonl.gz": changed(gzip.compress(LINES)),
    "headless.jsonl.gz": gzip.compress(LINES)[1:],
    "empty.jsonl.gz": b"",
    "cut.jsonl.zst": cut(zstd(LINES)),
    "cut.jsonl.bz2": cut(bz2.compress(LINES)),
    "cut.jsonl.xz": cut(lzma.compress(LINES)),
    "changed later.jsonl.xz": lzma.compress(LINES) + changed(lzma.compress(documents("a"))),
    "cut.json": cut(json.dumps(ROWS).encode()),
    "unclosed.json": json.dumps(ROWS).encode()[:-1],
    "cut.parquet": cut(parquet(ROWS)),
    "pointer.parquet": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "cut.arrow": cut(arrow(ROWS)),
    "unended.arrow": arrow(ROWS)[:-8],
    "cut.warc.gz": cut(warc_gz(*PAGES)),
    "cut.warc": b"".join(PAGES)[:-100],
    "cut header.warc": PAGES[0] + PAGES[1][:40],
    "cut.tar": cut(tar({"a.jsonl": LINES})),
    "cut between entries.tar": tar({"a.txt": b"a", "b.txt": b"b"})[:1024],
    "changed.tar.gz": changed(gzip.compress(tar({"a.jsonl": LINES}))),
    "cut.zip": cut(zipped({"a.jsonl": LINES})),
    "cut.pdf": pdf("A page")[:60],
    "not.docx": zipped({"a.txt": b"a"}),
}


@pytest.mark.parametrize("name", ["cut.jsonl.zst", "cut.warc.gz", "changed.tar.gz", "cut.json"])
def test_a_damaged_file_stops_the_build_and_the_old_data_stays(reader, name):
    reader.read({"a.jsonl": documents("a")})
    output = reader.read({name: DAMAGED[name]}, expect=1)
    assert f"data/{name}" in output and "on_damaged_file: set_aside" in output
    assert reader.texts() == ["a"]


def test_damaged_files_can_be_set_aside_whole(reader):
    # Enough to be batched, so that each damaged file lies between good ones of its part.
    good = {f"{name}.txt": name.encode() for name in DAMAGED}
    archive = zipped({"a.txt": b"kept", "b.jsonl.gz": DAMAGED["cut.jsonl.gz"]})
    output = reader.read(good | DAMAGED | {"z.zip": archive}, on_damaged_file="set_aside")
    assert f"set aside {len(DAMAGED) + 1} damaged files" in output
    assert sorted(reader.texts()) == sorted([*DAMAGED, "kept"])
    rejected = dict(reader.query("select file, reason from rejected"))
    assert set(rejected) == {*DAMAGED, "z.zip/b.jsonl.gz"}
    assert all(reason.startswith("damaged file: ") for reason in rejected.values())
    assert f"{min(DAMAGED)}: cannot read the file" in reader.read(expect=1)


def test_a_bad_record_has_its_line_in_each_format(reader):
    files = {
        "a.jsonl": b'{"text": "a"}\n{"text": broken\n{"text": "b"}',
        "b.json": b'[\n{"text": "a"},\n{"text":\n broken},\n{"text": "b"}\n]',
        "c.csv": b'n,text\n1,"a"\n\n2,"open\n3,b\n',
        "d.csv": b'n,text\n1,a\n2,"two\nlines",more\n3,b\n',
        "e.parquet": parquet([{"text": "a"}, {"text": None}, {"text": "b"}]),
    }
    assert "the first fault is at a.jsonl:2: not valid JSON" in reader.read(files)
    assert reader.by_file("text, record") == {name: [("a", 1), ("b", 3)] for name in files}
    assert reader.query("select file, line, raw from rejected") == [
        ("a.jsonl", 2, '{"text": broken'),
        ("b.json", 3, '{"text":\n broken}'),
        ("c.csv", 4, '2,"open'),
        ("d.csv", 3, '2,"two\nlines",more'),
        ("e.parquet", 2, '{"text":null}'),
    ]


def test_quotes_in_a_tsv_that_has_no_quoting(reader):
    reader.read({"a.tsv": b'n\ttext\n1\t"Go," she said\n2\t"open\n3\tc\n'})
    assert reader.texts() == ['"Go," she said', '"open', "c"]

    # Quotes that would pair up across rows, after a start that tells nothing.
    late = [*["plain"] * 10_000, '"open', "between", 'six foot two"']
    early = ['"To be"', 'a 2" nail']
    files = {"a.tsv": late, "b.tsv": early}
    reader.read({name: "\n1\t".join(["n\ttext", *texts]).encode() + b"\n" for name, texts in files.items()})
    assert reader.by_file() == files


def test_the_lines_of_a_cell_that_is_cut_are_no_rows(reader):
    reader.read({"a.csv": b'text\na\n""\n"one\ntwo\nthr'})
    assert (reader.texts(), reader.column("select raw from rejected")) == (["a", ""], ['"one\ntwo\nthr'])


def test_a_source_of_one_record_files_that_mostly_fail(reader):
    files = {f"{seed}.json": jsonl([{"article": prose(seed)}]) for seed in range(3)}
    assert "The fields found are: article" in reader.read(files | {"notes.txt": b"a"}, expect=1)


def test_no_other_field_stands_in_for_an_empty_text(reader):
    rows = [{"content": None, "summary": prose(1)}] * 100 + [{"content": prose(2), "summary": "a"}]
    assert "The first: `content` is null" in reader.read({"a.jsonl": jsonl(rows)}, expect=1)


def test_a_table_with_no_header_is_refused(reader):
    table = "".join(f'{seed},"{prose(seed, sentences=1)}"\n' for seed in range(5))
    assert "no other field clearly holds it" in reader.read({"a.csv": b"1,Good\n" + table.encode()}, expect=1)


def test_late_keys_and_changing_types_are_kept(reader):
    rows = [{"text": "a", "n": 1, "deep": {"x": None}}] * 25_000
    last = {"text": "b", "n": 0.4, "deep": {"x": "now"}, "late": True}
    files = {f"{number:02}.jsonl": jsonl(rows[:1]) for number in range(40)}
    reader.read(files | {"39.jsonl": jsonl([last]), "long.jsonl": jsonl([*rows, last])})
    found = [row["meta"] | {"text": row["text"]} for row in reader.exported("docs")]
    assert found == [*rows[:39], last, *rows, last]


def test_a_string_of_a_table_that_is_not_utf8_is_repaired(reader):
    table = pa.table({"text": pa.array([b"caf\xe9", b"ok"]).view(pa.string())})
    assert "1 repaired" in reader.read({"a.parquet": parquet(table)})
    assert reader.texts() == ["caf\ufffd", "ok"]


def test_an_archive_entry_stays_within_its_archive(reader, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    names = ["../../up.txt", f"{tmp_path}/absolute.txt", "..\\back.txt"]
    entries = [
        *((name, b"x") for name in names),
        ("up.txt", b"y"),
        ("link.txt", str(tmp_path / "private.txt")),
    ]
    output = reader.read({"a.tar": tar(entries), "b.zip": zipped(dict(entries[:3]))})
    inside = ["up.txt", f"{tmp_path}/absolute.txt".lstrip("/"), "back.txt"]
    expected = {f"{archive}/{name}": ["x"] for archive in ("a.tar", "b.zip") for name in inside}
    assert reader.by_file() == expected | {"a.tar/(2)/up.txt": ["y"]}
    assert "left out 1 file of other types: a.tar/link.txt" in output
    assert [path.name for path in tmp_path.rglob("*.txt")] == ["private.txt"]


def test_records_beyond_the_limits_are_rejected(reader):
    def nested(depth):
        return b'{"text": "%d", "m": %s}\n' % (depth, b"[" * (depth - 1) + b"]" * (depth - 1))

    huge = gzip.compress(b'{"text": "') + packed_run(b"a", 129) + gzip.compress(b'"}\n' + documents("after"))
    reader.read(
        {"a.jsonl": nested(200) + nested(201) + nested(50_000), "b.jsonl.gz": huge}, max_rejected_share=1
    )
    assert reader.texts() == ["200", "after"]
    assert reader.query("select line, reason, length(raw) < 200000 from rejected") == [
        (2, "nested more deeply than the limit of 200", True),
        (3, "nested more deeply than the limit of 200", True),
        (1, "larger than the limit of 128 MiB", True),
    ]


def layers(count):
    return gzip.compress(layers(count - 1)) if count else documents("a")


@pytest.mark.parametrize(
    ("name", "make", "said"),
    [
        ("a.jsonl.gz", lambda: packed_run(b"\n", 1000), "limit of 200 times its size"),
        ("a.zip", lambda: zipped({f"{n}.jsonl.gz": packed_run(b" ", 100) for n in range(9)}), "200 times"),
        ("a.jsonl.gz", lambda: layers(7), "more layers than the limit of 6"),
    ],
    ids=["gzip", "nested", "layers"],
)
def test_a_file_that_unpacks_without_end_is_refused(reader, name, make, said):
    output = reader.read({name: make()}, expect=1)
    assert f"data/{name}: " in output and said in output


def test_the_build_checks_that_every_record_is_stored(reader, pipeline):
    reader.read({"a.jsonl": documents("a", "b")})
    log = reader.target / "store/raw.corpus/inputs.jsonl"
    log.write_bytes(sealed(unsealed(log.read_bytes()).replace(b'"records":2', b'"records":3')))
    assert "4 records were read, but 3 documents" in reader.read({"b.jsonl": documents("c")}, expect=1)
    reader.read(None, "--full-refresh")

    pipeline.edit("models/ingest/documents.sql", "('raw') }}", "('raw') }} where record > 1")
    pipeline.run("build", "-s", "ingest", expect=1)
    assert pipeline.having("fail", "test") == {"every_record_is_accounted_for"}
