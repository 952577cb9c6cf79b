"""Packages from a folder and from git, ejecting, and upgrading what was ejected."""

import json
import subprocess

import pytest

from projects import Project

SHARED = {
    "package.yml": """
        name: ours
        vars:
          greeting: hello  # what each line opens with
        models: {greet: {+materialized: table}}
    """,
    "models/greet/greeted.sql": "select {{ greet('name') }} as line from {{ ref('names') }}",
    "models/greet/greeted.yml": "models: [{name: greeted, columns: [{name: line, data_tests: [unique]}]}]",
    "macros/greeting.sql": "{% macro greet(x) %}'{{ var('greeting') }} ' || loud({{ x }}){% endmacro %}",
    "seeds/names.csv": "name\nann\nbo\n",
    "udfs/ending.txt": "!",
    "udfs/voice.py": """
        from pathlib import Path

        from etl import udf


        @udf
        def loud(text: str) -> str:
            return text.upper() + Path(__file__).with_name("ending.txt").read_text()
    """,
}


@pytest.fixture
def shared(tmp_path):
    return Project(tmp_path / "shared").write(SHARED)


def using(project, *packages, **settings):
    text = json.dumps({"name": "demo", "packages": packages, **settings})
    return project.write({"project.yml": text, "models/lines.sql": "from {{ ref('greeted') }}"})


def lines_of(project, *flags, **options):
    project.run("build", *flags, **options)
    return project.column("from lines order by 1")


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Change"]):
        git(folder, *arguments)


def test_a_folder_brings_models_seeds_macros_udfs_vars_and_gates(project, shared):
    assert lines_of(using(project, "../shared")) == ["hello ANN!", "hello BO!"]
    assert project.results()["greeted"]["unique_id"] == "model.demo.greeted"
    assert lines_of(project, greeting="hi") == ["hi ANN!", "hi BO!"]
    shared.write({"udfs/ending.txt": "?"})
    assert lines_of(project) == ["hello ANN?", "hello BO?"]
    assert (
        "what each line opens with" in project.run("vars").stdout
        and "loud" in project.run("ops", "loud").stdout
    )
    for selector in ("greet", "path:models/greet", "package:ours,resource_type:model", "demo.greet.greeted"):
        listed = project.run("ls", "-s", selector, "--resource-type", "model", "--output", "path").stdout
        assert listed == f"{shared.root / 'models/greet/greeted.sql'}\n"

    project.write({"seeds/names.csv": "name\ncy\ncy\n"}).run("build", expect=1)
    assert project.having("fail", "test") == {"unique_greeted_line"}
    looser = "models: [{name: greeted, columns: [{name: line, data_tests: [{unique: {severity: warn}}]}]}]"
    louder = "{% macro greet(x) %}'oh, ' || {{ ours.greet(x) }}{% endmacro %}"
    assert lines_of(project.write({"models/a.yml": looser, "macros/a.sql": louder})) == ["oh, hello CY?"] * 2


@pytest.mark.spark
def test_a_packages_udf_runs_on_spark(project, shared):
    using(project, {"local": "../shared"}, models={"greet": {"+engine": "spark"}})
    assert lines_of(project) == ["hello ANN!", "hello BO!"]


def test_errors_and_the_site_show_where_a_packages_sql_is(project, shared):
    path = shared.root / "models/greet/greeted.sql"
    using(project, "../shared").run("docs", "generate")
    assert str(path) in (project.target / "docs.html").read_text().replace("\\/", "/")
    shared.edit("models/greet/greeted.sql", "('name')", "('nmae')")
    assert f"{path}:1: " in project.run("build", expect=1).output
    shared.edit("models/greet/greeted.sql", "ref('names')", "ref('nmaes')")
    assert f"{path}:1: ref('nmaes') names no model" in project.run("ls", expect=2).output


@pytest.mark.parametrize(
    ("packages", "message"),
    [
        (["standrad"], "did you mean `standard`?"),
        (["../nothing"], "there is no package at `../nothing`"),
        (["../shared", {"local": "../shared"}], "two packages are called `ours`"),
        ([{"git": "../nothing"}], "git cannot fetch the package ../nothing"),
        ([{"git": "../shared", "revision": "v9"}], "has no revision `v9`"),
        ([{"git": "../shared", "revision": 1.10}], "put it in quotes"),
        ([{"package": "dbt-labs/dbt_utils"}], "`package`"),
    ],
)
def test_a_wrong_package_is_named(project, shared, tmp_path, packages, message):
    commit(shared.root)
    cache = {"XDG_CACHE_HOME": str(tmp_path)} if "git" in str(packages) else None  # for its clone
    assert message in using(project, *packages).run("ls", expect=2, env=cache).output


def test_a_project_without_packages_has_none_of_their_models(project):
    assert project.write({"models/one.sql": "select 1"}).run("ls").stdout == "demo.one\n"


@pytest.mark.slow
def test_a_git_package_stays_at_its_commit_until_it_is_upgraded(project, shared, tmp_path):
    commit(shared.root)
    here, elsewhere = ({"XDG_CACHE_HOME": str(tmp_path / name)} for name in ("here", "elsewhere"))
    assert lines_of(using(project, shared.root.as_uri()), env=here) == ["hello ANN!", "hello BO!"]
    project.run("eject", "greeted", env=here)
    project.run("eject", "names", env=here)
    project.edit("models/greet/greeted.sql", "as line", "|| '.' as line")
    shared.edit("models/greet/greeted.sql", "as line", "as line, 2 as edition")
    commit(shared.write({"seeds/names.csv": "name\ncy\n", "udfs/ending.txt": "?"}).root)
    assert lines_of(project, env=elsewhere) == ["hello ANN!.", "hello BO!."]

    before = (project.root / "packages.lock").read_text()
    planned = project.run("upgrade", "--dry-run", env=here).output
    assert "Update the package" in planned and "Keep models/greet/greeted.sql" in planned
    assert "+select {{ greet('name') }} as line, 2 as edition" in planned
    assert (project.root / "packages.lock").read_text() == before
    assert (
        "Remove seeds/names.csv, which you ejected and never edited"
        in project.run("upgrade", env=here).output
    )
    assert lines_of(project, env=elsewhere) == ["hello CY?."]
    assert "Nothing to upgrade" in project.run("upgrade", env=here).output


def test_a_revision_is_compared_with_the_packages_that_it_lists(project, shared):
    commit(using(project, "../shared").root)
    project.write({"models/lines.sql": "from {{ ref('greeted') }} limit 1"})
    (model,) = json.loads(project.run("diff", "lines", "--base", "main", "--output", "json").stdout)["models"]
    assert (model["rows_before"], model["rows_after"]) == (2, 1)


def test_a_pin_keeps_the_code_of_its_packages(project, shared, tmp_path):
    lines_of(using(project, "../shared"))
    project.run("pin", "first")
    shared.write({"udfs/ending.txt": "?"})
    project.run("pins", "first", "--code", tmp_path / "elsewhere" / "code")
    assert lines_of(Project(tmp_path / "elsewhere" / "code")) == ["hello ANN!", "hello BO!"]


def test_an_ejected_model_changes_nothing_until_it_is_edited(pipeline):
    assert "did you mean `mix_plan`" in pipeline.run("eject", "mix_pan", expect=2).output
    assert "in the project already" in pipeline.run("eject", "cleaned", expect=2).output
    for name in ("mix_plan", "embeddings"):
        pipeline.run("eject", name)
    assert (
        (pipeline.root / "models/mix/mix_plan.sql")
        .read_text()
        .startswith("-- Ejected from the package standard 0.")
    )
    assert pipeline.rebuilt_by() == set() and "embeddings" not in pipeline.results()
    assert "Nothing to upgrade" in pipeline.run("upgrade").output
    pipeline.edit("models/mix/mix_plan.sql", "running_total - 1 as position", "0 as position")
    pipeline.run("build", expect=1)
    assert pipeline.having("fail", "test") == {"expect_column_values_to_be_unique_mix_plan_position"}
