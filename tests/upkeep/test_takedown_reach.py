"""In the standard pipeline a take-down follows its text: not its place in a file, and into longer pages."""

import json
import shutil

import pytest

from projects import Project, jsonl, prose
from searching import files_holding

pytestmark = pytest.mark.slow

TEXTS = {name: prose(seed) for seed, name in enumerate(("first", "named", "third", "top"))}


def records(*names):
    return jsonl({"id": name, "text": TEXTS[name]} for name in names)


def exported(project):
    return {row["id"] for row in project.exported("mixed")}


@pytest.fixture(scope="module")
def original(built_starter, tmp_path_factory):
    made = Project(shutil.copytree(built_starter.root, tmp_path_factory.mktemp("reach") / "starter"))
    made.edit("project.yml", "corpus: tests/sample/corpus", "corpus: data")
    made.write({"data/a.jsonl": records("first", "named", "third")}).run("build")
    return made


@pytest.fixture
def built(original, tmp_path):
    return Project(shutil.copytree(original.root, tmp_path / "starter"))


@pytest.mark.parametrize("is_built_between", [True, False])
def test_a_doc_id_stays_bound_to_its_text(built, is_built_between):
    (doc_id,) = built.column("select doc_id from documents where id = 'named'")
    built.write({"seeds/takedowns.csv": f"kind,entry\nid,{doc_id}\n"})
    if is_built_between:
        built.run("build")
        assert exported(built) == {"first", "third"}
    built.write({"data/a.jsonl": records("top", "first", "named", "third")}).run("build")
    assert built.column(f"select id from documents where doc_id = '{doc_id}'") == ["first"]
    assert exported(built) == {"top", "first", "third"}
    assert "listed by doc_id" in built.run("clean", "--all", expect=2).output


def test_a_text_goes_wherever_it_stands_whole(built):
    text = TEXTS["named"]
    holders = [
        {"id": "page", "text": f"{prose(10, sentences=60)}\n\n{text}\n\n{prose(11, sentences=60)}"},
        {"id": "field", "text": prose(12), "replies_to": {"body": text}},
        {"id": "brief", "text": f"{prose(13)} {text[:60]}"},
    ]
    built.write({"data/b.jsonl": jsonl(holders)}).run("build")
    assert exported(built) >= {"page", "field", "brief"}
    built.write({"seeds/takedowns.csv": "kind,entry\nid,named\n"}).run("purge", "--yes")
    assert exported(built) == {"first", "third", "brief"}
    assert files_holding(built.target, json.dumps(text)[-200:-1].rpartition("\\n")[2]) == set()

    later = {"id": "later", "text": f"{text.upper()} {prose(14, sentences=90)}"}
    built.write({"data/c.jsonl": jsonl([later])}).run("build")
    assert exported(built) == {"first", "third", "brief"}
    assert built.column(
        "select count(*) from taken_down join documents using (doc_id) where id = 'later'"
    ) == [1]


def test_tokens_without_a_doc_id_do_not_outlast_a_purge(built):
    model = "{{ config(materialized='external', export='jsonl') }} select tokens from {{ ref('tokenized') }}"
    gate = "models: [{name: bare, columns: [{name: tokens, data_tests: [not_null]}]}]"
    built.write({"models/bare.sql": model, "models/bare.yml": gate}).run("build")
    built.run("pin", "a")
    built.write({"seeds/takedowns.csv": "kind,entry\nid,named\n"}).run("build")
    for command in (["export", "a", "again"], ["rollback", "a"], ["purge", "--yes"]):
        assert "bare in the build `pin a` may hold the tokens" in built.run(*command, expect=1).output
    built.run("unpin", "a")
    built.run("purge", "--yes")
    assert len(built.exported("bare")) == 2 and not (built.root / "again").exists()
