"""What each release made still opens: its projects build, and its store is whole."""

import json
import tarfile
from random import Random

import pytest

from clusters import files_under
from damage import flip
from projects import REPOSITORY, Project, jsonl
from releases.freeze import crawl, page

ARCHIVES = sorted((REPOSITORY / "tests" / "releases").glob("*.tar.xz"))
MONTHS = {f"{month}{number}" for month in ("jan", "feb") for number in range(10)} - {"jan3", "jan5"}


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def frozen(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def ids_in(project):
    return {row["id"] for row in project.exported("mixed")}


def data_in(folder):
    return {name: data for name, data in files_under(folder).items() if "_card" not in name}


@pytest.mark.parametrize("name", ["standard", "edited", "web", "code", "multilingual", "chat"])
def test_a_project_builds_and_keeps_the_same_documents(frozen, name):
    project = Project(frozen / name)
    project.run("build")
    assert (
        project.column("select id from mixed") == json.loads((frozen / "exported_ids.json").read_text())[name]
    )


def test_a_pin_exports_the_same_files_before_and_after_a_build(frozen):
    project = Project(frozen / "months")
    assert {row["id"] for row in project.show("select id from mixed")} == MONTHS
    project.run("export", "jan", frozen / "before")
    project.run("build")
    project.run("export", "jan", frozen / "after")
    assert data_in(frozen / "before") == data_in(frozen / "after") == data_in(frozen / "pinned_export")
    assert len((frozen / "after/mixed/part-00000.jsonl").read_text().splitlines()) == 8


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
