"""Pages in files, crawls and records: their extractor, their `meta`, and when they are read again."""

import json
import os
import sys
from random import Random

import pytest

from clusters import on_target
from packing import response, warc_gz
from projects import documents, jsonl

PAGE = (
    "<html><head><title>Tea</title><meta name=author content=Ann><meta name=date content=2021-03-04>"
    "<meta name=robots content='index, noai'></head><body><h1>Tea</h1><p>Boil 10<sup>3</sup> ml.</p>"
)
TEXT = "# Tea\n\nBoil 10^3 ml."
SAID = {"title": "Tea", "author": "Ann", "date": "2021-03-04", "no_ai_training": True}
FILES = {"a.html": PAGE.encode(), "b.warc": response(PAGE.encode()), "c.jsonl": jsonl([{"html": PAGE}])}


def extractor(body, signature="(html: str) -> str"):
    start = "from typing import TypedDict\nfrom etl import Batch, udf\n"
    page = "class Page(TypedDict):\n    text: str\n    size: int\n    title: str | None\n"
    return {"udfs/own.py": f"{start}{page}@udf\ndef own{signature}:\n    {body}\n"}


def metas(reader):
    found = map(json.loads, reader.column("select meta from docs"))
    return [{name: value for name, value in meta.items() if name != "WARC-Type"} for meta in found]


def test_every_page_becomes_markdown_and_says_what_it_is(reader):
    own = jsonl([{"html": PAGE, "title": "Own", "date": 5}, {"html": ""}])
    reader.read(FILES | {"d.jsonl": own, "e.html": b"<script>a</script>"})
    assert reader.texts() == [*[TEXT] * 4, "", ""]
    assert metas(reader) == [*[SAID] * 3, SAID | {"title": "Own", "date": 5}, {}, {"title": ""}]


def test_an_opt_out_in_the_headers(reader):
    headers = {
        "X-Robots-Tag: noindex\r\nx-robots-tag: CCBot: NoAI\r\n": True,
        "TDM-Reservation: 1\r\n": True,
        "TDM-Reservation: 0\r\nX-Robots-Tag: noindex, noimageai\r\n": None,
    }
    kinds = ("text/html", "text/plain")
    reader.read({"a.warc": b"".join(response(b"<p>A", kind, more=one) for kind in kinds for one in headers)})
    assert [meta.get("no_ai_training") for meta in metas(reader)] == [*headers.values()] * 2


def test_the_page_is_kept_or_left_as_it_is(reader):
    reader.read(FILES)
    reader.read(keep_html=True)
    kept = SAID | {"html": PAGE}
    assert metas(reader) == [kept, kept | {"http_headers": {"content-type": "text/html"}}, kept]
    assert reader.show("select extract_page(meta ->> 'html').text as text from docs") == [{"text": TEXT}] * 3
    reader.read(extract_html=False)
    assert reader.texts() == [PAGE] * 3


def test_the_vars_of_the_pipeline_choose_the_extractor(pipeline):
    pipeline.write({"data/a.html": PAGE} | extractor("return html[:6]"))
    pipeline.run("build", "-s", "documents", corpus="data", extractor="own", keep_html=True)
    assert pipeline.query("select text, meta ->> 'html' from documents") == [("<html>", PAGE)]


@pytest.mark.parametrize(
    ("signature", "body", "more"),
    [
        ("(html: str, size: int = 6) -> str", "return html[:size]", {}),
        ("(pages: Batch[str]) -> Batch[str]", "return [page.as_py()[:6] for page in pages]", {}),
        ("(html: str) -> Page", "return Page(text=html[:6], size=0, title='A')", {"size": 0, "title": "A"}),
    ],
)
def test_an_extractor_of_ones_own_loses_no_opt_out(reader, signature, body, more):
    reader.write(extractor(body, signature)).read(FILES, extractor="own")
    assert reader.texts() == ["<html>"] * 3
    assert metas(reader) == [SAID | more] * 3


def test_trafilatura_and_its_missing_extra(reader, tmp_path):
    trafilatura = pytest.importorskip("trafilatura")
    reader.read(FILES, extractor="trafilatura")
    assert reader.texts() == [trafilatura.extract(PAGE)] * 3 and "Boil" in reader.texts()[0]
    assert metas(reader) == [SAID] * 3
    (tmp_path / "trafilatura.py").write_text("raise ModuleNotFoundError")
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    assert "corpus-etl[trafilatura]" in reader.read(
        {}, "--full-refresh", extractor="trafilatura", env=env, expect=1
    )


def test_what_is_no_extractor_is_named(reader):
    assert "did you mean `extract_page`?" in reader.read(FILES, extractor="extract_pages", expect=1)
    for signature, said in {
        "(html: str) -> int": "it gives no text",
        "(html: str, size: int) -> str": "it cannot be called with a page alone",
        "(html)": "`html` has no type annotation",
    }.items():
        output = reader.write(extractor("return 1", signature)).read(extractor="own", expect=1)
        assert f"the UDF `own` is no extractor: {said}" in output and "udfs/own.py:8" in output


def test_a_page_that_the_extractor_fails_on_is_a_rejected_row(reader):
    pages = ["<p>1", "<p>x", "<p>3"]
    files = {
        "a.warc": b"".join(response(page.encode()) for page in pages),
        "b.jsonl": jsonl({"html": page} for page in pages),
    }
    reader.write(extractor("return str(int(html[3:]))")).read(files, extractor="own")
    assert reader.texts() == ["1", "3"] * 2
    reason = "the extractor `own` raised ValueError: invalid literal for int() with base 10: 'x' (own.py:9)"
    assert reader.query("select line, reason, raw ->> 'html' from rejected") == [(2, reason, "<p>x")] * 2
    assert "raised TypeError" in reader.write(extractor("return 1")).read(extractor="own", expect=1)
    output = reader.write(extractor("raise ConnectionError('down')")).read(extractor="own", expect=1)
    assert "udfs/own.py:9: the extractor `own` raised ConnectionError: down" in output


@pytest.mark.parametrize("append_only", [False, True])
def test_a_changed_extractor_reads_only_pages_again(reader, append_only):
    def source_status(body, **settings):
        reader.write(extractor(body)).read(extractor="own", append_only=append_only, **settings)
        return reader.results()["raw.corpus"]["status"]

    reader.write({"data/a.jsonl": documents("Plain")})
    assert source_status("return 'a'") == "success"
    assert source_status("return 'b'", keep_html=True) == "reused"
    reader.write({"data/b.html": PAGE})
    assert [source_status("return 'b'") for _ in range(2)] == ["success", "reused"]
    assert "stale" not in reader.run("show", "--inline", "from docs").output
    assert source_status("return 'c'") == "success" and reader.texts() == ["Plain", "c"]
    for word in ("one", "other"):
        reader.write({"word.txt": word})
        source_status("return open('word' + '.txt').read()")
        assert reader.texts() == ["Plain", word]


def test_a_source_without_pages_loads_no_extractor(reader):
    reader.write({"data/a.jsonl": documents("Plain")})
    imports = reader.run("build", "-s", "source:raw.corpus", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "etl.sources.reader" in imports
    assert [name for name in ("numba", "turbohtml", "frostwork") if name in imports] == []


def test_workers_extract_pages(reader):
    padding = response(Random(0).randbytes(3 << 20), "image/png")
    crawl = warc_gz(response(PAGE.encode()), padding)
    reader.read({"a.warc.gz": crawl, "b.warc.gz": crawl}, "--threads", 2)
    assert reader.texts() == [TEXT] * 2
    reader.write(extractor("import os; return str(os.getpid())")).read({}, "--threads", 2, extractor="own")
    assert len(set(reader.texts())) == 2


@pytest.mark.spark
def test_executors_extract_pages(reader):
    reader.write({"profiles/spark.yml": "type: spark\n"} | extractor("return __file__"))
    reader.read(FILES, "--target", "spark", extractor="own")
    spark = on_target(reader, "spark")
    assert metas(spark) == [SAID] * 3
    (file,) = set(spark.column("select text from docs"))
    assert file.endswith("own.py") and not file.startswith(str(reader.root / "udfs"))
