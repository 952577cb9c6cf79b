"""Licences, and the table that maps an export back to the input records."""

import hashlib
import json
import shutil
import struct
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from etl.export.ancestry import only_passes_on
from etl.export.provenance_table import ProvenanceWriter
from etl.formats.arrays import integers, strings
from etl.store.records import Column, Version
from projects import Project, jsonl, tokenizer_in

LICENSES = ["MIT", None, "<b>|CC0"]
RECORDS = {
    (source, f"{source}.jsonl", number): {
        "id": f"{source}{number // 2}",
        "url": f"https://{source}.example/{number}",
        "license": LICENSES[number % 3],
        "text": f"{source} {number} é;" * (number * 7 % 11),
    }
    for source in ("a", "b")
    for number in range(1, 31)
}
SOURCES = """sources: [{name: raw, tables: [
    {name: a, path: a.jsonl}, {name: b, path: b.jsonl, license: Apache-2.0}]}]"""
# A token is a character.
TOKENS = "list_transform(range(length(text)), lambda place: unicode(text[place + 1])) as tokens"
IN_SHARDS = "export='megatron', split_by='fold', shard_size='2KB'"
MODELS = {
    "a": "{{ config(materialized='external') }} from {{ source('raw', 'a') }}",
    "b": "from {{ source('raw', 'b') }}",
    "docs": "{{ config(export='jsonl') }} from {{ ref('a') }} union all from {{ ref('b') }}",
    "in_order": f"""{{{{ config(materialized='external') }}}}
        select doc_id, {TOKENS}, if(record % 4 = 0, 'test', 'train') as fold from {{{{ ref('docs') }}}}""",
    "twice": """{{ config(materialized='external', export='megatron') }}
        select *, copy as phase from {{ ref('in_order') }}, range(2) as copies(copy)
        order by copy, md5(doc_id || copy)""",
    "concatenated": f"{{{{ config({IN_SHARDS}, sequence_length=32) }}}} from {{{{ ref('in_order') }}}}",
    "fitted": f"""{{{{ config({IN_SHARDS}, sequence_length=32, packing='best_fit') }}}}
        from {{{{ ref('twice') }}}}""",
    "stored": "{{ config(materialized='external') }} from {{ ref('docs') }}",
    "aligned": """{{ config(export=['jsonl', 'parquet'], split_by='fold', shard_size='1KB') }}
        select doc_id, text, if(record % 4 = 0, 'test', 'train') as fold from {{ ref('stored') }}""",
    "relicensed": "select * replace ('Ours' as license) from {{ ref('a') }}",
    "narrow": "{{ config(export='jsonl') }} select doc_id from {{ ref('relicensed') }} where record > 28",
    "nameless": "{{ config(export='jsonl') }} select text, url from {{ ref('a') }} where record = 3",
    "nothing": "{{ config(export='jsonl', allow_empty=true) }} select doc_id from {{ ref('a') }} where false",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("provenance"))
    project.write({"project.yml": "name: demo\n", "models/sources.yml": SOURCES})
    project.write({f"models/{name}.sql": sql for name, sql in MODELS.items()})
    for source in "ab":
        project.write({f"{source}.jsonl": jsonl(one for key, one in RECORDS.items() if key[0] == source)})
    project.said = project.run("build").output
    return project


def traced(project, model):
    return pq.read_table(project.target / "export" / model / "_provenance").to_pylist()


def license_of(key):
    return RECORDS[key]["license"] or {"a": "unknown", "b": "Apache-2.0"}[key[0]]


def checked_key(row):
    """Of the input record that the row names, with which the rest of it must agree."""
    key = source, file, record = row["source"], row["file"], row["record"]
    assert row["doc_id"] == hashlib.md5(f"raw.{source}\0{file}\0{record}".encode()).hexdigest()
    assert (row["id"], row["url"], row["license"]) == (
        RECORDS[key]["id"],
        RECORDS[key]["url"],
        license_of(key),
    )
    return key


def sequences_in(path):
    index = path.with_suffix(".idx").read_bytes()
    code, count = struct.unpack_from("<BQ", index, 17)
    ids = np.fromfile(path, {4: np.int32, 8: np.uint16}[code])
    return [one.tolist() for one in np.split(ids, np.frombuffer(index, np.int32, count, 34).cumsum()[:-1])]


@pytest.mark.parametrize(("model", "copies"), [("twice", 2), ("concatenated", 1), ("fitted", 2)])
def test_each_span_of_tokens_spells_its_record(built, model, copies):
    folder = built.target / "export" / model
    files = {path.name: sequences_in(path) for path in folder.glob("*.bin")}
    covered, tokens = Counter(), Counter()
    for row in traced(built, model):
        key, start, count = checked_key(row), row["token_start"], row["token_count"]
        sequence, places = (
            files[row["export_file"]][row["export_row"]],
            row["token_offset"] + np.arange(count),
        )
        assert sequence[start : start + count] == [ord(RECORDS[key]["text"][place]) for place in places]
        sequence[start : start + count] = [0] * count
        covered.update((key, place) for place in places)
        tokens[license_of(key)] += count
    assert not any(any(sequence) for file in files.values() for sequence in file), "only padding is left"
    assert covered == {(key, at): copies for key, one in RECORDS.items() for at in range(len(one["text"]))}
    assert model == "twice" or {"part-00001.bin", "test-00000.bin"} <= files.keys()

    documents = Counter(license_of(key) for key, one in RECORDS.items() if one["text"])
    manifest = json.loads((folder / "_manifest.json").read_text())
    assert [one["rows"] for one in manifest["left_out"]] == [(len(RECORDS) - documents.total()) * copies]
    listed = manifest["licenses"]
    assert {one["license"]: (one["documents"], one["tokens"]) for one in listed} == {
        name: (count * copies, tokens[name]) for name, count in documents.items()
    }
    assert (
        rf"| \<b\>\|CC0 | {documents['<b>|CC0'] * copies} | {tokens['<b>|CC0']:,} |"
        in (folder / "_card.md").read_text()
    )


@pytest.mark.parametrize(("model", "formats"), [("docs", 1), ("aligned", 2)])
def test_each_row_holds_its_record(built, model, formats):
    folder, rows = built.target / "export" / model, traced(built, model)
    texts = {path.name: pq.read_table(path)["text"].to_pylist() for path in folder.glob("*.parquet")}
    for path in folder.glob("*.jsonl"):
        texts[path.name] = [json.loads(line)["text"] for line in path.read_bytes().splitlines()]
    assert len(texts) > formats
    assert {(row["export_file"], row["export_row"]): RECORDS[checked_key(row)]["text"] for row in rows} == {
        (name, number): text for name, own in texts.items() for number, text in enumerate(own)
    }
    manifest = json.loads((folder / "_manifest.json").read_text())
    assert {one["name"] for one in manifest["files"]} == texts.keys()
    assert {one["export_file"] for one in manifest["provenance"]} == texts.keys()
    for one in manifest["provenance"]:
        assert one["sha256"] == hashlib.sha256((folder / one["name"]).read_bytes()).hexdigest()
    assert "| unknown | 10 |\n" in (folder / "_card.md").read_text()
    assert not list(folder.glob("*/*.parquet"))


def test_the_nearest_ancestor_decides_and_a_model_without_doc_id_speaks_for_itself(built):
    assert [(row["record"], row["license"]) for row in traced(built, "narrow")] == [
        (29, "Ours"),
        (30, "Ours"),
    ]
    (row,) = traced(built, "nameless")
    assert (row["doc_id"], row["url"], row["license"]) == (None, "https://a.example/3", "unknown")
    assert "nameless has no doc_id" in built.said
    assert traced(built, "nothing") == []


def test_a_lost_table_is_written_again_alike_and_is_no_input(built, reader, tmp_path):
    project = Project(shutil.copytree(built.root, tmp_path / "copy"))
    path = project.target / "export/docs/_provenance/part-00001-jsonl.pq"
    before = path.read_bytes()
    path.unlink()
    project.run("build", "-s", "docs", "--threads", 1)
    assert path.read_bytes() == before
    project.edit("models/docs.sql", "export='jsonl'", "export='jsonl', materialized='external'")
    assert "Exported" in project.run("build", "-s", "docs").output
    assert path.read_bytes() == before
    reader.read(path=str(path.parents[1]))
    assert len(reader.texts()) == len(RECORDS)


def test_the_bytes_do_not_depend_on_how_rows_arrive(tmp_path):
    count = 140_000
    names = strings([str(number % 1000) for number in range(count)])
    texts = dict.fromkeys(["doc_id", "id", "source", "file", "url", "license"], names)
    table = pa.table(texts | {"record": integers(np.arange(count))})
    for step in (count, 30_001):
        with ProvenanceWriter(tmp_path / str(step), "a") as writer:
            for start in range(0, count, step):
                writer.add(table.slice(start, step))
    assert (tmp_path / "30001").read_bytes() == (tmp_path / str(count)).read_bytes()
    found = pq.read_table(tmp_path / "30001")
    assert found["export_row"].to_pylist() == found["record"].to_pylist() == list(range(count))


def test_the_starters_token_files_lead_to_its_corpus(built_starter):
    folder, corpus = built_starter.target / "export/tokenized", built_starter.root / "tests/sample/corpus"
    tokenizer = tokenizer_in(folder / "tokenizer.json")
    records = {path.name: list(map(json.loads, path.read_bytes().splitlines())) for path in corpus.iterdir()}
    sequences, rows = sequences_in(folder / "part-00000.bin"), traced(built_starter, "tokenized")
    clean = 0
    for row, sequence in zip(rows, sequences, strict=True):
        record = records[row["file"]][row["record"] - 1]
        assert (row["id"], row["url"], row["license"]) == (record["id"], record.get("url"), "unknown")
        if record["planted"] == "clean":
            assert tokenizer.decode(sequence[:-1]).split() == record["text"].split()
            clean += 1
    assert clean > 100


def test_a_licence_comes_from_a_field_or_the_default(reader):
    cases = [
        ({"license": " MIT "}, "MIT"),
        ({"license": ["MIT", "GPL-2.0", "MIT"]}, "GPL-2.0 AND MIT"),
        ({"license": {"name": "GPL"}}, '{"name": "GPL"}'),
        ({"license": " "}, "CC0"),
        ({"license": []}, "CC0"),
        ({"metadata": {"license": None}}, "CC0"),
        ({"metadata": {"license": "Public Domain"}, "license": "MIT"}, "Public Domain"),
        ({"metadata": 1, "repo_licenses": ["ISC"]}, "ISC"),
    ]
    data = jsonl({"text": "a", **fields} for fields, _ in cases)
    reader.read({"a.jsonl": data}, license="CC0", license_field=["metadata.license", "repo_licenses"])
    assert reader.column("select license from docs") == [wanted for _, wanted in cases]
    assert json.loads(reader.column("select meta from docs")[6]) == cases[6][0]


def test_the_allow_list_drops_or_gates(pipeline):
    stated = "case record % 4 when 0 then 'Mit' when 1 then 'bsd-3 AND MIT' when 2 then 'BSD-2 AND GPL+' end"
    pipeline.edit("models/filter/filtered.sql", "ref('scored')", "ref('licensed')")
    model = f"select * replace (coalesce({stated}, license) as license) from {{{{ ref('scored') }}}}"
    pipeline.write({"models/filter/licensed.sql": model})
    pipeline.edit("project.yml", "require_gates: true", "require_gates: false")
    counts = dict(pipeline.query("select record % 4, count(*) from filtered group by all"))
    (refused,) = pipeline.column("select min(doc_id) from filtered where record % 4 = 2")
    allowed = {"allowed_licenses": ["MIT", "BSD-*"]}

    said = pipeline.run("run", "-s", "filtered", expect=1, on_disallowed_license="fail", **allowed).output
    lines = [line.replace("|", " ").replace("'", " ").split() for line in said.splitlines()]
    assert any(line[-4:] == ["BSD-2", "AND", "GPL+", str(counts[2])] for line in lines), said
    assert any(line[-2:] == ["unknown", str(counts[3])] for line in lines), said

    pipeline.run("run", "-s", "filtered", **allowed)
    kept = dict(pipeline.query("select license, count(*) from filtered group by all"))
    assert kept == {"Mit": counts[0], "bsd-3 AND MIT": counts[1]}
    reason = json.loads(pipeline.run("why", refused, "--output", "json").stdout)["reason"]
    assert "disallowed_license = " in reason
    assert "BSD-2 AND GPL+" in reason


@pytest.mark.parametrize(
    ("sql", "is_skipped"),
    [
        ("select * from raw.docs where length(text) > 9", True),
        ("select docs.*, upper(text) as loud from raw.docs join terms using (source)", False),
        ("select docs.*, length(text) as size from raw.docs anti join raw.docs as other using (url)", True),
        ("select * replace (md5(text) as doc_id) from raw.docs", False),
        ("select doc_id, details.license from raw.docs", False),
        ("select * from raw.docs join read_csv('terms.csv') using (source)", False),
    ],
)
def test_a_view_is_not_run_again_unless_it_may_change_the_licence(sql, is_skipped):
    def version(name, columns):
        return Version(name, "", "", "view", [Column(one, "VARCHAR") for one in columns.split()], 1)

    parents = {"raw.docs": "doc_id file license", "raw.docs__rejected": "file", "terms": "source license"}
    versions = {name: version(name, columns) for name, columns in parents.items()}
    view = replace(version("view", "doc_id file license"), sql=sql, parents=dict.fromkeys(parents, ""))
    assert only_passes_on(view, ["file", "license"], versions, []) == is_skipped
