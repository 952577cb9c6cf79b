"""What each release made still opens: its projects build, and its store is whole."""

import json
import shutil
import tarfile
from random import Random

import pyarrow as pa
import pytest

from browsing import browsing
from clusters import files_under
from damage import flip
from etl.export.older_exports import write_chats
from etl.formats.older_chats import with_chat_columns
from projects import REPOSITORY, Project, jsonl, run_etl
from releases.freeze import EDITS, crawl, page

ARCHIVES = sorted((REPOSITORY / "tests" / "releases").glob("*.tar.xz"))
assert ARCHIVES, "without any, pytest would skip these tests"
MONTHS = {f"{month}{number}" for month in ("jan", "feb") for number in range(10)} - {"jan3", "jan5"}


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def frozen(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def ids_in(project):
    return {row["id"] for row in project.exported("mixed")}


def data_in(folder):
    files = {name: data for name, data in files_under(folder).items() if "_card" not in name}
    assert files
    return files


@pytest.mark.slow
@pytest.mark.parametrize("name", ["standard", "edited", "web", "code", "multilingual", "chat"])
def test_a_project_builds_and_keeps_the_same_documents(frozen, name):
    project = Project(frozen / name)
    # A text decides its place in the shuffle, and this starter now spares the sample's example address.
    project.run("build", **({"pii_kinds": "all"} if name == "web" else {}))
    assert (
        project.column("select id from mixed") == json.loads((frozen / "exported_ids.json").read_text())[name]
    )


@pytest.mark.slow
def test_its_build_can_be_browsed_as_it_is(frozen):
    with browsing(Project(frozen / "months")) as server:
        assert set(server.ids(fate="kept")) == MONTHS
        assert not {"jan3", "jan5"} & set(server.ids()), "they are taken down"
        read = server.get("document", doc=server.doc_id("feb1"))
        assert read["text"] and "word_count" in {rule["signal"] for rule in read["rules"]}


@pytest.mark.slow
def test_a_pin_exports_the_same_files_before_and_after_a_build(frozen):
    project = Project(frozen / "months")
    assert {row["id"] for row in project.show("select id from mixed")} == MONTHS
    project.run("export", "jan", frozen / "before")
    project.run("build")
    project.run("export", "jan", frozen / "after")
    assert data_in(frozen / "before") == data_in(frozen / "after") == data_in(frozen / "pinned_export")
    assert len((frozen / "after/mixed/part-00000.jsonl").read_text().splitlines()) == 8


def test_a_chat_export_of_format_1_has_only_the_turns_and_tools(tmp_path):
    turns = [{"role": "user", "content": "é", "name": None, "meta": '{"n":1}'}]
    table = pa.table({"messages": [turns], "meta": ['{"label":false,"tools":[{"name":"f"}]}']})
    write_chats("openai", [table], tmp_path / "out")
    assert (tmp_path / "out").read_text() == (
        '{"messages": [{"role": "user", "content": "é", "n": 1}], '
        '"tools": [{"type": "function", "function": {"name": "f"}}]}\n'
    )


@pytest.mark.slow
def test_a_store_keeps_what_it_held_and_what_it_took_down(frozen):
    project = Project(frozen / "months")
    mirror = jsonl([{"id": "mirror", "text": page("jan3")}])
    project.write({"crawls/mar/part-0.jsonl": crawl("mar").encode() + mirror}).run("build")
    assert ids_in(project) == MONTHS | {f"mar{number}" for number in range(10)}
    assert sorted(project.column("select reason = 'purged' from rejected_rows")) == [False, True]
    project.run("rollback", "jan")
    assert ids_in(project) == {name for name in MONTHS if name.startswith("jan")}
    project.run("clean", "--all", "--force")
    assert [name for name in files_under(project.target) if not name.startswith((".", "receipts/"))] == []


def test_a_chat_as_format_1_held_it_gets_its_pair_weight_and_reasoning():
    said = {"from": "gpt", "value": "Yes."}
    turns = [
        {"role": "user", "content": "Hi", "meta": None},
        {"role": "assistant", "content": "Ho", "meta": '{"reasoning_content":"Hm.","weight":0}'},
        {"role": "user", "content": "Well?", "meta": None},
    ]
    meta = json.dumps({"chosen": said, "rejected": said | {"value": "No."}, "n": 1})
    row = with_chat_columns({"messages": turns, "meta": meta})
    assert [row[side][0]["content"] for side in ("chosen", "rejected")] == ["Yes.", "No."]
    assert (row["messages"][1]["weight"], row["messages"][1]["reasoning"], row["meta"]) == (
        0,
        "Hm.",
        '{"n":1}',
    )


def test_an_old_store_gains_checksums_and_survives_a_kill_on_the_way(frozen):
    project = Project(frozen / "months")
    manifest = project.target / "store/manifest.json"
    old = manifest.read_bytes()
    assert "Adding checksums" in project.run("pin", "feb").output
    # The manifest is written last, so this is what a kill leaves.
    manifest.write_bytes(old)
    manifest.with_suffix(".copy.json").unlink()
    assert "Adding checksums" in project.run("export", "jan", frozen / "out").output
    assert data_in(frozen / "out") == data_in(frozen / "pinned_export")
    for part in project.target.glob("store/mixed/parts/*"):
        flip(part, Random(0))
    assert "does not match its checksum" in project.run("export", "jan", frozen / "bad", expect=1).output


def code_of(project):
    return {name: data for name, data in files_under(project.root).items() if not name.startswith("target/")}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["standard", "edited", "web", "code", "multilingual", "chat"])
def test_an_upgraded_project_has_its_edits_and_keeps_the_same_documents(frozen, name):
    project = Project(frozen / name)
    before = code_of(project)
    planned = project.run("upgrade", "--dry-run").output
    assert "Add models/curate/curated.sql" in planned and code_of(project) == before
    project.run("upgrade")
    # The sample's addresses are examples, and a text decides its place in the shuffle.
    assert "WARN=0" in project.run("build", pii_kinds="all").output
    ids = project.column("select id from mixed")
    earlier = json.loads((frozen / "exported_ids.json").read_text())[name]
    if name == "web":  # its texts now keep their paragraph breaks, and a text's hash also picks among copies
        copies = project.show("select filtered.id, kept_id from duplicates join filtered using (doc_id)")
        kept = {row["id"]: row["kept_id"] for row in copies}
        ids, earlier = sorted(ids), sorted(kept.get(one, one) for one in earlier)
    if name == "chat":  # another system prompt no longer makes a copy
        ids, earlier = sorted(ids), sorted({*earlier, "chat-0", "other-system-prompt"})
    assert ids == earlier
    assert "Nothing to upgrade" in project.run("upgrade").output

    after = code_of(project)
    if name == "edited":
        edited = [*EDITS, "models/filter/scored.sql", "models/filter/filtered.sql"]
        assert all(after[file] == before[file] for file in edited) and project.exported("long_reads")
        assert "+    capital_share(text) as capitals," in planned and "models/filter/scored.sql.new" in after
    else:
        run_etl("init", frozen / "new", *["--recipe", name] * (name != "standard"), cwd=frozen)
        new = code_of(Project(frozen / "new"))
        for files in (after, new):
            for file in [file for file in files if not file.startswith(("models/", "seeds/", "macros/"))]:
                del files[file]
        assert after == new
    assert project.run("vars", "pii_in_meta").stdout.splitlines()[1] == "  pii_in_meta: true"


@pytest.mark.slow
def test_the_new_rules_wait_for_the_new_signals(frozen):
    project, scored = Project(frozen / "standard"), frozen / "standard/models/filter/scored.sql"
    scored.write_text("-- Ours.\n" + scored.read_text())
    assert "Keep models/filter/filtered.sql" in project.run("upgrade").output
    project.run("build", "-s", "+filtered")
    scored.with_name("scored.sql.new").replace(scored)
    assert "Replace models/filter/filtered.sql" in project.run("upgrade").output
    project.run("build", "-s", "+filtered")
    assert project.column("select count(*) from dropped where reason like '%junk_score%'")[0] > 0


@pytest.mark.slow
def test_an_upgraded_store_keeps_its_pin_its_held_documents_and_its_take_downs(frozen):
    project = Project(frozen / "months")
    project.run("upgrade")
    mirror = jsonl([{"id": "mirror", "text": page("jan3")}])
    project.write({"crawls/mar/part-0.jsonl": mirror}).run("build")
    assert ids_in(project) == MONTHS
    project.run("export", "jan", frozen / "after")
    assert data_in(frozen / "after") == data_in(frozen / "pinned_export")


def test_an_upgrade_keeps_what_was_moved_deleted_resaved_and_set_by_folder(frozen):
    project = Project(frozen / "standard")
    shutil.rmtree(project.root / "models/tokenize")
    (project.root / "tests/data/no_source_loses_nearly_everything.sql").unlink()
    project.edit("models/dedup/near_pairs.sql", "or 1", "or 0.99")
    project.edit("project.yml", "  dedup:\n", "  dedup:\n    +tags: [slow]\n")
    project.edit("project.yml", "      max_words: null\n", "      max_words: 777\n")
    project.edit("project.yml", "  shingle_words: 5 ", "  # Our texts are short.\n  shingle_words: 4 ")
    gate = "models: [{name: curated, columns: [{name: n, data_tests: [not_null]}]}]"
    project.write({"models/curated.sql": "select 1 as n", "models/curated.yml": gate})
    for path in project.root.glob("models/**/*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    said = project.run("upgrade").output
    assert said.count("which you edited") == 1 and "Keep models/dedup/near_pairs.sql" in said
    settings = (project.root / "project.yml").read_text()
    assert "# Our texts are short.\n  shingle_words: 4" in settings and "max_words: 777" in settings
    names = project.run("ls", "--output", "name").stdout.split()
    assert "mixed" in names and not {"tokenized", "vocabulary", "no_source_loses_nearly_everything"} & set(
        names
    )
    assert "signatures" in project.run("ls", "-s", "tag:slow").stdout
    assert "ref('deduped')" in (project.root / "models/decontaminate/decontaminated.sql").read_text()


def test_an_upgrade_that_would_break_the_project_changes_nothing(frozen):
    project = Project(frozen / "standard")
    project.edit("models/decontaminate/decontaminated.sql", "ref('deduped')", "ref('filtered')")
    before = code_of(project)
    said = project.run("upgrade", expect=2).output
    assert "nothing was changed" in said and "without going through `deduped`" in said
    assert code_of(project) == before


def test_an_upgrade_reaches_files_that_were_moved_and_says_when_curated_is_not_read(frozen):
    project = Project(frozen / "standard")
    (mine := project.root / "models/mine").mkdir()
    for name in ("clean/cleaned.sql", "dedup/signatures.sql"):
        (path := project.root / "models" / name).rename(mine / path.name)
    project.edit("models/decontaminate/decontaminated.sql", "select *\n", "select *  -- mine\n")
    said = project.run("upgrade").output
    assert (mine / "cleaned.sql").read_text() == (REPOSITORY / "models/clean/cleaned.sql").read_text()
    assert "Keep models/mine/signatures.sql, which you moved" in said
    assert "Yours does not read `curated`" in said
    assert "Nothing to upgrade" in project.run("upgrade").output
