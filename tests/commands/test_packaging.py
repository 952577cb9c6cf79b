"""The installed package works outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from clusters import files_under
from projects import REPOSITORY, Project


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The working tree as a repository of its own, so that edits not yet committed are tested."""
    copy = tmp_path_factory.mktemp("checkout") / "corpus-etl"
    shutil.copytree(
        REPOSITORY, copy, ignore=shutil.ignore_patterns(".git", ".venv", "target", ".*_cache", "__pycache__")
    )
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Test"],
    ):
        run("git", *arguments, cwd=copy)
    return copy


def install(package, site):
    flags = "--no-deps", "--no-build-isolation", "--no-compile", "--target", site
    run(sys.executable, "-m", "pip", "install", *flags, package)
    return files_under(site / "etl"), (site / "bin/etl").read_text()


@pytest.mark.slow
def test_init_build_and_extend(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout)
    (wheel,) = tmp_path.glob("*.whl")
    folders = {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert folders == {"etl", "corpus_etl"}
    # Both ways install the same files, so one build tests them both.
    site = tmp_path / "site"
    assert install(wheel, site) == install(f"git+{checkout.as_uri()}", tmp_path / "from_git")
    installed = {"env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import etl; print(etl.__file__)", **installed)

    run(site / "bin/etl", "init", "web", "--recipe", "web", cwd=tmp_path, **installed)
    assert "has_lorem_ipsum" in (tmp_path / "web/models/filter/filtered.sql").read_text()
    run(site / "bin/etl", "init", "x", cwd=tmp_path, **installed)
    project = Project(tmp_path / "x").write(
        {
            "udfs/links.py": (
                "from etl import udf\n\n@udf\ndef the_count(text: str) -> int:\n"
                "    return text.count('the')\n"
            ),
            "models/counts.sql": (
                "{{ config(materialized='table') }} select text, "
                "the_count(text) as n from {{ ref('deduped') }}"
            ),
            "models/counts.yml": "models: [{name: counts, columns: [{name: n, data_tests: [not_null]}]}]",
        }
    )
    run(site / "bin/etl", "build", cwd=project.root, **installed)
    rows = project.query("from counts")
    assert len(rows) > 400
    assert all(count == text.count("the") for text, count in rows)
    assert project.exported("mixed")
