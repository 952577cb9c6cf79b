"""No command replaces or deletes a file that etl did not write."""

import json
import shutil

import pytest

from buckets import keys, read
from clusters import files_under
from projects import SOURCE, Project, documents, jsonl, words
from takedowns import PROJECT

EXPORTED = SOURCE | {
    "data/a.jsonl": documents("a"),
    "models/mixed.sql": "{{ config(export=['jsonl', 'huggingface']) }} from {{ ref('docs') }}",
}


def theirs(folder, files):
    return {name: content for name, content in files_under(folder).items() if name in files}


@pytest.mark.parametrize("name", ["notes.txt", "part-00000.jsonl", "_manifest.json", "deep/er/README.md"])
def test_an_export_does_not_take_over_a_folder(project, name):
    project.write(EXPORTED | {"profiles/dev.yml": "export: out", f"out/mixed/{name}": "{}"})
    assert f"out/mixed/{name}: etl did not write this file" in project.run("build", expect=1).output
    assert files_under(project.root / "out") == {f"mixed/{name}": b"{}"}


def test_what_a_user_adds_to_an_export_outlasts_every_command(reader):
    texts = [" ".join(words(seed, 60)) for seed in range(3)]
    reader.write(PROJECT | {"data/a.jsonl": documents(*texts[:2])}).run("build")
    reader.run("pin", "one")
    added = {"notes.txt": b"n", "README.md": b"r", "cache/index.npy": b"i", "_provenance/mine.pq": b"p"}
    folder = reader.write({f"target/dev/export/kept/{name}": one for name, one in added.items()}).target
    folder = folder / "export/kept"
    (folder / "link").symlink_to(reader.root / "data")

    reader.write({"data/b.jsonl": documents(texts[2])}).run("build")
    assert json.loads((folder / "_manifest.json").read_text())["rows"] == 3
    reader.write({"seeds/takedowns.csv": "kind,entry\nid,1\n"})
    for command, rows in ((["rollback", "one"], 1), (["build"], 2), (["purge", "--yes"], 2)):
        reader.run(*command)
        assert json.loads((folder / "_manifest.json").read_text())["rows"] == rows
        assert theirs(folder, added) == added
    reader.run("clean", "--all", "--force")
    assert files_under(folder) == added and (folder / "link/a.jsonl").exists()


def test_an_edited_readme_is_the_users(project):
    project.write(EXPORTED).run("build")
    project.write({"target/dev/export/mixed/README.md": "Mine", "data/b.jsonl": documents("b")}).run("build")
    assert (project.target / "export/mixed/README.md").read_text() == "Mine"
    assert len(project.exported("mixed")) == 2
    project.run("clean", "--all")
    project.run("build")
    assert (project.target / "export/mixed/README.md").read_text() == "Mine"


def test_what_takes_an_exports_place_or_copies_it_is_the_users(project):
    project.write(EXPORTED).run("build")
    folder = project.target / "export/mixed"
    backup = files_under(shutil.copytree(folder, folder.with_name("backup")))
    shutil.rmtree(folder)
    project.write({"target/dev/export/mixed/part-00000.jsonl": b"mine"})
    assert "etl did not write this file" in project.run("build", expect=1).output
    project.run("clean", "--all")
    assert (files_under(folder), files_under(folder.with_name("backup"))) == (
        {"part-00000.jsonl": b"mine"},
        backup,
    )


def test_input_with_the_name_of_a_stores_record(project):
    project.write(EXPORTED | {"profiles/dev.yml": "store: data"}).run("build")
    project.write({"data/feb/inputs.jsonl": documents("b"), "data/feb/tasks.jsonl": documents("c")}).run(
        "build"
    )
    assert [row["text"] for row in project.exported("mixed")] == ["a", "b", "c"]


def test_a_lost_list_of_our_files_blocks_nothing(project):
    project.write(EXPORTED).run("build")
    project.write({"target/dev/.written": bytes(100), "data/b.jsonl": documents("b")}).run("build")
    project.run("clean", "--all")
    assert set(files_under(project.target)) == {".lock", ".written"}


def test_a_damaged_or_linked_export_is_written_again_in_place(project, tmp_path):
    (tmp_path / "disk").mkdir()
    (project.target / "export").mkdir(parents=True)
    (project.target / "export/mixed").symlink_to(tmp_path / "disk")
    project.write(EXPORTED).run("build")
    before = files_under(tmp_path / "disk")
    assert "part-00000.jsonl" in before
    (tmp_path / "disk/_manifest.json").write_text("")
    project.run("build")
    assert files_under(tmp_path / "disk") == before and (project.target / "export/mixed").is_symlink()


def test_a_target_path_that_holds_the_corpus_and_other_things(project):
    files = {
        "store/stock.jsonl": documents("stock"),
        "export/2024/sales.jsonl": documents("sales"),
        "sample/one.jsonl": documents("one"),
        "compiled/two.jsonl": documents("two"),
        "tune/.lock": b"mine",
        ".lock": b"mine",
        "a.jsonl": documents("a"),
    }
    project.write(EXPORTED | {f"data/{name}": content for name, content in files.items()})
    project.target = project.root / "data"
    for _ in range(2):
        project.run("build", "--target-path", "data")
        assert sorted(row["text"] for row in project.exported("mixed")) == [
            "a",
            "one",
            "sales",
            "stock",
            "two",
        ]
    project.run("build", "--target-path", "data", "--sample", 2)
    project.run("clean", "--all", "--target-path", "data")
    left = files_under(project.target)
    assert {name: one for name, one in left.items() if name in files or "/." not in f"/{name}"} == files


@pytest.mark.parametrize(
    "name",
    ["manifest.json", "profile.json", "warehouse.duckdb", "store/history.json", "store/docs/export.json"],
)
def test_a_file_of_one_of_our_names_stops_the_build(project, name):
    project.write(EXPORTED | {f"out/{name}": "{}"})
    assert (
        f"{name}: etl did not write this file"
        in project.run("build", "--target-path", "out", expect=2).output
    )
    project.run("clean", "--all", "--force", "--target-path", "out")
    assert (project.root / "out" / name).read_text() == "{}"


def test_a_page_of_the_users_is_no_report(project):
    project.write(EXPORTED).run("build")
    project.write({"target/dev/report.html": "Mine"})
    assert "etl did not write this file" in project.run("report", expect=2).output
    project.run("clean")
    assert (project.target / "report.html").read_text() == "Mine"


def test_on_s3(reader, s3):
    texts = [" ".join(words(seed, 60)) for seed in range(2)]
    reader.write(PROJECT | {"profiles/dev.yml": "export: s3://corpus/out", "data/a.jsonl": documents(*texts)})
    s3.put_object(Bucket="corpus", Key="out/kept/manifest.json", Body=b"{}")
    assert "etl did not write this file" in reader.run("build", expect=1).output
    assert read(s3, "out/kept/manifest.json") == b"{}"
    s3.delete_object(Bucket="corpus", Key="out/kept/manifest.json")

    reader.run("build")
    added = {"out/kept/notes.txt", "out/kept/mine/a.jsonl", "out/.sample/mine.txt"}
    for key in added:
        s3.put_object(Bucket="corpus", Key=key, Body=jsonl([{"text": "mine"}]))
    reader.write({"seeds/takedowns.csv": "kind,entry\nid,1\n"}).run("purge", "--yes")
    assert json.loads(read(s3, "out/kept/manifest.json"))["rows"] == 1
    reader.edit("models/kept.sql", "export=['jsonl.gz']", "export=none")
    reader.run("build")
    assert {key for key in keys(s3, "out/") if not key.startswith("out/docs/")} == added


def test_an_export_that_no_model_makes_is_removed(project):
    project.write(EXPORTED | {"models/other.sql": "{{ config(export='jsonl') }} from {{ ref('docs') }}"})
    project.run("build")
    project.edit("models/mixed.sql", "export=['jsonl', 'huggingface']", "tags='x'")
    assert "Removed the export" in project.run("build", "-s", "mixed").output
    assert [path.name for path in (project.target / "export").iterdir()] == ["other"]
    (project.root / "models/other.sql").unlink()
    project.run("build")
    assert list((project.target / "export").iterdir()) == []


def test_an_export_in_a_named_folder_goes_after_a_move_and_stays_for_another_target(project, tmp_path):
    other = "{{ config(export='jsonl', enabled=target.name == 'ci') }} from {{ ref('docs') }}"
    profiles = dict.fromkeys(["profiles/dev.yml", "profiles/ci.yml"], "{store: kept, export: out}")
    project.write(EXPORTED | profiles | {"models/other.sql": other}).run("build", "--target", "ci")
    moved = Project(project.root.rename(tmp_path / "moved"))
    (moved.root / "models/mixed.sql").unlink()
    moved.run("build")
    assert [path.name for path in (moved.root / "out").iterdir()] == ["other"]
