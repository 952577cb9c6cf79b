"""`etl sample`, what results from a sample say, and JUnit XML."""

import json
from collections import Counter
from xml.etree import ElementTree

from projects import documents, jsonl

NOTE = "Duplicates are understated"
SOURCES = """
sources:
  - name: raw
    tables:
      - {name: corpus, path: "{{ var('corpus', 'data') }}", on_damaged_file: set_aside}
      - name: pages
        path: "{{ var('pages', 'pages.txt') }}"
        base_url: pages
        format: csv
        text_field: body
        id_field: number
        kind: book
"""
EVERYTHING = "from {{ source('raw', 'corpus') }} union all from {{ source('raw', 'pages') }}"


def two_sources(project, files):
    pages = {"pages.txt": "a.csv\n", "pages/a.csv": "number,body,text\n7,A page of prose,not this\n"}
    return project.write({"models/sources.yml": SOURCES, "models/docs.sql": EVERYTHING, **pages, **files})


def written(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.jsonl")}


def records(folder):
    return [json.loads(line) for content in written(folder).values() for line in content.splitlines()]


def test_shards_are_read_as_the_real_files_are_with_every_field_masked(project):
    call = {"id": "c1", "function": {"name": "send", "arguments": '{"to": "x\\nann@mailroom.zz"}'}}
    turns = [
        {"role": "user", "content": "Write to ann@mailroom.zz", "name": "ann@mailroom.zz"},
        {"role": "assistant", "content": None, "tool_calls": [call], "by": "ann@mailroom.zz"},
    ]
    private = {
        "id": "ann@mailroom.zz",
        "url": "https://example.org/?to=ann%40mailroom.zz",
        "source": "ann@mailroom.zz",
        "text": "Call (212) 555-0142",
        "seen": {"ann@mailroom.zz": ["ann@mailroom.zz"], "card": 4111111111111111},
    }
    files = {
        "data/plain.jsonl": b'{"id": 1.50, "text": "A", "url": "s://a/a%20b", "n": 1.50, "license": "MIT"}',
        "data/chat.jsonl": jsonl([{"messages": [{"role": "user", "content": "Hi"}], "tools": []}]),
        "data/tool.py": "x = 1\n",
        "data/private/ann@mailroom.zz.jsonl": jsonl([private, {"messages": turns}]),
        "data/private/b.json": '[{"text": "a", "m": {\n"to": "ann\\u0040mailroom.zz"\n}}]',
        "data/private/c.jsonl": jsonl([{"text": '["half a character: \\ud800"]'}]),
        "data/cut.json": '[{"text": "before the damage"}, {"text": ',
    }
    two_sources(project, files)
    said = project.run("sample", "ci").output
    assert '{"corpus": "ci/corpus", "pages": "ci/pages"}' in said
    assert not (project.root / "target").exists(), "nothing had to be built"
    everything = b"".join(written(project.root / "ci").values())
    assert not [one for one in (b"ann", b"555-0142", b"4111", b"damage") if one in everything]

    assert NOTE not in project.run("build").output
    real = project.query("from docs where file not like 'private/%' order by doc_id")
    ids = project.column("select doc_id from docs order by 1")
    assert NOTE in project.run("build", corpus="ci/corpus", pages="ci/pages").output
    assert project.query("from docs where file not like 'private/%' order by doc_id") == real
    assert project.column("select doc_id from docs order by 1") == ids
    kinds = project.column("select kind from docs where file not like 'private/%'")
    assert Counter(kinds) == {"web": 1, "chat": 1, "code": 1, "book": 1}
    (text,) = project.column("select text from docs where len(messages) = 2")
    assert text == 'user: Write to <EMAIL>\n\nassistant: send({"to": "x\\n<EMAIL>"})'
    assert "reads a sample already" in project.run("sample", "ci", "--force", expect=2).output


def test_a_seed_draws_the_same_documents_from_all_through_every_source(project):
    common = [{"id": f"{number:03}", "text": "words", "source": "web"} for number in range(900)]
    rare = [{"id": "rare", "text": "words", "source": "rare"}]
    two_sources(project, {"data/a.jsonl": jsonl(common), "data/b.jsonl": jsonl(rare)})
    first, again, other = (project.root / name for name in ("first", "again", "other"))
    for folder in (first, again):
        project.run("sample", folder, "-n", 40, "--shards", 3)
    assert written(first) == written(again) and len(written(first / "corpus")) == 3
    ids = sorted(record["id"] for record in records(first / "corpus"))
    assert (len(set(ids)), ids[-1]) == (40, "rare") and ids[0] < "200" and ids[-2] > "700"

    assert "--force" in project.run("sample", again, "--seed", 1, expect=2).output
    assert written(first) == written(again)
    flags = "-n", 40, "--seed", 1, "--shards", 1, "--select", "source:raw.corpus", "--force"
    project.run("sample", again, *flags)
    assert len(written(again / "corpus")) == 1 and written(again / "pages") == written(first / "pages")
    assert len({record["id"] for record in records(again / "corpus")} & set(ids)) < 10

    project.run("sample", other, "--files", 1)
    assert len({record["file"] for record in records(other / "corpus")}) == 1


def test_a_sample_replaces_no_other_file_and_does_not_join_the_corpus(reader):
    reader.write({"data/a.jsonl": documents("a"), "ci/corpus/mine.jsonl": "kept"})
    assert "did not write, like mine.jsonl" in reader.run("sample", "ci", "--force", expect=2).output
    assert written(reader.root / "ci") == {"corpus/mine.jsonl": b"kept"}
    assert "reads this folder" in reader.run("sample", "data/ci", expect=2).output
    reader.source(text_field="body")
    assert "gave no documents" in reader.run("sample", "new", expect=1).output
    assert not (reader.root / "new").exists()


def test_junit_xml_has_each_result_with_hostile_text_as_text(reader):
    checks = {
        "tests/fails.sql": "select text from {{ ref('docs') }}",
        "tests/warns.sql": "{{ config(severity='warn') }} select 1 from {{ ref('rejected') }} union select 2",
        "tests/breaks.sql": "select nothing",
        "tests/passes.sql": "select 1 where false",
        "models/later.sql": "from {{ ref('docs') }}",
    }
    reader.write({"data/a.jsonl": documents("]]></a>&\x1b\x00\uffff ann@mailroom.zz"), **checks})
    report = reader.root / "reports" / "junit.xml"
    said = reader.run("build", "--sample", 5, "--junit-xml", report, expect=1).output
    assert NOTE in said
    root = ElementTree.parse(report).getroot()
    cases = {case.get("name"): case for case in root.iter("testcase")}
    assert {name: [child.tag for child in case] for name, case in cases.items()} == {
        **{name: [] for name in ("raw.corpus", "rejected", "passes")},
        "docs": ["failure"],
        "fails": ["failure"],
        "breaks": ["error"],
        "warns": ["system-out"],
        "later": ["skipped"],
    }
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["8", "2", "1", "1"]
    assert "]]></a>&\\x1b\\x00\ufffd <EMAIL>" in cases["fails"][0].text
    assert cases["fails"].get("file") == "tests/fails.sql"
    assert NOTE in root.find("testsuite/properties/property").get("value")

    reader.run("test", "--select", "passes", "--junit-xml", report)
    assert [case.get("name") for case in ElementTree.parse(report).iter("testcase")] == ["passes"]
    reader.run("test", "--select", "unknown", "--junit-xml", report, expect=2)
    assert "unknown" in ElementTree.parse(report).find("testsuite/testcase/error").text
