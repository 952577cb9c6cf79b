"""Each format, and each way of saving it, gives the same documents."""

import bz2
import gzip
import io
import json
import lzma
import os

import docx
import pyarrow as pa
import pytest

from benchmarks.reading import overlap_scores
from packing import arrow, parquet, pdf, response, table_text, tar, warc_gz, warc_record, zipped, zstd
from projects import documents, jsonl, prose, shared_file

ROWS = [
    {"id": "007", "text": 'Zoë said "so, it; is"\nand left €5.', "seen": "2021-03-04 05:06:07"},
    {"id": "8", "text": "Two\ttabs\there", "seen": ""},
]
LINES, TABLE = jsonl(ROWS), table_text(ROWS)
PAGE = (
    "<!DOCTYPE html><html><head><title>A café</title><script>var x;</script></head><body>"
    "<nav><a href=/>Home</a></nav><main><p>The café opens at nine.</p></main><footer>Imprint</footer>"
)


def test_every_format_gives_the_same_documents(reader):
    indented = json.dumps(ROWS, indent=2, ensure_ascii=False)
    files = {
        "array.json": indented.encode(),
        "one line.JSON": json.dumps(ROWS).encode(),
        "notepad.json": indented.replace("\n", "\r\n").encode("utf-16"),
        "objects.json": "\n".join(json.dumps(row, indent=1) for row in ROWS).encode(),
        "old mac.jsonl": LINES.replace(b"\n", b"\r"),
        "no mark.jsonl": LINES.decode().encode("utf-16-le"),
        "joined.jsonl": b"".join(b"\xef\xbb\xbf" + jsonl([row]) for row in ROWS),
        "a.jsonl.bz2": bz2.compress(LINES),
        "a.jsonl.xz": lzma.compress(LINES),
        "padded.jsonl.xz": b"".join(lzma.compress(jsonl([row])) + bytes(4) for row in ROWS),
        "scrapy.jl": LINES,
        "dated.csv": ("Exported,2024-01-01,a\n" + TABLE).encode(),
        "part-00000": gzip.compress(LINES),
        "not really.jsonl.gz": LINES,
        "lines.txt": LINES,
        "table.dat": parquet(ROWS),
        "bytes.parquet": parquet([row | {"text": row["text"].encode()} for row in ROWS]),
        "table.parquet.zst": zstd(parquet(ROWS)),
        "stream.arrow": arrow(ROWS),
        "file.feather": arrow(ROWS, pa.ipc.new_file),
        "plain.csv": TABLE.encode(),
        "export": TABLE.encode(),
        "données d'été/EXCEL.CSV": table_text(ROWS, delimiter=";").encode("cp1252"),
        "upper.csv": TABLE.replace("id,text", " ID , TEXT ").encode("utf-8-sig"),
        "stated.csv": ("sep=|\r\n" + table_text(ROWS, delimiter="|")).encode(),
        "titled.csv": ("My corpus,,\r\n,,\r\n" + TABLE + ",,\r\n\r\n").encode(),
        "titled too.csv": ("Export\nMade on 3 May, 2021\n\n" + TABLE).encode(),
        "unicode.tsv": table_text(ROWS, delimiter="\t").replace("\nand", "\r\nand").encode("utf-16"),
    }
    archives = {
        "all.tar.gz": gzip.compress(tar(files)),
        "all.zip": zipped(files | {"__MACOSX/._a.jsonl": b"\0"}),
        "nested.tar": tar({"inner.zip": zipped({"a.jsonl.zst": zstd(LINES)})}),
    }
    output = reader.read(files | archives)
    found = reader.by_file("id, text, meta")
    inner = {f"{archive}/{name}" for archive in ("all.tar.gz", "all.zip") for name in files}
    assert set(found) == {*files, *inner, "nested.tar/inner.zip/a.jsonl.zst"}
    expected = [(row["id"], row["text"], f'{{"seen":"{row["seen"]}"}}') for row in ROWS]
    assert {name: rows for name, rows in found.items() if rows != expected} == {}
    assert reader.column("select count(distinct doc_id) from docs") == [2 * len(found)]
    assert "read as Windows-1252" in output and "taken for a title" in output


def test_a_folder_of_documents(reader):
    code = "def f(x):\n    return [x]\n"
    files = {
        "README.md": b"# Title\r\n\r\n[A link](x)\r\n",
        "notes/café.TXT": "Le café “noir”".encode("cp1252"),
        "notes/gustar.txt": b"a" * 256 + b"gustar ",
        "notes/wide.txt": "語".encode("utf-16"),
        "src/f.py": code.encode(),
        "src/package.json": b'{\n "name": "f",\n "description": "Wraps a value in a list"\n}',
        "page.html": PAGE.encode("cp1252"),
        "logo.png": b"\x89PNG\0",
        "blob": b"\x7fELF\0\0",
        ".git/config": b"[core]",
        "vendor/lib/g.py": b"g = 1",
    }
    assert "left out 2 files of other types: logo.png, blob" in reader.read(files, exclude=["vendor"])
    assert reader.by_file("text, kind") == {
        "README.md": [("# Title\n\n[A link](x)\n", "web")],
        "notes/café.TXT": [("Le café “noir”", "web")],
        "notes/gustar.txt": [("a" * 256 + "gustar ", "web")],
        "notes/wide.txt": [("語", "web")],
        "page.html": [("The café opens at nine.", "web")],
        "src/f.py": [(code, "code")],
    }
    assert reader.query("select id, meta from docs where file = 'page.html'") == [
        ("page.html", '{"title":"A café"}')
    ]
    assert reader.query("select file, reason from rejected") == [("src/package.json", "no `text` field")]
    reader.read(format="text", kind="code", exclude="*.py")
    assert reader.by_file()["src/package.json"] == [files["src/package.json"].decode()]


def test_odd_names_links_and_the_target_path(reader):
    reader.write({"data/a.txt": "a", os.fsdecode(b"data/caf\xe9.txt"): "b"})
    (reader.root / "data/loop").symlink_to(reader.root / "data")
    (reader.root / "data/gone.jsonl").symlink_to("nowhere")
    assert "gone.jsonl: this is a link to nothing" in reader.read(expect=1)
    for _ in range(2):
        reader.read(path=".", exclude=["models", "*.yml", "gone.*"])
        assert reader.by_file() == {"data/a.txt": ["a"], "data/caf\\xe9.txt": ["b"]}


def test_a_saved_hugging_face_dataset(reader):
    files = {"dataset_dict.json": b'{"splits": ["train"]}', "README.md": b"A card"}
    for name in ("state.json", "dataset_info.json"):
        files[f"train/{name}"] = b'{\n  "description": "What the data set holds, in words"\n}'
    for name in ("data-00000-of-00001.arrow", "cache-694e27ad8816c936.arrow"):
        files[f"train/{name}"] = arrow(ROWS)
    reader.read(files)
    assert reader.by_file("id") == {"train/data-00000-of-00001.arrow": ["007", "8"]}


def test_the_columns_of_a_partitioned_table(reader):
    table = pa.table({"text": ["a"], "score": [float("nan")], "until": pa.array([2**38], pa.timestamp("s"))})
    assert "NaN became null" in reader.read({"source=news/lang=pt%20BR/0.parquet": parquet(table)})
    (row,) = reader.exported("docs")
    assert row["meta"].pop("until").startswith("10680-07-14")
    assert (row["source"], row["meta"]) == ("news", {"lang": "pt BR", "score": None})


def test_pdf_and_docx_and_their_missing_extra(reader, tmp_path):
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Prices")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Café", "2 €"
    document.add_paragraph("That is ").add_run("all.").bold = True
    document.save(saved)
    files = {"a.pdf": pdf("Page one", "Page two"), "b.docx": saved.getvalue(), "c": saved.getvalue()}
    reader.read(files | {"scan.pdf": pdf("")})
    assert reader.texts() == [
        "Page one\n\nPage two",
        *["# Prices\n\n| Café | 2 € |\n| --- | --- |\n\nThat is all."] * 2,
    ]
    assert reader.query("select file, reason from rejected") == [
        ("scan.pdf", "it holds no text; a scan needs OCR first")
    ]

    (tmp_path / "pypdfium2.py").write_text("raise ImportError")
    output = reader.read({"d.pdf": pdf("New")}, expect=1, env={"PYTHONPATH": str(tmp_path)})
    assert "d.pdf: reading PDF and DOCX needs the extra" in output and "corpus-etl[documents]" in output


def test_a_crawl(reader):
    packed = gzip.compress(PAGE.encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    crawl = warc_gz(
        warc_record(b"software: x", "warcinfo", media="application/warc-fields"),
        warc_record(b"GET / HTTP/1.1\r\n\r\n", "request"),
        response(chunked, more="Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"),
        response(PAGE.encode(), more="Content-Encoding: gzip\r\n"),
        response("<p>Привет, мир</p>".encode("cp1251"), "text/html; charset=windows-1251"),
        response(b"\x89PNG", "image/png"),
        response(b"<p>Gone</p>", status="404 Not Found"),
        warc_record("Already text: é".encode(), "conversion", "<http://example.org/wet>", "text/plain"),
        response(b"<div>" * 100_000 + b"Deep"),
    )
    reader.read({"crawl.warc.gz": crawl})
    assert reader.texts() == [*["The café opens at nine."] * 2, "Привет, мир", "Already text: é", "Deep"]
    assert reader.query("select id, url from docs where text like 'Already%'") == [
        ("urn:uuid:16", "http://example.org/wet")
    ]
    assert reader.query("select line, reason from rejected") == [
        (6, "not a text page: image/png"),
        (7, "HTTP status 404"),
    ]


def test_the_text_field_is_found_or_named(reader):
    first, second = prose(1), prose(2)
    files = {
        "content.jsonl": jsonl([{"title": "A title that is long enough", "content": first}]),
        "nested.jsonl": jsonl([{"page": {"body": first, "n": 1}}]),
        "page.jsonl": jsonl([{"html": PAGE}]),
        "tweets.csv": table_text([{"class": 1, "tweet": text} for text in (first, second)]).encode(),
    }
    assert "1 csv file (text from `tweet`)" in reader.read(files)
    assert reader.texts() == [first, first, "The café opens at nine.", first, second]
    assert reader.by_file("meta")["nested.jsonl"] == ['{"page":{"n":1}}']

    unclear = jsonl([{"qa": {"question": first, "answer": second, "n": 12}}] * 2)
    assert "The fields found are: qa.answer, qa.n, qa.question" in reader.read(
        {"qa.jsonl": unclear}, expect=1
    )
    reader.read(path="data/qa.jsonl", text_field="qa.answer", id_field="qa.n")
    assert reader.query("select id, text, meta ->> '$.qa.question' from docs") == [("12", second, first)] * 2
    reader.read(path="data/page.jsonl", extract_html=False)
    assert reader.texts() == [PAGE]


def test_a_stated_encoding_and_delimiter(reader):
    files = {"a.jsonl": documents("日本語").decode().encode("shift_jis")}
    assert "set `encoding`" in reader.read(files)
    reader.read({"b.csv": "n:text\n1:日本, 語".encode("shift_jis")}, encoding="shift_jis", delimiter=":")
    assert reader.texts() == ["日本語", "日本, 語"]
    assert "`encoding` cannot be 'klingon'" in reader.read(encoding="klingon", expect=2)


@pytest.mark.slow
def test_several_sources_go_through_the_pipeline(pipeline):
    tables = """      - {name: novels, path: novels, kind: book, license: CC0}
      - {name: forum, path: posts.dat, format: tsv, text_field: post, id_field: key}
      - name: corpus"""
    pipeline.edit("models/ingest/sources.yml", "      - name: corpus", tables)
    pipeline.write(
        {"novels/one.txt": prose(101), "posts.dat": f"key\tpost\nk1\t{' '.join(prose(102).split())}"}
    )
    pipeline.run("build", "-s", "+decontaminated")
    own = (
        "select source, id, kind, license from decontaminated where source in ('novels', 'forum') order by 1"
    )
    assert pipeline.query(own) == [("forum", "k1", "web", "unknown"), ("novels", "one.txt", "book", "CC0")]


@pytest.mark.slow
def test_every_real_file_loads(reader):
    folders = [str(shared_file(name)) for name in ("web", "warc", "chat")]
    reader.read(path=[*folders, str(shared_file("labelled/offensive-tweets.csv"))])
    counts = {file: len(texts) for file, texts in reader.by_file().items()}
    assert counts == {
        "alpaca-en.json": 999,
        "alpaca-oasst-zh.json": 689,
        "articles-html.jsonl.gz": 181,
        "c4.jsonl": 300,
        "cc-2020-34.warc.gz": 16,
        "cc-2024-22.warc.gz": 1,
        "cc-2024-22.warc.wet.gz": 1,
        "dolma-cc.jsonl": 20,
        "dpo-sharegpt-en.jsonl.gz": 300,
        "magic-html-zh.jsonl.gz": 261,
        "offensive-tweets.csv": 24783,
        "openai-messages.json": 300,
        "random-crawl-html.jsonl.gz": 200,
        "random-crawl-zh.jsonl.gz": 1000,
        "reasoning-tools.jsonl.gz": 50,
        "redpajama-c4.jsonl": 10,
        "redpajama-cc.jsonl": 10,
        "sharegpt-tools.json": 300,
        "trafilatura-eval.jsonl.gz": 990,
        "wcxb-html-dev.jsonl.gz": 1497,
        "wcxb.jsonl.gz": 1981,
        "wget-0.warc.gz": 22,
        "wget-1.warc.gz": 15,
    }
    assert reader.query("from rejected") == []


def test_the_main_content_of_real_pages(reader):
    reader.read(path=str(shared_file("web/articles-html.jsonl.gz")))
    assert overlap_scores(reader.query("select text, meta ->> 'article' from docs"))[2] >= 0.91
