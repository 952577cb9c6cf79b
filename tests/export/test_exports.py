"""Each form of export, opened by a reader that was not written here."""

import gzip
import hashlib
import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from projects import SOURCE, jsonl

ROWS = [
    {
        "id": str(number),
        "text": "語 " * (5000 if number == 31 else number),
        "fold": "test" if number % 5 else "train",
    }
    for number in range(1, 100)
]
CALL = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
PLAIN = [
    {"role": role, "content": f"{at} é"} for at, role in enumerate(["system", *["user", "assistant"] * 2])
]
TOOLS = [{"type": "function", "function": {"name": "add"}}]
WITH_TOOLS = [
    {"role": "user", "content": "Add."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "1", "tool_call_id": "1"},
    {"role": "assistant", "content": "One."},
]


def exporting(project, records, **config):
    model = f"{{{{ config({config}) }}}} select *, meta ->> 'fold' as fold from {{{{ ref('docs') }}}}"
    project.write(SOURCE | {"data/a.jsonl": jsonl(records), "models/out.sql": model})
    return project.target / "export/out"


def ids_in(lines):
    return [json.loads(line)["id"] for line in lines.splitlines()]


def test_every_form_holds_each_split_in_files_of_bounded_size(project, tmp_path):
    forms = ["jsonl", "jsonl.gz", "jsonl.zst", "huggingface"]
    folder = exporting(project, ROWS, export=forms, split_by="fold", shard_size="4KB")
    project.run("build")
    wanted = {fold: [row["id"] for row in ROWS if row["fold"] == fold] for fold in ("train", "test")}
    readers = {
        "jsonl": lambda path: ids_in(path.read_bytes()),
        "jsonl.gz": lambda path: ids_in(gzip.decompress(path.read_bytes())),
        "jsonl.zst": lambda path: ids_in(pa.input_stream(path, "zstd").read()),
        "parquet": lambda path: pq.read_table(path)["id"].to_pylist(),
    }
    for suffix, read in readers.items():
        for fold, stem in (("train", "part"), ("test", "test")):
            assert [id for path in sorted(folder.glob(f"{stem}-*.{suffix}")) for id in read(path)] == wanted[
                fold
            ]
    assert [ids_in(path.read_bytes()) for path in folder.glob("*.jsonl") if path.stat().st_size > 4000] == [
        ["31"]
    ]
    assert len(list(folder.glob("*.jsonl"))) < 20

    files = json.loads((folder / "_manifest.json").read_text())["files"]
    assert {one["name"] for one in files} == {path.name for path in folder.glob("*-*")}
    for one in files:
        content, rows = (
            (folder / one["name"]).read_bytes(),
            readers[one["name"].partition(".")[2]](folder / one["name"]),
        )
        assert (one["bytes"], one["sha256"], one["rows"]) == (
            len(content),
            hashlib.sha256(content).hexdigest(),
            len(rows),
        )

    assert loaded_by_datasets(folder, tmp_path) == wanted


def loaded_by_datasets(folder, tmp_path):
    script = """import datasets, json, sys
print(json.dumps({name: list(split["id"]) for name, split in datasets.load_dataset(sys.argv[1]).items()}))"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    return json.loads(subprocess.check_output([sys.executable, "-c", script, folder], env=offline))


def test_datasets_loads_the_default_export(built_starter, tmp_path):
    found = loaded_by_datasets(built_starter.target / "export/mixed", tmp_path)
    assert found == {"train": built_starter.column("select id from mixed")}


def test_an_export_reads_as_a_folder_of_data(project):
    folder = exporting(project, ROWS, export="parquet")
    project.run("build")
    assert pq.read_table(folder).num_rows == len(ROWS)
    project.edit("models/sources.yml", "path: data", f"path: {folder}")
    project.run("build", "-s", "docs")
    assert project.column("select id from docs") == [row["id"] for row in ROWS]


def test_a_split_cannot_name_a_path(project):
    exporting(project, [{"text": "a", "fold": "../up"}], export="jsonl", split_by="fold")
    assert "'../up', which cannot name a split's files" in project.run("build", expect=1).output


def test_the_three_chat_forms(project):
    def written(form):
        return [json.loads(line) for line in (folder / f"part-00000.{form}.jsonl").read_text().splitlines()]

    folder = exporting(
        project,
        [{"messages": PLAIN}, {"messages": WITH_TOOLS, "tools": TOOLS}],
        export=["openai", "sharegpt"],
    )
    project.run("build")
    assert written("openai") == [{"messages": PLAIN}, {"messages": WITH_TOOLS, "tools": TOOLS}]
    assert written("sharegpt")[1]["conversations"] == [
        {"from": "human", "value": "Add."},
        {"from": "function_call", "value": '{"name": "add", "arguments": {"a": 1}}'},
        {"from": "observation", "value": "1"},
        {"from": "gpt", "value": "One."},
    ]
    assert written("sharegpt")[1]["tools"] == '[{"name": "add"}]'
    project.edit("models/out.sql", "'openai'", "'alpaca'")
    assert "has tool calls, or turns out of order" in project.run("build", expect=1).output
    assert len(written("openai")) == 2
    project.write({"data/a.jsonl": jsonl([{"messages": PLAIN}])}).run("build")
    assert written("alpaca") == [
        {"instruction": "3 é", "input": "", "output": "4 é", "system": "0 é", "history": [["1 é", "2 é"]]}
    ]


@pytest.mark.parametrize("model", ["mixed", "tokenized"])
def test_the_card_has_the_sources_the_funnel_and_the_settings(built_starter, model):
    card = (built_starter.target / "export" / model / "_card.md").read_text()
    ((scored, filtered),) = built_starter.query(
        "select count(*), (select count(*) from filtered) from scored"
    )
    assert f"| filtered | {scored} | {filtered} |" in card
    assert "| raw.corpus | " in card
    assert "| min_words | 50 |" in card


def test_the_card_shows_text_as_text_and_no_signature(project):
    folder = exporting(project, ROWS, export="jsonl")
    project.edit("models/out.sql", "select", "{% do var('note') %} select")
    project.write(
        {"project.yml": "name: demo\nvars: {note: '<b>|[x](https://me:pass@example.org/a?sig=1'}"}
    ).run("build")
    shown = r'| note | "\<b\>\|\[x\](https://\<redacted\>@example.org/a?sig=\<redacted\>" |'
    assert shown in (folder / "_card.md").read_text()
    assert "Exported" not in project.run("build", note="later").output
    assert '| note | "later" |' in (folder / "_card.md").read_text()
